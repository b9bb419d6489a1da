//! Changes that derive an experiment from a scenario: a longer run, a held load, fewer actions.

use std::borrow::Cow;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Value, json};
use tipover_clock::Time;
use tipover_vocab::Period;

use crate::{Diagnostics, Rate, Scenario};

/// The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variation {
    /// A longer `duration`. Faults do not repeat past the original one.
    pub duration: Option<Duration>,
    /// By load: a `rate` that replaces its own. A rate that an action sets still takes precedence.
    pub rates: IndexMap<String, Rate>,
    /// The same from just before the first fault on, where it also replaces what earlier actions set.
    pub rates_from_first_fault: IndexMap<String, Rate>,
    pub omitted_actions: Vec<String>,
    /// Actions whose settings apply, in this order, from the start of the run to its end.
    pub initial_actions: Vec<String>,
}

impl Variation {
    /// A changed scenario has no expectations and no stop conditions.
    pub fn apply<'a>(&self, scenario: &'a Scenario) -> Result<Cow<'a, Scenario>, Diagnostics> {
        if *self == Variation::default() {
            return Ok(Cow::Borrowed(scenario));
        }
        scenario.edited(&self.to_layer(scenario)).map(Cow::Owned)
    }

    fn to_layer(&self, scenario: &Scenario) -> Value {
        let mut layer = json!({});
        if !scenario.stop.is_empty() {
            layer["stop"] = false.into();
        }
        if let Some(duration) = self.duration {
            layer["duration"] = json!(Period(duration));
            for (name, fault) in
                scenario.scheduled_faults().filter(|(_, fault)| fault.every.is_some())
            {
                let until = fault.until.unwrap_or(scenario.duration).min(scenario.duration);
                layer["fault"][name]["until"] = json!(until);
            }
        }
        for (name, rate) in &self.rates {
            layer["load"][name]["rate"] = json!(rate.0);
        }
        for (name, rate) in &self.rates_from_first_fault {
            let start = (scenario.phases().during().start - Time::ZERO)
                .saturating_sub(Duration::from_nanos(1));
            layer["action"][format!("hold-the-rate-of-{name}")] =
                json!({ "at": Period(start), "set": { format!("load.{name}.rate"): rate.0 } });
        }
        for name in &self.omitted_actions {
            layer["action"][name] = false.into();
        }
        for (index, name) in self.initial_actions.iter().enumerate() {
            let action = &scenario.action[name];
            layer["action"][name]["at"] = json!(Period(Duration::from_nanos(index as u64)));
            if action.lasts.is_some() {
                layer["action"][name]["for"] = false.into();
            }
        }
        layer
    }
}

impl Rate {
    /// This curve until `time`, and constant from then on.
    pub fn hold_from(&self, time: Time) -> Rate {
        let elapsed = Period(time - Time::ZERO);
        let earlier = self.0.iter().copied().filter(|(at, _)| *at <= elapsed);
        Rate(earlier.chain([(elapsed, self.at(time.secs()))]).collect())
    }
}

impl Scenario {
    /// The settings in force just before the first fault.
    pub fn get_stage_before_faults(&self) -> &Scenario {
        let start = self.phases().faults.map_or(Time::ZERO, |faults| faults.start);
        self.stages.iter().rfind(|stage| stage.from < start).map_or(self, |stage| &stage.scenario)
    }

    /// The sum of the open loops' own rate curves at `time`, ignoring actions and faults.
    pub fn get_total_rate(&self, time: Time) -> f64 {
        self.list_rate_curves().map(|(_, rate)| rate.at(time.secs())).sum()
    }

    pub fn list_rate_curves(&self) -> impl Iterator<Item = (&String, &Rate)> {
        self.load.iter().filter_map(|(name, load)| Some((name, load.rate.as_ref()?)))
    }

    /// The times from `start` to `end`, in order, among which every rate curve has its extremes.
    pub fn list_rate_breakpoints(&self, start: Time, end: Time) -> Vec<Time> {
        let points =
            self.list_rate_curves().flat_map(|(_, rate)| &rate.0).map(|(at, _)| Time::ZERO + **at);
        // A curve may step at a point, so the instant before the point counts too.
        let mut times: Vec<Time> = points
            .flat_map(|time| [time - Duration::from_micros(1), time])
            .filter(|time| (start..end).contains(time))
            .chain([start, end])
            .collect();
        times.sort();
        times.dedup();
        times
    }

    /// The earliest of `times` at which the total rate is highest.
    pub fn find_peak_time(&self, times: impl IntoIterator<Item = Time>) -> Option<Time> {
        let rates = times.into_iter().map(|time| (time, self.get_total_rate(time)));
        let peak = rates.min_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        peak.map(|(time, _)| time)
    }
}
