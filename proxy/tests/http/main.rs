//! The HTTP proxy, between real clients and servers.

mod faults;
mod idle_close;
mod protocols;
mod support;
