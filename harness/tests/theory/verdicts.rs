//! The first cases follow Bronson et al., "Metastable Failures in Distributed Systems", HotOS 2021.

use tipover_harness::{Choices, Verdict};

use crate::support::*;

pub const PAPER: &str = r#"
duration = "200s"
load.users = { to = "db", rate = 280, arrivals = "even", timeout = "1s", retry = { attempts = 2 } }
service.db = { workers = 1, work = "3333333ns" }
fault.stall = { on = "db", at = "10s", for = "10s", stall = true }
"#;

#[test]
fn retries_keep_a_server_down_that_could_carry_the_load() {
    assert_eq!(run(PAPER, &[]).verdict, Verdict::Metastable);
    assert_exactly(measure(PAPER, &[], ["db.rate in end", "users.goodput in end"]), [560.0, 0.0]);
}

#[test]
fn at_half_that_load_it_drains_and_heals() {
    assert_near(run(PAPER, &["load.users.rate=140"]).recovery_time.unwrap(), 120.0, 0.03);
    let early = run(PAPER, &["load.users.rate=140", "duration=60s"]);
    assert_eq!((early.verdict, early.recovery_time), (Verdict::Draining, None));
}

#[test]
fn with_no_retry_it_is_never_metastable() {
    let no_retry = "load.users.retry=false";
    assert_near(run(PAPER, &[no_retry]).recovery_time.unwrap(), 140.0, 0.01);
    for seconds in (28..=200).step_by(4) {
        let run = run(PAPER, &[no_retry, &format!("duration={seconds}s")]);
        let known =
            if (seconds - 20) * 7 / 8 >= 140 { Verdict::Healthy } else { Verdict::Draining };
        assert_eq!(run.verdict, known, "after {seconds}s: {}", run.evidence);
    }
    let evidence = run(PAPER, &[no_retry, "duration=60s"]).evidence;
    assert!(evidence.contains("needs about 100s more"), "{evidence}");
}

#[test]
fn four_seconds_after_the_stall_is_too_soon_to_tell() {
    let run = run(PAPER, &["duration=24s"]);
    assert_eq!(run.verdict, Verdict::Inconclusive);
    assert!(run.evidence.contains("4s longer"), "{}", run.evidence);
}

#[test]
fn a_herd_oscillates_until_jitter_spreads_it() {
    let herd = r#"
        duration = "100s"
        service.api = { workers = 2, queue = 100, work = "10ms" }
        fault.herd = { on = "users", at = "10s", burst = 3000 }
        [load.users]
        to = "api"
        rate = 100
        arrivals = "even"
        retry = { attempts = 50, backoff = "6s", multiplier = 1, jitter = "none" }"#;
    assert_eq!(run(herd, &[]).verdict, Verdict::Oscillating);
    assert_eq!(run(herd, &["load.users.retry.jitter=full"]).verdict, Verdict::Healthy);
}

#[test]
fn noise_near_capacity_is_not_taken_for_a_jam() {
    let busy = r#"
        duration = "120s"
        load.users = { to = "api", rate = 90 }
        service.api = { workers = 1, work = { dist = "exponential", mean = "10ms" } }
        fault.harmless = { on = "api", at = "20s", for = "5s", latency = "1us" }"#;
    let document = run_with(busy, Choices { seeds: Some(60), ..Choices::default() });
    assert_eq!(document.runs.iter().filter(|run| run.verdict == Verdict::Healthy).count(), 60);
}

#[test]
fn a_system_that_fails_without_the_fault_is_overloaded() {
    assert_eq!(run(PAPER, &["load.users.rate=320"]).verdict, Verdict::Overloaded);
    let patient = ["load.users.rate=320", "load.users.timeout=30s"];
    assert_eq!(
        run(PAPER, &patient).verdict,
        Verdict::Overloaded,
        "every reply is ok, but ever later"
    );
}

#[test]
fn a_breaker_that_waits_out_its_timer_is_draining() {
    let set = [
        "duration=40s",
        "fault.f={ on = db, at = 5s, for = 10s, error = 500 }",
        "link.api.db.breaker.open_for=60s",
    ];
    let run = run(CHAIN, &set);
    assert_eq!(run.verdict, Verdict::Draining);
    assert!(run.evidence.contains("up to 30s more"), "{}", run.evidence);
}

#[test]
fn a_fault_that_lasts_to_the_end_is_healthy_or_inconclusive() {
    let lasting = |effect| {
        run(CHAIN, &["duration=40s", &format!("fault.f={{ on = db, at = 5s, {effect} }}")]).verdict
    };
    assert_eq!(lasting("error = 500, share = 1%"), Verdict::Healthy);
    assert_eq!(lasting("error = 500"), Verdict::Inconclusive);
}

#[test]
fn a_thin_load_that_stays_down_is_not_hidden_by_a_thick_one() {
    let set = [
        "duration=200s",
        "load.users.rate=1000",
        "load.rare={ to = slow, rate = 1, arrivals = even, timeout = 1s, retry = { attempts = 3 } }",
        "service.slow={ workers = 1, work = 600ms }",
        "fault.f={ on = slow, at = 10s, for = 10s, stall = true }",
    ];
    assert_eq!(run(PLAIN, &set).verdict, Verdict::Metastable);
}

#[test]
fn users_who_are_all_stuck_are_not_healthy() {
    let text = r#"
        duration = "30s"
        load.users = { to = "api", users = 10, think = "100ms", timeout = "10m" }
        service.api = {}
        fault.f = { on = "api", at = "5s", for = "1s", latency = "5m" }"#;
    assert_ne!(run(text, &[]).verdict, Verdict::Healthy);
}
