use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tipover_harness::{Choices, Status, Verdict};

use crate::support::*;

const QUEUED: &str = r#"
duration = "100s"
load.users = { to = "jobs", rate = 50, arrivals = "even" }
queue.jobs.consumer = "worker"
service.worker = { workers = 1, work = "10ms" }
"#;

#[test]
fn a_message_that_always_fails_dies_after_its_pauses() {
    let set = [
        "load.users={ rate = 0.001, invalid = 1 }",
        "service.worker.work=false",
        "queue.jobs.retry={ attempts = 6, backoff = 2s, jitter = none }",
    ];
    let deliveries = [
        "worker.rate in 2s..3s",
        "worker.rate in 6s..7s",
        "worker.rate in 14s..15s",
        "worker.rate in 30s..31s",
        "worker.rate in 62s..63s",
    ];
    assert_exactly(measure(QUEUED, &set, deliveries), [1.0; 5]);
    assert_exactly(
        measure(QUEUED, &set, ["jobs.dead in 62s..63s", "worker.rate", "jobs.lag"]),
        [1.0, 0.06, 0.62],
    );
    let redriven = [&set[..], &["queue.jobs.redrive={ every = 10s, attempts = 3 }"]].concat();
    assert_exactly(
        measure(QUEUED, &redriven, ["jobs.parked in 90s..91s", "jobs.dead", "worker.rate"]),
        [1.0, 1.0, 0.09],
    );
}

#[test]
fn lag_counts_in_the_verdict_and_capacity_pushes_back() {
    let stall = "fault.f={ on = worker, at = 10s, for = 20s, stall = true }";
    // 1,000 messages drain at 50 a second, and are within a second's worth after 19 s.
    assert_eq!(run(QUEUED, &[stall]).recovery_time, Some(19.0));
    assert_eq!(run(QUEUED, &[stall, "duration=42s"]).verdict, Verdict::Draining);
    assert_eq!(run(QUEUED, &["load.users.rate=110"]).verdict, Verdict::Overloaded);
    let quantities = ["jobs.lag_max", "users.success_rate in during", "jobs.age"];
    assert_exactly(
        measure(QUEUED, &[stall, "queue.jobs.capacity=100"], quantities),
        [100.0, 0.1, 20.01],
    );
}

#[test]
fn lost_or_late_acknowledgements_make_duplicates_unless_deduplicated() {
    let lost = [
        "fault.f={ on = jobs, at = 1s, for = 1s, lose_ack = true }",
        "queue.jobs={ timeout = 2s, batch = 500 }",
    ];
    let late = [
        "fault.f={ on = worker, at = 1s, for = 1s, latency = 3s }",
        lost[1],
        "service.worker.workers=false",
    ];
    for set in [&lost[..], &late] {
        assert_exactly(measure(QUEUED, set, ["jobs.duplicates", "jobs.processed"]), [50.0, 5000.0]);
        assert_exactly(
            measure(QUEUED, &[set, &["queue.jobs.dedupe=true"]].concat(), ["jobs.duplicates"]),
            [0.0],
        );
    }
}

#[test]
fn a_batch_adapts_to_what_the_consumer_takes() {
    let set = [
        "load.users.rate=1000",
        "duration=20s",
        "service.worker={ workers = 8, queue = 0, work = 100ms }",
        "queue.jobs.batch={ min = 1, max = 50 }",
    ];
    let [inside, first] =
        measure(QUEUED, &set, ["worker.in_system in 5s..20s", "worker.in_system in 0s..100ms"]);
    assert!(first == 1.0 && (4.0..8.0).contains(&inside), "{first}, then {inside}");
}

#[test]
fn a_queue_that_grows_without_end_reaches_its_limit() {
    let run = run(QUEUED, &["load.users.rate=20000"]);
    assert!(
        run.status == Status::Unproven && run.problems[0].contains("messages in `jobs`"),
        "{:?}",
        run.problems
    );
}

fn one_of<const N: usize>(choices: [&'static str; N]) -> impl Strategy<Value = &'static str> {
    (0..N).prop_map(move |index| choices[index])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Every request is traced, and each message's fate is read off its trace.
    #[test]
    fn every_accepted_message_ends_in_exactly_one_place(
        seed in 0..1000u64,
        queue in prop::collection::vec(one_of([
            "queue.jobs.capacity=8", "queue.jobs.batch=3", "queue.jobs.batch={ min = 1, max = 9 }", "queue.jobs.dedupe=true",
            "queue.jobs.redrive={ every = 3s, attempts = 2 }", "service.worker.validate=true", "service.worker.queue=0", "service.worker.replicas=2",
        ]), 0..6),
        attempts in 1..4,
        fault in one_of([
            "on = worker, down = true", "on = worker, stall = true", "on = worker, hang = true", "on = worker, error = 500, share = 60%",
            "on = worker, latency = 2s", "on = jobs, lose_ack = true", "on = jobs, error = 503", "on = jobs->worker, reset = true",
        ]),
    ) {
        let own = [
            "duration=40s".to_owned(),
            "load.users={ rate = [[0s, 20], [8s, 20], [8s, 0]], invalid = 20% }".to_owned(),
            format!("queue.jobs={{ timeout = 500ms, retry = {{ attempts = {attempts}, backoff = 100ms }} }}"),
            format!("fault.f={{ at = 2s, for = 3s, {fault} }}"),
        ];
        let set: Vec<String> = own.into_iter().chain(queue.iter().map(|set| set.to_string())).chain([format!("seed={seed}")]).collect();
        let traced = run_with(QUEUED, Choices { set: set.clone(), traces: 1000, ..Choices::default() }).runs.remove(0);
        let mut places = [0.0; 3];
        for trace in traced.traces.iter().filter(|trace| trace.outcome.is_some_and(|outcome| outcome.is_success())) {
            let times = |words: &str| trace.steps.iter().filter(|step| step.text.starts_with(words)).count();
            let (acknowledged, parked, died) = (times("hears the ack"), times("parks"), times("moves the message"));
            prop_assert!(acknowledged + parked <= 1 && died <= 1 && acknowledged + parked + died >= 1, "{trace:?}");
            places[if acknowledged == 1 { 0 } else { 2 - parked }] += 1.0;
        }
        let quantities = ["users.goodput", "users.requests", "jobs.processed", "jobs.audited", "jobs.parked", "jobs.lost"];
        let [goodput, requests, processed, audited, parked, lost] = measure(QUEUED, &set.iter().map(String::as_str).collect::<Vec<_>>(), quantities);
        // The request at time 0 comes before the first trace. It is acknowledged, parked or dead too.
        prop_assert_eq!((traced.traces.len() as f64 + 1.0, lost), (requests, 0.0));
        prop_assert_eq!(places.iter().sum::<f64>() + 1.0, (goodput * 40.0).round());
        prop_assert!([0.0, 1.0].contains(&(processed + audited - places[0] + parked - places[1])));
    }
}
