mod build;
mod changes;
mod steering;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::{Phase, Time, now, skip_to, sleep_until, spawn};
use tipover_faults::Exposure;
use tipover_metrics::{Meter, Recording};
use tipover_proxy::Alarm;
use tipover_reports::{Event, FailedResponses, Trace};
use tipover_scenarios::Scenario;

use crate::cluster::Cluster;
use crate::fault::Fault;
use crate::guard::RunningGuard;
use crate::link::Link;
use crate::live::{self, Attachment, Ledger, Network, Outside};
use crate::load::Load;
use crate::queue::Queue;
use crate::run::Run;
use crate::{Halt, Refusal};

/// How long open requests may go on once load has stopped.
const GRACE: Duration = Duration::from_secs(30);
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub seed: u64,
    /// Leave the faults and restarts out, to get the baseline.
    pub without_faults: bool,
    /// How many requests to follow.
    pub traces: u16,
    pub history: History,
}

/// How finely a run records its past.
#[derive(Clone, Copy, Debug, Default)]
pub enum History {
    #[default]
    ForItsWindows,
    /// Its faults and its end are not known yet.
    ForAnyWindow,
    /// Only the recent past will be read.
    None,
}

/// What a live run has that a virtual one lacks.
#[derive(Clone)]
pub struct Live {
    pub network: Rc<Network>,
    pub outside: Rc<dyn Outside>,
    pub attachment: Option<Rc<Attachment>>,
}

/// All that a run leaves behind.
#[derive(Debug)]
pub struct Played {
    pub recording: Recording,
    pub hops: u64,
    pub events: Vec<Event>,
    pub traces: Vec<Trace>,
    /// Oddities that a user will want to know of, such as the first wrong replies.
    pub remarks: Vec<String>,
    pub failed_responses: Vec<FailedResponses>,
    /// Live: the times, in order, in which the host withheld the CPU.
    pub host_stalls: Vec<Range<Time>>,
    /// The last lines that each real service printed.
    pub output: IndexMap<String, String>,
    pub refusals: Vec<Refusal>,
    pub halt: Option<Halt>,
    pub ended: Time,
}

/// The running parts of one scenario.
pub struct Topology {
    run: Rc<Run>,
    live: Option<Live>,
    /// The parts that are modelled. A real service, and the links out of it, are not among them.
    services: IndexMap<String, Rc<Cluster>>,
    queues: IndexMap<String, Rc<Queue>>,
    links: IndexMap<String, Rc<Link>>,
    /// The faults on each link, real or not.
    exposures: IndexMap<String, Rc<Exposure>>,
    /// Live: by link.
    ledgers: IndexMap<String, Rc<Ledger>>,
    loads: IndexMap<String, Rc<Load>>,
    faults: RefCell<IndexMap<String, Rc<Fault>>>,
    guards: RefCell<IndexMap<String, RunningGuard>>,
    is_baseline: bool,
}

impl Topology {
    /// Sets this thread's clock to the start of the warm-up, and starts the loads and the faults.
    pub fn start(&self, scenario: &Scenario) {
        let start = self.run.start;
        skip_to(start);
        for (name, fault) in self.faults.borrow().iter() {
            spawn(fault.clone().follow(scenario.fault[name].spans(scenario.duration)));
        }
        self.start_guards(scenario);
        self.loads.values().for_each(|load| load.start(start));
    }

    /// Carries out the actions, until load has stopped and its requests have ended, or the run is halted.
    pub async fn play(&self, scenario: &Scenario) {
        tokio::select! {
            biased;
            () = self.wait_until(self.run.end.get(), || false) => {}
            () = self.perform_actions(scenario) => {}
        }
        self.let_requests_end().await;
    }

    /// Once load has stopped, waits for its requests, for a limited time.
    pub async fn let_requests_end(&self) {
        if self.live.is_some() {
            // The last batch of requests may leave just after the end.
            tipover_clock::sleep(2 * crate::load::LEAST_SLEEP).await;
        }
        let is_idle = || {
            self.loads.values().all(|load| load.is_idle())
                && self.ledgers.values().all(|ledger| ledger.is_idle())
                && self
                    .attachment()
                    .is_none_or(|proxy| proxy.heard_until.get() >= self.run.end.get())
        };
        self.wait_until(self.run.end.get() + GRACE, is_idle).await;
    }

    async fn wait_until(&self, latest: Time, done: impl Fn() -> bool) {
        let mut timer = sleep_until(latest, Phase::Arrival);
        while !self.run.is_over() && !done() {
            tokio::select! {
                biased;
                () = self.run.attention.notified() => {}
                () = &mut timer => return,
            }
        }
    }

    pub fn halt(&self, reason: Halt) {
        self.run.halt(reason);
    }

    pub async fn halted(&self) {
        self.wait_until(Time::NEVER, || false).await;
    }

    /// Halts the run if Tipover itself runs out of sockets.
    pub fn alarm(&self) -> Alarm {
        live::alarm(&self.run)
    }

    /// The report shows the first few of each `kind`.
    pub fn record_warning(&self, kind: &'static str, text: String) {
        self.run.remark(kind, || text);
    }

    /// Live: when a load's request first failed, from the first fault on if any did then.
    pub fn get_first_failure_time(&self) -> Option<Time> {
        self.run.first_failure_times.iter().rev().find_map(|time| time.get())
    }

    /// Each `span` must follow the previous one.
    pub fn record_host_stall(&self, span: Range<Time>) {
        self.run.host_stalls.borrow_mut().push(span);
    }

    pub fn meter(&self, part: &str) -> Option<Rc<Meter>> {
        self.run.recorder.find(part)
    }

    pub fn active_faults(&self) -> Vec<String> {
        let faults = self.faults.borrow();
        faults
            .iter()
            .filter(|(_, fault)| fault.injector.is_active())
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Takes the results. Nothing is sent or injected after this.
    pub fn finish(&self) -> Played {
        let run = &self.run;
        run.close();
        self.loads.values().for_each(|load| load.close());
        self.queues.values().for_each(|queue| queue.close());
        self.ledgers.values().for_each(|ledger| ledger.close());
        Played {
            recording: run.recorder.finish(now()),
            hops: run.hops.get(),
            events: run.events.take(),
            traces: run.tracer.traces.take(),
            remarks: run.take_remarks(),
            failed_responses: run.list_failed_responses(),
            host_stalls: run.host_stalls.take(),
            output: IndexMap::new(),
            refusals: run.refusals.take(),
            halt: run.halt.borrow().clone(),
            ended: now(),
        }
    }
}

impl Drop for Topology {
    fn drop(&mut self) {
        self.services
            .values()
            .flat_map(|service| &service.replicas)
            .for_each(|replica| replica.unplug());
        self.queues.values().for_each(|queue| queue.unplug());
    }
}
