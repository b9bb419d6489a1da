use std::ops::Range;

use tipover_clock::Time;
use tipover_metrics::{Timeline, Window, WindowName};

use crate::Scenario;

/// How a run's faults divide its time.
#[derive(Clone, Debug, PartialEq)]
pub struct Phases {
    /// From the first fault's start to the last one's end, cut off at the end of the run.
    pub faults: Option<Range<Time>>,
    pub end_of_run: Time,
}

impl Phases {
    pub fn whole(&self) -> Range<Time> {
        Time::ZERO..self.end_of_run
    }

    pub fn during(&self) -> Range<Time> {
        self.faults.clone().unwrap_or(Time::ZERO..Time::ZERO)
    }

    pub fn before(&self) -> Range<Time> {
        Time::ZERO..self.during().start
    }

    pub fn after(&self) -> Range<Time> {
        self.during().end..self.end_of_run
    }

    /// The four quarters of `after`, or of the run if there is no `after`.
    pub fn quarters(&self) -> [Range<Time>; 4] {
        Phases::quarters_of(&if self.after().is_empty() { self.whole() } else { self.after() })
    }

    pub fn quarters_of(span: &Range<Time>) -> [Range<Time>; 4] {
        let edge = |quarter: u32| span.start + (span.end - span.start) * quarter / 4;
        [0, 1, 2, 3].map(|quarter| edge(quarter)..edge(quarter + 1))
    }

    pub fn end(&self) -> Range<Time> {
        self.quarters()[3].clone()
    }
}

impl Scenario {
    pub fn end_of_run(&self) -> Time {
        Time::ZERO + *self.duration
    }

    /// When the fault called `name` is on, within the run.
    pub fn fault_spans(&self, name: &str) -> Vec<Range<Time>> {
        let spans =
            self.fault.get(name).map(|fault| fault.spans(self.duration)).unwrap_or_default();
        spans.into_iter().map(|span| span.start..span.end.min(self.end_of_run())).collect()
    }

    pub fn phases(&self) -> Phases {
        let spans = self.fault.keys().flat_map(|name| self.fault_spans(name));
        let faults = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        Phases { faults, end_of_run: self.end_of_run() }
    }

    pub fn window(&self, name: &WindowName) -> Window {
        match name {
            WindowName::Whole => (Time::ZERO..self.end_of_run()).into(),
            WindowName::Before => Window::before_fault(self.phases().before()),
            WindowName::During => self.phases().during().into(),
            WindowName::After => self.phases().after().into(),
            WindowName::End => self.phases().end().into(),
            WindowName::Fault(fault) => self.fault_spans(fault).into_iter().collect(),
            WindowName::Between(from, to) => (Time::ZERO + **from..Time::ZERO + **to).into(),
        }
    }

    /// A timeline for windows that are not known yet. Links' latencies are kept for each five seconds.
    pub fn open_timeline(&self) -> Timeline {
        let seconds = -(self.warmup.as_secs() as i64)..=self.duration.as_secs() as i64;
        let edges = seconds.clone().filter(|second| second % 5 == 0).map(Time::from_secs);
        Timeline::new(edges.chain([Time::ZERO - *self.warmup]), seconds.map(Time::from_secs))
    }

    /// A timeline with a cut wherever a window or a bin of this scenario has an edge.
    pub fn timeline(&self) -> Timeline {
        let phases = self.phases();
        let named = self.expectations.iter().filter_map(|each| {
            Some(self.window(each.condition.quantity.window()?).spans().to_vec())
        });
        let warmup = Time::ZERO - *self.warmup..Time::ZERO;
        let spans = [warmup, phases.whole(), phases.during()].into_iter().chain(phases.quarters());
        let edges = spans.chain(named.flatten()).flat_map(|span| [span.start, span.end]);
        let seconds_from = |start: Time| {
            let second = std::time::Duration::from_secs(1);
            std::iter::successors(Some(start), move |&time| Some(time + second))
                .take_while(|&time| time < phases.end_of_run)
        };
        let first = Time::from_secs(-(self.warmup.as_secs() as i64));
        Timeline::new(edges, seconds_from(first).chain(seconds_from(phases.after().start)))
    }
}
