//! Nothing passes on nothing.

use tipover_harness::{Choices, Status};

use crate::support::*;
use crate::verdicts::PAPER;

#[test]
fn a_run_with_no_expectations_must_be_healthy() {
    assert_eq!(run(PLAIN, &[]).status, Status::Passed);
    assert_eq!(run(PAPER, &[]).status, Status::Failed);
    assert_eq!(run(PAPER, &["expect.live.a=users.rate > 0"]).status, Status::Failed);
}

#[test]
fn a_metric_with_no_samples_fails_either_way() {
    for that in [
        "users.p99 in during < 1s",
        "users.p99 in during != 1s",
        "db.queue_max < 5",
        "api->db.success_rate < 1",
    ] {
        let run = run(
            CHAIN,
            &["service.api.route.r.calls=[]", "load.users.route=r", &format!("expect.a={that}")],
        );
        assert_eq!(
            (run.status, &*run.expectations[0].measured),
            (Status::Failed, "no samples"),
            "{that}"
        );
    }
}

#[test]
fn a_fault_that_hit_nothing_proves_nothing_unless_that_is_expected() {
    let set = ["duration=20s", "fault.f={ on = api, at = 1s, for = 1s, error = 500, share = 0% }"];
    assert_eq!(run(PLAIN, &set).status, Status::Unproven);
    assert_eq!(run(PLAIN, &[set[0], set[1], "expect.a=f.hits == 0"]).status, Status::Passed);
    assert_eq!(run(PLAIN, &[set[0], set[1], "expect.a=users.rate > 500"]).status, Status::Failed);
}

#[test]
fn an_inconclusive_verdict_proves_nothing_about_recovery() {
    for (that, status) in [
        ("verdict == metastable", Status::Unproven),
        ("recovery_time > 5s", Status::Unproven),
        ("verdict == inconclusive", Status::Passed),
        ("users.success_rate in 0s..5s == 100%", Status::Passed),
    ] {
        assert_eq!(
            run(PAPER, &["duration=24s", &format!("expect.a={that}")]).status,
            status,
            "{that}"
        );
    }
}

#[test]
fn a_fault_with_no_start_is_skipped_and_moves_no_window() {
    let set = [
        "duration=20s",
        "fault.f={ on = api, at = 1s, for = 1s, error = 500 }",
        "fault.g={ on = api, down = true }",
    ];
    let run = run(PLAIN, &set);
    assert_eq!(
        (run.status, run.faults[1].skipped, run.fault_span()),
        (Status::Passed, true, Some([1.0, 2.0]))
    );
}

#[test]
fn every_seed_is_judged_alone() {
    let text = "duration = '10s'\nload.users = { to = 'api', rate = 100 }\nservice.api = {}\nexpect.a = 'users.requests > 1000'";
    let document = run_with(text, Choices { seed: Some(5), seeds: Some(12), ..Choices::default() });
    assert_eq!(
        document.runs.iter().map(|run| run.seed).collect::<Vec<_>>(),
        (5..17).collect::<Vec<_>>()
    );
    assert!(!document.passed && document.runs.iter().any(|run| run.status == Status::Passed));
}

#[test]
fn runaway_retries_reach_a_limit() {
    let set = [
        "fault.f={ on = db, at = 1s, error = 500 }",
        "load.users.retry.attempts=10000",
        "link.api.db.retry.attempts=10000",
    ];
    let run = run(CHAIN, &set);
    assert_eq!(run.status, Status::Unproven);
    assert!(run.problems[0].contains("in one instant"), "{:?}", run.problems);
}
