//! Selects the runs that the report charts, within a size limit.

use std::cmp::Reverse;

use indexmap::IndexMap;
use maud::{Html, html};
use serde::Serialize;

use crate::comparison::Change;
use crate::summary::Variant;
use crate::{Comparison, Event, FaultReport, Run, Series, Status};

/// Runs are charted until their series have this many values, which is about 4 MB.
const MAX_VALUE_COUNT: usize = 800_000;

/// What the charts need of a run.
#[derive(Serialize)]
pub struct ChartData<'a> {
    label: String,
    variant: &'a str,
    passed: bool,
    /// In a comparison, the same variant in the earlier result.
    overlay_index: Option<usize>,
    story: &'a [String],
    series: &'a Series,
    faults: &'a [FaultReport],
    events: &'a [Event],
    observed: IndexMap<&'a str, String>,
}

/// From the last to be omitted to the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    Failure,
    Pass,
    FurtherFailedSeed,
}

struct Entry<'a> {
    run: &'a Run,
    series: &'a Series,
    priority: Priority,
    /// The name of the earlier result, if the run is from that.
    source: Option<&'a str>,
    has_several_seeds: bool,
}

pub struct ChartedRuns<'a> {
    entries: Vec<Entry<'a>>,
    pub omitted_count: usize,
}

impl<'a> ChartedRuns<'a> {
    /// Each variant's representative run, its counterpart in a comparison, and its other failed seeds.
    pub fn select(scenarios: &[Vec<Variant<'a>>], comparison: Option<&'a Comparison>) -> Self {
        let mut entries = Vec::new();
        for variant in scenarios.iter().flatten() {
            let shown = variant.shown();
            let key = (&shown.scenario, &shown.variant);
            let is_failure = comparison.map_or(shown.status != Status::Passed, |comparison| {
                let mut rows = comparison.rows.iter();
                rows.any(|row| (&row.scenario, &row.variant) == key && row.change == Change::Worse)
            });
            let priority = if is_failure { Priority::Failure } else { Priority::Pass };
            let mut add_run = |run: &'a Run, priority, source| {
                let has_several_seeds = variant.0.len() > 1;
                let to_entry = |series| Entry { run, series, priority, source, has_several_seeds };
                entries.extend(run.series.as_ref().map(to_entry));
            };
            add_run(shown, priority, None);
            if let Some(comparison) = comparison
                && let Some(before) =
                    comparison.before_runs.iter().find(|run| (&run.scenario, &run.variant) == key)
            {
                add_run(before, priority, Some(&*comparison.before));
            }
            for run in variant.0 {
                if run.status != Status::Passed && run.seed != shown.seed {
                    add_run(run, Priority::FurtherFailedSeed, None);
                }
            }
        }
        ChartedRuns::apply_size_limit(entries)
    }

    fn apply_size_limit(entries: Vec<Entry<'a>>) -> Self {
        let entry_count = entries.len();
        let mut ranked: Vec<_> = entries.into_iter().enumerate().collect();
        ranked.sort_by_key(|(_, entry)| entry.priority);
        let mut value_count = 0;
        ranked.retain(|(_, Entry { run, series, .. })| {
            let column_count: usize = series.parts.values().map(|part| part.columns.len()).sum();
            let size = series.points * column_count + 20 * run.events.len();
            let fits = value_count == 0 || value_count + size <= MAX_VALUE_COUNT;
            value_count += if fits { size } else { 0 };
            fits
        });
        ranked.sort_by_key(|(index, _)| *index);
        let omitted_count = entry_count - ranked.len();
        ChartedRuns { entries: ranked.into_iter().map(|(_, entry)| entry).collect(), omitted_count }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The first failure, or else the first run.
    pub fn find_initial_index(&self) -> usize {
        let failures = self.entries.iter().enumerate();
        failures
            .filter(|(_, entry)| entry.priority == Priority::Failure && entry.source.is_none())
            .min_by_key(|(_, entry)| Reverse(entry.run.status))
            .map_or(0, |(index, _)| index)
    }

    /// `text`, as a link to the charts of `run` if it has any.
    pub fn link_to(&self, run: &Run, text: &str) -> Html {
        html! {
            @match self.entries.iter().position(|entry| std::ptr::eq(entry.run, run)) {
                Some(index) => a href="#explorer" data-run=(index) { (text) },
                None => (text),
            }
        }
    }

    pub fn to_chart_data(&self, includes_scenario: bool) -> Vec<ChartData<'a>> {
        let to_data = |&Entry { run, series, priority, source, has_several_seeds }: &Entry<'a>| {
            let loads = run.settings["load"].as_object().into_iter().flatten();
            let observed = loads.filter_map(|(name, load)| {
                Some((&**name, tipover_vocab::close_arrows(load["observe"].as_str()?)))
            });
            let label_parts = [
                source.map(str::to_owned),
                includes_scenario.then(|| run.scenario.clone()),
                Some(run.variant.clone()),
                has_several_seeds.then(|| format!("seed {}", run.seed)),
            ];
            let label = label_parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            let is_counterpart = |other: &Entry<'_>| {
                other.source.is_some()
                    && (&other.run.scenario, &other.run.variant) == (&run.scenario, &run.variant)
            };
            ChartData {
                label: format!("{label} ({})", run.verdict),
                variant: source.unwrap_or(&run.variant),
                passed: priority == Priority::Pass,
                overlay_index: self
                    .entries
                    .iter()
                    .position(is_counterpart)
                    .filter(|_| source.is_none()),
                story: &run.story,
                series,
                faults: &run.faults,
                events: &run.events,
                observed: observed.collect(),
            }
        };
        self.entries.iter().map(to_data).collect()
    }
}
