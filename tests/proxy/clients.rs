//! Toxiproxy's published clients, unmodified.

use std::process::Command;

use crate::standing::*;
use crate::support::*;

fn drive(program: &str, script: &str) -> Ran {
    let proxy = Standing::start("");
    let mut command = Command::new(program);
    command
        .arg(script)
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("API", &proxy.url)
        .env("ECHO", echo());
    Ran::of(command.env("NO_PROXY", "*").output().unwrap()).exits(0)
}

#[test]
fn the_python_client_sees_each_toxic_act() {
    drive(
        concat!(env!("CARGO_MANIFEST_DIR"), "/target/venv/bin/python"),
        "tests/proxy/python_client.py",
    )
    .says("Ran 11 tests");
}

#[test]
fn the_node_client_sees_each_toxic_act() {
    drive("node", "tests/proxy/node-client.mjs").says("pass 9");
}
