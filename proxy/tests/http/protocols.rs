use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, stream};
use http_body_util::{BodyExt, Full};
use hyper::body::Frame;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tipover_clock::spawn;
use tipover_proxy::Alarm;
use tipover_proxy::http::{Body, Request, Response, Upstream};
use tipover_vocab::Outcome;
use tokio::sync::mpsc;
use tokio_rustls::rustls::{ServerConfig, crypto::ring, pki_types::PrivatePkcs8KeyDer};
use tonic::transport::{Channel, Server, server::TcpIncoming};
use tonic_health::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::*;

type Feeds = Rc<RefCell<Vec<mpsc::UnboundedSender<&'static str>>>>;

/// Answers `/stream` with whatever is put into its feed, and anything else at once.
fn streaming_origin() -> (Proxy, Feeds) {
    let feeds = Feeds::default();
    let shared = feeds.clone();
    let url = origin(move |request: Request| {
        let (feed, mut events) = mpsc::unbounded_channel();
        shared.borrow_mut().extend((request.uri() == "/stream").then_some(feed));
        let events = stream::poll_fn(move |cx| events.poll_recv(cx))
            .map(|event| Ok(Frame::data(Bytes::from(event))));
        std::future::ready(Ok(Response::new(Body::of_stream(events))))
    });
    (Proxy::to(&url), feeds)
}

#[test]
fn each_event_arrives_before_the_next_is_sent_and_slow_streams_hold_nobody_up() {
    live(async {
        tipover_proxy::raise_open_file_limit();
        let (proxy, feeds) = streaming_origin();
        let mut bodies = Vec::new();
        for _ in 0..300 {
            bodies.push(proxy.connect().await.get("/stream").await.unwrap().into_body());
        }
        assert_eq!(proxy.connect().await.text("/").await.0, 200);
        for event in ["data: one\n\n", "data: two\n\n"] {
            for (index, body) in bodies.iter_mut().enumerate() {
                feeds.borrow()[index].send(event).unwrap();
                assert_eq!(piece(body).await.unwrap(), event);
            }
        }
    });
}

#[test]
fn the_upstream_hears_when_the_caller_leaves() {
    live(async {
        let (proxy, feeds) = streaming_origin();
        drop(proxy.connect().await.get("/stream").await.unwrap());
        let feed = feeds.borrow()[0].clone();
        feed.closed().await;
        assert_eq!(proxy.ended(Outcome::Timeout), 1);
    });
}

#[test]
fn a_request_body_streams_while_the_reply_does() {
    live(async {
        let proxy =
            Proxy::to(&origin(async |request: Request| Ok(Response::new(request.into_body()))));
        let (feed, mut events) = mpsc::unbounded_channel::<&str>();
        let events = stream::poll_fn(move |cx| events.poll_recv(cx))
            .map(|event| Ok(Frame::data(Bytes::from(event))));
        let client =
            Upstream::new(format!("http://{}", proxy.address).parse().unwrap(), Alarm::default());
        let mut echo = client
            .send(http::Request::post("/").body(Body::of_stream(events)).unwrap())
            .await
            .unwrap();
        for word in ["ping", "pong"] {
            feed.send(word).unwrap();
            assert_eq!(echo.body_mut().frame().await.unwrap().unwrap().into_data().unwrap(), word);
        }
    });
}

#[test]
fn grpc_passes_with_its_trailers_and_takes_faults() {
    live(async {
        let ((listener, address), (reporter, service)) =
            (listener(), tonic_health::server::health_reporter());
        tokio::spawn(Server::builder().serve_with_incoming(service, TcpIncoming::from(listener)));
        let proxy = Proxy::to(&format!("http://{address}"));
        let channel = Channel::from_shared(format!("http://{}", proxy.address))
            .unwrap()
            .connect()
            .await
            .unwrap();
        let (mut client, ask) = (HealthClient::new(channel), |service: &str| HealthCheckRequest {
            service: service.into(),
        });
        assert_eq!(client.check(ask("")).await.unwrap().into_inner().status, 1);
        assert_eq!(client.check(ask("unknown")).await.unwrap_err().code(), tonic::Code::NotFound);
        assert_eq!([Outcome::Ok, Outcome::Invalid].map(|outcome| proxy.ended(outcome)), [1, 1]);

        let mut updates = client.watch(ask("")).await.unwrap().into_inner();
        assert_eq!(updates.message().await.unwrap().unwrap().status, 1);
        for (fault, code) in [
            ("error = 503", 14),
            ("error = 500, grpc_status = 8, body = 'no quota'", 8),
            ("reset = true", 14),
        ] {
            let lift = proxy.inject(fault);
            assert_eq!(client.check(ask("")).await.unwrap_err().code() as i32, code, "{fault}");
            lift();
        }
        reporter.set_service_status("", ServingStatus::NotServing).await;
        assert_eq!(updates.message().await.unwrap().unwrap().status, 2, "other streams go on");
    });
}

#[test]
fn a_websocket_passes_both_ways() {
    live(async {
        let (listener, address) = listener();
        spawn(async move {
            let socket =
                tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap();
            let (sink, source) = socket.split();
            _ = source.forward(sink).await;
        });
        let proxy = Proxy::to(&format!("http://{address}"));
        let (mut socket, _) =
            tokio_tungstenite::connect_async(format!("ws://{}/chat", proxy.address)).await.unwrap();
        for text in ["hello".to_owned(), "x".repeat(300_000)] {
            socket.send(text.as_str().into()).await.unwrap();
            assert_eq!(socket.next().await.unwrap().unwrap().to_text().unwrap(), text);
        }
    });
}

/// Answers with the name, host, version, path and login that it was sent.
#[allow(deprecated, reason = "the proxy uses ring too")]
fn tls_origin(key: &rcgen::CertifiedKey<rcgen::KeyPair>) -> u16 {
    let private = PrivatePkcs8KeyDer::from(key.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![key.cert.der().clone()], private.into());
    let mut config = config.unwrap();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let ((listener, address), acceptor) =
        (listener(), tokio_rustls::TlsAcceptor::from(Arc::new(config)));
    tokio::spawn(async move {
        loop {
            let Ok(stream) = acceptor.accept(listener.accept().await.unwrap().0).await else {
                continue;
            };
            let name = stream.get_ref().1.server_name().unwrap_or_default().to_owned();
            let service = hyper::service::service_fn(move |request: http::Request<_>| {
                let header =
                    |name| request.headers().get(name).map(|value| value.to_str().unwrap());
                let host =
                    header("host").or(request.uri().authority().map(|host| host.as_str())).unwrap();
                let seen = format!(
                    "{name} {host} {:?} {} {}",
                    request.version(),
                    request.uri().path(),
                    header("authorization").unwrap()
                );
                std::future::ready(Ok::<_, hyper::Error>(http::Response::new(Full::<Bytes>::from(
                    seen,
                ))))
            });
            let builder = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
            tokio::spawn(builder.serve_connection(TokioIo::new(stream), service).into_owned());
        }
    });
    address.port()
}

#[test]
fn https_is_verified_and_gets_its_own_name() {
    let [trusted, unknown] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let roots = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&roots, trusted.cert.pem()).unwrap();
    // SAFETY: under nextest this process runs no other test, and has no other thread yet.
    #[expect(unsafe_code)]
    unsafe {
        std::env::set_var("SSL_CERT_FILE", roots.path());
    }
    live(async {
        let port = tls_origin(&trusted);
        let proxy = Proxy::to(&format!("https://ann:p%40ss@localhost:{port}/v1"));
        let client =
            Upstream::new(format!("http://{}", proxy.address).parse().unwrap(), Alarm::default());
        for version in [http::Version::HTTP_11, http::Version::HTTP_2] {
            let request =
                http::Request::get("/chat").version(version).body(Body::default()).unwrap();
            let seen =
                client.send(request).await.unwrap().into_body().collect().await.unwrap().to_bytes();
            assert_eq!(
                seen,
                format!("localhost localhost:{port} {version:?} /v1/chat Basic YW5uOnBAc3M=")
            );
        }
        for url in [
            format!("https://127.0.0.1:{port}"),
            format!("https://localhost:{}", tls_origin(&unknown)),
        ] {
            let error =
                Upstream::new(url.parse().unwrap(), Alarm::default()).reach().await.unwrap_err();
            assert!(error.to_string().contains("certificate"), "{error}");
        }
    });
}
