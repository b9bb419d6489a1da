use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How an attempt ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    /// A success with a fallback somewhere below.
    Degraded,
    Timeout,
    /// A 5xx reply or a reset.
    Error,
    /// 503: no room.
    Busy,
    /// 429: over a rate limit.
    Limited,
    /// Any other 4xx reply.
    Invalid,
    /// A reply that failed its check.
    Wrong,
}

impl Outcome {
    pub const ALL: [Outcome; 8] = {
        use Outcome::*;
        [Ok, Degraded, Timeout, Error, Busy, Limited, Invalid, Wrong]
    };

    #[inline]
    pub fn is_success(self) -> bool {
        matches!(self, Outcome::Ok | Outcome::Degraded)
    }

    #[inline]
    pub fn of(result: Result<Success, Failure>) -> Outcome {
        match result {
            Ok(Success { degraded: false }) => Outcome::Ok,
            Ok(Success { degraded: true }) => Outcome::Degraded,
            Err(failure) => failure.outcome,
        }
    }

    pub fn from_status(status: u16) -> Outcome {
        match status {
            ..400 => Outcome::Ok,
            429 => Outcome::Limited,
            503 => Outcome::Busy,
            400..500 => Outcome::Invalid,
            _ => Outcome::Error,
        }
    }

    pub fn name(self) -> &'static str {
        ["ok", "degraded", "timeout", "error", "busy", "limited", "invalid", "wrong"][self as usize]
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A reply that carries nothing but whether a fallback stood in somewhere below.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Success {
    pub degraded: bool,
}

/// What made a request fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, thiserror::Error)]
pub enum Cause {
    #[error("the reply said so")]
    Reply,
    #[error("no reply in time")]
    Timeout,
    #[error("the request is malformed")]
    Malformed,
    #[error("a call failed")]
    CallFailed,
    #[error("a fault struck it")]
    Fault,
    #[error("the connection was reset")]
    Reset,
    #[error("the service is down")]
    Down,

    // From here on, refusals.
    #[error("the queue is full")]
    QueueFull,
    #[error("it waited too long")]
    MaxWait,
    #[error("its deadline had passed")]
    Expired,

    // From here on, refusals at the door.
    #[error("it failed validation")]
    Validation,
    #[error("over the rate limit")]
    RateLimit,
    #[error("the leaky bucket is full")]
    LeakyBucket,
    #[error("over the adaptive limit")]
    AdaptiveLimit,
    #[error("the bulkhead is full")]
    Bulkhead,
    #[error("the breaker refused it")]
    Breaker,
    #[error("a guard shed it")]
    Shed,
}

impl Cause {
    /// Whether a policy turned the request away before any work was done on it.
    #[inline]
    pub fn is_refusal(self) -> bool {
        self >= Cause::QueueFull
    }

    /// Whether it was turned away before it reached a queue, so that it says nothing of the load there.
    #[inline]
    pub fn is_door_refusal(self) -> bool {
        self >= Cause::Validation
    }
}

/// A request that did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(8))]
pub struct Failure {
    pub outcome: Outcome,
    pub cause: Cause,
    /// The HTTP status, where a fault chose one; otherwise 0.
    pub status: u16,
    /// Milliseconds keep a failure to the one word that every layer copies.
    retry_after_millis: u32,
}

impl Failure {
    #[inline]
    pub const fn new(outcome: Outcome, cause: Cause) -> Failure {
        Failure { outcome, cause, status: 0, retry_after_millis: 0 }
    }

    /// The failure that a status of 400 or more stands for.
    pub fn of_status(status: u16, cause: Cause) -> Failure {
        Failure { status, ..Failure::new(Outcome::from_status(status), cause) }
    }

    pub fn with_retry_after(self, pause: Duration) -> Failure {
        let retry_after_millis =
            pause.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u32::MAX);
        Failure { retry_after_millis, ..self }
    }

    /// How long the callee asked its caller to wait; zero if it did not say.
    #[inline]
    pub fn retry_after(self) -> Duration {
        Duration::from_millis(self.retry_after_millis.into())
    }

    /// The failure as a caller sees it from across a connection, where causes do not travel.
    #[inline]
    pub fn as_reply(self) -> Failure {
        Failure { cause: Cause::Reply, ..self }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::Reply | Cause::Timeout => write!(f, "{}", self.outcome),
            cause => write!(f, "{}: {cause}", self.outcome),
        }
    }
}

impl std::error::Error for Failure {}
