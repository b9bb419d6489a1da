//! Warns of trouble that the settings already give away.

use indexmap::IndexMap;
use tipover_resilience::{Order, RateLimitSettings};
use tipover_vocab::{Period, Problems, human, link_name};

use crate::flow::Flow;
use crate::{Scenario, Service};

/// The tightest timeout above a service, and whose it is.
type Patience = Option<(Period, String)>;

/// What a service can expect from all routes together.
#[derive(Default)]
struct Demand {
    rate: f64,
    busy_workers: f64,
    patience: Patience,
}

pub fn check(scenario: &Scenario, flows: &[Flow<'_>], problems: &mut Problems) {
    let mut demands: IndexMap<&str, Demand> = IndexMap::new();
    for flow in flows {
        check_retries(flow, problems);
        let mut patience = check_timeouts(flow, problems);
        for (service, rate) in peak_rates(flow) {
            let demand = demands.entry(service).or_default();
            demand.rate += rate;
            demand.busy_workers += rate * flow.hold[service];
            demand.patience = tighter(&demand.patience, &patience[service].take());
        }
    }
    for (name, demand) in demands {
        let service = scenario.callee(name);
        problems
            .within(&["service", name], |problems| check_room(name, service, &demand, problems));
    }
}

fn tighter(a: &Patience, b: &Patience) -> Patience {
    a.iter().chain(b).min().cloned()
}

fn check_timeouts<'a>(flow: &Flow<'a>, problems: &mut Problems) -> IndexMap<&'a str, Patience> {
    let scenario = flow.scenario;
    let pass = |outer: &Patience, caller: &str, callee: &str| {
        if scenario.queue.contains_key(caller) {
            return None;
        }
        let own = match scenario.load.get(caller) {
            Some(load) => load.link.timeout.map(|timeout| (timeout, caller.to_owned())),
            None => (scenario.link_settings(caller, callee).timeout)
                .map(|timeout| (timeout, link_name(caller, callee))),
        };
        if let (Some((inner, _)), Some((outer, whose))) = (&own, outer)
            && inner > outer
        {
            let message =
                format!("this waits {inner}, but `{whose}` above it gives up after {outer}");
            problems.within(&["link", caller, callee], |problems| {
                problems
                    .warn("timeout", message)
                    .help("make timeouts shrink down the chain".to_owned());
            });
        }
        tighter(outer, &own)
    };
    flow.spread(|_, _| None, pass, tighter)
}

fn check_retries(flow: &Flow<'_>, problems: &mut Problems) {
    let pass = |above: &f64, caller: &str, callee: &str| {
        if flow.scenario.queue.contains_key(caller) {
            return 1.0;
        }
        let retry = flow.scenario.link_settings(caller, callee).retry;
        let attempts =
            retry.filter(|retry| retry.budget.is_none()).map_or(1, |retry| retry.attempts);
        let product = above * f64::from(attempts);
        if attempts > 1 && *above > 1.0 {
            let times = human::number(product);
            let message =
                format!("retries multiply: one request can reach `{callee}` {times} times");
            problems.within(&["link", caller, callee], |problems| {
                problems
                    .warn("retry", message)
                    .help("retry at one layer, or add a `budget`".to_owned());
            });
        }
        product
    };
    flow.spread(|_, _| 1.0, pass, |a, b| a.max(*b));
}

fn limited(rate: f64, limit: Option<RateLimitSettings>) -> f64 {
    limit.map_or(rate, |limit| rate.min(limit.rate))
}

/// Closed loops slow down with the service, so only open ones count.
fn peak_rates<'a>(flow: &Flow<'a>) -> IndexMap<&'a str, f64> {
    let scenario = flow.scenario;
    let pass = |rate: &f64, caller: &str, callee: &str| {
        // How much gets past a cache cannot be told from the file.
        if scenario.link_settings(caller, callee).cache.is_some() {
            return 0.0;
        }
        let rate =
            limited(*rate, scenario.service.get(caller).and_then(|s| s.protections.rate_limit));
        let callers =
            scenario.load.get(caller).and_then(|load| load.callers).map_or(1.0, f64::from);
        let rate =
            callers * limited(rate / callers, scenario.link_settings(caller, callee).rate_limit);
        limited(rate, scenario.callee(callee).route.get(flow.route).and_then(|r| r.rate_limit))
    };
    flow.spread(|_, load| load.rate.as_ref().map_or(0.0, |rate| rate.peak()), pass, |a, b| a + b)
}

fn check_room(name: &str, service: &Service, demand: &Demand, problems: &mut Problems) {
    let settings = &service.protections;
    let Some(workers) = settings.workers.filter(|_| demand.busy_workers > 0.0) else { return };
    let capacity = demand.rate * f64::from(workers) / demand.busy_workers;
    let rate = limited(
        demand.rate / f64::from(service.replicas()),
        settings.rate_limit.filter(|limit| !limit.per_caller),
    );
    let each = if service.replicas() > 1 { "each replica of " } else { "" };
    if rate >= capacity {
        let (rate, capacity) = (human::rate(rate), human::rate(capacity));
        problems.warn(
            "workers",
            format!("{each}`{name}` is sent {rate}, and can serve about {capacity}"),
        );
    }
    let Some((patience, whose)) = &demand.patience else { return };
    let sheds = settings.order == Some(Order::Lifo)
        || settings.adaptive_limit.is_some()
        || settings.drop_expired
        || settings.max_wait.is_some_and(|wait| wait <= *patience);
    let useful = (capacity * patience.as_secs_f64()).floor();
    if !sheds && settings.queue.is_none_or(|queue| f64::from(queue) > useful) {
        let (key, wait) = match settings.queue {
            Some(queue) => ("queue", human::seconds(f64::from(queue) / capacity)),
            None => ("workers", "without limit".to_owned()),
        };
        let message = format!(
            "a request can wait {wait} in this queue, but `{whose}` gives up after {patience}"
        );
        let help = format!("keep `queue` well under {}, or set `max_wait`", human::number(useful));
        problems.warn(key, message).help(help);
    }
}
