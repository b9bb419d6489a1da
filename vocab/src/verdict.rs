use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The state that a run settled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Healthy,
    /// Still unwell at the end, but getting better.
    Draining,
    /// It keeps recovering and relapsing.
    Oscillating,
    /// The faults are over and it is not getting better.
    Metastable,
    /// It fails without any fault.
    Overloaded,
    /// The run is too short to tell.
    Inconclusive,
}

impl Verdict {
    pub const ALL: [Verdict; 6] = {
        use Verdict::*;
        [Healthy, Draining, Oscillating, Metastable, Overloaded, Inconclusive]
    };

    pub fn name(self) -> &'static str {
        ["healthy", "draining", "oscillating", "metastable", "overloaded", "inconclusive"]
            [self as usize]
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The two ways to run a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// In virtual time.
    Sim,
    /// Over sockets, on the wall clock.
    Live,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Mode::Sim => "virtual time",
            Mode::Live => "live",
        })
    }
}
