//! Toxiproxy's API, so that tests written against its clients run unchanged.

mod config;
mod input;
mod kinds;
mod metrics;
mod proxies;
mod proxy;
mod routes;
mod toxic;

pub use metrics::Metrics;
pub use proxies::Proxies;
pub use routes::{Route, answer};

/// The version whose behaviour this has. Clients choose their verbs by it.
pub const VERSION: &str = "2.13.0";

/// An error as the API tells it.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Refusal {
        Refusal { status, message: message.into() }
    }

    fn bad_body(cause: impl std::fmt::Display) -> Refusal {
        Refusal::new(400, format!("bad request body: {cause}"))
    }
}
