//! Time, tasks and randomness, virtual or real, behind the same calls.
//!
//! Code that uses [`now`], [`sleep`], [`spawn`] and [`Stream`] runs unchanged in three places:
//!
//! - inside [`simulate`], where time jumps from one timer to the next, exact to the nanosecond;
//! - inside [`run_real`], on the wall clock with a timer finer than tokio's;
//! - on any other tokio runtime, with tokio's timers. There [`spawn`] needs a `LocalSet`.
//!
//! ```
//! use std::time::Duration;
//! use tipover_clock::{Time, now, simulate, sleep};
//!
//! let woke = simulate(async {
//!     sleep(Duration::from_secs(3600)).await;
//!     now()
//! });
//! assert_eq!(woke - Time::ZERO, Duration::from_secs(3600));
//! ```

mod current;
mod executor;
mod real;
mod sleep;
mod stream;
mod time;
mod timers;

pub use current::{is_virtual, now, skip_to, spawn};
pub use executor::simulate;
pub use real::{Stopwatch, run_real};
pub use sleep::{Sleep, sleep, sleep_until, timeout};
pub use stream::{Stream, stable_hash};
pub use time::Time;
pub use timers::Phase;
