use std::ops::{Add, Sub};
use std::time::Duration;

/// An instant, in nanoseconds from time 0 of a run. A warm-up lies before 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const ZERO: Time = Time(0);
    /// Later than any instant that a clock reaches.
    pub const NEVER: Time = Time(i64::MAX);

    #[inline]
    pub const fn from_nanos(nanos: i64) -> Time {
        Time(nanos)
    }

    pub const fn from_secs(seconds: i64) -> Time {
        Time(seconds.saturating_mul(1_000_000_000))
    }

    /// Rounds to the nearest nanosecond. Infinity gives [`Time::NEVER`].
    #[inline]
    pub fn from_secs_f64(seconds: f64) -> Time {
        Time((seconds * 1e9 + 0.5_f64.copysign(seconds)) as i64)
    }

    #[inline]
    pub const fn nanos(self) -> i64 {
        self.0
    }

    #[inline]
    pub fn secs(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

#[inline]
fn saturating_nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Time;

    #[inline]
    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(saturating_nanos(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    #[inline]
    fn sub(self, duration: Duration) -> Time {
        Time(self.0.saturating_sub(saturating_nanos(duration)))
    }
}

/// The time since an earlier instant; zero if it is in fact later.
impl Sub for Time {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Time) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0).max(0) as u64)
    }
}
