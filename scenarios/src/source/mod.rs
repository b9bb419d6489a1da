//! From text to a merged, typed scenario, keeping track of where each value was written.

mod actions;
mod diagnostic;
mod edit;
mod file;
mod find;
mod interpret;
mod json;
mod node;
mod outside;
mod overrides;
mod read;
mod text;
mod typography;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use edit::difference;
pub use file::ScenarioFile;
pub use find::find_files;
pub(crate) use interpret::Origin;
pub use json::read_toml;
pub(crate) use json::{read_json, read_value, without_credentials};
pub(crate) use node::{Node, Value};
pub use overrides::Override;
