use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use pin_project_lite::pin_project;
use tipover_clock::{Phase, Sleep, Time, now, sleep_until};
use tipover_vocab::{Cause, Failure, Outcome};
use tower::Service;

use crate::{Error, Request};

/// Gives up on an attempt after a time, and tells the callee so through the request's deadline.
#[derive(Clone, Debug)]
pub struct Timeout<S> {
    inner: S,
    limit: Option<Duration>,
}

impl<S> Timeout<S> {
    /// With no limit, it only passes requests on.
    pub fn new(inner: S, limit: impl Into<Option<Duration>>) -> Timeout<S> {
        Timeout { inner, limit: limit.into() }
    }
}

impl<S: Service<R, Error: Error>, R: Request> Service<R> for Timeout<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = TimeoutFuture<S::Future>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, mut request: R) -> Self::Future {
        let due = self.limit.map_or(Time::NEVER, |limit| now() + limit);
        let context = request.context_mut();
        context.deadline = context.deadline.min(due);
        TimeoutFuture { timer: sleep_until(due, Phase::Timeout), inner: self.inner.call(request) }
    }
}

pin_project! {
    pub struct TimeoutFuture<F> {
        #[pin]
        inner: F,
        timer: Sleep,
    }
}

impl<F: Future<Output = Result<T, E>>, T, E: Error> Future for TimeoutFuture<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let reply = this.inner.poll(cx);
        let late = match reply {
            _ if this.timer.at() == Time::NEVER => false,
            Poll::Ready(_) => now() >= this.timer.at(),
            Poll::Pending => Pin::new(this.timer).poll(cx).is_ready(),
        };
        match late {
            true => Poll::Ready(Err(Failure::new(Outcome::Timeout, Cause::Timeout).into())),
            false => reply,
        }
    }
}
