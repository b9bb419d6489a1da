//! Runs the binary as a user would.

mod bad_input;
mod catalog;
mod layers;
mod limits;
mod manual;
mod reports;
mod results;
mod searches;
pub mod support;
mod warnings;
