use tipover_scenarios::Batch;
use tipover_vocab::Outcome;

/// How many messages a queue lets out at once.
pub struct BatchSize {
    range: Option<[u32; 2]>,
    size: u32,
    acknowledged: u32,
}

impl BatchSize {
    pub fn new(batch: Option<Batch>) -> BatchSize {
        let range = batch.map(Batch::range);
        BatchSize { range, size: range.map_or(0, |[min, _]| min), acknowledged: 0 }
    }

    /// There is none if it follows the consumer's workers.
    pub fn get(&self) -> Option<u32> {
        self.range.map(|_| self.size)
    }

    pub fn saw(&mut self, outcome: Outcome) {
        let Some([min, max]) = self.range else { return };
        self.acknowledged += u32::from(outcome.is_success());
        if matches!(outcome, Outcome::Timeout | Outcome::Busy) {
            (self.size, self.acknowledged) = ((self.size / 2).max(min), 0);
        } else if self.acknowledged >= self.size {
            (self.size, self.acknowledged) = (self.size.saturating_add(1).min(max), 0);
        }
    }
}
