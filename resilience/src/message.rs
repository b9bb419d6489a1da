//! What the layers need to know about your request, reply and error types.

use tipover_vocab::{Context, Failure, Outcome, Success};

use crate::Kept;

/// A request that carries a [`Context`].
pub trait Request {
    /// Its deadline, key and caller. `Context::default()` will do to start with.
    fn context(&self) -> &Context;
    /// The layers write the deadline and the attempt's number here.
    fn context_mut(&mut self) -> &mut Context;
}

/// A successful reply.
pub trait Reply: Sized {
    /// Whether a fallback stood in somewhere below.
    fn is_degraded(&self) -> bool {
        false
    }

    /// The form in which a cache holds it. By default it is not cached.
    fn keep(&self) -> Option<Kept> {
        None
    }

    /// Makes the reply again from what a cache held.
    fn revive(_kept: &Kept, _degraded: bool) -> Option<Self> {
        None
    }
}

/// An error that a layer can make, and can classify.
pub trait Error: From<Failure> {
    /// What kind of failure it is, which decides whether it is retried or trips a breaker.
    fn failure(&self) -> Failure;
}

impl Request for Context {
    #[inline]
    fn context(&self) -> &Context {
        self
    }

    #[inline]
    fn context_mut(&mut self) -> &mut Context {
        self
    }
}

impl Reply for Success {
    #[inline]
    fn is_degraded(&self) -> bool {
        self.degraded
    }

    fn keep(&self) -> Option<Kept> {
        Some(None)
    }

    fn revive(_: &Kept, degraded: bool) -> Option<Success> {
        Some(Success { degraded })
    }
}

impl Error for Failure {
    #[inline]
    fn failure(&self) -> Failure {
        *self
    }
}

#[inline]
pub(crate) fn classify(result: &Result<impl Reply, impl Error>) -> Result<Success, Failure> {
    match result {
        Ok(reply) => Ok(Success { degraded: reply.is_degraded() }),
        Err(error) => Err(error.failure()),
    }
}

/// Refuses a list of outcomes that names a success.
pub(crate) fn check_failures(key: &str, list: &[Outcome], problems: &mut tipover_vocab::Problems) {
    if let Some(success) = list.iter().find(|outcome| outcome.is_success()) {
        problems.error(key, format!("`{key}` lists failures, and `{success}` is a success"));
    }
}
