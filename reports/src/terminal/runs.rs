//! One scenario's runs: the story, a line for each variant, and what went wrong.

use tipover_vocab::{Verdict, human};

use super::blocks::style_of;
use super::page::{WIDTH, fit};
use super::{BAD, BOLD, DIM, GOOD, Page, UNSURE, paint, trace};
use crate::outline::Tone;
use crate::summary::{self, Variant};
use crate::{Run, Status};

const SPARKLINE: usize = 30;
/// The mark, the gaps, the chart's brackets, `recovery` and `expected`.
const OTHER_COLUMNS_WIDTH: usize = 35;
const LONGEST_NAME: usize = 21;

pub fn scenario(page: &mut Page, variants: &[Variant<'_>]) {
    let first = &variants[0].0[0];
    let seeds = variants[0].describe_seeds();
    let setting = format!("{}, {}, {seeds}", human::seconds(first.duration), first.mode);
    page.line(format!(
        "{}  {}",
        paint(BOLD, fit(&first.scenario, 40).trim_end()),
        paint(DIM, setting)
    ));
    first.description.iter().for_each(|description| page.say(0, description.trim()));
    page.blank();
    if !first.story.is_empty() {
        page.line(paint(
            BOLD,
            format!("  What happened in {}", fit(&first.variant, 70).trim_end()),
        ));
        page.say(2, &first.story.join(" "));
        page.blank();
    }
    table(page, variants);
    for fault in first.faults.iter().filter(|fault| fault.skipped) {
        page.wrap("  ", DIM, &format!("Skipped the fault {}, which has no `at`.", fault.name));
    }
    for run in variants.iter().map(|variant| variant.shown()) {
        run.remarks
            .iter()
            .for_each(|remark| page.wrap("  ", DIM, &format!("In {}: {remark}", run.variant)));
    }
    if variants[0].status() == Status::Passed {
        for (load, statuses) in summary::describe_failed_responses(first) {
            page.wrap("  ", DIM, &format!("In {}: `{load}` failed with {statuses}", first.variant));
        }
    }
    for variant in variants.iter().filter(|variant| variant.status() != Status::Passed) {
        page.blank();
        trouble(page, *variant);
    }
    for each in &first.traces {
        page.blank();
        trace::render(page, &first.variant, each);
    }
}

fn mark(status: Status) -> String {
    match status {
        Status::Passed => paint(GOOD, "✓"),
        Status::Unproven => paint(UNSURE, "?"),
        Status::Failed => paint(BAD, "✗"),
    }
}

fn table(page: &mut Page, variants: &[Variant<'_>]) {
    let names = variants.iter().map(|variant| textwrap::core::display_width(&variant.0[0].variant));
    let width = names.max().unwrap_or(0).clamp("variant".len(), LONGEST_NAME);
    let get_column_width = |heading: &str, get_text: fn(Variant<'_>) -> String| {
        variants.iter().map(|variant| get_text(*variant).len()).fold(heading.len(), usize::max)
    };
    let verdict_width = get_column_width("verdict", |variant| variant.verdicts()[0].0.to_string());
    let impact_width = get_column_width("impact", |variant| variant.format_impact());
    let chart_width =
        (WIDTH - OTHER_COLUMNS_WIDTH - width - verdict_width - impact_width).min(SPARKLINE);
    let chart = fit("goodput [fault]", chart_width + 2);
    page.line(paint(
        DIM,
        format!(
            "    {:width$}  {:verdict_width$}  {:impact_width$}  {chart}  {:8}  expected",
            "variant", "verdict", "impact", "recovery"
        ),
    ));
    let mut shows_degraded = false;
    for &variant in variants {
        let (run, verdict) = (variant.shown(), variant.verdicts()[0].0);
        let [before, during, after] = summary::sparkline(run, chart_width);
        let chart = match during.is_empty() {
            true => format!("{before}  "),
            false => format!("{before}{}{after}", paint(UNSURE, format!("[{during}]"))),
        };
        shows_degraded |= chart.contains(summary::DEGRADED);
        let (mark, name) = (mark(variant.status()), fit(&run.variant, width));
        let verdict = paint(style_of(Tone::of(verdict)), format!("{verdict:verdict_width$}"));
        let impact = variant.format_impact();
        let (recovery, score) = (variant.recovery(), variant.score());
        let (score, more) = score.split_once(", ").map_or((&*score, None), |(a, b)| (a, Some(b)));
        page.line(format!(
            "  {mark} {name}  {verdict}  {impact:impact_width$}  {chart}  {recovery:8}  {score}"
        ));
        let disagreement =
            variant.disagreement().map(|counts| format!("the seeds disagree: {counts}"));
        for note in disagreement.as_deref().into_iter().chain(more) {
            page.wrap(&" ".repeat(width + 6), DIM, note);
        }
    }
    page.blank();
    let seen =
        |verdict: &Verdict| variants.iter().flat_map(|v| v.0).any(|run| run.verdict == *verdict);
    for verdict in Verdict::ALL.iter().filter(|verdict| seen(verdict)) {
        page.wrap("  ", DIM, &format!("{verdict}: {}.", summary::meaning(*verdict)));
    }
    if let Some(legend) = summary::describe_columns(variants) {
        page.wrap("  ", DIM, &legend);
    }
    if shows_degraded {
        page.wrap(
            "  ",
            DIM,
            &format!("{}: most answers are degraded, by a fallback.", summary::DEGRADED),
        );
    }
}

fn trouble(page: &mut Page, variant: Variant<'_>) {
    let run = variant.shown();
    let lead = format!("  {} ", mark(run.status));
    page.wrap(&lead, BOLD, &format!("{}, seed {}", run.variant, run.seed));
    details(page, run);
    let others: Vec<_> = (variant.0.iter())
        .filter(|other| other.status != Status::Passed && other.seed != run.seed)
        .map(|other| other.seed.to_string())
        .collect();
    if !others.is_empty() {
        let more = (others.len() > 12).then(|| format!("{} more", others.len() - 12));
        let seeds = human::list(others.into_iter().take(12).chain(more));
        page.say(4, &format!("Other seeds that did not pass: {seeds}."));
    }
    page.command("    Repeat it: ", &run.repeat);
}

fn details(page: &mut Page, run: &Run) {
    run.problems
        .iter()
        .for_each(|problem| problem.lines().for_each(|line| page.wrap("    ", UNSURE, line)));
    for failed in run.failures() {
        page.wrap("    ", BAD, &failed.get_label());
        page.wrap("      wanted    ", anstyle::Style::new(), &failed.that);
        page.wrap("      measured  ", BOLD, &failed.measured);
    }
    if !run.problems.contains(&run.evidence) {
        page.say(4, &format!("The verdict is {}. {}", run.verdict, run.evidence));
    }
    for (load, statuses) in summary::describe_failed_responses(run) {
        page.say(4, &format!("`{load}` failed with {statuses}"));
    }
    for (service, excerpt) in run.output.iter().filter(|_| run.problems.is_empty()) {
        page.say(4, &format!("The output of `{service}` near the failure:"));
        for line in excerpt.lines() {
            page.wrap("    | ", DIM, line);
        }
    }
    run.logs.iter().for_each(|folder| page.say(4, &format!("All output is in {folder}")));
}
