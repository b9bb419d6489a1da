use crate::support::*;

fn fault(on: &str, effect: &str) -> String {
    format!("fault.f={{ on = {on}, at = 4s, for = 2s, {effect} }}")
}

#[test]
fn a_stall_shows_in_the_latency_of_all_that_were_due() {
    let [requests, p99, p90] = measure(
        PLAIN,
        &[&fault("api", "stall = true")],
        ["users.requests", "users.p99", "users.p90"],
    );
    assert_eq!(requests, 1000.0);
    assert_near(p99, 1.9, 0.01);
    assert_near(p90, 1.0, 0.01);
}

#[test]
fn stalled_work_goes_on_where_it_was() {
    let set = [&fault("api", "stall = true"), "service.api.work=1s"];
    assert_exactly(
        measure(PLAIN, &set, ["users.mean in 3.1s..4s", "users.mean in 0s..3s"]),
        [3.0, 1.0],
    );
}

#[test]
fn down_fails_running_queued_and_new_requests() {
    let set = [&fault("api", "down = true"), "service.api={ workers = 1, work = 20ms }"];
    let quantities = [
        "users.goodput in 0s..4s",
        "users.success_rate in during",
        "users.mean in 6s..6.01s",
        "f.hits",
    ];
    assert_exactly(measure(PLAIN, &set, quantities), [199.0 / 4.0, 0.0, 0.020, 1.0]);
}

#[test]
fn latency_holds_a_worker_on_a_service_and_none_on_a_link() {
    for (on, inside) in [("db", 10.0), ("api -> db", 0.0)] {
        let quantities =
            ["users.mean in f", "db.in_system in 5s..6s", "users.mean in after", "f.hits"];
        assert_exactly(
            measure(CHAIN, &[&fault(on, "latency = 100ms")], quantities),
            [0.1, inside, 0.0, 200.0],
        );
    }
}

#[test]
fn an_attempt_arrives_even_if_its_caller_has_timed_out() {
    let set = [
        &fault("api->db", "latency = 1s"),
        "link.api.db={ timeout = 100ms, retry = { attempts = 2 } }",
    ];
    assert_exactly(measure(CHAIN, &set, ["db.rate"]), [120.0]);
}

#[test]
fn slowdown_multiplies_the_work() {
    let set = [&fault("api", "slowdown = 2.5"), "service.api.work=4ms"];
    assert_exactly(
        measure(PLAIN, &set, ["users.mean in during", "users.mean in before"]),
        [0.010, 0.004],
    );
}

#[test]
fn an_error_skips_the_work_unless_it_comes_after() {
    for (effect, time) in
        [("error = 500", 0.0), ("error = 500, after = true", 0.004), ("reset = true", 0.0)]
    {
        let set = [&fault("api", effect), "service.api.work=4ms"];
        assert_exactly(
            measure(PLAIN, &set, ["users.mean in f", "users.success_rate in f"]),
            [time, 0.0],
        );
    }
}

#[test]
fn a_hang_holds_the_worker_until_the_fault_ends() {
    let set = [&fault("api", "hang = true"), "service.api={ workers = 50, queue = 0 }"];
    let quantities =
        ["users.max", "api.utilization in 5s..6s", "users.success_rate in f", "f.hits"];
    assert_exactly(measure(PLAIN, &set, quantities), [2.0, 1.0, 0.0, 50.0]);
}

#[test]
fn surges_and_bursts_change_what_is_sent() {
    for (factor, rate) in [(3.5, 350.0), (0.25, 25.0), (0.0, 0.0)] {
        let surge = fault("users", &format!("surge = {factor}"));
        assert_exactly(
            measure(PLAIN, &[&surge], ["users.rate in f", "users.rate in after"]),
            [rate, 100.0],
        );
    }
    let overlap =
        [&fault("users", "surge = 2"), "fault.g={ on = users, at = 5s, for = 2s, surge = 3 }"];
    assert_exactly(
        measure(PLAIN, &overlap, ["users.rate in 5s..6s", "users.rate in 6s..7s"]),
        [600.0, 300.0],
    );
    let burst = "fault.f={ on = users, at = 1s, every = 2s, until = 6s, burst = 70 }";
    assert_exactly(measure(PLAIN, &[burst], ["users.requests", "f.hits"]), [1210.0, 210.0]);
}

#[test]
fn a_retry_storm_ignores_backoff_and_budget_while_it_lasts() {
    let set = [
        &fault("api->db", "retry_storm = { attempts = 6, timeout = 1ms }"),
        "service.db.work=5ms",
        "link.api.db.retry={ attempts = 2, backoff = 1s, budget = 1% }",
    ];
    let quantities =
        ["api->db.amplification in f", "users.mean in f", "api->db.amplification in after"];
    assert_exactly(measure(CHAIN, &set, quantities), [6.0, 0.006, 1.0]);
}

#[test]
fn a_fault_keeps_to_its_route_and_share() {
    let set = [
        &fault("api", "error = 503, route = b"),
        "load.other={ to = api, route = b, rate = 5000 }",
    ];
    assert_exactly(
        measure(PLAIN, &set, ["users.success_rate", "other.success_rate in f"]),
        [1.0, 0.0],
    );
    let some = [&set[..], &["fault.f.share=20%"]].concat();
    assert_near(measure(PLAIN, &some, ["other.success_rate in f"])[0], 0.8, 0.02);
}
