//! Feeds each parser seeded mutations of valid input. None may panic, whatever it makes of them.
//!
//! `FUZZ_ROUNDS` multiplies the number of rounds, and `FUZZ_SEED` gives other mutations.

mod mutate;
#[path = "../live/servers.rs"]
pub mod servers;
#[path = "../proxy/standing.rs"]
pub mod standing;
#[path = "../cli/support.rs"]
pub mod support;

use serde_json::json;
use tipover_harness::day::{Command, Day, DayOptions};
use tipover_harness::{Choices, Control, Document, Plan, ScenarioFile};
use tipover_reports::{Comparison, Sweep, html, junit, markdown, terminal};
use tipover_scenarios::{Override, Scenario, Usage, catalog, hosts};
use tipover_vocab::{Mode, Period};

use mutate::fuzz;
use standing::*;
use support::Folder;

/// Whether it is valid. One that is also small is run.
fn try_scenario(file: &ScenarioFile, variant: &str, set: &[&str]) -> bool {
    let overrides: Result<Vec<_>, _> =
        set.iter().map(|given| Override::parse("--set", given)).collect();
    let Ok(overrides) = overrides.map_err(|errors| errors.to_string()) else { return false };
    let (scenario, found) = file.examine(variant, &overrides, &Usage::default());
    drop(found.to_string());
    let Some(scenario) = scenario.filter(|_| found.or(()).is_ok()) else { return false };
    let is_small =
        scenario.expected_hops() < 6e3 && (*scenario.duration + *scenario.warmup).as_secs() < 200;
    let choices = Choices {
        variants: vec![variant.to_owned()],
        set: set.iter().map(|set| set.to_string()).collect(),
        ..Choices::default()
    };
    if let Some(plan) = Plan::new(std::slice::from_ref(file), choices).ok().filter(|_| is_small) {
        render(&plan.run(&Control::default()));
    }
    true
}

fn render(document: &Document) {
    for render in [terminal::render, html, junit, markdown, Document::to_json] {
        assert!(!render(document).is_empty());
    }
    document.sweep.iter().for_each(|sweep| drop(Sweep::to_csv(sweep)));
}

#[test]
fn scenarios() {
    let live = [
        include_str!("../../examples/postgres/hang.toml"),
        include_str!("../../examples/openai-fastapi/sdk-retries.toml"),
    ];
    let samples: Vec<_> = catalog::ENTRIES.iter().map(|entry| entry.text).chain(live).collect();
    fuzz(1500, &samples, |text| match ScenarioFile::parse("fuzz.toml", text) {
        Ok(file) => try_scenario(&file, file.variant_names().last().unwrap(), &[]),
        Err(errors) => errors.to_string().is_empty(),
    });
}

/// Nothing is started or contacted: a live run's addresses are only resolved.
#[test]
fn live_scenarios() {
    let urls = [
        "http://ann:pw@localhost:8080/v1",
        "tcp://127.0.0.1:{port}",
        "https://[::1]:1/{env.PATH}",
        "http://127.0.0.1:80/{env.CARGO_PKG_NAME}",
    ];
    let samples = urls.map(|url| {
        format!(
            "duration = '9s'
            load.users = {{ to = 'app', rate = 9, request = {{ path = '/a/b?key=1', headers.x-key = '{{env.PATH}}' }} }}
            service.app = {{ command = ['app', '--token=1234', '{{port}}', '{{db}}'], calls = ['db'], host_header = 'a.example', route.r.path = '/a/*' }}
            service.db = {{ command = ['db'], url = '{url}', stop_within = '1s' }}
            fault.f = {{ on = 'db', at = '1s', run = {{ start = ['a', '{{db.port}}'], stop = ['b'] }} }}
            stop.s = 'users.p99 > 1s'"
        )
    });
    let usage = Usage { mode: Some(Mode::Live), ..Usage::default() };
    fuzz(3000, &samples.each_ref().map(String::as_str), |text| {
        let result = ScenarioFile::parse("fuzz.toml", text)
            .and_then(|file| file.resolve(Scenario::BASE, &[], &usage));
        let Ok(scenario) = result.map_err(|errors| errors.to_string()) else { return false };
        for service in scenario.service.values() {
            let url = hosts::resolve_url(service, 1, &[])
                .expect("a scenario that passes its check has only loopback URLs");
            assert!(hosts::is_loopback(&url));
        }
        true
    });
}

#[test]
fn conditions() {
    let scenario =
        ScenarioFile::open("slow-ai").unwrap().resolve("all", &[], &Usage::default()).unwrap();
    let samples = [
        "list.success_rate in 0s..15s >= 99.9%",
        "orders -> ai.swing in slow-ai < 1",
        "verdict == healthy",
        "recovery_time <= 2m 30s",
        "collapse_rate > 900/s",
    ];
    fuzz(50_000, &samples, |text| {
        scenario.condition(text).is_ok() | scenario.trigger(text).is_ok()
    });
}

const SMALL: &str = "duration = '12s'
    load.users = { to = 'api', rate = 20, keys.count = 9 }
    service = { api = { workers = 2, work = '5ms', calls = ['db', 'jobs'] }, db.work = '1ms' }
    queue.jobs.consumer = 'db'
    fault.f = { on = 'db', at = '1s', for = '1s', slowdown = 5 }";

const SETTINGS: &[&str] = &[
    "link.api->db.retry={ attempts = 3, backoff = 10ms, multiplier = 2, budget = 10% }",
    "link.api.db.breaker={ window = 1s, min_calls = 5, probes = 2, ramp = [10%, 50%], open_for = 1s }",
    "link.api.db.cache={ size = 4, ttl = 1s, stale = 2s }",
    "service.api.work={ dist = pareto, min = 1ms, shape = 1.5 }",
    "service.api.work={ dist = lognormal, p50 = 1ms, p99 = 9ms }",
    "service.api={ rate_limit = { rate = 10, burst = 2 }, leaky_bucket = { rate = 30, queue = 4 }, replicas = 2 }",
    "service.db.adaptive_limit={ min = 1, max = 4, target = 5ms }",
    "load.users={ rate = [[0s, 5], [9s, 30]], keys = { count = 50, zipf = 1.2 }, callers = 3 }",
    "queue.jobs={ batch = { min = 1, max = 4 }, timeout = 1s, retry.attempts = 2, redrive = { every = 1s, attempts = 2 } }",
    "fault.f={ every = 3s, until = 8s, share = 50%, slowdown = 20 }",
    "fault.g={ on = users, at = 2s, for = 1s, surge = 0.5 }",
    "guard.g={ on = api, enter = 'api.wait > 1ms', exit = 'api.wait < 1ms', shed = 50%, hold = 1s, every = 500ms }",
    "action.a={ at = 2s, for = 3s, set = { 'service.api.workers' = 5 } }",
    "stop.s=users.p99 > 50ms for 2s",
    "healthy={ ok = 90%, latency = 100ms }",
    "warmup=1.5s",
];

#[test]
fn settings() {
    let file = ScenarioFile::parse("small.toml", SMALL).unwrap();
    fuzz(1500, SETTINGS, |text| try_scenario(&file, Scenario::BASE, &[text]));
}

#[test]
fn result_documents() {
    let folder = Folder::with(&[("s.toml", SMALL)]);
    let searches = [
        "hysteresis s.toml",
        "explain s.toml",
        "tip s.toml --vary fault.f.slowdown=1..900",
        "sweep s.toml --vary fault.f.slowdown=1..9 --vary load.users.rate=9..20 --steps 2",
    ];
    let documents: Vec<_> = ["run s.toml --trace 1", "run s.toml --seeds 2 --shard 1/2"]
        .iter()
        .chain(&searches)
        .map(|line| folder.json(line).to_string())
        .collect();
    fuzz(1500, &documents.iter().map(String::as_str).collect::<Vec<_>>(), |text| {
        let Ok(document) = Document::parse(text) else { return false };
        let comparison = Comparison::of(Default::default(), &document, &document);
        render(&Document { comparison, ..document.clone() });
        render(&document);
        Document::join(vec![(String::new(), document); 2]).iter().for_each(render);
        true
    });
}

#[test]
fn console_commands() {
    let day =
        Day::new(&ScenarioFile::parse("small.toml", SMALL).unwrap(), DayOptions::default(), || {})
            .unwrap();
    let others = [
        json!({ "do": "add", "name": "g", "keys": { "on": "api->db", "latency": "5ms", "for": "2s", "share": "10%" } }),
        json!({ "do": "load", "name": "users", "amount": "40" }),
        json!({ "do": "step", "seconds": 10 }),
        json!({ "do": "speed", "factor": 5 }),
        json!({ "do": "start", "fault": "f" }),
    ];
    let samples: Vec<_> = SETTINGS
        .iter()
        .map(|change| json!({ "do": "set", "change": change }))
        .chain(others)
        .map(|json| json.to_string())
        .collect();
    fuzz(3000, &samples.iter().map(String::as_str).collect::<Vec<_>>(), |text| {
        let moves = |command: Command| [1, 2].map(|at| (Period::secs(at), command.clone()));
        serde_json::from_str(text)
            .is_ok_and(|command| day.foresee(&moves(command), Period::secs(9)).is_ok())
    });
}

/// No address is among what is mutated, so the proxy reaches only this test's own server.
#[test]
fn the_control_api() {
    let (upstream, port) = (echo(), free_port());
    let file = format!(
        "service = {{ app.calls = ['db'], db.url = 'tcp://{upstream}' }}\nlink.app.db.listen = '127.0.0.1:{port}'"
    );
    let folder = Folder::with(&[("s.toml", &file)]);
    let proxy = Standing::of(&mut folder.command("proxy s.toml --port 0"));
    let address = proxy.to(&upstream);
    let samples = [
        r#"{"name":"t","type":"latency","stream":"upstream","toxicity":0.5,"attributes":{"latency":10,"jitter":5}}"#,
        r#"{"type":"slicer","attributes":{"average_size":3,"size_variation":2,"delay":10}}"#,
        r#"{"type":"bandwidth","attributes":{"rate":1}}"#,
        r#"{"type":"timeout","attributes":{"timeout":1}}"#,
        r#"{"type":"limit_data","attributes":{"bytes":2}}"#,
        r#"{"type":"packet_loss","attributes":{"loss_rate":0.5,"correlation":0.5}}"#,
        r#"{"on":"db","latency":{"dist":"pareto","min":"1ms","shape":2},"share":"50%","for":"1s"}"#,
        r#"{"on":"app->db","bandwidth":100}"#,
        r#"{"on":"db","cut_after":2}"#,
        r#"{"controller":"x","seed":1,"links":[]}"#,
    ];
    fuzz(400, &samples, |text| {
        let statuses = ["POST /proxies/p/toxics", "PUT /tipover/faults/f", "POST /tipover/leases"]
            .map(|route| proxy.ask(route, text).0);
        for address in [&address, &format!("127.0.0.1:{port}")] {
            _ = std::io::Write::write_all(&mut connect(address), b"some bytes");
        }
        assert!(statuses.iter().all(|status| *status < 500));
        assert_eq!(
            [proxy.ask("POST /reset", "").0, proxy.ask("DELETE /tipover/faults", "").0],
            [204, 204]
        );
        statuses.iter().any(|status| *status < 300)
    });
    assert!(ping(&mut connect(&address)).unwrap());
    assert!(ping(&mut connect(&format!("127.0.0.1:{port}"))).unwrap());
}
