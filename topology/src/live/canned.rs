//! What a stub answers when all goes well.

use std::future::ready;
use std::rc::Rc;
use std::{fs, io};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use hyper::body::Frame;
use tipover_clock::{Phase, Stream, now, sleep_until};
use tipover_proxy::http::{Body, Broken, Response, wire};
use tipover_scenarios::{Scenario, StubReply};
use tipover_vocab::{Json, Law, Success};

use crate::cluster::Cluster;

const EVENT_STREAM: &str = "text/event-stream";

pub struct Canned {
    status: u16,
    headers: HeaderMap,
    /// With its media type.
    body: Option<(Bytes, HeaderValue)>,
    events: Rc<[Bytes]>,
    gap: Option<Law>,
}

/// Either way in which AI providers' clients ask for one.
pub fn asks_for_stream(headers: &HeaderMap, body: &[u8]) -> bool {
    let in_body = || {
        serde_json::from_slice::<serde_json::Value>(body).is_ok_and(|json| json["stream"] == true)
    };
    prefers_event_stream(headers) || in_body()
}

/// Whether `Accept` lists `text/event-stream`, and no other type with a higher weight.
fn prefers_event_stream(headers: &HeaderMap) -> bool {
    let ranges = headers
        .get_all(ACCEPT)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let (mut stream_weight, mut max_weight) = (0.0, 0.0);
    for range in ranges.map(str::to_ascii_lowercase) {
        let mut parts = range.split(';').map(str::trim);
        let is_stream = parts.next() == Some(EVENT_STREAM);
        let weight: f64 =
            parts.find_map(|parameter| parameter.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0);
        max_weight = weight.max(max_weight);
        if is_stream {
            stream_weight = weight;
        }
    }
    stream_weight > 0.0 && stream_weight == max_weight
}

impl Canned {
    /// The replies of `service`, at the index of each route's id.
    pub fn load_by_route(scenario: &Scenario, service: &str) -> io::Result<Vec<Rc<Canned>>> {
        let settings = &scenario.service[service];
        let default = Rc::new(Canned::load(&settings.reply.clone().unwrap_or_default())?);
        let load_route =
            |route| match settings.route.get(route).and_then(|route| route.reply.as_ref()) {
                Some(reply) => Canned::load(reply).map(Rc::new),
                None => Ok(default.clone()),
            };
        scenario.routes().into_iter().map(load_route).collect()
    }

    fn load(reply: &StubReply) -> io::Result<Canned> {
        let text = reply.events.as_ref().map(fs::read_to_string).transpose()?.unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let events = text
            .split("\n\n")
            .map(|event| event.trim_matches('\n'))
            .filter(|event| !event.is_empty());
        let body = match reply.file.as_ref().map(fs::read).transpose()? {
            Some(bytes) => {
                let start = Json(String::from_utf8_lossy(&bytes[..bytes.len().min(64)]).into());
                Some((bytes.into(), start.media_type()))
            }
            None => {
                let body = reply.body.clone().or(reply.events.is_none().then(|| Json("{}".into())));
                body.map(|body| (body.text().into(), body.media_type()))
            }
        };
        let events = events.map(|event| format!("{event}\n\n").into()).collect();
        Ok(Canned {
            status: reply.status.unwrap_or(200),
            headers: reply.headers.to_map(None),
            body,
            events,
            gap: reply.gap,
        })
    }

    /// Whether it has both a body and a stream.
    pub fn has_choice(&self) -> bool {
        self.body.is_some() && !self.events.is_empty()
    }

    fn is_streamed(&self, wants_stream: bool) -> bool {
        self.body.is_none() || (wants_stream && self.has_choice())
    }

    pub fn reply(
        &self,
        success: Success,
        wants_stream: bool,
        gaps: &mut Stream,
        service: &Rc<Cluster>,
    ) -> Response {
        let (body, media_type) = match self.body.clone().filter(|_| !self.is_streamed(wants_stream))
        {
            Some((bytes, media_type)) => (bytes.into(), media_type),
            None => {
                let frames = self
                    .pace_events(gaps.fork(), service.clone())
                    .map(|event| event.map(Frame::data).ok_or(Broken::Reset));
                (Body::of_stream(frames), HeaderValue::from_static(EVENT_STREAM))
            }
        };
        let mut headers = self.headers.clone();
        headers.entry(CONTENT_TYPE).or_insert(media_type);
        headers.extend(success.degraded.then(|| (wire::DEGRADED, HeaderValue::from(1))));
        wire::reply(self.status, headers, body)
    }

    /// In virtual time: waits as long as the reply takes to send. Returns whether it was complete.
    pub async fn wait_for_last_event(
        &self,
        wants_stream: bool,
        gaps: Stream,
        service: Rc<Cluster>,
    ) -> bool {
        !self.is_streamed(wants_stream)
            || self.pace_events(gaps, service).all(|event| ready(event.is_some())).await
    }

    /// Yields each event when it is due, or `None` if `service` is down then.
    fn pace_events(
        &self,
        mut gaps: Stream,
        service: Rc<Cluster>,
    ) -> impl futures_util::Stream<Item = Option<Bytes>> + use<> {
        let (events, gap, mut due) = (self.events.clone(), self.gap, now());
        stream::iter(0..events.len()).then(move |index| {
            let (event, timer, service) =
                (events[index].clone(), sleep_until(due, Phase::Completion), service.clone());
            due = due + gap.map(|gap| gap.draw(&mut gaps)).unwrap_or_default();
            async move {
                timer.await;
                (!service.is_down()).then_some(event)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accept_is_a_weighted_list() {
        for (accept, expected) in [
            ("application/json, Text/Event-Stream", true),
            ("*/*;q=0.1, text/event-stream; charset=utf-8; q=0.9", true),
            ("text/event-stream;q=0", false),
            ("text/event-stream;q=0.5, application/json", false),
            ("text/event-streams", false),
            ("*/*", false),
        ] {
            let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
            assert_eq!(asks_for_stream(&headers, b""), expected, "{accept}");
        }
    }
}
