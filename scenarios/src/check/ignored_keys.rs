//! Warns of keys that one mode ignores.
//!
//! The keys that start a real service and those of the model that stands in for it are not listed,
//! because choosing between them is what a mode means.

use serde_json::Value;
use tipover_vocab::{Mode, Problems, human};

use crate::Scenario;

/// A warning names at most this many keys.
const MAX_LISTED_KEYS: usize = 8;
/// What a live run reads of a real service, and the keys that give it a model.
const REAL_SERVICE_KEYS: [&str; 17] = [
    "calls",
    "command",
    "cwd",
    "env",
    "host_header",
    "metrics",
    "path",
    "ready",
    "ready_within",
    "replicas",
    "reply",
    "route",
    "setup",
    "stop_within",
    "url",
    "work",
    "workers",
];

type Path<'a> = Vec<&'a str>;

pub fn check(scenario: &Scenario, mode: Mode, problems: &mut Problems) {
    let (paths, message, help) = match mode {
        Mode::Sim => (
            list_live_keys(scenario),
            "virtual time ignores",
            "it sends no HTTP; add --live, or set mode = \"live\"",
        ),
        Mode::Live => (
            list_model_keys(scenario),
            "a live run ignores",
            "a real service's own code protects it and its links, unless it reads {settings}",
        ),
    };
    let Some(first) = paths.first() else { return };
    let names = paths.iter().take(MAX_LISTED_KEYS).map(|path| format!("`{}`", path.join(".")));
    let remainder =
        (paths.len() > MAX_LISTED_KEYS).then(|| format!("{} more", paths.len() - MAX_LISTED_KEYS));
    let message = format!("{message} {}", human::list(names.chain(remainder)));
    problems.within(first, |problems| problems.warn("", message).help(help.to_owned()));
}

/// The paths of the keys of the table at `path` that are set and `is_selected`.
fn list_keys<'a>(
    scenario: &'a Scenario,
    path: &[&'a str],
    is_selected: impl Fn(&str) -> bool,
) -> Vec<Path<'a>> {
    let table = path.iter().fold(&scenario.resolved, |table, key| &table[key]).as_object();
    let keys = table
        .into_iter()
        .flatten()
        .filter(|(key, value)| **value != Value::Bool(false) && is_selected(key));
    keys.map(|(key, _)| [path, &[key.as_str()]].concat()).collect()
}

fn list_live_keys(scenario: &Scenario) -> Vec<Path<'_>> {
    let mut paths = Vec::new();
    for (name, load) in &scenario.load {
        paths.extend(list_keys(scenario, &["load", name], |key| {
            ["ok_if", "degraded_if"].contains(&key)
        }));
        // Headers and a body choose between a stub's body and its events.
        let can_stream =
            scenario.callee(&load.to).list_replies().any(|reply| reply.events.is_some());
        paths.extend(list_keys(scenario, &["load", name, "request"], |key| {
            key == "method" || (key != "path" && !can_stream)
        }));
    }
    for (name, service) in &scenario.service {
        paths.extend(list_keys(scenario, &["service", name], |key| key == "host_header"));
        let of_routes = service.route.iter().map(|(route, settings)| {
            (vec!["service", name, "route", route, "reply"], &settings.reply)
        });
        for (path, reply) in of_routes.chain([(vec!["service", name, "reply"], &service.reply)]) {
            let can_stream = reply.as_ref().is_some_and(|reply| reply.events.is_some());
            paths.extend(list_keys(scenario, &path, |key| {
                !can_stream || ["status", "headers"].contains(&key)
            }));
        }
    }
    for name in scenario.fault.keys() {
        paths.extend(list_keys(scenario, &["fault", name], |key| {
            ["body", "headers", "grpc_status"].contains(&key)
        }));
    }
    paths.extend(list_keys(scenario, &["probe"], |_| true));
    paths
}

fn list_model_keys(scenario: &Scenario) -> Vec<Path<'_>> {
    let mut paths = Vec::new();
    let is_model_key = |key: &str| !REAL_SERVICE_KEYS.contains(&key);
    for (name, service) in scenario
        .service
        .iter()
        .filter(|(_, service)| service.is_real() && !service.takes_settings())
    {
        paths.extend(list_keys(scenario, &["service", name], is_model_key));
        for route in service.route.keys() {
            paths.extend(list_keys(scenario, &["service", name, "route", route], |key| {
                key == "rate_limit"
            }));
        }
        for callee in service.callees() {
            // A stub chooses among its own replicas.
            paths.extend(list_keys(scenario, &["link", name, callee], |key| {
                !["listen", "balance"].contains(&key)
            }));
        }
        paths.extend(list_keys(scenario, &["guard"], |guard| {
            scenario.real_owner(guard) == Some(name)
        }));
    }
    paths
}
