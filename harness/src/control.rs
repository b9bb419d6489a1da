use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

/// Lets another thread watch the work and interrupt it.
#[derive(Debug, Default)]
pub struct Control {
    /// Anything but 0 interrupts the work. A signal handler stores its number here.
    pub signal: Arc<AtomicUsize>,
    /// In millionths of a run.
    planned: AtomicU64,
    done: AtomicU64,
    /// A stop condition has ended a live run, so no more are to start.
    cancelled: AtomicBool,
    status: Mutex<String>,
}

const RUN: f64 = 1e6;

impl Control {
    /// Whether the work has been told to end.
    pub fn is_interrupted(&self) -> bool {
        self.signal.load(Relaxed) != 0
    }

    /// How many runs are done, and about how many there will be.
    pub fn progress(&self) -> (f64, f64) {
        let (done, planned) = (self.done.load(Relaxed), self.planned.load(Relaxed));
        (done as f64 / RUN, planned.max(done) as f64 / RUN)
    }

    /// A line of figures from the live run that is going on, if one is.
    pub fn status(&self) -> String {
        self.status.lock().clone()
    }

    pub(crate) fn say(&self, status: String) {
        *self.status.lock() = status;
    }

    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub(crate) fn may_start_run(&self) -> bool {
        !self.is_interrupted() && !self.cancelled.load(Relaxed)
    }

    pub(crate) fn expect(&self, runs: usize) {
        self.planned.fetch_add(runs as u64 * RUN as u64, Relaxed);
    }

    /// Moves one run's progress from one share of it to another.
    pub(crate) fn advance(&self, from: f64, to: f64) {
        self.done.fetch_add(((to * RUN) as u64).saturating_sub((from * RUN) as u64), Relaxed);
    }
}
