//! What it takes to steer a run whose faults and length are not known when it starts.

use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use tipover_clock::{Time, now, spawn};
use tipover_metrics::Meter;
use tipover_reports::Event;
use tipover_scenarios::Scenario;

use super::{Played, Topology};
use crate::Halt;

impl Topology {
    /// Puts one of this scenario's faults on for a span that starts now.
    pub fn inject(&self, scenario: &Scenario, name: &str, span: Range<Time>) {
        let fault = self.fault(scenario, name, &scenario.fault[name]);
        self.faults.borrow_mut().insert(name.to_owned(), fault.clone());
        self.mark(span.start);
        self.mark(span.end);
        spawn(fault.follow(vec![span]));
    }

    /// Lifts a fault before its time. `at` is now.
    pub fn lift(&self, name: &str, at: Time) {
        self.mark(at);
        self.faults.borrow().get(name).into_iter().for_each(|fault| fault.switch(false));
    }

    /// Lets a window start or end exactly at an instant that has not passed.
    fn mark(&self, at: Time) {
        if self.live.is_some() && at != Time::NEVER {
            self.run.recorder.add_edge(at);
        }
    }

    /// Makes this instant, which is now, the end of the run.
    pub fn stop_load(&self, at: Time) {
        self.mark(at);
        self.run.end.set(at);
    }

    pub fn why_halted(&self) -> Option<Halt> {
        self.run.halt.borrow().clone()
    }

    pub fn meters(&self) -> IndexMap<String, Rc<Meter>> {
        self.run.recorder.meters()
    }

    /// The events since it was last asked.
    pub fn take_events(&self) -> Vec<Event> {
        self.run.take_events()
    }

    /// The results so far. Requests that are open have started and not succeeded.
    pub fn snapshot(&self) -> Played {
        let (events, traces, remarks, output, refusals) = Default::default();
        let (recording, hops) = (self.run.recorder.snapshot(now()), self.run.hops.get());
        Played {
            recording,
            hops,
            events,
            traces,
            remarks,
            failed_responses: Vec::new(),
            host_stalls: self.run.host_stalls.borrow().clone(),
            output,
            refusals,
            halt: None,
            ended: now(),
        }
    }
}
