//! Runs the binary against real processes and sockets, all on loopback.

mod both_modes;
mod examples;
mod process_trees;
mod processes;
mod reference_app;
mod replies;
mod requests;
mod safety;
mod scraping;
mod servers;
#[path = "../cli/support.rs"]
pub mod support;
mod verdicts;
