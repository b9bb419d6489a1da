//! How much traffic a verdict needs. `check` predicts it from the file, and the analysis measures it.

use std::fmt;
use std::time::Duration;

use tipover_vocab::human;

use crate::Phases;

pub const REQUESTS_PER_BIN: f64 = 50.0;
/// The bins that `after` must hold.
pub const MIN_BIN_COUNT: u32 = 8;
/// The bins that `end` must hold if a fault lasts to the end of the run.
pub const MIN_BIN_COUNT_UNDER_FAULT: u32 = 3;
/// The requests that a live run needs before its first fault.
pub const MIN_BASELINE_REQUESTS: f64 = 50.0;

/// The smallest whole number of seconds that holds [`REQUESTS_PER_BIN`] at `rate` per second.
pub fn get_bin_width(rate: f64) -> Duration {
    let seconds = (REQUESTS_PER_BIN / rate - 1e-9).ceil();
    Duration::from_secs(seconds.clamp(1.0, 1e8) as u64)
}

/// A run that is too short for a verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Shortfall {
    pub window: JudgedWindow,
    pub required: Duration,
    pub available: Duration,
}

/// The time on which a verdict is based.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JudgedWindow {
    /// There is no fault.
    WholeRun,
    AfterFaults,
    /// A fault lasts to the end of the run.
    LastQuarter,
}

impl Shortfall {
    /// Returns `None` if the run is long enough at a total `rate` of requests per second.
    pub fn find(phases: &Phases, rate: f64) -> Option<Shortfall> {
        let (window, span, bin_count) = match phases.after() {
            after if after.is_empty() => {
                (JudgedWindow::LastQuarter, phases.end(), MIN_BIN_COUNT_UNDER_FAULT)
            }
            after if phases.faults.is_some() => (JudgedWindow::AfterFaults, after, MIN_BIN_COUNT),
            after => (JudgedWindow::WholeRun, after, MIN_BIN_COUNT),
        };
        let required = get_bin_width(rate) * bin_count;
        let available = span.end - span.start;
        (available < required).then_some(Shortfall { window, required, available })
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (window, factor) = match self.window {
            JudgedWindow::WholeRun => ("of traffic", 1),
            JudgedWindow::AfterFaults => ("after the last fault", 1),
            JudgedWindow::LastQuarter => ("in the last quarter", 4),
        };
        write!(
            f,
            "verdict needs {} {window} at this load, and has {}: make the run {} longer",
            human::seconds(self.required.as_secs_f64()),
            human::seconds(self.available.as_secs_f64()),
            human::seconds(((self.required - self.available) * factor).as_secs_f64().ceil()),
        )
    }
}
