use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::Json;

/// A series scraped from a real service, to be judged as `NAME.value` and `NAME.max`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Probe {
    /// A service that has `metrics`.
    pub on: String,
    pub series: String,
    /// Only samples with these labels. All that match are added up.
    pub labels: IndexMap<String, Json>,
    /// Default `value`.
    #[serde(rename = "as")]
    pub read_as: ReadAs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReadAs {
    #[default]
    Value,
    /// Its growth per second.
    Rate,
}
