//! The verdict on a live run, which cannot be repeated with other conditions.

use std::ops::Range;
use std::time::Duration;

use tipover_clock::Time;
use tipover_scenarios::sample_size::MIN_BIN_COUNT;
use tipover_vocab::Verdict;

use crate::baseline::{Baseline, LIVE_LATENCY_MARGIN, get_seconds};
use crate::bins::Bin;
use crate::classify::{Classification, Classifier, Strictness};
use crate::evidence::{Evidence, Overload};
use crate::held_load::find_peak_during_failure;
use crate::runs::{RecordedRun, RecordedRuns};
use crate::statistics::Proportion;
use crate::{Assessment, Impact, Recovery};

/// A stall also delays the requests that queue behind it. This allows for a utilization of two thirds.
const FAILURE_TIME_PER_STALL_TIME: f64 = 3.0;
/// A recovery counts at this fraction of the scheduled rate under which the system failed.
const MIN_SCHEDULED_RATE_FRACTION: f64 = 0.9;
/// The same for observed traffic, which varies by itself.
const MIN_OBSERVED_RATE_FRACTION: f64 = 0.5;

pub fn assess(runs: &RecordedRuns<'_>) -> Assessment {
    let run = runs.get_main_run();
    let baseline = Baseline::from_live_run(run);
    let classifier = Classifier::new(run, &baseline, Strictness::Live);
    let mut classification = discount_host_stalls(classifier, runs.host_stalls);
    if let Some(evidence) =
        classification.recovery.and_then(|recovery| find_load_drop(run, &baseline, recovery))
    {
        classification = Classification::new(Verdict::Inconclusive, evidence);
    }
    let Classification { verdict, evidence, recovery, .. } = classification;
    Assessment {
        verdict,
        evidence,
        recovery,
        impact: Impact::measure(run, &baseline, recovery),
        baseline_run: None,
        baseline_span: baseline.span,
    }
}

fn sum_stall_seconds(stalls: &[Range<Time>], span: &Range<Time>) -> f64 {
    let start = stalls.partition_point(|stall| stall.end <= span.start);
    let overlapping = stalls[start..].iter().take_while(|stall| stall.start < span.end);
    overlapping
        .map(|stall| get_seconds(&(stall.start.max(span.start)..stall.end.min(span.end))))
        .sum()
}

/// Whether `stalls` in `span`, or in the second before it, account for the bad fraction of `sample`.
fn explains_sample(stalls: &[Range<Time>], span: &Range<Time>, sample: Proportion) -> bool {
    let within = sum_stall_seconds(stalls, span);
    let preceding = sum_stall_seconds(stalls, &(span.start - Duration::from_secs(1)..span.start));
    let failure_seconds = (1.0 - sample.get_fraction().unwrap_or(1.0)) * get_seconds(span);
    within + preceding >= LIVE_LATENCY_MARGIN.as_secs_f64()
        && FAILURE_TIME_PER_STALL_TIME * within + preceding >= failure_seconds
}

pub fn explains_bin(stalls: &[Range<Time>], bin: &Bin) -> bool {
    explains_sample(stalls, &bin.span, bin.sample)
}

/// Whether `stalls` account for each segment in which an overloaded `baseline` fails.
fn explains_overload(stalls: &[Range<Time>], baseline: &Baseline<'_>, evidence: &Evidence) -> bool {
    if matches!(
        evidence,
        Evidence::Overloaded(Overload::BacklogGrows { .. } | Overload::LatencyGrows { .. })
    ) {
        // Growth need not fail any request, so it takes as much stalling as total failure would.
        return explains_sample(stalls, &baseline.span, Proportion::from_fraction(1.0, 0.0));
    }
    let samples = baseline
        .segments
        .iter()
        .map(|span| (span, baseline.count_good(baseline.recording, &baseline.list_loads(), span)));
    let failing: Vec<_> =
        samples.filter(|(_, sample)| sample.is_below(baseline.scenario.healthy.ok.get())).collect();
    !failing.is_empty()
        && failing.into_iter().all(|(span, sample)| explains_sample(stalls, span, sample))
}

/// Classifies the run, and replaces a result that only the host's `stalls` account for.
fn discount_host_stalls<'a>(
    classifier: Classifier<'a>,
    stalls: &'a [Range<Time>],
) -> Classification {
    let measured = classifier.classify();
    if stalls.is_empty() {
        return measured;
    }
    let (baseline, phases) = (classifier.baseline, classifier.run.scenario.phases());
    let discounted = Classifier { host_stalls: stalls, ..classifier }.classify();
    let (is_explained, span) = match (measured.recovery, discounted.recovery) {
        (Some(recovery), Some(discounted_recovery)) => {
            // Bad bins that directly follow the fault count, even if the host stalled in them.
            let first_recovery =
                measured.find_first_recovery(phases.after().start, 2 * recovery.resolution);
            let time = discounted_recovery
                .time
                .max(first_recovery - phases.after().start)
                .min(recovery.time);
            return measured.with_recovery_time(time);
        }
        _ if measured.verdict == Verdict::Overloaded => {
            (explains_overload(stalls, baseline, &measured.evidence), baseline.span.clone())
        }
        (_, discounted_recovery) => {
            (discounted_recovery.is_some(), phases.during().start..phases.end_of_run)
        }
    };
    if is_explained {
        let evidence = Evidence::HostStalled { stall_seconds: sum_stall_seconds(stalls, &span) };
        return Classification::new(Verdict::Inconclusive, evidence);
    }
    measured
}

/// Finds a load that fell before the `recovery` had lasted long enough to be judged.
fn find_load_drop(
    run: RecordedRun<'_>,
    baseline: &Baseline<'_>,
    recovery: Recovery,
) -> Option<Evidence> {
    let RecordedRun { scenario, recording } = run;
    let phases = scenario.phases();
    let recovered_at = phases.after().start + recovery.time;
    let was_affected = baseline
        .count_good(recording, &baseline.list_loads(), &(phases.during().start..recovered_at))
        .is_below(scenario.healthy.ok.get());
    if !was_affected || phases.after().is_empty() {
        return None;
    }
    let confirmation =
        recovered_at..(recovered_at + recovery.resolution * MIN_BIN_COUNT).min(phases.end_of_run);

    let peak_time = find_peak_during_failure(scenario, recovered_at)?;
    let stage = scenario.get_stage_before_faults();
    let failure_rate = stage.get_total_rate(peak_time);
    let times = stage.list_rate_breakpoints(peak_time, confirmation.end - Duration::from_micros(1));
    let lowest_rate =
        times.into_iter().map(|time| stage.get_total_rate(time)).fold(failure_rate, f64::min);
    if lowest_rate < MIN_SCHEDULED_RATE_FRACTION * failure_rate {
        return Some(Evidence::LoadFell { failure_rate, recovery_rate: lowest_rate });
    }

    let observed: Vec<&str> = scenario
        .load
        .iter()
        .filter(|(_, load)| load.observe.is_some())
        .map(|(name, _)| name.as_str())
        .collect();
    let failure_rate = baseline.get_rate(&observed);
    let recovery_rate =
        baseline.count_good(recording, &observed, &confirmation).total / get_seconds(&confirmation);
    (recovery_rate < MIN_OBSERVED_RATE_FRACTION * failure_rate)
        .then_some(Evidence::LoadFell { failure_rate, recovery_rate })
}
