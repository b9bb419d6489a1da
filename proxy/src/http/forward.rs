//! The listening side of the HTTP proxy: it passes each request along a [`Passage`].

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use http::header::{CONNECTION, EXPECT, HOST, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode, Version};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tipover_clock::{now, spawn, timeout};
use tipover_scenarios::RouteTable;
use tipover_vocab::{Context, Outcome};
use tokio::task::spawn_local;

use super::attempt::Attempt;
use super::headers::{has_item, remove_hop_by_hop};
use super::serve::{ClientConnection, create_builder};
use super::{Body, Broken, Passage, Response, Upstream, grpc, wire};
use crate::listener::{Disconnect, Listener};

/// How long an injected response waits for the rest of the request's body.
const MAX_UPLOAD_WAIT: Duration = Duration::from_secs(1);
const CLOSE: HeaderValue = HeaderValue::from_static("close");

pub struct HttpProxy {
    pub passage: Passage,
    pub upstream: Upstream,
    pub routes: RouteTable,
}

/// One client connection. Its upstream connection is its own, so that clients share no limit.
struct Session {
    proxy: Rc<HttpProxy>,
    client: Rc<ClientConnection>,
    upstream: Upstream,
}

impl HttpProxy {
    /// Proxies until dropped, and tells the passage's witness of each attempt.
    pub async fn serve(self, listener: Rc<Listener>) {
        let proxy = Rc::new(self);
        let mut builder = create_builder();
        builder.http1().auto_date_header(false).http2().auto_date_header(false);
        loop {
            let (stream, registration) = listener.accept().await;
            let client = ClientConnection::new(registration);
            let upstream = proxy.upstream.fork_for_client(client.socket.clone());
            let session =
                Rc::new(Session { proxy: proxy.clone(), client: client.clone(), upstream });
            client.spawn(&builder, stream, move |head, body| {
                let route = wire::select_route(&session.proxy.routes, &head).unwrap_or_default();
                let attempt = Attempt::begin(
                    &session.proxy.passage.witness,
                    route,
                    session.client.clone(),
                    head.version,
                );
                session.clone().handle_request(attempt, head, body)
            });
        }
    }
}

// The futures below borrow the request, because hyper copies the whole future for each request.
impl Session {
    async fn handle_request(
        self: Rc<Session>,
        mut attempt: Attempt,
        mut head: Parts,
        mut body: Body,
    ) -> Result<Response, Broken> {
        let is_grpc = head.version == Version::HTTP_2 && grpc::is_grpc(&head.headers);
        let mut result = self.get_response(&attempt, &mut head, &mut body).await;
        let error = match &mut result {
            Ok(response) => {
                attempt.watch_response(response);
                return result;
            }
            Err(error) => &*error,
        };
        if matches!(error, Broken::Connect(cause) if cause.kind() == io::ErrorKind::ConnectionRefused)
        {
            self.client.registration.listener.upstream_refusal.notify_one();
            self.client.registration.disconnect(Disconnect::Drain);
        }
        // A reset stream would read as INTERNAL, which gRPC clients do not retry.
        if is_grpc && (matches!(error, Broken::Reset) || error.is_connection_failure()) {
            attempt.end(Outcome::Error);
            return Ok(grpc::build_error_response(
                grpc::UNAVAILABLE,
                &error.to_string(),
                HeaderMap::new(),
            ));
        }
        attempt.fail(error);
        result
    }

    async fn get_response(
        &self,
        attempt: &Attempt,
        head: &mut Parts,
        body: &mut Body,
    ) -> Result<Response, Broken> {
        if let Some(host) =
            head.uri.authority().and_then(|authority| authority.as_str().try_into().ok())
        {
            head.headers.insert(HOST, host);
        }
        let passage = &self.proxy.passage;
        let context = Context { route: attempt.route, ..Context::default() };
        let blow = passage.draw(head, &context);
        if let Some(blow) = &blow {
            let injected = Box::pin(async {
                Some(discard_request_body(head, body, Passage::approach(head, blow).await?).await)
            });
            if let Some(result) = injected.await {
                return result;
            }
            wire::shorten_timeouts(&mut head.headers, now() - attempt.started);
        }
        // An upgrade to HTTP/2 would hide all later requests from the faults, so it is declined.
        let client_upgrade = head
            .extensions
            .remove::<OnUpgrade>()
            .filter(|_| !has_item(&head.headers, &UPGRADE, "h2c"));
        let version = head.version;
        let asks_for_keep_alive =
            version == Version::HTTP_10 && has_item(&head.headers, &CONNECTION, "keep-alive");
        remove_hop_by_hop(&mut head.headers, client_upgrade.is_some());
        if asks_for_keep_alive {
            head.headers.insert(CONNECTION, HeaderValue::from_static("keep-alive"));
        }
        // A copy, because a clone would keep the client's whole read buffer alive.
        let caller_host = head.headers.get(HOST).map(|host| host.as_bytes().to_vec());
        // The upstream's 1xx responses go to the client, so the upstream is also who answers `Expect`.
        self.client
            .socket
            .omits_automatic_continue
            .store(head.version == Version::HTTP_11, Relaxed);
        let mut result = passage.deliver(&self.upstream, head, body, &context, blow).await;
        if let Ok(response) = &mut result {
            self.adapt_response(response, client_upgrade, caller_host);
            // To an HTTP/1.0 client, hyper adds `keep-alive` to any HTTP/1.1 response.
            if version == Version::HTTP_10 && response.headers().contains_key(CONNECTION) {
                *response.version_mut() = version;
            }
            self.client.socket.finish_interim_responses().await;
        }
        result
    }

    fn adapt_response(
        &self,
        response: &mut Response,
        client_upgrade: Option<OnUpgrade>,
        caller_host: Option<Vec<u8>>,
    ) {
        let client_upgrade =
            client_upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS);
        let had_close = remove_hop_by_hop(response.headers_mut(), client_upgrade.is_some());
        if let Some(client_upgrade) = client_upgrade {
            spawn(relay_tunnel(
                self.client.clone(),
                client_upgrade,
                hyper::upgrade::on(&mut *response),
            ));
        } else if had_close {
            response.headers_mut().insert(CONNECTION, CLOSE);
        }
        if let Some(caller_host) = caller_host {
            self.proxy.passage.host_policy.rewrite_location(
                response.headers_mut(),
                self.upstream.get_url(),
                &caller_host,
            );
        }
        *response.version_mut() = response.version().min(Version::HTTP_11);
    }
}

/// Reads `body` to its end before an `injected` response, because hyper closes a connection whose
/// request is unread.
async fn discard_request_body(
    head: &Parts,
    body: &mut Body,
    injected: Result<Response, Broken>,
) -> Result<Response, Broken> {
    let mut response = injected?;
    if body.is_end_stream() {
        return Ok(response);
    }
    let mut body = std::mem::take(body);
    let reader = spawn_local(async move { while let Some(Ok(_)) = body.frame().await {} });
    // A client with `Expect` may never send its body, and some abandon an upload that is answered early.
    if head.version < Version::HTTP_2
        && (head.headers.contains_key(EXPECT) || timeout(MAX_UPLOAD_WAIT, reader).await.is_none())
    {
        response.headers_mut().insert(CONNECTION, CLOSE);
    }
    Ok(response)
}

async fn relay_tunnel(
    client: Rc<ClientConnection>,
    client_upgrade: OnUpgrade,
    upstream_upgrade: OnUpgrade,
) {
    let (Ok(downstream), Ok(upstream)) = (client_upgrade.await, upstream_upgrade.await) else {
        return;
    };
    let (mut downstream, mut upstream) = (TokioIo::new(downstream), TokioIo::new(upstream));
    let mut copy = pin!(tokio::io::copy_bidirectional(&mut downstream, &mut upstream));
    poll_fn(|cx| match client.poll_disconnect(cx) {
        Some(Disconnect::Close | Disconnect::Silence) => Poll::Ready(()),
        Some(Disconnect::Drain) | None => copy.as_mut().poll(cx).map(drop),
    })
    .await;
}
