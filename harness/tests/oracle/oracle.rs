//! What raw outcomes say about a scenario. Nothing here uses bins, baselines or statistical tests.
//!
//! The scenario runs five times as long at constant load, with its fault and without it. The two
//! runs are compared in fixed windows, with a gap between "clearly worse" and "clearly the same".

use std::ops::Range;

use tipover_clock::{Time, simulate};
use tipover_harness::{ScenarioFile, Verdict};
use tipover_metrics::{Count, Kind, Level, Recording, Timing};
use tipover_scenarios::Usage;
use tipover_topology::{Options, Topology};

use crate::generator::Case;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Confirmed,
    /// The outcomes fall in the gap, or the verdict is `inconclusive` where they are clear.
    Undecided,
    /// The run recovered and collapsed by chance after the scenario's end, as runs with no fault also do.
    LaterChanceCollapse,
    FalseFailure,
    FalsePass,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Good,
    Unclear,
    Bad,
}

#[derive(Debug)]
pub struct Truth {
    has_lasting_fault: bool,
    /// The run with no fault, within the scenario's own duration and at the end of the long run.
    without_fault: Health,
    long_without_fault: Health,
    /// Against the run with no fault: the last half and the last eighth of the scenario's own time
    /// after the fault, and the last fifth of the long run.
    last_half: Health,
    last_eighth: Health,
    long_end: Health,
    /// Whether the scenario fails at the end of a long run with no fault, on any of many seeds.
    /// This is tested only for a run that had recovered and then fails.
    collapses_by_chance: bool,
}

fn record_run(text: &str, seed_offset: u64) -> Recording {
    let scenario = ScenarioFile::parse("long.toml", text)
        .and_then(|file| file.resolve("base", &[], &Usage::default()));
    let scenario = scenario.unwrap_or_else(|errors| panic!("{errors}"));
    simulate(async {
        let topology = Topology::new(
            &scenario,
            &Options { seed: scenario.seed() + seed_offset, ..Options::default() },
            None,
        );
        topology.start(&scenario);
        topology.play(&scenario).await;
        topology.finish().recording
    })
}

fn to_span(seconds: &Range<u32>) -> Range<Time> {
    Time::from_secs(seconds.start.into())..Time::from_secs(seconds.end.into())
}

/// `Good` up to `good_limit`, and `Bad` above `bad_limit`.
fn grade_value(value: f64, good_limit: f64, bad_limit: f64) -> Health {
    if value <= good_limit {
        Health::Good
    } else if value > bad_limit {
        Health::Bad
    } else {
        Health::Unclear
    }
}

/// Grades the failures beyond an expected fraction. One or two failures are never clearly bad.
fn grade_failures(failure_count: f64, total_count: f64, expected_fraction: f64) -> Health {
    grade_value(
        failure_count - expected_fraction * total_count,
        0.02 * total_count,
        (0.1 * total_count).max(2.0),
    )
}

/// The failed and the total requests of a load, or messages of a queue.
fn count_failures(
    recording: &Recording,
    kind: Kind,
    name: &str,
    seconds: &Range<u32>,
) -> (f64, f64) {
    let view = recording.view(name, to_span(seconds));
    match kind {
        Kind::Queue => (view.sum(Count::Dead), view.sum(Count::Published)),
        _ => (view.sum(Count::Started) - view.sum(Count::Ok), view.sum(Count::Started)),
    }
}

fn list_subjects(recording: &Recording) -> impl Iterator<Item = (Kind, &str)> {
    [Kind::Load, Kind::Queue]
        .into_iter()
        .flat_map(|kind| recording.parts(kind).map(move |name| (kind, name)))
}

/// Compares `seconds` of `run` with the same and the four preceding lengths of `control`.
fn compare_window(run: &Recording, control: &Recording, seconds: Range<u32>) -> Health {
    let reference = seconds.start.saturating_sub(4 * seconds.len() as u32)..seconds.end;
    let grades = list_subjects(run).flat_map(|(kind, name)| {
        let (view, control_view) =
            (run.view(name, to_span(&seconds)), control.view(name, to_span(&reference)));
        let (failure_count, total_count) = count_failures(run, kind, name, &seconds);
        let (control_failure_count, control_count) =
            count_failures(control, kind, name, &reference);
        let failures = grade_failures(
            failure_count,
            total_count,
            control_failure_count / control_count.max(1.0),
        );
        if kind == Kind::Queue {
            let normal_lag = control_view.peak(Level::Queue);
            let publish_rate = control_count / control_view.seconds();
            return vec![
                failures,
                grade_value(
                    view.average(Level::Queue),
                    normal_lag,
                    2.0 * (normal_lag + publish_rate),
                ),
            ];
        }
        let latencies = view.histogram(&[Timing::Ok]);
        let normal_latency =
            control_view.histogram(&[Timing::Ok]).quantile(0.99).unwrap_or(f64::INFINITY);
        let latency = match (latencies.quantile(0.5), latencies.quantile(0.95)) {
            (Some(median), _) if median > 3.0 * normal_latency && latencies.count() > 2 => {
                Health::Bad
            }
            (_, Some(p95)) if p95 > 1.5 * normal_latency => Health::Unclear,
            _ => Health::Good,
        };
        // An open loop sends the same requests in both runs, so only a closed loop can fall short.
        let expected_count = control.view(name, to_span(&seconds)).sum(Count::Started);
        let shortfall =
            grade_value(expected_count - total_count, 0.1 * expected_count, 0.35 * expected_count);
        let is_in_waves = view.average(Level::Working) < 0.1 * view.average(Level::Workers);
        vec![failures, latency, if is_in_waves { Health::Good } else { shortfall }]
    });
    grades.max().unwrap_or(Health::Good)
}

fn grade_alone(control: &Recording, seconds: Range<u32>) -> Health {
    let grades = list_subjects(control).map(|(kind, name)| {
        let (failure_count, total_count) = count_failures(control, kind, name, &seconds);
        // One load among several may fail a quarter of its requests by design.
        let is_minor_load = kind == Kind::Load && name != "users";
        grade_value(
            failure_count,
            0.02 * total_count,
            (if is_minor_load { 0.4 } else { 0.1 } * total_count).max(2.0),
        )
    });
    grades.max().unwrap_or(Health::Good)
}

impl Truth {
    pub fn measure(case: &Case) -> Truth {
        let end = case.duration_seconds;
        let long_end = 4 * end..5 * end;
        let control_text = case.get_long_text(5 * end, false);
        let run = record_run(&case.get_long_text(5 * end, true), 0);
        let control = record_run(&control_text, 0);
        let length = end - case.fault_end_second.unwrap_or(end / 2);
        let mut truth = Truth {
            has_lasting_fault: case.fault_end_second.is_none(),
            without_fault: grade_alone(&control, 0..end)
                .max(grade_alone(&control, end - length / 4..end)),
            long_without_fault: grade_alone(&control, long_end.clone()),
            last_half: compare_window(&run, &control, end - length / 2..end),
            last_eighth: compare_window(&run, &control, end - length / 8..end),
            long_end: compare_window(&run, &control, long_end.clone()),
            collapses_by_chance: false,
        };
        // A short bad window proves nothing if the run with no fault has such windows too.
        let mut windows =
            (length / 8..5 * end).step_by(length as usize / 8).map(|end| end - length / 8..end);
        let is_short_episode = truth.last_eighth == Health::Bad && truth.last_half < Health::Bad;
        if is_short_episode
            && windows.any(|window| compare_window(&control, &control, window) == Health::Bad)
        {
            truth.last_eighth = Health::Unclear;
        }
        if truth.last_half.max(truth.last_eighth) < Health::Bad
            && truth.long_end == Health::Bad
            && !truth.has_lasting_fault
        {
            truth.collapses_by_chance = (0..200).any(|seed_offset| {
                grade_alone(&record_run(&control_text, seed_offset), long_end.clone())
                    == Health::Bad
            });
        }
        truth
    }

    pub fn check_verdict(&self, verdict: Verdict) -> Finding {
        let is_stable = self.without_fault.max(self.long_without_fault) == Health::Good;
        let has_recovered = self.last_half.max(self.last_eighth).max(self.long_end) == Health::Good;
        let is_failing = self.last_eighth.max(self.long_end).max(self.without_fault) == Health::Bad;
        let (is_wrong, is_right) = match verdict {
            Verdict::Healthy if self.collapses_by_chance && self.without_fault < Health::Bad => {
                return Finding::LaterChanceCollapse;
            }
            Verdict::Healthy if is_failing => return Finding::FalsePass,
            Verdict::Healthy => {
                (false, self.last_eighth.max(self.long_end).max(self.without_fault) == Health::Good)
            }
            Verdict::Overloaded => (is_stable, self.without_fault == Health::Bad),
            Verdict::Metastable => {
                (is_stable && self.long_end == Health::Good, self.long_end == Health::Bad)
            }
            Verdict::Draining | Verdict::Oscillating => {
                (is_stable && has_recovered, self.last_half.max(self.last_eighth) == Health::Bad)
            }
            // It is the only verdict for a system that a lasting fault degrades.
            Verdict::Inconclusive => (false, self.has_lasting_fault && is_failing),
        };
        match (is_wrong, is_right) {
            (true, _) => Finding::FalseFailure,
            (_, true) => Finding::Confirmed,
            _ => Finding::Undecided,
        }
    }
}
