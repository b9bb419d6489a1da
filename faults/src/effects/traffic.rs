//! Effects that change how much a load sends.

use tipover_vocab::{Problems, human};

use crate::{Effect, Reach, Site, Upset};

#[derive(Debug)]
pub struct Surge(pub f64);

impl Effect for Surge {
    fn sites(&self) -> &'static [Site] {
        &[Site::Load]
    }

    fn describe(&self, on: &str) -> String {
        format!("multiplies the rate of `{on}` by {}", human::number(self.0))
    }

    fn reach(&self) -> Reach {
        Reach::Whole(Upset::Surge(self.0))
    }
}

#[derive(Debug)]
pub struct Burst(pub u32);

impl Effect for Burst {
    fn sites(&self) -> &'static [Site] {
        &[Site::Load]
    }

    fn describe(&self, on: &str) -> String {
        format!("adds {} requests of `{on}` at once", human::number(self.0.into()))
    }

    fn reach(&self) -> Reach {
        Reach::Whole(Upset::Burst(self.0))
    }

    fn is_instant(&self) -> bool {
        true
    }

    fn check(&self, _: Option<Site>, problems: &mut Problems) {
        problems.at_least_one("burst", self.0);
    }
}
