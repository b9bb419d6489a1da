mod runner;
mod settings;

use tipover_clock::Time;

pub use runner::{Guarded, run_guard};
pub use settings::GuardSettings;

/// A controller with separate ways in and out.
#[derive(Debug)]
pub struct Guard {
    settings: GuardSettings,
    /// 0 while engaged, then each step of the ramp, and one more once it has let go.
    step: usize,
    /// Since when `exit` has held on this step.
    calm_since: Option<Time>,
}

impl Guard {
    /// One that has let go.
    pub fn new(settings: GuardSettings) -> Guard {
        Guard { step: settings.ramp.len() + 1, calm_since: None, settings }
    }

    /// 0 while engaged, the step's share on the ramp, and 1 once it has let go.
    pub fn release(&self) -> f64 {
        self.step
            .checked_sub(1)
            .map_or(0.0, |step| self.settings.ramp.get(step).map_or(1.0, |share| share.get()))
    }

    /// Takes in whether each of its conditions held over the last period.
    pub fn judge(&mut self, enter: bool, exit: bool, now: Time) {
        let has_let_go = self.step > self.settings.ramp.len();
        if enter && self.step > 0 {
            (self.step, self.calm_since) = (if has_let_go { 0 } else { self.step - 1 }, None);
        } else if !exit || has_let_go {
            self.calm_since = None;
        } else if now - *self.calm_since.get_or_insert(now) >= *self.settings.hold {
            (self.step, self.calm_since) = (self.step + 1, Some(now));
        }
    }
}
