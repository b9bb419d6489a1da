use serde_json::{Value, json};

use crate::servers::*;
use crate::support::*;

/// `slow-ai`, at a fifth of its load and a quarter of its length.
const SHORT_JAM: &str = r#"
extends = "slow-ai"
duration = "22s"
load.list.rate = 40
load.detail.rate = 60
service.orders = { workers = 13, queue = 400 }
fault.slow-ai = { at = "3s", for = "4s" }
probe.waiting = { on = "orders", series = "tipover_queue", labels.subject = "orders" }
probe.served = { on = "orders", series = "tipover_served_total", as = "rate" }

[expect]
jammed = "verdict == metastable"
retried = "gateway->orders.amplification in end > 2.5"
wasted = "orders.wasted in end > 95%"
waited = "orders.wait_p99 in end > 1s"
live.probed = "waiting.max in end > 380"
live.counted = "served.value in end > 100"

[variant.cured]
service.orders.queue = 13
link.orders.ai = { timeout = "500ms", fallback = true, breaker = { window = "1s", min_calls = 5, open_for = "5s" } }
expect.healed = "verdict == healthy"
expect.tripped = "orders->ai.trips == 1"
expect.calm = "orders->ai.swing == 0"
expect.refused = "orders->ai.refused_rate in 6s..7s == 100%"
expect.degraded = "detail.degraded_rate in 6s..7s == 100%"
"#;

#[test]
fn the_real_app_jams_and_is_cured_as_its_model_is() {
    let folder = Folder::with(&[("jam.toml", SHORT_JAM)]);
    folder.run("run jam.toml --json virtual.json").exits(0);
    folder.run("run jam.toml --live --jobs 2 --json live.json").exits(0);
    folder.run("compare virtual.json live.json").exits(0).says("2 of 2 verdicts are the same");
}

#[test]
fn by_itself_it_serves_orders_and_checks_its_parameters() {
    let folder = Folder::with(&[]);
    let ai = raw_server(|_, stream| reply(stream, 200, r#"{"products":["umbrella"]}"#));
    let mut apps = [format!("--ai {ai}"), String::new()].map(|flags| {
        Running(folder.command(&format!("reference-app --port 0 {flags}")).spawn().unwrap())
    });
    let [with_ai, alone] = apps.each_mut().map(Running::url);
    let json = |url: String| serde_json::from_str::<Value>(&get(&url).1).unwrap();

    let page = json(format!("{alone}/list?customer=7&page=2&per_page=5"));
    let ids: Vec<_> = page["orders"].as_array().unwrap().iter().map(|order| &order["id"]).collect();
    assert_eq!(json!([ids, page["next_page"]]), json!([[6007, 5007, 4007, 3007, 2007], 3]));
    eventually("the AI answers in time", || {
        json(format!("{with_ai}/detail"))["recommendations"]["products"] == json!(["umbrella"])
    });
    insta::assert_snapshot!(get(&format!("{alone}/detail?order=5")).1);
    for (path, status, words) in [
        ("list?per_page=101", 400, "`per_page` must be"),
        ("list?customer=1%20OR%201", 400, "`customer` must be"),
        ("detail?ordr=1", 400, "unknown field `ordr`"),
        ("detail?order=999999", 404, "no such order"),
        ("list?page=4294967295", 200, r#""orders":[]"#),
        ("health", 200, "ok"),
        ("metrics", 200, r#"tipover_refused_total{subject="orders"} 3"#),
    ] {
        let (got, body) = get(&format!("{alone}/{path}"));
        assert!(got == status && body.contains(words), "{path}: {got} {body}");
    }
}

#[test]
fn its_database_is_kept_and_a_strangers_file_is_left_alone() {
    let folder = Folder::with(&[(
        "notes.txt",
        "These are not orders, and there are enough of them to fill a header.",
    )]);
    let first_page = || {
        let mut app =
            Running(folder.command("reference-app --port 0 --database orders.db").spawn().unwrap());
        get(&format!("{}/list", app.url()))
    };
    assert_eq!(first_page(), first_page());
    let notes = folder.read("notes.txt");
    folder
        .run("reference-app --port 0 --database notes.txt")
        .exits(2)
        .says("cannot use the database notes.txt");
    assert_eq!(folder.read("notes.txt"), notes);
}

#[test]
fn guards_and_actions_work_inside_the_real_app() {
    let scenario = r#"
        extends = "slow-ai"
        duration = "14s"
        load.list = { rate = 40, arrivals = "even" }
        load.detail = false
        link.gateway.orders.retry = false
        fault.slow-ai = false
        fault.rush = { on = "list", at = "2s", for = "3s", surge = 4 }
        guard.g = { on = "orders", enter = "orders.rate > 90", exit = "orders.rate < 70", shed = "50%" }
        action.limit = { at = "8s", for = "2s", set."service.orders.rate_limit" = { rate = 0.01, burst = 1 } }
        action.restart = { at = "11s", restart = "orders" }
        [expect]
        tripped = "g.trips == 1"
        shed = "list.success_rate in 4s..5s < 55%"
        not-all = "list.success_rate in 4s..5s > 45%"
        released = "list.success_rate in 7.5s..8s == 100%"
        limited = "list.success_rate in 8.5s..10s == 0%"
        lifted = "list.success_rate in 10.5s..10.9s == 100%"
        back = "list.success_rate in 13.5s..14s == 100%""#;
    let folder = Folder::with(&[("a.toml", scenario)]);
    folder.run("run a.toml").exits(0);
    folder.run("run a.toml --live").exits(0);
}

#[test]
fn a_sweep_runs_live_and_says_how_long_it_will_take() {
    let scenario = "duration = '9s'\nload.u = { to = 'a', rate = 60, arrivals = 'even' }\nservice.a = { workers = 1, queue = 20, work = '1ms' }";
    let ran = Folder::with(&[("a.toml", scenario)])
        .run("sweep a.toml --live --jobs 2 --vary service.a.work=1ms..50ms --steps 2");
    ran.exits(0).says("will take about 9s").says("1 healthy and 1 overloaded");
}

#[test]
fn the_real_app_takes_a_cache_and_the_other_limits() {
    let scenario = r#"
        extends = "slow-ai"
        duration = "6s"
        load.list = { rate = 40, arrivals = "even" }
        load.detail = { rate = 40, keys.count = 1 }
        link.gateway.orders = false
        link.orders.ai = { cache = { size = 9, ttl = "1s", stale = "1m", coalesce = true }, leaky_bucket.rate = 500 }
        service.orders.adaptive_limit = { min = 50, max = 60, target = "1s" }
        service.orders.route.list.rate_limit = { rate = 10, burst = 2, per_caller = true }
        fault.slow-ai = { at = "3s", for = false, slowdown = false, error = 500 }
        [expect]
        cached = "orders->ai.hit_rate in 0s..3s > 60%"
        coalesced = "ai.rate in 0s..3s < 1.1"
        stale = "detail.degraded_rate in 5s..6s == 100%"
        limited = "list.success_rate < 30%"
        over-its-limit = "verdict == overloaded""#;
    let folder = Folder::with(&[("a.toml", scenario)]);
    folder.run("run a.toml").exits(0);
    folder.run("run a.toml --live").exits(0);
}
