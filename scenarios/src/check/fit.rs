//! Whether a setting fits the parts round it.

use tipover_faults::{FaultSettings, Reach, Upset};
use tipover_vocab::{Problems, link_name};

use crate::Scenario;
use crate::flow::Flow;

pub fn check_fault(scenario: &Scenario, fault: &FaultSettings, problems: &mut Problems) {
    let on = &fault.on;
    let has_cache = |(from, to)| {
        scenario.all_stages().any(|stage| stage.link_settings(from, to).cache.is_some())
    };
    match fault.effect().map(|effect| effect.reach()) {
        Some(Reach::Whole(Upset::Surge(_) | Upset::Burst(_)))
            if scenario.load.get(on).is_some_and(|load| load.observe.is_some()) =>
        {
            problems.error(
                "on",
                format!("`{on}` only observes: to add traffic, add a load that sends"),
            );
        }
        Some(Reach::Whole(Upset::Surge(_)))
            if scenario.load.get(on).is_some_and(|load| load.users.is_some()) =>
        {
            problems.error("surge", format!("`surge` multiplies a `rate`, and `{on}` has `users`"));
        }
        Some(Reach::Whole(Upset::Flush(_)))
            if scenario.ends_of(on).is_some_and(|ends| !has_cache(ends)) =>
        {
            problems.error("flush", format!("`{on}` has no `cache`"));
        }
        Some(Reach::Calls)
            if scenario.ends_of(on).is_some_and(|(from, _)| scenario.queue.contains_key(from)) =>
        {
            problems.error("on", "a queue's own `retry` decides when it delivers again");
        }
        _ => {}
    }
    match (fault.replica, scenario.service.get(on).map(|service| service.replicas())) {
        (Some(_), None) => {
            _ = problems.error("replica", "only a fault on a service takes a `replica`")
        }
        (Some(replica), Some(count)) if replica >= count => {
            problems.error(
                "replica",
                format!(
                    "`replica` is out of range: those of `{on}` are numbered 0 to {}",
                    count.max(1) - 1
                ),
            );
        }
        _ => {}
    }
}

pub fn check_links(scenario: &Scenario, flows: &[Flow<'_>], problems: &mut Problems) {
    let path_of = |from: &str, to: &str| match scenario.load.contains_key(from) {
        true => vec!["load".to_owned(), from.to_owned()],
        false => vec!["link".to_owned(), from.to_owned(), to.to_owned()],
    };
    for flow in flows {
        // Carries the name of a load with no keys down to every link that it uses.
        let mut pass = |keyless: &Option<&'_ str>, from: &str, to: &str| {
            if let Some(load) = keyless.filter(|_| scenario.link_settings(from, to).cache.is_some())
            {
                let message = format!(
                    "the cache of `{}` gets requests of `{load}`, which has no `keys`",
                    link_name(from, to)
                );
                let help = format!("add keys = {{ count = 1000, zipf = 1 }} to [load.{load}]");
                problems.within(&path_of(from, to), |problems| {
                    problems.error("cache", message).help(help)
                });
            }
        };
        let carry = |keyless: &Option<_>, from, to| {
            pass(keyless, from, to);
            *keyless
        };
        flow.spread(|name, load| load.keys.is_none().then_some(name), carry, |a, b| a.or(*b));
    }
    for (from, to) in scenario.links() {
        if scenario.link_settings(from, to).balance.is_some() && scenario.callee(to).replicas() == 1
        {
            problems.within(&path_of(from, to), |problems| {
                _ = problems.warn("balance", format!("`{to}` has no replicas to choose among"))
            });
        }
    }
}
