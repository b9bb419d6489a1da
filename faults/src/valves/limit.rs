//! Valves that let so many bytes through.

use super::{Ending, Head, Move, Valve, Waiting};

/// Then closes the connection.
pub struct Cut(pub u64);

/// Then holds all the rest.
pub struct Freeze(pub u64);

fn pass_up_to(limit: u64, waiting: Waiting, then: Move) -> Move {
    match limit.saturating_sub(waiting.passed) {
        0 if waiting.passed > 0 || waiting.head != Head::Nothing => then,
        left => Move::Pass(usize::try_from(left).unwrap_or(usize::MAX)),
    }
}

impl Valve for Cut {
    fn decide(&mut self, waiting: Waiting) -> Move {
        pass_up_to(self.0, waiting, Move::Finish(Ending::Closed))
    }
}

impl Valve for Freeze {
    fn decide(&mut self, waiting: Waiting) -> Move {
        pass_up_to(self.0, waiting, Move::HOLD)
    }
}
