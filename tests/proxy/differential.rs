//! Runs the suites in `tests/differential`, which compare real clients and servers with and without the proxy.

use std::process::Command;

use crate::support::*;

fn run_suite(module: &str) {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut command = Command::new(format!("{root}/target/venv/bin/python"));
    command
        .args(["-B", "-m", "unittest", module])
        .current_dir(format!("{root}/tests/differential"));
    // Debian installs nginx and HAProxy outside an ordinary user's path.
    command.env("TIPOVER", TIPOVER).env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin");
    Ran::of(command.output().unwrap()).exits(0).says("OK");
}

#[test]
fn http_is_the_same_through_the_proxy() {
    run_suite("test_http");
}

#[test]
fn grpc_is_the_same_through_the_proxy() {
    run_suite("test_grpc");
}

#[test]
fn outages_look_like_real_ones() {
    run_suite("test_outages");
}
