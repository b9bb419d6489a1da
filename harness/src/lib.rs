//! Runs scenarios and judges them. In a test suite, start with [`Test`].
//!
//! ```
//! use tipover_harness::Test;
//!
//! Test::open("retry-storm").variant("max-wait").run().assert_passed();
//! ```
//!
//! [`Plan`] and [`Search`] are what the command line uses.

#![warn(missing_docs)]

mod bottleneck;
mod choices;
mod control;
// Only the console uses it.
#[doc(hidden)]
pub mod day;
mod expectations;
mod live;
mod plan;
mod play;
mod report;
mod search;
mod series;
mod stops;
mod story;
mod test;
mod trial;

pub use choices::Choices;
pub use control::Control;
pub use live::LiveOptions;
pub use plan::Plan;
pub use search::{Inquiry, Search};
pub use test::{Test, Tested};
pub use tipover_proxy::access::Token;
pub use tipover_reports::{Document, Run, Status};
pub use tipover_scenarios::{Diagnostics, ScenarioFile};
pub use tipover_vocab::{Mode, Verdict};
