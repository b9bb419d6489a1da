use std::rc::Rc;

use tipover_clock::Time;

use crate::{Count, Level, Meter};

/// Follows how much traffic one controller lets through, and books its trips, flaps and swing.
pub struct Release {
    meter: Rc<Meter>,
    share: f64,
    /// How many faults had begun at its last trip.
    last_trip: Option<u32>,
}

impl Release {
    /// A controller that lets everything through from `now`.
    pub fn new(meter: Rc<Meter>, now: Time) -> Release {
        meter.shift(Level::Controllers, now, 1.0);
        Release::reported(meter)
    }

    /// A controller in another process, which reports its own levels and only its falls here.
    pub fn reported(meter: Rc<Meter>) -> Release {
        Release { meter, share: 1.0, last_trip: None }
    }

    pub fn change(&mut self, now: Time, share: f64, setback: bool) {
        if setback {
            self.meter.count(Count::Setbacks, now);
        }
        if share < self.share {
            self.fall(now, self.share - share, self.share == 1.0);
        }
        self.stand_at(now, share);
    }

    /// Books a fall in release. A trip is one from 1.
    pub fn fall(&mut self, now: Time, depth: f64, trip: bool) {
        let faults = self.meter.faults_begun();
        if trip {
            self.meter.count(Count::Trips, now);
            if self.last_trip.replace(faults) == Some(faults) {
                self.meter.count(Count::Flaps, now);
            } else if faults > 0 {
                // Each fault's first trip is the controller doing its job.
                return;
            }
        }
        self.meter.add(Count::Swing, now, depth);
    }

    pub fn retire(mut self, now: Time) {
        self.stand_at(now, 1.0);
        self.meter.shift(Level::Controllers, now, -1.0);
    }

    fn stand_at(&mut self, now: Time, share: f64) {
        let open = |share: f64| f64::from(u8::from(share == 0.0));
        // Binary fractions add up exactly, so the level returns to exactly zero.
        let withheld = |share: f64| ((1.0 - share) * 1_048_576.0).ceil() / 1_048_576.0;
        self.meter.shift(Level::Open, now, open(share) - open(self.share));
        self.meter.shift(Level::Withheld, now, withheld(share) - withheld(self.share));
        self.share = share;
    }
}
