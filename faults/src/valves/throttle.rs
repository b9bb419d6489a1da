use std::time::Duration;

use tipover_clock::Time;

use super::{Head, Move, Valve, Waiting};

/// Bytes leave in pieces of this many seconds' worth.
const PIECE: f64 = 0.02;
/// A gap shorter than this is our own lateness, which must not lower the rate.
const LATENESS: Duration = Duration::from_millis(2);

/// Lets so many bytes through each second. A rate of 0 lets none.
pub struct Throttle {
    rate: f64,
    /// When the bytes so far, the piece being waited for included, have had their time.
    free_at: Time,
    piece: Option<usize>,
}

impl Throttle {
    pub fn new(bytes_per_second: f64) -> Throttle {
        Throttle { rate: bytes_per_second, free_at: Time::from_nanos(i64::MIN), piece: None }
    }
}

impl Valve for Throttle {
    fn decide(&mut self, waiting: Waiting) -> Move {
        let Head::Data(length) = waiting.head else { return Move::PASS };
        if self.rate == 0.0 {
            return Move::HOLD;
        }
        let piece = self.piece.take().unwrap_or_else(|| {
            let piece = length.min((self.rate * PIECE).max(1.0) as usize);
            let start =
                if waiting.now - self.free_at < LATENESS { self.free_at } else { waiting.now };
            self.free_at = start + Duration::from_secs_f64(piece as f64 / self.rate);
            piece
        });
        self.piece = (waiting.now < self.free_at).then_some(piece);
        waiting.until(self.free_at, Move::Pass(piece))
    }
}
