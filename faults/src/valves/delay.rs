use std::time::Duration;

use tipover_clock::Time;

use super::{Head, Move, Valve, Waiting};

/// Holds each chunk for a time, counted from its arrival, so that delays do not add up.
pub struct Delay<F> {
    draw: F,
    due: Option<Time>,
}

impl<F: FnMut() -> Duration> Delay<F> {
    pub fn new(draw: F) -> Delay<F> {
        Delay { draw, due: None }
    }
}

impl<F: FnMut() -> Duration> Valve for Delay<F> {
    fn decide(&mut self, waiting: Waiting) -> Move {
        let Head::Data(_) = waiting.head else { return Move::PASS };
        let due = self.due.take().unwrap_or_else(|| waiting.arrived + (self.draw)());
        self.due = (waiting.now < due).then_some(due);
        waiting.until(due, Move::PASS)
    }

    fn overlaps(&self) -> bool {
        true
    }
}
