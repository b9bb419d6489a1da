//! Makes a scenario's parts, and wires them together.

use super::{Live, Options, Topology};
use crate::cluster::Cluster;
use crate::fault::{Fault, Target};
use crate::link::{self, Callee, Link};
use crate::live::{Attachment, Ledger, Remote};
use crate::load::Load;
use crate::queue::Queue;
use crate::run::Run;
use crate::streamed_reply::StreamedReplies;
use std::rc::Rc;
use std::time::Duration;
use tipover_clock::{Time, now, skip_to, spawn};
use tipover_faults::{Exposure, FaultSettings, Injector, Needs, Reach};
use tipover_metrics::{Count, Kind};
use tipover_scenarios::Scenario;
use tipover_vocab::link_name;

/// How far before the run the clock stands while real processes start.
const PRELUDE: Duration = Duration::from_secs(400 * 24 * 3600);

impl Topology {
    /// Builds the parts. Live, the stubs and proxies serve from now on.
    pub fn new(scenario: &Scenario, options: &Options, live: Option<Live>) -> Topology {
        skip_to(Time::ZERO - *scenario.warmup - PRELUDE);
        let run = Rc::new(Run::new(scenario, options));
        let (services, queues, links, exposures, ledgers, loads, faults, guards) =
            Default::default();
        let is_baseline = options.without_faults;
        let mut topology = Topology {
            run,
            live,
            services,
            queues,
            links,
            exposures,
            ledgers,
            loads,
            faults,
            guards,
            is_baseline,
        };
        scenario.service.keys().for_each(|name| topology.add_service(scenario, name));
        scenario.queue.keys().for_each(|name| topology.add_queue(scenario, name));
        scenario.links().into_iter().for_each(|ends| topology.add_link(scenario, ends));
        topology.connect(scenario);
        scenario.load.keys().for_each(|name| _ = topology.run.recorder.meter(name, Kind::Load));
        if let Some(attachment) = topology.attachment() {
            let ledgers =
                attachment.lease.links.iter().map(|link| topology.ledgers[&link.name].clone());
            spawn(attachment.clone().keep(topology.run.clone(), ledgers.collect()));
        }
        for (name, settings) in scenario.fault.iter().filter(|_| !options.without_faults) {
            let fault = topology.fault(scenario, name, settings);
            topology.faults.get_mut().insert(name.clone(), fault);
        }
        scenario.probe.keys().for_each(|name| _ = topology.run.recorder.meter(name, Kind::Probe));
        let guards = scenario.all_stages().flat_map(|stage| stage.guard.keys());
        guards.for_each(|name| _ = topology.run.recorder.meter(name, Kind::Guard));
        topology
    }

    pub(super) fn attachment(&self) -> Option<&Rc<Attachment>> {
        self.live.as_ref()?.attachment.as_ref()
    }

    /// Tells each service and queue what to do, and over which links.
    pub(super) fn connect(&self, scenario: &Scenario) {
        let link = |from: &str, to: &str| self.links[&link_name(from, to)].clone();
        for (name, service) in &self.services {
            service
                .replicas
                .iter()
                .for_each(|replica| replica.update(scenario, |callee| link(name, callee)));
        }
        for (name, queue) in &self.queues {
            queue.update(scenario, link(name, &scenario.queue[name].consumer));
        }
    }

    fn add_queue(&mut self, scenario: &Scenario, name: &str) {
        let queue = Rc::new(Queue::new(&self.run, scenario, name));
        self.live
            .iter()
            .for_each(|live| live.network.serve_queue(&self.run, scenario, name, queue.clone()));
        self.queues.insert(name.to_owned(), queue);
    }

    fn add_service(&mut self, scenario: &Scenario, name: &str) {
        self.run.recorder.meter(name, Kind::Service);
        if self.live.is_some() && scenario.service[name].is_real() {
            return;
        }
        let service = Rc::new(Cluster::new(&self.run, scenario, name));
        self.live
            .iter()
            .for_each(|live| live.network.serve_stub(&self.run, scenario, name, service.clone()));
        self.services.insert(name.to_owned(), service);
    }

    fn add_link(&mut self, scenario: &Scenario, (from, to): (&str, &str)) {
        let (run, name, exposure) = (&self.run, link_name(from, to), Rc::<Exposure>::default());
        self.exposures.insert(name.clone(), exposure.clone());
        let callers = link::caller_names(scenario, from);
        let callee = match &self.live {
            None if self.queues.contains_key(to) => {
                Callee::Queue(self.queues[to].clone(), exposure)
            }
            None => match StreamedReplies::for_link(run, scenario, (from, to)) {
                Some(replies) => {
                    Callee::Streaming(self.services[to].clone(), exposure, Rc::new(replies))
                }
                None => Callee::Model(self.services[to].clone(), exposure),
            },
            Some(live) => {
                let ledger = Rc::new(Ledger::new(run, scenario, (from, to)));
                self.ledgers.insert(name.clone(), ledger.clone());
                if scenario.callee(from).is_real() {
                    return live.network.serve_proxy(run, scenario, (from, to), exposure, ledger);
                }
                let client = live.network.create_client(run, scenario, to, exposure, ledger);
                Callee::Remote(Rc::new(Remote::new(
                    run,
                    scenario,
                    (from, to),
                    &callers,
                    client,
                    self.queues.get(from).cloned(),
                )))
            }
        };
        let link = Rc::new(Link::new(run, scenario, (from, to), &callers, callee));
        if scenario.load.contains_key(from) {
            self.loads
                .insert(from.to_owned(), Rc::new(Load::new(run, scenario, from, link.clone())));
        }
        self.links.insert(name, link);
    }

    pub(super) fn fault(
        &self,
        scenario: &Scenario,
        name: &str,
        settings: &FaultSettings,
    ) -> Rc<Fault> {
        let on = &settings.on;
        let link = scenario.ends_of(on).map(|(from, to)| link_name(from, to));
        let service = self.services.get(on).cloned();
        let door = self.live.as_ref().and_then(|live| live.network.doors.get(on));
        let door = door.filter(|_| {
            settings.needs() != Needs::Nothing
                || (service.is_none() && !self.queues.contains_key(on))
        });
        let reach = settings.effect().map(|effect| effect.reach());
        let of_acknowledgements = reach == Some(Reach::Acknowledgements);
        let exposures =
            match (link.as_ref().map(|link| &self.exposures[link]).or(door), self.queues.get(on)) {
                _ if link.is_none() && matches!(reach, Some(Reach::Connections(_))) => {
                    let inbound = self
                        .exposures
                        .iter()
                        .filter(|(link, _)| link.ends_with(&link_name("", on)));
                    inbound.map(|(_, exposure)| exposure.clone()).collect()
                }
                (Some(exposure), _) => vec![exposure.clone()],
                (None, Some(queue)) => vec![
                    if of_acknowledgements { &queue.acknowledgements } else { &queue.exposure }
                        .clone(),
                ],
                (None, None) => service
                    .iter()
                    .flat_map(|service| service.chosen(settings.replica))
                    .map(|replica| replica.exposure())
                    .collect(),
            };
        let is_held = scenario
            .held_links()
            .any(|(from, to, _)| to == on || link == Some(link_name(from, to)));
        let standing = self.attachment().filter(|_| is_held).map(|proxy| {
            let mut table = scenario.fault_table(name);
            table["on"] = link.as_ref().unwrap_or(on).as_str().into();
            (proxy.clone(), table)
        });
        let target = Target {
            standing,
            name: on.clone(),
            exposures,
            replica: settings.replica,
            link: link.and_then(|link| self.links.get(&link).cloned()),
            load: self.loads.get(on).cloned(),
            service,
            network: self.live.as_ref().map(|live| live.network.clone()),
            outside: self.live.as_ref().map(|live| live.outside.clone()),
        };
        let route = settings.route.as_ref().and_then(|route| scenario.route_id(route));
        let meter = self.run.recorder.meter(name, Kind::Fault);
        let count_hit = move || meter.count(Count::Started, now());
        let injector = Rc::new(Injector::new(name, settings, route, self.run.seed, count_hit));
        Rc::new(Fault { injector, target, description: settings.describe(), run: self.run.clone() })
    }
}
