//! Reads result documents back.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

use crate::{Document, Run};

const LARGEST: u64 = 1 << 30;
const MOST_POINTS: usize = 100_000;

impl Document {
    /// The error is a sentence that names the file.
    pub fn open(path: &Path) -> Result<Document, String> {
        let label = path.display();
        let text = File::open(path).and_then(|file| match file.metadata()?.len() {
            ..=LARGEST => io::read_to_string(file.take(LARGEST)),
            _ => Err(io::Error::other("it is larger than the limit of 1 GiB")),
        });
        let text = text.map_err(|error| format!("cannot read {label}: {error}"))?;
        Document::parse(&text).map_err(|error| format!("{label} {error}"))
    }

    pub fn parse(text: &str) -> Result<Document, String> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        let foreign = |error| format!("is not a result document of Tipover: {error}");
        let Versioned { format } = serde_json::from_str(text).map_err(foreign)?;
        if format != Document::FORMAT {
            return Err(format!(
                "has format {format}, and this version reads format {}",
                Document::FORMAT
            ));
        }
        let document: Document = serde_json::from_str(text).map_err(foreign)?;
        match document.runs.iter().position(|run| !is_whole(run)) {
            Some(index) => {
                Err(format!("is damaged: the series of run {} do not fit together", index + 1))
            }
            None => Ok(document),
        }
    }
}

fn is_whole(run: &Run) -> bool {
    run.series.as_ref().is_none_or(|series| {
        let mut columns = series.parts.values().flat_map(|part| part.columns.values());
        let covers = series.step >= 1e-3 && (0.0..=1e9).contains(&run.duration);
        covers
            && series.points <= MOST_POINTS
            && columns.all(|column| column.len() == series.points)
    })
}
