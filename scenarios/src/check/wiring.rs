//! Whether every name refers to something, and everything is used.

use indexmap::IndexSet;
use tipover_vocab::{Problems, suggest};

use crate::flow::Flow;
use crate::{Scenario, Step};

pub fn check(scenario: &Scenario, is_new: &dyn Fn(&[&str]) -> bool, problems: &mut Problems) {
    for (name, load) in scenario.load.iter().filter(|(_, load)| load.observe.is_none()) {
        problems.within(&["load", name], |problems| match load.to.as_str() {
            "" => _ = problems.error("", "a load needs `to`, the service that it calls"),
            to => check_callee(scenario, "to", to, problems),
        });
    }
    for (name, service) in &scenario.service {
        problems.within(&["service", name], |problems| {
            check_calls(scenario, &service.calls, problems);
            for (route, calls) in
                service.route.iter().filter_map(|(n, r)| Some((n, r.calls.as_ref()?)))
            {
                problems
                    .within(&["route", route], |problems| check_calls(scenario, calls, problems));
            }
        });
    }
    for (name, fault) in &scenario.fault {
        problems.within(&["fault", name], |problems| {
            check_site(scenario, &fault.on, fault.route.as_deref(), problems);
        });
    }
    for (name, queue) in &scenario.queue {
        problems.within(&["queue", name], |problems| match queue.consumer.as_str() {
            "" => {
                _ = problems
                    .error("", "a queue needs a `consumer`, the service that handles its messages")
            }
            other if scenario.queue.contains_key(other) => {
                _ = problems.error("consumer", "a consumer is a service, not a queue")
            }
            consumer => check_callee(scenario, "consumer", consumer, problems),
        });
    }
    check_links(scenario, is_new, problems);
    check_routes(scenario, is_new, problems);
    if !problems.has_errors() {
        check_unused_services(scenario, is_new, problems);
    }
}

/// Checks the `on` and `route` of a table.
pub fn check_site(scenario: &Scenario, on: &str, route: Option<&str>, problems: &mut Problems) {
    if on.is_empty() {
        problems.error("", "`on` is missing: name the part that this acts on");
    } else if scenario.site_of(on).is_none() {
        let help = suggest(on, scenario.site_names());
        problems.error("on", format!("nothing is called `{on}`")).help(help);
    }
    if let Some(route) =
        route.filter(|route| route.is_empty() || scenario.route_id(route).is_none())
    {
        let help = suggest(route, scenario.routes().into_iter().skip(1));
        problems.error("route", format!("no load or service has a route `{route}`")).help(help);
    }
}

fn check_callee(scenario: &Scenario, key: &str, callee: &str, problems: &mut Problems) {
    if !scenario.service.contains_key(callee) && !scenario.queue.contains_key(callee) {
        let help = suggest(callee, scenario.holders());
        problems.error(key, format!("there is no service `{callee}`")).help(help);
    }
}

fn check_calls(scenario: &Scenario, calls: &[Step], problems: &mut Problems) {
    for (place, step) in calls.iter().enumerate() {
        for (inner, callee) in step.callees().iter().enumerate() {
            check_callee(scenario, &format!("calls.{place}.{inner}"), callee, problems);
        }
    }
}

/// Something unused is a leftover if the base had it, and surely a slip if it was just added.
fn unused(
    path: &[&str],
    new: bool,
    message: String,
    help: Option<String>,
    problems: &mut Problems,
) {
    problems.within(path, |problems| match new {
        true => problems.error("", message).help(help),
        false => problems.warn("", message).help(help),
    });
}

fn check_links(scenario: &Scenario, is_new: &dyn Fn(&[&str]) -> bool, problems: &mut Problems) {
    for (caller, links) in &scenario.link {
        let Some(service) = scenario.service.get(caller) else {
            let help = match scenario.load.contains_key(caller) {
                true => Some(format!("a load's link settings go in [load.{caller}]")),
                false if scenario.queue.contains_key(caller) => {
                    Some(format!("a queue's `timeout` and `retry` go in [queue.{caller}]"))
                }
                false if caller.contains("->") => {
                    Some("write it as [link.CALLER.CALLEE]".to_owned())
                }
                false => suggest(caller, scenario.service.keys()),
            };
            unused(
                &["link", caller],
                true,
                format!("there is no service `{caller}`"),
                help,
                problems,
            );
            continue;
        };
        let callees = service.callees();
        for callee in links.keys().filter(|callee| !callees.contains(callee.as_str())) {
            let path = ["link", caller, callee];
            let (known, message) = (
                scenario.holders().any(|name| name == callee),
                format!("`{caller}` does not call `{callee}`"),
            );
            let help = match known {
                true => Some(format!("add it to `calls` in [service.{caller}]")),
                false => suggest(callee, &callees),
            };
            unused(&path, !known || is_new(&path) || !is_new(&[]), message, help, problems);
        }
    }
}

fn check_routes(scenario: &Scenario, is_new: &dyn Fn(&[&str]) -> bool, problems: &mut Problems) {
    let sent: IndexSet<&String> =
        scenario.load.values().filter_map(|load| load.route.as_ref()).collect();
    let served: IndexSet<&String> =
        scenario.service.values().flat_map(|s| s.route.keys()).collect();
    for (name, service) in &scenario.service {
        // A real caller picks routes by their paths.
        let real_caller =
            scenario.service.values().any(|s| s.is_real() && s.callees().contains(&**name));
        let by_path = |route: &String| real_caller || service.route[route].path.is_some();
        for route in service.route.keys().filter(|route| !sent.contains(route) && !by_path(route)) {
            let path = ["service", name, "route", route];
            // A load's route that no service knows, and that is spelt much like this one.
            let near = suggest(route, sent.difference(&served)).filter(|help| help.ends_with('?'));
            let slip = near.is_some() || (is_new(&path) && !is_new(&path[..2]));
            let help = near.or_else(|| suggest(route, &sent));
            unused(&path, slip, format!("no load has the route `{route}`"), help, problems);
        }
    }
}

fn check_unused_services(
    scenario: &Scenario,
    is_new: &dyn Fn(&[&str]) -> bool,
    problems: &mut Problems,
) {
    let called: IndexSet<&str> = scenario.links().into_iter().map(|(_, callee)| callee).collect();
    // A real caller may have traffic of its own.
    let is_source = |name: &String| {
        let observed =
            scenario.load.keys().filter_map(|load| scenario.ends_of(load)).map(|(from, _)| from);
        observed.chain(scenario.held_links().map(|(from, ..)| from)).any(|from| from == name)
    };
    for name in
        scenario.holders().filter(|name| !called.contains(name.as_str()) && !is_source(name))
    {
        let (path, help) = (
            [if scenario.queue.contains_key(name) { "queue" } else { "service" }, name],
            suggest(name, &called),
        );
        unused(&path, is_new(&path), format!("nothing calls `{name}`"), help, problems);
    }
}

/// The flow of each route that has no cycle.
pub fn flows<'a>(scenario: &'a Scenario, problems: &mut Problems) -> Vec<Flow<'a>> {
    let flow_of = |route| {
        let cycle = match Flow::new(scenario, route) {
            Ok(flow) => return Some(flow),
            Err(cycle) => cycle,
        };
        let last =
            *cycle[..cycle.len() - 1].iter().rfind(|name| scenario.service.contains_key(**name))?;
        let own_calls = scenario.service[last].route.get(route).is_some_and(|r| r.calls.is_some());
        let path = ["service", last, "route", route];
        problems.within(&path[..if own_calls { 4 } else { 2 }], |problems| {
            problems.error("calls", format!("these calls form a cycle: {}", cycle.join(" -> ")));
        });
        None
    };
    scenario.routes().into_iter().filter_map(flow_of).collect()
}
