//! Whether the baseline fails, so that the faults prove nothing.

use std::ops::Range;
use std::time::Duration;

use tipover_clock::Time;
use tipover_metrics::Count;
use tipover_scenarios::sample_size::{MIN_BASELINE_REQUESTS, get_bin_width};
use tipover_vocab::Mode;

use crate::backlog::Backlog;
use crate::baseline::{Baseline, get_seconds};
use crate::bins::find_outliers;
use crate::evidence::{Overload, Symptom};
use crate::signal::{MIN_GOOD_FRACTION, Signal, count_messages};
use crate::statistics::{Proportion, count_inversions};

/// Latency grows steadily if its median rises by this factor over the baseline.
const MIN_LATENCY_GROWTH: f64 = 1.5;
const MIN_SAMPLE_SIZE: f64 = 10.0;

pub fn find_overload(baseline: &Baseline<'_>) -> Option<Overload> {
    if !baseline.has_enough_requests() {
        return None;
    }
    let loads = baseline.list_loads();
    let backlog = Backlog::measure(baseline.recording, &baseline.get_quarters());
    find_failed_requests(baseline)
        .or_else(|| {
            let [first, _, last] = backlog.levels;
            backlog
                .is_growing(baseline.get_rate(&loads))
                .then_some(Overload::BacklogGrows { first, last })
        })
        .or_else(|| {
            baseline.scenario.queue.keys().find_map(|queue| find_failed_messages(baseline, queue))
        })
        .or_else(|| loads.iter().find_map(|load| find_latency_growth(baseline, load)))
        .or_else(|| loads.iter().find_map(|load| find_failing_load(baseline, load)))
}

/// Tests all loads together against `healthy.ok`: overall, and in the last quarter.
fn find_failed_requests(baseline: &Baseline<'_>) -> Option<Overload> {
    let loads = baseline.list_loads();
    let required = baseline.scenario.healthy.ok.get();
    let overall = sum_without_transients(baseline, |span| baseline.count_ok(&loads, span));
    if overall.is_below(required) {
        return Some(Overload::Failures { ok_fraction: overall.get_fraction()?, required });
    }
    let [.., end] = baseline.get_quarters();
    let sample = baseline.count_ok(&loads, &end);
    // The last quarter before a live fault may be one second long, and a spike may fill it.
    let fails_at_end = if baseline.is_whole_run {
        sample.is_below(required)
    } else {
        sample.total >= MIN_BASELINE_REQUESTS
            && sample.is_significantly_below(required.min(MIN_GOOD_FRACTION))
    };
    let good_fraction = sample.get_fraction();
    fails_at_end.then(|| {
        Overload::Symptom(Symptom::Responses {
            loads: Vec::new(),
            good_fraction,
            seconds: get_seconds(&end),
        })
    })
}

/// Sums the baseline's segments, without a cold start or, before a live fault, a spike.
fn sum_without_transients(
    baseline: &Baseline<'_>,
    measure: impl Fn(&Range<Time>) -> Proportion,
) -> Proportion {
    let samples: Vec<Proportion> = baseline.segments.iter().map(measure).collect();
    let precedes_faults = match baseline.scenario.phases().faults {
        Some(faults) => baseline.segments[0].end <= faults.start,
        // A model with no fault has a cold start only if its author put one there to be judged.
        None => baseline.mode == Mode::Live,
    };
    let mut outliers = find_outliers(&samples);
    outliers.retain(|&index| !baseline.is_whole_run || (index == 0 && precedes_faults));
    samples
        .iter()
        .enumerate()
        .filter(|(index, _)| !outliers.contains(index))
        .map(|(_, sample)| *sample)
        .sum()
}

fn find_failed_messages(baseline: &Baseline<'_>, queue: &str) -> Option<Overload> {
    let [.., end] = baseline.get_quarters();
    [baseline.span.clone(), end].into_iter().find_map(|span| {
        let view = baseline.recording.view(queue, span.clone());
        let settled = count_messages(&view);
        // A message that died and was then redriven has not failed.
        let total = (settled.total - view.sum(Count::Redriven)).max(settled.good);
        let fails = Proportion { total, ..settled }
            .is_significantly_below(baseline.scenario.healthy.ok.get());
        fails.then(|| {
            Overload::Symptom(Signal::Messages(queue).get_symptom(
                baseline,
                baseline.recording,
                &span,
            ))
        })
    })
}

/// Whether the loads offer more traffic at the end of the baseline than near its start.
fn is_traffic_rising(baseline: &Baseline<'_>) -> bool {
    let loads = baseline.list_loads();
    let [_, early, .., last] = &baseline.segments[..] else { return false };
    let expected_count =
        baseline.count_ok(&loads, early).total * get_seconds(last) / get_seconds(early);
    let has_more_users = baseline.scenario.all_stages().any(|stage| {
        loads.iter().any(|load| stage.load[*load].users > baseline.scenario.load[*load].users)
    });
    has_more_users
        || baseline.count_ok(&loads, last).total
            > expected_count + 3.0 * (2.0 * expected_count).sqrt()
}

fn find_latency_growth(baseline: &Baseline<'_>, load: &str) -> Option<Overload> {
    let get_median = |span: &Range<Time>| {
        let has_samples = baseline.count_ok(&[load], span).good >= MIN_SAMPLE_SIZE;
        baseline.get_latency(load, span, 0.5).filter(|_| has_samples)
    };
    // The first segment may be a cold start.
    let medians: Vec<f64> = baseline.segments[1..].iter().map(get_median).collect::<Option<_>>()?;
    let &[first, _, _, _, _, .., last] = &medians[..] else { return None };
    // Seven values in random order have at most one inversion with a probability of 0.14%.
    let is_growing = count_inversions(&medians) <= 1
        && last >= MIN_LATENCY_GROWTH * first
        && last - first >= baseline.get_latency_margin().as_secs_f64();
    (is_growing && !is_traffic_rising(baseline)).then(|| Overload::LatencyGrows {
        load: load.to_owned(),
        first,
        last,
    })
}

/// A load can fail by itself, or in the last seconds, and leave the total above `healthy.ok`.
fn find_failing_load(baseline: &Baseline<'_>, load: &str) -> Option<Overload> {
    let required = baseline.scenario.healthy.ok.get();
    let threshold = required.min(MIN_GOOD_FRACTION);
    let bin_width: Duration = get_bin_width(baseline.get_rate(&[load]));
    let [.., last_quarter] = baseline.get_quarters();
    let last_bins = (last_quarter.end - bin_width * 3).max(last_quarter.start)..last_quarter.end;
    // More traffic may raise the latency of a healthy system.
    let counts_latency =
        baseline.scenario.healthy.latency.is_some() || !is_traffic_rising(baseline);
    let count_good = |span: &Range<Time>| {
        if counts_latency {
            baseline.count_good(baseline.recording, &[load], span)
        } else {
            baseline.count_ok(&[load], span)
        }
    };
    let candidates = if baseline.is_whole_run {
        let last_quarter_sample = count_good(&last_quarter);
        if last_quarter_sample.total >= MIN_SAMPLE_SIZE {
            vec![
                (last_quarter_sample, last_quarter),
                (baseline.count_ok(&[load], &last_bins), last_bins),
            ]
        } else {
            // A few requests in all say nothing about the end of a run in which none is that late.
            let sample = count_good(&baseline.span);
            let is_representative =
                last_quarter_sample.total > 0.0 || sample.total >= MIN_SAMPLE_SIZE;
            Vec::from_iter(is_representative.then(|| (sample, baseline.span.clone())))
        }
    } else {
        // The few requests that a sparse load sends before a fault may all meet one transient error.
        let sample = sum_without_transients(baseline, count_good);
        Vec::from_iter((sample.total >= MIN_SAMPLE_SIZE).then(|| (sample, baseline.span.clone())))
    };
    let (sample, span) = candidates.into_iter().find(|(sample, _)| {
        sample.is_below(threshold) && sample.is_significantly_below(required)
    })?;
    let loads = vec![load.to_owned()];
    Some(Overload::Symptom(Symptom::Responses {
        loads,
        good_fraction: sample.get_fraction(),
        seconds: get_seconds(&span),
    }))
}
