use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Time;
use tipover_vocab::{CallerId, Cause, Context, Failure, Outcome, PerSecond, Problems};

use crate::Gate;

/// A token bucket. It starts full, and refuses with `limited`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct RateLimitSettings {
    /// Requests per second.
    #[serde(deserialize_with = "PerSecond::deserialize_f64")]
    #[schemars(with = "PerSecond")]
    pub rate: f64,
    /// The bucket's size. Default: one second's worth, at least 1.
    pub burst: Option<f64>,
    /// On a service: each caller has a bucket of its own.
    #[serde(default)]
    pub per_caller: bool,
}

impl RateLimitSettings {
    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        if self.rate <= 0.0 {
            problems.error("rate", "`rate` must be above zero");
        }
        if self.burst.is_some_and(|burst| burst < 1.0) {
            problems.error("burst", "`burst` must be at least 1, or nothing could pass");
        }
    }
}

/// A [`Gate`] that lets a burst through, and then a steady rate.
#[derive(Clone, Debug)]
pub struct TokenBucket {
    per_nanosecond: f64,
    burst: f64,
    tokens: f64,
    filled_at: Option<Time>,
}

impl TokenBucket {
    /// A full one.
    pub fn new(settings: RateLimitSettings) -> TokenBucket {
        let burst = settings.burst.unwrap_or(settings.rate.max(1.0));
        TokenBucket { per_nanosecond: settings.rate * 1e-9, burst, tokens: burst, filled_at: None }
    }
}

impl Gate for TokenBucket {
    type Ticket = ();

    fn settles(&self) -> bool {
        false
    }

    #[inline]
    fn admit(&mut self, _: &Context, now: Time) -> Result<(), Failure> {
        let nanos = self.filled_at.replace(now).map_or(0, |then| now.nanos() - then.nanos());
        self.tokens = (self.tokens + nanos as f64 * self.per_nanosecond).min(self.burst);
        // Instants are whole nanoseconds, so a caller exactly at the rate can be that much early.
        if self.tokens + 2.0 * self.per_nanosecond < 1.0 {
            return Err(Failure::new(Outcome::Limited, Cause::RateLimit));
        }
        self.tokens -= 1.0;
        Ok(())
    }
}

/// One limit of a service: a bucket for all its callers, or one for each.
#[derive(Debug)]
pub struct Buckets {
    first: TokenBucket,
    by_caller: Option<IndexMap<CallerId, TokenBucket>>,
}

impl Buckets {
    /// A real service may see any number of callers, so past this many it starts afresh.
    const MOST_CALLERS: usize = 1_000_000;

    pub fn new(settings: RateLimitSettings) -> Buckets {
        Buckets {
            first: TokenBucket::new(settings),
            by_caller: settings.per_caller.then(IndexMap::new),
        }
    }

    #[inline]
    fn of(&mut self, caller: CallerId) -> &mut TokenBucket {
        let Some(buckets) = &mut self.by_caller else { return &mut self.first };
        if buckets.len() > Buckets::MOST_CALLERS {
            buckets.clear();
        }
        buckets.entry(caller).or_insert_with(|| self.first.clone())
    }
}

/// A service's limits: one for all requests, which a route may replace with its own.
#[derive(Debug)]
pub struct RouteLimits {
    pub shared: Option<Buckets>,
    pub by_route: Vec<Option<Buckets>>,
}

impl Gate for RouteLimits {
    type Ticket = ();

    fn settles(&self) -> bool {
        false
    }

    #[inline]
    fn admit(&mut self, context: &Context, now: Time) -> Result<(), Failure> {
        let own = self.by_route.get_mut(context.route.index()).and_then(Option::as_mut);
        own.or(self.shared.as_mut())
            .map_or(Ok(()), |buckets| buckets.of(context.caller).admit(context, now))
    }
}
