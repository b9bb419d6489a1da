//! Sends requests over one HTTP/2 connection, and over its successor after a GOAWAY.

use std::rc::Rc;

use http::Uri;
use http::header::HOST;
use http::request::Parts;
use hyper::client::conn::http2::SendRequest;
use tipover_clock::{Time, now};

use super::{Upstream, take_request};
use crate::http::connect::Connection;
use crate::http::replay::Replay;
use crate::http::{Body, Broken, Response, find_cause, wire};

/// How many connections in a row may shut down before they process one request.
const MAX_GOAWAY_COUNT: u32 = 64;

type Sender = Rc<SendRequest<Body>>;

impl Upstream {
    /// The open connection, or a new one if that is `failed`. `None` if the server declines HTTP/2.
    pub(super) async fn get_http2_sender(
        &self,
        failed: Option<&Sender>,
    ) -> Result<Option<Sender>, Broken> {
        let mut current = self.http2.lock().await;
        current.take_if(|sender| {
            sender.is_closed() || failed.is_some_and(|failed| Rc::ptr_eq(failed, sender))
        });
        if current.is_none() && !self.server.declines_http2.get() {
            match self.connect(true).await? {
                Connection::Http2(sender) => *current = Some(Rc::new(sender)),
                Connection::Http1(_) => self.server.declines_http2.set(true),
            }
        }
        Ok(current.clone())
    }

    /// `start` is when the timeouts in the request's headers were last brought up to date.
    pub(super) async fn send_http2(
        &self,
        mut sender: Sender,
        head: &mut Parts,
        body: &mut Body,
        start: Time,
    ) -> Result<Response, Broken> {
        let host = head.headers.remove(HOST).unwrap_or(self.server.host.clone());
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let uri = Uri::builder()
            .scheme(self.server.url.scheme())
            .authority(host.as_bytes())
            .path_and_query(path);
        head.uri = uri.build().unwrap_or_default();
        let replay = Replay::record(head, body);
        let mut request = take_request(head, body);
        for _ in 0..MAX_GOAWAY_COUNT {
            wire::shorten_timeouts(request.headers_mut(), now() - start);
            match SendRequest::clone(&sender).send_request(request).await {
                Ok(response) => return Ok(response.map(|body| Body::incoming(body, None))),
                Err(error) if !is_unprocessed(&error) => return Err(error.into()),
                Err(_) => {}
            }
            let next_sender = self.get_http2_sender(Some(&sender)).await?;
            let Some(next) = next_sender.zip(replay.repeat_request()) else { break };
            (sender, request) = next;
        }
        Err(Broken::Unprocessed(h2::Reason::REFUSED_STREAM.into()))
    }
}

/// Whether the request was never written, or a graceful GOAWAY excluded its stream.
fn is_unprocessed(error: &hyper::Error) -> bool {
    let is_graceful = |cause: &h2::Error| {
        cause.is_go_away() && cause.is_remote() && cause.reason() == Some(h2::Reason::NO_ERROR)
    };
    error.is_canceled() || find_cause(error).is_some_and(is_graceful)
}
