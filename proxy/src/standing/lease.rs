//! A run's hold on the links of a standing proxy.

use std::time::Duration;

use http::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tipover_scenarios::Scenario;
use tipover_vocab::human;
use url::Url;

use super::ApiClient;
use super::protocol::{Claim, Grant, HeldLink, LEASE_TIME, Renewal, Report};
use crate::access::Token;

/// An interrupt must be over within two seconds, and a lease runs out by itself.
const RELEASE_TIME: Duration = Duration::from_millis(500);

/// Each error is a sentence.
pub struct Lease {
    proxy: ApiClient,
    label: String,
    path: String,
    pub links: Vec<HeldLink>,
    /// The proxy's routes, by the numbers that its sights give them.
    pub routes: Vec<String>,
}

impl Lease {
    /// Takes the scenario's links that have `listen`.
    pub async fn take(
        url: &Url,
        token: Option<Token>,
        scenario: &Scenario,
        seed: u64,
    ) -> Result<Lease, String> {
        let user = std::env::var("USER").map(|user| format!(" of {user}")).unwrap_or_default();
        let controller = format!("`{}` (process {}{user})", scenario.name, std::process::id());
        let claim = Claim { controller, seed, links: HeldLink::all_of(scenario) };
        let lease = Lease {
            proxy: ApiClient::new(url.clone(), token),
            label: url.origin().ascii_serialization(),
            path: "/tipover/leases".to_owned(),
            links: claim.links.clone(),
            routes: Vec::new(),
        };
        let Grant { id, routes } = lease.ask(Method::POST, &claim, LEASE_TIME).await?;
        Ok(Lease { path: format!("{}/{id}", lease.path), routes, ..lease })
    }

    /// Makes these the faults that are on.
    pub async fn renew(&self, faults: &Renewal) -> Result<Report, String> {
        self.ask(Method::PUT, faults, LEASE_TIME).await
    }

    pub async fn release(&self) {
        _ = self.ask::<Value>(Method::DELETE, &(), RELEASE_TIME).await;
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        body: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, String> {
        let result = self.proxy.send_request(method, &self.path, Some(body), timeout).await;
        result.map_err(|error| {
            format!("The proxy at {} {}.", self.label, human::printable(&error.to_string()))
        })
    }
}
