//! How the layers tell metrics and traces what they do.

use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
use tipover_clock::{Time, now};
use tipover_vocab::{Cause, Context, Failure, Outcome, Success};
use tower::Service;

use crate::message::{Error, Reply, Request, classify};

/// A span of a request's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A call on a link, with all its retries, before any fallback.
    Call,
    /// One attempt that a link sent.
    Attempt,
    /// A request's whole stay in a service.
    Visit,
}

/// A controller's move to another state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    /// The share of traffic that it now lets through.
    pub release: f64,
    /// Whether things went badly. A failed probe is a setback that leaves the release at 0.
    pub setback: bool,
}

/// Something that a stack did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// A stage began.
    Began(Stage),
    /// A stage ended.
    Ended {
        /// Which one.
        stage: Stage,
        /// When it began.
        since: Time,
        /// How it ended.
        result: Result<Success, Failure>,
    },
    /// The pause before a retry begins.
    Paused(Duration),
    /// A fallback or a stale entry answered.
    FellBack,
    /// A call looked in the cache. One that `follows` waits for another's call.
    LookedUp {
        /// It found a fresh entry.
        hit: bool,
        /// It waits for another's call.
        follows: bool,
    },
    /// It left a leaky bucket's queue.
    Paced {
        /// When it joined that queue.
        since: Time,
    },
    /// A breaker changed its state.
    Changed(Change),
    /// A fresh controller took charge, or (`false`) there is none from now on.
    Controlled(bool),
    /// The service has this many workers from now on; 0 if they are unlimited.
    Staffed(usize),
    /// It joined a queue.
    Queued,
    /// It left the queue, or skipped it.
    Waited {
        /// When it arrived.
        since: Time,
        /// Whether it had to wait.
        queued: bool,
    },
    /// Its work began.
    TookWorker,
    /// Its work ended.
    FreedWorker {
        /// When that began.
        since: Time,
    },
}

/// Hears of everything that a stack does. `()` ignores it all.
pub trait Observer: Clone {
    /// It is called in the middle of a request, so it should be quick.
    fn observe(&self, context: &Context, event: Event);
}

impl Observer for () {
    #[inline]
    fn observe(&self, _: &Context, _: Event) {}
}

impl<F: Fn(&Context, Event)> Observer for Arc<F> {
    fn observe(&self, context: &Context, event: Event) {
        self(context, event);
    }
}

impl Observer for Rc<crate::Metering> {
    #[inline(always)]
    fn observe(&self, context: &Context, event: Event) {
        self.record(context, event);
    }
}

/// Reports the beginning and the end of one [`Stage`].
#[derive(Clone, Debug)]
pub struct Observed<S, O> {
    pub(crate) inner: S,
    pub(crate) observer: O,
    pub(crate) stage: Stage,
}

impl<S, O, R> Service<R> for Observed<S, O>
where
    S: Service<R, Response: Reply, Error: Error>,
    O: Observer,
    R: Request,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = ObservedFuture<S::Future, O>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, mut request: R) -> Self::Future {
        let (stage, since) = (self.stage, now());
        if stage == Stage::Call {
            let context = request.context_mut();
            (context.call_started, context.attempt) = (since, 1);
        }
        let context = *request.context();
        self.observer.observe(&context, Event::Began(stage));
        let span = Span { observer: self.observer.clone(), context, stage, since, open: true };
        ObservedFuture { span, inner: self.inner.call(request) }
    }
}

/// A stage that has begun. If it is dropped unfinished, it ends as a reset.
struct Span<O: Observer> {
    observer: O,
    context: Context,
    stage: Stage,
    since: Time,
    open: bool,
}

impl<O: Observer> Span<O> {
    #[inline]
    fn end(&mut self, result: Result<Success, Failure>) {
        self.open = false;
        self.observer
            .observe(&self.context, Event::Ended { stage: self.stage, since: self.since, result });
    }

    #[cold]
    fn abandon(&mut self) {
        self.end(Err(Failure::new(Outcome::Error, Cause::Reset)));
    }
}

impl<O: Observer> Drop for Span<O> {
    #[inline]
    fn drop(&mut self) {
        if self.open {
            self.abandon();
        }
    }
}

pin_project! {
    pub struct ObservedFuture<F, O: Observer> {
        #[pin]
        inner: F,
        span: Span<O>,
    }
}

impl<F, O, T, E> Future for ObservedFuture<F, O>
where
    F: Future<Output = Result<T, E>>,
    O: Observer,
    T: Reply,
    E: Error,
{
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let output = ready!(this.inner.poll(cx));
        this.span.end(classify(&output));
        Poll::Ready(output)
    }
}
