//! The table of metrics, their recording, and the conditions that read them.
//!
//! Parts write to a [`Meter`]. When the run ends the meters become a [`Recording`], a [`View`]
//! of one part in one [`Window`] sums it up, and each [`Metric`] is a formula over a view.

mod condition;
pub mod exposition;
mod histogram;
mod meter;
mod recent;
mod recording;
mod release;
mod table;
mod timeline;
mod track;
mod trigger;
mod window;

pub use condition::{Comparison, Condition, Mistake, Quantity, Value};
pub use histogram::Histogram;
pub use meter::{Meter, Recorder};
pub use recent::{Reading, Recent};
pub use recording::{Recording, View};
pub use release::Release;
pub use table::{Kind, Metric, Need, Unit};
pub use timeline::Timeline;
pub use track::{Count, Level, Timing};
pub use trigger::Trigger;
pub use window::{Window, WindowName};
