//! Questions that take many runs. Each run is the scenario with a few settings changed.

mod axis;
pub(crate) mod contention;
mod cures;
pub(crate) mod examiner;
mod explain;
pub(crate) mod hysteresis;
pub(crate) mod knobs;
mod lab;
mod run_figures;
mod sweep;
mod tip;

use std::path::Path;
use std::time::Duration;

use tipover_reports::{Document, Searched};
use tipover_scenarios::{Diagnostic, Diagnostics, Scenario, ScenarioFile, Usage};

pub(crate) use lab::{Abort, Lab};

use crate::{Choices, Control};

/// One variant of one scenario, to ask questions about.
///
/// ```
/// use tipover_harness::{Choices, Control, ScenarioFile, Search};
///
/// let text = "duration = '20s'\nload.users = { to = 'api', rate = 5 }\nservice.api = { workers = 1, work = '50ms' }";
/// let search = Search::new(&ScenarioFile::parse("api.toml", text)?, Choices::default())?;
/// let found = search.hysteresis()?.answer(&Control::default()).hysteresis.unwrap();
/// assert!((19.0..21.0).contains(&found.collapse_rate.unwrap()));
/// # Ok::<(), tipover_harness::Diagnostics>(())
/// ```
#[derive(Debug)]
pub struct Search {
    scenario: Scenario,
    choices: Choices,
}

/// A question that has passed its checks.
pub struct Inquiry<'a> {
    /// About how many runs it takes.
    pub runs: usize,
    /// About how long, if they are live.
    pub live_time: Option<Duration>,
    search: &'a Search,
    work: Box<Work<'a>>,
}

type Work<'a> = dyn FnOnce(&Lab<'_>, &mut Document) -> Result<(), Abort> + Send + 'a;

impl Search {
    /// The base, unless the choices name a variant.
    pub fn open(name: impl AsRef<Path>, choices: Choices) -> Result<Search, Diagnostics> {
        Search::new(&ScenarioFile::open(name)?, choices)
    }

    /// The same, for a file that has been read already.
    pub fn new(file: &ScenarioFile, mut choices: Choices) -> Result<Search, Diagnostics> {
        let variant = choices.one_variant()?;
        let mut overrides = choices.overrides()?;
        overrides.push(tipover_scenarios::Override::parse("a search", "expect=false")?);
        let scenario =
            file.resolve(variant, &overrides, &Usage { is_exploring: true, ..choices.usage() })?;
        if choices.live.is_some() && scenario.reaches_running_server() {
            let message = "a search overloads its target again and again, so it runs only against services with a `command`";
            return Err(Diagnostic::error(message).into());
        }
        choices.prepare_for([&scenario].into_iter())?;
        Ok(Search { scenario, choices })
    }

    fn seed(&self) -> u64 {
        self.choices.seed.unwrap_or(self.scenario.seed())
    }

    fn seeds(&self) -> impl Iterator<Item = u64> {
        (0..self.choices.seeds.unwrap_or(1)).map(|nth| self.seed().wrapping_add(nth.into()))
    }

    fn searched(&self) -> Searched {
        let Scenario { name, variant, .. } = &self.scenario;
        Searched {
            scenario: name.clone(),
            variant: variant.clone(),
            mode: self.choices.mode(),
            seed: self.seed(),
        }
    }

    /// `live_time` is what it would take in one thread.
    fn inquiry<'a>(
        &'a self,
        runs: usize,
        live_time: Duration,
        work: impl FnOnce(&Lab<'_>, &mut Document) -> Result<(), Abort> + Send + 'a,
    ) -> Inquiry<'a> {
        Inquiry {
            runs,
            live_time: self.choices.live.as_ref().map(|_| live_time),
            search: self,
            work: Box::new(work),
        }
    }

    fn length(&self) -> Duration {
        *self.scenario.duration + *self.scenario.warmup
    }
}

impl Inquiry<'_> {
    /// If it is cut short, the document has what was found until then.
    pub fn answer(self, control: &Control) -> Document {
        let Search { scenario, choices } = self.search;
        let (lab, mut document) = (
            Lab { scenario, choices, seed: self.search.seed(), control },
            Document::new(vec![], false),
        );
        control.expect(self.runs);
        match choices.on_threads(|| (self.work)(&lab, &mut document)) {
            Ok(()) | Err(Abort::Interrupted) => {}
            Err(abort) => {
                document.stopped = matches!(abort, Abort::Stopped(_));
                document.problems.push(abort.to_string());
            }
        }
        document.interrupted = control.is_interrupted();
        document.settled()
    }
}
