use tipover_clock::Stream;
use tipover_vocab::Law;

use crate::effect::ANY_PATH;
use crate::valves::{Delay, Valve};
use crate::{Blow, Effect, Site};

#[derive(Debug)]
pub struct Latency(pub Law);

impl Effect for Latency {
    fn sites(&self) -> &'static [Site] {
        ANY_PATH
    }

    fn describe(&self, on: &str) -> String {
        format!("delays `{on}` by {}", self.0)
    }

    fn valve(&self, stream: Stream) -> Option<Box<dyn Valve>> {
        let mut sampler = self.0.sampler(stream);
        Some(Box::new(Delay::new(move || sampler.draw())))
    }

    fn strike(&self, blow: &mut Blow, stream: &mut Stream) {
        blow.delay = blow.delay.saturating_add(self.0.draw(stream));
    }
}
