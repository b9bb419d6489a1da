//! A copy of a request that is being sent, from which it can be sent again.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::stream;
use http::request::Parts;
use http::{Method, Version};
use hyper::body::{Body as _, Frame};

use super::body::Item;
use super::{Body, Broken, Request};

/// A request of whose body more has been sent cannot be sent again.
const MAX_RECORDED_BYTES: usize = 1 << 20;

pub struct Replay {
    method: Method,
    version: Version,
    /// The URI, then each header's name and value, each on a line. A clone of the head would keep
    /// the client's whole read buffer alive, and cost more.
    lines: Vec<u8>,
    /// `None` if the request has no body.
    body: Option<Rc<RefCell<RecordedBody>>>,
}

struct RecordedBody {
    source: Body,
    chunks: Vec<Bytes>,
    recorded_bytes: usize,
    /// Whether `chunks` has all that was read from `source`.
    is_recording: bool,
    /// Counts the replays. An earlier one may still be polled, and must not take any data.
    generation: u32,
}

impl Replay {
    /// Makes `source` record what is read from it.
    pub fn record(head: &Parts, source: &mut Body) -> Replay {
        let body = (!source.is_end_stream()).then(|| {
            Rc::new(RefCell::new(RecordedBody {
                source: std::mem::take(source),
                chunks: Vec::new(),
                recorded_bytes: 0,
                is_recording: true,
                generation: 0,
            }))
        });
        let mut lines = Vec::with_capacity(256);
        match head.uri.path_and_query().filter(|_| head.uri.authority().is_none()) {
            Some(path) => lines.extend_from_slice(path.as_str().as_bytes()),
            None => lines.extend_from_slice(head.uri.to_string().as_bytes()),
        }
        for (name, value) in &head.headers {
            for line in [name.as_str().as_bytes(), value.as_bytes()] {
                lines.push(b'\n');
                lines.extend_from_slice(line);
            }
        }
        let replay = Replay { method: head.method.clone(), version: head.version, lines, body };
        *source = replay.read_from_start();
        replay
    }

    /// `None` if too much of the body has been sent.
    pub fn repeat_request(&self) -> Option<Request> {
        if self.body.as_ref().is_some_and(|body| !body.borrow().is_recording) {
            return None;
        }
        let mut lines = self.lines.split(|byte| *byte == b'\n');
        let mut request =
            http::Request::builder().method(&self.method).version(self.version).uri(lines.next()?);
        while let Some((name, value)) = lines.next().zip(lines.next()) {
            request = request.header(name, value);
        }
        request.body(self.read_from_start()).ok()
    }

    fn read_from_start(&self) -> Body {
        let Some(body) = self.body.clone() else { return Body::default() };
        body.borrow_mut().generation += 1;
        let generation = body.borrow().generation;
        let mut index = 0;
        Body::of_stream(stream::poll_fn(move |cx| match &mut *body.borrow_mut() {
            body if body.generation == generation => body.poll_chunk(&mut index, cx),
            _ => Poll::Ready(Some(Err(Broken::Reset))),
        }))
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        if let Some(body) = &self.body {
            body.borrow_mut().is_recording = false;
        }
    }
}

impl RecordedBody {
    fn poll_chunk(&mut self, index: &mut usize, cx: &mut Context<'_>) -> Poll<Option<Item>> {
        if let Some(chunk) = self.chunks.get(*index) {
            *index += 1;
            return Poll::Ready(Some(Ok(Frame::data(chunk.clone()))));
        }
        let Some(item) = ready!(Pin::new(&mut self.source).poll_frame(cx)) else {
            return Poll::Ready(None);
        };
        match item.as_ref().ok().and_then(Frame::data_ref) {
            Some(chunk)
                if self.is_recording && self.recorded_bytes + chunk.len() <= MAX_RECORDED_BYTES =>
            {
                self.recorded_bytes += chunk.len();
                self.chunks.push(chunk.clone());
                *index += 1;
            }
            _ => {
                self.is_recording = false;
                self.chunks = Vec::new();
            }
        }
        Poll::Ready(Some(item))
    }
}
