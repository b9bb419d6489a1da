use std::net::{Ipv4Addr, SocketAddr};

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_resilience::LinkSettings;

/// How one service calls another.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Link {
    /// Live: the address at which `tipover proxy` holds this link, such as "127.0.0.1:9001".
    pub listen: Option<String>,
    #[serde(rename = "*")]
    #[schemars(flatten)]
    pub protections: LinkSettings,
}

impl Link {
    /// There is none unless `listen` is an address with a fixed port.
    pub fn address(&self) -> Option<SocketAddr> {
        let text = self.listen.as_ref()?.trim().to_lowercase();
        let address: SocketAddr =
            text.replace("localhost", &Ipv4Addr::LOCALHOST.to_string()).parse().ok()?;
        (address.port() != 0).then_some(address)
    }
}
