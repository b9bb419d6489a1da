//! Runs the scenario's guards on the parts that are modelled.

use std::rc::Rc;

use futures_util::future::{AbortHandle, abortable};
use tipover_clock::spawn;
use tipover_metrics::Kind;
use tipover_reports::EventKind;
use tipover_resilience::{GuardSettings, Guarded, Shared, Shedder, run_guard};
use tipover_scenarios::Scenario;
use tipover_vocab::{RouteId, human};

use crate::cluster::Cluster;
use crate::run::Run;

/// A guard that runs until this is dropped.
pub struct RunningGuard {
    pub settings: GuardSettings,
    task: AbortHandle,
}

struct Target {
    guard: String,
    route: Option<RouteId>,
    shedder: Shared<Shedder>,
    service: Option<Rc<Cluster>>,
    run: Rc<Run>,
}

impl RunningGuard {
    pub fn start(
        run: &Rc<Run>,
        scenario: &Scenario,
        name: &str,
        shedder: Shared<Shedder>,
        service: Option<Rc<Cluster>>,
    ) -> RunningGuard {
        let settings = scenario.guard[name].clone();
        let conditions = [&settings.enter, &settings.exit].map(|text| {
            let trigger = scenario.trigger(text).expect("the guard has passed its check");
            let meter = run.recorder.find(&trigger.part).expect("each part has a meter");
            (trigger, meter)
        });
        let route = settings.route.as_ref().and_then(|route| scenario.route_id(route));
        let target = Target { guard: name.to_owned(), route, shedder, service, run: run.clone() };
        let (guard, task) = abortable(run_guard(
            settings.clone(),
            conditions,
            run.recorder.meter(name, Kind::Guard),
            target,
        ));
        spawn(async { _ = guard.await });
        RunningGuard { settings, task }
    }
}

impl Drop for RunningGuard {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Guarded for Target {
    fn shed(&self, share: f64) {
        self.shedder.lock().set(&self.guard, self.route, share);
    }

    fn scale(&self, workers: Option<u32>) {
        self.service
            .iter()
            .flat_map(|cluster| &cluster.replicas)
            .for_each(|replica| replica.scale(&self.guard, workers));
    }

    fn changed(&self, release: f64) {
        self.run.note(EventKind::Controller, &self.guard, || match release {
            0.0 => "the guard engages".to_owned(),
            1.0 => "the guard lets go".to_owned(),
            share => format!("the guard lets go of {} of its shed", human::share(share)),
        });
    }
}
