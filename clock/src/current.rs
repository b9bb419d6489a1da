//! Which clock this thread is on.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;

use crate::{Time, executor, real};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Driver {
    Virtual,
    /// The wall clock, with this thread's own timer queue.
    Fine,
    /// The wall clock, with tokio's timers.
    Tokio,
}

thread_local! {
    static DRIVER: Cell<Driver> = const { Cell::new(Driver::Tokio) };
    /// In virtual time the present; on the wall clock, what is added to its reading.
    static OFFSET: Cell<i64> = const { Cell::new(0) };
    /// The wall clock's reading when the present poll of a spawned task began.
    static POLLED_AT: Cell<Option<i64>> = const { Cell::new(None) };
}

/// Keeps the thread on a driver until dropped.
pub(crate) struct Entered(());

pub(crate) fn enter(next: Driver) -> Entered {
    assert!(driver() == Driver::Tokio, "this thread already runs a clock");
    DRIVER.set(next);
    Entered(())
}

impl Drop for Entered {
    fn drop(&mut self) {
        DRIVER.set(Driver::Tokio);
        OFFSET.set(0);
        POLLED_AT.set(None);
    }
}

#[inline]
pub(crate) fn driver() -> Driver {
    DRIVER.get()
}

/// Whether the caller runs inside [`simulate`](crate::simulate).
#[inline]
pub fn is_virtual() -> bool {
    driver() == Driver::Virtual
}

/// The present instant. Within one poll of a task from [`spawn`] it stands still, on either clock.
#[inline]
pub fn now() -> Time {
    let wall = if is_virtual() { 0 } else { POLLED_AT.get().unwrap_or_else(real::wall_nanos) };
    Time::from_nanos(OFFSET.get() + wall)
}

/// The wall clock's own reading, even in the middle of a poll.
pub(crate) fn exact_now() -> Time {
    Time::from_nanos(OFFSET.get() + real::wall_nanos())
}

/// Sets this thread's clock, so that a run can put its time 0 where it wants.
/// Timers that are already set keep their instants on the new scale.
#[inline]
pub fn skip_to(time: Time) {
    if is_virtual() {
        OFFSET.set(time.nanos());
    } else {
        OFFSET.set(time.nanos() - real::wall_nanos());
        real::rearm();
    }
}

/// Runs a future in the background on this thread, until it ends or the run does.
#[inline]
pub fn spawn(future: impl Future<Output = ()> + 'static) {
    let task = Box::pin(future);
    if is_virtual() { executor::spawn(task) } else { spawn_on_tokio(task) }
}

/// The layers ask the time some twenty times for each request, so it is read once for each poll.
fn spawn_on_tokio(mut task: Pin<Box<dyn Future<Output = ()>>>) {
    tokio::task::spawn_local(poll_fn(move |context| {
        let _polling = Polling::begin();
        task.as_mut().poll(context)
    }));
}

struct Polling;

impl Polling {
    fn begin() -> Polling {
        POLLED_AT.set(Some(real::wall_nanos()));
        Polling
    }
}

impl Drop for Polling {
    fn drop(&mut self) {
        POLLED_AT.set(None);
    }
}
