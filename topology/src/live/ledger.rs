//! Books what a link's proxy sees, whether that runs here or in `tipover proxy`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexSet;
use tipover_clock::{Time, now};
use tipover_metrics::{Count, Kind, Level, Meter, Timing};
use tipover_proxy::{Sight, Witness};
use tipover_scenarios::{Scenario, Step};
use tipover_vocab::{Outcome, link_name};

use super::ResponseMonitor;
use crate::run::Run;

pub struct Ledger {
    callee: String,
    link: Rc<Meter>,
    /// There is none for a stub, which counts its own arrivals.
    door: Option<Door>,
    observers: Vec<Observer>,
    run: Rc<Run>,
}

/// A real service's arrivals.
struct Door {
    meter: Rc<Meter>,
    /// By route: the service's links that such a request uses.
    links: Vec<Vec<Rc<Meter>>>,
}

/// A load that is the traffic on this link.
struct Observer {
    name: String,
    monitor: Rc<ResponseMonitor>,
    meter: Rc<Meter>,
    route: Option<u16>,
    /// How many open requests began at each instant.
    open: RefCell<BTreeMap<Time, u32>>,
}

impl Ledger {
    pub fn new(run: &Rc<Run>, scenario: &Scenario, (from, to): (&str, &str)) -> Ledger {
        let (name, service) = (link_name(from, to), scenario.callee(to));
        let links_on = |route| {
            let callees: IndexSet<_> =
                service.calls_for(route).iter().flat_map(Step::callees).collect();
            callees
                .into_iter()
                .map(|callee| run.recorder.meter(&link_name(to, callee), Kind::Link))
                .collect()
        };
        let door = service.is_real().then(|| Door {
            meter: run.recorder.meter(to, Kind::Service),
            links: scenario.routes().into_iter().map(links_on).collect(),
        });
        let observers =
            scenario.load.iter().filter(|(_, load)| load.observe.as_ref() == Some(&name));
        let observers = observers.map(|(name, load)| Observer {
            name: name.clone(),
            monitor: run.add_response_monitor(name),
            meter: run.recorder.meter(name, Kind::Load),
            route: load.route.as_ref().and_then(|route| Some(scenario.route_id(route)?.0)),
            open: RefCell::default(),
        });
        let observers = observers.collect();
        Ledger {
            callee: to.to_owned(),
            link: run.recorder.meter(&name, Kind::Link),
            door,
            observers,
            run: run.clone(),
        }
    }

    /// Those that a request which began then on this route belongs to.
    fn observers(&self, at: Time, route: u16) -> impl Iterator<Item = &Observer> {
        self.observers.iter().filter(move |each| {
            at < self.run.end.get() && each.route.is_none_or(|only| only == route)
        })
    }

    pub fn is_idle(&self) -> bool {
        self.observers.iter().all(|each| each.open.borrow().is_empty())
    }

    /// Ends the open requests as timeouts or, if the run was cut short, takes them off the books.
    pub fn close(&self) {
        for each in &self.observers {
            for at in
                each.open.take().into_iter().flat_map(|(at, count)| (0..count).map(move |_| at))
            {
                match self.run.halt.borrow().is_some() {
                    true => each.meter.add(Count::Started, at, -1.0),
                    false => each.meter.ended(at, Outcome::Timeout, now() - at, false),
                }
            }
        }
    }
}

impl Observer {
    /// Returns `outcome`, or `wrong` for a success in a new status class. A proxy reports no bodies.
    fn monitor_response(&self, run: &Run, outcome: Outcome, status: Option<u16>) -> Outcome {
        let Some(status) = status.filter(|_| outcome != Outcome::Timeout) else { return outcome };
        let is_wrong =
            outcome == Outcome::Ok && !run.accept_status(&self.monitor, &self.name, status);
        if is_wrong || !outcome.is_success() {
            self.monitor.record_failure(status, String::new);
        }
        if is_wrong { Outcome::Wrong } else { outcome }
    }

    fn begin(&self, at: Time) {
        [Count::Started, Count::CallAttempts]
            .into_iter()
            .for_each(|count| self.meter.count(count, at));
        *self.open.borrow_mut().entry(at).or_default() += 1;
    }

    fn end(&self, at: Time, outcome: Outcome, latency: Duration) {
        let mut open = self.open.borrow_mut();
        let Some(count) = open.remove(&at) else { return };
        open.extend((count > 1).then(|| (at, count - 1)));
        self.meter.ended(at, outcome, latency, false);
    }
}

impl Witness for Ledger {
    fn saw(&self, at: Time, sight: Sight) {
        if at < self.run.start {
            return;
        }
        match sight {
            Sight::Began(route) => {
                self.link.count_proxied_call(Count::Started, at);
                self.observers(at, route).for_each(|each| each.begin(at));
            }
            Sight::Delivered(route) => self.door.iter().for_each(|door| {
                self.run.hops.update(|hops| hops + 1);
                door.meter.count(Count::Started, at);
                door.links[usize::from(route)]
                    .iter()
                    .for_each(|link| link.count_proxied_call(Count::Entered, at));
            }),
            Sight::FirstByte(after) => self.link.time(Timing::FirstByte, at, after),
            Sight::Ended(route, outcome, latency, status) => {
                self.link.ended(at, outcome, latency, false);
                for observer in self.observers(at, route) {
                    if !outcome.is_success() {
                        self.run.record_failure_time(at, outcome == Outcome::Timeout);
                    }
                    observer.end(
                        at,
                        observer.monitor_response(&self.run, outcome, status),
                        latency,
                    );
                }
                if now() >= self.run.end.get() && self.is_idle() {
                    self.run.attention.notify_one();
                }
            }
            Sight::Unreachable(time) => {
                self.link.add(Count::UnreachableSeconds, at, time.as_secs_f64())
            }
            Sight::Broke(_) if self.door.is_none() => {}
            Sight::Broke(error) => self
                .run
                .remark("broken", || format!("A request to `{}` failed: {error}.", self.callee)),
            Sight::Carried { connections, open, sent, received } => {
                let counts = [
                    (Count::Connections, connections),
                    (Count::BytesSent, sent),
                    (Count::BytesReceived, received),
                ];
                counts
                    .into_iter()
                    .for_each(|(count, amount)| self.link.add(count, at, amount as f64));
                self.link.set(Level::Value, at, open as f64);
            }
        }
    }
}
