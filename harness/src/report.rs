//! Writes a trial up as a run of the result document.

use tipover_clock::Time;
use tipover_reports::{FaultReport, Impact, Run, Status};
use tipover_topology::Halt;

use crate::play::Trial;
use crate::search::Lab;
use crate::{expectations, series, story};

pub fn judged(trial: &Trial<'_>, lab: Lab<'_>, repeat: String) -> Run {
    let scenario = trial.scenario;
    let assessment = trial.assessment.as_ref();
    let (evidence, story, (expectations, status, problems)) = match assessment {
        Some(assessment) => (
            assessment.evidence.to_string(),
            story::tell(trial, assessment),
            expectations::check_all(trial, assessment, lab),
        ),
        None => {
            let (status, reason) = match trial.halt() {
                Some(Halt::Broken(reason)) => (Status::Unproven, reason.clone()),
                Some(Halt::Stopped(reason)) => (Status::Failed, reason.clone()),
                _ => (Status::Unproven, "The run was interrupted.".to_owned()),
            };
            let skip = |each| expectations::skipped(each, "the run did not finish".to_owned());
            let checks =
                (scenario.expectations.iter().map(skip).collect(), status, vec![reason.clone()]);
            (reason, Vec::new(), checks)
        }
    };
    let impact = assessment.and_then(|assessment| assessment.impact).map(|impact| Impact {
        failed: impact.failed,
        degraded: impact.degraded,
        slow: impact.slow,
        failed_messages: impact.failed_messages,
    });
    Run {
        scenario: scenario.name.clone(),
        variant: scenario.variant.clone(),
        mode: trial.mode,
        seed: trial.seed,
        status,
        verdict: trial.get_verdict(),
        evidence,
        recovery_time: trial.get_recovery_time(),
        recovery_resolution: assessment
            .and_then(|assessment| Some(assessment.recovery?.resolution.as_secs_f64())),
        impact,
        hops: trial.played.hops,
        baseline_hops: trial.baseline_hops,
        further_hops: trial.further_hops,
        expectations,
        problems,
        remarks: trial.played.remarks.clone(),
        failed_responses: trial.played.failed_responses.clone(),
        output: if status == Status::Passed {
            Default::default()
        } else {
            trial.played.output.clone()
        },
        logs: None,
        repeat,
        description: scenario.description.clone(),
        duration: scenario.duration.as_secs_f64(),
        faults: faults(trial),
        story,
        series: None,
        events: Vec::new(),
        journal: Vec::new(),
        traces: Vec::new(),
        settings: serde_json::Value::Null,
    }
}

/// Adds the parts that are large.
pub fn add_detail(run: &mut Run, trial: Trial<'_>) {
    // A fraction of a second at the end of a halted run has too few requests to give a rate.
    let end = match get_halt_time(&trial) {
        Some(time) => Time::from_secs(time.secs() as i64),
        None => trial.played.ended,
    };
    let end = end.min(trial.scenario.end_of_run());
    run.series = Some(series::of(&trial.played.recording, end, trial.played.halt.is_some()));
    run.settings = trial.scenario.resolved.clone();
    (run.events, run.traces) = (trial.played.events, trial.played.traces);
}

fn get_halt_time(trial: &Trial<'_>) -> Option<Time> {
    trial.played.halt.as_ref().map(|_| trial.played.ended)
}

fn faults(trial: &Trial<'_>) -> Vec<FaultReport> {
    let scenario = trial.scenario;
    // A halt lifts every fault, and no later one starts.
    let halt_time = get_halt_time(trial).unwrap_or(Time::NEVER);
    let reports = scenario.fault.iter().map(|(name, fault)| FaultReport {
        name: name.clone(),
        on: fault.on.clone(),
        does: fault.describe(),
        spans: scenario
            .fault_spans(name)
            .iter()
            .filter(|span| span.start < halt_time)
            .map(|span| [span.start.secs(), span.end.min(halt_time).secs()])
            .collect(),
        hits: trial
            .played
            .recording
            .view(name, scenario.phases().whole())
            .metric("hits")
            .unwrap_or(0.0) as u64,
        skipped: fault.at.is_none(),
    });
    reports.collect()
}
