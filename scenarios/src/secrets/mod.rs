//! The one place that decides what is secret, and removes it from settings and from any other text.

mod detect;
mod patterns;

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, Match};
use indexmap::IndexMap;
use serde_json::Value;

/// What is shown in place of a secret that has no variable's name.
pub(crate) const HIDDEN: &str = "(hidden)";
/// A shorter value is also part of ordinary words, so it is only matched as a whole word.
const MIN_SUBSTRING_LENGTH: usize = 8;

/// Values that must appear in no report, log or error, each with what is shown in its place.
#[derive(Clone, Default)]
pub struct Secrets {
    replacements: IndexMap<String, String>,
    searcher: OnceLock<AhoCorasick>,
}

impl Secrets {
    /// Adds `value`, and its form in JSON. A known value keeps its `replacement`.
    pub(crate) fn add(&mut self, value: &str, replacement: &str) {
        let json = Value::from(value).to_string();
        // Output is redacted line by line, so each line of a key file is a secret too.
        let lines = value.lines().filter(|line| line.len() >= MIN_SUBSTRING_LENGTH);
        for form in lines.chain([value, &json[1..json.len() - 1]]).map(str::trim) {
            if !form.is_empty() && !self.replacements.contains_key(form) {
                self.replacements.insert(form.to_owned(), replacement.to_owned());
                self.searcher.take();
            }
        }
    }

    /// Removes `value`, which reports show anyway.
    pub(crate) fn remove(&mut self, value: &str) {
        self.replacements.shift_remove(value);
        self.searcher.take();
    }

    /// The byte ranges of the secrets in `text`, in order and not overlapping, with their replacements.
    fn find_all(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        if self.replacements.is_empty() {
            return Vec::new();
        }
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::new(self.replacements.keys())
                .expect("the values are far below the searcher's size limit")
        });
        let find_in = |bytes: &[u8], get_offset: &dyn Fn(usize) -> usize| {
            let is_word_byte = |index: Option<usize>| {
                index.and_then(|index| bytes.get(index)).is_some_and(u8::is_ascii_alphanumeric)
            };
            let found = searcher.find_overlapping_iter(bytes).filter(|found| {
                found.len() >= MIN_SUBSTRING_LENGTH
                    || !(is_word_byte(found.start().checked_sub(1))
                        || is_word_byte(Some(found.end())))
            });
            let locate = |found: Match| {
                (
                    get_offset(found.start())..get_offset(found.end()),
                    self.replacements[found.pattern().as_usize()].as_str(),
                )
            };
            found.map(locate).collect::<Vec<_>>()
        };
        let mut matches = find_in(text.as_bytes(), &|offset| offset);
        // Encoders differ in what they escape, so the text is decoded and not the secret encoded.
        for plus in b"+ ".iter().filter(|_| text.contains(['%', '+'])) {
            let (bytes, offsets) = decode_percent(text, *plus);
            matches.extend(find_in(&bytes, &|index| offsets[index]));
        }
        matches.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        matches.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        matches
    }

    fn replace_all(&self, text: &str, get_replacement: impl Fn(usize, &str) -> String) -> String {
        let mut result = String::new();
        let mut copied_length = 0;
        for (range, replacement) in self.find_all(text) {
            result += &text[copied_length..range.start];
            result += &get_replacement(range.len(), replacement);
            copied_length = range.end;
        }
        result + &text[copied_length..]
    }

    pub fn redact(&self, text: &str) -> String {
        self.replace_all(text, |_, replacement| replacement.to_owned())
    }

    /// Overwrites each secret with as many asterisks as it has bytes, so that offsets stay valid.
    pub(crate) fn mask(&self, text: &str) -> String {
        self.replace_all(text, |length, _| "*".repeat(length))
    }

    /// The length in bytes of the longest value, if all of it is percent-encoded.
    pub fn get_max_length(&self) -> usize {
        3 * self.replacements.keys().map(String::len).max().unwrap_or(0)
    }
}

/// Decodes `text`, reading `+` as `plus`. Also returns the offset in `text` of each byte, and of the end.
fn decode_percent(text: &str, plus: u8) -> (Vec<u8>, Vec<usize>) {
    let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
    let mut rest = text.as_bytes();
    loop {
        let (byte, length) = match rest {
            [] => return (bytes, offsets),
            [b'%', high, low, ..]
                if let Some((high, low)) =
                    char::from(*high).to_digit(16).zip(char::from(*low).to_digit(16)) =>
            {
                ((high * 16 + low) as u8, 3)
            }
            [b'+', ..] => (plus, 1),
            [byte, ..] => (*byte, 1),
        };
        rest = &rest[length..];
        bytes.push(byte);
        offsets.push(text.len() - rest.len());
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(HIDDEN)
    }
}
