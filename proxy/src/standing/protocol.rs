//! What a run and the proxy that it is attached to send each other.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tipover_scenarios::Scenario;
use tipover_vocab::link_name;

use crate::Sight;

/// A lease that is not renewed for this long ends, and its faults with it.
pub const LEASE_TIME: Duration = Duration::from_secs(3);

/// A link with `listen`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldLink {
    pub name: String,
    pub listen: String,
    /// Without any login.
    pub upstream: String,
}

impl HeldLink {
    pub fn all_of(scenario: &Scenario) -> Vec<HeldLink> {
        let held = scenario.held_links().map(|(from, to, listen)| {
            let url = scenario.callee(to).url_on(0).map(|mut url| {
                _ = (url.set_username(""), url.set_password(None));
                url.as_str().trim_end_matches('/').to_owned()
            });
            HeldLink {
                name: link_name(from, to),
                listen: listen.to_string(),
                upstream: url.unwrap_or_default(),
            }
        });
        held.collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Claim {
    /// What to call it when another is refused.
    pub controller: String,
    pub seed: u64,
    pub links: Vec<HeldLink>,
}

#[derive(Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    /// The proxy's routes, by the numbers that its sights give them.
    pub routes: Vec<String>,
}

/// All the faults that are to be on, by name.
pub type Renewal = IndexMap<String, Value>;

/// What the proxy has seen since the last renewal. Times are nanoseconds on its own clock.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub now: i64,
    /// Each with its link's place in the claim.
    pub sights: Vec<(usize, i64, Sight)>,
    pub hits: Vec<(String, i64)>,
}
