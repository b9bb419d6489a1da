use std::time::Duration;

use tipover_clock::Stream;

use crate::effect::ANY_PATH;
use crate::valves::{self, Valve, Way};
use crate::{Blow, Effect, Reply, Site};

#[derive(Debug)]
pub struct Reset;

impl Effect for Reset {
    fn sites(&self) -> &'static [Site] {
        ANY_PATH
    }

    fn describe(&self, on: &str) -> String {
        format!("resets the connections of `{on}`")
    }

    fn valve(&self, _: Stream) -> Option<Box<dyn Valve>> {
        Some(Box::new(valves::Reset(Duration::ZERO)))
    }

    fn ways(&self) -> &'static [Way] {
        &[Way::Up, Way::Down]
    }

    fn strike(&self, blow: &mut Blow, _: &mut Stream) {
        (blow.reply, blow.after_work) = (Some(Reply::Reset), false);
    }
}
