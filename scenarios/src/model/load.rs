use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use tipover_resilience::LinkSettings;
use tipover_vocab::{Law, PerSecond, Period, Problems, Share, parse_rate, part_name};

use crate::{ReplyCheck, Request, limits};

/// Callers from outside.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Load {
    /// The service called.
    #[serde(deserialize_with = "part_name")]
    pub to: String,
    /// Live, in place of `to`: it sends nothing, and is the traffic on this link.
    pub observe: Option<String>,
    /// The route's name, which travels down the whole call chain.
    pub route: Option<String>,
    /// Requests per second, a rate such as "600/min", or `[time, rate]` points joined by straight lines.
    pub rate: Option<Rate>,
    /// Default `poisson`.
    pub arrivals: Option<Arrivals>,
    /// In place of `rate`: so many users, who each wait for a reply before they go on.
    pub users: Option<u32>,
    /// A user's pause between requests, at least 1 ms.
    pub think: Option<Law>,
    /// So many callers take turns, each with its own budget, breaker and limits. Default 1.
    pub callers: Option<u32>,
    /// The share of requests that are malformed.
    pub invalid: Share,
    /// Which key each request asks for.
    pub keys: Option<Keys>,
    /// Live: what to send.
    pub request: Option<Request>,
    /// Live: what an `ok` reply is like. A success that matches neither check is `wrong`.
    pub ok_if: Option<ReplyCheck>,
    /// Live: what a `degraded` reply is like.
    pub degraded_if: Option<ReplyCheck>,
    #[serde(rename = "*")]
    #[schemars(flatten)]
    pub link: LinkSettings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Arrivals {
    /// At random, each independent of the others.
    #[default]
    Poisson,
    /// Evenly spaced, the first at time 0.
    Even,
}

/// The keys 1 to `count`, the first the most popular.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Keys {
    pub count: u32,
    /// Key n is asked for in proportion to 1 / n^zipf. Default 0: all equally.
    #[serde(default)]
    pub zipf: f64,
}

impl Load {
    pub fn timeout(&self) -> Period {
        self.link.timeout.unwrap_or(Period::secs(30))
    }

    pub(crate) fn check(&self, problems: &mut Problems) {
        problems.inside("request", &self.request, Request::check);
        if self.observe.is_some() {
            return;
        }
        self.link.check(problems);
        problems.inside("ok_if", &self.ok_if, ReplyCheck::check);
        problems.inside("degraded_if", &self.degraded_if, ReplyCheck::check);
        problems.inside("keys", &self.keys, |keys, problems| {
            problems.at_least_one("count", keys.count)
        });
        if self.keys.is_none() && format!("{:?}", self.request).contains("{key}") {
            problems
                .error("request", "{key} needs `keys`")
                .help("add keys = { count = 1000 }".to_owned());
        }
        problems.at_least_one("users", self.users);
        problems.at_least_one("callers", self.callers);
        problems.at_most("users", self.users, limits::OPEN_REQUESTS as u32 / 2);
        problems.at_most("callers", self.callers, limits::CALLERS);
        match (&self.rate, self.users) {
            (None, None) => _ = problems.error("", "a load needs a `rate`, or `users`"),
            (Some(_), Some(_)) => {
                _ = problems.error("users", "a load has `rate` or `users`, not both")
            }
            (Some(_), None) if self.think.is_some() => {
                problems.error("think", "`think` goes with `users`, not with `rate`");
            }
            (None, Some(_)) if self.arrivals.is_some() => {
                problems.error("arrivals", "`arrivals` goes with `rate`, not with `users`");
            }
            _ => {}
        }
        let Some(rate) = &self.rate else { return };
        if !rate.0.is_sorted_by_key(|(time, _)| *time) {
            problems.error("rate", "the times of these points must not go back");
        }
        if rate.peak() <= 0.0 {
            problems.error("rate", "`rate` must be above zero at some time");
        }
    }
}

/// Requests per second over time: level before the first point and after the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Rate(pub Vec<(Period, f64)>);

impl Rate {
    pub fn constant(rate: f64) -> Rate {
        Rate(vec![(Period::ZERO, rate)])
    }

    pub fn peak(&self) -> f64 {
        self.0.iter().map(|(_, rate)| *rate).fold(0.0, f64::max)
    }

    /// The rate from this time on, in seconds.
    pub fn at(&self, time: f64) -> f64 {
        let next = self.0.partition_point(|(at, _)| at.as_secs_f64() <= time);
        match (self.0[..next].last(), self.0.get(next)) {
            (Some((from, low)), Some((to, high))) => {
                let (from, to) = (from.as_secs_f64(), to.as_secs_f64());
                low + (high - low) * (time - from) / (to - from)
            }
            (Some((_, rate)), None) | (None, Some((_, rate))) => *rate,
            (None, None) => 0.0,
        }
    }

    /// The first point after this time, if there is one.
    pub fn next_point(&self, time: f64) -> Option<(f64, f64)> {
        let next = self.0.partition_point(|(at, _)| at.as_secs_f64() <= time);
        self.0.get(next).map(|(at, rate)| (at.as_secs_f64(), *rate))
    }

    /// How many requests are due between two times.
    pub fn requests(&self, mut from: f64, to: f64) -> f64 {
        let mut total = 0.0;
        while from < to {
            let until = self.next_point(from).map_or(to, |(at, _)| at.min(to));
            total += self.at((from + until) / 2.0) * (until - from);
            from = until;
        }
        total
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Rate, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Rate;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a rate such as 100 or \"600/min\", or points like [[\"0s\", 100], [\"60s\", 500]]")
            }

            fn visit_i64<E>(self, rate: i64) -> Result<Rate, E> {
                Ok(Rate::constant(rate as f64))
            }

            fn visit_f64<E>(self, rate: f64) -> Result<Rate, E> {
                Ok(Rate::constant(rate))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, points: A) -> Result<Rate, A::Error> {
                let points = Vec::deserialize(de::value::SeqAccessDeserializer::new(points))?;
                Ok(Rate(points.into_iter().map(|(time, PerSecond(rate))| (time, rate)).collect()))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Rate, E> {
                parse_rate(text).map(Rate::constant).map_err(E::custom)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}

impl JsonSchema for Rate {
    fn schema_name() -> Cow<'static, str> {
        "Rate".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let points = generator.subschema_for::<Vec<(Period, PerSecond)>>();
        json_schema!({ "anyOf": [generator.subschema_for::<PerSecond>(), points] })
    }
}
