//! `/metrics`. The counters move while connections are open.

use std::fs;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use rustix::time::{ClockId, clock_gettime};

use super::Proxies;
use super::proxy::Proxy;

/// Which series are wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Metrics {
    pub of_proxies: bool,
    pub of_process: bool,
}

type Labels = Vec<(&'static str, String)>;

impl Metrics {
    pub(super) fn page(self, proxies: &Proxies) -> String {
        let (mut registry, mut text) = (Registry::default(), String::new());
        if self.of_proxies {
            of_proxies(registry.sub_registry_with_prefix("toxiproxy_proxy"), proxies);
        }
        if self.of_process {
            of_process(registry.sub_registry_with_prefix("process"));
        }
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("writing to memory cannot fail");
        text
    }
}

fn of_proxies(registry: &mut Registry, proxies: &Proxies) {
    let [received, sent, connections] = [(); 3].map(|()| Family::<Labels, Counter>::default());
    let open = Family::<Labels, Gauge<u64, AtomicU64>>::default();
    for Proxy { name, listen, upstream, counters, .. } in proxies.all.borrow().values() {
        let labels = [("listener", &listen.shown), ("proxy", name), ("upstream", upstream)];
        let labels = labels.map(|(key, value)| (key, value.clone())).to_vec();
        connections.get_or_create(&labels).inc_by(counters.connections.get());
        open.get_or_create(&labels).set(counters.open.get());
        for (way, direction) in ["upstream", "downstream"].into_iter().enumerate() {
            let labels = [vec![("direction", direction.to_owned())], labels.clone()].concat();
            received.get_or_create(&labels).inc_by(counters.received[way].get());
            sent.get_or_create(&labels).inc_by(counters.sent[way].get());
        }
    }
    registry.register("received_bytes", "Bytes read, before the toxics", received);
    registry.register("sent_bytes", "Bytes written, after the toxics", sent);
    registry.register("connections", "Connections accepted", connections);
    registry.register("open_connections", "Connections that are open", open);
}

fn of_process(registry: &mut Registry) {
    let cpu = clock_gettime(ClockId::ProcessCPUTime);
    let cpu = ConstCounter::new(cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9);
    registry.register("cpu_seconds", "CPU time, the kernel's part included", cpu);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok());
    let memory = ConstGauge::new(kilobytes.unwrap_or(0i64) * 1024);
    registry.register("resident_memory_bytes", "Memory in use", memory);
    let descriptors = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    registry.register("open_fds", "Open file descriptors", ConstGauge::new(descriptors as i64));
}
