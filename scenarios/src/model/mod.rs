//! A scenario, with every layer merged.

mod action;
mod http;
mod link;
mod load;
mod probe;
mod queue;
mod service;

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_faults::{FaultSettings, Site};
use tipover_resilience::{GuardSettings, LinkSettings};
use tipover_vocab::{Mode, Period, RouteId, Share, link_name};

pub use action::{Action, Stage};
pub(crate) use http::check_path;
pub use http::{HostHeader, ReplyCheck, Request, StubReply};
pub use link::Link;
pub use load::{Arrivals, Keys, Load, Rate};
pub use probe::{Probe, ReadAs};
pub use queue::{Batch, Queue, Redrive};
pub use service::{Route, Service, Step};

use crate::source::Origin;
use crate::{Expectation, Secrets};

/// A system, what happens to it, and what is expected of it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scenario {
    /// Default: the file's name without `.toml`.
    pub name: String,
    pub description: Option<String>,
    /// Required. Load stops then, and open requests get 30 s more.
    pub duration: Period,
    /// Load runs this long before time 0, outside every window.
    pub warmup: Period,
    /// Default 1.
    pub seed: Option<u64>,
    /// The only mode in which this scenario may run.
    pub mode: Option<Mode>,
    pub healthy: Healthy,
    /// Callers from outside, by name.
    pub load: IndexMap<String, Load>,
    pub service: IndexMap<String, Service>,
    /// By caller, then by callee.
    pub link: IndexMap<String, IndexMap<String, Link>>,
    pub queue: IndexMap<String, Queue>,
    pub fault: IndexMap<String, FaultSettings>,
    pub guard: IndexMap<String, GuardSettings>,
    pub action: IndexMap<String, Action>,
    pub probe: IndexMap<String, Probe>,
    /// "what it means" = "SUBJECT.METRIC OP VALUE for 5s". One that holds ends the run.
    pub stop: IndexMap<String, String>,

    #[serde(skip)]
    pub variant: String,
    #[serde(skip)]
    pub expectations: Vec<Expectation>,
    /// The settings after each edge of an action, in order.
    #[serde(skip)]
    pub stages: Vec<Stage>,
    #[serde(skip)]
    pub(crate) origin: Option<Arc<Origin>>,
    /// The routes at the start of the run. A stage keeps them, so that no action changes an id.
    #[serde(skip)]
    pub(crate) route_names: Vec<String>,
    #[serde(skip)]
    pub secrets: Secrets,
    /// The merged settings as they were written, with credentials hidden.
    #[serde(skip)]
    pub resolved: serde_json::Value,
    /// The same with nothing hidden, for the proxy that a run is attached to.
    #[serde(skip)]
    pub(crate) unhidden: serde_json::Value,
}

/// What counts as healthy.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Healthy {
    /// The share of requests that must be `ok` with no fault. Default 95%.
    pub ok: Share,
    /// A slower request is not good. Default: twice the baseline's `ok_p99`.
    pub latency: Option<Period>,
}

impl Default for Healthy {
    fn default() -> Healthy {
        Healthy { ok: Share::new(0.95), latency: None }
    }
}

impl Scenario {
    pub const BASE: &str = "base";

    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(1)
    }

    /// A stage has no faults of its own.
    pub fn with_faults_of(self, whole: Scenario) -> Scenario {
        Scenario { fault: whole.fault, unhidden: whole.unhidden, ..self }
    }

    /// Fills in what follows from `observe` and `listen`.
    pub(crate) fn infer(&mut self) {
        for load in self.load.values_mut().filter(|load| load.to.is_empty()) {
            load.observe = load.observe.as_deref().map(tipover_vocab::close_arrows);
            load.to.extend(load.observe.iter().filter_map(|link| link.rsplit("->").next()));
        }
        for (name, service) in &mut self.service {
            let is_held =
                self.link.get(name).into_iter().flatten().any(|(_, link)| link.listen.is_some());
            service.is_outside = is_held && !service.is_real();
        }
        self.select_load_routes();
    }

    /// The links that a standing proxy holds, as caller, callee and the address that it listens on.
    pub fn held_links(&self) -> impl Iterator<Item = (&str, &str, SocketAddr)> {
        let all = self
            .link
            .iter()
            .flat_map(|(from, links)| links.iter().map(move |(to, link)| (from, to, link)));
        all.filter_map(|(from, to, link)| Some((from.as_str(), to.as_str(), link.address()?)))
    }

    /// Whether this service, or the one that this link leads to, is not HTTP.
    pub fn is_tcp(&self, part: &str) -> bool {
        self.callee(self.ends_of(part).map_or(part, |(_, to)| to)).is_tcp()
    }

    /// Every link that something calls, as caller and callee. A load that sends is a caller too.
    pub fn links(&self) -> Vec<(&str, &str)> {
        let senders = self.load.iter().filter(|(_, load)| load.observe.is_none());
        let of_loads = senders.map(|(name, load)| (name.as_str(), load.to.as_str()));
        let of_services = (self.service.iter())
            .flat_map(|(name, service)| service.callees().into_iter().map(move |to| (&**name, to)));
        let of_queues =
            self.queue.iter().map(|(name, queue)| (name.as_str(), queue.consumer.as_str()));
        of_loads.chain(of_services).chain(of_queues).collect()
    }

    /// The service of this name or, for a queue, one with no settings.
    pub fn callee(&self, name: &str) -> &Service {
        static BLANK: LazyLock<Service> = LazyLock::new(Service::default);
        self.service.get(name).unwrap_or(&BLANK)
    }

    /// The caller and callee of the link called `name`, or of the link that a load uses or observes.
    pub fn ends_of<'a>(&'a self, name: &'a str) -> Option<(&'a str, &'a str)> {
        let Some((caller, callee)) = name.split_once("->") else {
            let load = self.load.get(name)?;
            return match &load.observe {
                Some(link) => self.ends_of(link.contains("->").then_some(link)?),
                None => Some((name, &load.to)),
            };
        };
        let called = match self.load.get(caller) {
            Some(load) => load.to == callee && load.observe.is_none(),
            None if self.queue.contains_key(caller) => self.queue[caller].consumer == callee,
            None => self.service.get(caller)?.callees().contains(callee),
        };
        called.then_some((caller, callee))
    }

    pub fn link_settings(&self, caller: &str, callee: &str) -> LinkSettings {
        match self.load.get(caller) {
            Some(load) => LinkSettings { timeout: Some(load.timeout()), ..load.link.clone() },
            // A queue keeps its own timeout, but stays on the line to learn whether the work was done.
            None if self.queue.contains_key(caller) => LinkSettings {
                timeout: Some(Period(*self.queue[caller].timeout() * 10)),
                ..LinkSettings::default()
            },
            None => {
                let link = self.link.get(caller).and_then(|to| to.get(callee));
                link.map(|link| link.protections.clone()).unwrap_or_default()
            }
        }
    }

    pub fn site_of(&self, name: &str) -> Option<Site> {
        if self.service.contains_key(name) {
            Some(Site::Service)
        } else if self.queue.contains_key(name) {
            Some(Site::Queue)
        } else if self.load.contains_key(name) {
            Some(Site::Load)
        } else {
            self.ends_of(name).map(|_| Site::Link)
        }
    }

    /// The names of all loads, services and links between services.
    pub fn site_names(&self) -> Vec<String> {
        let links = self.links().into_iter().filter(|(caller, _)| !self.load.contains_key(*caller));
        let links = links.map(|(caller, callee)| link_name(caller, callee));
        self.load.keys().chain(self.holders()).cloned().chain(links).collect()
    }

    /// Every route's name, at the index of its [`RouteId`]. The first is blank: no route.
    pub fn routes(&self) -> IndexSet<&str> {
        let of_loads = self.load.values().filter_map(|load| load.route.as_deref());
        let of_services = self.service.values().flat_map(|service| service.route.keys());
        let initial = self.route_names.iter().map(String::as_str);
        [""].into_iter()
            .chain(initial)
            .chain(of_loads)
            .chain(of_services.map(String::as_str))
            .collect()
    }

    pub fn route_id(&self, name: &str) -> Option<RouteId> {
        self.routes().get_index_of(name).map(|index| RouteId(index as u16))
    }

    /// The parts that can be called, and in which a backlog can build up.
    pub fn holders(&self) -> impl Iterator<Item = &String> {
        self.service.keys().chain(self.queue.keys())
    }

    /// The settings at the start, and after each edge of an action.
    pub fn all_stages(&self) -> impl Iterator<Item = &Scenario> {
        [self].into_iter().chain(self.stages.iter().map(|stage| &stage.scenario))
    }

    /// The real service that a service, a link or a guard is part of, if any.
    pub fn real_owner<'a>(&'a self, part: &'a str) -> Option<&'a str> {
        let part = self.guard.get(part).map_or(part, |guard| &guard.on);
        let owner = part.split_once("->").map_or(part, |(caller, _)| caller);
        self.service.get(owner).is_some_and(Service::is_real).then_some(owner)
    }

    /// Whether a live run would reach a server that it did not start.
    pub fn reaches_running_server(&self) -> bool {
        self.service.values().any(|service| service.is_real() && service.command.is_none())
    }

    /// The faults that have a start time.
    pub fn scheduled_faults(&self) -> impl Iterator<Item = (&String, &FaultSettings)> {
        self.fault.iter().filter(|(_, fault)| fault.at.is_some())
    }
}
