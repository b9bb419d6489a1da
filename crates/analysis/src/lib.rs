//! Verdicts, as pure functions of recordings.
//!
//! [`assess`] compares a run with its baseline. In virtual time it may need further runs for that:
//! it then returns a [`RunRequest`], and the caller calls it again with the result added.

mod backlog;
mod baseline;
mod bins;
mod classify;
mod evidence;
mod held_load;
mod impact;
mod live;
mod overload;
mod persistence;
mod progress;
mod runs;
mod signal;
mod statistics;
mod virtual_time;

use std::ops::Range;
use std::time::Duration;

use tipover_clock::Time;
use tipover_vocab::{Mode, Verdict};

pub use backlog::Backlog;
pub use evidence::Evidence;
pub use impact::Impact;
pub use runs::{FurtherRun, RecordedRuns, RunRequest};

/// A verdict, with the figures that it is based on.
#[derive(Clone, Debug)]
pub struct Assessment {
    pub verdict: Verdict,
    pub evidence: Evidence,
    /// `None` unless the verdict is `healthy`.
    pub recovery: Option<Recovery>,
    pub impact: Option<Impact>,
    /// The run that served as the baseline. `None` if the run is its own baseline.
    pub baseline_run: Option<RunRequest>,
    /// The part of that run which is the baseline.
    pub baseline_span: Range<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recovery {
    /// From the end of the last fault.
    pub time: Duration,
    /// The width of the bins in which `time` was measured.
    pub resolution: Duration,
}

/// Returns the verdict on `runs`, or the next run that the verdict depends on.
pub fn assess(runs: &RecordedRuns<'_>) -> Result<Assessment, Box<RunRequest>> {
    match runs.mode {
        Mode::Live => Ok(live::assess(runs)),
        Mode::Sim => virtual_time::assess(runs),
    }
}
