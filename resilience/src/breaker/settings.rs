use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::{Outcome, Period, Problems, Share};

use crate::message::check_failures;

/// A circuit breaker: closed, open, half-open, an optional ramp, and closed again.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BreakerSettings {
    /// How far back it looks while closed. Default 10s.
    pub window: Period,
    /// The fewest calls that it will judge. Default 20.
    pub min_calls: u32,
    /// The share of bad calls that trips it. Default 50%.
    pub failure_rate: Share,
    /// Which outcomes are bad; other failures are left out. Default: timeout, error and busy.
    pub counts: Vec<Outcome>,
    /// A success slower than this is bad too.
    pub slow_call: Option<Period>,
    /// How long it refuses everything before it probes. Default 5s.
    pub open_for: Period,
    /// Good probes in a row needed to leave half-open. Default 3.
    pub probes: u32,
    /// The least time between the starts of two probes. Default 0s.
    pub probe_every: Period,
    /// Shares of traffic let through in turn before it closes.
    pub ramp: Vec<Share>,
    /// The least time on each step of the ramp. Default 2s.
    pub ramp_step: Option<Period>,
    /// The bad share at or below which the ramp climbs. Default: a quarter of `failure_rate`.
    pub recover_rate: Option<Share>,
}

impl Default for BreakerSettings {
    fn default() -> BreakerSettings {
        BreakerSettings {
            window: Period::secs(10),
            min_calls: 20,
            failure_rate: Share::new(0.5),
            counts: vec![Outcome::Timeout, Outcome::Error, Outcome::Busy],
            slow_call: None,
            open_for: Period::secs(5),
            probes: 3,
            probe_every: Period::ZERO,
            ramp: Vec::new(),
            ramp_step: None,
            recover_rate: None,
        }
    }
}

impl BreakerSettings {
    /// With its default filled in.
    pub fn ramp_step(&self) -> Period {
        self.ramp_step.unwrap_or(Period::secs(2))
    }

    /// With its default filled in.
    pub fn recover_rate(&self) -> f64 {
        self.recover_rate.map_or(self.failure_rate.get() / 4.0, Share::get)
    }

    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        problems.above_zero("window", self.window);
        problems.above_zero("open_for", self.open_for);
        problems.above_zero("slow_call", self.slow_call);
        problems.at_least_one("min_calls", self.min_calls);
        problems.at_least_one("probes", self.probes);
        check_failures("counts", &self.counts, problems);
        if self.counts.is_empty() && self.slow_call.is_none() {
            problems.error("counts", "with nothing counted as bad, the breaker can never trip");
        }
        if self.failure_rate.get() == 0.0 {
            problems.error("failure_rate", "`failure_rate` must be above zero");
        } else if self.recover_rate() >= self.failure_rate.get() {
            problems.error("recover_rate", "`recover_rate` must be below `failure_rate`");
        }
        problems.rising_steps("ramp", &self.ramp);
        let ramp_keys = [
            ("ramp_step", self.ramp_step.is_some()),
            ("recover_rate", self.recover_rate.is_some()),
        ];
        for (key, _) in ramp_keys.iter().filter(|(_, set)| *set && self.ramp.is_empty()) {
            problems.warn(key, format!("`{key}` acts on the ramp, and there is no `ramp`"));
        }
    }
}
