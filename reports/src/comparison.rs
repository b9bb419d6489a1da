//! Two results, side by side.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tipover_vocab::{Mode, Verdict};

use crate::document::is_default;
use crate::outline::{Block, Cell, Tone, header};
use crate::summary::{self, Variant};
use crate::{Document, Finding, Run, Status};

/// A recovery is much longer once it exceeds both of these. The second is a few bins of noise.
const MAX_RECOVERY_FACTOR: f64 = 2.0;
const MAX_RECOVERY_INCREASE_SECONDS: f64 = 5.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// What the two results are called.
    pub before: String,
    pub after: String,
    pub rows: Vec<Compared>,
    /// The earlier result's run for each variant that both have, under the later scenario's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before_runs: Vec<Run>,
}

/// One variant in both results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub scenario: String,
    pub variant: String,
    pub change: Change,
    pub before: Option<Side>,
    pub after: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Same,
    Better,
    /// A worse verdict, a much longer recovery, or an expectation that now fails.
    Worse,
    /// A run in the later result proves nothing.
    Unproven,
    Added,
    /// The later result lacks the variant, or some of its seeds.
    Removed,
}

/// With several seeds, the worst of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub mode: Mode,
    pub verdict: Verdict,
    pub recovery: String,
    /// The longest of any seed, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery_time: Option<f64>,
    /// How many seeds were run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seeds: usize,
    /// Why a run proves nothing, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// By name: whether it held, and what was measured.
    pub expectations: IndexMap<String, (bool, String)>,
}

impl Side {
    fn of(variant: Variant<'_>) -> Side {
        let mut expectations = IndexMap::new();
        for checked in variant
            .0
            .iter()
            .flat_map(|run| &run.expectations)
            .filter(|each| !each.skipped && !each.implicit)
        {
            if expectations.get(&checked.name).is_none_or(|(held, _)| *held && !checked.passed) {
                expectations
                    .insert(checked.name.clone(), (checked.passed, checked.measured.clone()));
            }
        }
        let verdict =
            variant.0.iter().map(|run| run.verdict).max().unwrap_or(Verdict::Inconclusive);
        let unproven = variant.0.iter().find(|run| run.status == Status::Unproven);
        let stopped = variant.0.iter().find(|run| !run.problems.is_empty());
        Side {
            mode: variant.0[0].mode,
            verdict,
            recovery: variant.recovery(),
            recovery_time: variant.0.iter().filter_map(|run| run.recovery_time).reduce(f64::max),
            seeds: variant.0.len(),
            problem: unproven
                .or(stopped)
                .map(|run| run.problems.first().unwrap_or(&run.evidence).clone()),
            expectations,
        }
    }

    fn recovers_much_later_than(&self, other: &Side) -> bool {
        self.recovery_time.zip(other.recovery_time).is_some_and(|(time, other)| {
            time > MAX_RECOVERY_FACTOR * other && time > other + MAX_RECOVERY_INCREASE_SECONDS
        })
    }

    /// Whether an expectation fails here that did not fail in the other.
    fn fails_more_than(&self, other: Option<&Side>) -> bool {
        let failed_there = |name| {
            other.and_then(|other| other.expectations.get(name)).is_some_and(|(held, _)| !held)
        };
        self.expectations.iter().any(|(name, (held, _))| !held && !failed_there(name))
    }
}

fn change(before: Option<&Side>, after: Option<&Side>) -> Change {
    match (before, after) {
        (_, Some(after)) if after.fails_more_than(before) => Change::Worse,
        (Some(before), Some(after))
            if after.verdict > before.verdict || after.recovers_much_later_than(before) =>
        {
            Change::Worse
        }
        (_, Some(after)) if after.problem.is_some() => Change::Unproven,
        (Some(before), Some(after)) if after.seeds < before.seeds => Change::Removed,
        // Trouble that could not be told before is not an improvement.
        (Some(before), Some(after))
            if before.verdict == Verdict::Inconclusive && after.verdict != Verdict::Healthy =>
        {
            if after.verdict == before.verdict {
                Change::Same
            } else {
                Change::Worse
            }
        }
        (Some(before), Some(after))
            if after.verdict < before.verdict
                || before.fails_more_than(Some(after))
                || before.recovers_much_later_than(after) =>
        {
            Change::Better
        }
        (Some(_), Some(_)) => Change::Same,
        (None, _) => Change::Added,
        (_, None) => Change::Removed,
    }
}

impl Comparison {
    /// Pairs variants by name, and by scenario unless each result has only one. There is none
    /// if no variant is in both.
    pub fn of(names: [String; 2], before: &Document, after: &Document) -> Option<Comparison> {
        let sides = [before, after].map(summary::scenarios);
        let by_scenario = sides.iter().any(|scenarios| scenarios.len() > 1);
        let mut pairs: IndexMap<_, (&str, [Option<Variant<'_>>; 2])> = IndexMap::new();
        for (side, scenarios) in sides.iter().enumerate() {
            for &variant in scenarios.iter().flatten() {
                let run = &variant.0[0];
                let pair = pairs
                    .entry((if by_scenario { &*run.scenario } else { "" }, &*run.variant))
                    .or_default();
                (pair.0, pair.1[side]) = (&run.scenario, Some(variant));
            }
        }
        let before_runs: Vec<_> = pairs
            .values()
            .filter_map(|&(scenario, [before, after])| {
                Some(Run { scenario: scenario.to_owned(), ..after.and(before)?.shown().clone() })
            })
            .collect();
        let rows = pairs.into_iter().map(|((_, variant), (scenario, sides))| {
            let [before, after] = sides.map(|side| side.map(Side::of));
            let change = change(before.as_ref(), after.as_ref());
            Compared {
                scenario: scenario.to_owned(),
                variant: variant.to_owned(),
                change,
                before,
                after,
            }
        });
        let [before, after] = names;
        (!before_runs.is_empty()).then(|| Comparison {
            before,
            after,
            rows: rows.collect(),
            before_runs,
        })
    }
}

impl Finding for Comparison {
    fn outline(&self) -> Vec<Block> {
        outline(self)
    }

    fn status(&self) -> Status {
        let statuses = self.rows.iter().map(|row| match row.change {
            Change::Worse | Change::Removed => Status::Failed,
            Change::Unproven => Status::Unproven,
            Change::Same | Change::Better | Change::Added => Status::Passed,
        });
        statuses.max().unwrap_or(Status::Passed)
    }

    fn conclusion(&self) -> String {
        let verdicts = self
            .rows
            .iter()
            .filter_map(|row| Some((row.before.as_ref()?.verdict, row.after.as_ref()?.verdict)));
        let (same, both) =
            (verdicts.clone().filter(|(before, after)| before == after).count(), verdicts.count());
        let failures = [
            (Change::Worse, "Worse in"),
            (Change::Removed, "Runs are missing in"),
            (Change::Unproven, "Nothing is proven in"),
        ];
        let sentences = failures.into_iter().filter_map(|(change, text)| {
            let count = self.rows.iter().filter(|row| row.change == change).count();
            (count > 0).then(|| format!("{text} {}", tipover_vocab::human::count(count, "variant")))
        });
        let worse = sentences
            .reduce(|all, next| format!("{all}. {next}"))
            .unwrap_or("Nothing is worse".to_owned());
        format!("{worse}. {same} of {both} verdicts are the same.")
    }
}

fn outline(comparison: &Comparison) -> Vec<Block> {
    let mut blocks = Vec::new();
    for rows in comparison.rows.chunk_by(|a, b| a.scenario == b.scenario) {
        let title = |name: &str, side: Option<&Side>| {
            side.map_or(name.to_owned(), |side| format!("{name} ({})", side.mode))
        };
        let before = title(&comparison.before, rows.iter().find_map(|row| row.before.as_ref()));
        let after = title(&comparison.after, rows.iter().find_map(|row| row.after.as_ref()));
        let mut table = vec![header(["variant", &before, &after, "change"])];
        for row in rows {
            let sides = [&row.before, &row.after];
            let [before, after] =
                sides.map(|side| side.as_ref().map_or(Tone::Quiet.cell("-"), verdict));
            let change = match row.change {
                Change::Same => Tone::Quiet.cell("same"),
                Change::Better => Tone::Good.cell("better"),
                Change::Worse => Tone::Bad.cell("worse"),
                Change::Unproven => Tone::Unsure.cell("unproven"),
                Change::Added => Tone::Unsure.cell("added"),
                Change::Removed if row.after.is_some() => Tone::Bad.cell("fewer seeds"),
                Change::Removed => Tone::Bad.cell("missing"),
            };
            table.push(vec![Tone::Plain.cell(&row.variant), before, after, change]);
            for name in row.after.iter().flat_map(|side| side.expectations.keys()) {
                let [before, after] = sides.map(|side| {
                    match side.as_ref().and_then(|side| side.expectations.get(name)) {
                        Some((true, measured)) => Tone::Quiet.cell(measured),
                        Some((false, measured)) => Tone::Bad.cell(format!("✗ {measured}")),
                        None => Tone::Quiet.cell("-"),
                    }
                });
                table.push(vec![
                    Tone::Quiet.cell(format!("· {name}")),
                    before,
                    after,
                    Tone::Quiet.cell(""),
                ]);
            }
        }
        blocks.extend([Block::Heading(rows[0].scenario.clone()), Block::Table(table)]);
        for row in rows {
            let problem = row.after.as_ref().and_then(|side| side.problem.as_ref());
            blocks.extend(
                problem.map(|problem| Block::Paragraph(format!("In {}: {problem}", row.variant))),
            );
        }
    }
    blocks
}

fn verdict(side: &Side) -> Cell {
    Tone::of(side.verdict).cell(match side.verdict {
        Verdict::Healthy if side.recovery != "-" => format!("healthy after {}", side.recovery),
        verdict => verdict.to_string(),
    })
}
