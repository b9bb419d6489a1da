use tipover_clock::Stream;

use crate::effect::ANY_PATH;
use crate::valves::{Freeze, Valve, Way};
use crate::{Blow, Effect, Site};

#[derive(Debug)]
pub struct Hang;

impl Effect for Hang {
    fn sites(&self) -> &'static [Site] {
        ANY_PATH
    }

    fn describe(&self, on: &str) -> String {
        format!("makes `{on}` hang")
    }

    fn valve(&self, _: Stream) -> Option<Box<dyn Valve>> {
        Some(Box::new(Freeze(0)))
    }

    fn ways(&self) -> &'static [Way] {
        &[Way::Up, Way::Down]
    }

    fn holds(&self) -> bool {
        true
    }

    fn strike(&self, blow: &mut Blow, _: &mut Stream) {
        blow.hangs = true;
    }
}
