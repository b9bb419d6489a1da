//! Reports for people at a terminal: at most 100 columns, with ANSI colours for the caller to
//! keep or strip.

mod blocks;
mod page;
mod runs;
mod trace;

pub use page::{BAD, BOLD, DIM, GOOD, Page, UNSURE, paint};

use crate::{Document, Status, summary};

pub fn render(document: &Document) -> String {
    let mut page = Page::default();
    blocks::render(&mut page, &document.outline());
    for variants in summary::scenarios(document).into_iter().filter(|_| !document.has_findings()) {
        runs::scenario(&mut page, &variants);
        page.blank();
    }
    let style = match document.status() {
        Status::Passed => GOOD,
        Status::Unproven => UNSURE,
        Status::Failed => BAD,
    };
    page.wrap("", style.bold(), &summary::conclusion(document));
    page.into_text()
}
