use std::fmt;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use tipover_resilience::{RateLimitSettings, ServiceSettings};
use tipover_vocab::{Json, Law, Period, Problems};
use url::Url;
use wildmatch::WildMatch;

use super::{HostHeader, StubReply, check_path};

/// A part that does work and calls others.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Service {
    /// How long its own work takes. Default: no time.
    pub work: Option<Law>,
    /// The services called after the work, in order. A nested list runs in parallel.
    pub calls: Vec<Step>,
    /// So many copies, each with its own workers, queue, limits and outgoing links. Default 1.
    pub replicas: Option<u32>,
    /// What differs for single routes.
    pub route: IndexMap<String, Route>,
    /// Live: the process that takes the model's place, as a list with no shell.
    pub command: Option<Vec<String>>,
    /// Live: variables to add to the environment that it inherits.
    pub env: IndexMap<String, Json>,
    /// Live: where it runs. Default: the scenario's folder.
    pub cwd: Option<PathBuf>,
    /// Live: a command that must succeed first.
    pub setup: Option<Vec<String>>,
    /// Live: where it is already running, or where its `command` listens. `tcp://` if it is not HTTP.
    pub url: Option<String>,
    /// Live: the `Host` that it gets: "keep" for the caller's, "rewrite" for that of its `url`, or a host.
    #[schemars(with = "Option<String>")]
    pub host_header: Option<HostHeader>,
    /// Live: a path that answers once it is ready. Default: its port accepts connections.
    pub ready: Option<String>,
    /// Live: how long it may take to get ready. Default 30s.
    pub ready_within: Option<Period>,
    /// Live: how long its processes get to exit after SIGTERM. Default 5s, or 700ms after an interrupt.
    pub stop_within: Option<Period>,
    /// Live: what a modelled service answers.
    pub reply: Option<StubReply>,
    /// Live: a Prometheus path to scrape.
    pub metrics: Option<String>,
    /// It is real, and all that is known of it is that it calls through a standing proxy.
    #[serde(skip)]
    pub is_outside: bool,
    #[serde(rename = "*")]
    #[schemars(flatten)]
    pub protections: ServiceSettings,
}

/// What a service does for one route, where that differs.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Route {
    pub work: Option<Law>,
    pub calls: Option<Vec<Step>>,
    /// Takes the place of the service's `rate_limit` for this route.
    pub rate_limit: Option<RateLimitSettings>,
    /// `false` forbids a retry after `timeout` or `error`.
    pub idempotent: bool,
    /// The path that selects this route. `*` stands for anything. Default `/NAME`.
    pub path: Option<String>,
    /// Live: what a modelled service answers on this route.
    pub reply: Option<StubReply>,
}

impl Default for Route {
    fn default() -> Route {
        Route {
            work: None,
            calls: None,
            rate_limit: None,
            idempotent: true,
            path: None,
            reply: None,
        }
    }
}

/// One call, or several made at the same time.
#[derive(Clone, Debug, PartialEq, JsonSchema)]
#[schemars(untagged)]
pub enum Step {
    One(String),
    Parallel(Vec<String>),
}

impl Step {
    pub fn callees(&self) -> &[String] {
        match self {
            Step::One(callee) => std::slice::from_ref(callee),
            Step::Parallel(callees) => callees,
        }
    }
}

impl Service {
    pub fn replicas(&self) -> u32 {
        self.replicas.unwrap_or(1)
    }

    pub fn work_for(&self, route: &str) -> Option<Law> {
        self.route.get(route).and_then(|route| route.work).or(self.work)
    }

    pub fn calls_for(&self, route: &str) -> &[Step] {
        self.route.get(route).and_then(|route| route.calls.as_deref()).unwrap_or(&self.calls)
    }

    pub fn is_idempotent(&self, route: &str) -> bool {
        self.route.get(route).is_none_or(|route| route.idempotent)
    }

    /// Everything that it calls, on any route.
    pub fn callees(&self) -> IndexSet<&str> {
        let of_routes = self.route.values().filter_map(|route| route.calls.as_ref()).flatten();
        self.calls.iter().chain(of_routes).flat_map(Step::callees).map(String::as_str).collect()
    }

    /// Its protections with its routes' own limits, given every route in the order of its id.
    pub fn protections_for<'a>(
        &self,
        routes: impl IntoIterator<Item = &'a str>,
    ) -> ServiceSettings {
        let any = self.route.values().any(|route| route.rate_limit.is_some());
        let limits =
            routes.into_iter().filter(|_| any).map(|route| self.route.get(route)?.rate_limit);
        ServiceSettings { route_limits: limits.collect(), ..self.protections.clone() }
    }

    /// Whether a live run calls a real process in its place.
    pub fn is_real(&self) -> bool {
        self.command.is_some() || self.url.is_some() || self.is_outside
    }

    pub fn is_tcp(&self) -> bool {
        self.url.is_some() && self.url_on(1).is_some_and(|url| url.scheme() == "tcp")
    }

    pub fn has_model(&self) -> bool {
        self.work.is_some()
            || self.protections.workers.is_some()
            || self.route.values().any(|r| r.work.is_some())
    }

    pub fn list_replies(&self) -> impl Iterator<Item = &StubReply> {
        self.reply.iter().chain(self.route.values().flat_map(|route| &route.reply))
    }

    pub fn takes_settings(&self) -> bool {
        self.templates().any(|text| text.contains("{settings}"))
    }

    pub fn is_scraped(&self) -> bool {
        self.is_real() && self.metrics.is_some()
    }

    /// Its address, if `{port}` is this port.
    pub fn url_on(&self, port: u16) -> Option<Url> {
        self.url
            .as_deref()
            .unwrap_or("http://127.0.0.1:{port}")
            .replace("{port}", &port.to_string())
            .parse()
            .ok()
    }

    /// Each text of its process in which placeholders are filled.
    pub fn templates(&self) -> impl Iterator<Item = String> {
        let words = self.command.iter().chain(&self.setup).flatten().cloned();
        words.chain(self.env.values().map(Json::text))
    }

    /// The path on which our own parts ask it for a route.
    pub fn path_for(&self, route: &str) -> String {
        match self.route.get(route).and_then(|route| route.path.as_ref()) {
            Some(path) => path.replace('*', "0"),
            None => format!("/{}", utf8_percent_encode(route, CONTROLS)),
        }
    }

    pub(crate) fn check(&self, problems: &mut Problems) {
        problems.inside("reply", &self.reply, StubReply::check);
        self.protections.check(problems);
        problems.at_least_one("replicas", self.replicas);
        problems.at_most("replicas", self.replicas, crate::limits::REPLICAS);
        for (name, route) in &self.route {
            problems.within(&["route", name], |problems| {
                problems.inside("rate_limit", &route.rate_limit, RateLimitSettings::check);
                problems.inside("reply", &route.reply, StubReply::check);
                check_path("path", &route.path, problems);
                let mut earlier = self.route.iter().take_while(|(other, _)| *other != name);
                let covers_path = |other: &Route| {
                    other
                        .path
                        .as_ref()
                        .zip(route.path.as_ref())
                        .is_some_and(|(pattern, path)| WildMatch::new(pattern).matches(path))
                };
                if let Some((other, _)) = earlier.find(|(_, other)| covers_path(other)) {
                    problems
                        .warn(
                            "path",
                            format!(
                                "the route `{other}` comes first, and its `path` matches this one"
                            ),
                        )
                        .help("put this route before it".to_owned());
                }
            });
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Step, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Step;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name, or a list of names to call in parallel")
            }

            fn visit_str<E>(self, callee: &str) -> Result<Step, E> {
                Ok(Step::One(callee.to_owned()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, callees: A) -> Result<Step, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(callees)).map(Step::Parallel)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
