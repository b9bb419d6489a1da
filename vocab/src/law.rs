use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use tipover_clock::Stream;

use crate::Period;

/// How long something takes: always the same, or drawn from a distribution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "dist", rename_all = "lowercase")]
pub enum Law {
    Exponential {
        mean: Period,
    },
    Lognormal {
        p50: Period,
        p99: Period,
    },
    Uniform {
        min: Period,
        max: Period,
    },
    Pareto {
        min: Period,
        shape: f64,
    },
    #[serde(untagged)]
    Fixed(Period),
}

/// The 99th percentile of the standard normal distribution.
const Z99: f64 = 2.326_347_874_040_841;

impl Law {
    /// In seconds. Infinite for a Pareto law with a shape of 1 or less.
    pub fn mean(self) -> f64 {
        match self.shape() {
            Shape::Fixed(time) => time.as_secs_f64(),
            Shape::Exponential { mean } => mean,
            Shape::Lognormal { median, sigma } => median * libm::exp(sigma * sigma / 2.0),
            Shape::Uniform { min, width } => min + width / 2.0,
            Shape::Pareto { min, shape } if shape > 1.0 => min * shape / (shape - 1.0),
            Shape::Pareto { .. } => f64::INFINITY,
        }
    }

    /// One draw. For many, a [`Sampler`] is quicker.
    pub fn draw(self, stream: &mut Stream) -> Duration {
        self.shape().draw(stream)
    }

    pub fn sampler(self, stream: Stream) -> Sampler {
        Sampler { shape: self.shape(), stream }
    }

    fn shape(self) -> Shape {
        let secs = |period: Period| period.as_secs_f64();
        match self {
            Law::Fixed(time) => Shape::Fixed(*time),
            Law::Exponential { mean } => Shape::Exponential { mean: secs(mean) },
            Law::Lognormal { p50, p99 } => Shape::Lognormal {
                median: secs(p50),
                sigma: libm::log(secs(p99) / secs(p50)) / Z99,
            },
            Law::Uniform { min, max } => {
                Shape::Uniform { min: secs(min), width: secs(max) - secs(min) }
            }
            Law::Pareto { min, shape } => Shape::Pareto { min: secs(min), shape },
        }
    }
}

impl fmt::Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Law::Fixed(time) => write!(f, "{time}"),
            Law::Exponential { mean } => write!(f, "{mean} on average"),
            Law::Lognormal { p50, .. } => write!(f, "about {p50}"),
            Law::Uniform { min, max } => write!(f, "{min} to {max}"),
            Law::Pareto { min, .. } => write!(f, "{min} or more"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Fixed(Duration),
    Exponential { mean: f64 },
    Lognormal { median: f64, sigma: f64 },
    Uniform { min: f64, width: f64 },
    Pareto { min: f64, shape: f64 },
}

/// Draws durations from a [`Law`].
#[derive(Clone, Debug)]
pub struct Sampler {
    shape: Shape,
    stream: Stream,
}

impl Sampler {
    #[inline]
    pub fn draw(&mut self) -> Duration {
        self.shape.draw(&mut self.stream)
    }
}

impl Shape {
    #[inline]
    fn draw(self, stream: &mut Stream) -> Duration {
        let seconds = match self {
            Shape::Fixed(time) => return time,
            Shape::Exponential { mean } => mean * stream.exponential(),
            Shape::Lognormal { median, sigma } => median * libm::exp(sigma * stream.normal()),
            Shape::Uniform { min, width } => min + width * stream.uniform(),
            Shape::Pareto { min, shape } => min * libm::exp(stream.exponential() / shape),
        };
        // The cast saturates, which a heavy tail needs.
        Duration::from_nanos((seconds * 1e9 + 0.5) as u64)
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Dist {
    Exponential,
    Lognormal,
    Uniform,
    Pareto,
}

/// A distribution, with the keys that its `dist` takes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename = "Distribution")]
struct Table {
    dist: Dist,
    /// For `exponential`.
    mean: Option<Period>,
    /// For `lognormal`: the median.
    p50: Option<Period>,
    /// For `lognormal`: the 99th percentile.
    p99: Option<Period>,
    /// For `uniform` and `pareto`.
    min: Option<Period>,
    /// For `uniform`.
    max: Option<Period>,
    /// For `pareto`: the lower, the heavier the tail.
    shape: Option<f64>,
}

impl Table {
    fn into_law(self) -> Result<Law, &'static str> {
        let Table { dist, mean, p50, p99, min, max, shape } = self;
        match (dist, mean, (p50, p99), (min, max, shape)) {
            (Dist::Exponential, Some(mean), (None, None), (None, None, None)) => {
                Ok(Law::Exponential { mean })
            }
            (Dist::Exponential, ..) => Err("an exponential law takes `mean`, and nothing else"),
            (Dist::Lognormal, None, (Some(p50), Some(p99)), (None, None, None)) => {
                let valid = !p50.is_zero() && p50 <= p99;
                valid
                    .then_some(Law::Lognormal { p50, p99 })
                    .ok_or("`p50` must be above zero, and no more than `p99`")
            }
            (Dist::Lognormal, ..) => Err("a lognormal law takes `p50` and `p99`, and nothing else"),
            (Dist::Uniform, None, (None, None), (Some(min), Some(max), None)) => {
                (min <= max).then_some(Law::Uniform { min, max }).ok_or("`min` is above `max`")
            }
            (Dist::Uniform, ..) => Err("a uniform law takes `min` and `max`, and nothing else"),
            (Dist::Pareto, None, (None, None), (Some(min), None, Some(shape))) => {
                let valid = !min.is_zero() && shape > 0.0;
                valid
                    .then_some(Law::Pareto { min, shape })
                    .ok_or("`min` and `shape` must be above zero")
            }
            (Dist::Pareto, ..) => Err("a pareto law takes `min` and `shape`, and nothing else"),
        }
    }
}

impl<'de> Deserialize<'de> for Law {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Law, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Law;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a duration such as \"250ms\", or a table with `dist`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Law, E> {
                text.parse().map(Law::Fixed).map_err(E::custom)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Law, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Law, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Law, A::Error> {
                let table = Table::deserialize(de::value::MapAccessDeserializer::new(map))?;
                table.into_law().map_err(de::Error::custom)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

impl JsonSchema for Law {
    fn schema_name() -> Cow<'static, str> {
        "Law".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "anyOf": [generator.subschema_for::<Period>(), generator.subschema_for::<Table>()],
        })
    }
}
