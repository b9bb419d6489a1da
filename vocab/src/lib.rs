//! The words that all of Tipover shares: values as scenario files spell them, how a request can
//! end, and what travels with it.

mod content;
mod context;
pub mod human;
mod law;
mod name;
mod outcome;
mod period;
mod problems;
mod rate;
mod share;
pub mod template;
mod verdict;

pub use content::{Headers, Json};
pub use context::{CallerId, Context, RouteId};
pub use law::{Law, Sampler};
pub use name::{close_arrows, link_name, part_name};
pub use outcome::{Cause, Failure, Outcome, Success};
pub use period::Period;
pub use problems::{Problem, Problems, Severity, find_nearest, suggest};
pub use rate::{PerSecond, parse_rate};
pub use share::Share;
pub use verdict::{Mode, Verdict};
