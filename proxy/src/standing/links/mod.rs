//! The links of a scenario that the proxy holds, who controls each, and the faults on them.

mod leases;

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::{Value, json};
use tipover_clock::{Time, now, sleep, spawn};
use tipover_faults::{Exposure, Injector};
use tipover_scenarios::{GivenFault, Scenario};

use super::protocol::{HeldLink, Report};
use super::{Level, Log};
use crate::socket::cause;
use crate::toxiproxy::Refusal;
use crate::{LinkProxy, Sight, listen};
use leases::Lease;

const MOST_FAULTS: usize = 1_000;

pub struct Links {
    scenario: Scenario,
    links: IndexMap<String, Link>,
    /// The faults that were put on one by one.
    faults: RefCell<Faults>,
    leases: RefCell<IndexMap<String, Lease>>,
    seed: u64,
    log: Log,
}

struct Link {
    held: HeldLink,
    callee: String,
    exposure: Rc<Exposure>,
    /// The report of the lease that has it, and its place in that lease.
    reader: Rc<RefCell<Option<Reader>>>,
}

type Reader = (Rc<RefCell<Report>>, usize);
type Faults = IndexMap<String, Fault>;

/// It is on until dropped.
struct Fault {
    given: GivenFault,
    table: Value,
    injector: Rc<Injector>,
    exposures: Vec<Rc<Exposure>>,
    hits: Rc<std::cell::Cell<u64>>,
}

impl Fault {
    fn switch(&self, on: bool) {
        self.injector.switch(on);
        self.exposures.iter().for_each(|exposure| exposure.switch(&self.injector, on));
    }

    fn is_on(&self, link: &Link) -> bool {
        self.exposures.iter().any(|exposure| Rc::ptr_eq(exposure, &link.exposure))
    }

    fn to_json(&self) -> Value {
        let (name, does) = (&self.injector.name, self.given.settings.describe());
        json!({ "name": name, "does": does, "hits": self.hits.get(), "settings": self.given.shown })
    }
}

impl Drop for Fault {
    fn drop(&mut self) {
        self.switch(false);
    }
}

impl Links {
    pub fn open(scenario: Scenario, seed: u64, log: Log) -> Result<Rc<Links>, String> {
        let mut links = IndexMap::new();
        for (held, (_, callee, address)) in
            HeldLink::all_of(&scenario).into_iter().zip(scenario.held_links())
        {
            let listener = listen(address).map_err(|error| {
                format!("`{}` cannot listen on {address}: {}", held.name, cause(&error))
            })?;
            let link = Link {
                held,
                callee: callee.to_owned(),
                exposure: Rc::default(),
                reader: Rc::default(),
            };
            let reader = link.reader.clone();
            let witness = move |at: Time, sight: Sight| {
                if let Some((report, place)) = &*reader.borrow() {
                    report.borrow_mut().sights.push((*place, at.nanos(), sight));
                }
            };
            let url = scenario.callee(callee).url_on(0).expect("a held link's callee has a URL");
            let proxy = LinkProxy {
                scenario: &scenario,
                callee,
                upstream: url,
                probes_at_start: true,
                exposures: vec![link.exposure.clone()],
                witness: Rc::new(witness),
                alarm: log.alarm(),
            };
            proxy.start(listener);
            links.insert(link.held.name.clone(), link);
        }
        let (faults, leases) = Default::default();
        Ok(Rc::new(Links { scenario, links, faults, leases, seed, log }))
    }

    pub fn describe(&self) -> Vec<HeldLink> {
        self.links.values().map(|link| link.held.clone()).collect()
    }

    pub fn links_json(&self) -> Value {
        let with_controller = |link: &Link| {
            let mut shown = json!(link.held);
            shown["controller"] = self.controller_of(link).into();
            shown
        };
        self.links.values().map(with_controller).collect()
    }

    pub fn faults_json(&self) -> Vec<Value> {
        let (own, leases) = (self.faults.borrow(), self.leases.borrow());
        own.values()
            .chain(leases.values().flat_map(|lease| lease.faults.values()))
            .map(Fault::to_json)
            .collect()
    }

    fn controller_of(&self, link: &Link) -> Option<String> {
        let leases = self.leases.borrow();
        let holder = leases.values().find(|lease| lease.claim.links.contains(&link.held));
        holder.map(|lease| lease.claim.controller.clone())
    }

    fn check_is_free(&self, link: &Link) -> Result<(), Refusal> {
        let taken =
            |other| Refusal::new(409, format!("`{}` is controlled by {other}", link.held.name));
        self.controller_of(link).map(taken).map_or(Ok(()), Err)
    }

    /// A fault that is not on yet. A lease's fault reaches only that lease's links.
    fn fault(&self, name: &str, table: Value, lease: Option<&Lease>) -> Result<Fault, Refusal> {
        let given = self
            .scenario
            .fault_for_proxy(name, &table)
            .map_err(|errors| Refusal::new(400, errors.plainly()))?;
        let on = &given.settings.on;
        let is_ours =
            |link: &&Link| lease.is_none_or(|lease| lease.claim.links.contains(&link.held));
        let links = self
            .links
            .values()
            .filter(|link| link.held.name == *on || link.callee == *on)
            .filter(is_ours);
        let exposures: Vec<_> = links.map(|link| link.exposure.clone()).collect();
        if exposures.is_empty() {
            return Err(Refusal::new(
                400,
                format!("the proxy holds no link that is, or leads to, `{on}`"),
            ));
        }
        let (hits, report) = (
            Rc::new(std::cell::Cell::new(0)),
            lease.map(|lease| (name.to_owned(), lease.report.clone())),
        );
        let counted = hits.clone();
        let count_hit = move || {
            counted.update(|hits| hits + 1);
            report.iter().for_each(|(name, report)| {
                report.borrow_mut().hits.push((name.clone(), now().nanos()))
            });
        };
        let route = given.settings.route.as_ref().and_then(|route| self.scenario.route_id(route));
        let seed = lease.map_or(self.seed, |lease| lease.claim.seed);
        let injector = Rc::new(Injector::new(name, &given.settings, route, seed, count_hit));
        Ok(Fault { given, table, injector, exposures, hits })
    }

    /// Adds a fault or takes the place of the one with this name. Says whether it is new.
    pub fn put(self: &Rc<Links>, name: &str, table: Value) -> Result<(bool, Value), Refusal> {
        let fault = self.fault(name, table, None)?;
        self.links
            .values()
            .filter(|link| fault.is_on(link))
            .try_for_each(|link| self.check_is_free(link))?;
        let mut faults = self.faults.borrow_mut();
        if faults.len() >= MOST_FAULTS && !faults.contains_key(name) {
            return Err(Refusal::new(400, format!("there can be at most {MOST_FAULTS} faults")));
        }
        fault.switch(true);
        if let Some(lasts) = fault.given.settings.lasts {
            let (links, injector) = (self.clone(), fault.injector.clone());
            spawn(async move {
                tokio::select! {
                    biased;
                    () = injector.lifted() => {}
                    () = sleep(*lasts) => drop(links.lift(&injector.name)),
                }
            });
        }
        let shown = fault.to_json();
        self.log.say(Level::Info, "Started fault", json!({ "name": name, "does": shown["does"] }));
        Ok((faults.insert(name.to_owned(), fault).is_none(), shown))
    }

    pub fn lift(&self, name: &str) -> Result<(), Refusal> {
        if let Some(lease) =
            self.leases.borrow().values().find(|lease| lease.faults.contains_key(name))
            && !self.faults.borrow().contains_key(name)
        {
            return Err(Refusal::new(
                409,
                format!("`{name}` belongs to {}", lease.claim.controller),
            ));
        }
        self.faults
            .borrow_mut()
            .shift_remove(name)
            .ok_or(Refusal::new(404, format!("there is no fault `{name}`")))?;
        self.log.say(Level::Info, "Lifted fault", json!({ "name": name }));
        Ok(())
    }

    /// Ends the leases too, or their controllers would put their faults on again.
    pub fn lift_all(&self) {
        self.faults.take();
        self.end_leases("all faults were lifted", |_, _| true);
    }
}
