//! What a part did lately, for judging a run while it goes on.
//!
//! Unlike in a recording, everything here belongs to the moment at which it ended.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tipover_clock::Time;

use crate::track::{BaselineCalls, LEVELS, Track};
use crate::{Count, Kind, Level, Metric, Timing, Unit, View};

/// What a metric reads over the recent past.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Value(f64),
    /// Requests have been open for this long with none ending, so there is no share to give.
    Stuck(Duration),
    NoTraffic,
}

/// The last few periods of one meter. Its owner ends each period with [`turn`](Recent::turn).
#[derive(Clone)]
pub struct Recent(pub(crate) Rc<RefCell<Ring>>);

pub(crate) struct Ring {
    track: Track,
    /// When each slot began. One slot is being written, and the others are read.
    starts: Vec<Time>,
    slot: usize,
    levels: [(f64, Time); LEVELS],
    /// Requests that have started, less those that have ended.
    open: f64,
    /// The last time that one ended, or that one started with none open.
    last_sign: Time,
    slowest_success: Option<Duration>,
}

impl Ring {
    pub fn new(kind: Kind, periods: usize, levels: [f64; LEVELS], open: f64, now: Time) -> Ring {
        let (track, starts, levels) =
            (Track::new(kind), vec![now; periods + 1], levels.map(|value| (value, now)));
        Ring { track, starts, slot: 0, levels, open, last_sign: now, slowest_success: None }
    }

    pub fn add(&mut self, count: Count, amount: f64, now: Time) {
        *self.track.counts[count as usize].cell(self.slot) += amount;
        let for_service = matches!(self.track.kind, Kind::Service | Kind::Queue);
        if count == Count::Started && !for_service {
            self.last_sign = if self.open <= 0.0 { now } else { self.last_sign };
            self.open += amount;
        } else if count.is_outcome() || (count == Count::Waits && for_service) {
            self.last_sign = now;
            self.open -= amount;
        }
    }

    pub fn set_baseline_calls(&mut self, calls: BaselineCalls) {
        self.track.baseline_calls = calls;
    }

    pub fn time(&mut self, timing: Timing, duration: Duration, times: u32) {
        self.track.timings[timing as usize].cell(self.slot).record_many(duration, times);
        if matches!(timing, Timing::Ok | Timing::Degraded) {
            self.slowest_success = self.slowest_success.max(Some(duration));
        }
    }

    pub fn shift(&mut self, level: usize, now: Time, change: f64) {
        let (value, since) = self.levels[level];
        self.levels[level] = (value + change, now);
        if value != 0.0 && now > since {
            *self.track.areas[level].cell(self.slot) +=
                value * (now.nanos() - since.nanos()) as f64;
            let peak = self.track.peaks[level].cell(self.slot);
            *peak = peak.max(value);
        } else if value == 0.0 && level == Level::Queue as usize {
            self.last_sign = now;
        }
    }

    fn is_waiting(&self) -> bool {
        match self.track.kind {
            Kind::Service | Kind::Queue => self.levels[Level::Queue as usize].0 > 0.0,
            _ => self.open > 0.0,
        }
    }

    fn view(&self) -> View<'_> {
        let oldest = (self.slot + 1) % self.starts.len();
        let seconds = (self.starts[self.slot] - self.starts[oldest]).as_secs_f64();
        View::of_ring(&self.track, vec![0..self.slot, self.slot + 1..self.starts.len()], seconds)
    }
}

impl Recent {
    /// Ends a period, and forgets the oldest.
    pub fn turn(&self, now: Time) {
        let ring = &mut *self.0.borrow_mut();
        (0..LEVELS).for_each(|level| {
            let last_sign = ring.last_sign;
            ring.shift(level, now, 0.0);
            ring.last_sign = last_sign;
        });
        ring.slot = (ring.slot + 1) % ring.starts.len();
        ring.starts[ring.slot] = now;
        ring.track.clear(ring.slot);
    }

    pub fn with_view<T>(&self, read: impl FnOnce(&View<'_>) -> T) -> T {
        read(&self.0.borrow().view())
    }

    /// With requests open and none ended, a time reads as how long they have been waiting.
    pub fn read(&self, metric: &Metric) -> Reading {
        let ring = self.0.borrow();
        let age = ring.starts[ring.slot] - ring.last_sign;
        match metric.read(&ring.view()) {
            Some(value) => Reading::Value(value),
            None if !ring.is_waiting() => Reading::NoTraffic,
            None if metric.unit == Unit::Seconds => Reading::Value(age.as_secs_f64()),
            None => Reading::Stuck(age),
        }
    }

    pub fn slowest_success(&self) -> Option<Duration> {
        self.0.borrow().slowest_success
    }
}
