//! Reads JSON as Go does: keys in any letter case, `null` as if absent, the first value only.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Refusal;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProxyInput {
    pub name: String,
    pub listen: Option<String>,
    pub upstream: Option<String>,
    pub enabled: Option<bool>,
    /// Only a config file's are used.
    pub toxics: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ToxicInput {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub stream: Option<String>,
    pub toxicity: Option<f32>,
    pub attributes: Value,
}

impl ProxyInput {
    /// `place` follows the name of a field that is missing.
    pub fn check(&self, place: &str) -> Result<(), Refusal> {
        let fields =
            [("name", self.name.as_str()), ("upstream", self.upstream.as_deref().unwrap_or(""))];
        match fields.iter().find(|(_, value)| value.is_empty()) {
            Some((field, _)) => {
                Err(Refusal::new(400, format!("missing required field: {field}{place}")))
            }
            None => Ok(()),
        }
    }
}

pub fn first_value(body: &[u8]) -> Result<Value, Refusal> {
    let first = serde_json::Deserializer::from_slice(body).into_iter().next();
    first.ok_or(Refusal::bad_body("EOF"))?.map(tidy).map_err(Refusal::bad_body)
}

pub fn tidy(value: Value) -> Value {
    match value {
        Value::Object(entries) => {
            let given = entries.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(key, value)| (key.to_lowercase(), tidy(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(tidy).collect(),
        other => other,
    }
}

pub fn object(value: Value) -> Result<Map<String, Value>, Refusal> {
    serde_json::from_value::<Option<_>>(value)
        .map(Option::unwrap_or_default)
        .map_err(Refusal::bad_body)
}

pub fn one<T: DeserializeOwned>(value: Value) -> Result<T, Refusal> {
    serde_json::from_value(object(value)?.into()).map_err(Refusal::bad_body)
}

pub fn many<T: DeserializeOwned>(value: Value) -> Result<Vec<T>, Refusal> {
    let items: Option<Vec<Value>> = serde_json::from_value(value).map_err(Refusal::bad_body)?;
    items.into_iter().flatten().map(one).collect()
}
