//! Plays a scenario, and the baseline that it is judged against.

use std::borrow::Cow;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tipover_analysis::{Assessment, FurtherRun, RecordedRuns, RunRequest};
use tipover_clock::{Phase, now, simulate, sleep_until};
use tipover_metrics::{Recording, View};
use tipover_scenarios::Scenario;
use tipover_topology::{Halt, History, Options, Played, Topology};
use tipover_vocab::{Mode, Verdict};

use crate::search::examiner::Examiner;
use crate::{Control, stops};

/// A run that has ended, with the further runs that its verdict needed.
pub struct Trial<'a> {
    pub scenario: &'a Scenario,
    pub mode: Mode,
    pub seed: u64,
    pub played: Played,
    /// `None` if the run was halted, or no verdict was asked for.
    pub assessment: Option<Assessment>,
    /// In virtual time. The first is the baseline run, if there is one.
    further_runs: Vec<FurtherRun>,
    /// Why the baseline run ended early, or that any further run was interrupted.
    further_halt: Option<Halt>,
    pub baseline_hops: u64,
    /// In the further runs other than the baseline run.
    pub further_hops: u64,
}

/// How one run is to be made.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub seed: u64,
    pub traces: u16,
    /// In virtual time. A live run always does.
    pub heeds_stops: bool,
    pub needs_verdict: bool,
    /// Whether an unclear `metastable` verdict is checked in a longer run.
    pub confirms_persistence: bool,
    pub examiner: Option<&'a Examiner>,
    /// The people who steer it, in place of its schedule.
    pub day: Option<&'a crate::day::Shared>,
}

impl Terms<'_> {
    pub fn options(&self) -> Options {
        let history =
            if self.day.is_some() { History::ForAnyWindow } else { History::ForItsWindows };
        Options { seed: self.seed, traces: self.traces, without_faults: false, history }
    }
}

impl<'a> Trial<'a> {
    fn new(scenario: &'a Scenario, mode: Mode, seed: u64, played: Played) -> Trial<'a> {
        Trial {
            scenario,
            mode,
            seed,
            played,
            assessment: None,
            further_runs: Vec::new(),
            further_halt: None,
            baseline_hops: 0,
            further_hops: 0,
        }
    }

    /// Takes the result of a live run, and judges it.
    pub fn from_live_run(scenario: &'a Scenario, seed: u64, played: Played) -> Trial<'a> {
        let mut trial = Trial::new(scenario, Mode::Live, seed, played);
        if trial.halt().is_none() {
            trial.assessment = trial.assess(false).ok();
        }
        trial
    }

    pub fn simulate(scenario: &'a Scenario, terms: Terms<'_>, control: &Control) -> Trial<'a> {
        let baseline_request = RunRequest::for_baseline(scenario).filter(|_| terms.needs_verdict);
        let weight = if baseline_request.is_some() { 0.5 } else { 1.0 };
        let (played, baseline) = rayon::join(
            || play_virtual(scenario, &terms.options(), terms, control, weight),
            || {
                baseline_request
                    .map(|request| make_further_run(scenario, request, terms, control, weight))
            },
        );
        let mut trial = Trial::new(scenario, Mode::Sim, terms.seed, played);
        if let Some((run, halt, hops)) = baseline {
            trial.further_runs.push(run);
            trial.further_halt = halt;
            trial.baseline_hops = hops;
        }
        while terms.needs_verdict && trial.halt().is_none() && trial.assessment.is_none() {
            match trial.assess(terms.confirms_persistence) {
                Ok(assessment) => trial.assessment = Some(assessment),
                Err(request) => {
                    let (run, halt, hops) =
                        make_further_run(scenario, *request, terms, control, 0.0);
                    trial.further_runs.push(run);
                    trial.further_halt = halt.filter(|halt| *halt == Halt::Interrupted);
                    trial.further_hops += hops;
                }
            }
        }
        trial
    }

    fn assess(&self, confirms_persistence: bool) -> Result<Assessment, Box<RunRequest>> {
        tipover_analysis::assess(&RecordedRuns {
            scenario: self.scenario,
            mode: self.mode,
            recording: &self.played.recording,
            further_runs: &self.further_runs,
            confirms_persistence,
            host_stalls: &self.played.host_stalls,
        })
    }

    /// Why the run, or one that its verdict needs, ended early.
    pub fn halt(&self) -> Option<&Halt> {
        self.played.halt.as_ref().or(self.further_halt.as_ref())
    }

    /// The verdict, which is `inconclusive` if there is no assessment.
    pub fn get_verdict(&self) -> Verdict {
        self.assessment.as_ref().map_or(Verdict::Inconclusive, |assessment| assessment.verdict)
    }

    /// In seconds. `None` unless the verdict is `healthy`.
    pub fn get_recovery_time(&self) -> Option<f64> {
        Some(self.assessment.as_ref()?.recovery?.time.as_secs_f64())
    }

    pub fn count_all_hops(&self) -> u64 {
        self.played.hops + self.baseline_hops + self.further_hops
    }

    /// The recording that holds the baseline.
    pub fn get_baseline_recording(&self) -> &Recording {
        let request =
            self.assessment.as_ref().and_then(|assessment| assessment.baseline_run.as_ref());
        let run = self.further_runs.iter().find(|run| Some(&run.request) == request);
        run.and_then(|run| run.recording.as_ref()).unwrap_or(&self.played.recording)
    }

    /// What `component` recorded in the baseline.
    pub fn view_baseline(&self, component: &str) -> View<'_> {
        let span = self.assessment.as_ref().map(|assessment| assessment.baseline_span.clone());
        self.get_baseline_recording()
            .view(component, span.unwrap_or(self.scenario.phases().whole()))
    }
}

/// Returns the run, why it ended early if it did, and its hops.
fn make_further_run(
    scenario: &Scenario,
    request: RunRequest,
    terms: Terms<'_>,
    control: &Control,
    weight: f64,
) -> (FurtherRun, Option<Halt>, u64) {
    let Ok(changed) = request.variation.apply(scenario) else {
        return (FurtherRun { request, scenario: None, recording: None }, None, 0);
    };
    let options = Options { traces: 0, without_faults: request.without_faults, ..terms.options() };
    let Played { recording, halt, hops, .. } =
        play_virtual(&changed, &options, Terms { heeds_stops: false, ..terms }, control, weight);
    let scenario = if let Cow::Owned(changed) = changed { Some(changed) } else { None };
    (FurtherRun { request, scenario, recording: halt.is_none().then_some(recording) }, halt, hops)
}

fn play_virtual(
    scenario: &Scenario,
    options: &Options,
    terms: Terms<'_>,
    control: &Control,
    weight: f64,
) -> Played {
    // Often enough that an interrupt is seen within some tens of milliseconds.
    let looks = (scenario.expected_hops() / 20_000.0).clamp(100.0, 1e5);
    let every =
        (*scenario.duration + *scenario.warmup).div_f64(looks).max(Duration::from_micros(1));
    simulate(async {
        let topology = &Topology::new(scenario, options, None);
        topology.start(scenario);
        Supervisor { scenario, topology, control, weight, terms }.until_ended(every).await;
        topology.finish()
    })
}

/// The results of a run that could not begin.
pub fn halted_at_once(scenario: &Scenario, options: &Options, reason: Halt) -> Played {
    let topology = Topology::new(scenario, options, None);
    topology.halt(reason);
    topology.finish()
}

/// Watches over a run in either mode.
pub struct Supervisor<'a> {
    pub scenario: &'a Scenario,
    pub topology: &'a Topology,
    pub control: &'a Control,
    /// The share of one run's progress that this stands for.
    pub weight: f64,
    pub terms: Terms<'a>,
}

impl Supervisor<'_> {
    /// Reports progress and looks for an interrupt this often.
    pub async fn until_ended(&self, every: Duration) {
        let Supervisor { scenario, topology, control, weight, terms } = *self;
        if let Some(day) = terms.day {
            return day.conduct(topology).await;
        }
        let (warmup, duration) = (scenario.warmup.as_secs_f64(), scenario.duration.as_secs_f64());
        let mut reported = 0.0;
        let watch = async {
            loop {
                let overtime = now() - scenario.end_of_run();
                sleep_until(now() + every.max(overtime / 100), Phase::Arrival).await;
                let done = weight * ((now().secs() + warmup) / (duration + warmup)).clamp(0.0, 1.0);
                control.advance(std::mem::replace(&mut reported, done), done);
                if control.is_interrupted() {
                    topology.halt(Halt::Interrupted);
                }
            }
        };
        tokio::select! {
            biased;
            () = stops::watch(scenario, topology), if terms.heeds_stops => {}
            Some(()) = OptionFuture::from(terms.examiner.map(|examiner| examiner.watch(scenario, topology))) => {}
            () = topology.play(scenario) => {}
            () = watch => {}
        }
        control.advance(reported, weight);
    }
}
