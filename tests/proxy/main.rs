//! Runs `tipover proxy` and talks to it over loopback.

mod api;
mod attach;
mod clients;
mod defects;
mod descriptors;
mod differential;
mod integrity;
#[path = "../live/servers.rs"]
pub mod servers;
mod standing;
#[path = "../cli/support.rs"]
pub mod support;
mod toxiproxy_cli;
