//! What people can do to a day.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tipover_reports::Entry;
use tipover_scenarios::{Diagnostics, limits};
use tipover_vocab::human;

use super::editor::Editor;
use super::state::State;
use super::{Phase, Shared};

const MOST_ENTRIES: usize = 5_000;
pub const LONGEST_TEXT: usize = 2_000;
/// Values are text, spelt as for `--set`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Command {
    /// Starts one of the file's faults, or one that was added.
    Start {
        fault: String,
    },
    Lift {
        fault: String,
    },
    LiftAll,
    Add {
        name: String,
        keys: IndexMap<String, String>,
    },
    /// A load's rate, or its number of users. With none, it goes back to the file's.
    Load {
        name: String,
        amount: Option<String>,
    },
    /// Does what a variant or action of this name does, or undoes it.
    Switch {
        name: String,
        on: bool,
    },
    Set {
        change: String,
    },
    Restart {
        service: String,
    },
    Note {
        text: String,
    },
    Pause,
    Resume,
    Step {
        seconds: u16,
    },
    Speed {
        factor: f64,
    },
    End,
    /// Writes the record of a day that has ended, if that failed.
    Save,
}

/// A command that has changed the faults or the settings.
#[derive(Clone, Debug)]
pub struct Move {
    /// In seconds.
    pub at: f64,
    pub command: Command,
    pub description: String,
}

/// Why a command was not carried out.
#[derive(Clone, Debug, Serialize)]
pub struct Objection {
    /// The key at fault, if it is one.
    pub field: String,
    pub message: String,
}

impl Command {
    /// An error from checking the scenario names a key, which is a field only in the form for a fault.
    fn locate_error(&self, objection: Objection) -> Objection {
        let field = match self {
            Command::Set { .. } => "change",
            Command::Load { .. } => "amount",
            Command::Restart { .. } => "service",
            _ => return objection,
        };
        Objection::new(field, objection.message)
    }
}

impl Objection {
    pub fn new(field: &str, message: impl Into<String>) -> Objection {
        Objection { field: field.to_owned(), message: message.into() }
    }
}

pub fn object<T>(field: &str, message: impl Into<String>) -> Result<T, Objection> {
    Err(Objection::new(field, message))
}

impl From<Diagnostics> for Objection {
    fn from(errors: Diagnostics) -> Objection {
        let Some(first) = errors.iter().next() else { return Objection::new("", "") };
        let field = match &first.path[..] {
            [_, _, key, ..] => key.clone(),
            [.., _] if first.message.contains("name") => "name".to_owned(),
            _ => String::new(),
        };
        Objection { field, message: Diagnostics::from(first.clone()).plainly() }
    }
}

impl Shared {
    pub(super) fn obey(
        &self,
        state: &mut State,
        who: &str,
        command: Command,
    ) -> Result<(), Objection> {
        match state.phase {
            Phase::Ended if matches!(command, Command::Save) => return self.save_again(state),
            Phase::Starting => return object("", "the services are still starting"),
            Phase::Ending | Phase::Ended | Phase::Abandoned => {
                return object("", "the day has ended");
            }
            Phase::Paused | Phase::Running => {}
        }
        let is_a_way_out =
            matches!(command, Command::Lift { .. } | Command::LiftAll | Command::End);
        if state.journal.len() >= MOST_ENTRIES && !is_a_way_out {
            return object(
                "",
                format!("a day has at most {} entries", human::number(MOST_ENTRIES as f64)),
            );
        }
        let (did, note) = match command {
            Command::Pause | Command::Resume | Command::Step { .. } | Command::Speed { .. } => {
                return steer(state, &command);
            }
            Command::Note { text } => match text.trim().chars().count() {
                1..=LONGEST_TEXT => ("noted".to_owned(), Some(text.trim().to_owned())),
                _ => {
                    return object(
                        "text",
                        format!("a note has from 1 to {LONGEST_TEXT} characters"),
                    );
                }
            },
            Command::Save => return object("", "the day has not ended"),
            Command::End => {
                state.phase = Phase::Ending;
                ("ended the day".to_owned(), None)
            }
            _ => match self
                .rewrite(state, &command)
                .map_err(|objection| command.locate_error(objection))?
            {
                Some(did) => {
                    state.moves.push(Move {
                        at: state.now.secs(),
                        command,
                        description: did.clone(),
                    });
                    (did, None)
                }
                None => return Ok(()),
            },
        };
        let who = Some(human::printable(who.trim()))
            .filter(|who| !who.is_empty())
            .unwrap_or("Someone".to_owned());
        state.journal.push(Entry {
            at: state.now.secs(),
            who: who.chars().take(40).collect(),
            did,
            note,
        });
        Ok(())
    }

    /// Changes the script if it is still a valid scenario afterwards, and says what was done.
    /// Returns `None` if the command would change nothing.
    fn rewrite(&self, state: &mut State, command: &Command) -> Result<Option<String>, Objection> {
        let mut editor = Editor {
            day: self,
            script: state.script.clone(),
            now: state.now,
            is_live: state.is_live,
            settings: &state.settings,
        };
        let mut did = editor.carry_out(command)?;
        let script = editor.script;
        if script.actions.len() > limits::ACTIONS {
            return object(
                "",
                format!("a day has at most {} changes of settings", limits::ACTIONS),
            );
        }
        let mut present = self.blank.edited(&script.present(state.now))?;
        if let (Command::Start { .. } | Command::Add { .. }, Some(deed)) =
            (command, script.faults.last())
        {
            let fault = &present.fault[&deed.name];
            let lasts = fault.lasts.map(|lasts| format!(" for {lasts}")).unwrap_or_default();
            did = format!("started `{}`{lasts}, which {}", deed.of, fault.describe());
        }
        if let Some(stage) = present.stages.pop() {
            present = stage.scenario.with_faults_of(present);
        }
        let has_same_settings = ["load", "service", "link", "queue", "guard"]
            .iter()
            .all(|kind| present.resolved[kind] == state.settings.resolved[kind]);
        let is_no_op = match command {
            Command::Set { .. } | Command::Load { .. } => has_same_settings,
            Command::LiftAll => script.faults == state.script.faults,
            _ => false,
        };
        if is_no_op {
            return Ok(None);
        }
        (state.script, state.settings, state.is_nudged) = (script, Arc::new(present), true);
        Ok(Some(did))
    }
}

fn steer(state: &mut State, command: &Command) -> Result<(), Objection> {
    match *command {
        _ if state.is_live => return object("", "only virtual time can be paused or hurried"),
        Command::Speed { factor } if (0.1..=1e6).contains(&factor) => state.speed = factor,
        Command::Speed { .. } => return object("factor", "the speed lies from 0.1 to 1,000,000"),
        Command::Step { seconds } => {
            let from = state.pause_at.filter(|_| state.is_stepping).unwrap_or(state.now);
            (state.phase, state.is_stepping) = (Phase::Running, true);
            state.pause_at = Some(from + Duration::from_secs(seconds.into()));
        }
        Command::Resume => {
            (state.phase, state.is_stepping, state.is_nudged, state.pause_at) =
                (Phase::Running, false, true, state.rehearsal_end.filter(|end| *end > state.now))
        }
        _ => (state.phase, state.is_stepping, state.pause_at) = (Phase::Paused, false, None),
    }
    Ok(())
}
