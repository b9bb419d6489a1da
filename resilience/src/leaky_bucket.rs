use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::{Phase, Sleep, Time, now, sleep_until};
use tipover_vocab::{Cause, Context, Failure, Outcome, PerSecond, Problems};
use tower::Service;

use crate::readiness::take_ready_service;
use crate::{Error, Event, Observer, Request, Shared};

/// Lets requests on at an even pace.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct LeakyBucketSettings {
    /// Requests per second.
    #[serde(deserialize_with = "PerSecond::deserialize_f64")]
    #[schemars(with = "PerSecond")]
    pub rate: f64,
    /// How many may wait their turn. More get `limited`. Default: unlimited.
    pub queue: Option<u32>,
}

impl LeakyBucketSettings {
    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        if self.rate <= 0.0 {
            problems.error("rate", "`rate` must be above zero");
        }
    }
}

/// Hands out turns at an even pace.
#[derive(Debug)]
pub struct LeakyBucket {
    settings: LeakyBucketSettings,
    /// Turns are counted from the start of a busy spell, so that rounding does not add up.
    busy_since: Time,
    turns: f64,
}

impl LeakyBucket {
    /// An empty one.
    pub fn new(settings: LeakyBucketSettings) -> LeakyBucket {
        LeakyBucket { settings, busy_since: Time::ZERO, turns: 0.0 }
    }

    /// When a request that comes now may go on, if there is room for it to wait.
    pub fn turn(&mut self, now: Time) -> Option<Time> {
        let LeakyBucketSettings { rate, queue } = self.settings;
        let next = self.busy_since + Duration::from_nanos((self.turns / rate * 1e9).round() as u64);
        // Instants are whole nanoseconds, so a caller exactly at the rate can be that much early.
        let wait = (next - now).saturating_sub(Duration::from_nanos(2));
        if self.turns == 0.0 || wait.is_zero() {
            (self.busy_since, self.turns) = (now, 1.0);
            return Some(now);
        }
        let fits = queue.is_none_or(|places| wait.as_secs_f64() * rate <= f64::from(places));
        self.turns += f64::from(u8::from(fits));
        fits.then_some(next)
    }
}

/// A service behind a [`LeakyBucket`].
#[derive(Clone, Debug)]
pub struct Paced<S, O> {
    pub(crate) inner: S,
    pub(crate) bucket: Option<(Shared<LeakyBucket>, O)>,
}

impl<S: Service<R, Error: Error> + Clone, O: Observer, R: Request> Service<R> for Paced<S, O> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = PacedFuture<S, O, R>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, request: R) -> Self::Future {
        if let Some((bucket, observer)) = &self.bucket {
            let since = now();
            let turn = bucket.lock().turn(since);
            if turn != Some(since) {
                let inner = take_ready_service(&mut self.inner);
                let waiting = turn.map(|turn| {
                    let place =
                        Place { observer: observer.clone(), context: *request.context(), since };
                    observer.observe(&place.context, Event::Queued);
                    Box::new(Waiting {
                        turn: sleep_until(turn, Phase::Arrival),
                        inner,
                        request,
                        _place: place,
                    })
                });
                return PacedFuture { sent: None, waiting };
            }
        }
        PacedFuture { waiting: None, sent: Some(self.inner.call(request)) }
    }
}

struct Waiting<S, O: Observer, R> {
    turn: Sleep,
    inner: S,
    request: R,
    _place: Place<O>,
}

struct Place<O: Observer> {
    observer: O,
    context: Context,
    since: Time,
}

impl<O: Observer> Drop for Place<O> {
    fn drop(&mut self) {
        self.observer.observe(&self.context, Event::Paced { since: self.since });
    }
}

pin_project! {
    /// With neither field, the request was refused.
    pub struct PacedFuture<S: Service<R>, O: Observer, R> {
        #[pin]
        sent: Option<S::Future>,
        waiting: Option<Box<Waiting<S, O, R>>>,
    }
}

impl<S: Service<R, Error: Error>, O: Observer, R> Future for PacedFuture<S, O, R> {
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let Some(waiting) = this.waiting {
            ready!(Pin::new(&mut waiting.turn).poll(cx));
            ready!(waiting.inner.poll_ready(cx))?;
            this.sent
                .set(this.waiting.take().map(|mut waiting| waiting.inner.call(waiting.request)));
        }
        match this.sent.as_pin_mut() {
            Some(sent) => sent.poll(cx),
            None => Poll::Ready(Err(Failure::new(Outcome::Limited, Cause::LeakyBucket).into())),
        }
    }
}
