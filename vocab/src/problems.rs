//! What validation finds, addressed by the path of the setting at fault.

use crate::{Period, Share};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    /// The scenario runs, but probably not as its author meant.
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    pub path: Vec<String>,
    pub message: String,
    pub help: Option<String>,
}

impl Problem {
    pub fn help(&mut self, help: impl Into<Option<String>>) {
        self.help = help.into();
    }
}

/// Collects problems. A `key` is a dotted path below the present table; `""` is that table.
#[derive(Debug, Default)]
pub struct Problems {
    prefix: Vec<String>,
    found: Vec<Problem>,
}

impl Problems {
    pub fn error(&mut self, key: &str, message: impl Into<String>) -> &mut Problem {
        self.push(Severity::Error, key, message.into())
    }

    pub fn warn(&mut self, key: &str, message: impl Into<String>) -> &mut Problem {
        self.push(Severity::Warning, key, message.into())
    }

    /// Runs `check` with its keys taken as lying below `path`.
    pub fn within<T>(
        &mut self,
        path: &[impl AsRef<str>],
        check: impl FnOnce(&mut Problems) -> T,
    ) -> T {
        let depth = self.prefix.len();
        self.prefix.extend(path.iter().map(|key| key.as_ref().to_owned()));
        let result = check(self);
        self.prefix.truncate(depth);
        result
    }

    /// Checks the table at `key`, if it is there.
    pub fn inside<T>(
        &mut self,
        key: &str,
        table: &Option<T>,
        check: impl FnOnce(&T, &mut Problems),
    ) {
        if let Some(table) = table {
            self.within(&[key], |problems| check(table, problems));
        }
    }

    /// Refuses a count of zero.
    pub fn at_least_one(&mut self, key: &str, count: impl Into<Option<u32>>) {
        if count.into() == Some(0) {
            self.error(key, format!("`{key}` must be at least 1"));
        }
    }

    /// Refuses a count past a limit.
    pub fn at_most(&mut self, key: &str, count: impl Into<Option<u32>>, limit: u32) {
        if count.into().is_some_and(|count| count > limit) {
            self.error(
                key,
                format!("the limit for `{key}` is {}", crate::human::number(limit.into())),
            );
        }
    }

    /// The path of the present table.
    pub fn path(&self) -> &[String] {
        &self.prefix
    }

    /// Refuses a ramp whose steps do not rise, strictly between nothing and all.
    pub fn rising_steps(&mut self, key: &str, steps: &[Share]) {
        let shares = [0.0].into_iter().chain(steps.iter().map(|step| step.get())).chain([1.0]);
        if !shares.is_sorted_by(|lower, higher| lower < higher) {
            self.error(key, format!("the steps of `{key}` must rise, above 0% and below 100%"));
        }
    }

    /// Refuses a duration of zero.
    pub fn above_zero(&mut self, key: &str, period: impl Into<Option<Period>>) {
        if period.into().is_some_and(|period| period.is_zero()) {
            self.error(key, format!("`{key}` must be above zero"));
        }
    }

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|problem| problem.severity == Severity::Error)
    }

    pub fn into_vec(self) -> Vec<Problem> {
        self.found
    }

    fn push(&mut self, severity: Severity, key: &str, message: String) -> &mut Problem {
        let below = key.split('.').filter(|key| !key.is_empty()).map(str::to_owned);
        let path = self.prefix.iter().cloned().chain(below).collect();
        self.found.push_mut(Problem { severity, path, message, help: None })
    }
}

/// The entry of `known` that `word` is most likely a misspelling of.
pub fn find_nearest<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let normalize = |word: &str| word.trim().to_lowercase().replace(['-', ' '], "_");
    let word = normalize(word);
    let candidates = known.into_iter().filter_map(|entry| {
        let name = entry.as_ref();
        let has_similar_length = name.len().abs_diff(word.len()) <= name.len();
        let distance = has_similar_length.then(|| strsim::osa_distance(&word, &normalize(name)))?;
        (distance <= name.len().max(word.len()).div_ceil(3)).then_some((distance, entry))
    });
    candidates.min_by_key(|(distance, _)| *distance).map(|(_, entry)| entry)
}

/// Advice for a word that is not among `known`: the nearest one, or else all of a few.
pub fn suggest<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let known: Vec<S> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(S::as_ref).collect();
    match (find_nearest(word, &known), known.len()) {
        (Some(name), _) => Some(format!("did you mean `{name}`?")),
        (None, 1..=30) => Some(format!("the choices are `{}`", known.join("`, `"))),
        (None, _) => None,
    }
}
