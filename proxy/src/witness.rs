//! What a proxy sees, told in one way whether the run is in this process or another.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tipover_clock::Time;
use tipover_vocab::Outcome;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sight {
    /// An attempt came in, on the route with this number.
    Began(u16),
    /// It is being sent on to the service, past any faults.
    Delivered(u16),
    FirstByte(Duration),
    /// With the route, the latency and, if a response arrived, its status.
    Ended(u16, Outcome, Duration, Option<u16>),
    /// The service could not be reached, or broke off.
    Broke(String),
    /// For this long, the link has refused or dropped connections, which the proxy cannot count.
    Unreachable(Duration),
    /// What a TCP link has carried since the last of these, and how many connections are open.
    Carried {
        connections: u64,
        open: u64,
        sent: u64,
        received: u64,
    },
}

pub trait Witness {
    /// All that concerns one attempt is told `at` the time when that began.
    fn saw(&self, at: Time, sight: Sight);
}

impl<F: Fn(Time, Sight)> Witness for F {
    fn saw(&self, at: Time, sight: Sight) {
        self(at, sight);
    }
}
