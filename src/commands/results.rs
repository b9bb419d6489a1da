use std::path::{Path, PathBuf};

use tipover_reports::{Comparison, Document};

use crate::exit::{Exit, Refusal};
use crate::outputs::{OutputArgs, Outputs};

fn open(path: &Path) -> Result<Document, Refusal> {
    Document::open(path).map_err(Refusal::bad_input)
}

fn write(document: &Document, outputs: &Outputs) -> Result<Exit, Refusal> {
    outputs.write(document)?;
    Ok(document.status().into())
}

pub fn report(
    files: &[PathBuf],
    csv: &Option<PathBuf>,
    outputs: &OutputArgs,
) -> Result<Exit, Refusal> {
    let named = files.iter().map(|file| Ok((file.display().to_string(), open(file)?)));
    let document =
        Document::join(named.collect::<Result<_, Refusal>>()?).map_err(Refusal::bad_input)?;
    if csv.is_some() && document.sweep.is_none() {
        return Err(Refusal::bad_input("--csv is for the result of a sweep"));
    }
    let mut outputs = outputs.prepare()?;
    outputs.add_csv(csv)?;
    write(&document, &outputs)
}

/// Refuses one shard of several, whose comparison would pass without the other shards' runs.
fn open_whole_result(path: &Path) -> Result<Document, Refusal> {
    let document = open(path)?;
    match document.shard.as_ref().filter(|shard| shard.part.count > 1) {
        Some(shard) => Err(Refusal::bad_input(format!(
            "{} is only shard {}: join all the shards with `tipover report --json` first",
            path.display(),
            shard.part
        ))),
        None => Ok(document),
    }
}

pub fn compare(paths: [&Path; 2], outputs: &OutputArgs) -> Result<Exit, Refusal> {
    let (before, after) = (open_whole_result(paths[0])?, open_whole_result(paths[1])?);
    let names = paths.map(|path| path.display().to_string());
    let nothing_shared =
        Refusal::bad_input(format!("{} and {} have no variant in common", names[0], names[1]));
    let comparison = Comparison::of(names, &before, &after).ok_or(nothing_shared)?;
    write(
        &Document { comparison: Some(comparison), ..Document::new(after.runs, after.interrupted) }
            .settled(),
        &outputs.prepare()?,
    )
}
