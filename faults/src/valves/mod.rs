//! Faults on a stream of bytes: one way of a TCP connection, or an HTTP body.
//!
//! A [`Valve`] only decides. The [`Chain`] holds the bytes, so a valve can be changed or taken
//! away at any moment and none is lost.

mod chain;
mod delay;
mod limit;
mod reset;
mod throttle;

use tipover_clock::{Stream, Time};

pub use chain::{Chain, Ending, Piece};
pub use delay::Delay;
pub use limit::{Cut, Freeze};
pub use reset::Reset;
pub use throttle::Throttle;

/// What stands first in line at a valve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    Nothing,
    /// So many bytes.
    Data(usize),
    End,
}

/// All that a valve is told.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    pub head: Head,
    /// When the head reached this valve.
    pub arrived: Time,
    /// The bytes that have gone through since the fault was added.
    pub passed: u64,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Lets up to so many bytes through, or the end.
    Pass(usize),
    /// Throws the head away.
    Discard,
    /// Asks to be asked again then, or when anything arrives.
    Wait(Time),
    Finish(Ending),
}

impl Move {
    pub const PASS: Move = Move::Pass(usize::MAX);
    pub const HOLD: Move = Move::Wait(Time::NEVER);
}

impl Waiting {
    /// `then`, once `due` has come.
    pub fn until(&self, due: Time, then: Move) -> Move {
        if self.now < due { Move::Wait(due) } else { then }
    }
}

/// One fault's state on one stream.
pub trait Valve {
    fn decide(&mut self, waiting: Waiting) -> Move;

    /// Whether more should be read while it holds bytes back, so that its delays overlap.
    fn overlaps(&self) -> bool {
        false
    }
}

/// One of the two streams of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// From the client to the server.
    Up,
    Down,
}

/// A fault that puts valves on streams.
pub trait Tamper {
    /// Its valve for one way of the connection with this number, unless it spares that.
    fn valve(&self, connection: u64, way: Way) -> Option<Box<dyn Valve>>;

    /// Goes up when its settings change, which gives every stream a new valve.
    fn edition(&self) -> u32 {
        0
    }

    /// Bytes of a connection have reached it for the first time.
    fn hit(&self) {}
}

/// The draws of one fault on one connection, whatever the other connections do meanwhile.
pub fn draws(seed: u64, connection: u64) -> Stream {
    Stream::new(seed.wrapping_add(connection), "connection")
}
