use std::fmt::Debug;

use tipover_clock::Stream;
use tipover_vocab::Problems;

use crate::valves::{Valve, Way};
use crate::{Blow, Commands, ConnectionFault};

/// A kind of place that a fault can be on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Load,
    Link,
    Service,
    Queue,
}

impl Site {
    pub fn name(self) -> &'static str {
        ["a load", "a link", "a service", "a queue"][self as usize]
    }
}

/// Where every request passes.
pub(crate) const ANY_PATH: &[Site] = &[Site::Load, Site::Link, Site::Service, Site::Queue];

/// What an effect acts on.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// Each attempt, below the caller's policies.
    Attempts,
    /// The connections of a link, or of every link to a service.
    Connections(ConnectionFault),
    /// Each call, above them.
    Calls,
    /// Each acknowledgement that a queue should hear.
    Acknowledgements,
    /// The part itself.
    Whole(Upset),
}

/// Something that happens to a whole part.
#[derive(Clone, Debug, PartialEq)]
pub enum Upset {
    Stall,
    Down,
    Surge(f64),
    Burst(u32),
    Flush(f64),
    Run(Commands),
}

/// What it takes to bring an effect about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    Nothing,
    /// Virtual time models it, and live it takes a proxy even on a modelled service.
    ProxyIfLive,
    /// A live run.
    Live,
    /// A live run, and a proxy even on a modelled service.
    Proxy,
}

/// What a fault does.
pub trait Effect: Debug {
    fn sites(&self) -> &'static [Site];

    /// Completes "it ...", as in "slows `ai` down 20 times".
    fn describe(&self, on: &str) -> String;

    fn reach(&self) -> Reach {
        Reach::Attempts
    }

    fn needs(&self) -> Needs {
        Needs::Nothing
    }

    /// Whether a request that it hits may be held until the fault ends.
    fn holds(&self) -> bool {
        false
    }

    /// Whether it happens at one instant and takes no `for`.
    fn is_instant(&self) -> bool {
        false
    }

    /// Adds its harm to what one request suffers.
    fn strike(&self, _blow: &mut Blow, _stream: &mut Stream) {}

    /// What it does to the bytes of a TCP connection, if it can act on one.
    fn valve(&self, _stream: Stream) -> Option<Box<dyn Valve>> {
        None
    }

    /// The ways of a TCP connection that get its valve.
    fn ways(&self) -> &'static [Way] {
        &[Way::Down]
    }

    /// Whether the body of an HTTP reply gets its valve too.
    fn shapes_bodies(&self) -> bool {
        false
    }

    fn check(&self, _site: Option<Site>, _problems: &mut Problems) {}
}
