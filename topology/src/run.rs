//! What all the parts of one run share.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use tipover_clock::{Stream, Time, now};
use tipover_metrics::{Recorder, Timeline};
use tipover_reports::{Event, EventKind, FailedResponses};
use tipover_resilience::Balancer;
use tipover_scenarios::{Scenario, Secrets, limits};
use tipover_vocab::{Cause, human};
use tokio::sync::Notify;

use crate::live::ResponseMonitor;
use crate::pace::Punctuality;
use crate::trace::Tracer;
use crate::{History, Options};

/// Why a run ended before its time.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// It cannot go on, and proves nothing.
    Broken(String),
    /// A stop condition held.
    Stopped(String),
    /// A search has seen enough.
    Answered,
    Interrupted,
}

/// That a protection of some part refused a request of some load, at least once.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub part: String,
    pub cause: Cause,
    /// By its place in the scenario.
    pub load: u16,
}

/// Events of one kind beyond this many are not kept.
const MOST_EVENTS: usize = 1_000;
const REMARKS_OF_A_KIND: usize = 3;
const LONGEST_REMARK: usize = 300;

pub struct Run {
    pub seed: u64,
    /// When load starts, and when it stops.
    pub start: Time,
    pub end: Cell<Time>,
    pub recorder: Recorder,
    pub tracer: Tracer,
    /// Arrivals at services.
    pub hops: Cell<u64>,
    /// Attempts sent, which the limits count because a fault may keep one from becoming a hop.
    sent: Cell<u64>,
    most_sent: u64,
    /// The instant of the last check, and how many had been sent when it came.
    instant: Cell<(Time, u64)>,
    /// Loads' requests and attempts on the wire that have not ended.
    open: Cell<usize>,
    pub halt: RefCell<Option<Halt>>,
    /// Told when the run is halted, or has nothing open once load has stopped.
    pub attention: Notify,
    pub events: RefCell<Vec<Event>>,
    kept: [Cell<usize>; EventKind::COUNT],
    pub remarks: RefCell<Vec<(&'static str, String)>>,
    pub refusals: RefCell<Vec<Refusal>>,
    /// By link. Live, the callee's stub does the choosing, so both ends must find the same one.
    pub balancers: RefCell<IndexMap<String, Rc<RefCell<Balancer>>>>,
    /// Live: one for each load.
    response_monitors: RefCell<Vec<Rc<ResponseMonitor>>>,
    /// Live: when a load's request first failed before any fault, and when one first did after that.
    pub first_failure_times: [Cell<Option<Time>>; 2],
    pub host_stalls: RefCell<Vec<Range<Time>>>,
    pub secrets: Secrets,
    punctuality: Punctuality,
    /// It was halted, or its results have been taken.
    over: Cell<bool>,
}

impl Run {
    pub fn new(scenario: &Scenario, options: &Options) -> Run {
        let (hops, sent, instant, open, halt, attention, events, kept) = Default::default();
        let runaway = 1e7 + 1e3 * scenario.expected_hops();
        Run {
            seed: options.seed,
            start: Time::ZERO - *scenario.warmup,
            end: Cell::new(scenario.end_of_run()),
            recorder: Recorder::new(match options.history {
                History::ForItsWindows => scenario.timeline(),
                History::ForAnyWindow => scenario.open_timeline(),
                History::None => Timeline::new([], []),
            }),
            tracer: Tracer::new(options.traces, *scenario.duration),
            most_sent: runaway.min(2.0 * limits::HOPS) as u64,
            hops,
            sent,
            instant,
            open,
            halt,
            attention,
            events,
            kept,
            remarks: RefCell::default(),
            refusals: RefCell::default(),
            balancers: RefCell::default(),
            response_monitors: RefCell::default(),
            first_failure_times: Default::default(),
            host_stalls: RefCell::default(),
            secrets: scenario.secrets.clone(),
            punctuality: Punctuality::default(),
            over: Cell::new(false),
        }
    }

    pub fn stream(&self, part: &str, purpose: &str) -> Stream {
        Stream::new(self.seed, &format!("{part} {purpose}"))
    }

    /// Counts an attempt, which is open until [`closed`](Run::closed).
    #[inline]
    pub fn sent(&self) {
        self.opened();
        self.sent.update(|sent| sent + 1);
        if self.sent.get().is_multiple_of(1024) {
            self.check_pace(self.sent.get());
        }
    }

    fn check_pace(&self, sent: u64) {
        let (instant, before) = self.instant.get();
        if now() != instant {
            self.instant.set((now(), sent));
        } else if sent - before > limits::HOPS_IN_AN_INSTANT {
            self.reach_limit(limits::HOPS_IN_AN_INSTANT as f64, "requests in one instant");
        }
        if sent > self.most_sent {
            self.reach_limit(
                self.most_sent as f64,
                "simulated requests, as retries multiplied the load",
            );
        }
    }

    #[inline]
    pub fn opened(&self) {
        self.open.update(|open| open + 1);
        if self.open.get() > limits::OPEN_REQUESTS {
            self.reach_limit(limits::OPEN_REQUESTS as f64, "open requests");
        }
    }

    #[inline]
    pub fn closed(&self) {
        self.open.update(|open| open - 1);
    }

    #[cold]
    pub fn reach_limit(&self, limit: f64, what: &str) {
        if !self.is_over() {
            let (at, limit) = (human::seconds(now().secs().max(0.0)), human::number(limit));
            self.halt(Halt::Broken(format!(
                "At {at} the run reached the limit of {limit} {what}."
            )));
        }
    }

    /// Ends the run. The first reason stands.
    pub fn halt(&self, reason: Halt) {
        if !self.over.replace(true) {
            self.halt.replace(Some(reason));
        }
        self.attention.notify_one();
    }

    pub fn close(&self) {
        let ran_its_course = matches!(*self.halt.borrow(), None | Some(Halt::Answered));
        if let Some(complaint) = self.punctuality.verdict().filter(|_| ran_its_course) {
            self.halt.replace(Some(Halt::Broken(complaint)));
        }
        self.over.set(true);
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.over.get()
    }

    /// Notes that a request which was due then is being sent now.
    #[inline]
    pub fn keep_time(&self, due: Time) {
        if !tipover_clock::is_virtual()
            && let Some(complaint) = self.punctuality.sent(now() - due)
        {
            self.halt(Halt::Broken(complaint));
        }
    }

    /// Keeps the first few different remarks of each kind.
    pub fn remark(&self, kind: &'static str, text: impl FnOnce() -> String) {
        let mut remarks = self.remarks.borrow_mut();
        if remarks.iter().filter(|(other, _)| *other == kind).count() < REMARKS_OF_A_KIND {
            let remark =
                (kind, self.secrets.redact(&text()).chars().take(LONGEST_REMARK).collect());
            if !remarks.contains(&remark) {
                remarks.push(remark);
            }
        }
    }

    pub fn add_response_monitor(&self, load: &str) -> Rc<ResponseMonitor> {
        self.response_monitors.borrow_mut().push_mut(Rc::new(ResponseMonitor::new(load))).clone()
    }

    /// A timeout shows at the server when its request `started`, and any other failure now.
    pub fn record_failure_time(&self, started: Time, is_timeout: bool) {
        let time = if is_timeout { started } else { now() };
        let first = &self.first_failure_times[usize::from(!self.is_before_faults())];
        first.update(|first| Some(first.map_or(time, |first| first.min(time))));
    }

    /// Whether no fault has begun yet.
    pub fn is_before_faults(&self) -> bool {
        self.recorder.get_first_fault_start() == Time::NEVER
    }

    /// Whether a load without `ok_if` counts a success with this `status` as one.
    pub fn accept_status(&self, monitor: &ResponseMonitor, load: &str, status: u16) -> bool {
        let is_accepted = monitor.accept_status(status, self.is_before_faults());
        if !is_accepted {
            self.remark("status class", || {
                let class = status / 100;
                format!("`{load}` got no {class}xx response before the first fault, so its {status} responses count as `wrong`. To accept them, add an `ok_if`.")
            });
        }
        is_accepted
    }

    pub fn list_failed_responses(&self) -> Vec<FailedResponses> {
        self.response_monitors.borrow().iter().flat_map(|monitor| monitor.list_failures()).collect()
    }

    pub fn take_remarks(&self) -> Vec<String> {
        let monitors = self.response_monitors.borrow();
        let warnings = monitors.iter().flat_map(|monitor| monitor.list_warnings());
        let remarks = self.remarks.take().into_iter().map(|(_, remark)| remark);
        remarks.chain(warnings.map(|warning| self.secrets.redact(&warning))).collect()
    }

    pub fn take_events(&self) -> Vec<Event> {
        self.kept.iter().for_each(|kept| kept.set(0));
        self.events.take()
    }

    pub fn note(&self, kind: EventKind, subject: &str, text: impl FnOnce() -> String) {
        let kept = &self.kept[kind as usize];
        if kept.get() < MOST_EVENTS {
            kept.update(|kept| kept + 1);
            let event = Event { at: now().secs(), kind, subject: subject.to_owned(), text: text() };
            self.events.borrow_mut().push(event);
        }
    }
}
