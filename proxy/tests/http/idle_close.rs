//! An upstream may close an idle connection just as a request is sent on it.

use std::cell::Cell;
use std::rc::Rc;

use http_body_util::BodyExt;
use tipover_clock::spawn;
use tipover_proxy::Alarm;
use tipover_proxy::http::Upstream;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

/// Answers one request on each connection, and closes it when a second arrives. Returns the URL and a count of requests.
fn start_closing_server() -> (String, Rc<Cell<u32>>) {
    let (listener, address) = listener();
    let request_count = Rc::new(Cell::new(0));
    let counter = request_count.clone();
    spawn(async move {
        loop {
            let (mut stream, _) = listener.accept().await.unwrap();
            for is_first in [true, false] {
                let mut request = Vec::new();
                while !request.ends_with(b"payload")
                    && stream.read_buf(&mut request).await.unwrap() > 0
                {}
                counter.update(|count| count + u32::from(request.ends_with(b"payload")));
                if is_first {
                    stream
                        .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok")
                        .await
                        .unwrap();
                }
            }
        }
    });
    (format!("http://{address}"), request_count)
}

#[test]
fn only_an_idempotent_request_is_sent_again() {
    for (method, expected) in [("PUT", (true, 3)), ("POST", (false, 2))] {
        live(async {
            let (url, request_count) = start_closing_server();
            let client = Upstream::new(
                format!("http://{}", Proxy::to(&url).address).parse().unwrap(),
                Alarm::default(),
            );
            let send = || {
                client.send(http::Request::builder().method(method).body("payload".into()).unwrap())
            };
            send().await.unwrap().into_body().collect().await.unwrap();
            tokio::task::yield_now().await;
            assert_eq!((send().await.is_ok(), request_count.get()), expected, "{method}");
        });
    }
}
