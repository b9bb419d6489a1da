use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tipover_vocab::suggest;

use super::{Diagnostic, Node};
use crate::{Secrets, catalog, limits};

/// A text that settings were read from.
#[derive(Debug)]
pub struct Text {
    /// How messages refer to it.
    pub label: String,
    pub content: String,
    /// The file, if it is one.
    pub path: Option<PathBuf>,
    secrets: OnceLock<Secrets>,
}

impl Text {
    pub fn new(label: &str, content: &str, path: Option<PathBuf>) -> Arc<Text> {
        let content = content.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Arc::new(Text { label: label.to_owned(), content, path, secrets: OnceLock::new() })
    }

    /// Reads the file at `folder/name` or, if there is none, the catalog's scenario of that name.
    pub fn open(name: &Path, folder: Option<&Path>) -> Result<Arc<Text>, Diagnostic> {
        let word = name.to_string_lossy();
        let path = folder.map(|folder| folder.join(name));
        match (path, catalog::find(&word)) {
            (Some(path), entry) if path.exists() && !(path.is_dir() && entry.is_some()) => {
                let label = path.display().to_string();
                let content = read(&path).map_err(|error| {
                    let reason = match error.kind() {
                        io::ErrorKind::InvalidData => {
                            "it is not UTF-8 text; save it as UTF-8".to_owned()
                        }
                        _ => error.to_string(),
                    };
                    Diagnostic::error(format!("cannot read {label}: {reason}"))
                })?;
                Ok(Text::new(&label, &content, Some(path)))
            }
            (_, Some(entry)) => Ok(Text::new(&format!("{word} (catalog)"), entry.text, None)),
            (path, None) => {
                let help = match path.map(|path| path.with_added_extension("toml").is_file()) {
                    Some(true) => Some(format!("did you mean `{word}.toml`?")),
                    _ => suggest(
                        word.trim_end_matches(".toml"),
                        catalog::ENTRIES.iter().map(|e| e.name),
                    )
                    .filter(|help| help.ends_with('?')),
                };
                let help = help.unwrap_or_else(|| "`tipover list` shows the catalog".to_owned());
                Err(Diagnostic::error(format!("there is no file or catalog scenario `{word}`"))
                    .with_help(help))
            }
        }
    }

    /// The secrets in as much of the text as can be parsed.
    pub fn get_secrets(self: &Arc<Text>) -> &Secrets {
        self.secrets.get_or_init(|| {
            let mut secrets = Secrets::default();
            secrets.redact_settings(&mut Node::parse_leniently(self).0.to_json());
            secrets
        })
    }

    pub fn folder(&self) -> Option<&Path> {
        self.path.as_deref().and_then(Path::parent)
    }

    /// Whether both were read from the same place.
    pub fn is_same(&self, other: &Text) -> bool {
        let real = |text: &Text| text.path.as_ref().and_then(|path| path.canonicalize().ok());
        self.label == other.label || real(self).is_some_and(|path| Some(path) == real(other))
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        let megabytes = limits::FILE_BYTES >> 20;
        return Err(io::Error::other(format!("it is larger than the limit of {megabytes} MiB")));
    }
    io::read_to_string(&*bytes)
}
