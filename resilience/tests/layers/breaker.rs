use std::time::Duration;

use tipover_clock::Time;
use tipover_resilience::{Breaker, BreakerSettings, Gate};
use tipover_vocab::{Context, Outcome, Period, Share};

type Ticket = <Breaker as Gate>::Ticket;

fn at(seconds: f64) -> Time {
    Time::from_secs_f64(seconds)
}

fn admit(breaker: &mut Breaker, time: f64) -> Option<Ticket> {
    breaker.admit(&Context::default(), at(time)).ok()
}

/// Makes calls that end at once, and counts those that were let through.
fn calls(breaker: &mut Breaker, time: f64, count: usize, outcome: Outcome) -> usize {
    let mut call =
        || admit(breaker, time).map(|ticket| breaker.settle(ticket, Some(outcome), at(time)));
    (0..count).filter_map(|_| call()).count()
}

/// Open from time 0 to 5.
fn tripped(settings: BreakerSettings) -> Breaker {
    let mut breaker = Breaker::new(settings, None);
    assert_eq!(calls(&mut breaker, 0.0, 30, Outcome::Error), 20);
    breaker
}

#[test]
fn it_trips_at_the_failure_rate_within_its_window() {
    let mut breaker = Breaker::new(BreakerSettings::default(), None);
    calls(&mut breaker, 0.0, 500, Outcome::Ok);
    calls(&mut breaker, 5.0, 30, Outcome::Ok);
    calls(&mut breaker, 9.0, 500, Outcome::Limited);
    assert_eq!(calls(&mut breaker, 10.0, 100, Outcome::Timeout), 30);
}

#[test]
fn a_slow_success_is_bad() {
    let settings =
        BreakerSettings { slow_call: Some(Period::secs(1)), min_calls: 1, ..Default::default() };
    let mut breaker = Breaker::new(settings, None);
    for (took, release) in [(1.0, 1.0), (1.1, 0.0)] {
        let ticket = admit(&mut breaker, 2.0 - took).unwrap();
        breaker.settle(ticket, Some(Outcome::Ok), at(2.0));
        assert_eq!(breaker.release(), release);
    }
}

#[test]
fn probes_go_one_at_a_time_and_no_faster_than_asked() {
    let mut breaker =
        tripped(BreakerSettings { probe_every: Period::secs(1), ..Default::default() });
    assert!(admit(&mut breaker, 4.9).is_none());
    let probe = admit(&mut breaker, 5.0).unwrap();
    assert!(admit(&mut breaker, 6.5).is_none());
    breaker.settle(probe, Some(Outcome::Ok), at(6.6));
    let passed = [7.0, 7.5, 8.0].map(|time| calls(&mut breaker, time, 5, Outcome::Ok));
    assert_eq!(passed, [1, 0, 5]);
}

#[test]
fn a_cancelled_probe_reopens_it_and_does_not_wedge_it() {
    let mut breaker = tripped(BreakerSettings::default());
    let probe = admit(&mut breaker, 5.0).unwrap();
    breaker.settle(probe, None, at(6.0));
    assert_eq!([10.9, 11.0].map(|time| calls(&mut breaker, time, 10, Outcome::Ok)), [0, 10]);
}

#[test]
fn an_unanswered_probe_reopens_it_and_does_not_wedge_it() {
    for (timeout, probes_again) in [(None, 15.0), (Some(Duration::from_secs(1)), 11.0)] {
        let mut breaker = Breaker::new(BreakerSettings::default(), timeout);
        calls(&mut breaker, 0.0, 20, Outcome::Error);
        let _lost = admit(&mut breaker, 5.0).unwrap();
        assert_eq!(
            [probes_again - 0.1, probes_again].map(|time| calls(
                &mut breaker,
                time,
                9,
                Outcome::Ok
            )),
            [0, 9]
        );
    }
}

#[test]
fn a_failure_from_before_it_opened_does_not_count_against_a_probe() {
    let mut breaker = Breaker::new(BreakerSettings { probes: 1, ..Default::default() }, None);
    let slow = admit(&mut breaker, 0.0).unwrap();
    calls(&mut breaker, 0.0, 20, Outcome::Error);
    let probe = admit(&mut breaker, 5.0).unwrap();
    breaker.settle(slow, Some(Outcome::Timeout), at(5.1));
    breaker.settle(probe, Some(Outcome::Ok), at(5.2));
    assert_eq!(breaker.release(), 1.0);
}

#[test]
fn a_ramp_climbs_holds_or_falls_on_each_sample() {
    let ramp = vec![Share::new(0.1), Share::new(0.5)];
    let mut breaker = tripped(BreakerSettings { ramp, probes: 1, ..Default::default() });
    calls(&mut breaker, 5.0, 1, Outcome::Ok);
    assert_eq!(calls(&mut breaker, 6.0, 200, Outcome::Ok), 20);
    let mut sample = |time: f64, good, bad| {
        calls(&mut breaker, time, good, Outcome::Ok);
        let release = breaker.release();
        calls(&mut breaker, time, bad, Outcome::Error);
        release
    };
    let releases = [(7.0, 30, 10), (9.0, 20, 20), (11.0, 200, 0), (13.0, 40, 0), (15.0, 1, 0)];
    assert_eq!(
        releases.map(|(time, good, bad)| sample(time, good, bad)),
        [0.5, 0.5, 0.1, 0.5, 1.0]
    );
}
