use std::time::Duration;

use tipover_faults::valves::{Head, Move, Valve, Waiting};

/// Holds the end of the stream back for so long.
pub struct SlowClose(pub Duration);

impl Valve for SlowClose {
    fn decide(&mut self, waiting: Waiting) -> Move {
        match waiting.head {
            Head::End => waiting.until(waiting.arrived + self.0, Move::PASS),
            _ => Move::PASS,
        }
    }
}
