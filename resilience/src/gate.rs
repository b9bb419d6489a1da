//! The one layer for every protection that admits or refuses a request on the spot.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use parking_lot::Mutex;
use pin_project_lite::pin_project;
use tipover_clock::{Time, now};
use tipover_vocab::{Context, Failure, Outcome};
use tower::{Layer, Service};

use crate::message::{Error, Reply, Request, classify};
use crate::readiness::release_readiness;
use crate::{Change, Event, Observer};

/// A state machine that decides whether a request may pass.
pub trait Gate {
    /// What it must remember about a request that it let through.
    type Ticket;

    /// Whether it needs to hear how requests end.
    fn settles(&self) -> bool {
        true
    }

    /// Lets the request in, or says why not.
    fn admit(&mut self, context: &Context, now: Time) -> Result<Self::Ticket, Failure>;

    /// Called once for each ticket. There is no outcome if the request was dropped, or was
    /// refused by another protection before it was sent.
    fn settle(&mut self, _ticket: Self::Ticket, _outcome: Option<Outcome>, _now: Time) {}

    /// For a controller: the change of state that the last call brought about.
    fn take_change(&mut self) -> Option<Change> {
        None
    }
}

/// A state machine that the clones of a service share.
pub type Shared<T> = Arc<Mutex<T>>;

pub(crate) fn share<T>(state: T) -> Shared<T> {
    Arc::new(Mutex::new(state))
}

/// Puts a [`Gate`] in front of a service.
///
/// ```
/// use tipover_resilience::*;
/// use tower::{Layer, ServiceExt, service_fn};
///
/// let bucket = TokenBucket::new(RateLimitSettings { rate: 0.01, burst: Some(1.0), per_caller: false });
/// let service = GateLayer::new(bucket).layer(service_fn(async |_: Context| Ok::<_, Failure>(Success::default())));
/// tipover_clock::simulate(async {
///     assert_eq!(Outcome::of(service.clone().oneshot(Context::default()).await), Outcome::Ok);
///     assert_eq!(Outcome::of(service.oneshot(Context::default()).await), Outcome::Limited);
/// });
/// ```
#[derive(Debug)]
pub struct GateLayer<G>(Shared<G>);

impl<G> GateLayer<G> {
    /// All the services that it wraps share this gate.
    pub fn new(gate: G) -> GateLayer<G> {
        GateLayer(share(gate))
    }
}

impl<G> Clone for GateLayer<G> {
    fn clone(&self) -> Self {
        GateLayer(self.0.clone())
    }
}

impl<S, G> Layer<S> for GateLayer<G> {
    type Service = Gated<S, G>;

    fn layer(&self, inner: S) -> Gated<S, G> {
        Gated::new(inner, &Some(self.0.clone()), ())
    }
}

/// A service behind a [`Gate`]. It is ready whenever the inner one is, and refuses in `call`.
#[derive(Debug)]
pub struct Gated<S, G, O = ()> {
    inner: S,
    gate: Option<(Shared<G>, O)>,
    /// Called with `inner` when a request is refused.
    on_refusal: fn(&mut S),
}

impl<S, G, O> Gated<S, G, O> {
    pub(crate) fn new(inner: S, gate: &Option<Shared<G>>, observer: O) -> Self {
        Gated { inner, gate: gate.clone().map(|gate| (gate, observer)), on_refusal: |_| {} }
    }

    /// A refusal also frees what `inner` has reserved, which another request's retry may be waiting for.
    pub(crate) fn releasing(inner: S, gate: &Option<Shared<G>>, observer: O) -> Self
    where
        S: Clone,
    {
        Gated { on_refusal: release_readiness, ..Gated::new(inner, gate, observer) }
    }
}

impl<S: Clone, G, O: Clone> Clone for Gated<S, G, O> {
    #[inline]
    fn clone(&self) -> Self {
        Gated { inner: self.inner.clone(), gate: self.gate.clone(), on_refusal: self.on_refusal }
    }
}

impl<S, G, O, R> Service<R> for Gated<S, G, O>
where
    S: Service<R, Response: Reply, Error: Error>,
    G: Gate,
    O: Observer,
    R: Request,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = GatedFuture<S::Future, G, O>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    #[inline(always)]
    fn call(&mut self, request: R) -> Self::Future {
        let pass = match &self.gate {
            None => Pass(None),
            Some((gate, observer)) => match ask(gate, observer, request.context()) {
                Ok(pass) => pass,
                Err(failure) => {
                    (self.on_refusal)(&mut self.inner);
                    return GatedFuture::Refused { failure };
                }
            },
        };
        GatedFuture::Admitted { pass, inner: self.inner.call(request) }
    }
}

/// Out of line, so that a whole stack's `call` is small enough to build its future in place.
#[inline(never)]
fn ask<G: Gate, O: Observer>(
    gate: &Shared<G>,
    observer: &O,
    context: &Context,
) -> Result<Pass<G, O>, Failure> {
    let (ticket, settles) = step(gate, observer, |gate| {
        Ok::<_, Failure>((gate.admit(context, now())?, gate.settles()))
    })?;
    Ok(Pass(settles.then(|| (gate.clone(), observer.clone(), ticket))))
}

/// Moves the gate, and reports any change once its lock is free.
#[inline]
fn step<G: Gate, T>(
    gate: &Shared<G>,
    observer: &impl Observer,
    act: impl FnOnce(&mut G) -> T,
) -> T {
    let mut gate = gate.lock();
    let (result, change) = (act(&mut gate), gate.take_change());
    drop(gate);
    if let Some(change) = change {
        observer.observe(&Context::default(), Event::Changed(change));
    }
    result
}

/// Owns the ticket, so that the gate hears of cancellation and panic too.
pub struct Pass<G: Gate, O: Observer>(Option<(Shared<G>, O, G::Ticket)>);

impl<G: Gate, O: Observer> Pass<G, O> {
    #[inline(never)]
    fn settle(&mut self, outcome: Option<Outcome>) {
        if let Some((gate, observer, ticket)) = self.0.take() {
            step(&gate, &observer, |gate| gate.settle(ticket, outcome, now()));
        }
    }
}

impl<G: Gate, O: Observer> Drop for Pass<G, O> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.is_some() {
            self.settle(None);
        }
    }
}

pin_project! {
    #[project = Projected]
    pub enum GatedFuture<F, G: Gate, O: Observer> {
        Admitted { #[pin] inner: F, pass: Pass<G, O> },
        Refused { failure: Failure },
    }
}

impl<F, G, O, T, E> Future for GatedFuture<F, G, O>
where
    F: Future<Output = Result<T, E>>,
    G: Gate,
    O: Observer,
    T: Reply,
    E: Error,
{
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        match self.project() {
            Projected::Refused { failure } => Poll::Ready(Err((*failure).into())),
            Projected::Admitted { inner, pass } => {
                let output = ready!(inner.poll(cx));
                if pass.0.is_some() {
                    let result = classify(&output);
                    let refused = result.is_err_and(|failure| failure.cause.is_door_refusal());
                    pass.settle((!refused).then(|| Outcome::of(result)));
                }
                Poll::Ready(output)
            }
        }
    }
}
