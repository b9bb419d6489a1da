//! The `{settings}` file, from which a real service can build the protections that a scenario gives it.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tipover_resilience::{GuardSettings, LinkSettings};

use crate::source::read_json;
use crate::{Diagnostics, Scenario, Service};

/// One service's part of a scenario.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AppSettings {
    pub name: String,
    pub seed: u64,
    pub service: Service,
    /// Its links, by callee.
    pub links: IndexMap<String, LinkSettings>,
    /// The guards on it and on its links.
    pub guards: IndexMap<String, GuardSettings>,
    /// Where to call each callee.
    pub urls: IndexMap<String, String>,
}

impl AppSettings {
    pub fn open(path: &Path) -> Result<AppSettings, Diagnostics> {
        read_json(path, |settings: &AppSettings, problems| {
            problems.within(&["service"], |problems| settings.service.check(problems));
            for (name, guard) in &settings.guards {
                problems.within(&["guards", name], |problems| guard.check(problems));
            }
            for (callee, link) in &settings.links {
                problems.within(&["links", callee], |problems| link.check(problems));
            }
        })
    }

    /// The file's content for the service called `name`.
    pub fn to_json(
        scenario: &Scenario,
        name: &str,
        seed: u64,
        urls: &IndexMap<String, String>,
    ) -> Value {
        let mut service = scenario.resolved["service"][name].clone();
        if let Some(table) = service.as_object_mut() {
            table.retain(|key, _| {
                !["command", "setup", "env", "cwd", "url", "reply"].contains(&key.as_str())
            });
        }
        let of_link = |callee: &String| {
            scenario.resolved["link"][name].get(callee).cloned().unwrap_or(json!({}))
        };
        let links: IndexMap<_, _> = urls.keys().map(|callee| (callee, of_link(callee))).collect();
        let own = scenario.guard.keys().filter(|guard| scenario.real_owner(guard) == Some(name));
        let guards: IndexMap<_, _> =
            own.map(|guard| (guard, &scenario.resolved["guard"][guard])).collect();
        json!({ "name": name, "seed": seed & (i64::MAX as u64), "service": service, "links": links, "guards": guards, "urls": urls })
    }
}
