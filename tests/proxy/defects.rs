//! Toxiproxy's known defects, each shown absent.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::standing::*;
use crate::support::*;

/// Waits until the proxy has stopped reading from the upstream, and gives how much it has read.
fn wait_until_stalled(proxy: &Standing) -> f64 {
    let mut last = 0.0;
    eventually("the stream stalls", || {
        std::thread::sleep(Duration::from_millis(300));
        let now = proxy.metric(&["received_bytes", "downstream"]);
        std::mem::replace(&mut last, now) == now && now > 0.0
    });
    last
}

#[test]
fn a_stalled_reader_locks_nothing_up_and_holds_bounded_memory() {
    let proxy = Standing::start("-proxy-metrics");
    let address = proxy.to(&firehose());
    proxy.toxic("latency", 1.0, json!({ "latency": 600_000 }));
    let (before, mut stalled) = (proxy.megabytes(), connect(&address));
    assert!(wait_until_stalled(&proxy) < 4.5e6);
    proxy.ok("DELETE /proxies/p/toxics/latency", Value::Null);
    wait_until_stalled(&proxy);
    for _ in 0..20 {
        proxy.toxic("slicer", 1.0, json!({ "average_size": 1 }));
        proxy.toxic("latency", 1.0, json!({ "latency": 1 }));
        assert_eq!(proxy.ok("GET /proxies", Value::Null)["p"]["toxics"][1]["type"], "latency");
        proxy.ok("POST /reset", Value::Null);
    }
    assert!(proxy.megabytes() < before + 24);
    connect(&address).read_exact(&mut [0; 100]).unwrap();
    stalled.read_exact(&mut vec![0; 30 << 20]).unwrap();
}

#[test]
fn a_client_that_has_finished_writing_still_gets_its_reply() {
    let proxy = Standing::start("");
    let counter = tcp_server(|mut stream| {
        io::copy(&mut stream, &mut io::sink()).and_then(|count| write!(stream, "{count}"))
    });
    let mut client = connect(&proxy.to(&counter));
    proxy.toxic("latency", 1.0, json!({ "latency": 50 }));
    client.write_all(&[0; 300_000]).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(io::read_to_string(client).unwrap(), "300000");
}

#[test]
fn a_dial_that_hangs_holds_no_other_client_up() {
    // With its backlog full, a listener ignores new connections.
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    rustix::net::listen(&deaf, 0).unwrap();
    let (proxy, _filler) =
        (Standing::start("-proxy-metrics"), TcpStream::connect(deaf.local_addr().unwrap()));
    let address = proxy.to(&deaf.local_addr().unwrap().to_string());
    let mut clients = [(); 20].map(|()| connect(&address));
    eventually("all are being dialled", || proxy.metric(&["open_connections"]) == 20.0);
    proxy.ok("DELETE /proxies/p", Value::Null);
    assert!(clients.iter_mut().all(|client| client.read(&mut [0]).unwrap() == 0));
}

#[test]
fn out_of_descriptors_it_pauses_and_then_serves_everyone_who_waited() {
    let script = format!("ulimit -n 40; exec '{TIPOVER}' proxy -port 0");
    let proxy = Standing::of(Command::new("sh").args(["-c", &script]));
    let address = proxy.to(&echo());
    let mut clients: Vec<_> = (0..100).map(|_| connect(&address)).collect();
    let last = clients.last_mut().unwrap();
    last.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert_eq!(ping(last).unwrap_err().kind(), ErrorKind::WouldBlock);
    last.set_read_timeout(Some(PATIENCE)).unwrap();
    assert!(clients.into_iter().all(|mut client| ping(&mut client).unwrap()));
    assert_eq!(proxy.ok("GET /proxies/p", Value::Null)["enabled"], true);
}

#[test]
fn values_that_would_crash_or_hang_it_get_400() {
    let proxy = Standing::start("");
    let mut client = connect(&proxy.to(&echo()));
    for (kind, attributes) in [
        ("slicer", json!({})),
        ("slicer", json!({ "average_size": 2, "size_variation": 50 })),
        ("slicer", json!({ "average_size": 2, "size_variation": -5 })),
        ("bandwidth", json!({ "rate": i64::MAX })),
        ("bandwidth", json!({ "rate": i64::MAX })),
        ("latency", json!({ "jitter": i64::MAX })),
    ] {
        let (status, reply) = proxy.ask(
            "POST /proxies/p/toxics",
            &json!({ "type": kind, "attributes": attributes }).to_string(),
        );
        assert_eq!(status, 400, "{kind} {attributes}: {reply}");
    }
    proxy.toxic(
        "slicer",
        1.0,
        json!({ "average_size": 1, "size_variation": 1, "delay": i64::MIN }),
    );
    assert_eq!(
        proxy.ask("PATCH /proxies/p/toxics/slicer", r#"{"attributes":{"average_size":0}}"#).0,
        400
    );
    proxy.toxic("latency", 1.0, json!({ "latency": i64::MIN, "jitter": -3 }));
    proxy.toxic("slow_close", 1.0, json!({ "delay": i64::MAX }));
    assert!(ping(&mut client).unwrap());
}

#[test]
fn reset_peer_at_toxicity_0_resets_nothing() {
    let proxy = Standing::start("");
    let address = proxy.to(&tcp_server(|mut stream| stream.write_all(b"bye")));
    proxy.toxic("reset_peer", 0.0, json!({}));
    assert_eq!(io::read_to_string(connect(&address)).unwrap(), "bye");
}

#[test]
fn a_connection_older_than_reset_peer_gets_a_true_reset() {
    let proxy = Standing::start("");
    let mut client = connect(&proxy.to(&echo()));
    assert!(ping(&mut client).unwrap());
    proxy.toxic("reset_peer", 1.0, json!({}));
    assert_eq!(ping(&mut client).unwrap_err().kind(), ErrorKind::ConnectionReset);
}

#[test]
fn the_seed_repeats_the_draws_which_are_one_for_each_connection() {
    let spared = |seed: u32| -> Vec<bool> {
        let proxy = Standing::start(&format!("-seed={seed}"));
        let address = proxy.to(&echo());
        proxy.toxic("limit_data", 0.3, json!({}));
        let is_spared =
            |mut client| ping(&mut client).unwrap() && (0..5).all(|_| ping(&mut client).unwrap());
        (0..400).map(|_| is_spared(connect(&address))).collect()
    };
    let first = spared(7);
    assert_eq!(first, spared(7));
    assert_ne!(first, spared(8));
    // Three standard deviations round 280.
    assert!((252..=308).contains(&first.iter().filter(|spared| **spared).count()));
}

#[test]
fn counters_move_while_a_connection_is_open() {
    let proxy = Standing::start("-proxy-metrics");
    let mut client = connect(&proxy.to(&echo()));
    assert!(ping(&mut client).unwrap());
    proxy.toxic("packet_loss", 1.0, json!({ "loss_rate": 1 }));
    client.write_all(b"lost").unwrap();
    let bytes = |what: &str, way: &str| {
        proxy.metric(&[
            &format!("toxiproxy_proxy_{what}_bytes_total{{direction=\"{way}\""),
            "proxy=\"p\"",
        ])
    };
    eventually("the echo is back", || bytes("received", "downstream") == 8.0);
    assert_eq!(
        [bytes("received", "upstream"), bytes("sent", "upstream"), bytes("sent", "downstream")],
        [8.0, 8.0, 4.0]
    );
    proxy.ok("POST /proxies", json!({ "name": "a\"} 1\nb", "upstream": "localhost:1" }));
    assert!(proxy.ask("GET /metrics", "").1.contains(r#"proxy="a\"} 1\nb""#));
}

#[test]
fn toxics_in_the_config_file_act_and_no_listen_means_the_apis_host() {
    let config = json!([{ "Name": "p", "upstream": echo(), "toxics": [{ "type": "limit_data", "attributes": { "bytes": 2 } }] }]);
    let folder =
        Folder::with(&[("my config.json", &format!("\u{feff}{config:#}\n").replace('\n', "\r\n"))]);
    let proxy =
        Standing::of(&mut folder.command("proxy -host 127.0.0.2 -port 0 -config 'my config.json'"));
    let address = proxy.ok("GET /proxies/p", Value::Null)["listen"].as_str().unwrap().to_owned();
    assert!(address.starts_with("127.0.0.2:"), "{address}");
    let mut client = connect(&address);
    client.write_all(b"ping").unwrap();
    assert_eq!(io::read_to_string(client).unwrap(), "pi");
}

#[test]
fn a_bad_config_or_a_busy_port_ends_it_with_the_cause() {
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = busy.local_addr().unwrap().port();
    for (config, cause) in [
        ("[{\n\"name\" 1}]", "c.json is not JSON: expected `:` at line 2 column 8"),
        ("{}", "c.json must hold an array of proxies"),
        (
            r#"[{"name":"a","upstream":"localhost:1"},{"name":"b"}]"#,
            "c.json, proxy 2: missing required field: upstream",
        ),
        (
            r#"[{"name":"a","upstream":"localhost:1","toxics":[{"type":"lag"}]}]"#,
            "proxy 1: toxic 1: invalid toxic type",
        ),
        (
            &format!(r#"[{{"name":"a","upstream":"localhost:1","listen":"localhost:{port}"}}]"#),
            "bind: address already in use",
        ),
    ] {
        Folder::with(&[("c.json", config)])
            .run("proxy -port 0 -config c.json")
            .exits(2)
            .says(cause);
    }
    tipover("proxy -port 0 -config none.json").exits(2).says("cannot read none.json");
    tipover(&format!("proxy -port {port}"))
        .exits(2)
        .says(&format!("cannot listen on localhost:{port}: address already in use"));
}
