//! The result of each expectation, and the status that they give a run.

use tipover_analysis::{Assessment, Evidence};
use tipover_metrics::{Quantity, Unit, Value};
use tipover_reports::{Checked, Measured, Status};
use tipover_scenarios::Expectation;
use tipover_vocab::{Verdict, human};

use crate::play::Trial;
use crate::search::hysteresis::{Edges, USUAL_PROBES};
use crate::search::{Abort, Lab, contention};

fn names_verdict(expectation: &Expectation) -> bool {
    matches!(expectation.condition.quantity, Quantity::Verdict | Quantity::RecoveryTime)
}

/// The results, the status that they give the run, and anything that makes it prove nothing.
pub fn check_all(
    trial: &Trial<'_>,
    assessment: &Assessment,
    lab: Lab<'_>,
) -> (Vec<Checked>, Status, Vec<String>) {
    let scenario = trial.scenario;
    let applies = |each: &Expectation| each.mode.is_none_or(|mode| mode == trial.mode);
    let explicit: Vec<&Expectation> =
        scenario.expectations.iter().filter(|each| applies(each)).collect();
    let implicit = (!explicit.iter().any(|each| names_verdict(each))).then(Expectation::healthy);

    let is_inconclusive = assessment.verdict == Verdict::Inconclusive;
    let is_host_stalled = matches!(assessment.evidence, Evidence::HostStalled { .. });
    let expects_inconclusive =
        explicit.iter().any(|each| each.condition.wanted == Value::Verdict(Verdict::Inconclusive));
    // Beside other expectations, the implicit one accepts `inconclusive`.
    let needs_verdict = !expects_inconclusive && (implicit.is_none() || explicit.is_empty());
    let mut problems: Vec<String> = Vec::new();
    if is_host_stalled || (is_inconclusive && needs_verdict) {
        problems.push(assessment.evidence.to_string());
    }
    for (name, _) in scenario.scheduled_faults() {
        let is_named = |each: &&Expectation| matches!(&each.condition.quantity, Quantity::Metric { part, .. } if part == name);
        let hits = trial.played.recording.view(name, scenario.phases().whole()).metric("hits");
        if hits == Some(0.0) && !explicit.iter().any(is_named) {
            problems
                .push(format!("The fault `{name}` hit nothing, so the run says nothing about it."));
        }
    }

    let mut edges = Edges::new(lab);
    let mut results = Vec::new();
    let mut has_failure = false;
    for (index, each) in scenario.expectations.iter().chain(&implicit).enumerate() {
        let mut result = match each.mode.filter(|_| !applies(each)) {
            Some(mode) => skipped(each, format!("only for {mode} runs")),
            None => check(each, trial, assessment, &lab, &mut edges).unwrap_or_else(|abort| {
                problems.push(abort.to_string());
                skipped(each, "its search did not finish".to_owned())
            }),
        };
        result.implicit = index == scenario.expectations.len();
        if result.implicit && is_inconclusive && !needs_verdict {
            result = Checked { passed: true, skipped: true, ..result };
        }
        let is_undecided = match &each.condition.quantity {
            // The stalls were shown to explain the loads' failures, and no other metric.
            Quantity::Metric { part, .. } => is_host_stalled && scenario.load.contains_key(part),
            _ => is_inconclusive && needs_verdict && names_verdict(each),
        };
        has_failure |= !result.passed && !is_undecided;
        results.push(result);
    }
    let status = match (has_failure, problems.is_empty()) {
        (true, _) => Status::Failed,
        (false, true) => Status::Passed,
        (false, false) => Status::Unproven,
    };
    (results, status, problems)
}

pub fn skipped(expectation: &Expectation, why: String) -> Checked {
    let Expectation { name, that, .. } = expectation.clone();
    Checked { name, that, value: None, passed: true, skipped: true, implicit: false, measured: why }
}

fn check(
    expectation: &Expectation,
    trial: &Trial<'_>,
    assessment: &Assessment,
    lab: &Lab<'_>,
    edges: &mut Edges<'_>,
) -> Result<Checked, Abort> {
    let (condition, mut remark) = (&expectation.condition, String::new());
    let value = match &condition.quantity {
        Quantity::Verdict => Some(Value::Verdict(assessment.verdict)),
        Quantity::RecoveryTime => Some(Value::Number(
            assessment.recovery.map_or(f64::INFINITY, |recovery| recovery.time.as_secs_f64()),
            Unit::Seconds,
        )),
        Quantity::Contention(window) => {
            let window = trial.scenario.window(window);
            let sent = |load| trial.played.recording.view(load, window.clone()).metric("requests");
            let worst = contention::worst(lab, trial, &window)?;
            remark.extend(
                worst.iter().map(|fight| format!(", between {}", fight.pair.join(" and "))),
            );
            let has_samples = trial.scenario.load.keys().any(|load| sent(load) > Some(0.0));
            has_samples
                .then(|| Value::Number(worst.map_or(0.0, |fight| fight.contention), Unit::Share))
        }
        Quantity::CollapseRate | Quantity::RecoveryRate => {
            lab.control.expect(if edges.probes.is_empty() { USUAL_PROBES / 2 } else { 0 });
            let found = match condition.quantity {
                Quantity::CollapseRate => edges.collapse_rate()?,
                _ => edges.recovery_rate()?,
            };
            remark.extend(found.is_none().then_some(" or more: no collapse was found"));
            Some(Value::Number(
                found.unwrap_or(edges.probes.last().map_or(0.0, |probe| probe.rate)),
                Unit::PerSecond,
            ))
        }
        Quantity::Metric { part, metric, window } => {
            let view = trial.played.recording.view(part, trial.scenario.window(window));
            metric.read(&view).map(|number| Value::Number(number, metric.unit))
        }
    };
    let passed = value.is_some_and(|value| condition.holds(value));
    let (value, measured) = match (value, condition.wanted) {
        (None, _) => (None, "no samples".to_owned()),
        (Some(Value::Verdict(verdict)), _) => {
            (Some(Measured::Verdict(verdict)), verdict.to_string())
        }
        (Some(Value::Number(f64::INFINITY, _)), _)
            if assessment.verdict == Verdict::Inconclusive =>
        {
            (None, "not known".to_owned())
        }
        (Some(Value::Number(f64::INFINITY, _)), _) => (None, "it did not recover".to_owned()),
        // Rounding must not make a miss look like a hit.
        (Some(Value::Number(number, unit)), Value::Number(wanted, _))
            if number != wanted && unit.show(number) == unit.show(wanted) =>
        {
            let side = if number < wanted { "under" } else { "over" };
            (
                Some(Measured::Number(number)),
                format!("just {side} {} ({})", unit.show(wanted), human::exact(number)),
            )
        }
        (Some(Value::Number(number, unit)), _) => {
            (Some(Measured::Number(number)), unit.show(number))
        }
    };
    let Expectation { name, that, .. } = expectation.clone();
    Ok(Checked {
        name,
        that,
        value,
        passed,
        skipped: false,
        implicit: false,
        measured: measured + &remark,
    })
}
