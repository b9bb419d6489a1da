//! The limits that need only their own settings. A new one is a file here, and a field and a row
//! in the settings of links or of services.

mod adaptive_limit;
mod bulkhead;

use std::fmt::Debug;

use tipover_clock::Time;
use tipover_vocab::{Cause, Context, Failure, Outcome, Problems};

pub use adaptive_limit::{AdaptiveLimit, AdaptiveLimitSettings};
pub use bulkhead::Bulkhead;

use crate::gate::share;
use crate::{Gate, Shared};

/// A [`Gate`] whose ticket is the time at which it let a request in.
pub trait Limit: Gate<Ticket = Time> + Debug + Send {}

impl<T: Gate<Ticket = Time> + Debug + Send> Limit for T {}

/// The settings of a [`Limit`].
pub trait LimitSettings: Debug {
    /// Its key in a scenario, and the cause with which it refuses.
    fn identity(&self) -> (&'static str, Cause);

    /// Reports what is wrong with it, by paths that start with its key.
    fn check(&self, problems: &mut Problems);

    /// A limit in its first state.
    fn start(&self) -> Shared<dyn Limit>;
}

pub(crate) type Row = Option<Box<dyn LimitSettings>>;

pub(crate) fn row(settings: Option<impl LimitSettings + 'static>) -> Row {
    settings.map(|settings| Box::new(settings) as _)
}

/// Several limits as one gate, outermost first.
#[derive(Debug)]
pub struct Limits(Vec<(String, Shared<dyn Limit>)>);

impl Limits {
    /// Those whose settings are as they were keep their state. There is none if none is wanted.
    pub(crate) fn renew(
        old: &Option<Shared<Limits>>,
        wanted: &[Box<dyn LimitSettings>],
    ) -> Option<Shared<Limits>> {
        let old = old.as_ref().map(|old| old.lock().0.clone()).unwrap_or_default();
        let limits = wanted.iter().map(|settings| {
            let text = format!("{settings:?}");
            old.iter()
                .find(|(same, _)| *same == text)
                .cloned()
                .unwrap_or_else(|| (text, settings.start()))
        });
        (!wanted.is_empty()).then(|| share(Limits(limits.collect())))
    }
}

impl Gate for Limits {
    type Ticket = Time;

    #[inline]
    fn admit(&mut self, context: &Context, now: Time) -> Result<Time, Failure> {
        for (passed, (_, limit)) in self.0.iter().enumerate() {
            if let Err(failure) = limit.lock().admit(context, now) {
                self.0[..passed].iter().for_each(|(_, outer)| outer.lock().settle(now, None, now));
                return Err(failure);
            }
        }
        Ok(now)
    }

    #[inline]
    fn settle(&mut self, admitted: Time, outcome: Option<Outcome>, now: Time) {
        self.0.iter().for_each(|(_, limit)| limit.lock().settle(admitted, outcome, now));
    }
}
