//! Clients that leave must not use up the proxy's descriptors, and traffic must not starve its API.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::standing::*;
use crate::support::*;

/// A proxy with 128 descriptors, its address, and an upstream that accepts only when asked to.
fn start_proxy() -> (Standing, String, TcpListener) {
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Standing::of(
        Command::new("sh").args(["-c", &format!("ulimit -n 128; exec '{TIPOVER}' proxy -port 0")]),
    );
    let address = proxy.to(&upstream.local_addr().unwrap().to_string());
    (proxy, address, upstream)
}

fn count_descriptors(proxy: &Standing) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", proxy.process.0.id())).unwrap().count()
}

#[test]
fn closed_clients_of_a_silent_upstream_are_released_and_a_half_closed_one_is_not() {
    let (proxy, address, upstream) = start_proxy();
    let mut half_closed = connect(&address);
    half_closed.shutdown(Shutdown::Write).unwrap();
    let (mut server, _) = upstream.accept().unwrap();
    let initial_count = count_descriptors(&proxy);
    let mut silent_servers = Vec::new();
    for _ in 0..20 {
        connect(&address).write_all(b"PING").unwrap();
        silent_servers.push(upstream.accept().unwrap());
    }
    eventually("the descriptors are released", || count_descriptors(&proxy) <= initial_count + 1);
    std::thread::sleep(Duration::from_millis(1500));
    server.write_all(b"late").unwrap();
    drop(server);
    let mut response = String::new();
    half_closed.read_to_string(&mut response).unwrap();
    assert_eq!(response, "late");
}

#[test]
fn api_answers_while_traffic_holds_every_other_descriptor() {
    let (proxy, address, _upstream) = start_proxy();
    let _clients: Vec<_> = (0..100).map(|_| connect(&address)).collect();
    eventually("the proxy is at its limit", || count_descriptors(&proxy) >= 110);
    proxy.ok("POST /reset", Value::Null);
    assert!(count_descriptors(&proxy) < 120);
}
