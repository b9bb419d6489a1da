//! The wall clock. Tokio rounds timers up to a millisecond, so on Linux a timerfd drives ours.
#![expect(clippy::disallowed_types)]

use std::io;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use alarm::{rearm, wake_by};

pub(crate) fn wall_nanos() -> i64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as i64
}

/// Measures real time, even inside a simulation.
#[derive(Clone, Copy, Debug)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch(Instant::now())
    }

    pub fn elapsed(self) -> Duration {
        self.0.elapsed()
    }
}

/// Runs `main` to its end on the wall clock, on a new single-threaded tokio runtime, then drops
/// the tasks that it left.
pub fn run_real<T>(main: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let _context = runtime.enter();
    let _entered = crate::current::enter(alarm::DRIVER);
    let tasks = tokio::task::LocalSet::new();
    tasks.spawn_local(alarm::start()?);
    Ok(tasks.block_on(&runtime, main))
}

#[cfg(target_os = "linux")]
mod alarm {
    use std::cell::{Cell, RefCell};
    use std::io;
    use std::os::fd::OwnedFd;
    use std::rc::{Rc, Weak};
    use std::time::Duration;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
        timerfd_settime,
    };
    use tokio::io::{Interest, unix::AsyncFd};

    use crate::current::Driver;
    use crate::timers::TIMERS;
    use crate::{Time, now};

    pub const DRIVER: Driver = Driver::Fine;

    thread_local! {
        static ALARM: RefCell<Weak<AsyncFd<OwnedFd>>> = const { RefCell::new(Weak::new()) };
        static SET_FOR: Cell<Time> = const { Cell::new(Time::NEVER) };
    }

    /// Returns the task that fires this thread's timers.
    pub fn start() -> io::Result<impl Future<Output = ()>> {
        let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
        let fd = timerfd_create(TimerfdClockId::Monotonic, flags)?;
        // SAFETY: an `OwnedFd` stays open and keeps its number for as long as it lives.
        #[expect(unsafe_code)]
        let alarm = Rc::new(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?);
        ALARM.set(Rc::downgrade(&alarm));
        SET_FOR.set(Time::NEVER);
        Ok(async move {
            // Setting a timerfd clears its count, so it needs no read.
            while let Ok(mut rang) = alarm.readable().await {
                rang.clear_ready();
                let now = now();
                while let Some((_, waker)) = TIMERS.with_borrow_mut(|timers| {
                    timers.next_at().filter(|&at| at <= now).and_then(|_| timers.pop())
                }) {
                    waker.wake();
                }
                rearm();
            }
        })
    }

    pub fn rearm() {
        SET_FOR.set(Time::NEVER);
        if let Some(at) = TIMERS.with_borrow(|timers| timers.next_at()) {
            wake_by(at);
        }
    }

    pub fn wake_by(at: Time) {
        if at >= SET_FOR.get() {
            return;
        }
        let Some(alarm) = ALARM.with_borrow(Weak::upgrade) else {
            return;
        };
        // A time of zero would disarm it.
        let left = (at - crate::current::exact_now()).max(Duration::from_nanos(1));
        let setting = Itimerspec {
            it_interval: Timespec { tv_sec: 0, tv_nsec: 0 },
            it_value: Timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos() as _ },
        };
        timerfd_settime(alarm.get_ref(), TimerfdTimerFlags::empty(), &setting)
            .expect("the descriptor is open and the time is in range");
        SET_FOR.set(at);
    }
}

#[cfg(not(target_os = "linux"))]
mod alarm {
    use crate::current::Driver;

    pub const DRIVER: Driver = Driver::Tokio;

    pub fn start() -> std::io::Result<impl Future<Output = ()>> {
        Ok(async {})
    }

    pub fn rearm() {}

    pub fn wake_by(_: crate::Time) {}
}
