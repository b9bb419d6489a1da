use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::{Phase, Sleep, Stream, now, sleep_until};
use tipover_vocab::{Context, Failure, Outcome, Period, Problems, Share};
use tower::Service;

use crate::gate::{Shared, share};
use crate::message::check_failures;
use crate::{Error, Event, Observer, Request};

/// When to try a failed call again.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct RetrySettings {
    /// How many attempts in all, the first included.
    pub attempts: u16,
    /// The pause before the first retry. Default: none.
    #[serde(default)]
    pub backoff: Period,
    /// What each pause is multiplied by to give the next. Default 2.
    pub multiplier: Option<f64>,
    /// The longest pause.
    pub max_backoff: Option<Period>,
    /// How pauses are randomised. Default `full`.
    pub jitter: Option<Jitter>,
    /// Each first attempt adds this share of a token to a bucket of 10, and a retry takes one.
    pub budget: Option<Share>,
    /// The outcomes to retry. Default: timeout, error, busy and limited.
    pub on: Option<Vec<Outcome>>,
}

/// How a pause is randomised, so that callers do not retry in step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Jitter {
    /// Uniform up to the pause.
    #[default]
    Full,
    /// Uniform from half of the pause.
    Equal,
    /// The whole pause, every time.
    None,
}

impl RetrySettings {
    /// The limit for `attempts`.
    pub const MOST_ATTEMPTS: u16 = 10_000;

    /// So many attempts, with no pause and no budget.
    pub fn at_once(attempts: u16) -> RetrySettings {
        let (multiplier, max_backoff, jitter, budget, on) = Default::default();
        RetrySettings {
            attempts,
            backoff: Period::ZERO,
            multiplier,
            max_backoff,
            jitter,
            budget,
            on,
        }
    }

    /// Whether `on` has this outcome.
    pub fn retries(&self, outcome: Outcome) -> bool {
        const USUAL: &[Outcome] =
            &[Outcome::Timeout, Outcome::Error, Outcome::Busy, Outcome::Limited];
        self.on.as_deref().unwrap_or(USUAL).contains(&outcome)
    }

    /// The pause after this attempt, before jitter, in seconds.
    pub fn pause_after(&self, attempt: u16) -> f64 {
        if self.backoff.is_zero() {
            return 0.0;
        }
        let growth = libm::pow(self.multiplier.unwrap_or(2.0), f64::from(attempt - 1));
        let longest = self.max_backoff.map_or(Period::LONGEST, |longest| *longest);
        (self.backoff.as_secs_f64() * growth).min(longest.as_secs_f64())
    }

    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        if !(1..=Self::MOST_ATTEMPTS).contains(&self.attempts) {
            let most = Self::MOST_ATTEMPTS;
            problems.error(
                "attempts",
                format!("`attempts` includes the first, and lies from 1 to {most}"),
            );
        }
        if self.multiplier.is_some_and(|multiplier| multiplier < 1.0) {
            problems.error("multiplier", "`multiplier` must be at least 1");
        }
        if self.max_backoff.is_some_and(|longest| longest < self.backoff) {
            problems.error("max_backoff", "`max_backoff` is shorter than `backoff`");
        }
        check_failures("on", self.on.as_deref().unwrap_or_default(), problems);
        let shaping = [
            ("multiplier", self.multiplier.is_some()),
            ("max_backoff", self.max_backoff.is_some()),
            ("jitter", self.jitter.is_some_and(|jitter| jitter != Jitter::None)),
        ];
        for (key, _) in shaping.iter().filter(|(_, set)| *set && self.backoff.is_zero()) {
            problems.warn(key, format!("`{key}` shapes the pause, and there is no `backoff`"));
        }
    }
}

/// Whole millionths of a token, so that ten deposits of 10% make exactly one.
const TOKEN: u32 = 1_000_000;
const FULL_BUDGET: u32 = 10 * TOKEN;

/// Decides on retries for one caller.
#[derive(Debug)]
pub struct Retrier {
    settings: RetrySettings,
    budget: u32,
    jitter: Stream,
}

impl Retrier {
    /// One with a full budget.
    pub fn new(settings: RetrySettings, jitter: Stream) -> Retrier {
        Retrier { settings, budget: FULL_BUDGET, jitter }
    }

    /// Adds a new call's share to the budget.
    #[inline]
    pub fn first_attempt(&mut self) {
        if let Some(share) = self.settings.budget {
            let deposit = (share.get() * f64::from(TOKEN) + 0.5) as u32;
            self.budget = (self.budget + deposit).min(FULL_BUDGET);
        }
    }

    /// The pause before another attempt, if there is to be one.
    pub fn pause(&mut self, context: &Context, failure: Failure) -> Option<Duration> {
        let settings = &self.settings;
        let may_have_acted = matches!(failure.outcome, Outcome::Timeout | Outcome::Error);
        if context.attempt >= settings.attempts
            || failure.cause.is_refusal()
            || !settings.retries(failure.outcome)
            || (may_have_acted && !context.idempotent)
        {
            return None;
        }
        if settings.budget.is_some() {
            self.budget = self.budget.checked_sub(TOKEN)?;
        }
        let pause = settings.pause_after(context.attempt);
        let share = match settings.jitter.unwrap_or_default() {
            Jitter::Full => self.jitter.uniform(),
            Jitter::Equal => 0.5 + 0.5 * self.jitter.uniform(),
            Jitter::None => 1.0,
        };
        Some(Duration::from_nanos((pause * share * 1e9 + 0.5) as u64).max(failure.retry_after()))
    }
}

/// Repeats failed calls as its [`Retrier`] allows.
#[derive(Clone, Debug)]
pub struct Retry<S, O = ()> {
    pub(crate) inner: S,
    pub(crate) retrier: Option<(Shared<Retrier>, O)>,
}

impl<S> Retry<S> {
    /// Its clones share the retrier, and so its budget.
    pub fn new(inner: S, retrier: Retrier) -> Retry<S> {
        Retry { inner, retrier: Some((share(retrier), ())) }
    }
}

impl<S, O, R> Service<R> for Retry<S, O>
where
    S: Service<R, Error: Error> + Clone,
    O: Observer,
    R: Request + Clone,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = RetryFuture<S, O, R>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, mut request: R) -> Self::Future {
        request.context_mut().attempt = 1;
        let again = self.retrier.clone().map(|(retrier, observer)| {
            retrier.lock().first_attempt();
            let (inner, request) = (self.inner.clone(), request.clone());
            Box::new(Again { retrier, observer, inner, request, pause: None })
        });
        RetryFuture { again, attempt: Some(self.inner.call(request)) }
    }
}

/// What a further attempt needs. It is boxed so that calls with no retry stay small.
struct Again<S, O, R> {
    retrier: Shared<Retrier>,
    observer: O,
    inner: S,
    request: R,
    pause: Option<Sleep>,
}

pin_project! {
    pub struct RetryFuture<S: Service<R>, O, R> {
        #[pin]
        attempt: Option<S::Future>,
        again: Option<Box<Again<S, O, R>>>,
    }
}

impl<S, O, R> Future for RetryFuture<S, O, R>
where
    S: Service<R, Error: Error>,
    O: Observer,
    R: Request + Clone,
{
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        loop {
            if let Some(attempt) = this.attempt.as_mut().as_pin_mut() {
                let output = ready!(attempt.poll(cx));
                let (Err(error), Some(again)) = (&output, &mut this.again) else {
                    return Poll::Ready(output);
                };
                let context = again.request.context_mut();
                let Some(pause) = again.retrier.lock().pause(context, error.failure()) else {
                    return Poll::Ready(output);
                };
                again.observer.observe(context, Event::Paused(pause));
                context.attempt += 1;
                again.pause = Some(sleep_until(now() + pause, Phase::Arrival));
                this.attempt.set(None);
            }
            let again = this.again.as_mut().expect("only a call that may retry pauses");
            if let Some(pause) = &mut again.pause {
                ready!(Pin::new(pause).poll(cx));
                again.pause = None;
            }
            ready!(again.inner.poll_ready(cx))?;
            this.attempt.set(Some(again.inner.call(again.request.clone())));
        }
    }
}
