use crate::support::*;

const BROKEN_DB: &str = "fault.f={ on = db, at = 0s, error = 500 }";

#[test]
fn half_of_all_attempts_fail_and_there_are_four() {
    let set = [BROKEN_DB, "fault.f.share=50%", "link.api.db.retry.attempts=4", "duration=1000s"];
    let [amplification, success] =
        measure(CHAIN, &set, ["api->db.amplification", "users.success_rate"]);
    assert_near(amplification, 1.875, 0.005);
    assert_near(success, 0.9375, 0.003);
}

#[test]
fn retries_multiply_down_a_chain() {
    let set = [
        BROKEN_DB,
        "service.api.calls=[mid]",
        "service.mid.calls=[db]",
        "load.users.retry.attempts=4",
        "link.api.mid.retry.attempts=4",
        "link.mid.db.retry.attempts=4",
    ];
    assert_exactly(measure(CHAIN, &set, ["db.rate", "users.amplification"]), [6400.0, 4.0]);
}

#[test]
fn a_budget_of_a_tenth_allows_a_tenth_more() {
    let set = [BROKEN_DB, "link.api.db.retry={ attempts = 5, budget = 10% }"];
    assert_exactly(measure(CHAIN, &set, ["api->db.amplification in 1s..10s"]), [1.1]);
}

#[test]
fn each_caller_has_its_own_budget() {
    let set = [BROKEN_DB, "load.users.retry={ attempts = 2, budget = 0% }", "load.users.callers=7"];
    assert_exactly(measure(CHAIN, &set, ["users.amplification"]), [1.07]);
}

#[test]
fn backoff_grows_up_to_its_cap_and_yields_to_retry_after() {
    let retry = "link.api.db.retry={ attempts = 5, backoff = 100ms, multiplier = 3, max_backoff = 1s, jitter = none }";
    assert_exactly(measure(CHAIN, &[BROKEN_DB, retry], ["users.mean"]), [0.1 + 0.3 + 0.9 + 1.0]);
    assert_exactly(
        measure(CHAIN, &[BROKEN_DB, retry, "fault.f.retry_after=500ms"], ["users.mean"]),
        [2.9],
    );
    for (jitter, share) in [("full", 0.5), ("equal", 0.75)] {
        let set = [BROKEN_DB, retry, &format!("link.api.db.retry.jitter={jitter}")];
        assert_near(measure(CHAIN, &set, ["users.mean"])[0], 2.3 * share, 0.03);
    }
}

#[test]
fn only_listed_outcomes_of_safe_routes_are_retried() {
    let unsafe_route = ["load.users.route=pay", "service.db.route.pay.idempotent=false"];
    for (status, more, amplification) in [
        (500, &[][..], 3.0),
        (404, &[], 1.0),
        (429, &["link.api.db.retry.on=[timeout]"], 1.0),
        (500, &unsafe_route, 1.0),
        (503, &unsafe_route, 3.0),
    ] {
        let error = format!("fault.f.error={status}");
        let set = [&[BROKEN_DB, &error, "link.api.db.retry.attempts=3"], more].concat();
        assert_exactly(measure(CHAIN, &set, ["api->db.amplification"]), [amplification]);
    }
}

#[test]
fn a_token_bucket_passes_its_burst_and_its_rate() {
    for place in ["service.api", "load.users", "service.api.route.r"] {
        let limit = format!("{place}.rate_limit={{ rate = 100, burst = 50 }}");
        let set = ["load.users.rate=300", "load.users.route=r", &limit];
        assert_exactly(measure(PLAIN, &set, ["users.goodput"]), [104.9]);
    }
}

#[test]
fn a_caller_at_exactly_the_limit_is_never_refused() {
    for rate in [0.2, 160.0, 300.0, 5000.0] {
        let (load, limit) = (
            format!("load.users.rate={rate}"),
            format!("service.api.rate_limit={{ rate = {rate}, burst = 1 }}"),
        );
        assert_exactly(
            measure(PLAIN, &[&load, &limit, "duration=50s"], ["users.success_rate"]),
            [1.0],
        );
    }
}

#[test]
fn a_bulkhead_caps_attempts_in_flight_and_its_refusals_are_not_retried() {
    let set = ["service.db.work=100ms", "link.api.db={ bulkhead = 4, retry = { attempts = 3 } }"];
    let quantities = ["db.rate", "api->db.refused_rate", "api->db.amplification"];
    assert_exactly(measure(CHAIN, &set, quantities), [40.0, 0.6, 1.0]);
}

#[test]
fn a_fallback_makes_the_whole_request_degraded() {
    let quantities = ["users.degraded_rate", "users.success_rate", "api->db.success_rate"];
    assert_exactly(
        measure(CHAIN, &[BROKEN_DB, "link.api.db.fallback=true"], quantities),
        [1.0, 1.0, 0.0],
    );
}

#[test]
fn max_wait_and_drop_expired_bound_what_is_served() {
    let overloaded = "service.api={ workers = 1, work = 20ms }";
    let [longest, goodput] = measure(
        PLAIN,
        &[overloaded, "service.api.max_wait=100ms"],
        ["users.ok_max", "users.goodput in 2s..8s"],
    );
    assert_exactly([longest, goodput], [0.120, 50.0]);
    let set = [overloaded, "load.users.timeout=95ms", "service.api.drop_expired=true"];
    assert_exactly(
        measure(PLAIN, &set, ["api.rejected_rate in 2s..8s", "api.wasted in 2s..8s"]),
        [0.5, 1.0],
    );
}

#[test]
fn validation_spares_the_work_of_malformed_requests() {
    let set = ["load.users.invalid=30%", "service.api.work=10ms", "duration=200s"];
    let [success, inside] = measure(PLAIN, &set, ["users.success_rate", "api.in_system"]);
    assert_near(success, 0.7, 0.02);
    assert_exactly([inside], [1.0]);
    let validated = [&set[..], &["service.api.validate=true"]].concat();
    assert_exactly(
        measure(PLAIN, &validated, ["users.success_rate", "api.in_system"]),
        [success; 2],
    );
    assert_eq!(
        run(PLAIN, &set).verdict.name(),
        "healthy",
        "verdicts count only well-formed requests"
    );
}

#[test]
fn a_ramp_does_not_close_on_failures_slower_than_its_steps() {
    let set = [
        "duration=600s",
        "fault.f={ on = db, at = 10s, hang = true, share = 50% }",
        "link.api.db={ timeout = 3s, breaker = { failure_rate = 40%, ramp = [10%, 25%, 50%], probes = 1 } }",
    ];
    let [trips, open] = measure(CHAIN, &set, ["api->db.trips", "api->db.open_share"]);
    assert_eq!(trips, 1.0);
    assert!(open < 0.9, "it reaches the ramp, again and again: open for {open}");
}

#[test]
fn each_repeat_of_a_fault_may_trip_a_breaker_without_a_flap() {
    let set = [
        "duration=100s",
        BROKEN_DB,
        "fault.f={ for = 3s, every = 20s }",
        "link.api.db.breaker.window=1s",
    ];
    assert_exactly(
        measure(CHAIN, &set, ["api->db.trips", "api->db.flaps", "api->db.swing"]),
        [5.0, 0.0, 0.0],
    );
}

#[test]
fn adding_a_retry_does_not_shift_the_arrivals() {
    let set = [BROKEN_DB, "fault.f.share=10%", "load.users.arrivals=poisson"];
    let with_retry = [&set[..], &["load.users.retry={ attempts = 3, backoff = 1s }"]].concat();
    let windows = ["users.requests in 0s..3s", "users.requests in 3s..10s"];
    assert_eq!(measure(CHAIN, &set, windows), measure(CHAIN, &with_retry, windows));
}
