use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tipover_clock::{
    Phase, Stream, Time, now, run_real, simulate, sleep, sleep_until, spawn, timeout,
};

const MS: Duration = Duration::from_millis(1);
const PHASES: [Phase; 4] = [Phase::FaultEdge, Phase::Timeout, Phase::Completion, Phase::Arrival];

async fn sleepers_wake_in_order_and_never_early() {
    let woken = Rc::new(RefCell::new(Vec::new()));
    let (done, mut all_done) = tokio::sync::mpsc::channel::<()>(1);
    let start = now() + 200 * MS;
    for delay in [30, 10, 20] {
        let (woken, done) = (woken.clone(), done.clone());
        spawn(async move {
            sleep_until(start + delay * MS, Phase::Completion).await;
            assert!(now() >= start + delay * MS);
            woken.borrow_mut().push(delay);
            drop(done);
        });
    }
    drop(done);
    all_done.recv().await;
    assert_eq!(*woken.borrow(), [10, 20, 30]);
    assert_eq!(timeout(MS, sleep(Duration::from_secs(3600))).await, None);
}

#[test]
fn virtual_clock_conforms() {
    simulate(sleepers_wake_in_order_and_never_early());
}

#[test]
fn real_clock_conforms() {
    run_real(sleepers_wake_in_order_and_never_early()).unwrap();
}

#[tokio::test]
async fn any_tokio_runtime_conforms() {
    tokio::task::LocalSet::new().run_until(sleepers_wake_in_order_and_never_early()).await;
}

#[test]
fn virtual_time_is_exact_to_the_nanosecond() {
    let end = simulate(async {
        for _ in 0..1000 {
            sleep(Duration::from_nanos(7)).await;
        }
        now()
    });
    assert_eq!(end, Time::from_nanos(7000));
}

#[test]
fn a_timeout_beats_a_completion_at_the_same_instant() {
    assert_eq!(simulate(timeout(MS, async { sleep(MS).await })), None);
}

#[test]
fn streams_repeat_and_differ_by_seed_and_name() {
    let first = |seed, name| Stream::new(seed, name).uniform();
    assert_eq!(first(1, "a"), first(1, "a"));
    assert_ne!(first(1, "a"), first(2, "a"));
    assert_ne!(first(1, "a"), first(1, "b"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn timers_fire_by_time_then_phase_then_age_and_dropped_ones_never(
        timers in prop::collection::vec((1..20u32, 0..4usize, any::<bool>()), 0..200),
    ) {
        let fired = Rc::new(RefCell::new(Vec::new()));
        simulate(async {
            for (index, &(at, phase, keep)) in timers.iter().enumerate() {
                let fired = fired.clone();
                let timer = async move {
                    sleep_until(Time::ZERO + at * MS, PHASES[phase]).await;
                    fired.borrow_mut().push((at, phase, index));
                };
                let patience = if keep { 100 * MS } else { at * MS / 2 };
                spawn(async move {
                    timeout(patience, timer).await;
                });
            }
            sleep(200 * MS).await;
        });
        let kept = timers.iter().enumerate().filter(|(_, timer)| timer.2);
        let mut expected: Vec<_> = kept.map(|(index, &(at, phase, _))| (at, phase, index)).collect();
        expected.sort();
        prop_assert_eq!(&*fired.borrow(), &expected);
    }
}
