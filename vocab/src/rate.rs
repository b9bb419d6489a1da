//! Rates as people write them: `100`, `"100/s"` or `"600/min"`.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use crate::period::Spelling;

/// Parses `text` as a rate per second. A number with no unit is per second.
pub fn parse_rate(text: &str) -> Result<f64, String> {
    let (number, unit) = text.split_once('/').unwrap_or((text, "s"));
    let unit_seconds = match unit.trim().to_lowercase().as_str() {
        "s" | "sec" | "second" => Some(1.0),
        "m" | "min" | "minute" => Some(60.0),
        "h" | "hr" | "hour" => Some(3600.0),
        _ => None,
    };
    match (number.trim().parse::<f64>(), unit_seconds) {
        (Ok(count), Some(seconds)) if count.is_finite() && count >= 0.0 => {
            Ok(count.abs() / seconds)
        }
        _ => Err(format!(
            "{text:?} is not a rate: write a number, zero or more, like 100, \"100/s\" or \"600/min\""
        )),
    }
}

/// A rate in a scenario file, converted to events per second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PerSecond(pub f64);

impl PerSecond {
    /// For `#[serde(deserialize_with)]` on an `f64` field.
    pub fn deserialize_f64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        deserializer.deserialize_any(Spelling("a rate such as 100 or \"600/min\"", parse_rate))
    }
}

impl<'de> Deserialize<'de> for PerSecond {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<PerSecond, D::Error> {
        PerSecond::deserialize_f64(deserializer).map(PerSecond)
    }
}

impl JsonSchema for PerSecond {
    fn schema_name() -> Cow<'static, str> {
        "PerSecond".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "anyOf": [
                { "type": "number", "minimum": 0 },
                { "type": "string", "pattern": "^\\s*[0-9]*\\.?[0-9]+\\s*(/\\s*[A-Za-z]+\\s*)?$" },
            ],
            "examples": [100, "600/min"],
        })
    }
}
