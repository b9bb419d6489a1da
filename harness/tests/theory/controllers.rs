use tipover_harness::{Status, Verdict};
use tipover_reports::EventKind;

use crate::support::*;
use crate::verdicts::PAPER;

/// The load is three times as high from 10 s to 20 s.
const RUSH: [&str; 3] = [
    "duration=40s",
    "fault.rush={ on = users, at = 10s, for = 10s, surge = 3 }",
    "guard.g={ on = api, enter = 'api.rate > 200', exit = 'api.rate < 150' }",
];

fn changes(more: &[&str]) -> Vec<f64> {
    let events = run(PLAIN, &[&RUSH[..], more].concat()).events;
    events
        .iter()
        .filter(|event| event.kind == EventKind::Controller)
        .map(|event| event.at)
        .collect()
}

#[test]
fn a_guard_sheds_its_share_between_enter_and_exit() {
    let set = [&RUSH[..], &["guard.g={ shed = 40%, hold = 3s }"]].concat();
    assert_eq!(changes(&set), [11.0, 24.0]);
    let [success, trips, open] =
        measure(PLAIN, &set, ["users.success_rate in 11s..24s", "g.trips", "g.open_share"]);
    assert_near(success, 0.6, 0.002);
    assert_exactly([trips, open], [1.0, 13.0 / 40.0]);
}

#[test]
fn a_ramp_lets_go_in_steps_and_enter_sends_it_back_one() {
    let ramp = "guard.g={ shed = 100%, hold = 2s, ramp = [25%, 75%] }";
    assert_eq!(changes(&[ramp]), [11.0, 23.0, 25.0, 27.0]);
    let set =
        [&RUSH[..], &[ramp, "fault.again={ on = users, at = 25s, for = 1s, surge = 3 }"]].concat();
    assert_eq!(changes(&set), [11.0, 23.0, 25.0, 26.0, 29.0, 31.0]);
    let [passed, swing, flaps] =
        measure(PLAIN, &set, ["users.success_rate in 26s..29s", "g.swing", "g.flaps"]);
    assert_near(passed, 0.25, 0.03);
    assert_exactly([swing, flaps], [0.5, 0.0]);
}

#[test]
fn a_guard_on_a_link_sheds_one_route_and_is_not_retried() {
    let more = ["guard.g={ on = users, route = b, shed = 100% }", "load.users.retry.attempts=3"];
    let of_route = |route: &str| {
        let set =
            [&RUSH[..], &more, &["load.second={ to = api, route = b, rate = 1 }", route]].concat();
        measure(PLAIN, &set, ["users.refused_rate in 11s..12s", "users.amplification in 11s..12s"])
    };
    assert_eq!(
        [of_route("load.users.route=b"), of_route("load.users.route=other")],
        [[1.0, 0.0], [0.0, 1.0]]
    );
}

#[test]
fn new_workers_come_after_their_delay_and_go_with_the_guard() {
    let set = [
        &RUSH[..],
        &[
            "service.api={ workers = 2, queue = 0, work = 10ms }",
            "guard.g={ workers = 8, delay = 2.5s }",
        ],
    ]
    .concat();
    let quantities = [
        "users.success_rate in 13.5s..20s",
        "api.utilization in 14s..20s",
        "api.utilization in 22s..40s",
    ];
    assert_exactly(measure(PLAIN, &set, quantities), [1.0, 3.0 / 8.0, 0.5]);
    assert!(measure(PLAIN, &set, ["users.success_rate in 13s..13.5s"])[0] < 0.7);
}

#[test]
fn a_guard_sees_a_stalled_queue_and_lets_go_when_idle() {
    let set = [
        "fault.rush={ on = api, surge = false, stall = true }",
        "service.api.workers=1",
        "guard.g={ enter = 'api.wait > 1.5s', exit = 'api.wait < 1ms', shed = 100% }",
    ];
    assert_eq!(changes(&set), [12.0, 21.0]);
}

#[test]
fn a_guard_that_waits_out_its_hold_is_draining_and_one_with_no_way_out_is_not() {
    let verdict = |guard| run(PLAIN, &[&RUSH[..], &["guard.g.shed=50%", guard]].concat()).verdict;
    assert_eq!(verdict("guard.g.hold=60s"), Verdict::Draining);
    assert_eq!(verdict("guard.g.exit=api.rate < 10"), Verdict::Metastable);
}

#[test]
fn an_action_changes_settings_for_its_time() {
    let set = [
        "action.a={ at = 2s, for = 3s, set = { 'load.users.rate' = 300, 'service.api.work' = '7ms' } }",
        "action.b={ at = 4s, set = { service.api.work = '1ms' } }",
    ];
    let quantities = [
        "users.rate in 2s..5s",
        "users.rate in 5s..10s",
        "users.mean in 2s..4s",
        "users.mean in 4s..10s",
    ];
    assert_exactly(measure(PLAIN, &set, quantities), [300.0, 100.0, 0.007, 0.001]);
}

#[test]
fn only_a_changed_policy_starts_afresh() {
    let limited = "load.users.rate_limit={ rate = 0.001, burst = 50 }";
    for (change, goodput) in [("timeout' = '5s'", 5.0), ("rate_limit.burst' = 30", 8.0)] {
        let action = format!("action.a={{ at = '5s', set = {{ 'load.users.{change} }} }}");
        assert_exactly(measure(PLAIN, &[limited, &action], ["users.goodput"]), [goodput]);
    }
}

#[test]
fn a_restart_or_a_spell_of_shedding_ends_a_jam() {
    let restarted = run(PAPER, &["action.a={ at = 40s, restart = db }"]);
    assert_eq!((restarted.verdict, restarted.fault_span()), (Verdict::Healthy, Some([10.0, 20.0])));
    let shed =
        "action.a={ at = '30s', for = '60s', set = { 'load.users.rate_limit' = { rate = 50 } } }";
    assert_eq!(
        run(PAPER, &[shed]).verdict,
        Verdict::Healthy,
        "its refusals do not count against the baseline"
    );
    let harmful = run(PAPER, &["action.a={ at = '30s', set = { 'service.db.work' = '5ms' } }"]);
    assert_eq!(
        harmful.verdict,
        Verdict::Metastable,
        "with no fault and no response, it is healthy"
    );
    assert!(harmful.evidence.ends_with("left in force by `a` fail with no fault too."));
}

#[test]
fn contention_is_what_removing_either_controller_would_gain() {
    let set = [
        "duration=100s",
        "service.api.rate_limit={ rate = 50, burst = 1 }",
        "load.users.rate=200",
        "load.users.breaker={ counts = [limited], open_for = 1000s }",
        "expect.a=contention > 90%",
        "expect.b=verdict == overloaded",
    ];
    let fight = run(PLAIN, &set);
    assert_eq!(fight.status, Status::Passed);
    assert!(
        fight.expectations[0]
            .measured
            .ends_with("between the breaker of `users` and the rate limit of `api`")
    );
    // The breaker opens for good after 20 calls, of which 5 passed; the limit alone passes 5,000.
    assert_exactly(measure(PLAIN, &set[..4], ["contention"]), [1.0 - 5.0 / 5000.0]);
    let in_series = [set[1], set[2], "load.users.rate_limit={ rate = 100, burst = 1 }"];
    assert_exactly(measure(PLAIN, &in_series, ["contention"]), [0.0]);
}
