use tipover_clock::Time;
use tipover_vocab::{Cause, Context, Failure, Outcome, Problems};

use super::{Limit, LimitSettings};
use crate::gate::share;
use crate::{Gate, Shared};

/// Caps the attempts in flight, so that one slow callee cannot hold every worker.
#[derive(Clone, Debug)]
pub struct Bulkhead {
    free: u32,
}

impl Bulkhead {
    /// One with nothing in flight.
    pub fn new(most_in_flight: u32) -> Bulkhead {
        Bulkhead { free: most_in_flight }
    }
}

impl LimitSettings for Bulkhead {
    fn identity(&self) -> (&'static str, Cause) {
        ("bulkhead", Cause::Bulkhead)
    }

    fn check(&self, problems: &mut Problems) {
        problems.at_least_one("bulkhead", self.free);
    }

    fn start(&self) -> Shared<dyn Limit> {
        share(self.clone())
    }
}

impl Gate for Bulkhead {
    type Ticket = Time;

    #[inline]
    fn admit(&mut self, _: &Context, now: Time) -> Result<Time, Failure> {
        self.free = self.free.checked_sub(1).ok_or(Failure::new(Outcome::Busy, Cause::Bulkhead))?;
        Ok(now)
    }

    #[inline]
    fn settle(&mut self, _: Time, _: Option<Outcome>, _: Time) {
        self.free += 1;
    }
}
