//! The virtual-time executor: run whatever is ready, then jump to the next timer.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::ptr;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use slab::Slab;

use crate::current::{self, Driver};
use crate::timers::TIMERS;

type Task = Pin<Box<dyn Future<Output = ()>>>;

/// The id of the future given to [`simulate`], which lives on its stack.
const MAIN: usize = usize::MAX;

thread_local! {
    /// A task's place is empty while it is being polled.
    static TASKS: RefCell<Slab<Option<Task>>> = const { RefCell::new(Slab::new()) };
    static READY: RefCell<VecDeque<usize>> = const { RefCell::new(VecDeque::new()) };
}

/// Runs `main` to its end in virtual time, starting at time 0, then drops the tasks that it left.
///
/// Wake-ups must come from this thread.
///
/// # Panics
///
/// If `main` waits for something that no timer will bring about.
pub fn simulate<T>(main: impl Future<Output = T>) -> T {
    let _entered = current::enter(Driver::Virtual);
    let _leftovers = Leftovers;
    let mut main = pin!(main);
    make_ready(MAIN);
    loop {
        while let Some(id) = READY.with_borrow_mut(VecDeque::pop_front) {
            let waker = waker_for(id);
            let mut context = Context::from_waker(&waker);
            if id != MAIN {
                poll_task(id, &mut context);
            } else if let Poll::Ready(output) = main.as_mut().poll(&mut context) {
                return output;
            }
        }
        // One timer at a time, so that all its effects come before the next one's.
        let (at, waker) = TIMERS
            .with_borrow_mut(|timers| timers.pop())
            .expect("the simulation waits for something that will never happen");
        current::skip_to(at);
        waker.wake();
    }
}

#[inline]
pub(crate) fn spawn(task: Task) {
    make_ready(TASKS.with_borrow_mut(|tasks| tasks.insert(Some(task))));
}

#[inline]
fn poll_task(id: usize, context: &mut Context<'_>) {
    // A stale waker names a task that has ended, or its successor, for which a spare poll is harmless.
    let Some(mut task) = TASKS.with_borrow_mut(|tasks| tasks.get_mut(id)?.take()) else {
        return;
    };
    if task.as_mut().poll(context).is_pending() {
        TASKS.with_borrow_mut(|tasks| tasks[id] = Some(task));
    } else {
        TASKS.with_borrow_mut(|tasks| tasks.remove(id));
    }
}

#[inline]
fn make_ready(id: usize) {
    READY.with_borrow_mut(|ready| ready.push_back(id));
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(
    |id| RawWaker::new(id, &VTABLE),
    |id| make_ready(id.addr()),
    |id| make_ready(id.addr()),
    |_| (),
);

/// A waker that is only a task's id, so cloning and waking cost no reference counting.
#[inline]
#[expect(unsafe_code)]
fn waker_for(id: usize) -> Waker {
    // SAFETY: the pointer is never dereferenced, and the vtable touches only thread-local state.
    unsafe { Waker::new(ptr::without_provenance(id), &VTABLE) }
}

/// Drops unfinished tasks while the clock still reads virtual time, for their destructors' sake.
struct Leftovers;

impl Drop for Leftovers {
    fn drop(&mut self) {
        while !TASKS.with_borrow(Slab::is_empty) {
            drop(TASKS.take());
        }
        READY.take();
        TIMERS.with_borrow_mut(|timers| timers.clear());
    }
}
