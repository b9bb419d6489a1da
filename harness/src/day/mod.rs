//! A run that people steer while it goes on.
//!
//! Each command edits a script, which is a layer over the scenario. The running topology only
//! follows that script, so the file saved at the end plays the very same day again.

mod command;
mod conduct;
mod editor;
mod offer;
mod record;
mod replay;
mod script;
mod settings;
mod standing;
mod state;
mod view;
mod window;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tipover_scenarios::{Diagnostics, Scenario, ScenarioFile, Usage};
use tipover_vocab::Period;

pub use command::{Command, Move, Objection};
pub use record::Record;
pub use standing::resolve_now_window;
pub use state::Phase;
pub use view::View;

use crate::{Choices, Control};
use offer::Offer;
use state::State;

const LONGEST: Duration = Duration::from_secs(8 * 3600);

#[derive(Clone, Debug, Default)]
pub struct DayOptions {
    pub choices: Choices,
    /// Where the day's record gets a folder of its own.
    pub folder: PathBuf,
    /// Conditions to judge in place of the file's expectations. Each is its own name, and may
    /// use the window `now`.
    pub conditions: Option<Vec<String>>,
}

/// A day that has passed its checks. Dropping it abandons it, and saves nothing.
pub struct Day {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

pub(crate) struct Shared {
    /// The chosen variant as its file has it.
    original: Scenario,
    /// The same with nothing scheduled, and as long as a day can be.
    blank: Scenario,
    /// How to name the file, and what the variant and `--set` lay over it.
    argument: String,
    chosen: serde_json::Value,
    /// The faults and actions that the file has with no variant.
    base_names: Vec<String>,
    offer: Offer,
    options: DayOptions,
    /// `options.folder` with its links resolved, which stays known if it is removed.
    output_directory: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
    listener: Box<dyn Fn() + Send + Sync>,
    /// Interrupts whatever is running for this day.
    control: Control,
}

impl Day {
    /// Starts nothing yet. `listener` is called after every change, from any thread.
    pub fn new(
        file: &ScenarioFile,
        mut options: DayOptions,
        listener: impl Fn() + Send + Sync + 'static,
    ) -> Result<Day, Diagnostics> {
        let usage = Usage { is_exploring: true, ..options.choices.usage() };
        let original =
            file.resolve(options.choices.one_variant()?, &options.choices.overrides()?, &usage)?;
        options.choices.prepare_for([&original].into_iter())?;
        let seed = options.choices.seed.unwrap_or(original.seed());
        let mut length = LONGEST;
        let blank = loop {
            match original.edited(&script::blank(&original, Period(length), seed)) {
                // A large scenario reaches the limits of a run sooner.
                Err(_) if length > *original.duration => {
                    length = Duration::from_secs(length.as_secs() / 2)
                }
                result => break result?,
            }
        };
        let base = file.examine(Scenario::BASE, &[], &usage).0.unwrap_or_default();
        let shared = Shared {
            argument: file.argument.clone(),
            chosen: tipover_scenarios::difference(&base.written(), &original.written()).into(),
            base_names: base.fault.keys().chain(base.action.keys()).cloned().collect(),
            output_directory: options.folder.canonicalize().unwrap_or_default(),
            offer: Offer::new(file, &base, &original, &blank),
            state: Mutex::new(State::new(&blank, options.choices.live.is_some())),
            changed: Condvar::new(),
            listener: Box::new(listener),
            control: Control::default(),
            original,
            blank,
            options,
        };
        Ok(Day { shared: Arc::new(shared), threads: Vec::new() })
    }

    /// A live day runs from now on. A virtual one waits, paused at time 0.
    pub fn start(&mut self) {
        let jobs: [fn(&Shared); 2] = [Shared::play, Shared::keep_judging];
        let start = |job: fn(&Shared)| {
            let shared = self.shared.clone();
            thread::spawn(move || job(&shared))
        };
        self.threads = jobs.map(start).into();
    }

    /// Carries a command out at the present time, or leaves all as it was.
    pub fn command(&self, who: &str, command: Command) -> Result<(), Objection> {
        self.shared.change(|state| self.shared.obey(state, who, command))
    }

    /// Has these commands carried out at their times, and runs until `end`.
    pub fn rehearse(&self, moves: Vec<(Period, Command)>, end: Period) {
        self.shared.change(|state| state.rehearse(moves, end));
    }

    /// The scenario that these commands would make by `end`. It changes nothing.
    pub fn foresee(&self, moves: &[(Period, Command)], end: Period) -> Result<Scenario, Objection> {
        let mut state = State::new(&self.shared.blank, false);
        for (at, command) in moves {
            state.now = tipover_clock::Time::ZERO + **at;
            self.shared.obey(&mut state, "", command.clone())?;
        }
        Ok(self.shared.blank.edited(&state.script.layer(tipover_clock::Time::ZERO + *end))?)
    }

    pub fn view(&self) -> View {
        self.shared.view(&self.shared.state.lock())
    }

    pub fn phase(&self) -> Phase {
        self.shared.state.lock().phase
    }

    /// There is one once the day has ended, unless it could not be judged.
    pub fn record(&self) -> Option<Arc<Record>> {
        self.shared.state.lock().record.clone()
    }

    /// Lifts every fault, ends the day without waiting for open requests, and saves it unless it
    /// is virtual and nobody did anything.
    ///
    /// It returns at once, and the phase shows when that is done.
    pub fn interrupt(&self) {
        let shared = &self.shared;
        shared.change(|state| {
            state.is_hurried = true;
            match state.phase {
                Phase::Starting => shared.interrupt_runs(),
                Phase::Ended => _ = shared.save_again(state),
                Phase::Ending | Phase::Abandoned => {}
                _ if state.journal.is_empty() && !state.is_live => state.phase = Phase::Abandoned,
                _ => _ = shared.obey(state, "The console", Command::End),
            }
        });
    }
}

impl Drop for Day {
    fn drop(&mut self) {
        self.shared.interrupt_runs();
        self.shared.change(|state| state.phase = Phase::Abandoned);
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_all();
        (self.listener)();
        result
    }

    fn interrupt_runs(&self) {
        self.control.signal.store(1, std::sync::atomic::Ordering::Relaxed);
    }
}
