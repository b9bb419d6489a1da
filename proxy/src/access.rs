//! Who may use an API that can break things.

use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST};
use http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use subtle::ConstantTimeEq;
use tipover_scenarios::hosts::is_loopback;
use url::Url;

use crate::http::Body;

pub const LARGEST_BODY: usize = 1 << 20;
const BODY_TIME: Duration = Duration::from_secs(15);

/// A secret that a request must carry.
#[derive(Clone)]
pub struct Token(pub String);

impl Token {
    pub fn random() -> Token {
        let mut bytes = [0; 18];
        getrandom::fill(&mut bytes).expect("the system has random numbers");
        Token(base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }

    pub fn is(&self, given: &str) -> bool {
        self.0.as_bytes().ct_eq(given.as_bytes()).into()
    }

    /// Whether the request has `Authorization: Bearer` and this token.
    pub fn is_carried_by(&self, head: &Parts) -> bool {
        let words =
            head.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        words.is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case("bearer") && self.is(given.trim())
        })
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("(hidden)")
    }
}

/// The host and port that the request asks for.
pub fn host_of(head: &Parts) -> &str {
    let header = || head.headers.get(HOST)?.to_str().ok();
    head.uri.authority().map(|authority| authority.as_str()).or_else(header).unwrap_or("localhost")
}

/// Whether the request asks for loopback or for `bound`, the name that the server was given. A
/// page that has pointed a name of its own at loopback does neither.
pub fn asks_for_this_machine(head: &Parts, bound: &str) -> bool {
    Url::parse(&format!("http://{}", host_of(head))).is_ok_and(|url| {
        is_loopback(&url) || url.host_str().is_some_and(|host| host.eq_ignore_ascii_case(bound))
    })
}

/// A request's whole body, or the status and the reason for refusing it.
pub async fn read_body(body: Body) -> Result<Bytes, (u16, String)> {
    match tipover_clock::timeout(BODY_TIME, Limited::new(body, LARGEST_BODY).collect()).await {
        Some(Ok(whole)) => Ok(whole.to_bytes()),
        Some(Err(error)) if error.is::<LengthLimitError>() => {
            Err((413, "the request body is larger than the limit of 1 MiB".to_owned()))
        }
        Some(Err(error)) => Err((400, format!("bad request body: {error}"))),
        None => Err((408, "the request body did not come within 15 s".to_owned())),
    }
}

/// The percent-decoded segments of a request's path.
pub fn segments(head: &Parts) -> Vec<String> {
    let decode =
        |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
    head.uri.path().split('/').skip(1).map(decode).collect()
}
