/// Picks a share of a sequence, evenly spaced and starting with the first.
#[derive(Clone, Debug)]
pub struct EvenShare {
    share: f64,
    credit: f64,
}

impl EvenShare {
    /// `share` lies from 0 to 1.
    pub fn new(share: f64) -> EvenShare {
        EvenShare { share, credit: if share > 0.0 { 1.0 - share } else { 0.0 } }
    }

    /// Whether the next one is picked.
    #[inline]
    pub fn picks(&mut self) -> bool {
        self.credit += self.share;
        // Ten tenths add up to a hair under one.
        let picked = self.credit >= 1.0 - 1e-9;
        self.credit -= f64::from(u8::from(picked));
        picked
    }
}
