use std::time::Duration;

use tipover_clock::Stream;
use tipover_resilience::{Jitter, Retrier, RetrySettings};
use tipover_vocab::{Cause, Context, Failure, Outcome, Period};

fn pause(retrier: &mut Retrier, attempt: u16) -> Duration {
    let context = Context { attempt, ..Context::default() };
    retrier.pause(&context, Failure::new(Outcome::Error, Cause::Reply)).unwrap()
}

fn backing_off() -> RetrySettings {
    RetrySettings { backoff: Period::secs(1), ..RetrySettings::at_once(5000) }
}

#[test]
fn backoff_does_not_overflow() {
    for (max_backoff, longest) in
        [(None, Period::LONGEST), (Some(Period::secs(9)), Duration::from_secs(9))]
    {
        let settings = RetrySettings { max_backoff, jitter: Some(Jitter::None), ..backing_off() };
        let mut retrier = Retrier::new(settings, Stream::new(1, "a"));
        assert_eq!([1000, 4000].map(|attempt| pause(&mut retrier, attempt)), [longest; 2]);
    }
}

#[test]
fn two_callers_do_not_share_a_jitter_sequence() {
    let [a, b] = ["a", "b"].map(|caller| {
        let mut retrier = Retrier::new(backing_off(), Stream::new(1, caller));
        [(); 100].map(|()| pause(&mut retrier, 1))
    });
    assert!(a.iter().all(|pause| !b.contains(pause)));
}
