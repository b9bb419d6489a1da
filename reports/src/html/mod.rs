//! The report as one file that needs no network. Its words are markup; a script draws its charts.

mod charted;
mod findings;
mod page;
mod runs;
mod trace;

use std::cmp::Reverse;

use maud::{Html, html};
use serde::Serialize;
use tipover_vocab::human;

pub use page::{Asset, page};

use self::charted::{ChartData, ChartedRuns};
use crate::outline::Tone;
use crate::{Document, Hysteresis, Status, assets, summary};

#[derive(Serialize)]
struct Data<'a> {
    runs: Vec<ChartData<'a>>,
    /// The run that the charts show first.
    initial_index: usize,
    hysteresis: Option<&'a Hysteresis>,
}

pub fn html(document: &Document) -> String {
    let mut scenarios = summary::scenarios(document);
    scenarios.sort_by_key(|variants| Reverse(variants.iter().map(|each| each.status()).max()));
    let charted = ChartedRuns::select(&scenarios, document.comparison.as_ref());
    let hysteresis = document
        .hysteresis
        .as_ref()
        .filter(|found| found.collapse_rate.is_some_and(|rate| rate > 0.0));
    let body = html! {
        main {
            header {
                div.brand { "Tipover" }
                // That a search has an answer does not make the answer good news.
                @if document.passed && document.has_findings() && document.comparison.is_none() {
                    h1 { (prose(&summary::conclusion(document))) }
                } @else {
                    h1 class=(class_of(tone_of(document.status()))) {
                        (sign_of(document.status())) " " (prose(&summary::conclusion(document)))
                    }
                }
            }
            @if document.has_findings() {
                section.card { (findings::render(document, hysteresis.is_some())) }
            } @else {
                @for variants in &scenarios { section.card { (runs::scenario(variants, &charted)) } }
            }
            @if !charted.is_empty() {
                section.card #explorer {
                    h2 { "Over time" }
                    noscript { p { "The charts need JavaScript." } }
                    @if charted.omitted_count > 0 {
                        p.quiet { "To keep this file small, " (human::count(charted.omitted_count, "run")) " cannot be charted. The result document has them all." }
                    }
                }
            }
        }
    };
    let title = format!("Tipover: {}", document.runs.first().map_or("report", |run| &run.scenario));
    let data = Data {
        runs: charted.to_chart_data(scenarios.len() > 1),
        initial_index: charted.find_initial_index(),
        hysteresis,
    };
    page(&title, assets!["report.css", "chooser.js", "report.js"], &data, body)
}

/// Our own sentences, in which names stand between backticks.
fn prose(sentences: &str) -> Html {
    html! { @for (index, piece) in sentences.split('`').enumerate() { @if index % 2 == 0 { (piece) } @else { code { (piece) } } } }
}

fn class_of(tone: Tone) -> &'static str {
    ["", "quiet", "good", "unsure", "bad"][tone as usize]
}

fn tone_of(status: Status) -> Tone {
    [Tone::Good, Tone::Unsure, Tone::Bad][status as usize]
}

fn sign_of(status: Status) -> &'static str {
    ["✓", "?", "✗"][status as usize]
}
