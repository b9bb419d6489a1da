//! A recovery counts only at the load under which the system failed, which a rate curve may not keep up.

use tipover_clock::Time;
use tipover_scenarios::{Scenario, Variation};

/// A rate has fallen once it is under this fraction of its earlier value.
const MIN_RATE_FRACTION: f64 = 0.98;

/// The time of the highest total rate during any fault or, until `failure_end`, after the last one.
pub fn find_peak_during_failure(scenario: &Scenario, failure_end: Time) -> Option<Time> {
    let faults = scenario.phases().faults?;
    let spans = scenario.fault.keys().flat_map(|name| scenario.fault_spans(name));
    let spans = spans.chain(std::iter::once(faults.end..failure_end.max(faults.end)));
    let stage = scenario.get_stage_before_faults();
    stage.find_peak_time(spans.flat_map(|span| stage.list_rate_breakpoints(span.start, span.end)))
}

/// Holds each rate that falls between `start` and `end` at its value at `start`.
///
/// A rate that an action sets before the first fault is part of the traffic, and is held too.
pub fn hold_falling_rates(scenario: &Scenario, start: Time, end: Time) -> Variation {
    let stage = scenario.get_stage_before_faults();
    let times = stage.list_rate_breakpoints(start, end);
    let mut variation = Variation::default();
    for (name, rate) in stage.list_rate_curves() {
        let own_rate = scenario.load[name].rate.as_ref();
        // The load's own rate returns if that action expires.
        let mut later_rates = times
            .iter()
            .flat_map(|time| own_rate.into_iter().chain([rate]).map(|rate| rate.at(time.secs())));
        if later_rates.any(|later_rate| later_rate < MIN_RATE_FRACTION * rate.at(start.secs())) {
            let rates = if own_rate == Some(rate) {
                &mut variation.rates
            } else {
                &mut variation.rates_from_first_fault
            };
            rates.insert(name.clone(), rate.hold_from(start));
        }
    }
    variation
}
