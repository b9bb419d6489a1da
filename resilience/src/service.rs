//! The protections of a service, in their order.

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::{Context, Period, Problems};
use tower::Layer;

use crate::gate::share;
use crate::limits::{LimitSettings, Limits, row};
use crate::link::renew;
use crate::pool::Pool;
use crate::rate_limit::{Buckets, RouteLimits};
use crate::validate::Validate;
use crate::{
    AdaptiveLimitSettings, Event, Gated, LeakyBucket, LeakyBucketSettings, Observed, Observer,
    Order, Paced, RateLimitSettings, Shared, Shedder, Stage, Workers,
};

/// What a request must pass before a service works on it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServiceSettings {
    /// Answer malformed requests with `invalid` at the door.
    pub validate: bool,
    /// Refuses what comes faster than a rate.
    pub rate_limit: Option<RateLimitSettings>,
    /// Lets requests on at an even pace.
    pub leaky_bucket: Option<LeakyBucketSettings>,
    /// Limits requests in flight, by their latency.
    pub adaptive_limit: Option<AdaptiveLimitSettings>,
    /// How many requests it works on at once. Default: unlimited.
    pub workers: Option<u32>,
    /// Waiting places, not counting workers. Default: unlimited.
    pub queue: Option<u32>,
    /// Default `fifo`.
    pub order: Option<Order>,
    /// Waiting longer than this gives `busy`.
    pub max_wait: Option<Period>,
    /// When its turn comes, a request past its deadline gets `busy` at no cost.
    pub drop_expired: bool,
    /// Limits that replace `rate_limit` for single routes, by the route's index.
    #[serde(skip)]
    pub route_limits: Vec<Option<RateLimitSettings>>,
}

impl ServiceSettings {
    /// The limits that it has, outermost first.
    pub fn limits(&self) -> Vec<Box<dyn LimitSettings>> {
        [row(self.adaptive_limit)].into_iter().flatten().collect()
    }

    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        problems.at_least_one("workers", self.workers);
        problems.above_zero("max_wait", self.max_wait);
        problems.inside("rate_limit", &self.rate_limit, RateLimitSettings::check);
        problems.inside("leaky_bucket", &self.leaky_bucket, LeakyBucketSettings::check);
        self.limits().iter().for_each(|limit| limit.check(problems));
        let waiting = [
            ("queue", self.queue.is_some()),
            ("order", self.order.is_some()),
            ("max_wait", self.max_wait.is_some()),
        ];
        for (key, _) in waiting.iter().filter(|(_, set)| *set && self.workers.is_none()) {
            let message =
                format!("`{key}` never comes into play: with unlimited workers nothing waits");
            problems.warn(key, message).help("set `workers`".to_owned());
        }
    }
}

/// A handler behind every protection of a service, outermost first.
pub type ServiceStack<S, O> = Observed<
    Gated<Gated<Gated<Paced<Gated<Workers<S, O>, Limits>, O>, RouteLimits>, Shedder>, Validate>,
    O,
>;

/// Wraps handlers in a service's protections. All that it wraps share one pool and one limit.
///
/// ```
/// use std::time::Duration;
/// use tipover_resilience::*;
/// use tower::{Layer, ServiceExt, service_fn};
///
/// let settings = ServiceSettings { workers: Some(1), queue: Some(1), ..Default::default() };
/// let handler = ServiceLayer::new(&settings, ()).layer(service_fn(async |_: Context| {
///     tipover_clock::sleep(Duration::from_secs(1)).await;
///     Ok::<_, Failure>(Success::default())
/// }));
/// let call = async || Outcome::of(handler.clone().oneshot(Context::default()).await);
/// let outcomes = tipover_clock::simulate(async { tokio::join!(call(), call(), call()) });
/// assert_eq!(outcomes, (Outcome::Ok, Outcome::Ok, Outcome::Busy));
/// ```
#[derive(Clone, Debug)]
pub struct ServiceLayer<O = ()> {
    settings: ServiceSettings,
    observer: O,
    validate: Option<Shared<Validate>>,
    rate_limit: Option<Shared<RouteLimits>>,
    shedder: Option<Shared<Shedder>>,
    leaky_bucket: Option<Shared<LeakyBucket>>,
    limits: Option<Shared<Limits>>,
    pool: Shared<Pool>,
    /// The sizes that guards have scaled it to, by guard.
    scaled: Vec<(String, u32)>,
}

impl<O: Observer> ServiceLayer<O> {
    /// Pass `()` as the observer if nothing is to hear what it does.
    pub fn new(settings: &ServiceSettings, observer: O) -> ServiceLayer<O> {
        let (blank, validate, rate_limit, shedder, leaky_bucket, limits, pool, scaled) =
            Default::default();
        let mut layer = ServiceLayer {
            settings: blank,
            observer,
            validate,
            rate_limit,
            shedder,
            leaky_bucket,
            limits,
            pool,
            scaled,
        };
        layer.update(settings);
        layer
    }

    /// Those in force.
    pub fn settings(&self) -> &ServiceSettings {
        &self.settings
    }

    /// Where guards shed requests, in stacks made from now on.
    pub fn shedder(&mut self) -> Shared<Shedder> {
        self.shedder.get_or_insert_default().clone()
    }

    /// Lets the replicas of one service be shed together.
    pub fn shed_with(&mut self, shedder: Shared<Shedder>) {
        self.shedder = Some(shedder);
    }

    /// Sets the number of workers for a guard. Of several, the largest counts.
    pub fn scale(&mut self, guard: &str, workers: Option<u32>) {
        self.scaled.retain(|(other, _)| other != guard);
        self.scaled.extend(workers.map(|workers| (guard.to_owned(), workers)));
        self.size_pool();
    }

    /// Starts its limits afresh, as a restart does.
    pub fn reset(&mut self) {
        let settings = self.settings.clone();
        (self.settings, self.rate_limit, self.limits) = Default::default();
        self.update(&settings);
    }

    /// Applies new settings to stacks made from now on. A changed limit starts afresh, while
    /// the pool keeps its requests and changes size at once.
    pub fn update(&mut self, settings: &ServiceSettings) {
        let old = std::mem::replace(&mut self.settings, settings.clone());
        renew(&mut self.leaky_bucket, &old.leaky_bucket, &settings.leaky_bucket, LeakyBucket::new);
        self.limits = Limits::renew(&self.limits, &settings.limits());
        self.validate = settings.validate.then(|| share(Validate));
        if (old.rate_limit, &old.route_limits) != (settings.rate_limit, &settings.route_limits) {
            let shared = settings.rate_limit.map(Buckets::new);
            let by_route: Vec<_> =
                settings.route_limits.iter().map(|limit| limit.map(Buckets::new)).collect();
            let any = shared.is_some() || by_route.iter().any(Option::is_some);
            self.rate_limit = any.then(|| share(RouteLimits { shared, by_route }));
        }
        self.size_pool();
    }

    fn size_pool(&self) {
        let settings = &self.settings;
        let workers = self.scaled.iter().map(|(_, workers)| *workers).max().or(settings.workers);
        let size = |limit: Option<u32>| limit.map_or(usize::MAX, |limit| limit as usize);
        let mut pool = self.pool.lock();
        (pool.workers, pool.places) = (size(workers), size(settings.queue));
        pool.order = settings.order.unwrap_or_default();
        let granted: Vec<_> = std::iter::from_fn(|| pool.grant()).collect();
        drop(pool);
        granted.into_iter().for_each(std::task::Waker::wake);
        let workers = workers.unwrap_or(0) as usize;
        self.observer.observe(&Context::default(), Event::Staffed(workers));
    }
}

impl<S, O: Observer> Layer<S> for ServiceLayer<O> {
    type Service = ServiceStack<S, O>;

    fn layer(&self, inner: S) -> ServiceStack<S, O> {
        let inner = Workers {
            inner,
            observer: self.observer.clone(),
            pool: self.pool.clone(),
            max_wait: self.settings.max_wait.map(|wait| *wait),
            drop_expired: self.settings.drop_expired,
        };
        let inner = Gated::new(inner, &self.limits, ());
        let inner = Paced {
            inner,
            bucket: self.leaky_bucket.clone().map(|bucket| (bucket, self.observer.clone())),
        };
        let inner = Gated::new(inner, &self.rate_limit, ());
        let inner = Gated::new(inner, &self.shedder, ());
        let inner = Gated::new(inner, &self.validate, ());
        Observed { inner, observer: self.observer.clone(), stage: Stage::Visit }
    }
}
