//! Toxiproxy's API, reply by reply.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::{Value, json};

use crate::standing::*;
use crate::support::*;

/// Each line is a method, a path and perhaps a body. `{a}` and `{b}` are free addresses, and
/// `{busy}` is one that is taken.
const CONVERSATION: &str = include_str!("conversation.txt");

#[test]
fn every_route_status_and_message() {
    let (proxy, busy) = (Standing::start(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let [a, b] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let places = [("{a}", a), ("{b}", b), ("{busy}", busy.local_addr().unwrap().to_string())];
    let exchange = |line: &str| {
        let filled = places
            .iter()
            .fold(line.to_owned(), |line, (name, address)| line.replace(name, address));
        let words: Vec<_> = filled.splitn(3, ' ').chain([""]).collect();
        let reply = proxy.ask_with(&words[..2].join(" "), &[], words[2]);
        let media_type =
            reply.headers().get("content-type").map_or("-", |value| value.to_str().unwrap());
        let body =
            places.iter().fold(reply.body().replace('\n', "⏎"), |body, (name, address)| {
                body.replace(address, name)
            });
        format!("{line}\n    {} {media_type} {body}\n", reply.status().as_u16())
    };
    insta::assert_snapshot!(CONVERSATION.lines().map(exchange).collect::<String>());
}

#[test]
fn browsers_are_refused_and_every_matched_route_has_a_request_id() {
    let proxy = Standing::start("");
    let id = |line| proxy.ask_with(line, &[], "").headers().get("x-toxiproxy-request-id").cloned();
    assert_ne!(id("GET /version").unwrap(), id("GET /proxies/none").unwrap());
    assert_eq!([id("GET /nothing"), id("PUT /proxies")], [None, None]);
    let browser = proxy.ask_with("GET /version", &[("user-agent", "Mozilla/5.0")], "");
    assert_eq!((browser.status().as_u16(), &**browser.body()), (403, "User agent not allowed\n"));
    assert_eq!(proxy.ask_with("GET /nothing", &[("user-agent", "Mozilla/5.0")], "").status(), 404);
    for header in [("origin", "https://page.example"), ("host", "page.example")] {
        for route in ["POST /reset", "DELETE /tipover/faults"] {
            assert_eq!(proxy.ask_with(route, &[header], "").status(), 403, "{route} {header:?}");
        }
    }
}

#[test]
fn an_oversized_body_is_refused() {
    let proxy = Standing::start("");
    for route in ["POST /populate", "PUT /tipover/faults/f"] {
        let mut stream = connect(proxy.url.trim_start_matches("http://"));
        let size = (1 << 20) + 1;
        write!(
            stream,
            "{route} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {size}\r\n\r\n{}",
            " ".repeat(size)
        )
        .unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
}

#[test]
fn disabling_closes_everything_and_enabling_keeps_the_port_and_the_toxics() {
    let proxy = Standing::start("");
    let address = proxy.to(&echo());
    proxy.toxic("limit_data", 1.0, json!({ "bytes": 8 }));
    let mut open = connect(&address);
    assert!(ping(&mut open).unwrap());
    proxy.ok("PATCH /proxies/p", json!({ "enabled": false }));
    assert_eq!(open.read(&mut [0]).unwrap(), 0);
    assert!(TcpStream::connect(&address).is_err());
    assert_eq!(proxy.ok("POST /proxies/p", json!({ "enabled": true }))["listen"], address);
    let mut open = connect(&address);
    assert!(ping(&mut open).unwrap());
    // The count survives an update.
    proxy.ok("PATCH /proxies/p/toxics/limit_data", json!({ "attributes": { "bytes": 6 } }));
    open.write_all(b"ping").unwrap();
    assert_eq!(std::io::read_to_string(open).unwrap(), "pi");
}

#[test]
fn removing_a_timeout_closes_even_the_connections_that_it_spared() {
    let proxy = Standing::start("");
    let mut open = connect(&proxy.to(&echo()));
    proxy.toxic("timeout", 0.0, json!({}));
    assert!(ping(&mut open).unwrap());
    proxy.ok("POST /reset", Value::Null);
    assert_eq!(open.read(&mut [0]).unwrap(), 0);
}

#[test]
fn under_toxiproxys_name_it_takes_toxiproxys_flags_and_ends_with_0() {
    let folder = Folder::with(&[]);
    let link = folder.path("toxiproxy-server");
    std::os::unix::fs::symlink(TIPOVER, &link).unwrap();
    Ran::of(Command::new(&link).arg("-version").output().unwrap())
        .exits(0)
        .says("toxiproxy-server version 2.13.0");
    let flags = [
        "-host=127.0.0.1",
        "--port",
        "0",
        "-seed",
        "-5",
        "-config=",
        "-runtime-metrics",
        "-proxy-metrics=false",
    ];
    let mut proxy = Standing::of(Command::new(&link).args(flags).env("LOG_LEVEL", "loud"));
    assert!(
        proxy.metric(&["process_open_fds"]) > 3.0
            && !proxy.ask("GET /metrics", "").1.contains("toxiproxy")
    );
    let child = &mut proxy.process.0;
    rustix::process::kill_process(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
    let log = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    let messages: Vec<_> =
        log.lines().map(|line| line.parse::<Value>().unwrap()["message"].take()).collect();
    assert_eq!(messages, ["Unknown LOG_LEVEL", "Starting Toxiproxy HTTP server"]);
}
