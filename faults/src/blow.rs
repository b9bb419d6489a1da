use std::rc::Rc;
use std::time::Duration;

use tipover_clock::sleep;
use tipover_vocab::{Cause, Failure, Outcome};

use crate::{Canned, Injector, RetryStorm};

/// All that the active faults do to one request.
#[derive(Debug)]
pub struct Blow {
    pub delay: Duration,
    /// What its work is multiplied by.
    pub slowdown: f64,
    /// The answer that it gets in place of the real one.
    pub reply: Option<Reply>,
    /// Whether the work is done before that answer.
    pub after_work: bool,
    pub hangs: bool,
    /// Whether it never arrives and gets no answer.
    pub is_dropped: bool,
    /// The faults that put a valve on its reply's body.
    pub on_body: Vec<Rc<Injector>>,
    pub storm: Option<RetryStorm>,
    /// The faults that hold it until they end.
    pub(crate) held_by: Vec<Rc<Injector>>,
}

/// An answer that a fault makes up.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Canned(Rc<Canned>),
    Reset,
}

impl Reply {
    pub fn failure(&self) -> Failure {
        match self {
            Reply::Canned(reply) => {
                Failure::of_status(reply.status, Cause::Fault).with_retry_after(reply.retry_after)
            }
            Reply::Reset => Failure::new(Outcome::Error, Cause::Reset),
        }
    }
}

impl Default for Blow {
    fn default() -> Blow {
        let (delay, reply, after_work, hangs, on_body, storm, held_by) = Default::default();
        Blow {
            delay,
            slowdown: 1.0,
            reply,
            after_work,
            hangs,
            is_dropped: false,
            on_body,
            storm,
            held_by,
        }
    }
}

impl Blow {
    /// The time that `work` takes under this blow.
    pub fn stretch(&self, work: Duration) -> Duration {
        let work =
            if self.reply.is_some() && !self.after_work { 0.0 } else { work.as_nanos() as f64 };
        Duration::from_nanos((work * self.slowdown + 0.5) as u64).saturating_add(self.delay)
    }

    /// Waits until the faults that hold the request have ended.
    async fn released(&self) {
        for injector in &self.held_by {
            injector.lifted().await;
        }
    }

    /// Waits out any hang, and gives the answer that comes in place of the work, if one does.
    pub async fn outcome(&self) -> Result<(), Reply> {
        if self.hangs {
            self.released().await;
            return Err(Reply::Reset);
        }
        match &self.reply {
            Some(reply) if !self.after_work => Err(reply.clone()),
            _ => Ok(()),
        }
    }

    /// Suffers the blow on the way to a callee.
    pub async fn on_the_way(&self) -> Result<(), Reply> {
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        self.outcome().await
    }
}
