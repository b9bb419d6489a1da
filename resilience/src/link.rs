//! The protections of a call, in their order.

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Stream;
use tipover_vocab::{Context, Period, Problems};
use tower::Layer;

use crate::gate::share;
use crate::limits::{LimitSettings, Limits, row};
use crate::{
    AdaptiveLimitSettings, Balance, Breaker, BreakerSettings, Bulkhead, Cache, CacheSettings,
    Cached, Event, Fallback, Gated, LeakyBucket, LeakyBucketSettings, Observed, Observer, Paced,
    RateLimitSettings, Retrier, Retry, RetrySettings, Shared, Shedder, Stage, Timeout, TokenBucket,
};

/// How one part calls another.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LinkSettings {
    /// Turn a failed call into a `degraded` success.
    pub fallback: bool,
    /// Answers from earlier replies.
    pub cache: Option<CacheSettings>,
    /// Tries failed calls again.
    pub retry: Option<RetrySettings>,
    /// Refuses what comes faster than a rate.
    pub rate_limit: Option<RateLimitSettings>,
    /// Lets requests on at an even pace.
    pub leaky_bucket: Option<LeakyBucketSettings>,
    /// Limits requests in flight, by their latency.
    pub adaptive_limit: Option<AdaptiveLimitSettings>,
    /// The most attempts in flight. More get `busy` at once.
    pub bulkhead: Option<u32>,
    /// Stops calling a callee that is failing.
    pub breaker: Option<BreakerSettings>,
    /// How long each attempt may take.
    pub timeout: Option<Period>,
    /// How it chooses among the callee's replicas. Default `round-robin`.
    pub balance: Option<Balance>,
}

impl LinkSettings {
    /// The limits that it has, outermost first.
    pub fn limits(&self) -> Vec<Box<dyn LimitSettings>> {
        [row(self.adaptive_limit), row(self.bulkhead.map(Bulkhead::new))]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        self.limits().iter().for_each(|limit| limit.check(problems));
        problems.above_zero("timeout", self.timeout);
        problems.inside("retry", &self.retry, RetrySettings::check);
        problems.inside("rate_limit", &self.rate_limit, RateLimitSettings::check);
        problems.inside("breaker", &self.breaker, BreakerSettings::check);
        problems.inside("cache", &self.cache, CacheSettings::check);
        problems.inside("leaky_bucket", &self.leaky_bucket, LeakyBucketSettings::check);

        if self.rate_limit.is_some_and(|limit| limit.per_caller) {
            problems
                .warn("rate_limit.per_caller", "each caller on a link has its own limit anyway");
        }
        let slow_call = self.breaker.as_ref().and_then(|breaker| breaker.slow_call);
        if slow_call.zip(self.timeout).is_some_and(|(slow, timeout)| slow >= timeout) {
            problems
                .warn("breaker.slow_call", "no success can be this slow: the timeout comes first");
        }
    }
}

/// A client behind every protection of a link, outermost first.
pub type LinkStack<S, O> =
    Fallback<Cached<Observed<Retry<Limited<Gated<Sent<S, O>, Breaker, O>, O>, O>, O>, O>, O>;
type Limited<S, O> = Gated<Gated<Paced<Gated<S, Limits>, O>, TokenBucket>, Shedder>;
type Sent<S, O> = Observed<Timeout<S>, O>;

/// Wraps clients in one caller's protections. All that it wraps share one budget and one breaker.
///
/// ```
/// use tipover_resilience::*;
/// use tower::{Layer, ServiceExt, service_fn};
///
/// let settings = LinkSettings { timeout: Some(Period::millis(20)), fallback: true, ..Default::default() };
/// let hung = service_fn(|_: Context| std::future::pending::<Result<Success, Failure>>());
/// let client = LinkLayer::new(&settings, Stream::new(1, "jitter"), ()).layer(hung);
///
/// let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
/// assert_eq!(Outcome::of(runtime.block_on(client.oneshot(Context::default()))), Outcome::Degraded);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LinkLayer<O = ()> {
    settings: LinkSettings,
    observer: O,
    jitter: Stream,
    retry: Option<Shared<Retrier>>,
    shedder: Option<Shared<Shedder>>,
    rate_limit: Option<Shared<TokenBucket>>,
    cache: Option<Shared<Cache>>,
    leaky_bucket: Option<Shared<LeakyBucket>>,
    limits: Option<Shared<Limits>>,
    breaker: Option<Shared<Breaker>>,
}

impl<O: Observer> LinkLayer<O> {
    /// Give each caller its own `jitter`, or they will retry in step.
    pub fn new(settings: &LinkSettings, jitter: Stream, observer: O) -> LinkLayer<O> {
        let mut layer = LinkLayer {
            settings: LinkSettings::default(),
            observer,
            jitter,
            retry: None,
            shedder: None,
            rate_limit: None,
            cache: None,
            leaky_bucket: None,
            limits: None,
            breaker: None,
        };
        layer.update(settings);
        layer
    }

    /// Those in force.
    pub fn settings(&self) -> &LinkSettings {
        &self.settings
    }

    /// Applies new settings to stacks made from now on. Only a changed policy starts afresh.
    pub fn update(&mut self, settings: &LinkSettings) {
        let old = std::mem::replace(&mut self.settings, settings.clone());
        let timeout = settings.timeout.map(|timeout| *timeout);
        renew(&mut self.retry, &old.retry, &settings.retry, |retry| {
            Retrier::new(retry, self.jitter.fork())
        });
        renew(&mut self.rate_limit, &old.rate_limit, &settings.rate_limit, TokenBucket::new);
        renew(&mut self.cache, &old.cache, &settings.cache, Cache::new);
        renew(&mut self.leaky_bucket, &old.leaky_bucket, &settings.leaky_bucket, LeakyBucket::new);
        self.limits = Limits::renew(&self.limits, &settings.limits());
        if old.breaker != settings.breaker {
            self.breaker.iter().for_each(|breaker| breaker.lock().retire());
            self.breaker = settings.breaker.clone().map(|new| share(Breaker::new(new, timeout)));
            self.observer.observe(&Context::default(), Event::Controlled(self.breaker.is_some()));
        }
        self.breaker.iter().for_each(|breaker| breaker.lock().set_timeout(timeout));
    }

    /// Where guards shed attempts, in stacks made from now on.
    pub fn shedder(&mut self) -> Shared<Shedder> {
        self.shedder.get_or_insert_default().clone()
    }

    /// Lets the callers of one link be shed together.
    pub fn shed_with(&mut self, shedder: Shared<Shedder>) {
        self.shedder = Some(shedder);
    }

    /// Starts every policy afresh, as a restart of the caller does.
    pub fn reset(&mut self) {
        let settings = self.settings.clone();
        self.update(&LinkSettings::default());
        self.update(&settings);
        self.flush(1.0, &mut self.jitter.clone());
    }

    /// Drops each entry of its cache with this probability.
    pub fn flush(&self, share: f64, stream: &mut Stream) {
        self.cache.iter().for_each(|cache| cache.lock().flush(share, stream, tipover_clock::now()));
    }

    /// The same limits and breaker, for a caller that retries at once and has no budget.
    pub fn impatient(&self, attempts: u16, timeout: Option<Period>) -> LinkLayer<O> {
        let retrier = Retrier::new(RetrySettings::at_once(attempts), self.jitter.clone());
        let mut layer = LinkLayer { retry: Some(share(retrier)), ..self.clone() };
        layer.settings.timeout = timeout.or(self.settings.timeout);
        layer
    }
}

pub(crate) fn renew<T: PartialEq + Clone, P>(
    policy: &mut Option<Shared<P>>,
    old: &Option<T>,
    new: &Option<T>,
    make: impl FnOnce(T) -> P,
) {
    if old != new {
        *policy = new.clone().map(make).map(share);
    }
}

impl<S: Clone, O: Observer> Layer<S> for LinkLayer<O> {
    type Service = LinkStack<S, O>;

    fn layer(&self, inner: S) -> LinkStack<S, O> {
        let observer = || self.observer.clone();
        let inner = Timeout::new(inner, self.settings.timeout.map(|timeout| *timeout));
        let inner = Observed { inner, observer: observer(), stage: Stage::Attempt };
        let inner = Gated::releasing(inner, &self.breaker, observer());
        let inner = Gated::releasing(inner, &self.limits, ());
        let inner =
            Paced { inner, bucket: self.leaky_bucket.clone().map(|bucket| (bucket, observer())) };
        let inner = Gated::releasing(inner, &self.rate_limit, ());
        let inner = Gated::releasing(inner, &self.shedder, ());
        let inner = Retry { inner, retrier: self.retry.clone().map(|retry| (retry, observer())) };
        let inner = Observed { inner, observer: observer(), stage: Stage::Call };
        let inner = Cached { inner, cache: self.cache.clone().map(|cache| (cache, observer())) };
        Fallback { inner, observer: self.settings.fallback.then(observer) }
    }
}
