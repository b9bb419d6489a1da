//! The result document, and every report that is rendered from it.

mod comparison;
mod document;
mod findings;
mod html;
mod junit;
mod markdown;
pub mod outline;
mod saved;
mod series;
mod shard;
mod summary;
pub mod terminal;

pub use comparison::{Change, Compared, Comparison, Side};
pub use document::{
    Checked, Document, Entry, Event, EventKind, FailedResponses, FaultReport, Impact, Measured,
    Run, Status, Trace, TraceStep,
};
pub use findings::{
    Cure, Effect, Explanation, Fight, Finding, Flip, Held, Hysteresis, Point, Protection, Searched,
    Suspect, Sweep, Tip, Varied, Zone,
};
pub use html::{Asset, html, page};
pub use junit::junit;
pub use markdown::markdown;
pub use series::{PartSeries, Series};
pub use shard::{Part, Shard};
