use std::time::Duration;

use super::{Ending, Head, Move, Valve, Waiting};

/// Resets the connection this long after anything comes. An idle one is left alone.
pub struct Reset(pub Duration);

impl Valve for Reset {
    fn decide(&mut self, waiting: Waiting) -> Move {
        match waiting.head {
            Head::Nothing => Move::HOLD,
            _ => waiting.until(waiting.arrived + self.0, Move::Finish(Ending::Reset)),
        }
    }
}
