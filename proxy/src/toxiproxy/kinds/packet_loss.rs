use tipover_clock::Stream;
use tipover_faults::valves::{Head, Move, Valve, Waiting};

/// Deletes whole chunks. That corrupts the stream, where real loss would only delay it.
pub struct PacketLoss {
    pub rate: f64,
    /// Added to the rate right after a loss.
    pub correlation: f64,
    pub stream: Stream,
    pub has_just_lost: bool,
}

impl Valve for PacketLoss {
    fn decide(&mut self, waiting: Waiting) -> Move {
        let Head::Data(_) = waiting.head else { return Move::PASS };
        let chance = self.rate + if self.has_just_lost { self.correlation } else { 0.0 };
        self.has_just_lost = self.stream.chance(chance);
        if self.has_just_lost { Move::Discard } else { Move::PASS }
    }
}
