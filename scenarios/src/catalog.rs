//! The scenarios that are built into the binary.

use crate::{Diagnostics, ScenarioFile};

pub struct Entry {
    pub topic: &'static str,
    pub name: &'static str,
    pub text: &'static str,
}

impl Entry {
    /// This very scenario, whatever files of that name there are.
    pub fn open(&self) -> Result<ScenarioFile, Diagnostics> {
        ScenarioFile::of_catalog(self.name)
    }
}

macro_rules! entries {
    ($($topic:literal: [$($name:literal),* $(,)?]),* $(,)?) => {
        &[$($(Entry {
            topic: $topic,
            name: $name,
            text: include_str!(concat!("../catalog/", $name, ".toml")),
        }),*),*]
    };
}

/// In reading order.
pub const ENTRIES: &[Entry] = entries! {
    "Two stable states": ["slow-ai", "retry-storm", "restart-or-shed", "layer-by-layer"],
    "Controllers": ["flapping-breaker", "fighting-controllers", "twitchy-guard", "stuck-guard", "late-scaling"],
    "Calls": ["shrinking-timeouts", "retries-multiply", "thundering-herd", "not-idempotent", "malformed-requests", "fifo-or-lifo"],
    "Limits": ["flash-sale", "token-or-leaky", "three-limits", "noisy-caller", "adaptive-limit"],
    "Caches": ["cold-cache", "hot-key", "stale-answers"],
    "Queues": ["funnel", "queue-full", "poison-messages", "lost-acks", "scaling-on-lag", "littles-law"],
    "Replicas": ["slow-replica", "lost-replica"],
};

pub fn find(name: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name)
}

/// A commented first scenario.
pub const STARTER: &str = include_str!("../starters/model.toml");
/// The same for a service of the user's own.
pub const LIVE_STARTER: &str = include_str!("../starters/service.toml");
