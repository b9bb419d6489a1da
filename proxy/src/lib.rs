//! Fault proxies, and the HTTP client and server that every part of a live run shares.
//!
//! All of it runs on one thread, under `tipover_clock::run_real`.

pub mod access;
mod availability;
mod descriptors;
pub mod http;
mod link;
mod listener;
mod peer;
mod socket;
pub mod standing;
mod tcp;
mod toxiproxy;
mod witness;

pub use descriptors::{Alarm, get_original_open_file_limit, raise_open_file_limit};
pub use link::LinkProxy;
pub use socket::{cause, listen};
pub use witness::{Sight, Witness};
