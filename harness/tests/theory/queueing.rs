use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

fn poisson(rate: f64, seconds: u32, service: &str) -> String {
    format!(
        "duration = '{seconds}s'\nload.users = {{ to = 'api', rate = {rate} }}\nservice.api = {{ {service} }}"
    )
}

#[test]
fn m_m_1() {
    let text = poisson(80.0, 20_000, "workers = 1, work = { dist = 'exponential', mean = '10ms' }");
    let [mean, p99, busy, wait] =
        measure(&text, &[], ["users.mean", "users.p99", "api.utilization", "api.wait"]);
    assert_near(mean, 0.050, 0.03);
    assert_near(p99, 0.2303, 0.05);
    assert_near(busy, 0.8, 0.005);
    assert_near(wait, 0.040, 0.04);
}

#[test]
fn m_m_4_with_work_of_a_few_milliseconds() {
    let text = poisson(1600.0, 600, "workers = 4, work = { dist = 'exponential', mean = '2ms' }");
    assert_near(measure(&text, &[], ["users.mean"])[0], 0.003_491, 0.025);
}

#[test]
fn m_m_4_with_eight_waiting_places() {
    let text = poisson(
        50.0,
        8000,
        "workers = 4, queue = 8, work = { dist = 'exponential', mean = '100ms' }",
    );
    let [rejected, mean, longest] =
        measure(&text, &[], ["api.rejected_rate", "users.ok_mean", "api.queue_max"]);
    assert_near(rejected, 0.2182, 0.015);
    assert_near(mean, 0.2304, 0.01);
    assert_eq!(longest, 8.0);
}

#[test]
fn m_d_1_waits_half_as_long_as_m_m_1_in_either_order() {
    let text = poisson(50.0, 8000, "workers = 1, work = '10ms'");
    let [fifo, lifo] = ["fifo", "LIFO"].map(|order| {
        measure(&text, &[&format!("service.api.order={order}")], ["api.wait", "api.wait_p99"])
    });
    assert_near(fifo[0], 0.005, 0.02);
    assert_near(lifo[0], fifo[0], 1e-4);
    assert!(lifo[1] > 1.5 * fifo[1], "newest first has the longer tail: {lifo:?} against {fifo:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn littles_law(rate in 20.0..200.0, workers in 1..8, queue in 0..30, work in 5..60) {
        let service = format!("workers = {workers}, queue = {queue}, work = {{ dist = 'exponential', mean = '{work}ms' }}");
        let [inside, accepted, time] =
            measure(&poisson(rate, 400, &service), &[], ["api.in_system", "users.goodput", "users.ok_mean"]);
        assert_near(inside, accepted * time, 0.01);
    }
}

#[test]
fn even_pacing_is_exact_at_any_rate() {
    for (rate, requests) in [(0.2, 2.0), (90.0, 900.0), (160.0, 1600.0), (5000.0, 50_000.0)] {
        assert_exactly(
            measure(PLAIN, &[&format!("load.users.rate={rate}")], ["users.requests"]),
            [requests],
        );
    }
}

#[test]
fn a_ramp_sends_the_area_under_it() {
    let ramp = "load.users.rate=[[2s, 0], [6s, 200], [8s, 200], [8s, 50]]";
    let windows = [
        "users.requests in 0s..2s",
        "users.requests in 2s..4s",
        "users.requests in 6s..8s",
        "users.requests",
    ];
    assert_exactly(measure(PLAIN, &[ramp], windows), [0.0, 100.0, 400.0, 900.0]);
}

#[test]
fn a_warmup_lies_outside_every_window() {
    let set = ["warmup=1.234s", "service.api.work=1s"];
    let quantities = ["users.requests", "api.in_system in 0s..1s", "users.requests in 0s..1ms"];
    assert_exactly(measure(PLAIN, &set, quantities), [1000.0, 100.0, 1.0]);
}

#[test]
fn a_closed_loop_obeys_the_response_time_law() {
    let text = "duration = '100s'\nload.users = { to = 'api', users = 10, think = '150ms' }\nservice.api.work = '50ms'";
    assert_exactly(measure(text, &[], ["users.rate"]), [50.0]);
    let impatient = ["load.users.think=false", "service.api.work=false", "duration=1s"];
    assert_exactly(measure(text, &impatient, ["users.rate"]), [10_000.0]);
}

#[test]
fn parallel_calls_take_the_longest_and_each_runs_to_its_end() {
    let set = [
        "service.api.calls=[db, [a, b]]",
        "service.db.work=5ms",
        "service.a.work=20ms",
        "service.b.work=30ms",
    ];
    assert_exactly(measure(CHAIN, &set, ["users.mean"]), [0.035]);
    let failing = [&set[..], &["link.api.a.timeout=1ms"]].concat();
    assert_exactly(measure(CHAIN, &failing, ["users.mean", "users.success_rate"]), [0.035, 0.0]);
}

#[test]
fn a_worker_goes_on_after_its_caller_has_left() {
    let set = ["load.users.timeout=10ms", "service.api.work=30ms", "service.api.workers=4"];
    let quantities =
        ["api.wasted", "api.utilization in 1s..9s", "users.mean", "users.timeout_rate"];
    assert_exactly(measure(PLAIN, &set, quantities), [1.0, 0.75, 0.010, 1.0]);
}

#[test]
fn at_one_instant_timeouts_come_before_completions_and_those_before_arrivals() {
    let back_to_back = ["service.api={ workers = 1, queue = 0, work = 10ms }"];
    assert_exactly(measure(PLAIN, &back_to_back, ["users.success_rate"]), [1.0]);
    for (timeout, success) in [("10ms", 0.0), ("10000001ns", 1.0)] {
        let set = ["service.api.work=10ms", &format!("load.users.timeout={timeout}")];
        assert_exactly(measure(PLAIN, &set, ["users.success_rate"]), [success]);
    }
}

#[test]
fn requests_still_open_after_the_grace_end_as_timeouts() {
    let set = ["service.api.work=1h", "load.users.timeout=2h"];
    assert_exactly(measure(PLAIN, &set, ["users.timeout_rate", "users.max"]), [1.0, 40.0]);
}
