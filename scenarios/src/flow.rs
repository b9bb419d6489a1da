//! What the file alone tells of the traffic on one route, with no faults and no queueing.

use indexmap::IndexMap;
use tipover_vocab::Law;

use crate::{Load, Scenario, Step};

pub struct Flow<'a> {
    pub scenario: &'a Scenario,
    pub route: &'a str,
    /// Each service with the mean seconds that it holds a worker. Callees come before callers.
    pub hold: IndexMap<&'a str, f64>,
}

impl<'a> Flow<'a> {
    /// Fails with the services of a cycle, the first repeated at the end.
    pub fn new(scenario: &'a Scenario, route: &'a str) -> Result<Flow<'a>, Vec<&'a str>> {
        let mut flow = Flow { scenario, route, hold: IndexMap::new() };
        for root in scenario.holders() {
            // A stack of our own, because a chain may be thousands deep.
            let mut path = IndexMap::from([(root.as_str(), flow.callees(root))]);
            while let Some((&service, callees)) = path.last_mut() {
                match callees.find(|callee| !flow.hold.contains_key(callee)) {
                    Some(callee) => match path.get_index_of(callee) {
                        Some(start) => {
                            return Err(path.into_keys().skip(start).chain([callee]).collect());
                        }
                        None => _ = path.insert(callee, flow.callees(callee)),
                    },
                    None => {
                        flow.hold.insert(service, flow.mean_hold(service));
                        path.pop();
                    }
                }
            }
        }
        Ok(flow)
    }

    /// The services that `service` calls, once for each call.
    pub fn callees(&self, service: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let scenario = self.scenario;
        let called = scenario.callee(service).calls_for(self.route).iter().flat_map(Step::callees);
        let exists =
            |to: &&String| scenario.service.contains_key(*to) || scenario.queue.contains_key(*to);
        called
            .chain(scenario.queue.get(service).map(|queue| &queue.consumer))
            .filter(exists)
            .map(String::as_str)
    }

    pub fn loads(&self) -> impl Iterator<Item = (&'a str, &'a Load)> {
        let on_route = |load: &Load| {
            load.route.as_deref().unwrap_or("") == self.route && self.hold.contains_key(&*load.to)
        };
        self.scenario
            .load
            .iter()
            .filter(move |(_, load)| on_route(load))
            .map(|(name, load)| (&**name, load))
    }

    /// Carries a value from the loads down to every service that they reach. `pass` gives what
    /// reaches a callee from a caller, and `join` combines two that meet.
    pub fn spread<T: Clone>(
        &self,
        start: impl Fn(&'a str, &'a Load) -> T,
        mut pass: impl FnMut(&T, &'a str, &'a str) -> T,
        join: impl Fn(&T, &T) -> T,
    ) -> IndexMap<&'a str, T> {
        let mut reached: IndexMap<&str, T> = IndexMap::new();
        let add = |reached: &mut IndexMap<&'a str, T>, callee: &'a str, value: T| {
            reached.entry(callee).and_modify(|old| *old = join(old, &value)).or_insert(value);
        };
        for (name, load) in self.loads() {
            add(&mut reached, &load.to, pass(&start(name, load), name, &load.to));
        }
        for &caller in self.hold.keys().rev() {
            let Some(value) = reached.get(caller).cloned() else { continue };
            for callee in self.callees(caller) {
                add(&mut reached, callee, pass(&value, caller, callee));
            }
        }
        reached
    }

    /// About how many requests a second the users of a closed loop send.
    pub fn closed_rate(&self, load: &Load) -> f64 {
        let think = load.think.map_or(0.0, Law::mean).max(1e-3);
        let users = f64::from(load.users.unwrap_or(0));
        users / (think + self.hold[&*load.to].min(load.timeout().as_secs_f64()))
    }

    fn mean_hold(&self, name: &str) -> f64 {
        let service = self.scenario.callee(name);
        let call = |callee: &String| {
            let tipover_resilience::LinkSettings { timeout, cache, .. } =
                self.scenario.link_settings(name, callee);
            let hold = self.hold.get(&**callee).copied().filter(|_| cache.is_none()).unwrap_or(0.0);
            hold.min(timeout.map_or(f64::INFINITY, |timeout| timeout.as_secs_f64()))
        };
        let step = |step: &Step| step.callees().iter().map(call).fold(0.0, f64::max);
        let calls: f64 = service.calls_for(self.route).iter().map(step).sum();
        service.work_for(self.route).map_or(0.0, Law::mean) + calls
    }
}
