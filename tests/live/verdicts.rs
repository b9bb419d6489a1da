//! Verdicts on real servers that misbehave in ways that a status code does not show.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::servers::*;
use crate::support::*;

/// The server gets 50 requests a second. The fault answers in its place for one second, so that
/// the request with index 400 is the first after the fault.
const SCENARIO: &str = r#"
    duration = "18s"
    load.users = { to = "api", rate = 50, arrivals = "even", timeout = "3s" }
    fault.outage = { on = "users", at = "8s", for = "1s", error = 500 }
"#;
const FIRST_INDEX_AFTER_FAULT: usize = 400;

/// Runs [`SCENARIO`] against a server whose `respond` takes each request's index.
fn run_against(
    flags: &str,
    respond: impl Fn(usize, &mut std::net::TcpStream) -> std::io::Result<()> + Send + Sync + 'static,
) -> Value {
    let request_count = AtomicUsize::new(0);
    let url = raw_server(move |request, stream| {
        // The readiness check connects without a request.
        if request.is_empty() {
            Ok(())
        } else {
            respond(request_count.fetch_add(1, Relaxed), stream)
        }
    });
    let directory = Folder::with(&[("a.toml", &format!("{SCENARIO}service.api.url = '{url}'"))]);
    directory.json(&format!("run a.toml --live {flags}"))["runs"][0].take()
}

#[track_caller]
fn assert_verdict(run: &Value, expected: &str) {
    assert_eq!(run["verdict"], expected, "{}", run["evidence"]);
}

#[test]
fn cold_start_and_spike_do_not_excuse_lasting_latency() {
    let run = run_against("", |index, stream| {
        let is_slow = matches!(index, ..25 | 200..215 | FIRST_INDEX_AFTER_FAULT..);
        sleep(Duration::from_millis(if is_slow { 700 } else { 0 }));
        reply(stream, 200, "ok")
    });
    assert_verdict(&run, "metastable");
}

#[test]
fn cold_start_over_most_of_the_baseline_does_not_excuse_lasting_latency() {
    let run = run_against("", |index, stream| {
        let is_slow = matches!(index, ..250 | FIRST_INDEX_AFTER_FAULT..);
        sleep(Duration::from_millis(if is_slow { 700 } else { 0 }));
        reply(stream, 200, "ok")
    });
    assert_verdict(&run, "metastable");
}

#[test]
fn cold_start_errors_are_not_overload_and_do_not_excuse_lasting_errors() {
    let run = run_against("", |index, stream| match index {
        ..30 => reply(stream, 503, "starting"),
        FIRST_INDEX_AFTER_FAULT.. if index % 6 == 0 => reply(stream, 502, "no database"),
        _ => reply(stream, 200, "ok"),
    });
    assert_verdict(&run, "metastable");
    let failures = run["failed_responses"].as_array().unwrap();
    let statuses: Vec<_> = failures.iter().map(|row| row["status"].as_u64().unwrap()).collect();
    assert_eq!(
        (&statuses[..], &failures[1]["sample_body"]),
        (&[500, 502, 503][..], &"no database".into())
    );
}

#[test]
fn growing_latency_with_no_fault_is_overload() {
    let run = run_against("--set fault=false --set duration=16s", |index, stream| {
        sleep(Duration::from_millis(index as u64));
        reply(stream, 200, "ok")
    });
    assert_verdict(&run, "overloaded");
}

#[test]
fn new_status_class_is_wrong_unless_ok_if_accepts_it() {
    let redirect = |index, stream: &mut std::net::TcpStream| match index {
        FIRST_INDEX_AFTER_FAULT.. => stream.write_all(
            b"HTTP/1.1 302 X\r\nlocation: /down?key=secret\r\nconnection: close\r\n\r\n",
        ),
        _ => reply(stream, 200, "ok"),
    };
    let accepted = std::thread::spawn(move || {
        run_against(
            "--set 'load.users.ok_if.status=[200, 302]' --set 'expect.a=users.error_rate in after < 10%'",
            redirect,
        )
    });
    let run = run_against("", redirect);
    assert_verdict(&run, "metastable");
    assert_eq!(run["failed_responses"][0]["sample_body"], "Location: /down");
    assert_eq!(accepted.join().unwrap()["expectations"][0]["passed"], true);
}

#[test]
fn changed_size_or_content_type_gets_a_warning() {
    let run = run_against("--set duration=11s", |index, stream| match index {
        FIRST_INDEX_AFTER_FAULT.. => stream.write_all(
            b"HTTP/1.1 200 X\r\ncontent-type: text/html\r\nconnection: close\r\n\r\n<h1>Sorry</h1>",
        ),
        _ => reply(stream, 200, "ok"),
    });
    let remarks = run["remarks"].to_string();
    assert!(
        remarks.contains("text/html in place of")
            && remarks.contains("14 bytes in place of 2 bytes"),
        "{remarks}"
    );
}

#[test]
fn recovery_at_a_lower_load_is_inconclusive() {
    let run = run_against(r#"--set 'load.users.rate=[["9s", 50], ["10s", 20]]'"#, |_, stream| {
        reply(stream, 200, "ok")
    });
    assert_verdict(&run, "inconclusive");
    assert_eq!(run["status"], "unproven");
}

#[test]
fn amplification_is_relative_to_the_baseline_fan_out() {
    // `/cart` makes two calls, and tries each three times. `/login` makes none.
    let server = r#"require("http").createServer(async (request, response) => {
        for (let call = 0; call < (request.url === "/cart" ? 2 : 0); call++)
            for (let attempt = 0; attempt < 3; attempt++) if ((await fetch(process.env.DB_URL)).ok) break;
        response.end("ok");
    }).listen(process.env.PORT, "127.0.0.1")"#;
    let scenario = r#"
        duration = "9s"
        load.cart = { to = "api", rate = 10, arrivals = "even", request.path = "/cart" }
        load.login = { to = "api", rate = 5, arrivals = "even", request.path = "/login" }
        service.api = { command = ["node", "server.js"], env = { PORT = "{port}", DB_URL = "{db}" }, calls = ["db"] }
        service.db = {}
        fault.errors = { on = "db", at = "4s", for = "4s", error = 500 }
        expect = { low = "api->db.amplification in during > 2.6", high = "api->db.amplification in during < 3.4" }
        variant.no-fault = { fault = false, expect.one = "api->db.amplification == 1" }"#;
    let directory = Folder::with(&[("server.js", server), ("a.toml", scenario)]);
    let result = directory.json("run a.toml --live --jobs 2");
    assert_eq!(result["passed"], true, "{}", result["runs"][0]["expectations"]);
    let mentions_retries =
        |index: usize| result["runs"][index]["story"].to_string().contains("retried");
    assert_eq!([0, 1].map(mentions_retries), [true, false]);
}

#[test]
fn host_stalls_that_explain_the_slow_requests_exit_3() {
    // The run is long enough that under 2% of its requests leave late, which would exit 3 by itself.
    let scenario = r#"
        duration = "40s"
        load.users = { to = "api", rate = 50, arrivals = "even" }
        fault.outage = { on = "users", at = "2s", for = "1s", error = 500 }"#;
    let request_count = std::sync::Arc::new(AtomicUsize::new(0));
    let counter = request_count.clone();
    let url = raw_server(move |_, stream| {
        counter.fetch_add(1, Relaxed);
        reply(stream, 200, "ok")
    });
    let directory = Folder::with(&[("a.toml", &format!("{scenario}\nservice.api.url = '{url}'"))]);
    let child = directory.command("run a.toml --live").spawn().unwrap();
    // Two pauses in the last eighth of the run, as when a virtual machine is descheduled.
    for pause_index in [1780, 1880] {
        eventually("the run nears its end", || request_count.load(Relaxed) >= pause_index);
        kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
        sleep(Duration::from_millis(250));
        kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    }
    Ran::of(child.wait_with_output().unwrap())
        .exits(3)
        .says("That says nothing about the target: use a less busy machine");
}

#[test]
fn errors_over_half_of_the_baseline_do_not_excuse_lasting_errors() {
    let run = run_against("", |index, stream| {
        let is_failing = matches!(index, ..225 | FIRST_INDEX_AFTER_FAULT..) && index % 8 == 0;
        reply(stream, if is_failing { 500 } else { 200 }, "")
    });
    assert_verdict(&run, "metastable");
}

#[test]
fn real_service_that_never_calls_its_dependency_again_has_not_recovered() {
    let server = r#"
        import http from "node:http";
        let isOpen = false;
        http.createServer((_, response) => {
          if (isOpen) return response.end("default");
          http.get(process.argv[3], (upstream) => {
            isOpen ||= upstream.statusCode === 500 && process.env.STICKS === "yes";
            upstream.resume();
            response.end("default");
          });
        }).listen(process.argv[2], "127.0.0.1");"#;
    let scenario = r#"
        duration = "14s"
        load.users = { to = "api", rate = 60, arrivals = "even" }
        service.api = { command = ["node", "server.mjs", "{port}", "{db}"], calls = ["db"] }
        service.db = {}
        fault.outage = { on = "api->db", at = "4s", for = "1s", error = 500 }
        variant.stuck.service.api.env.STICKS = "yes""#;
    let document = Folder::with(&[("a.toml", scenario), ("server.mjs", server)])
        .json("run a.toml --live --jobs 2");
    assert_verdict(&document["runs"][0], "healthy");
    assert_verdict(&document["runs"][1], "metastable");
}
