//! Failures that a cache, a fallback or the tolerance keeps out of a load's success rate.

use tipover_harness::Verdict;

use crate::support::*;
use crate::verdict_classes::assert_verdict;

/// `db` serves 50/s, so three attempts each sustain an overload at 30/s.
const CONSUMER_WITH_FALLBACK: &str = r#"
duration = "100s"
load.orders = { to = "jobs", rate = 30 }
queue.jobs.consumer = "worker"
service.worker = { work = "2ms", calls = ["db"] }
service.db = { workers = 2, work = "40ms" }
link.worker.db = { timeout = "400ms", retry = { attempts = 3 }, fallback = true }
fault.stall = { on = "db", at = "10s", for = "5s", stall = true }
"#;

/// The cache answers about 97% of requests.
const CACHED: &str = r#"
duration = "120s"
warmup = "60s"
load.users = { to = "api", rate = 200, keys = { count = 1000, zipf = 1.6 } }
service.api = { work = "1ms", calls = ["db"] }
service.db.work = "10ms"
link.api.db = { cache = { size = 200 }, breaker = { min_calls = 3, open_for = "1h" } }
fault.outage = { on = "db", at = "20s", for = "15s", error = 500 }
"#;

#[test]
fn degraded_deliveries_are_failures() {
    let run = assert_verdict(CONSUMER_WITH_FALLBACK, &[], Verdict::Metastable);
    assert!(run.impact.is_some_and(|impact| impact.failed == 0.0 && impact.degraded > 0.95));
    assert_verdict(CONSUMER_WITH_FALLBACK, &["link.worker.db.retry=false"], Verdict::Healthy);
    // At a low rate the queue's lag crosses its limit by chance, which is no oscillation.
    let low_rate = [
        "load.orders.rate=7",
        "service.db.workers=1",
        "service.db.work=100ms",
        "link.worker.db.timeout=1s",
        "duration=200s",
    ];
    assert_verdict(CONSUMER_WITH_FALLBACK, &low_rate, Verdict::Metastable);
}

#[test]
fn cache_does_not_hide_a_dependency_that_stays_down() {
    let run = assert_verdict(
        CACHED,
        &["expect.cached=users.success_rate in end > 95%"],
        Verdict::Draining,
    );
    assert!(run.expectations[0].passed && run.evidence.contains("api->db"), "{}", run.evidence);
    assert_verdict(CACHED, &["link.api.db.breaker.open_for=2s"], Verdict::Healthy);
    assert_verdict(CACHED, &["fault.outage.for=1000s"], Verdict::Healthy);
}

#[test]
fn failure_rate_near_the_tolerance_has_no_recovery_time() {
    // The fault opens the breakers of two of the 50 callers for an hour, so 4% of requests fail.
    let text = r#"
        duration = "400s"
        load.users = { to = "api", users = 50, think = "10s", timeout = "1s", callers = 50, breaker = { min_calls = 1, open_for = "1h" } }
        service.api = { workers = 10, work = "20ms" }
        fault.outage = { on = "api", at = "20s", for = "10s", error = 500, share = "5%" }
    "#;
    // Five times each duration is still under that hour.
    for duration in ["duration=400s", "duration=500s", "duration=600s"] {
        let run = assert_verdict(text, &[duration], Verdict::Draining);
        assert!(!run.evidence.contains("it recovers"), "{}", run.evidence);
    }
}

#[test]
fn duration_that_check_accepts_is_long_enough_on_every_seed() {
    // Eight bins of 50 requests take exactly the 80s that follow the fault.
    let text = r#"
        duration = "100s"
        load.users = { to = "api", rate = 5 }
        service.api.work = "10ms"
        fault.outage = { on = "api", at = "10s", for = "10s", error = 503 }
    "#;
    for seed in 1..=10 {
        assert_eq!(run(text, &[&format!("seed={seed}")]).verdict, Verdict::Healthy, "seed {seed}");
    }
}

#[test]
fn held_load_stays_held_in_the_extended_run() {
    let text = r#"
        duration = "83s"
        seed = 3075
        load.users = { to = "api", rate = [["38s", 40], ["83s", 0]], timeout = "631301us", retry = { attempts = 4, backoff = "2s" } }
        service.db.work = { dist = "exponential", mean = "49221us" }
        service.api = { workers = 4, queue = 100, calls = ["db"] }
        fault.trigger = { on = "db", at = "20s", for = "10s", slowdown = 12 }
    "#;
    assert_verdict(text, &[], Verdict::Metastable);
}

#[test]
fn lasting_response_does_not_make_hidden_failures_normal() {
    let action = |link: &str| {
        format!("action.tighten={{ at = '21s', set = {{ 'link.{link}.timeout' = '5ms' }} }}")
    };
    assert_verdict(
        CONSUMER_WITH_FALLBACK,
        &["link.worker.db.retry=false", &action("worker.db")],
        Verdict::Metastable,
    );
    assert_verdict(
        CACHED,
        &[
            "link.api.db.breaker=false",
            "load.users.keys.zipf=2.2",
            "load.users.rate=2000",
            &action("api.db"),
        ],
        Verdict::Metastable,
    );
}

#[test]
fn rate_that_an_action_sets_before_the_fault_is_held_too() {
    let scenario = r#"
        duration = "120s"
        load.users = { to = "api", rate = 10, timeout = "300ms", retry.attempts = 3 }
        service.api = { workers = 8, queue = 200, work = "50ms" }
        fault.slow = { on = "api", at = "20s", for = "10s", slowdown = 10 }"#;
    for (action, expected) in [
        ("at = '1s', set.'load.users.rate' = [['50s', 100], ['60s', 10]]", Verdict::Metastable),
        ("at = '5s', for = '55s', set.'load.users.rate' = 100", Verdict::Metastable),
        ("at = '5s', for = '55s', set.'load.users.rate' = 20", Verdict::Healthy),
    ] {
        assert_verdict(scenario, &[&format!("action.peak={{ {action} }}")], expected);
    }
}
