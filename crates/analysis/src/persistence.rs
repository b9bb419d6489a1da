//! Whether a run shows that its overload sustains itself, so that no longer run is needed.

use std::ops::Range;

use tipover_clock::Time;
use tipover_metrics::{Count, Kind, Level};
use tipover_vocab::link_name;

use crate::baseline::Baseline;
use crate::runs::RecordedRun;

/// With fewer requests, chance may still end an overload, and a longer run costs little.
const MIN_REQUEST_COUNT: f64 = 2_000.0;
const MAX_GOOD_FRACTION: f64 = 0.05;
/// How many times its throughput a saturated service must be sent.
const MIN_DEMAND_RATIO: f64 = 1.25;

/// True if, through the last three quarters of `after`, almost no request is good, one service
/// is steadily sent far more than it serves, and nothing is pending that could change either.
pub fn is_self_sustaining(run: RecordedRun<'_>, baseline: &Baseline<'_>) -> bool {
    let RecordedRun { scenario, recording } = run;
    let phases = scenario.phases();
    let [_, quarters @ ..] = phases.quarters();
    let samples = quarters
        .each_ref()
        .map(|span| baseline.count_good(recording, &baseline.list_loads(), span));
    let is_total_failure = samples.iter().all(|sample| sample.is_below(MAX_GOOD_FRACTION))
        && samples.iter().map(|sample| sample.total).sum::<f64>() >= MIN_REQUEST_COUNT;

    let is_saturated = |service: &str| {
        let views = quarters.each_ref().map(|span| recording.view(service, span.clone()));
        let [first, _, last] = views.each_ref().map(|view| view.sum(Count::Started));
        last >= 0.95 * first
            && views.iter().all(|view| {
                view.metric("utilization").is_some_and(|utilization| utilization > 0.95)
                    && view.sum(Count::Started) >= MIN_DEMAND_RATIO * view.sum(Count::Served)
            })
    };

    // A cache may warm up, and a controller that has acted lately or still waits may yet have an effect.
    let judged_span = quarters[0].start..phases.end_of_run;
    let has_changed = |controller: &str, span: Range<Time>| {
        let view = recording.view(controller, span);
        view.peak(Level::Withheld) - view.average(Level::Withheld) > 1e-6
    };
    let has_slow_state = scenario.all_stages().any(|stage| {
        let has_unsettled_guard = stage.guard.iter().any(|(name, guard)| {
            let start = quarters[2].start - *guard.delay - *guard.every;
            start < phases.during().start
                || has_changed(name, start.min(judged_span.start)..judged_span.end)
        });
        has_unsettled_guard
            || stage.links().into_iter().any(|(from, to)| {
                stage.link_settings(from, to).cache.is_some()
                    || recording
                        .view(&link_name(from, to), judged_span.clone())
                        .peak(Level::Withheld)
                        > 0.0
            })
    });
    let has_late_action = scenario.action.values().any(|action| {
        action.span().start >= quarters[0].start
            || (action.lasts.is_some() && action.span().end >= quarters[0].start)
    });
    let is_load_falling = scenario.get_total_rate(phases.end_of_run)
        < 0.95 * scenario.get_total_rate(quarters[2].start);

    is_total_failure
        && recording.parts(Kind::Service).any(is_saturated)
        && !has_slow_state
        && !has_late_action
        && !is_load_falling
}
