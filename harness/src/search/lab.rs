//! The one "run with overrides" that every search goes through.

use std::fmt;

use tipover_reports::Point;
use tipover_scenarios::{Diagnostics, Scenario, Variation};
use tipover_topology::Halt;

use crate::play::{Terms, Trial};
use crate::{Choices, Control};

#[derive(Clone, Copy)]
pub struct Lab<'a> {
    pub scenario: &'a Scenario,
    pub choices: &'a Choices,
    pub seed: u64,
    pub control: &'a Control,
}

/// Why a run of a search gave no answer.
#[derive(Clone, Debug)]
pub enum Abort {
    Interrupted,
    Stopped(String),
    Broken(String),
    /// The changes do not make a valid scenario.
    Invalid(Diagnostics),
}

impl Abort {
    /// Says which run it was that broke.
    pub fn about(self, run: &str) -> Abort {
        match self {
            Abort::Broken(why) => Abort::Broken(format!("{run}: {why}")),
            other => other,
        }
    }
}

impl fmt::Display for Abort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Abort::Interrupted => f.write_str("The search was interrupted."),
            Abort::Stopped(why) | Abort::Broken(why) => f.write_str(why),
            Abort::Invalid(errors) => {
                write!(
                    f,
                    "A run could not be made: {}.",
                    errors.iter().next().map_or("", |error| &error.message)
                )
            }
        }
    }
}

impl Lab<'_> {
    pub fn terms(&self) -> Terms<'static> {
        Terms {
            seed: self.seed,
            traces: 0,
            heeds_stops: false,
            needs_verdict: true,
            confirms_persistence: true,
            examiner: None,
            day: None,
        }
    }

    /// Runs the scenario with these changes, each `PATH = VALUE`, and reads something off the result.
    pub fn run<T>(
        &self,
        changes: &[String],
        terms: Terms<'_>,
        read: impl FnOnce(&Trial<'_>) -> T,
    ) -> Result<T, Abort> {
        let mut scenario = self.scenario.with("a search", changes).map_err(Abort::Invalid)?;
        // They are not judged, but their windows must still be exact.
        scenario.expectations = self.scenario.expectations.clone();
        self.run_scenario(&scenario, terms, read)
    }

    /// The same for a `variation` of the scenario, with a verdict.
    pub fn run_variation<T>(
        &self,
        variation: &Variation,
        read: impl FnOnce(&Trial<'_>) -> T,
    ) -> Result<T, Abort> {
        let mut scenario = variation.apply(self.scenario).map_err(Abort::Invalid)?.into_owned();
        // A live run always obeys its stop conditions, and a variation has none.
        scenario.stop = self.scenario.stop.clone();
        self.run_scenario(&scenario, self.terms(), read)
    }

    fn run_scenario<T>(
        &self,
        scenario: &Scenario,
        terms: Terms<'_>,
        read: impl FnOnce(&Trial<'_>) -> T,
    ) -> Result<T, Abort> {
        if !self.control.may_start_run() {
            return Err(Abort::Interrupted);
        }
        let (trial, _logs) = self.choices.play(scenario, terms, self.control);
        match trial.halt().cloned() {
            None | Some(Halt::Answered) => Ok(read(&trial)),
            Some(Halt::Interrupted) => Err(Abort::Interrupted),
            Some(Halt::Stopped(why)) => Err(Abort::Stopped(why)),
            Some(Halt::Broken(why)) => Err(Abort::Broken(why)),
        }
    }

    /// The verdict with these changes, which set the varied settings to `values`.
    pub fn point(&self, changes: &[String], values: Vec<f64>) -> Result<Point, Abort> {
        let point = self.run(changes, self.terms(), |trial| Point {
            values,
            verdict: trial.get_verdict(),
            recovery_time: trial.get_recovery_time(),
        });
        point.map_err(|abort| abort.about(&format!("With {}", changes.join(", "))))
    }
}
