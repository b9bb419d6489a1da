use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Stream;
use tipover_vocab::{Period, Problems};

use crate::{Blow, Effect, Reach, Site};

/// Callers that have lost their patience.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct RetryStorm {
    /// How many attempts in all, the first included.
    pub attempts: u16,
    /// How long each attempt may take. Default: the caller's own timeout.
    pub timeout: Option<Period>,
}

impl Effect for RetryStorm {
    fn sites(&self) -> &'static [Site] {
        &[Site::Load, Site::Link]
    }

    fn describe(&self, on: &str) -> String {
        format!("makes `{on}` try {} times with no pause", self.attempts)
    }

    fn reach(&self) -> Reach {
        Reach::Calls
    }

    fn strike(&self, blow: &mut Blow, _: &mut Stream) {
        blow.storm = Some(*self);
    }

    fn check(&self, _: Option<Site>, problems: &mut Problems) {
        problems.within(&["retry_storm"], |problems| {
            problems.at_least_one("attempts", u32::from(self.attempts));
            problems.above_zero("timeout", self.timeout);
        });
    }
}
