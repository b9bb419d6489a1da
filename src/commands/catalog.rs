use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use tipover_reports::terminal::{BOLD, DIM, Page, paint};
use tipover_scenarios::{Scenario, ScenarioFile, Usage, catalog};

use crate::exit::{self, Refusal};

pub fn list() -> Result<(), Refusal> {
    let mut page = Page::default();
    let width = catalog::ENTRIES.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    for topic in catalog::ENTRIES.chunk_by(|a, b| a.topic == b.topic) {
        page.line(paint(BOLD, topic[0].topic));
        for entry in topic {
            let scenario = entry.open()?.resolve(Scenario::BASE, &[], &Usage::default())?;
            let lead = format!("  {:width$}  ", entry.name);
            page.wrap(&lead, Default::default(), &scenario.description.unwrap_or_default());
        }
        page.blank();
    }
    page.line(paint(DIM, "Run one with `tipover run NAME`, or read it with `tipover show NAME`."));
    exit::show(&page.into_text())
}

pub fn show(name: &Path) -> Result<(), Refusal> {
    exit::emit(ScenarioFile::open(name)?.text())
}

pub fn new(name: &Path, live: bool) -> Result<(), Refusal> {
    let (starter, flag) =
        if live { (catalog::LIVE_STARTER, " --live") } else { (catalog::STARTER, "") };
    let has_extension =
        name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    let path = if has_extension { name.to_owned() } else { name.with_added_extension("toml") };
    let shown = path.display().to_string();
    let written = File::create_new(&path).and_then(|mut file| file.write_all(starter.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Refusal::bad_input(format!("{shown} already exists")),
        _ => Refusal::bad_input(format!("cannot write {shown}: {error}")),
    })?;
    let quoted = shlex::try_quote(&shown).unwrap_or_default();
    exit::show(&format!("Wrote {shown}. Run it with: tipover run {quoted}{flag}\n"))
}
