//! Settings that must mean the same in virtual time and live.

use crate::support::*;

fn assert_passes_in_both_modes(scenario: &str) {
    let directory = Folder::with(&[("a.toml", scenario), ("events.sse", &"data: x\n\n".repeat(5))]);
    directory.run("run a.toml").exits(0);
    directory.run("run a.toml --live").exits(0);
}

#[test]
fn path_selects_the_route_and_an_action_may_remove_it() {
    assert_passes_in_both_modes(
        r#"duration = "2s"
        load.pattern = { to = "api", rate = 5, arrivals = "even", route = "other", request.path = "/items/7?a=b" }
        load.name = { to = "api", rate = 5, arrivals = "even", request.path = "/report" }
        service.api.route = { item = { path = "/items/*", work = "300ms" }, report.work = "600ms" }
        action.remove = { at = "900ms", set."service.api.route" = false }
        expect.pattern = "pattern.p50 in 0s..0.5s > 290ms"
        expect.name = "name.p50 in 0s..0.5s > 590ms"
        expect.removed = "name.p50 in 1s..2s < 290ms"
        expect.complete = "name.success_rate == 100%""#,
    );
}

#[test]
fn shadowed_route_gets_a_warning() {
    let scenario =
        format!("{SMALL}route = {{ any.path = '/items/*', special.path = '/items/special' }}");
    Folder::with(&[("a.toml", &scenario)]).run("check a.toml").says("the route `any` comes first");
}

#[test]
fn latency_includes_a_stream_but_the_worker_is_free() {
    assert_passes_in_both_modes(
        r#"duration = "2s"
        load.stream = { to = "llm", rate = 10, arrivals = "even", request.headers.accept = "application/json, text/event-stream" }
        load.plain = { to = "llm", rate = 10, arrivals = "even" }
        service.llm = { workers = 1, work = "10ms", reply = { body = "x", events = "events.sse", gap = "200ms" } }
        expect.stream = "stream.p50 > 800ms"
        expect.plain = "plain.p50 < 400ms""#,
    );
}

#[test]
fn refuse_fails_at_once_and_blackhole_takes_open_requests_too() {
    assert_passes_in_both_modes(
        r#"duration = "6s"
        load.users = { to = "api", rate = 10, arrivals = "even", timeout = "1500ms" }
        service.api.work = "700ms"
        fault.refused = { on = "api", at = "1s", for = "1s", refuse = true }
        fault.dropped = { on = "users", at = "4s", for = "1s", blackhole = true }
        expect.open = "users.success_rate in 0.5s..0.8s == 100%"
        expect.refused = "users.error_rate in 1.2s..1.8s == 100%"
        expect.quick = "users.max in 1.2s..1.8s < 600ms"
        expect.lost = "users.timeout_rate in 3.5s..4.8s == 100%"
        expect.back = "users.success_rate in 5.2s..6s == 100%""#,
    );
}

#[test]
fn keys_that_one_mode_ignores_get_a_warning() {
    let scenario = r#"duration = "60s"
load.users = { to = "api", rate = 100, ok_if.contains = "paid", request.method = "PUT" }
service.api = { command = ["api", "{port}", "{db}"], work = "1ms", queue = 5, workers = 4, calls = ["db"] }
service.db = {}
link.api.db.timeout = "1s"
"#;
    let directory = Folder::with(&[("a.toml", scenario)]);
    insta::assert_snapshot!(directory.run("check a.toml").exits(0).out);
    directory.run("run a.toml").exits(0).says("virtual time ignores `load.users.ok_if`");
}
