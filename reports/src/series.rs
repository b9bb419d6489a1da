use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tipover_metrics::Kind;

/// Figures over time. Point `i` of each column covers `step` seconds from `start + i * step`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    #[serde(default, skip_serializing_if = "crate::document::is_default")]
    pub start: f64,
    pub step: f64,
    pub points: usize,
    pub parts: IndexMap<String, PartSeries>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartSeries {
    pub kind: Kind,
    /// A point with no samples is `null`. A column that would be all zero or `null` is left out.
    pub columns: IndexMap<String, Vec<Option<f32>>>,
}

impl Series {
    /// The sum of these columns over all parts of a kind.
    pub fn total(&self, kind: Kind, columns: &[&str]) -> Vec<f64> {
        let mut sums = vec![0.0; self.points];
        let parts = self.parts.values().filter(|part| part.kind == kind);
        for column in
            parts.flat_map(|part| columns.iter().filter_map(|name| part.columns.get(*name)))
        {
            sums.iter_mut()
                .zip(column)
                .for_each(|(sum, value)| *sum += f64::from(value.unwrap_or(0.0)));
        }
        sums
    }

    /// Successes per second, over all loads.
    pub fn goodput(&self) -> Vec<f64> {
        self.total(Kind::Load, &["ok", "degraded"])
    }
}
