//! What an operator can do to a running topology.

use tipover_clock::{Phase, Time, sleep_until};
use tipover_reports::EventKind;
use tipover_scenarios::Scenario;
use tipover_vocab::link_name;

use super::Topology;
use crate::guard::RunningGuard;

impl Topology {
    /// Carries out the scenario's actions at their times, and never returns.
    pub(super) async fn perform_actions(&self, scenario: &Scenario) {
        let starts = scenario.action.values().map(|action| action.span().start);
        let mut times: Vec<Time> =
            starts.chain(scenario.stages.iter().map(|stage| stage.from)).collect();
        times.sort();
        times.dedup();
        for time in times {
            sleep_until(time, Phase::FaultEdge).await;
            scenario
                .stages
                .iter()
                .filter(|stage| stage.from == time)
                .for_each(|stage| self.apply(&stage.scenario));
            for (name, action) in &scenario.action {
                if action.span().start == time {
                    self.note(EventKind::Action, name, action.describe());
                    action
                        .restart
                        .iter()
                        .filter(|_| !self.is_baseline)
                        .for_each(|service| self.restart(service));
                } else if action.span().end == time {
                    self.note(EventKind::Action, name, "is undone".to_owned());
                }
            }
        }
        std::future::pending().await
    }

    pub fn note(&self, kind: EventKind, subject: &str, text: String) {
        self.run.note(kind, subject, || text);
    }

    /// Puts these settings in force. Only what differs starts afresh.
    pub fn apply(&self, scenario: &Scenario) {
        self.connect(scenario);
        for (name, link) in &self.links {
            let (from, to) = name.split_once("->").unwrap_or_default();
            link.update(&scenario.link_settings(from, to));
        }
        self.loads.iter().for_each(|(name, load)| load.update(&scenario.load[name]));
        self.start_guards(scenario);
        self.live.iter().for_each(|live| live.outside.apply(scenario));
    }

    pub fn restart(&self, name: &str) {
        match (self.services.get(name), &self.live) {
            (Some(service), _) => service.replicas.iter().for_each(|replica| replica.restart()),
            (None, live) => live.iter().for_each(|live| live.outside.restart(name)),
        }
    }

    /// Starts those that are new or changed, and stops those that are gone.
    pub(super) fn start_guards(&self, scenario: &Scenario) {
        let mut guards = self.guards.borrow_mut();
        guards.retain(|name, running| scenario.guard.get(name) == Some(&running.settings));
        for (name, guard) in &scenario.guard {
            self.run.recorder.meter(name, tipover_metrics::Kind::Guard);
            let service = self.services.get(&guard.on);
            let link = scenario
                .ends_of(&guard.on)
                .and_then(|(from, to)| self.links.get(&link_name(from, to)));
            // A guard on a real service runs in that service.
            let Some(shedder) =
                service.map(|service| service.shedder()).or(link.map(|link| link.shedder()))
            else {
                continue;
            };
            guards.entry(name.clone()).or_insert_with(|| {
                RunningGuard::start(&self.run, scenario, name, shedder, service.cloned())
            });
        }
    }
}
