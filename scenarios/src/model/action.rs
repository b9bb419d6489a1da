use std::ops::Range;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Time;
use tipover_vocab::{Json, Period, Problems, human, suggest};

use crate::Scenario;

/// What an operator does.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Action {
    /// Required.
    pub at: Option<Period>,
    /// With `set`: how long until the old settings come back. Default: never.
    #[serde(rename = "for")]
    pub lasts: Option<Period>,
    /// New values, by their paths.
    pub set: IndexMap<String, Json>,
    /// A service to empty.
    pub restart: Option<String>,
}

/// The settings from some time on, with the actions that are then in force laid over them.
#[derive(Clone, Debug)]
pub struct Stage {
    pub from: Time,
    pub scenario: Scenario,
}

impl Action {
    pub fn span(&self) -> Range<Time> {
        let start = Time::ZERO + *self.at.unwrap_or_default();
        start..self.lasts.map_or(Time::NEVER, |lasts| start + *lasts)
    }

    /// Whether `set` changes only how much traffic loads offer, and no setting of the system.
    pub fn sets_only_traffic(&self) -> bool {
        fn is_traffic(path: &str, value: &serde_json::Value) -> bool {
            let keys: Vec<&str> = path.split('.').map(str::trim).collect();
            match (&keys[..], value.as_object()) {
                (["load", _, key, ..], _) => {
                    ["rate", "arrivals", "users", "think", "invalid"].contains(key)
                }
                (["load"] | ["load", _], Some(table)) => {
                    table.iter().all(|(key, value)| is_traffic(&format!("{path}.{key}"), value))
                }
                _ => false,
            }
        }
        self.set.iter().all(|(path, value)| is_traffic(path, &value.0))
    }

    /// Completes "an operator ...".
    pub fn describe(&self) -> String {
        let sets = (!self.set.is_empty()).then(|| {
            format!("changes {}", human::list(self.set.keys().map(|path| format!("`{path}`"))))
        });
        human::list(
            sets.into_iter()
                .chain(self.restart.iter().map(|service| format!("restarts `{service}`"))),
        )
    }

    pub(crate) fn check(&self, scenario: &Scenario, problems: &mut Problems) {
        problems.above_zero("for", self.lasts);
        match self.at {
            None => _ = problems.error("", "an action needs `at`"),
            Some(at) if at >= scenario.duration && !scenario.duration.is_zero() => {
                problems.error(
                    "at",
                    format!("the run ends at {}, before this action", scenario.duration),
                );
            }
            Some(_) => {}
        }
        if self.set.is_empty() && self.restart.is_none() {
            problems.error("", "an action needs `set` or `restart`");
        } else if self.set.is_empty() && self.lasts.is_some() {
            let help = "for an outage, use a fault with `down`".to_owned();
            problems
                .error("for", "a restart happens at one instant, so it takes no `for`")
                .help(help);
        }
        if let Some(name) =
            self.restart.as_ref().filter(|name| !scenario.service.contains_key(*name))
        {
            problems
                .error("restart", format!("there is no service `{name}`"))
                .help(suggest(name, scenario.service.keys()));
        }
    }
}
