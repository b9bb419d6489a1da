use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tipover_clock::{Time, now};
use tipover_metrics::{Count, Level, Meter, Release, Timing};
use tipover_vocab::{Cause, Context, Failure, Outcome};

use crate::{Event, Stage};

/// Books what one stack does on the [`Meter`] of its link or service.
pub struct Metering {
    meter: Rc<Meter>,
    release: RefCell<Option<Release>>,
    workers: Cell<usize>,
}

impl Metering {
    /// One for each stack. Several may share a meter.
    pub fn new(meter: Rc<Meter>) -> Metering {
        Metering { meter, release: RefCell::new(None), workers: Cell::new(0) }
    }

    /// Always inlined, so that each caller keeps only the arm of its own event.
    #[inline(always)]
    pub fn record(&self, context: &Context, event: Event) {
        let meter = &*self.meter;
        match event {
            Event::Began(Stage::Call) => meter.count(Count::Calls, context.call_started),
            Event::Began(Stage::Attempt) => self.sent(context),
            Event::Began(Stage::Visit) => meter.count(Count::Started, now()),
            Event::Ended { stage: Stage::Attempt, since, result } => {
                meter.ended(since, Outcome::of(result), now() - since, false);
            }
            Event::Ended { stage, since, result: Err(failure) } => {
                self.failed(if stage == Stage::Call { since } else { now() }, failure);
            }
            Event::Ended { .. } | Event::Paused(_) | Event::FellBack => {}
            Event::Changed(change) => {
                if let Some(release) = &mut *self.release.borrow_mut() {
                    release.change(now(), change.release, change.setback);
                }
            }
            Event::Controlled(present) => {
                let fresh = present.then(|| Release::new(self.meter.clone(), now()));
                if let Some(old) = self.release.replace(fresh) {
                    old.retire(now());
                }
            }
            Event::Staffed(workers) => {
                let before = self.workers.replace(workers);
                meter.shift(Level::Workers, now(), workers as f64 - before as f64);
            }
            Event::LookedUp { hit, follows } => {
                meter.count(Count::CacheLookups, now());
                meter.add(Count::CacheHits, now(), u8::from(hit).into());
                meter.add(Count::Calls, now(), u8::from(hit || follows).into());
            }
            Event::Paced { since } => {
                meter.add(Count::WaitSeconds, now(), (now() - since).as_secs_f64());
                meter.shift(Level::Queue, now(), -1.0);
            }
            Event::Queued => meter.shift(Level::Queue, now(), 1.0),
            Event::Waited { since, queued } => self.waited(since, queued),
            Event::TookWorker => meter.shift(Level::Working, now(), 1.0),
            Event::FreedWorker { since } => self.worked(context, since),
        }
    }

    fn sent(&self, context: &Context) {
        // A refusal is never retried, so a call sent something only if it sent its first attempt.
        if context.attempt == 1 {
            self.meter.count(Count::CallsSent, context.call_started);
        }
        self.meter.count_for_call(Count::CallAttempts, context.call_started, now());
        self.meter.count(Count::Started, now());
    }

    fn failed(&self, at: Time, failure: Failure) {
        if failure.cause.is_refusal() {
            self.meter.count_for_call(Count::Refused, at, now());
        }
        if matches!(
            failure.cause,
            Cause::QueueFull | Cause::LeakyBucket | Cause::MaxWait | Cause::Expired
        ) {
            self.meter.count(Count::Overflowed, at);
        }
    }

    #[inline]
    fn waited(&self, since: Time, queued: bool) {
        let now = now();
        self.meter.count(Count::Waits, now);
        self.meter.time(Timing::Wait, now, now - since);
        if queued {
            self.meter.add(Count::WaitSeconds, now, (now - since).as_secs_f64());
            self.meter.shift(Level::Queue, now, -1.0);
        }
    }

    fn worked(&self, context: &Context, since: Time) {
        let now = now();
        let seconds = (now.nanos() - since.nanos()) as f64 * 1e-9;
        self.meter.shift(Level::Working, now, -1.0);
        self.meter.count(Count::Served, now);
        self.meter.add(Count::WorkSeconds, now, seconds);
        if now >= context.deadline {
            self.meter.add(Count::WastedSeconds, now, seconds);
        }
    }
}
