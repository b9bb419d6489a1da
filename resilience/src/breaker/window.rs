use std::time::Duration;

use tipover_clock::Time;

/// How many calls were judged, and how many of them were bad.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub calls: u32,
    pub bad: u32,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, bad: bool) {
        self.calls += 1;
        self.bad += u32::from(bad);
    }

    #[inline]
    pub fn bad_share(self) -> f64 {
        f64::from(self.bad) / f64::from(self.calls)
    }
}

const BUCKETS: usize = 10;

/// A tally of the recent past, which rolls in ten buckets.
#[derive(Debug)]
pub struct Rolling {
    buckets: [Tally; BUCKETS],
    total: Tally,
    width: i64,
    /// The number of the newest bucket, counted from time 0.
    newest: i64,
}

impl Rolling {
    pub fn new(length: Duration) -> Rolling {
        let width = (length.as_nanos() as i64 / BUCKETS as i64).max(1);
        Rolling {
            buckets: Default::default(),
            total: Tally::default(),
            width,
            newest: i64::MIN / 2,
        }
    }

    #[inline]
    pub fn add(&mut self, now: Time, bad: bool) -> Tally {
        let place = |bucket: i64| bucket.rem_euclid(BUCKETS as i64) as usize;
        let present = now.nanos().div_euclid(self.width).max(self.newest);
        for expired in (self.newest + 1..=present).take(BUCKETS) {
            let old = std::mem::take(&mut self.buckets[place(expired)]);
            self.total.calls -= old.calls;
            self.total.bad -= old.bad;
        }
        self.newest = present;
        self.buckets[place(present)].add(bad);
        self.total.add(bad);
        self.total
    }
}
