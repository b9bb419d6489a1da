//! Which runs to make, settled and checked before any starts.

use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;
use tipover_reports::{Document, Part, Run, Status};
use tipover_scenarios::{Diagnostic, Diagnostics, Scenario, ScenarioFile, Usage, find_files};
use tipover_vocab::human;

use crate::play::Terms;
use crate::search::Lab;
use crate::{Choices, Control, report};

const MOST_RUNS: usize = 100_000;

/// Scenarios that have passed every check.
///
/// ```
/// use tipover_harness::{Choices, Control, Plan};
///
/// let plan = Plan::open(&["funnel", "queue-full"], Choices { seeds: Some(2), ..Choices::default() })?;
/// assert_eq!(plan.runs(), 10);
/// assert!(plan.run(&Control::default()).passed);
/// # Ok::<(), tipover_harness::Diagnostics>(())
/// ```
#[derive(Debug)]
pub struct Plan {
    entries: Vec<Entry>,
    choices: Choices,
    warnings: Diagnostics,
}

#[derive(Debug)]
struct Entry {
    scenario: Scenario,
    file: String,
    is_first_of_file: bool,
    /// The variants of its file that are not run, because it reaches a server that is not ours.
    held_back: usize,
}

impl Plan {
    /// Each name is a file, a folder of files, or a scenario of the catalog.
    pub fn open(names: &[impl AsRef<Path>], choices: Choices) -> Result<Plan, Diagnostics> {
        let mut found = Diagnostics::default();
        let files = open_all(names, &mut found);
        let plan = Plan::new(&files, choices).map_err(|errors| found.append(errors));
        found.or(()).map(|()| plan.expect("a plan that fails has errors"))
    }

    /// The same, for files that have been read already.
    pub fn new(files: &[ScenarioFile], mut choices: Choices) -> Result<Plan, Diagnostics> {
        let (entries, mut found) = examine(files, &choices, &choices.usage())?;
        found.clone().or(())?;
        choices.prepare_for(entries.iter().map(|entry| &entry.scenario))?;
        let plan = Plan { entries, choices, warnings: found.clone() };
        let runs = plan.entries.len() * plan.seeds();
        if runs > MOST_RUNS {
            let (runs, most) = (human::number(runs as f64), human::number(MOST_RUNS as f64));
            found.push(Diagnostic::error(format!("that is {runs} runs, and the limit is {most}")));
        }
        found.or(plan)
    }

    /// Every error and warning, and how many variants there are. It starts nothing.
    pub fn check(names: &[impl AsRef<Path>], choices: &Choices) -> (usize, Diagnostics) {
        let mut found = Diagnostics::default();
        let files = open_all(names, &mut found);
        let (entries, more) =
            examine(&files, choices, &Usage::default()).unwrap_or_else(|e| (vec![], e));
        found.append(more);
        (entries.len(), found)
    }

    fn seeds(&self) -> usize {
        self.choices.seeds.unwrap_or(1) as usize
    }

    fn numbers(&self) -> Vec<usize> {
        self.choices.shard.unwrap_or(Part::WHOLE).of(self.entries.len() * self.seeds())
    }

    /// What is likely to waste the runs, such as a live run that is too short for a verdict.
    pub fn get_warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// How many runs it makes.
    pub fn runs(&self) -> usize {
        self.numbers().len()
    }

    /// About how long it takes, if it is live.
    pub fn live_time(&self) -> Option<Duration> {
        let entries = self.numbers().into_iter().map(|number| &self.entries[number / self.seeds()]);
        let each = entries.map(|entry| *entry.scenario.duration + *entry.scenario.warmup);
        let at_once = self.choices.threads().clamp(1, self.runs().max(1));
        self.choices.live.as_ref().map(|_| each.sum::<Duration>() / at_once as u32)
    }

    /// Makes every run.
    pub fn run(&self, control: &Control) -> Document {
        control.expect(self.runs());
        let numbers = self.numbers().into_par_iter().with_max_len(1);
        let runs = self
            .choices
            .on_threads(|| numbers.filter_map(|number| self.run_one(number, control)).collect());
        let shard = self.choices.shard_of(self.entries.iter().map(|entry| &entry.scenario), "run");
        Document { shard, ..Document::new(runs, control.is_interrupted()) }
    }

    fn run_one(&self, number: usize, control: &Control) -> Option<Run> {
        if !control.may_start_run() {
            return None;
        }
        let (entry, nth_seed) = (&self.entries[number / self.seeds()], number % self.seeds());
        let scenario = &entry.scenario;
        let seed = self.choices.seed.unwrap_or(scenario.seed()).wrapping_add(nth_seed as u64);
        let traces = if entry.is_first_of_file && nth_seed == 0 { self.choices.traces } else { 0 };
        let lab = Lab { scenario, choices: &self.choices, seed, control };
        let (trial, logs) = self.choices.play(
            scenario,
            Terms { traces, heeds_stops: true, ..lab.terms() },
            control,
        );
        let mut run = report::judged(&trial, lab, self.choices.repeat(&entry.file, scenario, seed));
        logs.settle(&mut run);
        if entry.held_back > 0 {
            let variants = human::count(entry.held_back, "variant");
            run.remarks.push(format!("Left out {variants}: against a server that Tipover did not start, name each with --variant."));
        }
        // Further seeds that pass are only counted, so that thousands of them stay small.
        if nth_seed == 0 || run.status != Status::Passed {
            report::add_detail(&mut run, trial);
        }
        Some(run)
    }
}

fn open_all(names: &[impl AsRef<Path>], found: &mut Diagnostics) -> Vec<ScenarioFile> {
    let mut files = Vec::new();
    for name in names {
        for path in
            find_files(name.as_ref()).map_err(|errors| found.append(errors)).unwrap_or_default()
        {
            files.extend(ScenarioFile::open(path).map_err(|errors| found.append(errors)));
        }
    }
    files
}

fn examine(
    files: &[ScenarioFile],
    choices: &Choices,
    usage: &Usage,
) -> Result<(Vec<Entry>, Diagnostics), Diagnostics> {
    let overrides = choices.overrides()?;
    let (mut entries, mut found) = (Vec::new(), Diagnostics::default());
    for file in files {
        let variants: Vec<&str> = match choices.variants.is_empty() {
            true => file.variant_names().collect(),
            false => choices.variants.iter().map(String::as_str).collect(),
        };
        let first = entries.len();
        for variant in variants {
            let (scenario, more) = file.examine(variant, &overrides, usage);
            let unasked =
                choices.live.is_some() && choices.variants.is_empty() && variant != Scenario::BASE;
            if unasked && scenario.as_ref().is_some_and(Scenario::reaches_running_server) {
                entries.get_mut(first).into_iter().for_each(|base: &mut Entry| base.held_back += 1);
                continue;
            }
            found.append(more);
            let (file, is_first_of_file) = (file.argument.clone(), entries.len() == first);
            entries.extend(scenario.map(|scenario| Entry {
                scenario,
                file,
                is_first_of_file,
                held_back: 0,
            }));
        }
    }
    Ok((entries, found))
}
