//! A client for one server. It opens as many connections as it needs, and retries no failure.

mod multiplexed;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use http::header::{AUTHORIZATION, HOST};
use http::request::Parts;
use http::{HeaderValue, StatusCode, Version};
use hyper::client::conn::{http1, http2};
use tipover_clock::{Time, now};
use tokio::sync::Mutex;
use url::Url;

use super::client_socket::SocketControl;
use super::connect::{Connection, connect};
use super::headers::get_host_header;
use super::replay::Replay;
use super::{Body, Broken, Request, Response};
use crate::Alarm;

/// Common servers close idle connections after 2 s at the soonest. A request that cannot be sent
/// again does not risk crossing with such a close.
const MAX_IDLE_TIME: Duration = Duration::from_millis(1500);
/// A connection that closes later than this, and one round trip, after a request was not idle.
const IDLE_CLOSE_MARGIN: Duration = Duration::from_millis(100);

/// Idle connections with the time of their last use, the oldest first.
type Idle = RefCell<VecDeque<(http1::SendRequest<Body>, Time)>>;

pub struct Upstream {
    server: Rc<Server>,
    idle: Rc<Idle>,
    /// Where 1xx responses are passed on to.
    client: Option<Arc<SocketControl>>,
    http2: Mutex<Option<Rc<http2::SendRequest<Body>>>>,
}

struct Server {
    url: Url,
    host: HeaderValue,
    login: Option<HeaderValue>,
    /// Whether an idempotent request that crosses an idle close is sent again.
    resends_after_idle_close: bool,
    declines_http2: Cell<bool>,
    /// How long the last connection took to open, which is at least one round trip.
    connect_time: Cell<Duration>,
    alarm: Alarm,
}

/// A connection that can be used again once the reply on it has been read to its end.
pub(crate) struct Lease(http1::SendRequest<Body>, Rc<Idle>);

impl Lease {
    pub fn give_back(self) {
        self.1.borrow_mut().push_back((self.0, now()));
    }
}

fn take_request(head: &mut Parts, body: &mut Body) -> Request {
    let (empty, ()) = http::Request::new(()).into_parts();
    Request::from_parts(std::mem::replace(head, empty), std::mem::take(body))
}

/// The request's 1xx responses go to `client`.
fn take_http1_request(
    head: &mut Parts,
    body: &mut Body,
    client: Option<&Arc<SocketControl>>,
) -> Request {
    let mut request = take_request(head, body);
    if let Some(client) = client.cloned() {
        hyper::ext::on_informational(&mut request, move |response| {
            if response.status() != StatusCode::SWITCHING_PROTOCOLS {
                client.send_interim_response(response.status(), response.headers());
            }
        });
    }
    request
}

impl Upstream {
    /// Any path in the URL is put before each request's, and any login is sent as Basic.
    pub fn new(url: Url, alarm: Alarm) -> Upstream {
        Upstream::for_proxy(url, alarm, false)
    }

    pub(crate) fn for_proxy(url: Url, alarm: Alarm, resends_after_idle_close: bool) -> Upstream {
        let login = (!url.username().is_empty() || url.password().is_some()).then(|| {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login: Vec<u8> = percent_encoding::percent_decode_str(&login).collect();
            format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login))
                .try_into()
                .expect("base64 is ASCII")
        });
        let server = Server {
            host: get_host_header(&url),
            url,
            login,
            resends_after_idle_close,
            declines_http2: Cell::new(false),
            connect_time: Cell::default(),
            alarm,
        };
        Upstream {
            server: Rc::new(server),
            client: None,
            idle: Rc::default(),
            http2: Mutex::default(),
        }
    }

    /// A client for the same server, which shares no connection with this one.
    pub(super) fn fork_for_client(&self, client: Arc<SocketControl>) -> Upstream {
        Upstream {
            server: self.server.clone(),
            client: Some(client),
            idle: Rc::default(),
            http2: Mutex::default(),
        }
    }

    pub fn get_url(&self) -> &Url {
        &self.server.url
    }

    /// Whether it accepts a connection, and for `https` proves who it is.
    pub async fn reach(&self) -> Result<(), Broken> {
        self.connect(false).await.map(drop)
    }

    pub async fn get(&self, path: &str) -> Result<Response, Broken> {
        let mut request = Request::default();
        *request.uri_mut() = path.parse().unwrap_or_default();
        self.send(request).await
    }

    /// Speaks HTTP/2 if the request is HTTP/2, unless a TLS server declines. A request without a
    /// `Host` gets the server's.
    pub async fn send(&self, request: Request) -> Result<Response, Broken> {
        let (mut head, mut body) = request.into_parts();
        self.send_parts(&mut head, &mut body).await
    }

    /// The same, taking the request out of `head` and `body`, which keeps the future small.
    pub(super) async fn send_parts(
        &self,
        head: &mut Parts,
        body: &mut Body,
    ) -> Result<Response, Broken> {
        self.complete_head(head);
        let client = self.client.as_ref().filter(|_| head.version == Version::HTTP_11);
        if head.version == Version::HTTP_2 {
            let start = now();
            if let Some(sender) = Box::pin(self.get_http2_sender(None)).await? {
                return Box::pin(self.send_http2(sender, head, body, start)).await;
            }
            head.version = Version::HTTP_11;
        }
        let may_resend = self.server.resends_after_idle_close && head.method.is_idempotent();
        loop {
            let idle = self.take_idle(may_resend);
            let is_reused = idle.is_some();
            let mut sender = match idle {
                Some(sender) => sender,
                None => Box::pin(self.connect_http1()).await?,
            };
            let replay = (is_reused && may_resend).then(|| Replay::record(head, body));
            let sent = now();
            let mut failed =
                match sender.try_send_request(take_http1_request(head, body, client)).await {
                    Ok(response) => {
                        let reusable = response.status() != StatusCode::SWITCHING_PROTOCOLS;
                        let lease = reusable.then(|| Lease(sender, self.idle.clone()));
                        return Ok(response.map(|body| Body::incoming(body, lease)));
                    }
                    Err(failed) => failed,
                };
            // hyper returns a request only if none of it was written.
            let unsent = failed.take_message().filter(|_| is_reused);
            let error = Broken::from(failed.into_error());
            let has_crossed_close = error.is_connection_failure()
                && now() - sent < self.server.connect_time.get() + IDLE_CLOSE_MARGIN;
            let request = unsent.or_else(|| replay.filter(|_| has_crossed_close)?.repeat_request());
            (*head, *body) = request.ok_or(error)?.into_parts();
        }
    }

    fn complete_head(&self, head: &mut Parts) {
        let base = self.server.url.path().trim_end_matches('/');
        if !base.is_empty() || head.uri.authority().is_some() {
            let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
            head.uri = format!("{base}{path}").parse().unwrap_or_default();
        }
        if !head.headers.contains_key(HOST) {
            head.headers.insert(HOST, self.server.host.clone());
        }
        if let Some(login) = &self.server.login {
            head.headers.entry(AUTHORIZATION).or_insert(login.clone());
        }
    }

    fn take_idle(&self, accepts_any_age: bool) -> Option<http1::SendRequest<Body>> {
        let mut idle = self.idle.borrow_mut();
        if !accepts_any_age {
            let oldest = now() - MAX_IDLE_TIME;
            while idle.pop_front_if(|(_, since)| *since < oldest).is_some() {}
        }
        while idle.pop_back_if(|(sender, _)| sender.is_closed()).is_some() {}
        let ready = idle.iter().rposition(|(sender, _)| sender.is_ready())?;
        idle.remove(ready).map(|(sender, _)| sender)
    }

    async fn connect(&self, offers_http2: bool) -> Result<Connection, Broken> {
        let start = now();
        let connection = connect(&self.server.url, offers_http2).await;
        self.server.connect_time.set(now() - start);
        if let Err(Broken::Connect(error)) = &connection {
            self.server.alarm.check(error);
        }
        connection
    }

    async fn connect_http1(&self) -> Result<http1::SendRequest<Body>, Broken> {
        match self.connect(false).await? {
            Connection::Http1(sender) => Ok(sender),
            Connection::Http2(_) => unreachable!("HTTP/2 was not offered"),
        }
    }
}
