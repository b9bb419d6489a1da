//! What is sent and answered in a live run.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_faults::parse_method;
use tipover_vocab::{Headers, Json, Law, Problems};

use crate::limits;

/// What a load sends. `{key}` is filled in.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Request {
    /// Default GET, or POST if there is a body.
    pub method: Option<String>,
    /// With any query. Default: the route's path.
    pub path: Option<String>,
    pub headers: Headers,
    /// Text, or a table that is sent as JSON.
    pub body: Option<Json>,
}

impl Request {
    pub(crate) fn check(&self, problems: &mut Problems) {
        self.headers.check(problems);
        if self.method.as_deref().is_some_and(|method| parse_method(method).is_none()) {
            problems.error("method", "this is not an HTTP method");
        }
        check_path("path", &self.path, problems);
    }
}

pub(crate) fn check_path(key: &str, path: &Option<String>, problems: &mut Problems) {
    let valid =
        |path: &str| path.starts_with('/') && path.parse::<http::uri::PathAndQuery>().is_ok();
    if path.as_deref().is_some_and(|path| !valid(path)) {
        problems.error(key, "a path starts with `/`, and has no spaces (write %20)");
    }
}

/// The `Host` that a service gets.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum HostHeader {
    /// The caller's.
    Keep,
    /// That of the service's `url`.
    Rewrite,
    Fixed(String),
}

impl TryFrom<String> for HostHeader {
    type Error = &'static str;

    fn try_from(text: String) -> Result<HostHeader, &'static str> {
        match text.to_ascii_lowercase().as_str() {
            "keep" => Ok(HostHeader::Keep),
            "rewrite" => Ok(HostHeader::Rewrite),
            host if !host.contains('@') && host.parse::<http::uri::Authority>().is_ok() => {
                Ok(HostHeader::Fixed(text))
            }
            _ => Err("expected \"keep\", \"rewrite\", or a host such as \"shop.example:8080\""),
        }
    }
}

/// What a reply must be like. All that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReplyCheck {
    /// A status or a list of them. Default: any below 400.
    pub status: Option<Statuses>,
    /// Text that is in the body.
    pub contains: Option<String>,
    /// Values in a JSON body, by JSON pointer.
    pub json: IndexMap<String, Json>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a status such as 200, or a list of them")]
pub enum Statuses {
    One(u16),
    Any(Vec<u16>),
}

impl Statuses {
    pub fn all(&self) -> &[u16] {
        match self {
            Statuses::One(status) => std::slice::from_ref(status),
            Statuses::Any(statuses) => statuses,
        }
    }
}

impl ReplyCheck {
    pub fn reads_body(&self) -> bool {
        self.contains.is_some() || !self.json.is_empty()
    }

    pub(crate) fn check(&self, problems: &mut Problems) {
        if self.status.is_none() && !self.reads_body() {
            problems.error("", "this checks nothing: give it `status`, `contains` or `json`");
        }
        self.status
            .iter()
            .flat_map(Statuses::all)
            .for_each(|status| check_status(*status, problems));
        for pointer in
            self.json.keys().filter(|pointer| !pointer.starts_with('/') && !pointer.is_empty())
        {
            problems.within(&["json", pointer], |problems| {
                problems
                    .error("", "a JSON pointer starts with `/`")
                    .help(format!("write \"/{pointer}\""));
            });
        }
    }
}

fn check_status(status: u16, problems: &mut Problems) {
    if !(200..600).contains(&status) {
        problems.error("status", "a status lies from 200 to 599");
    }
}

/// What a modelled service answers when it is served over HTTP and all goes well.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StubReply {
    /// Default 200.
    pub status: Option<u16>,
    pub headers: Headers,
    /// Text, or a table that is sent as JSON. Default `{}`.
    pub body: Option<Json>,
    /// A file that holds the body.
    pub file: Option<PathBuf>,
    /// A file of server-sent events, which are sent one by one. If there is a body too, only a
    /// request that asks for a stream gets them.
    pub events: Option<PathBuf>,
    /// The time between two events. Default: none.
    pub gap: Option<Law>,
}

impl StubReply {
    pub(crate) fn check(&self, problems: &mut Problems) {
        self.headers.check(problems);
        self.status.into_iter().for_each(|status| check_status(status, problems));
        if self.status.is_some_and(|status| (400..600).contains(&status)) {
            problems
                .error("status", "`reply` is for success, so that both modes agree")
                .help("for a failure, add a fault with `error`".to_owned());
        }
        if self.body.is_some() && self.file.is_some() {
            problems.error("file", "a reply has `body` or `file`, not both");
        }
        if self.gap.is_some() && self.events.is_none() {
            problems.error("gap", "`gap` goes with `events`");
        }
        for (key, path) in [("file", &self.file), ("events", &self.events)] {
            let Some(path) = path else { continue };
            let cause = match path.metadata() {
                Err(error) => error.kind().to_string(),
                Ok(found) if !found.is_file() => "it is not a file".to_owned(),
                Ok(found) if found.len() > limits::REPLY_FILE_BYTES => {
                    format!("it is larger than the limit of {} MiB", limits::REPLY_FILE_BYTES >> 20)
                }
                Ok(_) => continue,
            };
            problems.error(key, format!("cannot read {}: {cause}", path.display()));
        }
    }
}
