//! One scenario's runs: the verdicts, the story, and what went wrong.

use maud::{Html, html};
use tipover_vocab::human;

use super::charted::ChartedRuns;
use super::{class_of, prose, sign_of, tone_of};
use crate::outline::Tone;
use crate::summary::{self, Variant};
use crate::{Run, Status};

const SPARK_POINTS: usize = 110;

pub fn scenario(variants: &[Variant<'_>], charted: &ChartedRuns<'_>) -> Html {
    let first = variants[0].shown();
    html! {
        h2 { (first.scenario) " " small.quiet { (human::seconds(first.duration)) ", " (first.mode) ", " (variants[0].describe_seeds()) } }
        @if let Some(description) = &first.description { p.quiet { (description) } }
        @for variant in variants.iter().filter(|variant| variant.status() != Status::Passed) { (trouble(*variant, charted)) }
        @if !first.story.is_empty() { p.story { b { "In " (first.variant) ": " } (prose(&first.story.join(" "))) } }
        div.wide { table.variants {
            tr { th { "Variant" } th { "Verdict" } th { "Impact" } th { "Recovery" } th { "Goodput, with faults shaded" } th { "Expected" } }
            @for variant in variants { (row(*variant, charted)) }
        } }
        @if let Some(legend) = summary::describe_columns(variants) { p.quiet { (legend) } }
        @for run in variants.iter().map(|variant| variant.shown()) {
            @for (load, statuses) in summary::describe_failed_responses(run) { p.quiet { "In " (run.variant) ": " code { (load) } " failed with " (statuses) } }
            @for remark in &run.remarks { p.quiet { "In " (run.variant) ": " (prose(remark)) } }
        }
        details {
            summary { "Every expectation" }
            @for run in variants.iter().map(|variant| variant.shown()) { (expectations(run)) }
        }
        @for run in variants.iter().flat_map(|variant| variant.0) {
            @for trace in &run.traces { (super::trace::render_waterfall(&run.variant, trace)) }
        }
        @if !first.journal.is_empty() {
            h3 { "Who did what" }
            ol.journal { @for entry in &first.journal {
                li { time { (human::clock(entry.at)) } span { b { (entry.who) } " " (prose(&entry.did)) @if let Some(note) = &entry.note { " " q { (note) } } } }
            } }
        }
    }
}

fn row(variant: Variant<'_>, charted: &ChartedRuns<'_>) -> Html {
    let (run, status) = (variant.shown(), variant.status());
    let verdict = variant.disagreement().unwrap_or_else(|| run.verdict.to_string());
    html! {
        tr {
            td {
                b class=(class_of(tone_of(status))) { (sign_of(status)) } " "
                (charted.link_to(run, &run.variant))
            }
            td { span class={ "verdict " (class_of(Tone::of(run.verdict))) } title=(summary::meaning(run.verdict)) { (verdict) } }
            td { (variant.format_impact()) }
            td { (variant.recovery()) }
            td { (spark(run)) }
            td { (variant.score()) }
        }
    }
}

fn spark(run: &Run) -> Html {
    let goodput = run.series.as_ref().map(|series| series.goodput()).unwrap_or_default();
    let groups = goodput.chunks(goodput.len().div_ceil(SPARK_POINTS).max(1));
    let points: Vec<f64> =
        groups.map(|group| group.iter().copied().fold(f64::MAX, f64::min)).collect();
    let top = points.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let outline: String =
        points.iter().map(|value| format!("V{:.0}h1", 22.0 - 22.0 * value / top)).collect();
    // The series of a halted run ends before its duration, and the rest of the width stays empty.
    let recorded = run.series.as_ref().map_or(0.0, |series| series.points as f64 * series.step);
    let width = points.len().max(1) as f64 * (run.duration / recorded.max(1.0)).max(1.0);
    let to_x = |time: f64| (time / run.duration * width * 10.0).round() / 10.0;
    html! {
        svg.spark viewBox=(format!("0 0 {width:.1} 22")) preserveAspectRatio="none" aria-hidden="true" {
            path class="area ok" d={ "M0 22" (outline) "V22Z" } {}
            @if let Some([start, end]) = run.fault_span().filter(|_| run.duration > 0.0) {
                rect.span x=(to_x(start)) width=(to_x(end - start).max(0.5)) height="22" {}
            }
        }
    }
}

fn trouble(variant: Variant<'_>, charted: &ChartedRuns<'_>) -> Html {
    let run = variant.shown();
    let mut others = variant
        .0
        .iter()
        .filter(|other| other.status != Status::Passed && other.seed != run.seed)
        .peekable();
    html! {
        div.trouble {
            h3 { (sign_of(run.status)) " " (charted.link_to(run, &format!("{}, seed {}", run.variant, run.seed))) }
            ul {
                @for problem in &run.problems { li { (prose(problem)) } }
                @for failed in run.failures() { li { b { (prose(&failed.get_label())) } ": wanted " code { (failed.that) } ", measured " b.bad { (failed.measured) } } }
            }
            @if !run.problems.contains(&run.evidence) { p { "The verdict is " (run.verdict) ". " (prose(&run.evidence)) } }
            @for (service, tail) in &run.output { details { summary { "The output of " code { (service) } " near the failure" } pre { (tail) } } }
            @if others.peek().is_some() {
                p { "Other seeds that did not pass: " @for (index, other) in others.enumerate() { @if index > 0 { ", " } (charted.link_to(other, &other.seed.to_string())) } "." }
            }
            p.quiet { "Repeat it: " code { (run.repeat) } }
        }
    }
}

fn expectations(run: &Run) -> Html {
    html! {
        h3 { (run.variant) }
        div.wide { table { @for each in &run.expectations {
            @let status = if each.skipped { Status::Unproven } else if each.passed { Status::Passed } else { Status::Failed };
            tr { td class=(class_of(tone_of(status))) { (sign_of(status)) } td { (each.name) } td { code { (each.that) } } td { (each.measured) } }
        } } }
    }
}
