use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A duration as files spell it: `"250ms"`, `"1.5s"`, `"2m 30s"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period(pub Duration);

impl Period {
    pub const ZERO: Period = Period(Duration::ZERO);
    pub const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

    pub const fn secs(seconds: u64) -> Period {
        Period(Duration::from_secs(seconds))
    }

    pub const fn millis(millis: u64) -> Period {
        Period(Duration::from_millis(millis))
    }
}

impl Deref for Period {
    type Target = Duration;

    #[inline]
    fn deref(&self) -> &Duration {
        &self.0
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Period, String> {
        let text = text.trim();
        if text.starts_with('-') {
            return Err(format!("a duration cannot be negative, and this is {text}"));
        }
        if text.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(format!("{text} has no unit: write \"{text}s\" or \"{text}ms\""));
        }
        // humantime would join "1 5s" into 15 seconds.
        let words: Vec<&str> = text.split_whitespace().collect();
        let digit = |c: char| c.is_ascii_digit();
        let split_number =
            words.windows(2).any(|w| w[0].ends_with(digit) && w[1].starts_with(digit));
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(duration) if duration > Period::LONGEST => {
                Err(format!("{text} is longer than the limit of a year"))
            }
            Ok(duration) if !split_number => Ok(Period(duration)),
            _ => Err(format!(
                "{text:?} is not a duration: write it like \"250ms\", \"1.5s\" or \"2m 30s\""
            )),
        }
    }
}

/// Exact, so that it parses back to the same value.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.as_nanos();
        let (digits, unit) = match nanos {
            1..1_000 => (0, "ns"),
            1_000..1_000_000 => (3, "us"),
            1_000_000..1_000_000_000 => (6, "ms"),
            _ => (9, "s"),
        };
        let scale = 10u128.pow(digits);
        let number = format!("{}.{:02$}", nanos / scale, nanos % scale, digits as usize);
        f.pad(&format!("{}{unit}", number.trim_end_matches('0').trim_end_matches('.')))
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads any value that is spelt as text or a number through its `FromStr`.
pub(crate) struct Spelling<T>(pub &'static str, pub fn(&str) -> Result<T, String>);

impl<T> de::Visitor<'_> for Spelling<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&format!("{number:?}"))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Period, D::Error> {
        deserializer.deserialize_any(Spelling("a duration such as \"250ms\"", str::parse))
    }
}

impl JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "pattern": "^\\s*([0-9]+(\\.[0-9]+)?\\s*[a-zA-Zµ]+\\s*)+$",
            "examples": ["250ms", "1.5s", "2m 30s"],
        })
    }
}
