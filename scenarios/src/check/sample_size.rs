//! Warns of traffic that is too sparse for a verdict, or for a breaker to open.

use indexmap::IndexMap;
use tipover_faults::{Reach, Upset};
use tipover_vocab::{Law, Mode, Problems, human};

use crate::flow::Flow;
use crate::sample_size::{MIN_BASELINE_REQUESTS, Shortfall};
use crate::{Arrivals, Load, Scenario};

/// Predicts the verdict `inconclusive`. `mode` is the one in which the scenario will run.
pub fn check_run_length(
    scenario: &Scenario,
    flows: &[Flow<'_>],
    mode: Mode,
    problems: &mut Problems,
) {
    let is_predictable = scenario.load.values().all(|load| load.observe.is_none())
        && scenario.stages.iter().all(|stage| stage.scenario.load == scenario.load);
    if !is_predictable {
        return;
    }
    let phases = scenario.phases();
    let count_requests = |start: f64, end: f64| -> f64 {
        let loads = flows.iter().flat_map(|flow| flow.loads().map(move |(_, load)| (flow, load)));
        let counts = loads.map(|(flow, load)| {
            let count = load.rate.as_ref().map_or_else(
                || flow.closed_rate(load) * (end - start),
                |rate| rate.requests(start, end),
            );
            count * (1.0 - load.invalid.get())
        });
        counts.sum()
    };
    let mut baseline_end = phases.end_of_run.secs();
    if let Some(faults) = phases.faults.as_ref().filter(|_| mode == Mode::Live) {
        let count = count_requests(-scenario.warmup.as_secs_f64(), faults.start.secs());
        if count < MIN_BASELINE_REQUESTS && scenario.healthy.latency.is_none() {
            let first_fault = scenario.scheduled_faults().min_by_key(|(_, fault)| fault.at);
            let message = format!(
                "about {} requests come before the first fault, and a live baseline needs {MIN_BASELINE_REQUESTS}",
                count.round()
            );
            problems.within(&["fault", first_fault.map_or("", |(name, _)| name)], |problems| {
                problems.warn("at", message).help(
                    "start the fault later, add a `warmup`, or set `healthy.latency`".to_owned(),
                );
            });
        } else if count_requests(0.0, faults.start.secs()) >= MIN_BASELINE_REQUESTS {
            baseline_end = faults.start.secs();
        }
    }
    let rate = count_requests(0.0, baseline_end) / baseline_end;
    if let Some(shortfall) = Shortfall::find(&phases, rate).filter(|_| rate > 0.0) {
        problems.warn("duration", format!("a {shortfall}"));
    }
}

/// The highest rate that `load` can offer, with its surges. A burst has no bound.
fn get_max_rate(scenario: &Scenario, name: &str, load: &Load) -> f64 {
    let stages = scenario.all_stages().map(|stage| &stage.load[name]);
    let rates = stages.map(|load| match (&load.rate, load.users) {
        (Some(rate), _) => rate.peak(),
        // Responses that fail at once leave only the think time.
        (None, Some(users)) => f64::from(users) / load.think.map_or(0.0, Law::mean).max(1e-3),
        (None, None) => f64::INFINITY,
    });
    let effects =
        scenario.fault.values().filter(|fault| fault.on == name).filter_map(|fault| fault.effect());
    let factors = effects.map(|effect| match effect.reach() {
        Reach::Whole(Upset::Surge(factor)) => factor.max(1.0),
        Reach::Whole(Upset::Burst(_)) => f64::INFINITY,
        _ => 1.0,
    });
    let rate = rates.fold(0.0, f64::max) * factors.product::<f64>();
    if load.observe.is_some() { f64::INFINITY } else { rate }
}

/// Finds each breaker whose `window` cannot hold `min_calls` even at the peak load, with every retry.
pub fn check_breakers(scenario: &Scenario, flows: &[Flow<'_>], problems: &mut Problems) {
    let has_retry_storm = scenario
        .fault
        .values()
        .filter_map(|fault| fault.effect())
        .any(|effect| effect.reach() == Reach::Calls);
    let mut link_rates: IndexMap<(&str, &str), f64> = IndexMap::new();
    for flow in flows.iter().filter(|_| !has_retry_storm) {
        let get_link_rate = |rate: &f64, caller, callee| {
            let attempts =
                scenario.link_settings(caller, callee).retry.map_or(1, |retry| retry.attempts);
            // A queue delivers its backlog at any rate that its consumer takes.
            let rate = if scenario.queue.contains_key(caller) {
                f64::INFINITY
            } else {
                rate * f64::from(attempts)
            };
            *link_rates.entry((caller, callee)).or_default() += rate;
            rate
        };
        flow.spread(|name, load| get_max_rate(scenario, name, load), get_link_rate, |a, b| a + b);
    }
    let is_random = scenario.load.values().any(|load| load.arrivals != Some(Arrivals::Even));
    for ((caller, callee), rate) in link_rates {
        let Some(breaker) = scenario.link_settings(caller, callee).breaker else { continue };
        let load = scenario.load.get(caller);
        // Each caller and each replica has a breaker of its own.
        let breaker_count =
            load.map_or(scenario.callee(caller).replicas(), |load| load.callers.unwrap_or(1));
        let call_count = rate / f64::from(breaker_count) * breaker.window.as_secs_f64();
        let margin = if is_random { 3.0 * call_count.sqrt() } else { 0.0 };
        if call_count + margin < f64::from(breaker.min_calls) {
            let path =
                if load.is_some() { vec!["load", caller] } else { vec!["link", caller, callee] };
            let message = format!(
                "this breaker cannot open: `min_calls` is {}, and at most about {} end in its `window` of {}",
                breaker.min_calls,
                human::count(call_count.round() as usize, "call"),
                breaker.window
            );
            problems.within(&path, |problems| {
                problems
                    .warn("breaker.min_calls", message)
                    .help("lower `min_calls`, or lengthen `window`".to_owned());
            });
        }
    }
}
