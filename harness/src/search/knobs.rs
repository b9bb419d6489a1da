//! Each protection in a scenario, with the change that takes it away.

use tipover_resilience::{LimitSettings, Order};
use tipover_scenarios::Scenario;
use tipover_vocab::{Cause, link_name};

#[derive(Clone, Debug, PartialEq)]
pub struct Knob {
    /// As in "the breaker of `a->b`".
    pub name: String,
    /// The key in the scenario, or `guard`.
    pub key: &'static str,
    /// The service or link that it is on.
    pub part: String,
    pub removal: Vec<String>,
    /// For a controller: the cause that its refusals have.
    pub refuses_with: Option<Cause>,
}

/// A name as a TOML key.
pub fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { format!("\"{name}\"") }
}

/// The path of the table that has a link's settings.
pub fn link_path(scenario: &Scenario, from: &str, to: &str) -> String {
    match scenario.load.contains_key(from) {
        true => format!("load.{}", key(from)),
        false => format!("link.{}.{}", key(from), key(to)),
    }
}

type Row = (bool, &'static str, &'static str, Option<Cause>);

/// The rows with those of the limits among them, in the order in which requests meet them.
fn with_limits(rows: &[Row], before: &str, limits: &[Box<dyn LimitSettings>]) -> Vec<Row> {
    let (outer, inner) =
        rows.split_at(rows.iter().position(|(_, key, ..)| *key == before).unwrap_or(0));
    let own = limits
        .iter()
        .map(|limit| limit.identity())
        .map(|(key, cause)| (true, key, key, Some(cause)));
    outer.iter().copied().chain(own).chain(inner.iter().copied()).collect()
}

fn knobs_of(rows: &[Row], shown: &str, part: &str, path: &str) -> Vec<Knob> {
    let knob = |&(_, key, noun, refuses_with): &Row| Knob {
        name: format!("the {} of `{shown}`", noun.replace('_', " ")),
        key,
        part: part.to_owned(),
        removal: vec![format!("{path}.{key} = false")],
        refuses_with,
    };
    rows.iter().filter(|(is_set, ..)| *is_set).map(knob).collect()
}

pub fn all(scenario: &Scenario) -> Vec<Knob> {
    let mut knobs = Vec::new();
    for (name, queue) in &scenario.queue {
        let rows = [
            (queue.capacity.is_some(), "capacity", "capacity", None),
            (queue.redrive.is_some(), "redrive", "redrive job", None),
            (queue.dedupe, "dedupe", "deduplication", None),
        ];
        knobs.extend(knobs_of(&rows, name, name, &format!("queue.{}", key(name))));
    }
    for (from, to) in
        scenario.links().into_iter().filter(|(from, _)| !scenario.queue.contains_key(*from))
    {
        let (load, part) = (scenario.load.get(from), link_name(from, to));
        let link = load.map_or_else(|| scenario.link_settings(from, to), |load| load.link.clone());
        let rows = [
            (link.fallback, "fallback", "fallback", None),
            (link.retry.is_some(), "retry", "retries", None),
            (
                link.retry.as_ref().is_some_and(|retry| retry.budget.is_some()),
                "retry.budget",
                "retry budget",
                None,
            ),
            (link.rate_limit.is_some(), "rate_limit", "rate limit", Some(Cause::RateLimit)),
            (link.cache.is_some(), "cache", "cache", None),
            (link.cache.is_some_and(|cache| cache.coalesce), "cache.coalesce", "coalescing", None),
            (
                link.cache.is_some_and(|cache| cache.stale.is_some()),
                "cache.stale",
                "stale answers",
                None,
            ),
            (link.balance.is_some(), "balance", "balancer", None),
            (link.leaky_bucket.is_some(), "leaky_bucket", "leaky bucket", Some(Cause::LeakyBucket)),
            (link.breaker.is_some(), "breaker", "breaker", Some(Cause::Breaker)),
            (link.timeout.is_some(), "timeout", "timeout", None),
        ];
        knobs.extend(knobs_of(
            &with_limits(&rows, "breaker", &link.limits()),
            if load.is_some() { from } else { &part },
            &part,
            &link_path(scenario, from, to),
        ));
    }
    for (name, service) in &scenario.service {
        let (own, path) = (&service.protections, format!("service.{}", key(name)));
        let rows = [
            (own.validate, "validate", "validation", None),
            (own.rate_limit.is_some(), "rate_limit", "rate limit", Some(Cause::RateLimit)),
            (own.leaky_bucket.is_some(), "leaky_bucket", "leaky bucket", Some(Cause::LeakyBucket)),
            (own.queue.is_some(), "queue", "bound on the queue", None),
            (own.order == Some(Order::Lifo), "order", "newest-first order", None),
            (own.max_wait.is_some(), "max_wait", "longest wait", None),
            (own.drop_expired, "drop_expired", "dropping of expired requests", None),
        ];
        knobs.extend(knobs_of(&with_limits(&rows, "queue", &own.limits()), name, name, &path));
        for (route, settings) in &service.route {
            let rows = [(
                settings.rate_limit.is_some(),
                "rate_limit",
                "rate limit",
                Some(Cause::RateLimit),
            )];
            knobs.extend(knobs_of(
                &rows,
                &format!("{name}/{route}"),
                name,
                &format!("{path}.route.{}", key(route)),
            ));
        }
    }
    for (name, guard) in &scenario.guard {
        knobs.push(Knob {
            name: format!("the guard `{name}`"),
            key: "guard",
            part: scenario
                .ends_of(&guard.on)
                .map_or(guard.on.clone(), |(from, to)| link_name(from, to)),
            removal: vec![format!("guard.{} = false", key(name))],
            refuses_with: guard.shed.map(|_| Cause::Shed),
        });
    }
    knobs
}
