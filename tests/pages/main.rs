//! Drives the report and the console in Chromium, and the console's server by itself.

mod commands;
mod server;
#[path = "../live/servers.rs"]
pub mod servers;
#[path = "../proxy/standing.rs"]
pub mod standing;
#[path = "../cli/support.rs"]
pub mod support;

use std::process::Command;

use support::*;

/// Runs one of the scripts beside this file, in an empty folder.
fn in_browser(script: &str) -> Ran {
    let (folder, mut node) = (Folder::with(&[]), Command::new("node"));
    node.arg(format!("{}/tests/pages/{script}.mjs", env!("CARGO_MANIFEST_DIR")));
    Ran::of(node.current_dir(folder.path("")).env("TIPOVER", TIPOVER).output().unwrap()).exits(0)
}

#[test]
fn a_day_tips_over_heals_and_replays_to_the_same_verdict() {
    in_browser("day").says("the replay is healthy");
}

#[test]
fn console_reports_a_lost_connection_and_ignores_double_and_late_clicks() {
    in_browser("connection").says("each click counted once");
}

#[test]
fn a_lesson_is_explained_from_the_learners_own_run() {
    in_browser("lesson").says("both steps were explained");
}

#[test]
fn the_report_draws_every_kind_of_result_and_keeps_text_as_text() {
    in_browser("report").says("all reports were drawn");
}

#[test]
fn report_fits_large_topologies_and_opens_on_the_failure() {
    in_browser("large-report").says("large and failed reports were drawn");
}

#[test]
fn another_host_can_watch_a_console_and_use_a_proxy_only_with_a_token() {
    let (directory, mut command) = (Folder::with(&[]), Command::new("unshare"));
    command.args(["--user", "--map-root-user", "--net", "node"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pages/remote.mjs"));
    command.current_dir(directory.path("")).env("TIPOVER", TIPOVER);
    Ran::of(command.output().unwrap()).exits(0).says("both servers required a token");
}
