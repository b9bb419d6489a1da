//! Where reports go. Each place is tried before the work starts, and written whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::Args;
use tempfile::NamedTempFile;
use tipover_reports::{Document, Sweep, html, junit, markdown, terminal};

use crate::exit::{self, Refusal};

#[derive(Args)]
#[command(next_help_heading = "Reports (PATH may be - for standard output)")]
pub struct OutputArgs {
    /// Write the result document
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// Write JUnit XML, with a case for each expectation
    #[arg(long, value_name = "PATH")]
    junit: Option<PathBuf>,
    /// Write a Markdown summary
    #[arg(long, value_name = "PATH")]
    markdown: Option<PathBuf>,
    /// Write a report with charts, as one file that needs no network
    #[arg(long, value_name = "PATH")]
    html: Option<PathBuf>,
}

pub type Render = fn(&Document) -> String;

#[derive(Default)]
pub struct Outputs {
    files: Vec<(PathBuf, Render)>,
    /// What goes to standard output in place of the terminal report.
    piped: Option<Render>,
}

impl OutputArgs {
    pub fn prepare(&self) -> Result<Outputs, Refusal> {
        let mut outputs = Outputs::default();
        outputs.add("--json", &self.json, Document::to_json)?;
        outputs.add("--junit", &self.junit, junit)?;
        outputs.add("--markdown", &self.markdown, markdown)?;
        outputs.add("--html", &self.html, html)?;
        Ok(outputs)
    }
}

impl Outputs {
    pub fn add_csv(&mut self, path: &Option<PathBuf>) -> Result<(), Refusal> {
        self.add("--csv", path, |document| {
            document.sweep.as_ref().map(Sweep::to_csv).unwrap_or_default()
        })
    }

    fn add(&mut self, flag: &str, path: &Option<PathBuf>, render: Render) -> Result<(), Refusal> {
        let Some(path) = path else { return Ok(()) };
        let refuse =
            |why: &str| Err(Refusal::bad_input(format!("{flag} {}: {why}", path.display())));
        if path.as_os_str() == "-" {
            return self
                .piped
                .replace(render)
                .map_or(Ok(()), |_| refuse("only one report can go to standard output"));
        }
        let place = resolved(path);
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return refuse(&format!("that names a scenario; {flag} takes the path of the report"));
        } else if place.is_dir() {
            return refuse("that is a folder");
        } else if !is_device(&place) && self.files.iter().any(|(other, _)| *other == place) {
            return refuse("another report goes there too");
        } else if let Some(Err(error)) =
            (!is_device(&place)).then(|| draft_beside(&place, &"\n".repeat(4096)))
        {
            return refuse(&format!("cannot write there: {}", error.kind()));
        }
        self.files.push((place, render));
        Ok(())
    }

    /// Writes all that it can, and then reports the first failure.
    pub fn write(&self, document: &Document) -> Result<(), Refusal> {
        let saved: Vec<_> =
            self.files.iter().map(|(path, render)| save(path, &render(document))).collect();
        match self.piped {
            Some(render) => exit::emit(&render(document))?,
            None => exit::show(&terminal::render(document))?,
        }
        saved.into_iter().collect()
    }
}

/// Follows links, so that a rename replaces the file and not the link to it.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// A pipe or a device is written to, not replaced.
fn is_device(path: &Path) -> bool {
    path.exists() && !path.is_file()
}

/// A hidden file that holds this text, on the disk and not only in its cache.
fn draft_beside(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let permissions =
        fs::metadata(path).map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let folder = path.parent().unwrap_or(Path::new("."));
    let draft =
        tempfile::Builder::new().prefix(".tipover").permissions(permissions).tempfile_in(folder)?;
    draft.as_file().write_all(text.as_bytes())?;
    draft.as_file().sync_data().map(|()| draft)
}

pub fn save(path: &Path, text: &str) -> Result<(), Refusal> {
    let write = || {
        if is_device(path) {
            return File::options().write(true).open(path)?.write_all(text.as_bytes());
        }
        draft_beside(path, text)?.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| Refusal::broken(format!("cannot write {}: {error}", path.display())))
}
