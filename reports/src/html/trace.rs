//! A traced request as a waterfall.

use maud::{Html, html};
use tipover_vocab::human;

use crate::{Trace, TraceStep};

const MAX_INDENT_DEPTH: u16 = 6;
/// A longer trace starts collapsed, so that the charts stay near the top of the page.
const MAX_EXPANDED_STEP_COUNT: usize = 12;

/// The step's start and end. They are equal for an instant.
fn get_interval(step: &TraceStep) -> [f64; 2] {
    step.span.unwrap_or([step.after; 2])
}

pub fn render_waterfall(variant: &str, trace: &Trace) -> Html {
    let mut steps: Vec<_> = trace.steps.iter().collect();
    steps.sort_by(|a, b| {
        get_interval(a)[0].total_cmp(&get_interval(b)[0]).then(a.depth.cmp(&b.depth))
    });
    let total_seconds =
        steps.iter().map(|step| get_interval(step)[1]).fold(f64::MIN_POSITIVE, f64::max);
    let to_percent = |seconds: f64| 100.0 * seconds / total_seconds;
    html! {
        details open[steps.len() <= MAX_EXPANDED_STEP_COUNT] {
            summary { (trace.describe(variant)) }
            table.waterfall { @for step in steps {
                @let [start, end] = get_interval(step);
                tr {
                    td.quiet { "+" (human::seconds(start)) }
                    td style={ "padding-left:" (step.depth.min(MAX_INDENT_DEPTH)) "ch" } { b { (step.part) } " " (step.text) }
                    td { div.interval style=(format!("margin-left:{:.2}%;width:{:.2}%", to_percent(start), to_percent(end - start))) {} }
                }
            } }
            @if trace.steps_left_out > 0 { p.quiet { "and " (human::count(trace.steps_left_out as usize, "more step")) } }
        }
    }
}
