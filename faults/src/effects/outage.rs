//! Effects that take a whole service away.

use crate::{Effect, Reach, Site, Upset};

#[derive(Debug)]
pub struct Stall;

impl Effect for Stall {
    fn sites(&self) -> &'static [Site] {
        &[Site::Service]
    }

    fn describe(&self, on: &str) -> String {
        format!("freezes `{on}`")
    }

    fn reach(&self) -> Reach {
        Reach::Whole(Upset::Stall)
    }
}

#[derive(Debug)]
pub struct Down;

impl Effect for Down {
    fn sites(&self) -> &'static [Site] {
        &[Site::Service]
    }

    fn describe(&self, on: &str) -> String {
        format!("takes `{on}` down")
    }

    fn reach(&self) -> Reach {
        Reach::Whole(Upset::Down)
    }
}
