use std::io;
use std::path::{Path, PathBuf};

use super::{Diagnostic, Diagnostics};

/// The `.toml` files directly in a folder, in order of name. Anything else stands for itself.
pub fn find_files(name: &Path) -> Result<Vec<PathBuf>, Diagnostics> {
    if !name.is_dir() {
        return Ok(vec![name.to_owned()]);
    }
    let label = name.display();
    let entries: io::Result<Vec<_>> =
        name.read_dir().and_then(|dir| dir.map(|e| Ok(e?.path())).collect());
    let mut files =
        entries.map_err(|error| Diagnostic::error(format!("cannot read {label}: {error}")))?;
    // Editors and macOS leave hidden copies beside a file.
    let hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
    files.retain(|path| {
        !hidden(path) && path.extension().is_some_and(|e| e.eq_ignore_ascii_case("toml"))
    });
    files.sort();
    match files.is_empty() {
        true if crate::catalog::find(&name.to_string_lossy()).is_some() => {
            Ok(vec![name.to_owned()])
        }
        true => Err(Diagnostic::error(format!("there is no .toml file in {label}")).into()),
        false => Ok(files),
    }
}
