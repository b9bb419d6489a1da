//! What a day leaves behind: its report, and a scenario file that plays it again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

use tipover_reports::{Document, Run};
use tipover_scenarios::{Diagnostics, Scenario};
use tipover_topology::{Halt, Played};

use super::state::State;
use super::{Objection, Phase, Shared, conduct};
use crate::Control;
use crate::trial::Logs;

#[derive(Clone, Debug)]
pub struct Record {
    pub document: Document,
    /// The text of the scenario file.
    pub replay: String,
    /// The folder that holds it, or why it could not be written.
    pub saved: Result<PathBuf, String>,
    /// The replay names this directory, and finds its scenario from there.
    directory: PathBuf,
}

impl Record {
    pub const FILES: [&str; 3] = ["report.html", "result.json", "replay.toml"];

    pub fn file(&self, name: &str) -> Option<String> {
        match Record::FILES.iter().position(|known| *known == name)? {
            0 => Some(tipover_reports::html(&self.document)),
            1 => Some(self.document.to_json()),
            _ => Some(self.replay.clone()),
        }
    }

    /// Tries to write the files, and sets `saved`.
    fn save(mut self) -> Record {
        let result = self.write_files(&self.directory);
        let describe = |error| {
            format!("cannot write {}: {}", self.directory.display(), tipover_proxy::cause(&error))
        };
        self.saved = result.map(|()| self.directory.clone()).map_err(describe);
        self
    }

    /// The folder appears whole or not at all.
    fn write_files(&self, folder: &Path) -> io::Result<()> {
        let parent = folder.parent().unwrap_or(folder);
        fs::create_dir_all(parent)?;
        let draft = tempfile::Builder::new().prefix(".tipover").tempdir_in(parent)?;
        let inner = draft.path().join("day");
        fs::create_dir(&inner)?;
        Record::FILES.iter().try_for_each(|name| {
            fs::write(inner.join(name), self.file(name).unwrap_or_default())
        })?;
        fs::rename(inner, folder)
    }
}

impl Shared {
    pub(super) fn conclude(&self, live: Option<(Played, Logs)>) {
        let reason = live.as_ref().and_then(|(played, _)| match &played.halt {
            Some(Halt::Broken(why) | Halt::Stopped(why)) => Some(why.clone()),
            _ => None,
        });
        let has_run = self.change(|state| {
            (state.phase, state.trouble) =
                (state.phase.max(Phase::Ending), state.trouble.take().or(reason));
            state.phase == Phase::Ending && state.now > tipover_clock::Time::ZERO
        });
        // Any judging that is still going on is out of date.
        self.interrupt_runs();
        let record = has_run.then(|| self.record(live)).transpose();
        self.change(|state| {
            match record {
                Ok(Some(record)) => {
                    state.judged =
                        Some((state.now, Run { series: None, ..record.document.runs[0].clone() }));
                    state.record = Some(Arc::new(record));
                }
                Ok(None) => {
                    _ = state.trouble.get_or_insert(
                        "It ended before any time had passed, so there is nothing to save."
                            .to_owned(),
                    )
                }
                Err(errors) => {
                    state.trouble = Some(format!("The day cannot be judged: {}.", errors.plainly()))
                }
            }
            state.phase = state.phase.max(Phase::Ended);
        });
    }

    fn record(&self, live: Option<(Played, Logs)>) -> Result<Record, Diagnostics> {
        let (script, until, journal, mut events, dropped_event_count) = {
            let state = self.state.lock();
            (
                state.script.clone(),
                state.now,
                state.journal.clone(),
                state.events.clone(),
                state.dropped_event_count,
            )
        };
        let (mut played, logs) = live.unzip();
        if let Some(played) = &mut played {
            let dropped_count = dropped_event_count
                + conduct::keep(&mut events, std::mem::take(&mut played.events));
            if dropped_count > 0 {
                played.remarks.push(format!(
                    "The timeline leaves out its first {} of controllers and faults.",
                    tipover_vocab::human::count(dropped_count, "event")
                ));
            }
            played.events = std::mem::take(&mut events).into();
        }
        let layer = self.layer(&script, until)?;
        let mut scenario = self.blank.edited(&layer)?;
        let mut run = Run { journal, ..self.judge(&scenario, played, &Control::default(), true) };
        logs.into_iter().for_each(|logs| logs.settle(&mut run));
        let folder = self.new_folder();
        let (replay, needs_proxy) = self.replay(&scenario, &layer, &run);
        let mut choices = crate::Choices { set: Vec::new(), ..self.options.choices.clone() };
        choices.live.iter_mut().filter(|_| !needs_proxy).for_each(|live| live.proxy = None);
        scenario.variant = Scenario::BASE.to_owned();
        run.repeat =
            choices.repeat(&folder.join(Record::FILES[2]).to_string_lossy(), &scenario, run.seed);
        let replay = self.replay_text(replay, &folder, &run);
        let document = Document::new(vec![run], false);
        Ok(Record { document, replay, saved: Ok(folder.clone()), directory: folder }.save())
    }

    pub(super) fn save_again(&self, state: &mut State) -> Result<(), Objection> {
        let unsaved = state.record.as_deref().filter(|record| record.saved.is_err());
        let record =
            unsaved.ok_or(Objection::new("", "there is nothing left to save"))?.clone().save();
        let result = record.saved.as_ref().map(drop).map_err(|error| Objection::new("", error));
        state.record = Some(Arc::new(record));
        result
    }

    fn new_folder(&self) -> PathBuf {
        let name: String =
            self.blank.name.replace(|c: char| !c.is_alphanumeric(), "-").chars().take(40).collect();
        let time = humantime::format_rfc3339_seconds(SystemTime::now())
            .to_string()
            .replace([':', 'Z'], "")
            .replace('T', "-");
        let mut names = (1..).map(|number| {
            self.options.folder.join(format!(
                "{name}-{time}{}",
                if number > 1 { format!("-{number}") } else { String::new() }
            ))
        });
        names.find(|folder| !folder.exists()).expect("the numbers do not run out")
    }
}
