use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tipover_clock::Stream;
use tipover_vocab::{Law, Period, Share, human};

#[test]
fn durations_parse_as_people_type_them() {
    for (text, millis) in
        [("250ms", 250), (" 250 ms ", 250), ("1.5s", 1500), ("2m 30s", 150_000), ("10S", 10_000)]
    {
        assert_eq!(text.parse(), Ok(Period::millis(millis)), "{text}");
    }
    for text in ["", "5", "-1s", "1 5s", "1,5s", "fast", "2 years", "NaN"] {
        assert!(text.parse::<Period>().is_err(), "{text}");
    }
}

#[test]
fn shares_parse_as_people_type_them() {
    for (text, fraction) in [("40%", 0.4), ("40 %", 0.4), ("0.4", 0.4), ("99.9%", 0.999)] {
        assert_eq!(text.parse(), Ok(Share::new(fraction)), "{text}");
    }
    assert!("40".parse::<Share>().unwrap_err().contains("\"40%\""));
    for text in ["101%", "-1%", "NaN", "inf", "%", "half"] {
        assert!(text.parse::<Share>().is_err(), "{text}");
    }
}

#[test]
fn laws_have_their_stated_means_and_quantiles() {
    let ms = Period::millis;
    for (law, p50, p99) in [
        (Law::Fixed(ms(10)), 0.010, 0.010),
        (Law::Exponential { mean: ms(10) }, 0.006_931, 0.046_05),
        (Law::Lognormal { p50: ms(100), p99: ms(200) }, 0.1, 0.2),
        (Law::Uniform { min: ms(10), max: ms(30) }, 0.02, 0.0298),
        (Law::Pareto { min: ms(10), shape: 3.0 }, 0.012_6, 0.046_42),
    ] {
        let mut sampler = law.sampler(Stream::new(1, "law"));
        let mut draws: Vec<f64> = (0..400_000).map(|_| sampler.draw().as_secs_f64()).collect();
        draws.sort_by(f64::total_cmp);
        let mean = draws.iter().sum::<f64>() / 400_000.0;
        for (measured, known) in [(mean, law.mean()), (draws[200_000], p50), (draws[396_000], p99)]
        {
            assert!((measured / known - 1.0).abs() < 0.015, "{law:?}: {measured} for {known}");
        }
    }
}

#[test]
fn figures_read_well() {
    assert_eq!(
        [1234567.8, 990.2, 12.34, 3.0, 0.5].map(human::number),
        ["1,234,568", "990", "12.3", "3", "0.5"]
    );
    assert_eq!(
        [0.0, 0.004, 0.5, 0.99996, 1.0].map(human::share),
        ["0%", "0.4%", "50%", "99.996%", "100%"]
    );
    assert_eq!([0.0, 0.00025, 0.2303, 90.0].map(human::seconds), ["0s", "250us", "230ms", "90s"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_written_duration_reads_back_exactly(digits in 0..1_000_000u64, zeros in 0..10u32) {
        let period = Period(Duration::from_nanos(digits * 10u64.pow(zeros)));
        prop_assert_eq!(period.to_string().parse(), Ok(period));
    }
}
