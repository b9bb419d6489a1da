//! The verdict in virtual time, where further runs can answer what one run leaves open.

use std::time::Duration;

use tipover_clock::Time;
use tipover_scenarios::{Action, Scenario, Variation};
use tipover_vocab::{Mode, Verdict};

use crate::baseline::Baseline;
use crate::classify::{Classification, Classifier, Strictness};
use crate::evidence::Evidence;
use crate::held_load::{find_peak_during_failure, hold_falling_rates};
use crate::persistence::is_self_sustaining;
use crate::runs::{RecordedRun, RecordedRuns, RunRequest};
use crate::{Assessment, Impact};

/// An unclear run is made this many times as long, by at most [`MAX_EXTENSION`].
const EXTENSION_FACTOR: u32 = 5;
const MAX_EXTENSION: Duration = Duration::from_secs(3600);

type Pending<T> = Result<T, Box<RunRequest>>;

/// A baseline, and the run that it was recorded in.
struct BaselineRun<'a> {
    request: RunRequest,
    baseline: Baseline<'a>,
}

/// The scenario under one variation: as written, or with its load held.
struct Experiment<'a> {
    runs: &'a RecordedRuns<'a>,
    variation: Variation,
    run: RecordedRun<'a>,
}

pub fn assess(runs: &RecordedRuns<'_>) -> Pending<Assessment> {
    let run = runs.get_main_run();
    let experiment = Experiment { runs, variation: Variation::default(), run };
    let Some((as_written, BaselineRun { request, baseline })) = experiment.classify()? else {
        return Ok(Assessment {
            verdict: Verdict::Inconclusive,
            evidence: Evidence::BaselineRunFailed,
            recovery: None,
            impact: None,
            baseline_run: None,
            baseline_span: run.scenario.phases().whole(),
        });
    };
    let impact = Impact::measure(run, &baseline, as_written.recovery);
    let Classification { verdict, evidence, recovery, .. } =
        confirm_at_held_load(runs, as_written)?;
    let baseline_run = (request != RunRequest::default()).then_some(request);
    Ok(Assessment {
        verdict,
        evidence,
        recovery,
        impact,
        baseline_run,
        baseline_span: baseline.span,
    })
}

/// If a rate curve falls after the failure began, repeats the run with the curve held.
fn confirm_at_held_load(
    runs: &RecordedRuns<'_>,
    as_written: Classification,
) -> Pending<Classification> {
    let scenario = runs.scenario;
    let phases = scenario.phases();
    let lacks_traffic = matches!(
        as_written.evidence,
        Evidence::TrafficEnded { .. } | Evidence::TooFewSamples { .. }
    );
    if !lacks_traffic && !matches!(as_written.verdict, Verdict::Healthy | Verdict::Draining) {
        return Ok(as_written);
    }
    let failure_end = as_written
        .recovery
        .map_or(phases.end_of_run, |recovery| phases.after().start + recovery.time);
    // The peak may be a spike that the system cannot carry for long even with no fault.
    let hold_times = find_peak_during_failure(scenario, failure_end)
        .map(|peak_time| [peak_time, phases.during().end]);
    for hold_time in hold_times.into_iter().flatten() {
        let variation =
            hold_falling_rates(scenario, hold_time, phases.end_of_run - Duration::from_micros(1));
        if variation == Variation::default() {
            break;
        }
        let request = RunRequest { variation, without_faults: false };
        let Some(run) = runs.get_run(&request)? else { continue };
        let Some((held, _)) = Experiment { runs, variation: request.variation, run }.classify()?
        else {
            continue;
        };
        if held.verdict == Verdict::Overloaded {
            continue;
        }
        let get_severity = |result: &Classification| {
            (result.verdict, result.recovery.map(|recovery| recovery.time))
        };
        if !lacks_traffic && get_severity(&held) <= get_severity(&as_written) {
            break;
        }
        let evidence = Evidence::AtHeldLoad {
            rate: scenario.get_stage_before_faults().get_total_rate(hold_time),
            evidence: Box::new(held.evidence),
        };
        return Ok(Classification { evidence, ..held });
    }
    Ok(as_written)
}

fn list_actions(scenario: &Scenario, is_selected: impl Fn(&Action) -> bool) -> Vec<String> {
    let mut actions: Vec<_> = scenario
        .action
        .iter()
        .filter(|(_, action)| !action.sets_only_traffic() && is_selected(action))
        .collect();
    actions.sort_by_key(|(_, action)| action.at);
    actions.into_iter().map(|(name, _)| name.clone()).collect()
}

impl<'a> Experiment<'a> {
    /// Returns `None` if the baseline run failed.
    fn classify(&self) -> Pending<Option<(Classification, BaselineRun<'a>)>> {
        let mut request = RunRequest::for_baseline(self.runs.scenario).unwrap_or_default();
        request.variation.rates = self.variation.rates.clone();
        request.variation.rates_from_first_fault = self.variation.rates_from_first_fault.clone();
        let Some(mut result) = self.classify_against(request)? else { return Ok(None) };
        if let Some(request) = self.find_alternative_baseline(result.0.verdict, &result.1.request)
            && let Some(alternative) = self.classify_against(request)?
        {
            let actions = &alternative.1.request.variation.initial_actions;
            if alternative.0.verdict < result.0.verdict && !result.0.has_relative_failure {
                let actions = actions.clone();
                result = alternative;
                if result.0.verdict == Verdict::Healthy && !actions.is_empty() {
                    result.0.evidence = Evidence::AgainstFinalSettings {
                        actions,
                        evidence: Box::new(result.0.evidence),
                    };
                }
            } else if alternative.0.verdict == Verdict::Overloaded
                && result.0.verdict == Verdict::Metastable
            {
                result.0.evidence = Evidence::FinalSettingsFail {
                    actions: actions.clone(),
                    evidence: Box::new(result.0.evidence),
                };
                return Ok(Some(result));
            }
        }
        let (classification, baseline_run) = result;
        let is_unclear = match classification.verdict {
            Verdict::Healthy | Verdict::Overloaded => false,
            Verdict::Draining | Verdict::Oscillating => true,
            Verdict::Metastable => {
                self.runs.confirms_persistence
                    && !is_self_sustaining(self.run, &baseline_run.baseline)
            }
            Verdict::Inconclusive => {
                matches!(classification.evidence, Evidence::TooFewSamples { .. })
                    && !self.run.scenario.phases().after().is_empty()
            }
        };
        let classification =
            if is_unclear { self.extend(classification, &baseline_run)? } else { classification };
        Ok(Some((classification, baseline_run)))
    }

    fn get_baseline(&self, request: RunRequest) -> Pending<Option<BaselineRun<'a>>> {
        let run = self.runs.get_run(&request)?;
        Ok(run
            .map(|run| BaselineRun { request, baseline: Baseline::from_whole_run(run, Mode::Sim) }))
    }

    fn classify_against(
        &self,
        request: RunRequest,
    ) -> Pending<Option<(Classification, BaselineRun<'a>)>> {
        let Some(baseline_run) = self.get_baseline(request)? else { return Ok(None) };
        let classification =
            Classifier::new(self.run, &baseline_run.baseline, Strictness::Strict).classify();
        Ok(Some((classification, baseline_run)))
    }

    /// Where an action may explain `verdict`, the baseline that accounts for that action.
    fn find_alternative_baseline(
        &self,
        verdict: Verdict,
        request: &RunRequest,
    ) -> Option<RunRequest> {
        let scenario = self.runs.scenario;
        let is_temporary = |action: &Action| action.span().end < scenario.end_of_run();
        let mut variation = request.variation.clone();
        let lasting = list_actions(scenario, |action| !is_temporary(action));
        let temporary = list_actions(scenario, is_temporary);
        match verdict {
            Verdict::Healthy => return None,
            // Failures that an operator causes for a while are a trigger, not a lack of capacity.
            Verdict::Overloaded => {
                let omitted = temporary
                    .into_iter()
                    .filter(|name| !request.variation.omitted_actions.contains(name));
                variation.omitted_actions.extend(omitted);
            }
            // A lasting response, such as a failover to a slower backend, sets a new normal.
            _ if lasting.iter().any(|name| variation.omitted_actions.contains(name)) => {
                variation.omitted_actions = temporary;
                variation.initial_actions = lasting;
            }
            _ => {}
        }
        (variation != request.variation).then_some(RunRequest { variation, without_faults: true })
    }

    /// `variation`, made longer, with each rate curve held at its final value.
    fn lengthen_variation(&self, variation: &Variation) -> Variation {
        let scenario = self.run.scenario;
        let duration = *scenario.duration;
        let longer = (duration * EXTENSION_FACTOR)
            .min(duration + MAX_EXTENSION)
            .min(scenario.get_max_duration());
        let last_instant: Time = scenario.end_of_run() - Duration::from_micros(1);
        let curves = scenario.list_rate_curves().filter(|(_, rate)| rate.0.len() > 1);
        // A curve that `variation` already holds may have one point left, and must stay held.
        let mut rates = variation.rates.clone();
        rates.extend(curves.map(|(name, rate)| (name.clone(), rate.hold_from(last_instant))));
        Variation { duration: Some(longer), rates, ..variation.clone() }
    }

    /// Resolves an unclear `classification` by how the run ends when it is longer.
    fn extend(
        &self,
        classification: Classification,
        baseline_run: &BaselineRun<'_>,
    ) -> Pending<Classification> {
        let request = RunRequest {
            variation: self.lengthen_variation(&self.variation),
            without_faults: false,
        };
        // A longer run that reaches a limit has a backlog too large to simulate, or is too large itself.
        let Some(extended_run) = self.runs.get_run(&request)? else { return Ok(classification) };
        let baseline = &baseline_run.baseline;
        let extended = Classifier::new(extended_run, baseline, Strictness::Extended).classify();
        let after = self.run.scenario.phases().after();
        let recovered_at = extended.find_first_recovery(after.start, (after.end - after.start) / 2);

        // The run had recovered, so the bad bins at its end may be an episode that also occurs with no fault.
        let had_recovered = recovered_at <= after.end - (after.end - after.start) / 8;
        if had_recovered && matches!(extended.verdict, Verdict::Healthy | Verdict::Oscillating) {
            let variation = self.lengthen_variation(&baseline_run.request.variation);
            if let Some(mut longer) =
                self.get_baseline(RunRequest { variation, without_faults: true })?
            {
                longer.baseline.keeps_outliers = true;
                let classifier = Classifier::new(self.run, &longer.baseline, Strictness::Strict);
                let repeated = classifier.classify();
                if repeated.verdict == Verdict::Healthy {
                    return Ok(repeated);
                }
                // Too few samples left the doubt, and the longer run has no bad bin to confirm it.
                if extended.verdict == Verdict::Healthy && repeated.is_good_after(recovered_at) {
                    return Ok(classifier.measure_recovery_alone());
                }
            }
        }

        let extended_to = Some(*extended_run.scenario.duration);
        // The longer run has wider bins, in which a slight degradation may not show at all.
        let extended_recovery = (!had_recovered).then(|| recovered_at - after.start);
        let evidence = match (classification.evidence.clone(), extended.verdict) {
            (Evidence::Oscillating { .. }, _) | (Evidence::Draining { .. }, Verdict::Draining) => {
                return Ok(classification);
            }
            (Evidence::Draining { symptom, progress, .. }, Verdict::Healthy) => {
                Evidence::Draining { symptom, progress, extended_recovery }
            }
            (Evidence::Metastable { symptom, .. }, Verdict::Healthy) => {
                Evidence::Draining { symptom, progress: None, extended_recovery }
            }
            (
                Evidence::Metastable { symptom, trend, seconds_since_fault, .. },
                Verdict::Metastable,
            ) => Evidence::Metastable { symptom, trend, seconds_since_fault, extended_to },
            (_, Verdict::Healthy | Verdict::Inconclusive | Verdict::Overloaded) => {
                return Ok(classification);
            }
            _ => Evidence::InExtendedRun {
                duration: *extended_run.scenario.duration,
                evidence: Box::new(extended.evidence),
            },
        };
        Ok(Classification {
            verdict: extended.verdict.max(Verdict::Draining),
            evidence,
            ..classification
        })
    }
}
