//! Systems outside the catalog, one for each way in which a verdict can mislead.

use tipover_harness::{Status, Verdict};

use crate::support::*;
use crate::verdicts::PAPER;

/// Serves 100/s. Three attempts each sustain an overload above 33/s.
const RETRYING: &str = r#"
duration = "100s"
load.users = { to = "api", rate = 60, timeout = "1s", retry = { attempts = 3 } }
service.api = { workers = 4, queue = 300, work = "40ms" }
fault.stall = { on = "api", at = "10s", for = "5s", stall = true }
"#;

const OUTAGE: &str = r#"
duration = "120s"
load.users = { to = "api", rate = 200 }
service.api.work = "10ms"
fault.outage = { on = "api", at = "20s", for = "10s", error = 503 }
"#;

const QUEUE: &str = r#"
duration = "80s"
load.orders = { to = "jobs", rate = 60 }
queue.jobs = { consumer = "worker", timeout = "300ms", batch = 500, retry = { attempts = 3 } }
service.worker = { workers = 4, queue = 80, work = "40ms" }
fault.stall = { on = "worker", at = "10s", for = "4s", stall = true }
"#;

#[track_caller]
pub fn assert_verdict(text: &str, overrides: &[&str], expected: Verdict) -> tipover_harness::Run {
    let run = run(text, overrides);
    assert_eq!(run.verdict, expected, "{overrides:?}: {}", run.evidence);
    run
}

#[test]
fn other_expectations_leave_the_verdict_checked() {
    let unrelated = "expect.fast=users.ok_p99 < 5s";
    let failed = run(RETRYING, &[unrelated]);
    let results: Vec<_> =
        failed.expectations.iter().map(|each| (each.implicit, each.passed)).collect();
    assert_eq!(
        (failed.status, &results[..]),
        (Status::Failed, &[(false, true), (true, false)][..])
    );
    for that in ["verdict == metastable", "recovery_time > 1s"] {
        let explicit = run(RETRYING, &[unrelated, &format!("expect.named={that}")]);
        assert_eq!((explicit.status, explicit.expectations.len()), (Status::Passed, 2));
    }
    assert_eq!(
        run(RETRYING, &[unrelated, "expect.live.named=verdict == metastable"]).status,
        Status::Failed
    );
    assert_eq!(run(RETRYING, &["duration=17s", unrelated]).status, Status::Passed);
    assert_eq!(run(RETRYING, &["duration=17s"]).status, Status::Unproven);
}

#[test]
fn dead_messages_are_failures_though_the_publisher_succeeds() {
    let run = assert_verdict(QUEUE, &[], Verdict::Metastable);
    assert!(run.impact.is_some_and(|impact| impact.failed == 0.0 && impact.failed_messages > 0.95));
    assert_verdict(QUEUE, &["queue.jobs.batch=4"], Verdict::Healthy);
    assert_verdict(
        QUEUE,
        &["queue.jobs.batch=4", "load.orders.invalid=20%", "load.orders.rate=30"],
        Verdict::Healthy,
    );
    assert_verdict(QUEUE, &["queue.jobs.timeout=30ms"], Verdict::Overloaded);
}

#[test]
fn recovery_counts_only_at_the_load_of_the_failure() {
    for curve in [
        r#"[["60s", 60], ["60s", 0]]"#,
        r#"[["12s", 60], ["12s", 0]]"#,
        r#"[["30s", 60], ["50s", 10]]"#,
        r#"[["30s", 60], ["31s", 5], ["50s", 5], ["51s", 60]]"#,
    ] {
        let rate = format!("load.users.rate={curve}");
        assert!(
            assert_verdict(RETRYING, &[&rate], Verdict::Metastable)
                .evidence
                .contains("held at 60/s")
        );
        assert_verdict(RETRYING, &[&rate, "service.api.queue=20"], Verdict::Healthy);
    }
}

#[test]
fn shedding_by_an_operator_counts_as_recovery() {
    for action in [
        r#"{ at = "30s", set."load.users.rate" = 15 }"#,
        r#"{ at = "30s", for = "20s", set."service.api.rate_limit.rate" = 15 }"#,
    ] {
        assert_verdict(RETRYING, &[&format!("action.shed={action}")], Verdict::Healthy);
    }
}

#[test]
fn spike_in_the_baseline_does_not_excuse_lasting_latency() {
    // The spike queues requests for up to 2s, and the fault makes all of them ten times slower.
    let spike = r#"load.users.rate=[["5s", 200], ["5s", 1200], ["6s", 1200], ["6s", 200]]"#;
    let lasting = "fault.outage={ for = false, error = false, on = users, latency = 100ms }";
    assert_verdict(OUTAGE, &[spike, "service.api.workers=4"], Verdict::Healthy);
    assert_verdict(OUTAGE, &[spike, "service.api.workers=4", lasting], Verdict::Inconclusive);
}

#[test]
fn steadily_growing_latency_is_overload_unless_the_load_grows() {
    // The backlog stays under 50 requests, and no request times out.
    let text = "duration = '400s'\nload.users = { to = 'api', rate = 2, arrivals = 'even' }\nservice.api = { workers = 1, work = '510ms' }";
    assert!(assert_verdict(text, &[], Verdict::Overloaded).evidence.contains("latency"));
    let ramp = [
        r#"load.users={ arrivals = "poisson", rate = [["0s", 10], ["400s", 170]] }"#,
        "service.api.work=5ms",
    ];
    assert_verdict(text, &ramp, Verdict::Healthy);
}

#[test]
fn closed_loop_is_judged_by_its_goodput() {
    let text = r#"
        duration = "80s"
        load.users = { to = "api", users = 50, think = "20ms" }
        service.api.work = { dist = "exponential", mean = "20ms" }
        fault.slow = { on = "api", at = "10s", latency = "40ms" }"#;
    // Each cycle takes twice as long, while 99.9% of responses stay within twice the baseline's p99.
    assert!(assert_verdict(text, &[], Verdict::Inconclusive).evidence.contains("goodput"));
    assert_verdict(text, &["fault.slow.latency=2ms"], Verdict::Healthy);
    let waves = [
        "load.users={ users = 500, think = 7s }",
        "fault.slow={ latency = false, for = 8s, stall = true }",
    ];
    assert_verdict(text, &waves, Verdict::Healthy);
}

#[test]
fn low_rate_load_is_tested_against_its_own_baseline() {
    let rare = "load.rare={ to = api, rate = 0.5 }";
    for seed in 1..=20 {
        let seed = format!("seed={seed}");
        assert_verdict(OUTAGE, &[rare, &seed], Verdict::Healthy);
        assert_verdict(
            OUTAGE,
            &[rare, &seed, "fault.outage={ on = rare, for = false, share = 40% }"],
            Verdict::Inconclusive,
        );
    }
}

#[test]
fn chance_around_a_threshold_is_not_a_relapse() {
    for admitted_rate in [150, 188] {
        let throttle = format!(
            r#"action.throttle={{ at = "30s", for = "60s", set."service.api.rate_limit.rate" = {admitted_rate} }}"#
        );
        let recovery_time = assert_verdict(OUTAGE, &[&throttle], Verdict::Healthy).recovery_time;
        assert!(
            recovery_time.is_some_and(|seconds| (50.0..=60.0).contains(&seconds)),
            "{recovery_time:?}"
        );
    }
}

#[test]
fn operator_response_stays_out_of_the_baseline() {
    let stall = r#"action.slow={ at = "40s", for = "20s", set."service.api.work" = "1s" }"#;
    assert_verdict(RETRYING, &[stall], Verdict::Metastable);
    let forgotten = r#"action.throttle={ at = "30s", set."service.api.rate_limit.rate" = 100 }"#;
    assert_verdict(OUTAGE, &[forgotten], Verdict::Metastable);
    let failover = r#"action.failover={ at = "30s", set."service.api.work" = "200ms" }"#;
    assert_verdict(OUTAGE, &[failover], Verdict::Healthy);
    // More traffic is not a response, so a system that cannot carry it is overloaded.
    let more_traffic = r#"action.launch={ at = "30s", set."load.users.rate" = 150 }"#;
    assert_verdict(RETRYING, &[more_traffic], Verdict::Overloaded);
}

#[test]
fn metastable_needs_evidence_of_persistence() {
    // Two attempts each offer 98% of the capacity, so the full queue drains by chance and slowly.
    let text = r#"
        duration = "120s"
        load.users = { to = "api", rate = 9.8, timeout = "2s", retry = { attempts = 2 } }
        service.api = { workers = 4, queue = 150, work = { dist = "exponential", mean = "200ms" } }
        fault.stall = { on = "api", at = "10s", for = "15s", stall = true }"#;
    let mut late_recovery_count = 0;
    for seed in 1..=20 {
        let seed = format!("seed={seed}");
        let [final_success_rate] =
            measure(text, &[&seed, "duration=600s"], ["users.success_rate in 500s..600s"]);
        let run = run(text, &[&seed]);
        if final_success_rate > 0.99 {
            assert_ne!(run.verdict, Verdict::Metastable, "{seed}");
            late_recovery_count += usize::from(run.verdict == Verdict::Draining);
        }
    }
    assert!(late_recovery_count >= 5, "{late_recovery_count}");
    assert_eq!(assert_verdict(PAPER, &[], Verdict::Metastable).further_hops, 0);
}

#[test]
fn goodput_counts_a_response_when_it_completes() {
    let stall =
        ["fault.stall={ on = api, at = 2s, for = 5s, stall = true }", "service.api.work=1ms"];
    let quantities =
        ["users.goodput in during", "users.goodput in 7s..8s", "users.success_rate in during"];
    assert_exactly(measure(PLAIN, &stall, quantities), [0.0, 600.0, 1.0]);
    assert_exactly(
        std::array::from_fn(|index| run(PLAIN, &stall).series.unwrap().goodput()[5 + index]),
        [0.0, 0.0, 600.0],
    );
}

#[test]
fn before_holds_only_requests_that_ended_before_the_fault() {
    let outage = [
        "fault.outage={ on = api, at = 5s, for = 1s, down = true }",
        "service.api.work=1005ms",
        "load.users.retry.attempts=2",
    ];
    let quantities = [
        "users.success_rate in before",
        "users.requests in before",
        "users.amplification in before",
        "users->api.success_rate in before",
        "users.success_rate in 0s..5s",
    ];
    assert_exactly(measure(PLAIN, &outage, quantities), [1.0, 400.0, 1.0, 1.0, 0.8]);
}

#[test]
fn any_percentile_and_error_rate_are_metrics() {
    let overrides = [
        "load.users.rate=60000/min",
        "service.api.work={ dist = uniform, min = 0s, max = 1s }",
        "fault.errors={ on = users, at = 9s, error = 500 }",
    ];
    let quantities = [
        "users.ok_p25",
        "users.ok_p95",
        "users.ok_p99.5",
        "users.ok_p995",
        "users.error_rate",
        "users.rate",
    ];
    for (measured, expected) in measure(PLAIN, &overrides, quantities)
        .into_iter()
        .zip([0.25, 0.95, 0.995, 0.995, 0.1, 1000.0])
    {
        assert_near(measured, expected, 0.04);
    }
}
