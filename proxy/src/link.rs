//! The proxy of one link of a scenario, as HTTP or as TCP.

use std::rc::Rc;

use tipover_clock::spawn;
use tipover_faults::Exposure;
use tipover_scenarios::{RouteTable, Scenario};
use tokio::net::TcpListener;
use url::Url;

use crate::availability::Availability;
use crate::http::{HostPolicy, HttpProxy, Passage, Upstream};
use crate::listener::Listener;
use crate::{Alarm, Witness, tcp};

pub struct LinkProxy<'a> {
    pub scenario: &'a Scenario,
    pub callee: &'a str,
    /// The callee's address.
    pub upstream: Url,
    /// Whether the callee may not be running, so that it is probed before the first caller comes.
    pub probes_at_start: bool,
    pub exposures: Vec<Rc<Exposure>>,
    pub witness: Rc<dyn Witness>,
    pub alarm: Alarm,
}

impl LinkProxy<'_> {
    /// Serves in the background until the thread's run ends.
    pub fn start(self, socket: TcpListener) {
        let LinkProxy { scenario, callee, upstream, probes_at_start, exposures, witness, alarm } =
            self;
        let listener = Listener::new(socket, alarm.clone());
        if probes_at_start {
            listener.upstream_refusal.notify_one();
        }
        spawn(
            Availability::new(listener.clone(), upstream.clone(), &exposures, witness.clone())
                .follow_upstream(),
        );
        let service = scenario.callee(callee);
        if service.is_tcp() {
            return spawn(tcp::forward(listener, upstream, exposures, witness));
        }
        let passage =
            Passage { host_policy: HostPolicy::for_proxy(service, &upstream), exposures, witness };
        // A stub never closes an idle connection, so each of its resets is a fault to pass on.
        let upstream = Upstream::for_proxy(upstream, alarm, service.is_real());
        spawn(
            HttpProxy { passage, upstream, routes: RouteTable::new(scenario, service) }
                .serve(listener),
        );
    }
}
