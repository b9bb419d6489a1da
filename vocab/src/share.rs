use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

use crate::period::Spelling;

/// A part of a whole, from 0 to 1. Files spell it `"40%"` or `0.4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
pub struct Share(f64);

impl Share {
    pub const ALL: Share = Share(1.0);

    /// # Panics
    ///
    /// If `fraction` is not from 0 to 1.
    pub const fn new(fraction: f64) -> Share {
        assert!(fraction >= 0.0 && fraction <= 1.0, "a share lies from 0 to 1");
        Share(fraction)
    }

    #[inline]
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Share, String> {
        let text = text.trim();
        let percent = text.strip_suffix('%');
        // Shifting the exponent in the text makes "99.9%" the same float as 0.999.
        let number = percent.map_or(text.to_owned(), |number| format!("{}e-2", number.trim_end()));
        match number.parse::<f64>() {
            Ok(fraction) if (0.0..=1.0).contains(&fraction) => Ok(Share(fraction.abs())),
            Ok(number) if percent.is_none() && (1.0..=100.0).contains(&number) => {
                Err(format!("a share lies from 0 to 1, and this is {text}: write \"{number}%\""))
            }
            Ok(_) => Err(format!("a share lies from 0% to 100%, and this is {text}")),
            Err(_) => Err(format!("{text:?} is not a share: write it like \"40%\" or 0.4")),
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::human::share(self.0))
    }
}

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Share, D::Error> {
        deserializer.deserialize_any(Spelling("a share such as \"40%\"", str::parse))
    }
}

impl JsonSchema for Share {
    fn schema_name() -> Cow<'static, str> {
        "Share".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "anyOf": [
                { "type": "string", "pattern": "^\\s*[0-9]*\\.?[0-9]+\\s*%?\\s*$" },
                { "type": "number", "minimum": 0, "maximum": 1 },
            ],
            "examples": ["40%", 0.4],
        })
    }
}
