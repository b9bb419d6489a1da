use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::Stream;
use hyper::body::{Frame, Incoming, SizeHint};

use super::Broken;
use super::upstream::Lease;

pub(crate) type Item = Result<Frame<Bytes>, Broken>;

/// The body of any request or reply. It streams, and holds one frame at most.
#[derive(Default)]
pub struct Body {
    source: Source,
    watcher: Option<Box<dyn Watcher>>,
}

#[derive(Default)]
enum Source {
    #[default]
    Ended,
    Whole(Bytes),
    /// With the connection that it came on, if that is to be used again.
    Incoming(Incoming, Option<Lease>),
    Stream(Pin<Box<dyn Stream<Item = Item>>>),
}

/// Sees a body go by. If it is dropped before the end, the reader has left.
pub(crate) trait Watcher {
    /// `last` says that nothing will follow.
    fn saw(&mut self, item: Option<&Item>, last: bool);
}

impl Body {
    pub fn of_stream(stream: impl Stream<Item = Item> + 'static) -> Body {
        Body { source: Source::Stream(Box::pin(stream)), watcher: None }
    }

    pub(crate) fn incoming(body: Incoming, lease: Option<Lease>) -> Body {
        let mut body = Body { source: Source::Incoming(body, lease), watcher: None };
        if hyper::body::Body::is_end_stream(&body) {
            body.finish();
        }
        body
    }

    pub(crate) fn watch(&mut self, mut watcher: impl Watcher + 'static) {
        match self.source {
            Source::Ended => watcher.saw(None, true),
            _ => self.watcher = Some(Box::new(watcher)),
        }
    }

    fn finish(&mut self) {
        if let Source::Incoming(_, Some(lease)) = std::mem::take(&mut self.source) {
            lease.give_back();
        }
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(content: T) -> Body {
        let bytes = content.into();
        Body {
            source: if bytes.is_empty() { Source::Ended } else { Source::Whole(bytes) },
            watcher: None,
        }
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Broken;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Item>> {
        let (item, last) = match &mut self.source {
            Source::Ended => return Poll::Ready(None),
            Source::Whole(bytes) => (Some(Ok(Frame::data(std::mem::take(bytes)))), true),
            Source::Incoming(body, _) => {
                let item = ready!(Pin::new(&mut *body).poll_frame(cx));
                (item.map(|item| item.map_err(Broken::from)), body.is_end_stream())
            }
            Source::Stream(stream) => (ready!(stream.as_mut().poll_next(cx)), false),
        };
        let last =
            last || item.as_ref().is_none_or(|item| !item.as_ref().is_ok_and(Frame::is_data));
        if let Some(watcher) = &mut self.watcher {
            watcher.saw(item.as_ref(), last);
        }
        match item {
            Some(Err(_)) => self.source = Source::Ended,
            _ if last => self.finish(),
            _ => {}
        }
        Poll::Ready(item)
    }

    fn is_end_stream(&self) -> bool {
        match &self.source {
            Source::Ended => true,
            Source::Incoming(body, _) => body.is_end_stream(),
            Source::Whole(_) | Source::Stream(_) => false,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.source {
            Source::Ended => SizeHint::with_exact(0),
            Source::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Source::Incoming(body, _) => body.size_hint(),
            Source::Stream(_) => SizeHint::default(),
        }
    }
}
