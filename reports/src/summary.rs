//! What the terminal and Markdown reports both say.

use tipover_metrics::Kind;
use tipover_vocab::{Verdict, human};

use crate::{Document, Impact, Run, Status};

/// The runs of one variant, one for each seed.
#[derive(Clone, Copy)]
pub struct Variant<'a>(pub &'a [Run]);

/// The runs of each scenario, by variant.
pub fn scenarios(document: &Document) -> Vec<Vec<Variant<'_>>> {
    let same_variant = |a: &Run, b: &Run| {
        (&a.scenario, &a.variant) == (&b.scenario, &b.variant) && a.seed < b.seed
    };
    let variants: Vec<_> = document.runs.chunk_by(same_variant).map(Variant).collect();
    let same_scenario = |a: &Variant<'_>, b: &Variant<'_>| {
        a.0[0].scenario == b.0[0].scenario && b.0[0].variant != "base"
    };
    variants.chunk_by(same_scenario).map(<[_]>::to_vec).collect()
}

impl<'a> Variant<'a> {
    /// The first run that did not pass, or else the first.
    pub fn shown(self) -> &'a Run {
        self.0.iter().find(|run| run.status == self.status()).unwrap_or(&self.0[0])
    }

    pub fn status(self) -> Status {
        self.0.iter().map(|run| run.status).max().unwrap_or(Status::Passed)
    }

    pub fn describe_seeds(self) -> String {
        match self.0 {
            [first, .., last] => format!("seeds {} to {}", first.seed, last.seed),
            _ => format!("seed {}", self.0[0].seed),
        }
    }

    /// How many seeds gave each verdict, the commonest first.
    pub fn verdicts(self) -> Vec<(Verdict, usize)> {
        let count = |verdict| (verdict, self.0.iter().filter(|run| run.verdict == verdict).count());
        let mut counts: Vec<_> =
            Verdict::ALL.into_iter().map(count).filter(|(_, n)| *n > 0).collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        counts
    }

    /// "3 healthy and 2 metastable", if the seeds disagree.
    pub fn disagreement(self) -> Option<String> {
        let verdicts = self.verdicts();
        (verdicts.len() > 1)
            .then(|| human::list(verdicts.iter().map(|(verdict, n)| format!("{n} {verdict}"))))
    }

    pub fn recovery(self) -> String {
        let times = || self.0.iter().filter_map(|run| run.recovery_time);
        match times().reduce(f64::min).zip(times().reduce(f64::max)) {
            _ if self.0[0].fault_span().is_none() => "-".to_owned(),
            Some((least, most)) if least == most => human::seconds(most),
            Some((least, most)) => format!("{}-{}", human::seconds(least), human::seconds(most)),
            None => match self.verdicts()[0].0 {
                Verdict::Metastable | Verdict::Oscillating => "never".to_owned(),
                Verdict::Draining => "not yet".to_owned(),
                _ => "-".to_owned(),
            },
        }
    }

    /// The largest effect on callers, in the run that is shown.
    pub fn format_impact(self) -> String {
        let Some(Impact { failed, degraded, slow, failed_messages }) = self.shown().impact else {
            return "-".to_owned();
        };
        let effects =
            [(failed, "failed"), (failed_messages, "dead"), (degraded, "degraded"), (slow, "slow")];
        // A failure matters more than a fallback or a delay, unless those are far more common.
        let largest = effects.iter().map(|(fraction, _)| *fraction).fold(0.0, f64::max);
        match effects
            .into_iter()
            .find(|(fraction, _)| *fraction > 0.0 && *fraction >= largest / 10.0)
        {
            None => "none".to_owned(),
            Some((..0.001, effect)) => format!("<0.1% {effect}"),
            Some((fraction @ 0.999..1.0, effect)) => {
                format!("{}% {effect}", (fraction * 1e3).floor() / 10.0)
            }
            Some((fraction, effect)) => format!("{} {effect}", human::share(fraction)),
        }
    }

    pub fn score(self) -> String {
        if let [run] = self.0 {
            let judged = run.expectations.iter().filter(|each| !each.skipped).count();
            let skipped = run.expectations.len() - judged;
            let skipped = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
            return format!("{}/{judged} held{skipped}", judged - run.failures().count());
        }
        let passed = self.0.iter().filter(|run| run.status == Status::Passed).count();
        format!("{passed}/{} seeds", self.0.len())
    }
}

pub fn meaning(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Healthy => "it recovered, and ends as it would have with no fault",
        Verdict::Draining => "not recovered by the end, but recovering",
        Verdict::Oscillating => "it keeps recovering and relapsing",
        Verdict::Metastable => "the fault is over, and the failure sustains itself",
        Verdict::Overloaded => "it fails even with no fault",
        Verdict::Inconclusive => "the run cannot tell",
    }
}

/// Explains the `impact` and `recovery` columns of a table of `variants`, if any has a fault.
pub fn describe_columns(variants: &[Variant<'_>]) -> Option<String> {
    let runs =
        || variants.iter().flat_map(|variant| variant.0).filter(|run| run.fault_span().is_some());
    let resolution = runs().filter_map(|run| run.recovery_resolution).reduce(f64::max);
    let recovery = resolution.map(|seconds| {
        format!(" recovery: from the end of the last fault, to within {}.", human::seconds(seconds))
    });
    runs().any(|run| run.impact.is_some()).then(|| {
        format!(
            "impact: on requests from the first fault until recovery.{}",
            recovery.unwrap_or_default()
        )
    })
}

/// For each load with failed HTTP responses: its name, and their statuses with a sample body.
pub fn describe_failed_responses(run: &Run) -> Vec<(&str, String)> {
    let describe_load = |rows: &[crate::FailedResponses]| {
        let statuses = rows.iter().map(|row| {
            let sample = row
                .sample_body
                .as_ref()
                .map(|body| format!(" ({})", human::printable(body)))
                .unwrap_or_default();
            format!("{} x {}{sample}", human::number(row.count as f64), row.status)
        });
        statuses.collect::<Vec<_>>().join(", ")
    };
    run.failed_responses
        .chunk_by(|a, b| a.load == b.load)
        .map(|rows| (&*rows[0].load, describe_load(rows)))
        .collect()
}

/// The last line of a report.
pub fn conclusion(document: &Document) -> String {
    let part = document
        .shard
        .as_ref()
        .map(|shard| format!(" This is part {}.", shard.part))
        .unwrap_or_default();
    let is_partial = document.interrupted || !document.problems.is_empty();
    match document.finding() {
        Some(finding) if is_partial => {
            format!("Not finished. So far: {}{part}", finding.conclusion())
        }
        Some(finding) => finding.conclusion() + &part,
        None if document.has_findings() => "The search has no answer.".to_owned(),
        None => of_runs(document) + &part,
    }
}

fn of_runs(document: &Document) -> String {
    let with = |status| document.runs.iter().filter(|run| run.status == status).count();
    let runs = human::count(document.runs.len(), "run");
    if document.passed {
        let held =
            document.runs.iter().flat_map(|run| &run.expectations).filter(|each| !each.skipped);
        return format!("Passed: {} held in {runs}.", human::count(held.count(), "expectation"));
    }
    let counts = [
        (Status::Failed, "failed"),
        (Status::Unproven, "proved nothing"),
        (Status::Passed, "passed"),
    ];
    let counts = counts.iter().filter(|(status, _)| with(*status) > 0);
    let counts = human::list(counts.map(|(status, word)| format!("{} {word}", with(*status))));
    match document.status() {
        _ if document.runs.is_empty() => "Interrupted before any run.".to_owned(),
        _ if document.interrupted => format!("Interrupted: of {runs}, {counts}."),
        Status::Failed => format!("Failed: of {runs}, {counts}."),
        _ => format!("Not proven: of {runs}, {counts}."),
    }
}

/// The goodput before, during and after the faults as block characters, `width` in all.
pub fn sparkline(run: &Run, width: usize) -> [String; 3] {
    let Some(series) = run.series.as_ref().filter(|series| series.points > 0 && series.step > 0.0)
    else {
        return [" ".repeat(width), String::new(), String::new()];
    };
    let cells = |column: Vec<f64>| -> Vec<Option<f64>> {
        let point =
            |cell: usize| (run.duration * cell as f64 / width as f64 / series.step + 1e-9) as usize;
        let points =
            |cell| column.get(point(cell)..point(cell + 1).min(column.len()).max(point(cell) + 1));
        (0..width)
            .map(|cell| points(cell).map(|points| points.iter().sum::<f64>() / points.len() as f64))
            .collect()
    };
    let (goodput, degraded) =
        (cells(series.goodput()), cells(series.total(Kind::Load, &["degraded"])));
    let offered = cells(series.total(Kind::Load, &["rate"]));
    let backlog = cells(series.total(Kind::Service, &["in_system"]));
    // A closed loop offers nothing while all its users wait.
    let has_open_requests = |cell: usize| {
        backlog[cell] > Some(0.0) || offered[cell..].iter().any(|rate| *rate > Some(0.0))
    };
    let top = goodput.iter().flatten().fold(f64::MIN_POSITIVE, |top, cell| top.max(*cell));
    // Goodput above the offered load is a backlog being served, and would make the normal level look low.
    let top = top.min(offered.iter().flatten().fold(f64::MIN_POSITIVE, |top, cell| top.max(*cell)));
    // A burst would otherwise flatten all the rest.
    let top = goodput[0]
        .filter(|first| *first > 0.0 && run.fault_span().is_some())
        .map_or(top, |first| top.min(3.0 * first));
    let block = |cell: usize| match goodput[cell].zip(degraded[cell]) {
        Some((all, degraded)) if degraded > all / 2.0 && all > top / 2.0 => DEGRADED,
        // With no load there is no goodput to miss.
        Some((0.0, _)) if offered[cell] == Some(0.0) && !has_open_requests(cell) => ' ',
        Some((all, _)) => BLOCKS[((all / top * 8.0) as usize).min(7)],
        None => ' ',
    };
    let [start, end] = run.fault_span().map_or([width; 2], |span| {
        let [start, end] = span.map(|time| (time / run.duration * width as f64).round() as usize);
        [start.min(width - 1), end.clamp(start.min(width - 1) + 1, width)]
    });
    [0..start, start..end, end..width].map(|part| part.map(block).collect())
}

/// Stands for goodput that is mostly fallbacks.
pub const DEGRADED: char = '▒';
const BLOCKS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
