use crate::support::*;

#[test]
fn a_leaky_bucket_lets_requests_on_a_third_of_a_second_apart() {
    for place in ["service.api", "load.users"] {
        let set = [
            "load.users.rate=[[0s, 12], [2s, 12], [2s, 0]]",
            &format!("{place}.leaky_bucket.rate=3"),
        ];
        let [requests, served, last, mean] = measure(
            PLAIN,
            &set,
            ["users.requests", "api.throughput in 1s..7s", "users.max", "users.mean"],
        );
        assert_exactly([requests, served], [24.0, 3.0]);
        assert_near(last, 23.0 / 3.0 - 23.0 / 12.0, 1e-6);
        assert_near(mean, last / 2.0, 1e-6);
    }
}

#[test]
fn a_leaky_bucket_paces_any_rate_and_overflows_past_its_queue() {
    for rate in [0.2, 160.0, 5000.0] {
        let (load, bucket) = (
            format!("load.users.rate={}", 2.0 * rate),
            format!("service.api.leaky_bucket={{ rate = {rate}, queue = 4 }}"),
        );
        let [served, longest] = measure(
            PLAIN,
            &[&load, &bucket, "duration=100s"],
            ["api.throughput in 50s..100s", "users.max"],
        );
        assert_exactly([served], [rate]);
        assert_near(longest, 4.0 / rate, 1e-4);
    }
}

#[test]
fn an_adaptive_limit_shrinks_by_a_tenth_per_target_and_grows_back() {
    let set = [
        "duration=60s",
        "load.users.rate=1000",
        "service.api={ work = 50ms, adaptive_limit = { min = 5, max = 100, target = 1s } }",
        "fault.f={ on = api, at = 1s, for = 40s, error = 500, after = true }",
    ];
    let quantities = [
        "api.in_system in 0.5s..1s",
        "api.in_system in 10.2s..11s",
        "api.in_system in 35s..40s",
        "users.success_rate in 50s..60s",
    ];
    assert_exactly(
        measure(PLAIN, &set, quantities),
        [50.0, (100.0 * 0.9f64.powi(10)).floor(), 5.0, 1.0],
    );
}

#[test]
fn each_caller_can_have_its_own_bucket() {
    let set = [
        "load.users.callers=4",
        "service.api.rate_limit={ rate = 5, burst = 1, per_caller = true }",
    ];
    assert_exactly(measure(PLAIN, &set, ["users.goodput"]), [20.0]);
}

#[test]
fn a_hot_key_costs_a_hundred_calls_per_expiry_or_one_with_coalesce() {
    let set = [
        "duration=60s",
        "load.users={ rate = 1000, keys.count = 1 }",
        "service.db.work=100ms",
        "link.api.db.cache={ size = 1, ttl = 1s }",
    ];
    // The last of the calls refills it 200 ms after the expiry; the only one, after 100 ms.
    assert_near(measure(CHAIN, &set, ["db.rate"])[0], 100.0 / 1.2, 0.02);
    let [calls, success] = measure(
        CHAIN,
        &[&set[..], &["link.api.db.cache.coalesce=true"]].concat(),
        ["db.rate", "users.success_rate"],
    );
    assert_near(calls, 1.0 / 1.1, 0.02);
    assert_eq!(success, 1.0);
}

#[test]
fn a_cache_of_a_tenth_of_the_keys_hits_a_tenth_of_the_time() {
    for warm in [true, false] {
        let set = [
            "duration=1000s",
            "load.users.keys.count=1000",
            &format!("link.api.db.cache={{ size = 100, warm = {warm} }}"),
        ];
        assert_near(measure(CHAIN, &set, ["api->db.hit_rate"])[0], 0.1, 0.03);
    }
}

#[test]
fn a_warm_cache_starts_full_with_its_ages_spread_and_a_flush_empties_its_share() {
    let set = [
        "load.users={ rate = 5000, keys.count = 1000 }",
        "link.api.db.cache={ size = 1000, ttl = 100s }",
    ];
    assert_near(measure(CHAIN, &set, ["db.rate"])[0], 10.0, 0.05);
    let flushed =
        [set[0], "link.api.db.cache.size=1000", "fault.f={ on = api->db, at = 1s, flush = 40% }"];
    let [before, after] = measure(CHAIN, &flushed, ["db.rate in before", "db.rate in after"]);
    assert_eq!(before, 0.0);
    assert_near(after * 9.0, 400.0, 0.1);
}

#[test]
fn stale_answers_last_their_time_and_failures_fill_nothing() {
    let set = [
        "load.users.keys.count=1",
        "link.api.db.cache={ size = 1, ttl = 2s, stale = 3s }",
        "fault.f={ on = db, at = 0s, error = 500 }",
    ];
    let quantities =
        ["api->db.hit_rate", "users.degraded_rate in 2s..5s", "users.success_rate in 5s..10s"];
    assert_exactly(measure(CHAIN, &set, quantities), [0.2, 1.0, 0.0]);
}

#[test]
fn least_loaded_pools_replicas_as_round_robin_cannot() {
    let wait = |balance: &str| {
        let set = [
            "load.users={ rate = 5000, arrivals = poisson }",
            "service.api={ replicas = 100, workers = 1, work = { dist = exponential, mean = 10ms } }",
            &format!("load.users.balance={balance}"),
            "duration=40s",
        ];
        measure(PLAIN, &set, ["users.mean"])[0]
    };
    // At half load: D/M/1; Mitzenmacher's sum of 0.5^(2^i - 2); and no wait at all.
    assert_near(wait("round-robin"), 0.010 / (1.0 - 0.2032), 0.02);
    assert_near(wait("two-choices"), 0.010 * (1.0 + 0.25 + 0.015_625), 0.02);
    assert_near(wait("least-loaded"), 0.010, 0.01);
}

#[test]
fn each_replica_has_its_own_links_and_can_fail_alone() {
    let set = ["service.api.replicas=4", "link.api.db.rate_limit={ rate = 5, burst = 1 }"];
    assert_exactly(measure(CHAIN, &set, ["users.goodput"]), [20.0]);
    assert_exactly(
        measure(
            CHAIN,
            &[set[0], "fault.f={ on = api, replica = 3, at = 0s, down = true }"],
            ["users.success_rate"],
        ),
        [0.75],
    );
}
