//! What everyone at the console is looking at: the menu, a day, or a lesson's day.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tipover_clock::Stopwatch;
use tipover_harness::Choices;
use tipover_harness::day::{Command, Day, DayOptions, Objection, Phase, Record, View};
use tipover_scenarios::{Diagnostics, Scenario, ScenarioFile, Usage, catalog};
use tokio::sync::Notify;

use crate::Config;
use crate::lesson::{self, Lesson};

/// A page that has the newest state is answered after this long all the same, so that it notices silence.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// What a page may open. It can name nothing but what it was offered.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wish {
    /// With neither this nor a lesson, the console's own file or else the menu.
    scenario: Option<String>,
    variant: Option<String>,
    /// A lesson and its step, counting from 0.
    lesson: Option<(usize, usize)>,
    /// The lesson makes its own moves.
    show: bool,
}

struct Open {
    day: Day,
    wish: Wish,
    prediction: Option<usize>,
    /// The last attempt to save it that has been reported.
    reported_record: Option<Arc<Record>>,
}

#[derive(Default)]
struct Changes {
    version: AtomicU64,
    waiting: Notify,
}

impl Changes {
    fn announce(&self) {
        self.version.fetch_add(1, Relaxed);
        self.waiting.notify_waiters();
    }
}

#[derive(Serialize)]
struct State<'a> {
    version: u64,
    /// Goes up whenever another day opens.
    edition: u64,
    /// In milliseconds. A page sets the deadline of each request by it.
    uptime: u128,
    /// The console is about to exit, and this state is its last.
    is_closed: bool,
    scenario: Option<&'a str>,
    day: Option<&'a View>,
    lesson: Option<Value>,
}

pub struct Room {
    file: Option<ScenarioFile>,
    lessons: Vec<Lesson>,
    options: DayOptions,
    open: RefCell<Option<Open>>,
    edition: Cell<u64>,
    changes: Arc<Changes>,
    uptime: Stopwatch,
    is_closing: Cell<bool>,
}

impl Room {
    pub fn new(config: Config) -> Result<Room, Diagnostics> {
        let has_lessons = config.file.is_none() && config.choices.live.is_none();
        let room = Room {
            file: config.file.map(ScenarioFile::open).transpose()?,
            lessons: if has_lessons { lesson::load(&config.lessons)? } else { Vec::new() },
            options: DayOptions {
                choices: config.choices,
                folder: config.folder,
                conditions: None,
            },
            open: RefCell::default(),
            edition: Cell::new(0),
            changes: Arc::default(),
            uptime: Stopwatch::start(),
            is_closing: Cell::new(false),
        };
        let day =
            room.file.as_ref().map(|file| room.day(file, room.options.clone())).transpose()?;
        room.open.replace(day.map(|day| Open {
            day,
            wish: Wish::default(),
            prediction: None,
            reported_record: None,
        }));
        Ok(room)
    }

    fn day(&self, file: &ScenarioFile, options: DayOptions) -> Result<Day, Diagnostics> {
        let changes = self.changes.clone();
        Day::new(file, options, move || changes.announce())
    }

    pub fn begin(&self) {
        self.open.borrow_mut().iter_mut().for_each(|open| open.day.start());
    }

    /// There is none if the console was given a file.
    pub fn menu(&self) -> Option<Value> {
        let entry = |entry: &catalog::Entry| {
            let scenario =
                entry.open().and_then(|file| file.resolve(Scenario::BASE, &[], &Usage::default()));
            json!({ "topic": entry.topic, "name": entry.name, "description": scenario.ok().and_then(|scenario| scenario.description) })
        };
        let lessons: Vec<_> = self
            .lessons
            .iter()
            .map(|lesson| json!({ "title": lesson.title, "summary": lesson.summary }))
            .collect();
        self.file.is_none().then(|| json!({ "lessons": lessons, "catalog": catalog::ENTRIES.iter().map(entry).collect::<Value>() }))
    }

    pub fn open(&self, wish: Wish) -> Result<(), Objection> {
        let is_live = self.options.choices.live.is_some();
        match self.open.borrow().as_ref().map(|open| open.day.phase()) {
            _ if self.is_closing.get() => return Err(Objection::new("", "the console is closing")),
            Some(Phase::Ending) => return Err(Objection::new("", "the day is still being saved")),
            Some(Phase::Starting | Phase::Running) if is_live => {
                return Err(Objection::new("", "end this live day first"));
            }
            _ => {}
        }
        let day = self.day_for(&wish)?;
        let old = self.open.take();
        let prediction =
            old.and_then(|old| old.prediction.filter(|_| old.wish.lesson == wish.lesson));
        self.open.replace(day.map(|day| Open { day, wish, prediction, reported_record: None }));
        self.edition.update(|edition| edition + 1);
        self.begin();
        self.changes.announce();
        Ok(())
    }

    fn day_for(&self, wish: &Wish) -> Result<Option<Day>, Objection> {
        let unknown = || Objection::new("", "there is no such scenario or lesson");
        let mut options = self.options.clone();
        if let Some((lesson, step)) = wish.lesson {
            let lesson = self
                .lessons
                .get(lesson)
                .filter(|lesson| step < lesson.step.len())
                .ok_or_else(unknown)?;
            let (file, step) = (lesson.open()?, &lesson.step[step]);
            let day = self.day(&file, step.options(options))?;
            if wish.show {
                day.rehearse(step.commands().unwrap_or_default(), step.until);
            }
            return Ok(Some(day));
        }
        options.choices = Choices {
            variants: wish
                .variant
                .clone()
                .map_or(options.choices.variants.clone(), |name| vec![name]),
            ..options.choices
        };
        Ok(match (&self.file, &wish.scenario) {
            (Some(file), _) => Some(self.day(file, options)?),
            (None, Some(name)) => {
                Some(self.day(&catalog::find(name).ok_or_else(unknown)?.open()?, options)?)
            }
            (None, None) => None,
        })
    }

    pub fn command(&self, who: &str, command: Command) -> Result<(), Objection> {
        self.open
            .borrow()
            .as_ref()
            .ok_or(Objection::new("", "no scenario is open"))?
            .day
            .command(who, command)
    }

    pub fn predict(&self, choice: usize) -> Result<(), Objection> {
        self.open
            .borrow_mut()
            .as_mut()
            .ok_or(Objection::new("", "no lesson is open"))?
            .prediction = Some(choice);
        self.changes.announce();
        Ok(())
    }

    /// All that a page shows, once that is newer than the version which it has. A page asks again
    /// only when it is ready, so a slow one just sees fewer versions.
    pub async fn state_after(&self, known: Option<u64>) -> String {
        let changed = self.changes.waiting.notified();
        if known == Some(self.changes.version.load(Relaxed)) {
            tipover_clock::timeout(HEARTBEAT_INTERVAL, changed).await;
        }
        let (version, open) = (self.changes.version.load(Relaxed), self.open.borrow());
        let view = open.as_ref().map(|open| open.day.view());
        let lesson = open.as_ref().zip(view.as_ref()).and_then(|(open, view)| {
            let (lesson, step) = open.wish.lesson?;
            Some(self.lessons[lesson].state((lesson, step), open.prediction, view))
        });
        let scenario = open.as_ref().and_then(|open| open.wish.scenario.as_deref());
        let state = State {
            version,
            edition: self.edition.get(),
            uptime: self.get_uptime().as_millis(),
            is_closed: self.is_closed(),
            scenario,
            day: view.as_ref(),
            lesson,
        };
        serde_json::to_string(&state).expect("it has only text keys")
    }

    pub fn file(&self, name: &str) -> Option<String> {
        self.open.borrow().as_ref()?.day.record()?.file(name)
    }

    /// The day's record, once after each attempt to save it.
    pub fn new_record(&self) -> Option<Arc<Record>> {
        let mut open = self.open.borrow_mut();
        let open = open.as_mut()?;
        let record = open.day.record()?;
        let previous = open.reported_record.replace(record.clone());
        previous.is_none_or(|previous| !Arc::ptr_eq(&previous, &record)).then_some(record)
    }

    pub fn get_uptime(&self) -> Duration {
        self.uptime.elapsed()
    }

    /// Ends the day and saves it. A lesson is not saved.
    pub fn start_closing(&self) {
        self.is_closing.set(true);
        if let Some(open) = self.open.borrow().as_ref().filter(|open| open.wish.lesson.is_none()) {
            open.day.interrupt();
        }
        self.changes.announce();
    }

    /// Whether closing has begun, and nothing is left to save.
    pub fn is_closed(&self) -> bool {
        let is_finished =
            |open: &Open| open.wish.lesson.is_some() || open.day.phase() >= Phase::Ended;
        self.is_closing.get() && self.open.borrow().as_ref().is_none_or(is_finished)
    }
}
