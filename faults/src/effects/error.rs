use std::rc::Rc;
use std::time::Duration;

use http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Stream;
use tipover_vocab::{Headers, Json, Period, Problems};

use crate::effect::ANY_PATH;
use crate::{Blow, Effect, Needs, Reply, Site};

/// The keys that go with `error`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Details {
    /// With `error` on a service: do the work first.
    after: bool,
    /// With `error`: how long the reply asks its caller to wait.
    retry_after: Option<Period>,
    /// With `error`, live: the reply's body. A table is sent as JSON.
    body: Option<Json>,
    /// With `error`, live: the reply's headers.
    headers: Headers,
    /// With `error`, live: the status that a gRPC caller gets.
    grpc_status: Option<u16>,
}

impl Details {
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("after", self.after),
            ("retry_after", self.retry_after.is_some()),
            ("body", self.body.is_some()),
            ("headers", !self.headers.0.is_empty()),
            ("grpc_status", self.grpc_status.is_some()),
        ];
        keys.into_iter().filter_map(|(key, given)| given.then_some(key))
    }
}

/// A reply that a fault makes up.
#[derive(Debug, PartialEq)]
pub struct Canned {
    pub status: u16,
    pub retry_after: Duration,
    pub headers: HeaderMap,
    pub body: String,
    pub grpc_status: Option<u16>,
}

#[derive(Debug)]
pub struct Error {
    details: Details,
    reply: Rc<Canned>,
}

impl Error {
    pub fn new(status: u16, details: &Details) -> Error {
        let reply = Canned {
            status,
            retry_after: *details.retry_after.unwrap_or_default(),
            headers: details.headers.to_map(details.body.as_ref()),
            body: details.body.as_ref().map(Json::text).unwrap_or_default(),
            grpc_status: details.grpc_status,
        };
        Error { details: details.clone(), reply: Rc::new(reply) }
    }
}

impl Effect for Error {
    fn sites(&self) -> &'static [Site] {
        ANY_PATH
    }

    fn needs(&self) -> Needs {
        let has_content = self.details.given().any(|key| !["after", "retry_after"].contains(&key));
        if has_content { Needs::ProxyIfLive } else { Needs::Nothing }
    }

    fn describe(&self, on: &str) -> String {
        format!("makes `{on}` answer {}", self.reply.status)
    }

    fn strike(&self, blow: &mut Blow, _: &mut Stream) {
        // Of two errors, one that skips the work comes first.
        if blow.reply.is_none() || (blow.after_work && !self.details.after) {
            blow.reply = Some(Reply::Canned(self.reply.clone()));
            blow.after_work = self.details.after;
        }
    }

    fn check(&self, site: Option<Site>, problems: &mut Problems) {
        self.details.headers.check(problems);
        if !(400..600).contains(&self.reply.status) {
            problems.error("error", "`error` is an HTTP status from 400 to 599");
        }
        if self.reply.grpc_status.is_some_and(|status| !(1..=16).contains(&status)) {
            problems.error("grpc_status", "`grpc_status` lies from 1 to 16");
        }
        if self.details.after && site.is_some_and(|site| site != Site::Service) {
            problems.error("after", "only a service has work to do before it fails");
        }
    }
}
