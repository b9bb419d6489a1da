//! A stack that is already running: the control routes, leases and observed loads.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::servers::{Running, get, raw_server, reply};
use crate::standing::*;
use crate::support::*;

struct Stack {
    folder: Folder,
    proxy: Standing,
    /// Where the proxy holds the HTTP link, and the TCP one.
    orders: String,
    db: String,
}

impl Stack {
    fn new(more: &str) -> Stack {
        let [orders, db] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let file = format!(
            r#"{more}
            [service]
            lb.calls = ["orders", "db"]
            orders = {{ url = "{}", route.list = {{}} }}
            db.url = "tcp://{}"
            [link.lb]
            orders.listen = "{orders}"
            db.listen = "{db}""#,
            raw_server(|_, stream| reply(stream, 200, "fine")),
            echo(),
        );
        let folder = Folder::with(&[("stack.toml", &file)]);
        let proxy =
            Standing::of(folder.command("proxy stack.toml --port 0").env("SECRET", "s3cret-value"));
        Stack { folder, proxy, orders: format!("http://{orders}"), db }
    }

    fn run(&self) -> String {
        format!("run stack.toml --live --proxy {}", self.proxy.url)
    }

    /// Sends up to 100 requests a second, until the flag is set.
    fn traffic(&self) -> Arc<AtomicBool> {
        let (stop, url) = (Arc::new(AtomicBool::new(false)), format!("{}/list", self.orders));
        let stopped = stop.clone();
        thread::spawn(move || {
            while !stopped.load(Relaxed) {
                _ = ureq::get(&url)
                    .config()
                    .proxy(None)
                    .build()
                    .call()
                    .map(|mut reply| reply.body_mut().read_to_vec());
                thread::sleep(Duration::from_millis(8));
            }
        });
        stop
    }

    fn faults(&self) -> Vec<Value> {
        serde_json::from_value(self.proxy.ok("GET /tipover/faults", Value::Null)).unwrap()
    }
}

const LONG_OUTAGE: &str = r#"
    duration = "10m"
    load.users.observe = "lb -> orders"
    fault.outage = { on = "orders", at = "0s", error = 503 }"#;

#[test]
fn one_request_adds_changes_lists_or_lifts_a_fault() {
    let Stack { proxy, orders, .. } = Stack::new("");
    let put = |body: Value| proxy.ask("PUT /tipover/faults/broken", &body.to_string());
    assert_eq!(put(json!({ "on": "lb->orders", "error": 503, "route": "list" })).0, 201);
    assert_eq!([get(&format!("{orders}/list")).0, get(&orders).0], [503, 200]);
    let headers = json!({ "authorization": "Bearer hush-hush" });
    assert_eq!(
        put(json!({ "on": "orders", "error": 418, "body": "{env.SECRET}", "headers": headers })).0,
        200
    );
    assert_eq!(get(&orders), (418, "{env.SECRET}".to_owned()));
    insta::assert_snapshot!(proxy.ask("GET /tipover/faults", "").1);
    assert_eq!(proxy.ask("GET /proxies", "").1, "{}");
    proxy.ok("POST /reset", Value::Null);
    assert_eq!(get(&orders).0, 418, "Toxiproxy's routes do not reach these links");
    proxy.ok("DELETE /tipover/faults/broken", Value::Null);
    assert_eq!(get(&orders).0, 200);
    assert_eq!(put(json!({ "on": "orders", "error": 500, "for": "200ms" })).0, 201);
    eventually("its time is up", || proxy.ask("GET /tipover/faults/broken", "").0 == 404);
    assert_eq!(get(&orders).0, 200);
}

#[test]
fn a_bad_fault_is_refused_with_the_cause() {
    let Stack { proxy, .. } = Stack::new("");
    let refusal =
        |body: &str| format!("{body}\n    {}", proxy.ask("PUT /tipover/faults/f", body).1);
    let bodies = [
        r#"{"on":"order","hang":true}"#,
        r#"{"on":"lb","hang":true}"#,
        r#"{"on":"orders","latncy":"1s"}"#,
        r#"{"on":"orders","latency":200}"#,
        r#"{"on":"orders","down":true}"#,
        r#"{"on":"orders","run":{"start":["id"],"stop":["id"]}}"#,
        r#"{"on":"orders","hang":true,"at":"5s"}"#,
        r#"{"on":"lb->db","error":500}"#,
        r#"{"on":"db","hang":true,"match":{"path":"/"}}"#,
        "[1]",
        "{",
    ];
    insta::assert_snapshot!(bodies.map(refusal).concat());
}

#[test]
fn each_tcp_effect_reaches_a_connection_that_is_open() {
    let Stack { proxy, db, .. } = Stack::new("");
    let under = |key: &str, value: Value| {
        proxy.ok("DELETE /tipover/faults", Value::Null);
        let mut client = connect(&db);
        assert!(ping(&mut client).unwrap());
        proxy.ok("PUT /tipover/faults/f", json!({ "on": "db", key: value }));
        client
    };
    assert_eq!(
        ping(&mut under("reset", true.into())).unwrap_err().kind(),
        std::io::ErrorKind::ConnectionReset
    );
    let mut client = under("cut_after", 3.into());
    client.write_all(b"abcdef").unwrap();
    assert_eq!(std::io::read_to_string(client).unwrap(), "abc");
    for (key, value, passed) in
        [("hang", json!(true), 0), ("hang_after", json!(2), 2), ("latency", json!("1h"), 0)]
    {
        let (mut client, mut got) = (under(key, value), vec![0; passed]);
        client.write_all(b"abcdef").and_then(|()| client.shutdown(Shutdown::Write)).unwrap();
        client.read_exact(&mut got).unwrap();
        eventually("it is hit once", || {
            proxy.ok("GET /tipover/faults/f", Value::Null)["hits"] == 1
        });
        client.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
        assert!(client.read(&mut [0]).is_err(), "{key}");
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        proxy.ok("DELETE /tipover/faults/f", Value::Null);
        client.read_to_end(&mut got).unwrap();
        assert_eq!(got, b"abcdef", "{key}");
    }
    let (mut client, start) = (under("bandwidth", 10.into()), tipover_clock::now());
    assert!(
        ping(&mut client).unwrap() && tipover_clock::now() - start > Duration::from_millis(390)
    );
}

#[test]
fn an_attached_run_judges_traffic_that_it_does_not_send() {
    let stack = Stack::new(
        r#"duration = "24s"
        warmup = "1s"
        healthy.latency = "2s"
        load.users.observe = "lb->orders"
        load.listers = { observe = "lb->orders", route = "list" }
        fault.outage = { on = "lb->orders", at = "3s", for = "3s", error = 503 }
        [expect]
        before = "users.success_rate in 0s..2s == 100%"
        during = "listers.success_rate in 4s..5s == 0%"
        after = "users.success_rate in end == 100%"
        arrivals = "orders.rate in 4s..5s == 0"
        connections = "lb->db.connections == 1"
        bytes = "lb->db.bytes_received == 4"
        heals = "verdict == healthy""#,
    );
    let (_traffic, run) = (stack.traffic(), stack.folder.command(&stack.run()).spawn().unwrap());
    eventually("the fault is on", || !stack.faults().is_empty());
    assert!(ping(&mut connect(&stack.db)).unwrap());
    Ran::of(run.wait_with_output().unwrap()).exits(0).says("7 expectations held");
    assert_eq!(stack.proxy.ok("GET /tipover/links", Value::Null)[0]["controller"], Value::Null);
}

#[test]
fn a_second_controller_is_refused_and_a_killed_ones_faults_lift() {
    let stack = Stack::new(LONG_OUTAGE);
    let mut first = Running(stack.folder.command(&stack.run()).spawn().unwrap());
    eventually("the fault is on", || get(&stack.orders).0 == 503);
    let name = format!("`lb->orders` is controlled by `stack` (process {}", first.0.id());
    stack.folder.run(&stack.run()).exits(3).says(&name);
    let (status, refusal) =
        stack.proxy.ask("PUT /tipover/faults/f", r#"{"on":"orders","hang":true}"#);
    assert!(status == 409 && refusal.contains(&name), "{refusal}");
    first.0.kill().unwrap();
    // The proxy's own clock ends the lease, however slow this machine is.
    thread::sleep(Duration::from_secs(5));
    assert_eq!((stack.faults(), get(&stack.orders).0), (vec![], 200));
}

#[test]
fn lifting_every_fault_ends_the_run_that_had_one_on() {
    let stack = Stack::new(LONG_OUTAGE);
    let run = stack.folder.command(&stack.run()).spawn().unwrap();
    eventually("the fault is on", || get(&stack.orders).0 == 503);
    stack.proxy.ok("DELETE /tipover/faults", Value::Null);
    assert_eq!(get(&stack.orders).0, 200);
    Ran::of(run.wait_with_output().unwrap()).exits(3).says("the lease has ended");
}

#[test]
fn silence_on_an_observed_link_fires_a_stop() {
    let stack = Stack::new(
        r#"duration = "10m"
        load.users.observe = "lb->orders"
        fault.lag = { on = "orders", at = "2s", latency = "1ms" }
        stop."users are hurting" = "users.success_rate < 50% for 2s""#,
    );
    let (traffic, run) = (stack.traffic(), stack.folder.command(&stack.run()).spawn().unwrap());
    eventually("the fault is on", || !stack.faults().is_empty());
    traffic.store(true, Relaxed);
    Ran::of(run.wait_with_output().unwrap())
        .exits(1)
        .says("because users are hurting: no request had come for");
    assert_eq!(stack.faults(), [""; 0]);
}

#[test]
fn mistakes_are_found_before_anything_is_injected() {
    let stack = Stack::new(LONG_OUTAGE);
    stack.folder.run("check stack.toml").exits(0);
    stack.folder.run("run stack.toml --live").exits(2).says("add --proxy");
    stack.folder.run("proxy stack.toml --port 0").exits(2).says("`lb->orders` cannot listen on");
    for (change, code, cause) in [
        ("link.lb.orders.listen=9001", 2, "expected"),
        ("link.lb.orders.listen=localhost:0", 2, "expected an address with a port"),
        ("link.lb.orders.listen=localhost:1", 3, "and this scenario has it from 127.0.0.1:1"),
        ("load.users.rate=5", 2, "a load that observes sends nothing"),
        ("load.users.observe=lb->db", 2, "TCP has no requests to judge"),
        ("load.users.observe=lb->order", 2, "did you mean `lb->orders`?"),
        ("fault.outage.on=db", 2, "`error` needs HTTP, and `db` is TCP"),
        ("'load.more={ to = db, rate = 1 }'", 2, "only a real service can call `db`"),
        ("'load.more={ to = lb, rate = 1 }'", 2, "needs a `url`"),
        ("'expect.x=lb->db.p99 < 1s'", 2, "a proxy sees no requests in TCP"),
        ("'expect.x=lb->orders.connections > 0'", 2, "needs a `tcp://` service"),
    ] {
        stack.folder.run(&format!("{} --set {change}", stack.run())).exits(code).says(cause);
    }
    let nowhere = format!("run stack.toml --live --proxy http://127.0.0.1:{}", free_port());
    stack.folder.run(&nowhere).exits(3).says("cannot be reached");
}

#[test]
fn a_proxy_with_a_token_takes_only_runs_that_have_it() {
    let Stack { folder, proxy, .. } = Stack::new(
        "duration = '1s'\nload.users.observe = 'lb->orders'\nexpect.quiet = 'users.requests == 0'",
    );
    drop(proxy);
    let proxy = Standing::of(
        folder.command("proxy stack.toml --port 0").env("TIPOVER_TOKEN", "open-sesame"),
    );
    let line = format!("run stack.toml --live --proxy {}", proxy.url);
    folder.run(&line).exits(3).says("needs the proxy's token");
    Ran::of(folder.command(&line).env("TIPOVER_TOKEN", "open-sesame").output().unwrap()).exits(0);
}
