//! What people have done, as the faults and actions of a scenario.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tipover_clock::Time;
use tipover_scenarios::Scenario;
use tipover_vocab::Period;

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub faults: Vec<Deed>,
    pub actions: Vec<Deed>,
    /// The faults that came from a form: their keys, and how long they last.
    pub added: IndexMap<String, (Value, Option<Period>)>,
}

/// One fault or action, from its start to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Deed {
    /// Its name in the scenario, which no other part has.
    pub name: String,
    /// What was clicked. That can be done many times.
    pub of: String,
    /// Its keys, but for `at` and `for`.
    pub table: Value,
    pub at: Time,
    /// For one that happens at an instant, that instant.
    pub end: Time,
}

/// The layer that takes a scenario's schedule away, and leaves its faults for people to start.
pub fn blank(original: &Scenario, duration: Period, seed: u64) -> Value {
    let mut layer = json!({ "duration": duration });
    if seed != original.seed() {
        layer["seed"] = seed.into();
    }
    for (name, fault) in &original.fault {
        let keys = [
            ("at", fault.at),
            ("for", fault.lasts),
            ("every", fault.every),
            ("until", fault.until),
        ];
        keys.iter()
            .filter(|(_, given)| given.is_some())
            .for_each(|(key, _)| layer["fault"][name][key] = false.into());
    }
    original.action.keys().for_each(|name| layer["action"][name] = false.into());
    layer
}

/// Lays one layer over another.
pub fn lay(below: &mut Value, above: &Value) {
    match (below.as_object_mut(), above.as_object().filter(|table| !table.contains_key("dist"))) {
        (Some(table), Some(above)) => above
            .iter()
            .for_each(|(key, value)| lay(table.entry(key).or_insert(Value::Null), value)),
        _ => *below = above.clone(),
    }
}

impl Deed {
    pub fn is_on(&self, now: Time) -> bool {
        (self.at..self.end).contains(&now)
    }

    fn table_until(&self, until: Time) -> Value {
        let mut table = Map::from_iter([("at".to_owned(), json!(Period(self.at - Time::ZERO)))]);
        table.extend(
            (self.at < self.end && self.end < until)
                .then(|| ("for".to_owned(), json!(Period(self.end - self.at)))),
        );
        table.extend(self.table.as_object().cloned().unwrap_or_default());
        table.into()
    }
}

/// Ends those that are on. One that began at this same instant never happened.
pub fn end(deeds: &mut Vec<Deed>, now: Time, is_meant: impl Fn(&Deed) -> bool) -> usize {
    let count = deeds.iter().filter(|deed| deed.is_on(now) && is_meant(deed)).count();
    deeds.retain(|deed| !(deed.at == now && deed.is_on(now) && is_meant(deed)));
    deeds
        .iter_mut()
        .filter(|deed| deed.is_on(now) && is_meant(deed))
        .for_each(|deed| deed.end = now);
    count
}

pub fn ends(now: Time, lasts: Option<Duration>) -> Time {
    lasts.map_or(Time::NEVER, |lasts| now + lasts)
}

impl Script {
    /// `wish`, or that with a number, so that it is not `is_taken` or in the script.
    pub fn free_name(&self, wish: &str, is_taken: impl Fn(&str) -> bool) -> String {
        let is_free = |name: &String| {
            !is_taken(name)
                && self.faults.iter().chain(&self.actions).all(|deed| deed.name != *name)
        };
        let numbered = (2..).map(|number| format!("{wish}-{number}"));
        [wish.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(is_free)
            .expect("the numbers do not run out")
    }

    /// The whole day, had it ended then.
    pub fn layer(&self, until: Time) -> Value {
        let mut layer = json!({ "duration": Period(until - Time::ZERO) });
        for (kind, deeds) in [("fault", &self.faults), ("action", &self.actions)] {
            deeds
                .iter()
                .filter(|deed| deed.at < until)
                .for_each(|deed| layer[kind][&deed.name] = deed.table_until(until));
        }
        layer
    }

    /// A layer that is quick to check, as it has only the actions that are in force now.
    pub fn present(&self, now: Time) -> Value {
        let mut layer = json!({});
        self.added.iter().for_each(|(name, (table, _))| layer["fault"][name] = table.clone());
        self.faults
            .iter()
            .for_each(|deed| layer["fault"][&deed.name] = deed.table_until(Time::NEVER));
        for deed in self.actions.iter().filter(|deed| deed.is_on(now) || deed.at == now) {
            layer["action"][&deed.name] =
                Deed { at: Time::ZERO, end: Time::NEVER, ..deed.clone() }.table_until(Time::ZERO);
        }
        layer
    }
}
