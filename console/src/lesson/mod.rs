//! A lesson: the learner predicts, pushes the system, and is told what the run's own figures say.

mod progress;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use tipover_harness::day::{Command, Day, DayOptions, Phase, View, resolve_now_window};
use tipover_scenarios::{Diagnostic, Diagnostics, ScenarioFile, catalog, find_files, read_toml};
use tipover_vocab::{Json, Period, Problems};

use progress::Progress;

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../lessons/", $name, ".toml")))),*] };
}

const BUILT_IN: [(&str, &str); 6] = built_in!(
    "two-stable-states",
    "retry-storms",
    "isolation",
    "breakers",
    "fighting-controllers",
    "queues"
);

#[derive(Clone, Debug, Deserialize)]
pub struct Lesson {
    pub title: String,
    pub summary: String,
    /// A catalog name, or a path from the lesson's folder.
    scenario: String,
    pub step: Vec<Step>,
    #[serde(skip)]
    folder: Option<PathBuf>,
}

/// One experiment, on a fresh run.
#[derive(Clone, Debug, Deserialize)]
pub struct Step {
    variant: Option<String>,
    question: String,
    /// What the learner is to do.
    task: String,
    /// The same as commands, each with its `at`.
    moves: Vec<Json>,
    pub until: Period,
    choice: Vec<Choice>,
}

#[derive(Clone, Debug, Deserialize)]
struct Choice {
    text: String,
    /// It came true if this condition held.
    #[serde(rename = "if")]
    condition: String,
    /// Why it did. A metric between braces becomes its figure.
    because: String,
}

/// The teacher's lessons, and then the built-in ones.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Lesson>, Diagnostics> {
    let mut lessons = Vec::new();
    for path in paths {
        let mut files = find_files(path)?;
        files.retain(|file| !path.is_dir() || !is_scenario_file(file));
        if files.is_empty() {
            return Err(
                Diagnostic::error(format!("there is no lesson in {}", path.display())).into()
            );
        }
        for path in files {
            let place = |lesson: &Lesson| Lesson {
                folder: path.parent().map(Path::to_owned),
                ..lesson.clone()
            };
            lessons.push(place(&read_toml(&path, None, |lesson, problems| {
                place(lesson).check(problems)
            })?));
        }
    }
    let built_in =
        BUILT_IN.iter().map(|(name, text)| read_toml(Path::new(name), Some(text), |_, _| {}));
    lessons.into_iter().map(Ok).chain(built_in).collect()
}

/// A lesson's directory may also hold scenarios. A file that cannot be parsed is read as a lesson, for its error.
fn is_scenario_file(path: &Path) -> bool {
    let table =
        std::fs::read_to_string(path).ok().and_then(|text| text.parse::<toml::Table>().ok());
    table.is_some_and(|table| {
        ["title", "scenario", "step"].iter().all(|key| !table.contains_key(*key))
    })
}

/// The pieces of a text, in which every second one stood between braces.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(['{', '}'])
}

/// A condition whose measured value is this figure.
fn reading(figure: &str) -> String {
    if figure.trim() == "verdict" {
        "verdict == healthy".to_owned()
    } else {
        format!("{figure} >= 0")
    }
}

impl Step {
    pub fn commands(&self) -> Result<Vec<(Period, Command)>, serde_json::Error> {
        #[derive(Deserialize)]
        struct Move {
            at: Period,
            #[serde(flatten)]
            rest: Value,
        }
        let read = |table: &Json| {
            let Move { at, rest } = serde_json::from_value(table.0.clone())?;
            Ok((at, serde_json::from_value(rest)?))
        };
        self.moves.iter().map(read).collect()
    }

    fn conditions(&self) -> Vec<String> {
        let figures = self
            .choice
            .iter()
            .flat_map(|choice| pieces(&choice.because).skip(1).step_by(2))
            .map(reading);
        self.choice.iter().map(|choice| choice.condition.clone()).chain(figures).collect()
    }

    pub fn options(&self, mut options: DayOptions) -> DayOptions {
        options.choices.variants = self.variant.iter().cloned().collect();
        DayOptions { conditions: Some(self.conditions()), ..options }
    }

    fn check(
        &self,
        file: &ScenarioFile,
        problems: &mut Problems,
    ) -> Result<(), (&'static str, String)> {
        if self.choice.len() < 2 {
            return Err(("choice", "a step needs at least two choices".to_owned()));
        }
        let day = Day::new(file, self.options(DayOptions::default()), || {})
            .map_err(|errors| ("variant", errors.plainly()))?;
        let moves = self.commands().map_err(|error| ("moves", error.to_string()))?;
        if !moves.iter().map(|(at, _)| *at).chain([self.until]).is_sorted() {
            return Err((
                "moves",
                "the moves must be in order of time, and come before `until`".to_owned(),
            ));
        }
        let scenario =
            day.foresee(&moves, self.until).map_err(|objection| ("moves", objection.message))?;
        for (index, choice) in self.choice.iter().enumerate() {
            let figures = pieces(&choice.because)
                .skip(1)
                .step_by(2)
                .map(|figure| ("because", reading(figure)));
            for (key, condition) in figures.chain([("if", choice.condition.clone())]) {
                if let Err(mistake) = scenario.condition(&resolve_now_window(&condition, &scenario))
                {
                    problems
                        .error(&format!("choice.{index}.{key}"), mistake.message)
                        .help(mistake.help);
                }
            }
        }
        if problems.has_errors() {
            return Ok(());
        }
        let view = self
            .play_moves(file, moves, self.until)
            .map_err(|errors| ("moves", errors.plainly()))?;
        let outcome = self.outcome(&view);
        if outcome["came_true"].is_null() {
            let cause = outcome["lacks"]
                .as_str()
                .or(view.trouble.as_deref())
                .unwrap_or("No time has passed.");
            return Err((
                "choice",
                format!("after this step's own moves, no choice is true at `until`. {cause}"),
            ));
        }
        Ok(())
    }

    /// Makes `moves` as fast as possible, and returns the day as it is judged at `until`.
    fn play_moves(
        &self,
        file: &ScenarioFile,
        moves: Vec<(Period, Command)>,
        until: Period,
    ) -> Result<View, Diagnostics> {
        let (sender, changes) = std::sync::mpsc::channel();
        let mut day =
            Day::new(file, self.options(DayOptions::default()), move || _ = sender.send(()))?;
        day.rehearse(moves, until);
        _ = day.command("", Command::Speed { factor: 1e6 });
        day.start();
        let is_judged =
            |view: &View| view.judged.as_ref().is_some_and(|judged| judged.until == view.now);
        let is_over = |view: &View| {
            view.phase >= Phase::Ended
                || (view.phase == Phase::Paused && (is_judged(view) || view.now == 0.0))
        };
        Ok(changes.iter().map(|()| day.view()).find(is_over).expect("the day holds the sender"))
    }

    /// Which choice came true and why, or else what the run still lacks.
    fn outcome(&self, view: &View) -> Value {
        let result = |condition: &str| {
            view.expectations.iter().find(|each| each.name == condition && !each.skipped)
        };
        let progress = Progress::measure(&self.commands().unwrap_or_default(), self.until, view);
        if let Some(lacks) = progress.describe_what_is_missing(view) {
            return json!({ "lacks": lacks, "other_moves": progress.other_moves });
        }
        let Some(judged) = view
            .judged
            .as_ref()
            .filter(|judged| judged.until == view.now && view.phase != Phase::Running)
        else {
            return Value::Null;
        };
        if !progress.other_moves.is_empty() {
            return json!({ "other_moves": progress.other_moves, "story": judged.story });
        }
        let Some(came_true) = self
            .choice
            .iter()
            .position(|choice| result(&choice.condition).is_some_and(|each| each.passed))
        else {
            return json!({ "lacks": format!("The run does not settle it yet. {}", judged.evidence) });
        };
        let fill = |(index, piece): (usize, &str)| match index % 2 {
            0 => piece.to_owned(),
            _ => result(&reading(piece))
                .map_or("(not measured yet)".to_owned(), |each| each.measured.clone()),
        };
        let because: String =
            pieces(&self.choice[came_true].because).enumerate().map(fill).collect();
        json!({ "came_true": came_true, "because": because, "story": judged.story })
    }
}

impl Lesson {
    pub fn open(&self) -> Result<ScenarioFile, Diagnostics> {
        let beside = self.folder.as_ref().map(|folder| folder.join(&self.scenario));
        match (beside, catalog::find(&self.scenario)) {
            (Some(path), entry) if path.is_file() || entry.is_none() => ScenarioFile::open(path),
            (_, Some(entry)) => entry.open(),
            (_, None) => ScenarioFile::open(&self.scenario),
        }
    }

    fn check(&self, problems: &mut Problems) {
        let file = match self.open() {
            Ok(file) => file,
            Err(errors) => return problems.error("scenario", errors.plainly()).help(None),
        };
        if self.step.is_empty() {
            problems.error("step", "a lesson needs a [[step]]");
        }
        for (index, step) in self.step.iter().enumerate() {
            problems.within(&["step", &index.to_string()], |problems| {
                step.check(&file, problems)
                    .unwrap_or_else(|(key, message)| _ = problems.error(key, message));
            });
        }
    }

    /// What the page shows of it. Nothing gives the answer away before there is a prediction.
    pub fn state(&self, place: (usize, usize), prediction: Option<usize>, view: &View) -> Value {
        let step = &self.step[place.1];
        json!({
            "place": place,
            "steps": self.step.len(),
            "title": self.title,
            "question": step.question,
            "task": step.task,
            "choices": step.choice.iter().map(|choice| &choice.text).collect::<Vec<_>>(),
            "prediction": prediction,
            "outcome": prediction.map(|_| step.outcome(view)),
        })
    }
}

#[cfg(test)]
mod tests;
