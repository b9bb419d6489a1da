use indexmap::IndexMap;
use tipover_vocab::Problems;

use crate::Scenario;

/// Window names, the base run, and the placeholders of live runs.
const RESERVED: [&str; 10] =
    ["before", "during", "after", "end", "base", "port", "tipover", "settings", "env", "key"];

impl Scenario {
    /// Whether a new part could not be called this.
    pub fn has_name(&self, name: &str) -> bool {
        is_reserved(name) || named(self).any(|(_, taken)| taken == name)
    }
}

fn is_reserved(name: &str) -> bool {
    RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
}

/// Every part's kind and name.
fn named(scenario: &Scenario) -> impl Iterator<Item = (&'static str, &String)> {
    (scenario.load.keys().map(|name| ("load", name)))
        .chain(scenario.service.keys().map(|name| ("service", name)))
        .chain(scenario.fault.keys().map(|name| ("fault", name)))
        .chain(scenario.queue.keys().map(|name| ("queue", name)))
        .chain(scenario.probe.keys().map(|name| ("probe", name)))
        .chain(scenario.guard.keys().map(|name| ("guard", name)))
        .chain(scenario.action.keys().map(|name| ("action", name)))
}

pub fn check(scenario: &Scenario, problems: &mut Problems) {
    let mut taken = IndexMap::new();
    for (kind, name) in named(scenario) {
        problems.within(&[kind, name], |problems| {
            check_spelling("", name, problems);
            if is_reserved(name) {
                problems.error("", format!("the name `{name}` is reserved"));
            }
            if let Some(other) = taken.insert(name, kind) {
                problems.error("", format!("the {other} is already called `{name}`"));
            }
        });
    }
    for (name, service) in &scenario.service {
        for route in service.route.keys() {
            problems.within(&["service", name, "route", route], |p| check_spelling("", route, p));
        }
    }
    for (name, load) in &scenario.load {
        let Some(route) = &load.route else { continue };
        problems.within(&["load", name], |problems| check_spelling("route", route, problems));
    }
}

pub fn check_spelling(key: &str, name: &str, problems: &mut Problems) {
    let allowed = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    if name.is_empty() || !name.chars().all(allowed) {
        problems.error(key, format!("{name:?} is not a name: use letters, digits, `-` and `_`"));
    }
}
