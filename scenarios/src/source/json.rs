use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tipover_vocab::Problems;

use super::read::read;
use super::text::Text;
use super::{Diagnostic, Diagnostics, Node};

/// Reads settings from a JSON file, by the rules of scenario files.
pub fn read_json<T: DeserializeOwned>(
    path: &Path,
    check: impl FnOnce(&T, &mut Problems),
) -> Result<T, Diagnostics> {
    let file = Text::open(path, Some(Path::new("")))?;
    let json = serde_json::from_str(&file.content)
        .map_err(|error| Diagnostic::error(format!("{} is not JSON: {error}", file.label)))?;
    read_value(&file.label, &json, check)
}

/// The value is written out as TOML first, so that a mistake has a line to show.
pub fn read_value<T: DeserializeOwned>(
    label: &str,
    json: &serde_json::Value,
    check: impl FnOnce(&T, &mut Problems),
) -> Result<T, Diagnostics> {
    read_text(&as_text(label, json)?, check)
}

/// Reads TOML that is not a scenario by the same rules: the file at this path, unless `text` is given.
pub fn read_toml<T: DeserializeOwned>(
    path: &Path,
    text: Option<&str>,
    check: impl FnOnce(&T, &mut Problems),
) -> Result<T, Diagnostics> {
    let given = text.map(|text| Ok(Text::new(&path.to_string_lossy(), text, None)));
    read_text(&given.unwrap_or_else(|| Text::open(path, Some(Path::new(""))))?, check)
}

fn read_text<T: DeserializeOwned>(
    text: &Arc<Text>,
    check: impl FnOnce(&T, &mut Problems),
) -> Result<T, Diagnostics> {
    let mut tree = Node::parse(text)?;
    let (mut found, mut problems) = (Diagnostics::default(), Problems::default());
    let settings = read::<T>(&mut tree, &[], &mut found).settings;
    let settings = found.clone().or(settings)?.expect("settings that cannot be read have an error");
    check(&settings, &mut problems);
    for problem in problems.into_vec() {
        let place = tree.place_of(&problem.path, false);
        found.push(Diagnostic::of(problem, place));
    }
    found.or(settings)
}

/// A fault's table, fit to show.
pub fn without_credentials(table: &serde_json::Value) -> serde_json::Value {
    let mut tables = serde_json::json!({ "fault": { "given": table } });
    crate::Secrets::default().redact_settings(&mut tables);
    tables["fault"]["given"].take()
}

pub(super) fn as_text(label: &str, json: &serde_json::Value) -> Result<Arc<Text>, Diagnostic> {
    let toml = toml::to_string(json).map_err(|_| {
        Diagnostic::error(format!("{label} must be an object with no `null` in it"))
    })?;
    Ok(Text::new(label, &toml, None))
}
