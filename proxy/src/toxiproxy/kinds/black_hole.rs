use std::time::Duration;

use tipover_clock::{Time, now};
use tipover_faults::valves::{Ending, Head, Move, Valve, Waiting};

/// The `timeout` toxic: it discards everything, and closes after a silence, unless that is 0.
pub struct BlackHole {
    silence: Duration,
    last_heard: Time,
}

impl BlackHole {
    pub fn new(silence: Duration) -> BlackHole {
        BlackHole { silence, last_heard: now() }
    }
}

impl Valve for BlackHole {
    fn decide(&mut self, waiting: Waiting) -> Move {
        match waiting.head {
            Head::Data(_) => {
                self.last_heard = waiting.now;
                Move::Discard
            }
            Head::End => Move::Finish(Ending::Closed),
            Head::Nothing if self.silence.is_zero() => Move::HOLD,
            Head::Nothing => {
                waiting.until(self.last_heard + self.silence, Move::Finish(Ending::Closed))
            }
        }
    }
}
