//! Protections for a service and its calls, as tower layers.
//!
//! Each protection is its settings, a plain state machine that is told the time, and a thin layer.
//! [`LinkLayer`] stacks those that guard a call, and [`ServiceLayer`] those that guard a service.
//! They read the time from `tipover_clock`, so they run on tokio and in virtual time alike.

#![warn(missing_docs)]

mod balance;
mod breaker;
mod cache;
mod fallback;
mod gate;
mod guard;
mod leaky_bucket;
mod limits;
mod link;
mod message;
mod metering;
mod observe;
mod pace;
mod pool;
mod rate_limit;
mod readiness;
mod retry;
mod service;
mod shed;
mod timeout;
mod validate;
mod workers;

pub use tipover_clock::{Stream, Time};
pub use tipover_vocab::{Cause, Context, Failure, Outcome, Period, Problems, Share, Success};

pub use balance::{Balance, Balancer, Loads};
pub use breaker::{Breaker, BreakerSettings};
pub use cache::{Cache, CacheSettings, Cached, Kept};
pub use fallback::{Fallback, StandIn};
pub use gate::{Gate, GateLayer, Gated, Shared};
pub use guard::{Guard, GuardSettings, Guarded, run_guard};
pub use leaky_bucket::{LeakyBucket, LeakyBucketSettings, Paced};
pub use limits::*;
pub use link::{LinkLayer, LinkSettings, LinkStack};
pub use message::{Error, Reply, Request};
pub use metering::Metering;
pub use observe::{Change, Event, Observed, Observer, Stage};
pub use pace::EvenShare;
pub use pool::Order;
pub use rate_limit::{RateLimitSettings, TokenBucket};
pub use retry::{Jitter, Retrier, Retry, RetrySettings};
pub use service::{ServiceLayer, ServiceSettings, ServiceStack};
pub use shed::Shedder;
pub use timeout::Timeout;
pub use workers::Workers;
