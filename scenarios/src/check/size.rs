//! Refuses a scenario that the file already shows to be past a limit.

use std::time::Duration;

use tipover_faults::{Reach, Upset};
use tipover_vocab::{Problems, human};

use crate::flow::Flow;
use crate::{Load, Scenario, limits};

fn within(limit: f64, amount: f64, key: &str, what: &str, problems: &mut Problems) -> bool {
    if amount > limit {
        let amount = if amount < 1e15 { human::number(amount) } else { format!("{amount:.0e}") };
        let limit = human::number(limit);
        problems.error(key, format!("this scenario has {amount} {what}, and the limit is {limit}"));
    }
    amount <= limit
}

fn parts(scenario: &Scenario) -> usize {
    scenario.load.len()
        + scenario.service.len()
        + scenario.links().len()
        + scenario.fault.len()
        + scenario.guard.len()
        + scenario.queue.len()
}

/// Whether it is small enough to check any further.
pub fn check_counts(scenario: &Scenario, problems: &mut Problems) -> bool {
    let routes = scenario.routes().len() - 1;
    let callers: f64 = scenario
        .load
        .values()
        .map(|load| f64::from(load.callers.unwrap_or(1).min(limits::CALLERS)))
        .sum();
    let copies = |service: &crate::Service| {
        f64::from(service.replicas().min(limits::REPLICAS))
            * (1 + service.callees().len() + routes / 10) as f64
    };
    let callers = callers + scenario.service.values().map(copies).sum::<f64>();
    within(limits::PARTS as f64, parts(scenario) as f64, "service", "parts and links", problems)
        && within(
            limits::ACTIONS as f64,
            scenario.action.len() as f64,
            "action",
            "actions",
            problems,
        )
        && within(limits::ROUTES as f64, routes as f64, "load", "routes", problems)
        && within(
            10.0 * f64::from(limits::CALLERS),
            callers,
            "load",
            "callers and replicas, with their links",
            problems,
        )
}

pub fn check_work(scenario: &Scenario, flows: &[Flow<'_>], problems: &mut Problems) {
    let seconds = (*scenario.duration + *scenario.warmup).as_secs_f64();
    let weight = get_recording_weight(scenario);
    let what = "part-seconds to record (a load counts as ten parts)";
    if !within(limits::PART_SECONDS, weight * seconds, "duration", what, problems) {
        return;
    }
    let judgements: f64 =
        scenario.guard.values().map(|guard| seconds / guard.every.as_secs_f64()).sum();
    within(
        limits::PART_SECONDS * 10.0,
        judgements,
        "guard",
        "judgements for its guards to make",
        problems,
    );
    let loads =
        flows.iter().flat_map(|flow| flow.loads().map(move |(name, load)| (flow, name, load)));
    let busiest = loads.max_by(|a, b| requests(a.0, a.1, a.2).total_cmp(&requests(b.0, b.1, b.2)));
    let key = busiest.map_or(String::new(), |(_, name, load)| {
        format!("load.{name}.{}", if load.users.is_some() { "users" } else { "rate" })
    });
    within(limits::HOPS, hops(flows), &key, "requests to simulate, calls included", problems);
    for (name, fault) in &scenario.fault {
        if let Some(Reach::Whole(Upset::Flush(..1.0))) = fault.effect().map(|effect| effect.reach())
        {
            let what = "cache entries of which to flush only some";
            problems.within(&["fault", name], |problems| {
                within(
                    limits::PARTLY_FLUSHED,
                    warm_entries(scenario, &fault.on),
                    "flush",
                    what,
                    problems,
                )
            });
        }
        if let Some(Reach::Whole(Upset::Burst(count))) = fault.effect().map(|effect| effect.reach())
        {
            let most = limits::OPEN_REQUESTS as u32 / 2;
            problems.within(&["fault", name], |problems| problems.at_most("burst", count, most));
        }
    }
}

fn warm_entries(scenario: &Scenario, link: &str) -> f64 {
    let Some((from, to)) = scenario.ends_of(link) else { return 0.0 };
    let caches = scenario.all_stages().filter_map(|stage| stage.link_settings(from, to).cache);
    let callers = scenario
        .load
        .get(from)
        .and_then(|load| load.callers)
        .unwrap_or(scenario.callee(from).replicas());
    f64::from(caches.filter(|cache| cache.warm).map(|cache| cache.size).max().unwrap_or(0))
        * f64::from(callers)
}

fn hops(flows: &[Flow<'_>]) -> f64 {
    let of_flow = |flow: &Flow<'_>| -> f64 {
        let start = |name, load| requests(flow, name, load);
        flow.spread(start, |count, _, _| *count, |a, b| a + b).values().sum()
    };
    flows.iter().map(of_flow).sum()
}

/// The size of one second of a recording, in which a load counts as ten components.
fn get_recording_weight(scenario: &Scenario) -> f64 {
    (parts(scenario) + 9 * scenario.load.len()) as f64
}

impl Scenario {
    /// The longest `duration` whose recording stays within its limit.
    pub fn get_max_duration(&self) -> Duration {
        let seconds = (limits::PART_SECONDS / get_recording_weight(self)).floor();
        Duration::from_secs_f64(seconds).saturating_sub(*self.warmup).max(*self.duration)
    }

    /// About how many arrivals at services a run has if nothing is retried or refused.
    pub fn expected_hops(&self) -> f64 {
        self.all_stages()
            .map(|stage| hops(&super::wiring::flows(stage, &mut Problems::default())))
            .fold(0.0, f64::max)
    }
}

fn requests(flow: &Flow<'_>, name: &str, load: &Load) -> f64 {
    let scenario = flow.scenario;
    let between = |from: f64, to: f64| match &load.rate {
        Some(rate) => rate.requests(from, to),
        None => flow.closed_rate(load) * (to - from),
    };
    let mut total = between(-scenario.warmup.as_secs_f64(), scenario.duration.as_secs_f64());
    for (fault_name, fault) in scenario.fault.iter().filter(|(_, fault)| fault.on == name) {
        let reach = fault.effect().map(|effect| effect.reach());
        for span in scenario.fault_spans(fault_name) {
            total += match reach {
                Some(Reach::Whole(Upset::Burst(count))) => f64::from(count),
                Some(Reach::Whole(Upset::Surge(factor))) => {
                    (factor - 1.0).max(0.0) * between(span.start.secs(), span.end.secs())
                }
                _ => 0.0,
            };
        }
    }
    total
}
