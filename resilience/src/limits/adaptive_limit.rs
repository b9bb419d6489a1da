use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Time;
use tipover_vocab::{Cause, Context, Failure, Outcome, Period, Problems};

use super::{Limit, LimitSettings};
use crate::gate::share;
use crate::{Gate, Shared};

/// A limit on requests in flight that follows their latency. It refuses with `busy`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct AdaptiveLimitSettings {
    /// It never falls below this.
    pub min: u32,
    /// It starts here.
    pub max: u32,
    /// A slower reply, or a failure, shrinks the limit.
    pub target: Period,
}

impl LimitSettings for AdaptiveLimitSettings {
    fn identity(&self) -> (&'static str, Cause) {
        ("adaptive_limit", Cause::AdaptiveLimit)
    }

    fn check(&self, problems: &mut Problems) {
        problems.within(&["adaptive_limit"], |problems| {
            problems.at_least_one("min", self.min);
            problems.above_zero("target", self.target);
            if self.min > self.max {
                problems.error("min", "`min` is above `max`");
            }
        });
    }

    fn start(&self) -> Shared<dyn Limit> {
        share(AdaptiveLimit::new(*self))
    }
}

/// Grows by one for each limit's worth of quick successes, and shrinks by a tenth on trouble.
#[derive(Debug)]
pub struct AdaptiveLimit {
    settings: AdaptiveLimitSettings,
    limit: f64,
    in_flight: u32,
    /// Quick successes since the limit last moved.
    successes: u32,
    shrunk_at: Option<Time>,
}

impl AdaptiveLimit {
    /// One at its `max`.
    pub fn new(settings: AdaptiveLimitSettings) -> AdaptiveLimit {
        AdaptiveLimit {
            settings,
            limit: settings.max.into(),
            in_flight: 0,
            successes: 0,
            shrunk_at: None,
        }
    }

    /// How many it now lets be in flight.
    pub fn limit(&self) -> u32 {
        self.limit as u32
    }
}

impl Gate for AdaptiveLimit {
    /// When it was let in.
    type Ticket = Time;

    #[inline]
    fn admit(&mut self, _: &Context, now: Time) -> Result<Time, Failure> {
        if self.in_flight >= self.limit() {
            return Err(Failure::new(Outcome::Busy, Cause::AdaptiveLimit));
        }
        self.in_flight += 1;
        Ok(now)
    }

    #[inline]
    fn settle(&mut self, started: Time, outcome: Option<Outcome>, now: Time) {
        self.in_flight -= 1;
        let (AdaptiveLimitSettings { min, max, target }, Some(outcome)) = (self.settings, outcome)
        else {
            return;
        };
        if outcome.is_success() && now - started <= *target {
            self.successes += 1;
            if self.successes >= self.limit() {
                (self.limit, self.successes) = ((self.limit + 1.0).min(max.into()), 0);
            }
        } else if self.shrunk_at.is_none_or(|then| now - then >= *target) {
            (self.limit, self.successes, self.shrunk_at) =
                ((self.limit * 0.9).max(min.into()), 0, Some(now));
        }
    }
}
