//! Placeholders such as `{port}` in users' text. Any other braces are left alone.

/// Replaces each placeholder for which `value` gives one. Values are not searched again.
pub fn fill(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let placeholder =
            piece.split_once('}').filter(|(name, _)| !name.is_empty() && is_name(name));
        match placeholder.and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([&value, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    filled
}

/// The names of the placeholders in a text.
pub fn names(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    fill(text, |name| {
        names.push(name.to_owned());
        None
    });
    names
}
