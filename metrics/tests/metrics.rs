use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tipover_clock::Time;
use tipover_metrics::{
    Condition, Count, Histogram, Kind, Level, Metric, Mistake, Recorder, Timeline, Unit, Value,
};

fn parse(text: &str) -> Result<Condition, Mistake> {
    Condition::parse(text, |subject, name| {
        assert_eq!(subject, "a->b");
        Ok((subject.to_owned(), Metric::find(Kind::Link, name).unwrap()))
    })
}

#[test]
fn conditions_parse_however_they_are_spaced() {
    for text in
        ["a->b.p99 in 1s..2s <= 250ms", "a -> b.P99 IN 1 s .. 2 s<=250 ms", "  a->b.p99<=0.25s "]
    {
        let condition = parse(text).unwrap();
        assert!(condition.holds(Value::Number(0.25, Unit::Seconds)), "{text}");
        assert!(!condition.holds(Value::Number(0.2501, Unit::Seconds)), "{text}");
    }
}

#[test]
fn a_share_on_its_threshold_is_neither_above_nor_below() {
    let measured = Value::Number(999.0 / 1000.0, Unit::Share);
    let holds = |sign| parse(&format!("a->b.success_rate {sign} 99.9%")).unwrap().holds(measured);
    assert_eq!(
        [">=", "<=", "==", ">", "<", "!="].map(holds),
        [true, true, true, false, false, false]
    );
}

#[test]
fn a_run_that_never_recovers_is_slower_than_any_time() {
    let never = Value::Number(f64::INFINITY, Unit::Seconds);
    assert!(!parse("recovery_time <= 300d").unwrap().holds(never));
    assert!(parse("recovery_time > 10s").unwrap().holds(never));
}

#[test]
fn bad_conditions_are_refused() {
    for text in [
        "",
        "a->b.p99 = 1s",
        "a->b.p99 < 5",
        "a->b.rate < -1",
        "a->b.rate < NaN",
        "a->b.rate during < 1",
        "a->b.rate in 2s..1s < 1",
        "a->b.success_rate > 99",
        "verdict != healthy",
        "verdict in end == healthy",
        "verdict == helthy",
    ] {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn levels_are_averaged_over_exactly_the_window() {
    let at = Time::from_secs_f64;
    let recorder =
        Recorder::new(Timeline::new([at(0.0), at(1.25), at(4.0)], (0..4).map(Time::from_secs)));
    let meter = recorder.meter("s", Kind::Service);
    meter.count(Count::Started, at(1.0));
    meter.shift(Level::Queue, at(1.0), 4.0);
    meter.shift(Level::Queue, at(3.5), -3.0);
    let recording = recorder.finish(at(4.0));
    assert_eq!(recording.view("s", at(0.0)..at(1.25)).metric("queue"), Some(0.8));
    assert_eq!(recording.view("s", at(0.0)..at(4.0)).metric("queue"), Some(10.5 / 4.0));
    assert_eq!(recording.view("s", at(0.0)..at(4.0)).metric("queue_max"), Some(4.0));
    assert_eq!(recording.view("s", at(0.0)..at(1.0)).metric("queue"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn quantiles_are_within_one_percent(
        samples in prop::collection::vec((0..1000u64, 0..40u32), 1..300),
        percent in 1..=100usize,
    ) {
        let mut nanos: Vec<u64> = samples.iter().map(|(value, shift)| value << shift).collect();
        let mut halves = [Histogram::default(), Histogram::default()];
        for (index, &sample) in nanos.iter().enumerate() {
            halves[index % 2].record(Duration::from_nanos(sample));
        }
        let [mut merged, other] = halves;
        merged.merge(&other);
        nanos.sort();
        let exact = nanos[(nanos.len() * percent).div_ceil(100) - 1] as f64 / 1e9;
        let measured = merged.quantile(percent as f64 / 100.0).unwrap();
        prop_assert!((measured - exact).abs() <= exact * 0.01, "{measured} for {exact}");
    }
}
