//! The faults that Tipover injects.
//!
//! A fault is a schedule and one [`Effect`]. While it is on, its [`Injector`] sits in the
//! [`Exposure`] of a part, and each request that passes there draws a [`Blow`].

mod blow;
mod effect;
mod effects;
mod injector;
mod matcher;
mod settings;
pub mod valves;

pub use blow::{Blow, Reply};
pub use effect::{Effect, Needs, Reach, Site, Upset};
pub use effects::{Canned, Commands, ConnectionFault, RetryStorm};
pub use injector::{Exposure, Injector};
pub use matcher::{Match, parse_method};
pub use settings::FaultSettings;
