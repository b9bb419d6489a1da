//! The changes that take one click: the file's variants and actions, and taking a protection away.

use serde::Serialize;
use serde_json::{Map, Value, json};
use tipover_scenarios::{Override, Scenario, ScenarioFile, Usage, difference};

use crate::search::knobs;

/// Each is checked when a day opens, so a file with very many variants offers only its first.
const MOST_VARIANTS: usize = 24;
const MOST_PROTECTIONS: usize = 200;

pub struct Offer {
    pub switches: Vec<Switch>,
    /// The variants with which a day can start.
    pub variants: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Switch {
    pub name: String,
    pub label: String,
    /// What it sets, in words.
    pub detail: String,
    /// It stands for a protection that is on from the start, so its action takes that away.
    pub is_removal: bool,
    #[serde(skip)]
    pub set: Map<String, Value>,
}

/// Each setting of a layer by its path, as an action's `set` has them.
pub fn by_path(prefix: &str, layer: &Value, paths: &mut Map<String, Value>) {
    let depth = prefix.matches('.').count() + usize::from(!prefix.is_empty());
    let is_setting = depth >= if prefix.starts_with("link") { 4 } else { 3 };
    match layer.as_object().filter(|_| !is_setting) {
        Some(table) => table.iter().for_each(|(key, value)| {
            by_path(format!("{prefix}.{key}").trim_start_matches('.'), value, paths)
        }),
        None => _ = paths.insert(prefix.to_owned(), layer.clone()),
    }
}

pub fn in_words(set: &Map<String, Value>) -> String {
    let words = |value| {
        toml::Value::try_from(value)
            .map(|value| value.to_string().replace('"', ""))
            .unwrap_or_default()
    };
    set.iter()
        .map(|(path, value)| format!("{path} = {}", words(value)))
        .collect::<Vec<_>>()
        .join("\n")
}

impl Offer {
    pub fn new(
        file: &ScenarioFile,
        base: &Scenario,
        original: &Scenario,
        blank: &Scenario,
    ) -> Offer {
        let switch = |name: &str, set: Map<String, Value>| Switch {
            name: name.to_owned(),
            label: name.to_owned(),
            detail: in_words(&set),
            is_removal: false,
            set,
        };
        let is_possible = |switch: &Switch| {
            blank.edited(&json!({ "action": { "trial-of-a-switch": { "at": "0s", "set": switch.set } } })).is_ok()
        };
        let variants = file
            .variant_names()
            .skip(1)
            .take(MOST_VARIANTS)
            .filter(|_| original.variant == Scenario::BASE);
        let of_variants = variants.filter_map(|name| {
            let mut layer = difference(
                &base.written(),
                &file.examine(name, &[], &Usage::default()).0?.written(),
            );
            layer.retain(|key, _| !["description", "duration"].contains(&&**key));
            let mut set = Map::new();
            by_path("", &layer.into(), &mut set);
            Some(switch(name, set))
        });
        let of_actions = original.action.iter().map(|(name, action)| {
            switch(
                name,
                action.set.iter().map(|(path, value)| (path.clone(), value.0.clone())).collect(),
            )
        });
        let mut switches: Vec<_> = of_variants.chain(of_actions).filter(is_possible).collect();
        for knob in knobs::all(original).into_iter().take(MOST_PROTECTIONS) {
            let mut set = Map::new();
            let layers = knob.removal.iter().filter_map(|change| Override::parse("", change).ok());
            layers.for_each(|layer| by_path("", &layer.to_json(), &mut set));
            let name = format!("no-{}-{}", knob.key, knob.part)
                .replace("->", "-")
                .replace(['.', '_'], "-");
            let twins = switches.iter().filter(|other| other.name.starts_with(&name)).count();
            let name = if twins > 0 { format!("{name}-{}", twins + 1) } else { name };
            let label = knob.name.trim_start_matches("the ").to_owned();
            switches.push(Switch { name, label, detail: String::new(), is_removal: true, set });
        }
        Offer { switches, variants: file.variant_names().map(str::to_owned).collect() }
    }
}
