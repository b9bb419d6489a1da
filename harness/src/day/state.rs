//! All that the people, the conductor and the judge of a day share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;
use tipover_clock::Time;
use tipover_reports::{Entry, Event, Run};
use tipover_scenarios::Scenario;
use tipover_topology::Played;
use tipover_vocab::Period;

use super::script::Script;
use super::window::Window;
use super::{Command, Move, Record};
use crate::stops::Standing;

const REHEARSAL_SPEED: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Real services are starting, or the load is warming up.
    Starting,
    Paused,
    Running,
    /// It is being judged and saved.
    Ending,
    Ended,
    Abandoned,
}

pub struct State {
    pub is_live: bool,
    pub phase: Phase,
    /// When a command takes effect: the next instant at which the conductor reads the script.
    pub now: Time,
    pub script: Script,
    /// The settings that are in force, with every fault that has been started.
    pub settings: Arc<Scenario>,
    pub journal: Vec<Entry>,
    /// Virtual seconds in one real second.
    pub speed: f64,
    /// When it pauses by itself. Until then a step runs as fast as it can.
    pub pause_at: Option<Time>,
    pub is_stepping: bool,
    /// The next second is not waited for, so that a click shows at once.
    pub is_nudged: bool,
    /// The end does not wait for open requests.
    pub is_hurried: bool,
    pub rehearsal: VecDeque<(Time, Command)>,
    /// Where a rehearsal pauses, even if it was paused and resumed on the way.
    pub rehearsal_end: Option<Time>,
    pub moves: Vec<Move>,
    pub window: Window,
    pub events: VecDeque<Event>,
    pub dropped_event_count: usize,
    /// By the name of each started fault that has been on for a whole second, or has hit anything.
    pub hit_counts: IndexMap<String, u64>,
    pub stops: Vec<Standing>,
    /// Live: the recording so far, and the time up to which its requests have had time to end.
    pub snapshot: Option<(Played, Time)>,
    /// The day as it would be judged had it ended then.
    pub judged: Option<(Time, Run)>,
    pub record: Option<Arc<Record>>,
    /// Why it ended by itself, or has no record.
    pub trouble: Option<String>,
}

impl State {
    pub fn new(blank: &Scenario, is_live: bool) -> State {
        State {
            is_live,
            phase: if is_live { Phase::Starting } else { Phase::Paused },
            now: Time::ZERO,
            script: Script::default(),
            settings: Arc::new(blank.clone()),
            journal: Vec::new(),
            speed: 1.0,
            pause_at: None,
            is_stepping: false,
            is_nudged: false,
            is_hurried: false,
            rehearsal: VecDeque::new(),
            rehearsal_end: None,
            moves: Vec::new(),
            window: Window::default(),
            events: VecDeque::new(),
            dropped_event_count: 0,
            hit_counts: IndexMap::new(),
            stops: Vec::new(),
            snapshot: None,
            judged: None,
            record: None,
            trouble: None,
        }
    }

    pub fn rehearse(&mut self, moves: Vec<(Period, Command)>, end: Period) {
        self.rehearsal =
            moves.into_iter().map(|(at, command)| (Time::ZERO + *at, command)).collect();
        self.rehearsal_end = Some(Time::ZERO + *end);
        (self.phase, self.speed, self.pause_at) =
            (Phase::Running, REHEARSAL_SPEED, Some(Time::ZERO + *end));
    }

    /// The real time between two virtual seconds.
    pub fn pace(&self) -> Duration {
        if self.is_stepping || self.is_nudged {
            Duration::ZERO
        } else {
            Duration::from_secs_f64(1.0 / self.speed)
        }
    }
}
