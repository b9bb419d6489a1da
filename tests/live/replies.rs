use std::io::Write;
use std::sync::mpsc;

use crate::servers::*;
use crate::support::*;

/// They are due within one batch of each other and of the end, and a fault answers each at once.
#[test]
fn requests_that_are_due_just_before_the_end_are_sent() {
    let scenario = r#"duration = "1s"
        load.users = { to = "api", arrivals = "even", rate = [["999.76ms", 0], ["999.76ms", 50000]] }
        service.api = {}
        fault.refuse = { on = "users", at = "0s", error = 503 }
        expect.all = "users.requests >= 12""#;
    // The exit code turns on whether the fault hits before the end, which is a matter of timing.
    Folder::with(&[("s.toml", scenario)]).run("run s.toml --live").says("1/1 held");
}

fn against(url: &str, more: &str) -> Folder {
    let head = format!(
        "duration = '1s'\nservice.api.url = '{url}'\n[load.users]\nto = 'api'\nrate = 10\narrivals = 'even'\n"
    );
    Folder::with(&[("a.toml", &(head + more))])
}

#[test]
fn a_load_sends_the_request_that_it_was_given() {
    let (seen, requests) = mpsc::channel();
    let url = raw_server(move |request, stream| {
        seen.send(request.to_owned()).unwrap();
        reply(stream, 200, "")
    });
    let request = "route = 'buy'\nkeys.count = 1\nrequest = { method = 'put', path = '/item/{key}?a=b', headers.x-key = 'k{key}', body = { id = '{key}' } }";
    against(&format!("{url}/v1/"), &format!("{request}\n[expect]\na = 'users.goodput == 10'"))
        .run("run a.toml --live")
        .exits(0);
    let request = requests.try_iter().last().unwrap();
    for words in [
        "PUT /v1/item/1?a=b ",
        "x-key: k1\r",
        "application/json",
        "tipover-route: buy",
        "tipover-caller: users",
        "tipover-timeout-ms: ",
        r#"{"id":"1"}"#,
    ] {
        assert!(request.contains(words), "no {words:?} in {request}");
    }
}

#[test]
fn replies_are_judged_by_their_content() {
    let checks = "ok_if = { status = [200, 404], json = { '/state' = 'paid', '/n' = -2 } }\ndegraded_if.contains = 'cached'\n";
    for (status, body, success, degraded) in [
        (200, r#"{"state":"paid","n":-2.0}"#, 1, 0),
        (404, r#"{"state":"paid","n":-2}"#, 1, 0),
        (200, "a cached page", 1, 1),
        (500, "a cached page", 0, 0),
        (200, r#"{"state":"lost","n":-2}"#, 0, 0),
    ] {
        let url = raw_server(move |_, stream| reply(stream, status, body));
        let verdict = if success > degraded { "inconclusive" } else { "overloaded" };
        let expect = format!(
            "[expect]\na = 'users.success_rate == {success}'\nb = 'users.degraded_rate == {degraded}'\nc = 'verdict == {verdict}'"
        );
        let ran = against(&url, &format!("{checks}{expect}")).run("run a.toml --live").exits(0);
        assert_eq!(
            ran.out.contains(&format!("wrong reply: 200 {body}")),
            (status, success) == (200, 0)
        );
    }
}

#[test]
fn malformed_cut_and_endless_replies_are_failures() {
    let endless = |head: &'static str, filler: &'static str| {
        raw_server(move |_, stream| {
            stream.write_all(head.as_bytes())?;
            loop {
                stream.write_all(filler.repeat(4096).as_bytes())?;
            }
        })
    };
    for url in [
        raw_server(|_, stream| stream.write_all(b"\x00\xffnot HTTP\r\n\r\n")),
        raw_server(|_, stream| {
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nfine")
        }),
        endless("HTTP/1.1 200 OK\r\nx: ", "x"),
        endless("HTTP/1.1 200 OK\r\n\r\n", "fine"),
    ] {
        let folder = against(
            &url,
            "ok_if.contains = 'fine'\n[expect]\na = 'users.success_rate == 0'\nb = 'users.timeout_rate == 0'\nc = 'verdict == overloaded'",
        );
        folder.run("run a.toml --live --set load.users.rate=2").exits(0);
    }
}

#[test]
fn a_stub_routes_by_path_streams_and_reports_unknown_paths() {
    let scenario = r#"
        duration = "2s"
        load.chat = { to = "ai", rate = 5, request = { path = "/v1/m1/chat", body.stream = true }, ok_if.contains = "data: a\n\ndata: b\n\n" }
        load.plain = { to = "ai", rate = 5, request.path = "/v1/m1/chat", ok_if = { status = 201, contains = "whole" } }
        service.app = { command = ["{tipover}", "reference-app", "--port", "{port}", "--ai", "{ai}"], calls = ["ai"] }
        load.lost = { to = "app", rate = 5, route = "lost", request.path = "/list" }
        [service.ai]
        work = "200ms"
        route.chat = { path = "/v1/*/chat", reply = { status = 201, body = "whole", events = "chat.sse", gap = "600ms" } }
        [expect]
        streamed = "chat.success_rate == 1"
        first = "chat.first_byte_p50 < 700ms"
        last = "chat.ok_p50 > 790ms"
        whole = "plain.success_rate == 1""#;
    let folder =
        Folder::with(&[("a.toml", scenario), ("chat.sse", "\u{feff}data: a\r\n\r\ndata: b\r\n")]);
    folder.run("run a.toml --live").exits(0);
    let stranger = r#"--set 'service.app.setup=["node", "-e", "fetch(`{ai}/v2/chat`).then(r => process.exit(r.status - 404))"]'"#;
    folder
        .run(&format!("run a.toml --live {stranger}"))
        .exits(0)
        .says("`ai` has no route for GET /v2/chat");
}

#[test]
fn a_queue_carries_each_body_to_a_real_consumer() {
    let (seen, requests) = mpsc::channel();
    let url = raw_server(move |request, stream| {
        seen.send(request.to_owned()).unwrap();
        reply(stream, if request.contains("tipover-message: 2\r") { 500 } else { 200 }, "")
    });
    let more = r#"request.body = { order = 7 }
        [queue.jobs]
        consumer = "api"
        retry = { attempts = 2 }
        [expect]
        processed = "jobs.processed == 3"
        dead = "jobs.dead == 1""#;
    against(&url, more)
        .run("run a.toml --live --set load.users.to=jobs --set load.users.rate=2 --set duration=2s")
        .exits(0);
    let deliveries: Vec<_> = requests.try_iter().filter(|request| !request.is_empty()).collect();
    assert_eq!(deliveries.len(), 5);
    assert!(
        deliveries
            .iter()
            .all(|request| request.starts_with("POST") && request.ends_with(r#"{"order":7}"#))
    );
}
