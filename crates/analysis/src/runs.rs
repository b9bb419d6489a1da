//! The inputs of a verdict: one run, and the further runs that were requested for it.

use std::ops::Range;

use tipover_clock::Time;
use tipover_metrics::Recording;
use tipover_scenarios::{Scenario, Variation};
use tipover_vocab::Mode;

/// A run in virtual time with the same seed as the run being judged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunRequest {
    pub variation: Variation,
    /// Leave out faults and restarts.
    pub without_faults: bool,
}

/// The result of a [`RunRequest`].
#[derive(Debug)]
pub struct FurtherRun {
    pub request: RunRequest,
    /// The changed scenario. `None` if the request changes nothing, or is invalid.
    pub scenario: Option<Scenario>,
    /// `None` if the changed scenario is invalid, or the run reached a limit.
    pub recording: Option<Recording>,
}

pub struct RecordedRuns<'a> {
    pub scenario: &'a Scenario,
    pub mode: Mode,
    pub recording: &'a Recording,
    pub further_runs: &'a [FurtherRun],
    /// Whether `metastable` needs proof of persistence. Without it, a very slow recovery may get that verdict.
    pub confirms_persistence: bool,
    /// Live: the times, in order, in which the host did not run Tipover or the target though they were ready.
    pub host_stalls: &'a [Range<Time>],
}

#[derive(Clone, Copy)]
pub(crate) struct RecordedRun<'a> {
    pub scenario: &'a Scenario,
    pub recording: &'a Recording,
}

impl RunRequest {
    /// The run of `scenario` with no fault and no operator's response to one. Returns `None` if
    /// that is the run itself.
    pub fn for_baseline(scenario: &Scenario) -> Option<RunRequest> {
        let first_fault_start = scenario.phases().faults.map_or(Time::NEVER, |span| span.start);
        // Traffic stays, so that both runs are offered the same load.
        let responses = scenario.action.iter().filter(|(_, action)| {
            action.span().start >= first_fault_start && !action.sets_only_traffic()
        });
        let omitted_actions = responses.map(|(name, _)| name.clone()).collect();
        let has_restart = scenario.action.values().any(|action| action.restart.is_some());
        (first_fault_start != Time::NEVER || has_restart).then(|| RunRequest {
            variation: Variation { omitted_actions, ..Variation::default() },
            without_faults: true,
        })
    }
}

impl<'a> RecordedRuns<'a> {
    pub(crate) fn get_main_run(&self) -> RecordedRun<'a> {
        RecordedRun { scenario: self.scenario, recording: self.recording }
    }

    /// Returns `Ok(None)` if the run failed, and `Err` if it has not been made yet.
    pub(crate) fn get_run(
        &self,
        request: &RunRequest,
    ) -> Result<Option<RecordedRun<'a>>, Box<RunRequest>> {
        if *request == RunRequest::default() {
            return Ok(Some(self.get_main_run()));
        }
        let Some(run) = self.further_runs.iter().find(|run| run.request == *request) else {
            return Err(Box::new(request.clone()));
        };
        let scenario = run.scenario.as_ref().unwrap_or(self.scenario);
        Ok(run.recording.as_ref().map(|recording| RecordedRun { scenario, recording }))
    }
}
