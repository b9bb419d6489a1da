//! What searches find, and how each finding is told.

mod explanation;
mod hysteresis;
mod sweep;
mod tip;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tipover_metrics::Unit;
use tipover_vocab::{Mode, Period, Verdict, human};

pub use explanation::{Cure, Effect, Explanation, Fight, Protection, Suspect};
pub use hysteresis::{Held, Hysteresis, Zone};
pub use sweep::Sweep;
pub use tip::{Flip, Tip};

use crate::Status;
use crate::outline::Block;

/// An answer that a document gives beyond its runs.
pub trait Finding {
    fn outline(&self) -> Vec<Block>;

    /// One or two sentences.
    fn conclusion(&self) -> String;

    fn status(&self) -> Status {
        Status::Passed
    }
}

/// What was searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Searched {
    pub scenario: String,
    pub variant: String,
    pub mode: Mode,
    pub seed: u64,
}

impl Searched {
    fn heading(&self, what: &str) -> Block {
        Block::Heading(format!("{}, {}: {what} ({})", self.scenario, self.variant, self.mode))
    }
}

/// A setting that was varied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Varied {
    pub path: String,
    pub unit: Unit,
    pub low: f64,
    pub high: f64,
}

impl Varied {
    /// With every digit, because neighbouring values may be close.
    pub fn show(&self, value: f64) -> String {
        match self.unit {
            Unit::Seconds => Period(Duration::from_nanos((value * 1e9).round() as u64)).to_string(),
            Unit::Share => format!("{}%", human::exact(value * 100.0)),
            Unit::Number | Unit::PerSecond => human::exact(value),
        }
    }
}

/// One run of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The value of each setting that was varied.
    pub values: Vec<f64>,
    pub verdict: Verdict,
    pub recovery_time: Option<f64>,
}

fn verdict_words(verdict: Verdict, recovery_time: Option<f64>) -> String {
    match recovery_time {
        Some(time) if time > 0.0 => format!("{verdict} after {}", human::seconds(time)),
        _ => verdict.to_string(),
    }
}
