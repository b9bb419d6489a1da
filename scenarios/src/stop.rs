use tipover_metrics::{Mistake, Trigger};
use tipover_vocab::{Period, Problems};

use crate::Scenario;

/// A condition that ends a run at once.
#[derive(Clone, Debug)]
pub struct Stop {
    pub name: String,
    pub that: String,
    pub trigger: Trigger,
    /// How many seconds it looks back.
    pub seconds: u64,
}

const LONGEST_LOOK: u64 = 3600;

impl Scenario {
    pub fn trigger(&self, text: &str) -> Result<Trigger, Mistake> {
        self.condition(text)?.try_into()
    }

    /// The stop conditions, which have passed their check.
    pub fn stops(&self) -> Vec<Stop> {
        self.stop.iter().filter_map(|(name, that)| self.parse_stop(name, that).ok()).collect()
    }

    pub(crate) fn check_stops(&self, problems: &mut Problems) {
        for (name, that) in &self.stop {
            if let Err(Mistake { message, help }) = self.parse_stop(name, that) {
                problems.within(&["stop", name], |problems| problems.error("", message).help(help));
            }
        }
    }

    fn parse_stop(&self, name: &str, that: &str) -> Result<Stop, Mistake> {
        let (condition, length) = match that.to_ascii_lowercase().rfind(" for ") {
            Some(at) => (&that[..at], that[at + " for ".len()..].parse()?),
            None => (that, Period::secs(1)),
        };
        let seconds = length.as_secs();
        if length.subsec_nanos() != 0 || !(1..=LONGEST_LOOK).contains(&seconds) {
            return Err("a stop is judged each second, so `for` is whole seconds, from 1s to 1h"
                .to_owned()
                .into());
        }
        Ok(Stop {
            name: name.to_owned(),
            that: that.trim().to_owned(),
            trigger: self.trigger(condition)?,
            seconds,
        })
    }
}
