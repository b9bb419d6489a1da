use std::pin::Pin;
use std::task::{self, Poll, ready};

use pin_project_lite::pin_project;
use tipover_vocab::{Context, Success};
use tower::Service;

use crate::{Event, Observer, Request};

/// A reply that can be made up when the call fails. It should say that it is degraded.
pub trait StandIn {
    /// The reply to give in place of the real one.
    fn stand_in() -> Self;
}

impl StandIn for Success {
    fn stand_in() -> Success {
        Success { degraded: true }
    }
}

/// Turns a failed call into a degraded success.
#[derive(Clone, Debug)]
pub struct Fallback<S, O = ()> {
    pub(crate) inner: S,
    /// There is none if the fallback is switched off.
    pub(crate) observer: Option<O>,
}

impl<S> Fallback<S> {
    /// Falls back on every failure of `inner`.
    pub fn new(inner: S) -> Fallback<S> {
        Fallback { inner, observer: Some(()) }
    }
}

impl<S: Service<R, Response: StandIn>, O: Observer, R: Request> Service<R> for Fallback<S, O> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = FallbackFuture<S::Future, O>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, request: R) -> Self::Future {
        let ready = self.observer.clone().map(|observer| (observer, *request.context()));
        FallbackFuture { ready, inner: self.inner.call(request) }
    }
}

pin_project! {
    pub struct FallbackFuture<F, O> {
        #[pin]
        inner: F,
        ready: Option<(O, Context)>,
    }
}

impl<F: Future<Output = Result<T, E>>, O: Observer, T: StandIn, E> Future for FallbackFuture<F, O> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        Poll::Ready(match (ready!(this.inner.poll(cx)), this.ready) {
            (Err(_), Some((observer, context))) => {
                observer.observe(context, Event::FellBack);
                Ok(T::stand_in())
            }
            (output, _) => output,
        })
    }
}
