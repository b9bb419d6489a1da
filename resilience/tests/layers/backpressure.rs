//! Every layer over an inner service that reserves capacity in `poll_ready`.
//!
//! `ConcurrencyLimit` panics if it is called without being ready, and a leaked permit shows as a timeout.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use serde_json::{from_value, json};
use tipover_clock::{simulate, sleep, timeout};
use tipover_resilience::*;
use tower::limit::ConcurrencyLimit;
use tower::{Layer, Service, ServiceExt, service_fn};

const REQUEST_COUNT: u32 = 12;

/// Takes one request at a time, and fails the first attempt of every third key.
fn create_backend() -> impl Service<Context, Response = Success, Error = Failure> + Clone {
    let backend = service_fn(async |context: Context| {
        sleep(Duration::from_millis(10)).await;
        match (context.key % 3, context.attempt) {
            (0, ..=1) => Err(Failure::new(Outcome::Error, Cause::Reply)),
            _ => Ok(Success::default()),
        }
    });
    ConcurrencyLimit::new(backend, 1)
}

/// Sends `request_count` requests through one instance, which stays alive, while earlier ones are still open.
async fn send_requests(
    mut service: impl Service<Context, Response = Success, Error = Failure>,
    request_count: u32,
) -> Vec<Outcome> {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let service = &mut service;
    let send_all = async move {
        for index in 0..request_count {
            let context = Context { key: index / 2, idempotent: true, ..Context::default() };
            _ = sender.send(service.ready().await.unwrap().call(context));
        }
    };
    let calls = futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx));
    let outcomes = calls.buffer_unordered(usize::MAX).collect::<Vec<_>>();
    tokio::join!(send_all, outcomes).1.into_iter().map(Outcome::of).collect()
}

fn assert_all_requests_end<S>(label: &str, create_service: impl Fn() -> S)
where
    S: Service<Context, Response = Success, Error = Failure> + Clone,
{
    let limit = Duration::from_secs(60);
    // The count decides whether the last request is a hit, a refusal or a wait.
    for request_count in 1..=REQUEST_COUNT {
        let outcomes = simulate(async {
            timeout(limit, send_requests(create_service(), request_count)).await
        });
        assert_eq!(
            outcomes.map(|outcomes| outcomes.len()),
            Some(request_count as usize),
            "one instance: {label}"
        );
    }
    let outcomes = simulate(async {
        let service = create_service();
        let calls = (1..=REQUEST_COUNT)
            .map(|key| service.clone().oneshot(Context { key, ..Context::default() }));
        timeout(limit, join_all(calls)).await
    });
    assert!(outcomes.is_some_and(|outcomes| outcomes.iter().any(Result::is_ok)), "clones: {label}");
}

fn list_link_settings() -> Vec<LinkSettings> {
    let default = LinkSettings::default;
    let parse = |value| from_value(value).unwrap();
    vec![
        default(),
        LinkSettings { timeout: Some(Period::millis(15)), ..default() },
        LinkSettings { fallback: true, ..default() },
        LinkSettings { rate_limit: Some(RateLimitSettings { rate: 10.0, burst: Some(2.0), per_caller: false }), ..default() },
        LinkSettings { leaky_bucket: Some(LeakyBucketSettings { rate: 10.0, queue: None }), ..default() },
        LinkSettings { leaky_bucket: Some(LeakyBucketSettings { rate: 10.0, queue: Some(0) }), ..default() },
        LinkSettings { cache: parse(json!({ "size": 9, "warm": false, "coalesce": true })), ..default() },
        LinkSettings { breaker: from_value(json!({ "failure_rate": "10%", "min_calls": 2, "window": "1s", "open_for": "50ms" })).unwrap(), ..default() },
        LinkSettings { bulkhead: from_value(json!(1)).unwrap(), ..default() },
        LinkSettings { adaptive_limit: from_value(json!({ "target": "5ms", "min": 1, "max": 2 })).unwrap(), ..default() },
    ]
}

#[test]
fn link_layers_neither_deadlock_nor_call_an_unready_service() {
    let retry = RetrySettings { backoff: Period::millis(100), ..RetrySettings::at_once(3) };
    for settings in list_link_settings() {
        for retry in [None, Some(retry.clone())] {
            let settings = LinkSettings { retry, ..settings.clone() };
            assert_all_requests_end(&format!("{settings:?}"), || {
                LinkLayer::new(&settings, Stream::new(1, "jitter"), ()).layer(create_backend())
            });
        }
    }
}

#[test]
fn service_layers_neither_deadlock_nor_call_an_unready_service() {
    let default = ServiceSettings::default;
    for settings in [
        default(),
        ServiceSettings {
            workers: Some(2),
            queue: Some(3),
            max_wait: Some(Period::millis(15)),
            ..default()
        },
        ServiceSettings {
            workers: Some(2),
            order: Some(Order::Lifo),
            drop_expired: true,
            validate: true,
            ..default()
        },
        ServiceSettings {
            leaky_bucket: Some(LeakyBucketSettings { rate: 10.0, queue: Some(4) }),
            ..default()
        },
        ServiceSettings {
            rate_limit: Some(RateLimitSettings { rate: 10.0, burst: Some(2.0), per_caller: false }),
            ..default()
        },
    ] {
        assert_all_requests_end(&format!("{settings:?}"), || {
            ServiceLayer::new(&settings, ()).layer(create_backend())
        });
    }
}

#[test]
fn single_layers_neither_deadlock_nor_call_an_unready_service() {
    let create_bucket =
        || TokenBucket::new(RateLimitSettings { rate: 10.0, burst: Some(2.0), per_caller: false });
    let create_retrier = || Retrier::new(RetrySettings::at_once(3), Stream::new(1, "jitter"));
    assert_all_requests_end("gate", || GateLayer::new(create_bucket()).layer(create_backend()));
    assert_all_requests_end("retry", || Retry::new(create_backend(), create_retrier()));
    assert_all_requests_end("timeout", || {
        Timeout::new(create_backend(), Duration::from_millis(15))
    });
    assert_all_requests_end("fallback", || Fallback::new(create_backend()));
}
