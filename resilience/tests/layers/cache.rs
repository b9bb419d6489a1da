use std::cell::Cell;
use std::time::Duration;

use tipover_clock::{simulate, sleep, timeout};
use tipover_resilience::*;
use tower::{Layer, ServiceExt, service_fn};

/// A response type with the default `keep` and `revive`.
#[derive(Debug, PartialEq)]
struct Page;

impl Reply for Page {}

impl StandIn for Page {
    fn stand_in() -> Page {
        Page
    }
}

fn create_layer(warm: bool) -> LinkLayer {
    let cache = Some(CacheSettings { size: 10, ttl: None, stale: None, coalesce: true, warm });
    LinkLayer::new(&LinkSettings { cache, ..LinkSettings::default() }, Stream::new(1, "jitter"), ())
}

#[test]
fn response_that_cannot_be_cached_passes_through() {
    for warm in [true, false] {
        let call_count = Cell::new(0);
        let client = create_layer(warm).layer(service_fn(async |_: Context| {
            call_count.update(|count| count + 1);
            sleep(Duration::from_millis(10)).await;
            Ok::<_, Failure>(Page)
        }));
        let call = || client.clone().oneshot(Context::default());
        let results = simulate(async { (tokio::join!(call(), call()), call().await) });
        assert_eq!(results, ((Ok(Page), Ok(Page)), Ok(Page)));
        assert_eq!(call_count.get(), 3);
    }
}

#[test]
fn cancelling_a_call_does_not_fail_the_requests_coalesced_with_it() {
    let client = create_layer(false).layer(service_fn(async |_: Context| {
        sleep(Duration::from_millis(10)).await;
        Ok::<_, Failure>(Success::default())
    }));
    let call = || client.clone().oneshot(Context::default());
    let results =
        simulate(async { tokio::join!(biased; timeout(Duration::from_millis(5), call()), call()) });
    assert_eq!(results, (None, Ok(Success::default())));
}
