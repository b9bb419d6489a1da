//! The sockets of a live run: stubs for modelled services, and a way to each service with faults on it.

mod attachment;
mod canned;
mod checks;
mod encoding;
mod intake;
mod ledger;
mod remote;
mod request;
mod responses;
mod stub;

use std::cell::RefCell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;

use indexmap::IndexMap;
use tipover_clock::spawn;
use tipover_faults::{Exposure, Upset};
use tipover_proxy::http::{HostPolicy, Passage, Upstream};
use tipover_proxy::{Alarm, LinkProxy, listen};
use tipover_scenarios::{RouteTable, Scenario, hosts};
use tipover_vocab::link_name;
use tokio::net::TcpListener;
use url::Url;

pub use attachment::Attachment;
pub(crate) use canned::Canned;
pub(crate) use ledger::Ledger;
pub(crate) use remote::Remote;
pub(crate) use request::Template;
pub(crate) use responses::ResponseMonitor;

use crate::Halt;
use crate::cluster::Cluster;
use crate::queue::Queue;
use crate::run::Run;

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// Does what only the owner of the real processes can.
pub trait Outside {
    /// `on` is the part that the fault names. Returns whether the effect reached it.
    fn upset(&self, fault: &str, on: &str, upset: &Upset, begins: bool) -> bool;

    fn restart(&self, service: &str);

    /// Tells the real services of new settings.
    fn apply(&self, scenario: &Scenario);
}

/// Where everything in a live run listens.
pub struct Network {
    /// By service: its stub's address, or the real one's.
    services: IndexMap<String, Url>,
    /// By link out of a real service: its proxy's address.
    proxies: IndexMap<String, Url>,
    /// By service or link, until they are served.
    listeners: RefCell<IndexMap<String, TcpListener>>,
    /// By service: the faults that the ways to it apply.
    pub(crate) doors: IndexMap<String, Rc<Exposure>>,
}

impl Network {
    /// Takes free ports on loopback. Every address that a run connects to comes from here, so this
    /// refuses a host beyond loopback that is not among `allowed_hosts`.
    pub fn bind(scenario: &Scenario, allowed_hosts: &[String]) -> io::Result<Network> {
        let mut listeners = IndexMap::new();
        let mut bind = |name: &str| -> io::Result<u16> {
            let listener = listen(ANY_PORT)?;
            let port = listener.local_addr()?.port();
            listeners.insert(name.to_owned(), listener);
            Ok(port)
        };

        let (mut services, mut proxies) = (IndexMap::new(), IndexMap::new());
        for (name, service) in scenario.holders().map(|name| (name, scenario.callee(name))) {
            let url = hosts::resolve_url(service, bind(name)?, allowed_hosts).map_err(|error| {
                io::Error::other(format!("cannot connect to `{name}`: {error}"))
            })?;
            services.insert(name.clone(), url);
            for to in service.callees().into_iter().filter(|_| service.is_real()) {
                let link = link_name(name, to);
                let address =
                    match scenario.held_links().find(|held| (held.0, held.1) == (name, to)) {
                        Some((.., address)) => address,
                        None => (Ipv4Addr::LOCALHOST, bind(&link)?).into(),
                    };
                let scheme = if scenario.callee(to).is_tcp() { "tcp" } else { "http" };
                proxies.insert(
                    link,
                    format!("{scheme}://{address}").parse().map_err(io::Error::other)?,
                );
            }
        }
        let doors = scenario.holders().map(|name| (name.clone(), Rc::default())).collect();
        Ok(Network { services, proxies, listeners: RefCell::new(listeners), doors })
    }

    pub fn address_of(&self, service: &str) -> &Url {
        &self.services[service]
    }

    /// Where a real caller must call a callee.
    pub fn address_for(&self, caller: &str, callee: &str) -> &Url {
        &self.proxies[&link_name(caller, callee)]
    }

    /// Lets go of the port that was held for a real service.
    pub fn release_port(&self, service: &str) {
        self.take_listener(service);
    }

    /// While `service` is down, the proxies of the links to it refuse connections.
    pub fn set_down(&self, service: &str, is_down: bool) {
        self.doors[service].set_down(is_down);
    }

    fn take_listener(&self, name: &str) -> Option<TcpListener> {
        self.listeners.borrow_mut().swap_remove(name)
    }

    pub(crate) fn serve_stub(
        &self,
        run: &Rc<Run>,
        scenario: &Scenario,
        name: &str,
        service: Rc<Cluster>,
    ) {
        let listener = self.take_listener(name).expect("each service has a listener");
        match stub::Stub::new(run, scenario, name, service) {
            Ok(stub) => spawn(stub.serve(listener, alarm(run))),
            Err(error) => {
                run.halt(Halt::Broken(format!("The reply of `{name}` cannot be read: {error}.")))
            }
        }
    }

    pub(crate) fn serve_queue(
        &self,
        run: &Rc<Run>,
        scenario: &Scenario,
        name: &str,
        queue: Rc<Queue>,
    ) {
        let listener = self.take_listener(name).expect("each queue has a listener");
        spawn(intake::take_messages(
            listener,
            alarm(run),
            queue,
            RouteTable::new(scenario, scenario.callee(name)),
        ));
    }

    /// Serves a link out of a real service, unless a standing proxy does.
    pub(crate) fn serve_proxy(
        &self,
        run: &Rc<Run>,
        scenario: &Scenario,
        (from, to): (&str, &str),
        exposure: Rc<Exposure>,
        ledger: Rc<Ledger>,
    ) {
        let Some(listener) = self.take_listener(&link_name(from, to)) else { return };
        let exposures = vec![exposure, self.doors[to].clone()];
        let upstream = self.services[to].clone();
        let proxy = LinkProxy {
            scenario,
            callee: to,
            upstream,
            probes_at_start: false,
            exposures,
            witness: ledger,
            alarm: alarm(run),
        };
        proxy.start(listener);
    }

    /// Our own callers' way to a service, past the faults of one link.
    pub(crate) fn create_client(
        &self,
        run: &Rc<Run>,
        scenario: &Scenario,
        to: &str,
        exposure: Rc<Exposure>,
        ledger: Rc<Ledger>,
    ) -> (Passage, Upstream) {
        let url = &self.services[to];
        let host_policy = HostPolicy::for_own_requests(scenario.callee(to), url);
        let passage = Passage {
            host_policy,
            exposures: vec![exposure, self.doors[to].clone()],
            witness: ledger,
        };
        (passage, Upstream::new(url.clone(), alarm(run)))
    }
}

pub(crate) fn alarm(run: &Rc<Run>) -> Alarm {
    let run = run.clone();
    Alarm::new(move |error| {
        let advice = "That says nothing about the target: raise `ulimit -n`, or send less load";
        run.halt(Halt::Broken(format!(
            "Tipover itself ran out of file descriptors or ports: {error}. {advice}."
        )));
    })
}
