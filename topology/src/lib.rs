//! Turns a scenario into running parts.
//!
//! All the parts of one run live on one thread, under whichever clock that thread is on.

mod arrivals;
mod cluster;
mod fault;
mod guard;
mod keys;
mod link;
mod live;
mod load;
mod pace;
mod queue;
mod reply;
mod run;
mod service;
mod streamed_reply;
mod topology;
mod trace;
mod vitals;
mod watch;

pub use live::{Attachment, Network, Outside};
pub use run::{Halt, Refusal};
pub use topology::{History, Live, Options, Played, Topology};

/// How a request ended.
pub type Answer = Result<tipover_vocab::Success, tipover_vocab::Failure>;
