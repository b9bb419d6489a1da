use std::fmt;

use super::text::Text;
use super::{Diagnostic, Diagnostics, Node};
use crate::secrets::{HIDDEN, Secrets};

/// One `PATH=VALUE`, laid over a scenario after its variant.
#[derive(Clone, Debug)]
pub struct Override {
    given: String,
    pub(super) node: Node,
}

impl Override {
    /// `label` is how messages refer to it, such as `--set`. Text in the value needs no quotes.
    pub fn parse(label: &str, given: &str) -> Result<Override, Diagnostics> {
        let mut quoted = false;
        let split = given.split_once(|c| {
            quoted ^= c == '"';
            c == '=' && !quoted
        });
        let Some((path, value)) = split.map(|(path, value)| (path.trim(), value.trim())) else {
            let help = "write it like service.orders.workers=96".to_owned();
            // What follows the path may be a secret.
            let path = given.split([' ', ':']).next().unwrap_or_default();
            let ellipsis = if path.len() < given.len() { "..." } else { "" };
            return Err(Diagnostic::error(format!("{label} {path}{ellipsis} is not PATH=VALUE"))
                .with_help(help)
                .into());
        };
        let path = match path.starts_with("link.") {
            true => tipover_vocab::close_arrows(path).replace("->", "."),
            false => path.to_owned(),
        };
        let line = format!("{path} = {}", with_quotes(value));
        Ok(Override { given: given.to_owned(), node: Node::parse(&Text::new(label, &line, None))? })
    }
}

impl Override {
    /// `PATH=VALUE` as it was given or, if it holds a secret, with that hidden.
    pub fn to_redacted_string(&self) -> String {
        let mut tables = self.to_json();
        Secrets::default().redact_settings(&mut tables);
        if tables == self.to_json() {
            return self.given.clone();
        }
        let mut keys = Vec::new();
        let mut value = &tables;
        while let Some((key, inner)) =
            value.as_object().filter(|table| table.len() == 1).and_then(|table| table.iter().next())
        {
            let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            keys.push(if is_bare {
                key.clone()
            } else {
                toml::Value::from(key.as_str()).to_string()
            });
            value = inner;
        }
        format!(
            "{}={}",
            keys.join("."),
            toml::Value::try_from(value).map_or(HIDDEN.to_owned(), |value| value.to_string())
        )
    }

    /// The tables that it stands for.
    pub fn to_json(&self) -> serde_json::Value {
        self.node.to_json()
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.given)
    }
}

fn with_quotes(value: &str) -> String {
    let quote = |word: &str| match word.parse::<toml::Value>() {
        Ok(_) => word.to_owned(),
        Err(_) => toml::Value::from(word).to_string(),
    };
    if !value.starts_with(['[', '{']) || value.parse::<toml::Value>().is_ok() {
        return quote(value);
    }
    let marks = ['[', ']', '{', '}', ',', '='];
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(marks);
        match &piece[word.len()..] {
            mark if mark == "=" || word.trim().is_empty() => piece.to_owned(),
            mark => quote(word.trim()) + mark,
        }
    };
    value.split_inclusive(marks).map(piece).collect()
}
