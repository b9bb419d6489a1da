use serde::{Deserialize, Deserializer};

pub fn link_name(caller: &str, callee: &str) -> String {
    format!("{caller}->{callee}")
}

/// Drops the spaces that people type round `->`.
pub fn close_arrows(text: &str) -> String {
    text.split("->").map(str::trim).collect::<Vec<_>>().join("->")
}

/// Reads the name of a part or a link, for `#[serde(deserialize_with)]`.
pub fn part_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer).map(|name| close_arrows(&name))
}
