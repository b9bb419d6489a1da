use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::{Period, Problems, Share, part_name};

/// A controller that sheds load or adds workers while a condition holds.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GuardSettings {
    /// The service, link or load that it acts on.
    #[serde(deserialize_with = "part_name")]
    pub on: String,
    /// Shed only this route.
    pub route: Option<String>,
    /// The condition that engages it, such as `orders.wait > 100ms`.
    pub enter: String,
    /// The condition that lets it go.
    pub exit: String,
    /// How often both are judged, each time on that much of the past. Default 1s.
    pub every: Period,
    /// How long `exit` must stay true. Default 0s.
    pub hold: Period,
    /// The share of requests that it refuses with `busy`.
    pub shed: Option<Share>,
    /// How much of the shed it lets go in turn, one step for each `hold`.
    pub ramp: Vec<Share>,
    /// The number of workers that it scales to.
    pub workers: Option<u32>,
    /// How long the new workers take to come. Default 0s.
    pub delay: Period,
}

impl Default for GuardSettings {
    fn default() -> GuardSettings {
        let (on, route, enter, exit, hold, shed, ramp, workers, delay) = Default::default();
        GuardSettings {
            on,
            route,
            enter,
            exit,
            every: Period::secs(1),
            hold,
            shed,
            ramp,
            workers,
            delay,
        }
    }
}

impl GuardSettings {
    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        problems.at_least_one("workers", self.workers);
        problems.rising_steps("ramp", &self.ramp);
        if self.every < Period::millis(10) {
            problems.error("every", "`every` must be at least 10ms");
        }
        if self.shed.is_none() && self.workers.is_none() {
            problems.error("", "a guard needs `shed` or `workers`, or it would do nothing");
        }
        let strays = [
            ("ramp", !self.ramp.is_empty() && self.shed.is_none(), "shed"),
            ("route", self.route.is_some() && self.shed.is_none(), "shed"),
            ("delay", !self.delay.is_zero() && self.workers.is_none(), "workers"),
        ];
        for (key, _, owner) in strays.iter().filter(|(_, stray, _)| *stray) {
            problems.error(key, format!("`{key}` goes with `{owner}`"));
        }
    }
}
