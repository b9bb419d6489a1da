use tipover_clock::Time;

/// A route's name, interned. The default is a request with no route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RouteId(pub u16);

impl RouteId {
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// Tells one caller from another: a hash of its name, so that it is the same in every process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallerId(u32);

impl CallerId {
    pub fn of(name: &[u8]) -> CallerId {
        let hash = tipover_clock::stable_hash(name.iter().copied());
        CallerId((hash ^ hash >> 32) as u32)
    }
}

/// What travels with a request down the whole call chain.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    /// The earliest instant at which a caller up the chain gives up.
    pub deadline: Time,
    /// When the present call began, before any retries.
    pub call_started: Time,
    /// Which attempt of the present call this is, from 1.
    pub attempt: u16,
    /// Who made the present call.
    pub caller: CallerId,
    /// What it asks for, from 0 for the most popular.
    pub key: u32,
    /// If a queue is delivering it: the message's number, from 1.
    pub message: u32,
    /// Which load it came from, by its place in the scenario.
    pub load: u16,
    pub route: RouteId,
    /// Which traced request this belongs to, from 1; 0 if none.
    pub trace: u16,
    /// How many services it has passed through.
    pub depth: u16,
    /// Whether it is safe to repeat when it may already have taken effect.
    pub idempotent: bool,
    pub malformed: bool,
}

impl Default for Context {
    fn default() -> Context {
        Context {
            deadline: Time::NEVER,
            call_started: Time::ZERO,
            attempt: 1,
            caller: CallerId::default(),
            key: 0,
            message: 0,
            load: 0,
            route: RouteId::default(),
            trace: 0,
            depth: 0,
            idempotent: true,
            malformed: false,
        }
    }
}
