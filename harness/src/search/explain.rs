//! Explains a run by experiment: it changes one thing at a time, and sees what follows.

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use tipover_metrics::Count;
use tipover_reports::{Cure, Effect, Explanation, Fight, Protection, Suspect};
use tipover_scenarios::{Diagnostic, Diagnostics, Scenario};
use tipover_vocab::{Verdict, human};

use super::contention::Rivals;
use super::cures::{Doctor, Remedy};
use super::knobs::{self, Knob};
use super::run_figures::{RunFigures, compare_runs, describe_cost};
use super::{Abort, Inquiry, Lab, Search};
use crate::play::{Terms, Trial};
use crate::story;

const MOST_EXPERIMENTS: usize = 50;
const LEAST_CONTENTION: f64 = 0.05;
/// Every claim must hold on this many seeds.
const SEED_COUNT: usize = 5;

/// By the changes that make an experiment: its figures on each seed.
type ExperimentResults = IndexMap<Vec<String>, Vec<RunFigures>>;

/// What is worth trying, going by one run as it is.
struct Agenda {
    seed: u64,
    figures: RunFigures,
    story: Vec<String>,
    /// Whether the run is healthy, and no fault hit anything in it.
    is_untested: bool,
    saturated_service: Option<String>,
    /// Each with the changes that take it away.
    suspects: Vec<(String, Vec<String>)>,
    remedies: Vec<Remedy>,
    rivals: Rivals,
    protections: Vec<Knob>,
}

impl Search {
    /// What sustains a failure, what each protection adds, and what mitigates it. In virtual time only.
    pub fn explain(&self) -> Result<Inquiry<'_>, Diagnostics> {
        if self.choices.live.is_some() {
            return Err(Diagnostic::error(
                "`explain` compares runs that differ in one thing only, so it needs virtual time",
            )
            .into());
        }
        Ok(self.inquiry(SEED_COUNT, self.length(), |lab, document| {
            let agendas = map_seeds(lab, |_, lab| lab.run(&[], lab.terms(), Agenda::of))?;
            let original: Vec<RunFigures> = agendas.iter().map(|agenda| agenda.figures).collect();
            let failing_index = original.iter().position(|run| is_failure(run.verdict));
            let index = failing_index.unwrap_or(0);
            let mut experiments = agendas[index].experiments();
            let excess_count = experiments.drain(MOST_EXPERIMENTS.min(experiments.len())..).count();
            lab.control.expect(experiments.len() * SEED_COUNT);
            let experiments: Vec<_> = experiments.into_iter().collect();
            let results: Vec<_> = experiments
                .par_iter()
                .with_max_len(1)
                .map(|changes| run_experiment(lab, changes, &original, index))
                .collect();
            let interrupted =
                results.iter().any(|result| matches!(result, Err(Abort::Interrupted)));
            // A change that cannot be run, or that runs into a limit, tells nothing and is left out.
            let left_out = excess_count + results.iter().filter(|result| result.is_err()).count();
            let results = experiments
                .into_iter()
                .zip(results)
                .filter_map(|(changes, result)| Some((changes, result.ok()?)));
            let explanation =
                agendas[index].build_explanation(self, &original, index, &results.collect());
            document.explanation = Some(Explanation { left_out, ..explanation });
            if interrupted { Err(Abort::Interrupted) } else { Ok(()) }
        }))
    }
}

fn is_failure(verdict: Verdict) -> bool {
    !matches!(verdict, Verdict::Healthy | Verdict::Inconclusive)
}

fn select_seed<'a>(lab: &Lab<'a>, index: usize) -> Lab<'a> {
    Lab { seed: lab.seed.wrapping_add(index as u64), ..*lab }
}

/// Calls `run` with the index of each seed.
fn map_seeds<T: Send>(
    lab: &Lab<'_>,
    run: impl Fn(usize, Lab<'_>) -> Result<T, Abort> + Sync,
) -> Result<Vec<T>, Abort> {
    let results = (0..SEED_COUNT)
        .into_par_iter()
        .with_max_len(1)
        .map(|index| run(index, select_seed(lab, index)));
    // Collecting in two steps makes the error independent of the order in which the threads finish.
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Runs `changes` on every seed, starting with the one at `first_index`.
fn run_experiment(
    lab: &Lab<'_>,
    changes: &[String],
    original: &[RunFigures],
    first_index: usize,
) -> Result<Vec<RunFigures>, Abort> {
    let first_lab = select_seed(lab, first_index);
    let first = first_lab.run(changes, first_lab.terms(), RunFigures::measure)?;
    map_seeds(lab, |index, lab| {
        // One seed that never recovers settles the result, so the others need no longer run.
        let is_settled =
            first.verdict == Verdict::Metastable && original[index].verdict == Verdict::Metastable;
        let terms = Terms { confirms_persistence: !is_settled, ..lab.terms() };
        if index == first_index { Ok(first) } else { lab.run(changes, terms, RunFigures::measure) }
    })
}

impl Agenda {
    fn of(trial: &Trial<'_>) -> Agenda {
        let figures = RunFigures::measure(trial);
        let whole = trial.scenario.phases().whole();
        let mut hits = trial
            .scenario
            .scheduled_faults()
            .map(|(name, _)| trial.played.recording.view(name, whole.clone()).sum(Count::Started));
        let is_untested = figures.verdict == Verdict::Healthy && hits.all(|count| count == 0.0);
        let mut agenda = Agenda {
            seed: trial.seed,
            figures,
            story: trial
                .assessment
                .iter()
                .flat_map(|assessment| story::tell(trial, assessment))
                .collect(),
            is_untested,
            saturated_service: None,
            suspects: vec![],
            remedies: vec![],
            rivals: Rivals::of(trial),
            protections: knobs::all(trial.scenario),
        };
        if is_failure(figures.verdict) {
            let doctor = Doctor { trial };
            agenda.saturated_service =
                doctor.find_saturated_service().map(|(name, _)| name.to_owned());
            agenda.suspects = agenda.suspects(&doctor);
            agenda.remedies = doctor.remedies();
        }
        agenda
    }

    fn suspects(&self, doctor: &Doctor<'_>) -> Vec<(String, Vec<String>)> {
        let (trial, end) = (doctor.trial, doctor.trial.scenario.phases().end());
        let retries: Vec<_> = self
            .protections
            .iter()
            .filter(|knob| knob.key == "retry" && doctor.read(&knob.part, "amplification") > 1.05)
            .collect();
        let still_refuses = |knob: &&Knob| {
            knob.refuses_with.is_some()
                && trial.played.recording.view(&knob.part, end.clone()).sum(Count::Refused) > 0.0
        };
        let knobs = retries.iter().copied().chain(self.protections.iter().filter(still_refuses));
        let queues = doctor.jammed_services().into_iter().map(|(service, workers)| {
            (format!("the long queue of `{service}`"), vec![doctor.short_queue(service, workers)])
        });
        let all_retries = (retries.len() > 1).then(|| {
            (
                "all the retries at once".to_owned(),
                retries.iter().flat_map(|knob| knob.removal.clone()).collect(),
            )
        });
        knobs
            .map(|knob| (knob.name.clone(), knob.removal.clone()))
            .chain(all_retries)
            .chain(queues)
            .collect()
    }

    /// The most telling first.
    fn experiments(&self) -> IndexSet<Vec<String>> {
        let suspects = self.suspects.iter().map(|(_, changes)| changes);
        let removals =
            self.rivals.controllers.iter().chain(&self.protections).map(|knob| &knob.removal);
        suspects
            .chain(self.remedies.iter().map(|remedy| &remedy.changes))
            .chain(removals)
            .filter(|_| !self.is_untested)
            .cloned()
            .collect()
    }

    /// `original` has the unchanged scenario's figures on each seed, and this agenda's at `index`.
    fn build_explanation(
        &self,
        search: &Search,
        original: &[RunFigures],
        index: usize,
        results: &ExperimentResults,
    ) -> Explanation {
        let build_suspect = |(name, changes): &(String, Vec<String>)| {
            let runs = results.get(changes)?;
            let RunFigures { verdict, recovery_time, .. } = *RunFigures::find_worst(runs)?;
            let is_better =
                |verdict| verdict < self.figures.verdict && verdict <= Verdict::Draining;
            let better_seeds = runs.iter().filter(|run| is_better(run.verdict)).count();
            Some(Suspect {
                name: name.clone(),
                verdict,
                recovery_time,
                sustains: is_better(verdict),
                better_seeds,
            })
        };
        // A controller whose removal ends the failure is a mitigation of a kind.
        let stuck = self.protections.iter().filter(|knob| {
            knob.refuses_with.is_some() && self.suspects.iter().any(|(name, _)| *name == knob.name)
        });
        let removals = stuck.enumerate().map(|(index, knob)| Remedy {
            slug: format!("removal-{}", index + 1),
            name: format!("Removing {}", knob.name),
            changes: knob.removal.clone(),
        });
        let build_cure = |remedy: Remedy| {
            let runs = results.get(&remedy.changes)?;
            let RunFigures { verdict, recovery_time, .. } = *RunFigures::find_worst(runs)?;
            let parent = (search.scenario.variant != Scenario::BASE)
                .then(|| format!("extends = \"{}\"\n", search.scenario.variant));
            let variant = format!(
                "[variant.cure-{}]\n{}{}",
                remedy.slug,
                parent.unwrap_or_default(),
                remedy.changes.join("\n")
            );
            Some(Cure {
                name: remedy.name,
                variant,
                verdict,
                recovery_time,
                cost: describe_cost(original, runs),
            })
        };
        let build_protection = |knob: &Knob| {
            let runs = original.iter().zip(results.get(&knob.removal)?);
            let effects: Vec<_> = runs.map(|(with, without)| compare_runs(with, without)).collect();
            let count_same =
                |expected: Effect| effects.iter().filter(|(effect, _)| *effect == expected).count();
            let name = knob.name.clone();
            let (effect, without) = effects[index].clone();
            Some(if count_same(effect) == SEED_COUNT {
                Protection { name, effect, without }
            } else {
                let counts = [(Effect::Helps, "helps"), (Effect::Harms, "does harm")]
                    .into_iter()
                    .filter_map(|(effect, verb)| {
                        let count = count_same(effect);
                        (count > 0).then(|| format!("{verb} on {count}"))
                    });
                Protection {
                    name,
                    effect: Effect::Varies,
                    without: format!("no claim: it {} of {SEED_COUNT} seeds", human::list(counts)),
                }
            })
        };
        Explanation {
            searched: tipover_reports::Searched { seed: self.seed, ..search.searched() },
            verdict: self.figures.verdict,
            seeds: SEED_COUNT,
            failing_seeds: original.iter().filter(|run| is_failure(run.verdict)).count(),
            untested: self.is_untested,
            saturated: self.saturated_service.clone(),
            story: self.story.clone(),
            suspects: self.suspects.iter().filter_map(build_suspect).collect(),
            protections: self.protections.iter().filter_map(build_protection).collect(),
            fights: self.list_conflicts(original, index, results),
            cures: self.remedies.iter().cloned().chain(removals).filter_map(build_cure).collect(),
            experiments: results.len(),
            left_out: 0,
            hops: results.values().flatten().chain(original).map(|run| run.hops).sum(),
        }
    }

    /// The pairs of controllers that conflict on every seed, with their figures on the seed at `index`.
    fn list_conflicts(
        &self,
        original: &[RunFigures],
        index: usize,
        results: &ExperimentResults,
    ) -> Vec<Fight> {
        let list_for_seed = |index: usize| {
            let controllers = self.rivals.controllers.iter();
            let rates: Vec<_> =
                controllers.map(|knob| Some(results.get(&knob.removal)?[index].ok_rate)).collect();
            let mut conflicts = self.rivals.fights(original[index].ok_rate, &rates);
            conflicts.retain(|conflict| conflict.contention >= LEAST_CONTENTION);
            conflicts
        };
        let by_seed: Vec<_> = (0..SEED_COUNT).map(list_for_seed).collect();
        let is_confirmed = |conflict: &&Fight| {
            by_seed.iter().all(|others| others.iter().any(|other| other.pair == conflict.pair))
        };
        by_seed[index].iter().filter(is_confirmed).cloned().collect()
    }
}
