//! The values of the placeholders in commands, which are known once a run has its ports.

use std::path::Path;

use indexmap::IndexMap;
use tipover_scenarios::{Scenario, Service};
use tipover_topology::Network;
use tipover_vocab::template;
use url::Url;

use super::LiveOptions;

#[derive(Default)]
pub struct Placeholders(IndexMap<String, String>);

fn get_port(url: &Url) -> String {
    url.port_or_known_default().unwrap_or_default().to_string()
}

impl Placeholders {
    fn new(live: &LiveOptions) -> Placeholders {
        let mut placeholders = Placeholders::default();
        placeholders.add_path("tipover", live.binary.as_deref().unwrap_or(Path::new("tipover")));
        placeholders
    }

    /// A service calls each callee through the proxy of that link.
    pub fn for_service(
        name: &str,
        service: &Service,
        network: &Network,
        live: &LiveOptions,
    ) -> Placeholders {
        let mut placeholders = Placeholders::new(live);
        placeholders.0.insert("port".to_owned(), get_port(network.address_of(name)));
        for callee in service.callees() {
            placeholders.add_address(callee, network.address_for(name, callee));
        }
        placeholders
    }

    /// A fault's commands get each service's own address.
    pub fn for_faults(scenario: &Scenario, network: &Network, live: &LiveOptions) -> Placeholders {
        let mut placeholders = Placeholders::new(live);
        for name in scenario.holders() {
            placeholders.add_address(name, network.address_of(name));
        }
        placeholders
    }

    pub fn add_path(&mut self, name: &str, path: &Path) {
        self.0.insert(name.to_owned(), path.to_string_lossy().into_owned());
    }

    fn add_address(&mut self, name: &str, url: &Url) {
        self.0.insert(name.to_owned(), url.as_str().trim_end_matches('/').to_owned());
        self.0.insert(format!("{name}.host"), url.host_str().unwrap_or_default().to_owned());
        self.0.insert(format!("{name}.port"), get_port(url));
    }

    pub fn fill(&self, text: &str) -> String {
        template::fill(text, |name| self.0.get(name).cloned())
    }
}
