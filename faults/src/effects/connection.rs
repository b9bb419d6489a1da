//! Effects on a link's connections, below any request.

use tipover_clock::Stream;

use crate::{Blow, Effect, Reach, Reply, Site};

/// If both are active, the later variant applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConnectionFault {
    Refuse,
    Blackhole,
}

impl Effect for ConnectionFault {
    fn sites(&self) -> &'static [Site] {
        crate::effect::ANY_PATH
    }

    fn describe(&self, on: &str) -> String {
        match self {
            ConnectionFault::Refuse => format!("makes `{on}` refuse connections"),
            ConnectionFault::Blackhole => format!("drops every packet of `{on}`"),
        }
    }

    fn reach(&self) -> Reach {
        Reach::Connections(*self)
    }

    /// This applies to Tipover's own callers, whose attempts pass no listening port.
    fn strike(&self, blow: &mut Blow, _: &mut Stream) {
        match self {
            ConnectionFault::Refuse => (blow.reply, blow.after_work) = (Some(Reply::Reset), false),
            ConnectionFault::Blackhole => blow.is_dropped = true,
        }
    }
}
