//! Effects on the bytes of a reply, or of a connection.

use tipover_clock::Stream;
use tipover_vocab::{Problems, human};

use crate::effect::ANY_PATH;
use crate::valves::{Cut, Freeze, Throttle, Valve};
use crate::{Effect, Needs, Site};

#[derive(Debug)]
pub enum Bytes {
    Bandwidth(f64),
    CutAfter(u64),
    HangAfter(u64),
}

impl Effect for Bytes {
    fn sites(&self) -> &'static [Site] {
        ANY_PATH
    }

    fn needs(&self) -> Needs {
        Needs::Proxy
    }

    fn describe(&self, on: &str) -> String {
        match *self {
            Bytes::Bandwidth(rate) => {
                format!("limits `{on}` to {} bytes a second", human::number(rate))
            }
            Bytes::CutAfter(bytes) => {
                format!("cuts `{on}` off after {}", human::count(bytes as usize, "byte"))
            }
            Bytes::HangAfter(bytes) => {
                format!("freezes `{on}` after {}", human::count(bytes as usize, "byte"))
            }
        }
    }

    fn valve(&self, _: Stream) -> Option<Box<dyn Valve>> {
        Some(match *self {
            Bytes::Bandwidth(rate) => Box::new(Throttle::new(rate)),
            Bytes::CutAfter(bytes) => Box::new(Cut(bytes)),
            Bytes::HangAfter(bytes) => Box::new(Freeze(bytes)),
        })
    }

    fn shapes_bodies(&self) -> bool {
        true
    }

    fn check(&self, _: Option<Site>, problems: &mut Problems) {
        if matches!(self, Bytes::Bandwidth(..1.0)) {
            let help = "to stop the bytes altogether, use `hang_after = 0`".to_owned();
            problems.error("bandwidth", "`bandwidth` is bytes per second, at least 1").help(help);
        }
    }
}
