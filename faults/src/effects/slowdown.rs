use tipover_clock::Stream;
use tipover_vocab::{Problems, human};

use crate::{Blow, Effect, Site};

#[derive(Debug)]
pub struct Slowdown(pub f64);

impl Effect for Slowdown {
    fn sites(&self) -> &'static [Site] {
        &[Site::Service]
    }

    fn describe(&self, on: &str) -> String {
        format!("makes `{on}` {} times slower", human::number(self.0))
    }

    fn strike(&self, blow: &mut Blow, _: &mut Stream) {
        blow.slowdown *= self.0;
    }

    fn check(&self, _: Option<Site>, problems: &mut Problems) {
        if self.0 < 1.0 {
            problems
                .error("slowdown", "`slowdown` multiplies the time taken, and must be at least 1");
        }
    }
}
