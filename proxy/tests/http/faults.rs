use std::error::Error;
use std::time::Duration;

use tipover_clock::{now, sleep, timeout};
use tipover_proxy::http::Response;
use tipover_vocab::Outcome;

use crate::support::*;

const MOMENT: Duration = Duration::from_millis(200);

fn thousand_bytes() -> Proxy {
    Proxy::to(&origin(async |_| Ok(Response::new("x".repeat(1000).into()))))
}

#[test]
fn a_fault_hits_its_share_of_the_requests_on_a_connection_that_is_already_open() {
    live(async {
        let proxy = thousand_bytes();
        let mut client = proxy.connect().await;
        let mut failures = async || {
            let mut failures = 0;
            for _ in 0..1000 {
                failures += u32::from(client.text("/").await.0 == 503);
            }
            failures
        };
        let _nothing = proxy.inject("error = 503, share = '0%'");
        assert_eq!(failures().await, 0);
        let lift = proxy.inject("error = 503, share = '50%'");
        let hit = failures().await;
        lift();
        assert!((450..550).contains(&hit), "{hit}");
        assert_eq!(failures().await, 0);
        assert_eq!(
            [Outcome::Ok, Outcome::Busy].map(|outcome| proxy.ended(outcome)),
            [3000 - hit as usize, hit as usize]
        );
    });
}

#[test]
fn an_error_has_its_body_and_headers_and_keeps_to_its_match() {
    live(async {
        let proxy = thousand_bytes();
        let _get = proxy.inject("error = 429, retry_after = '1500ms', body = { n = -1 }, headers.x-why = 'test', match.path = '/a/*'");
        let _post = proxy.inject("error = 500, match.method = 'post'");
        let _header = proxy.inject("error = 418, match = { path = '/c', headers.Host = 'proxy' }");
        let mut client = proxy.connect().await;
        assert_eq!(client.text("/a/b?c").await, (429, r#"{"n":-1}"#.to_owned()));
        assert_eq!([client.text("/b").await.0, client.text("/c").await.0], [200, 418]);
        let reply = client.get("/a/").await.unwrap();
        let headers = ["retry-after", "retry-after-ms", "x-why", "content-type"]
            .map(|name| &reply.headers()[name]);
        assert_eq!(headers, ["2", "1500", "test", "application/json"]);
    });
}

#[test]
fn a_reset_is_a_real_one_and_ends_a_hang() {
    live(async {
        let proxy = thousand_bytes();
        let lift = proxy.inject("hang = true");
        let mut client = proxy.connect().await;
        let mut reply = Box::pin(client.get("/"));
        assert!(timeout(MOMENT, &mut reply).await.is_none());
        lift();
        let error = reply.await.unwrap_err();
        let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
        assert_eq!(cause.map(|cause| cause.kind()), Some(std::io::ErrorKind::ConnectionReset));
    });
}

#[test]
fn delays_take_at_least_their_time() {
    live(async {
        let proxy = Proxy::to(&origin(async |_| {
            sleep(Duration::from_millis(50)).await;
            Ok(Response::new("x".repeat(1000).into()))
        }));
        for (fault, least) in
            [("latency = '300ms'", 350), ("slowdown = 8", 400), ("bandwidth = 2000", 550)]
        {
            let (lift, start) = (proxy.inject(fault), now());
            assert_eq!(proxy.connect().await.text("/").await.1.len(), 1000);
            assert!(now() - start >= Duration::from_millis(least), "{fault}: {:?}", now() - start);
            lift();
        }
    });
}

#[test]
fn a_body_is_cut_or_frozen_at_the_very_byte() {
    live(async {
        let proxy = thousand_bytes();
        let lift = proxy.inject("cut_after = 123");
        let mut body = proxy.connect().await.get("/").await.unwrap().into_body();
        assert_eq!((piece(&mut body).await.unwrap().len(), piece(&mut body).await), (123, None));
        assert_eq!(proxy.ended(Outcome::Error), 1);
        lift();
        let lift = proxy.inject("hang_after = 77");
        let mut body = proxy.connect().await.get("/").await.unwrap().into_body();
        assert_eq!(piece(&mut body).await.unwrap().len(), 77);
        assert_eq!(timeout(MOMENT, piece(&mut body)).await, None);
        lift();
        assert_eq!(piece(&mut body).await.unwrap().len(), 923);
        assert_eq!(proxy.ended(Outcome::Ok), 1);
    });
}
