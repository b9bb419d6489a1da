use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::current::{Driver, driver};
use crate::timers::{Key, TIMERS};
use crate::{Phase, Time, now, real};

/// Waits for `duration`, as work that completes does.
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(now() + duration, Phase::Completion)
}

/// Waits until `at`, and then for everything of an earlier phase at that instant.
#[inline]
pub fn sleep_until(at: Time, phase: Phase) -> Sleep {
    Sleep { at, phase, state: State::Unset }
}

/// The future's output, or `None` if `limit` passes first.
pub async fn timeout<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = sleep_until(now() + limit, Phase::Timeout) => None,
        output = future => Some(output),
    }
}

/// A future that ends at an instant. It sets its timer when first polled.
#[derive(Debug)]
#[must_use = "a sleep does nothing unless awaited"]
pub struct Sleep {
    at: Time,
    phase: Phase,
    state: State,
}

#[derive(Debug)]
enum State {
    Unset,
    Queued(Key),
    Tokio(Pin<Box<tokio::time::Sleep>>),
}

impl Sleep {
    /// The instant at which it ends.
    #[inline]
    pub fn at(&self) -> Time {
        self.at
    }

    #[cold]
    #[expect(clippy::disallowed_methods)]
    fn poll_on_tokio(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let left = self.at - now();
        if left.is_zero() {
            return Poll::Ready(());
        }
        self.state = State::Tokio(Box::pin(tokio::time::sleep(left)));
        Pin::new(self).poll(context)
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let (at, phase) = (self.at, self.phase);
        match &mut self.state {
            State::Unset if driver() == Driver::Tokio => self.poll_on_tokio(context),
            State::Unset => TIMERS.with_borrow_mut(|timers| {
                let now = now();
                if at < now || (at == now && !timers.has_due_before(phase, now)) {
                    return Poll::Ready(());
                }
                self.state = State::Queued(timers.insert(at, phase, context.waker().clone()));
                if driver() == Driver::Fine {
                    real::wake_by(at);
                }
                Poll::Pending
            }),
            &mut State::Queued(key) => TIMERS.with_borrow_mut(|timers| match timers.waker(key) {
                Some(waker) => {
                    waker.clone_from(context.waker());
                    Poll::Pending
                }
                None => {
                    self.state = State::Unset;
                    Poll::Ready(())
                }
            }),
            State::Tokio(sleep) => sleep.as_mut().poll(context),
        }
    }
}

impl Drop for Sleep {
    #[inline(always)]
    fn drop(&mut self) {
        if let State::Queued(key) = self.state {
            cancel(key, self.phase);
        }
    }
}

#[inline(never)]
fn cancel(key: Key, phase: Phase) {
    // The waker is dropped outside the borrow, as it may own a task that owns timers.
    drop(TIMERS.with_borrow_mut(|timers| timers.cancel(key, phase)));
}
