use std::time::Duration;

use tipover_clock::{Stream, Time};
use tipover_faults::valves::{Head, Move, Valve, Waiting};

/// Halves each chunk until its pieces are small enough, and pauses after each piece.
pub struct Slicer {
    average: f64,
    variation: f64,
    pause: Duration,
    stream: Stream,
    /// The lengths into which the rest of the present chunk has been cut so far, the last first.
    parts: Vec<usize>,
    free_at: Time,
}

impl Slicer {
    pub fn new(average: f64, variation: f64, pause: Duration, stream: Stream) -> Slicer {
        Slicer {
            average,
            variation,
            pause,
            stream,
            parts: Vec::new(),
            free_at: Time::from_nanos(i64::MIN),
        }
    }
}

impl Valve for Slicer {
    fn decide(&mut self, waiting: Waiting) -> Move {
        let Head::Data(length) = waiting.head else { return Move::PASS };
        if waiting.now < self.free_at {
            return Move::Wait(self.free_at);
        }
        let mut piece = self.parts.pop().unwrap_or(length);
        while piece as f64 > self.average + self.variation {
            let offset = (self.stream.uniform() * 2.0 * self.variation).floor() - self.variation;
            let first = (((piece / 2) as f64 + offset) as usize).clamp(1, piece - 1);
            self.parts.push(piece - first);
            piece = first;
        }
        self.free_at = waiting.now + self.pause;
        Move::Pass(piece)
    }
}
