//! The scenario format.
//!
//! A [`ScenarioFile`] is read once. [`ScenarioFile::resolve`] merges its layers for one variant,
//! checks the result and gives a [`Scenario`], or else every error with its place in the source.

mod app_settings;
pub mod catalog;
mod check;
mod expect;
mod flow;
mod given_fault;
pub mod hosts;
pub mod limits;
mod model;
mod route_table;
pub mod sample_size;
mod schema;
mod secrets;
mod source;
mod stop;
mod variation;
mod windows;

pub use app_settings::AppSettings;
pub use check::Usage;
pub use expect::Expectation;
pub use given_fault::GivenFault;
pub use model::{
    Action, Arrivals, Batch, Healthy, HostHeader, Keys, Link, Load, Probe, Queue, Rate, ReadAs,
    Redrive, ReplyCheck, Request, Route, Scenario, Service, Stage, Step, StubReply,
};
pub use route_table::RouteTable;
pub use schema::schema;
pub use secrets::Secrets;
pub use source::{
    Diagnostic, Diagnostics, Override, ScenarioFile, difference, find_files, read_toml,
};
pub use stop::Stop;
pub use variation::Variation;
pub use windows::Phases;
