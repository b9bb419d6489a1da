//! The result document. Times are seconds, shares are 0 to 1, and rates are per second.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tipover_vocab::{Mode, Outcome, Verdict, human};

use crate::outline::Block;
use crate::{Comparison, Explanation, Finding, Hysteresis, Series, Shard, Sweep, Tip};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub format: u32,
    pub passed: bool,
    /// Whether a signal cut it short.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interrupted: bool,
    pub runs: Vec<Run>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hysteresis: Option<Hysteresis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tip: Option<Tip>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Sweep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// Why a search has no full answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// Whether a stop condition ended a search.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stopped: bool,
    /// It is there if this is only a part of the work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

impl Document {
    pub const FORMAT: u32 = 1;

    pub fn new(runs: Vec<Run>, interrupted: bool) -> Document {
        Document { format: Document::FORMAT, interrupted, runs, ..Document::default() }.settled()
    }

    /// With `passed` brought up to date.
    pub fn settled(self) -> Document {
        Document { passed: self.status() == Status::Passed, ..self }
    }

    /// Whether it answers a question of its own, to which its runs are only the background.
    pub fn has_findings(&self) -> bool {
        self.finding().is_some() || !self.problems.is_empty()
    }

    pub fn finding(&self) -> Option<&dyn Finding> {
        fn found(finding: &Option<impl Finding>) -> Option<&dyn Finding> {
            finding.as_ref().map(|finding| finding as _)
        }
        found(&self.comparison)
            .or(found(&self.hysteresis))
            .or(found(&self.tip))
            .or(found(&self.sweep))
            .or(found(&self.explanation))
    }

    /// Its finding and any problems, ready to draw.
    pub fn outline(&self) -> Vec<Block> {
        let problems = self
            .problems
            .iter()
            .flat_map(|problem| problem.lines())
            .map(|line| Block::Paragraph(line.to_owned()));
        self.finding().map(Finding::outline).into_iter().flatten().chain(problems).collect()
    }

    /// The status of its findings, or else the worst of any run.
    pub fn status(&self) -> Status {
        let of_runs = self.runs.iter().map(|run| run.status).filter(|_| !self.has_findings());
        let cut_short = (self.interrupted || !self.problems.is_empty()).then_some(Status::Unproven);
        let cut_short = cut_short.max(self.stopped.then_some(Status::Failed));
        of_runs
            .chain(self.finding().map(Finding::status))
            .chain(cut_short)
            .max()
            .unwrap_or(Status::Passed)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a document has only text keys") + "\n"
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    /// The run proves nothing.
    Unproven,
    Failed,
}

/// One variant with one seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub scenario: String,
    pub variant: String,
    pub mode: Mode,
    pub seed: u64,
    pub status: Status,
    pub verdict: Verdict,
    /// Why that is the verdict.
    pub evidence: String,
    /// There is none unless the verdict is `healthy`.
    pub recovery_time: Option<f64>,
    /// The width of the bins in which `recovery_time` was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery_resolution: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
    /// Arrivals at services: in this run, in its baseline run, and in any further runs for its verdict.
    pub hops: u64,
    pub baseline_hops: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub further_hops: u64,
    pub expectations: Vec<Checked>,
    /// Why it proves nothing, or was ended early.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// Oddities, such as the first wrong replies and paths that a stub did not know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// Live: each load's failed HTTP responses, by status.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_responses: Vec<FailedResponses>,
    /// Unless it passed: the last lines that each real service printed.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub output: IndexMap<String, String>,
    /// The folder that has all their output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logs: Option<String>,
    /// The command that runs it again.
    pub repeat: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub duration: f64,
    pub faults: Vec<FaultReport>,
    /// What happened, in a few sentences.
    pub story: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<Series>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// On a game day: who did what.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub journal: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
    /// The scenario with all its layers merged.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub settings: serde_json::Value,
}

impl Run {
    pub fn failures(&self) -> impl Iterator<Item = &Checked> {
        self.expectations.iter().filter(|each| !each.passed)
    }

    /// From the first fault's start to the last one's end.
    pub fn fault_span(&self) -> Option<[f64; 2]> {
        let spans = self.faults.iter().flat_map(|fault| &fault.spans).copied();
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}

/// Fractions of the well-formed requests from the first fault until recovery, or the end of the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Impact {
    pub failed: f64,
    pub degraded: f64,
    /// `ok`, but too slow to be good.
    pub slow: f64,
    /// The fraction of well-formed messages that were dead, parked or lost.
    pub failed_messages: f64,
}

/// The attempts of one load that failed with one HTTP status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedResponses {
    pub load: String,
    pub status: u16,
    pub count: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample_body: Option<String>,
}

/// An expectation with its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub name: String,
    pub that: String,
    /// There is none if there were no samples, or the value is infinite.
    pub value: Option<Measured>,
    pub passed: bool,
    /// It was not judged, and `measured` says why.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: bool,
    /// Tipover added it, because no expectation names `verdict` or `recovery_time`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub implicit: bool,
    /// The value as people read it.
    pub measured: String,
}

impl Checked {
    /// The name, with a note if the scenario does not contain this expectation.
    pub fn get_label(&self) -> String {
        let note = if self.implicit {
            " (implicit, as no expectation names `verdict` or `recovery_time`)"
        } else {
            ""
        };
        format!("{}{note}", self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Measured {
    Number(f64),
    Verdict(Verdict),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultReport {
    pub name: String,
    pub on: String,
    /// What it does, to follow its name.
    pub does: String,
    /// When it was on.
    pub spans: Vec<[f64; 2]>,
    pub hits: u64,
    /// It has no `at`, and nobody started it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: f64,
    pub kind: EventKind,
    pub subject: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    FaultOn,
    FaultOff,
    Action,
    Controller,
}

impl EventKind {
    pub const COUNT: usize = EventKind::Controller as usize + 1;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: f64,
    pub who: String,
    /// Our words, to follow the name.
    pub did: String,
    /// Theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// One request, attempt by attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub load: String,
    pub due: f64,
    pub outcome: Option<Outcome>,
    pub latency: Option<f64>,
    pub steps: Vec<TraceStep>,
    pub steps_left_out: u64,
}

impl Trace {
    pub(crate) fn describe(&self, variant: &str) -> String {
        let end = match self.outcome.zip(self.latency) {
            Some((outcome, latency)) => format!("{outcome} after {}", human::seconds(latency)),
            None => "still open at the end".to_owned(),
        };
        format!("A request of {} at {:.3}s in {variant}: {end}", self.load, self.due)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceStep {
    /// The time since the request was due.
    pub after: f64,
    /// The start and end of the attempt, visit or wait that it describes, since the request was due.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<[f64; 2]>,
    pub depth: u16,
    pub part: String,
    pub text: String,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
