//! The layer that makes requests wait for a worker.

use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;
use tipover_clock::{Phase, Sleep, Time, now, sleep_until};
use tipover_vocab::{Cause, Context, Failure, Outcome};
use tower::Service;

use crate::pool::{Arrival, Pool};
use crate::{Error, Event, Observer, Request, Shared};

/// Calls the inner service once a worker is free, and holds the worker until the reply.
#[derive(Clone, Debug)]
pub struct Workers<S, O> {
    pub(crate) inner: S,
    pub(crate) observer: O,
    pub(crate) pool: Shared<Pool>,
    pub(crate) max_wait: Option<Duration>,
    pub(crate) drop_expired: bool,
}

impl<S, O, R> Service<R> for Workers<S, O>
where
    S: Service<R, Error: Error> + Clone,
    O: Observer,
    R: Request,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = WorkersFuture<S, O, R>;

    #[inline]
    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    #[inline(always)]
    fn call(&mut self, request: R) -> Self::Future {
        let (context, since) = (*request.context(), now());
        let arrival = self.pool.lock().arrive();
        let state = match arrival {
            Arrival::Start => Holding::Granted,
            Arrival::Wait(key) => Holding::Place(key),
            Arrival::Full => Holding::Nothing,
        };
        match state {
            Holding::Granted => {
                self.observer.observe(&context, Event::Waited { since, queued: false })
            }
            Holding::Place(_) => self.observer.observe(&context, Event::Queued),
            _ => {}
        }
        // After completions at that instant, because a wait of exactly `max_wait` is allowed.
        let patience = self.max_wait.map_or(Time::NEVER, |wait| since + wait);
        let (pool, observer) = (self.pool.clone(), self.observer.clone());
        WorkersFuture {
            work: None,
            start: Some((self.inner.clone(), request)),
            patience: sleep_until(patience, Phase::Arrival),
            drop_expired: self.drop_expired,
            claim: Claim { pool, observer, context, since, state },
        }
    }
}

#[derive(Clone, Copy)]
enum Holding {
    Nothing,
    Place(usize),
    /// A worker, on which no work has begun.
    Granted,
    Worker,
}

/// A request's hold on the pool. Dropping it gives back whatever it holds.
struct Claim<O: Observer> {
    pool: Shared<Pool>,
    observer: O,
    context: Context,
    since: Time,
    state: Holding,
}

impl<O: Observer> Claim<O> {
    #[inline]
    fn give_back(&mut self) {
        let (state, since) = (std::mem::replace(&mut self.state, Holding::Nothing), self.since);
        match state {
            Holding::Nothing => return,
            Holding::Granted => {}
            Holding::Place(_) => {
                self.observer.observe(&self.context, Event::Waited { since, queued: true });
            }
            Holding::Worker => self.observer.observe(&self.context, Event::FreedWorker { since }),
        }
        let mut pool = self.pool.lock();
        match state {
            Holding::Place(key) => pool.abandon(key),
            _ => pool.release(),
        }
        let next = pool.grant();
        drop(pool);
        next.into_iter().for_each(task::Waker::wake);
    }

    #[inline]
    fn poll_turn(
        &mut self,
        patience: &mut Sleep,
        cx: &mut task::Context<'_>,
    ) -> Poll<Result<(), Cause>> {
        match self.state {
            Holding::Nothing => Poll::Ready(Err(Cause::QueueFull)),
            Holding::Place(key) if self.pool.lock().claim(key, cx.waker()) => {
                self.observer
                    .observe(&self.context, Event::Waited { since: self.since, queued: true });
                self.state = Holding::Granted;
                *patience = sleep_until(Time::NEVER, Phase::Arrival);
                Poll::Ready(Ok(()))
            }
            Holding::Place(_) if patience.at() == Time::NEVER => Poll::Pending,
            Holding::Place(_) => Pin::new(patience).poll(cx).map(|()| Err(Cause::MaxWait)),
            Holding::Granted | Holding::Worker => Poll::Ready(Ok(())),
        }
    }
}

impl<O: Observer> Drop for Claim<O> {
    #[inline]
    fn drop(&mut self) {
        self.give_back();
    }
}

pin_project! {
    pub struct WorkersFuture<S: Service<R>, O: Observer, R> {
        #[pin]
        work: Option<S::Future>,
        start: Option<(S, R)>,
        patience: Sleep,
        drop_expired: bool,
        claim: Claim<O>,
    }
}

impl<S: Service<R, Error: Error>, O: Observer, R> Future for WorkersFuture<S, O, R> {
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let claim = this.claim;
        if let Some((inner, _)) = this.start {
            let turn = ready!(claim.poll_turn(this.patience, cx));
            let expired = *this.drop_expired && now() >= claim.context.deadline;
            if let Some(cause) = turn.err().or(expired.then_some(Cause::Expired)) {
                claim.give_back();
                return Poll::Ready(Err(Failure::new(Outcome::Busy, cause).into()));
            }
            ready!(inner.poll_ready(cx))?;
            (claim.state, claim.since) = (Holding::Worker, now());
            claim.observer.observe(&claim.context, Event::TookWorker);
            this.work.set(this.start.take().map(|(mut inner, request)| inner.call(request)));
        }
        let output = ready!(this.work.as_pin_mut().expect("the work has started").poll(cx));
        claim.give_back();
        Poll::Ready(output)
    }
}
