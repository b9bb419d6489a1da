//! The load at which a system collapses, and the lower one at which it heals.
//!
//! A ramp would show a false loop from lag alone, so each probe is a fresh run at a constant load.

use std::time::Duration;

use tipover_clock::Time;
use tipover_reports::{Held, Hysteresis, Zone};
use tipover_scenarios::{Diagnostic, Diagnostics, Rate, Variation};
use tipover_vocab::{Mode, Period, Verdict, human};

use super::contention::ok_rate;
use super::examiner::{self, Examiner};
use super::knobs::key;
use super::{Abort, Inquiry, Lab, Search};
use crate::play::{Terms, Trial};

const PRECISION: f64 = 1.02;
/// How far from its start a search doubles and halves before it gives up.
const MOST_DOUBLINGS: i32 = 12;
const MOST_HALVINGS: i32 = 6;
const MOST_HOPS_IN_A_PROBE: u64 = 8_000_000;
pub const USUAL_PROBES: usize = 17;

fn hold(rate: f64) -> Duration {
    Duration::from_secs((5000.0 / rate).ceil().clamp(60.0, 1e6) as u64)
}

impl Search {
    /// The load at which it collapses, and the lower load at which it heals.
    pub fn hysteresis(&self) -> Result<Inquiry<'_>, Diagnostics> {
        let load = self
            .scenario
            .get_total_rate(self.scenario.find_peak_load_time().map_err(Diagnostic::error)?);
        let fault_run_count =
            if self.scenario.phases().faults.is_some() { USUAL_PROBES as u32 / 4 } else { 0 };
        let time = (hold(load) + *self.scenario.warmup) * (USUAL_PROBES as u32 * 3 / 2)
            + self.length() * fault_run_count;
        Ok(self.inquiry(USUAL_PROBES, time, move |lab, document| {
            let mut edges = Edges::new(*lab);
            let ended = edges.collapse_rate().and_then(|_| edges.recovery_rate());
            let (collapse_rate, recovery_rate) = (edges.collapse.flatten(), edges.recovery);
            let zone = collapse_rate.zip(recovery_rate).map(|(collapse, recovery)| match load {
                _ if load > collapse => Zone::OverCapacity,
                _ if load > recovery => Zone::Vulnerable,
                _ => Zone::Safe,
            });
            document.hysteresis = Some(Hysteresis {
                searched: self.searched(),
                collapse_rate,
                recovery_rate,
                load,
                zone,
                probes: edges.probes,
            });
            ended.map(drop)
        }))
    }
}

/// Finds each rate once, when it is first asked for.
pub struct Edges<'a> {
    lab: Lab<'a>,
    /// When the total load is highest, and its rate then.
    peak_time: Time,
    load: f64,
    pub probes: Vec<Held>,
    collapse: Option<Option<f64>>,
    recovery: Option<f64>,
}

impl<'a> Edges<'a> {
    pub fn new(lab: Lab<'a>) -> Edges<'a> {
        let peak_time = lab.scenario.find_peak_load_time().unwrap_or_default();
        Edges {
            peak_time,
            load: lab.scenario.get_total_rate(peak_time),
            lab,
            probes: Vec::new(),
            collapse: None,
            recovery: None,
        }
    }

    /// There is none if it carries the highest load that can be tried.
    pub fn collapse_rate(&mut self) -> Result<Option<f64>, Abort> {
        if self.collapse.is_none() {
            let mut rate = self.load;
            while self.holds(rate, None)? {
                let is_heavy =
                    self.probes.last().is_some_and(|probe| probe.hops > MOST_HOPS_IN_A_PROBE);
                if is_heavy || rate >= self.load * 2f64.powi(MOST_DOUBLINGS) {
                    return Ok(*self.collapse.insert(None));
                }
                rate *= 2.0;
            }
            let passed = (rate > self.load).then_some(rate / 2.0);
            self.collapse = Some(Some(self.highest(passed, rate, None)?));
        }
        Ok(self.collapse.flatten())
    }

    pub fn recovery_rate(&mut self) -> Result<Option<f64>, Abort> {
        let Some(collapse) = self.collapse_rate()?.filter(|_| self.recovery.is_none()) else {
            return Ok(self.recovery);
        };
        let overload = Some(2.0 * collapse);
        // Today's load is tried first, so that its zone hangs neither on the precision nor on other rates.
        let recovery = if collapse == 0.0 {
            collapse
        } else if self.load <= collapse && !self.holds(self.load, overload)? {
            self.highest(None, self.load, overload)?
        } else if self.load == collapse || self.holds(collapse, overload)? {
            collapse
        } else {
            self.highest((self.load < collapse).then_some(self.load), collapse, overload)?
        };
        Ok(Some(*self.recovery.insert(recovery)))
    }

    /// The highest rate that passes, below one that failed; 0 if none does.
    fn highest(
        &mut self,
        passed: Option<f64>,
        mut failed: f64,
        overload: Option<f64>,
    ) -> Result<f64, Abort> {
        let lowest = failed / 2f64.powi(MOST_HALVINGS);
        let mut passed = match passed {
            Some(rate) => rate,
            None => loop {
                match failed / 2.0 {
                    half if half < lowest => return Ok(0.0),
                    half if self.holds(half, overload)? => break half,
                    half => failed = half,
                }
            },
        };
        while failed / passed > PRECISION {
            let middle = (passed * failed).sqrt();
            *if self.holds(middle, overload)? { &mut passed } else { &mut failed } = middle;
        }
        Ok(passed)
    }

    /// Whether the system is healthy at a total `rate`. With an `overload`, it must recover both from
    /// that and from the scenario's own faults.
    fn holds(&mut self, rate: f64, overload: Option<f64>) -> Result<bool, Abort> {
        let mut probe = self.run_without_faults(rate, overload)?;
        if probe.passed && overload.is_some() {
            for variation in self.list_fault_variations(rate) {
                self.lab.control.expect(1);
                let (verdict, goodput, hops) =
                    self.lab.run_variation(&variation, |trial: &Trial<'_>| {
                        (
                            trial.get_verdict(),
                            ok_rate(trial, &trial.scenario.phases().end().into()),
                            trial.count_all_hops(),
                        )
                    })?;
                probe.hops += hops;
                if matches!(verdict, Verdict::Metastable | Verdict::Oscillating) {
                    probe = Held { passed: false, after_faults: true, goodput, ..probe };
                    break;
                }
            }
        }
        Ok(self.probes.push_mut(probe).passed)
    }

    /// Each load's part of a total `rate`, in the proportions that the loads have at their peak.
    fn split_rate(&self, rate: f64) -> impl Iterator<Item = (&'a String, f64)> {
        let curves = self.lab.scenario.list_rate_curves();
        curves.map(move |(name, curve)| {
            (name, rate * (curve.at(self.peak_time.secs()) / self.load).max(1e-12))
        })
    }

    /// The runs in which the scenario's own faults are the trigger, at a constant total `rate`.
    fn list_fault_variations(&self, rate: f64) -> Vec<Variation> {
        let scenario = self.lab.scenario;
        let phases = scenario.phases();
        let mut variations = Vec::new();
        if let Some(faults) = phases.faults.as_ref().filter(|_| !phases.after().is_empty()) {
            // An action before the first fault is part of the system under test, not a response.
            let omitted = scenario.action.iter().filter(|(_, action)| {
                action.span().start >= faults.start || action.sets_only_traffic()
            });
            let duration = phases.after().start + hold(rate) - Time::ZERO;
            variations.push(Variation {
                duration: (duration > *scenario.duration).then_some(duration),
                rates: self
                    .split_rate(rate)
                    .map(|(name, rate)| (name.clone(), Rate::constant(rate)))
                    .collect(),
                omitted_actions: omitted.map(|(name, _)| name.clone()).collect(),
                ..Variation::default()
            });
        }
        // The scenario as written, so that the zone never contradicts `run`.
        let is_same_run = variations.first().is_some_and(|variation| {
            variation.duration.is_none()
                && scenario.list_rate_curves().all(|(name, curve)| variation.rates[name] == *curve)
        });
        if rate == self.load
            && (!scenario.action.is_empty() || (!variations.is_empty() && !is_same_run))
        {
            variations.push(Variation::default());
        }
        variations
    }

    /// Holds a total `rate`, after half a hold of `overload` if there is one.
    fn run_without_faults(&self, rate: f64, overload: Option<f64>) -> Result<Held, Abort> {
        let hold = hold(rate);
        let jam = overload.map_or(Duration::ZERO, |_| hold / 2);
        let mut changes = vec!["fault = false".to_owned(), "action = false".to_owned()];
        changes.push(format!(
            "duration = \"{}\"",
            Period(jam + hold * examiner::LONGEST + Duration::from_secs(1))
        ));
        for ((name, usual), (_, high)) in
            self.split_rate(rate).zip(self.split_rate(overload.unwrap_or(rate)))
        {
            let until = Period(jam);
            let points = format!(
                r#"[["0s", {usual:e}], ["0s", {high:e}], ["{until}", {high:e}], ["{until}", {usual:e}]]"#
            );
            changes.push(format!("load.{}.rate = {points}", key(name)));
        }
        let examiner = Examiner {
            from: Time::ZERO + jam,
            hold,
            rate,
            after_jam: overload.is_some(),
            result: Default::default(),
        };
        let hops = match self.lab.run(
            &changes,
            Terms { examiner: Some(&examiner), needs_verdict: false, ..self.lab.terms() },
            |trial| trial.played.hops,
        ) {
            // A backlog too large to simulate is a collapse.
            Err(Abort::Broken(_)) if self.lab.choices.mode() == Mode::Sim && overload.is_none() => {
                0
            }
            other => other.map_err(|abort| {
                abort.about(&format!("At {}", human::rate(overload.unwrap_or(rate))))
            })?,
        };
        let (passed, goodput) = examiner.result.into_inner().unwrap_or((false, 0.0));
        Ok(Held { rate, after_jam: overload.is_some(), after_faults: false, passed, goodput, hops })
    }
}
