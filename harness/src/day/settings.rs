//! Compares an action's `set` with the settings that are in force.

use serde_json::{Map, Value};
use tipover_scenarios::Scenario;

/// Each single setting in `set`, by its dotted path. A distribution is one setting.
pub fn list_settings(set: &Map<String, Value>) -> Vec<(String, &Value)> {
    let mut settings = Vec::new();
    for (key, value) in set {
        let path = tipover_vocab::close_arrows(key).replace("->", ".");
        match value.as_object().filter(|table| !table.is_empty() && !table.contains_key("dist")) {
            Some(table) => settings.extend(
                list_settings(table)
                    .into_iter()
                    .map(|(inner, value)| (format!("{path}.{inner}"), value)),
            ),
            None => settings.push((path, value)),
        }
    }
    settings
}

pub fn get_setting<'a>(scenario: &'a Scenario, path: &str) -> &'a Value {
    path.split('.').fold(&scenario.resolved, |table, key| &table[key.trim()])
}

/// Whether every setting in `set` has its value in `scenario`.
pub fn is_in_force(set: &Map<String, Value>, scenario: &Scenario) -> bool {
    list_settings(set).into_iter().all(|(path, expected)| {
        match (expected, get_setting(scenario, &path)) {
            (Value::Bool(false), actual) => actual.is_null() || *actual == false,
            // An empty table turns a policy on with its defaults.
            (Value::Object(table), actual) if table.is_empty() => actual.is_object(),
            (expected, actual) => expected == actual,
        }
    })
}

/// The real service whose model the setting at `path` describes. A live run does not use that model.
pub fn find_real_service_of_model<'a>(path: &'a str, scenario: &Scenario) -> Option<&'a str> {
    match path.split('.').collect::<Vec<_>>()[..] {
        ["service", name, "work" | "calls", ..]
        | ["service", name, "route", _, "work" | "calls", ..] => {
            Some(name).filter(|name| scenario.callee(name).is_real())
        }
        _ => None,
    }
}
