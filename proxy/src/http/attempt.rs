//! Measures one proxied request, up to the last byte of its response.

use std::rc::Rc;

use http::Version;
use http::header::CONTENT_LENGTH;
use tipover_clock::{Time, now};
use tipover_vocab::{Outcome, RouteId};

use super::body::{Item, Watcher};
use super::serve::ClientConnection;
use super::{Broken, Response, grpc, wire};
use crate::listener::Disconnect;
use crate::{Sight, Witness};

/// One attempt on its way. If it is dropped before its last byte, its caller has given up.
pub struct Attempt {
    /// There is none once it has ended.
    witness: Option<Rc<dyn Witness>>,
    client: Rc<ClientConnection>,
    version: Version,
    pub route: RouteId,
    pub started: Time,
    outcome: Outcome,
    status: Option<u16>,
    has_first_byte: bool,
    /// hyper reads no further than the length that the headers give.
    unread: Option<usize>,
}

impl Attempt {
    pub fn begin(
        witness: &Rc<dyn Witness>,
        route: RouteId,
        client: Rc<ClientConnection>,
        version: Version,
    ) -> Attempt {
        let started = now();
        witness.saw(started, Sight::Began(route.0));
        Attempt {
            witness: Some(witness.clone()),
            client,
            version,
            route,
            started,
            outcome: Outcome::Ok,
            status: None,
            has_first_byte: false,
            unread: None,
        }
    }

    /// The attempt ends with the body of `response`.
    pub fn watch_response(mut self, response: &mut Response) {
        let headers = response.headers();
        self.outcome = Outcome::of(wire::answer_of(response.status(), headers));
        self.status = Some(response.status().as_u16());
        self.unread = wire::number(headers, &CONTENT_LENGTH);
        response.body_mut().watch(self);
    }

    /// hyper would reset only the stream, so this closes an HTTP/2 client's connection if the upstream's failed.
    pub fn fail(&mut self, error: &Broken) {
        self.end(Outcome::Error);
        if self.version == Version::HTTP_2 && error.is_connection_failure() {
            self.client.registration.disconnect(Disconnect::Close);
        }
    }

    pub fn end(&mut self, outcome: Outcome) {
        if let Some(witness) = self.witness.take() {
            witness.saw(
                self.started,
                Sight::Ended(self.route.0, outcome, now() - self.started, self.status),
            );
        }
    }
}

impl Watcher for Attempt {
    fn saw(&mut self, item: Option<&Item>, last: bool) {
        let frame = match item {
            Some(Err(error)) => return self.fail(error),
            Some(Ok(frame)) => Some(frame),
            None => None,
        };
        if let Some(witness) = self.witness.as_ref().filter(|_| !self.has_first_byte) {
            witness.saw(self.started, Sight::FirstByte(now() - self.started));
            self.has_first_byte = true;
        }
        let length = frame.and_then(|frame| frame.data_ref()).map_or(0, |data| data.len());
        self.unread = self.unread.map(|unread| unread.saturating_sub(length));
        if last || self.unread == Some(0) {
            let failure = frame.and_then(|frame| grpc::get_failure(frame.trailers_ref()?));
            self.end(failure.map_or(self.outcome, |failure| failure.outcome));
        }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let outcome = match self.client.registration.get_disconnect() {
            // A caller need not read the body of a failure.
            _ if !self.outcome.is_success() => self.outcome,
            Some(Disconnect::Close) => Outcome::Error,
            _ => Outcome::Timeout,
        };
        self.end(outcome);
    }
}
