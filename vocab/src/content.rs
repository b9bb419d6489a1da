//! Headers and bodies, as scenario files spell them.

use http::{HeaderMap, HeaderName, HeaderValue};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Problems;

/// Any value at all.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Json(pub serde_json::Value);

impl Json {
    /// Text as it is, and anything else as JSON.
    pub fn text(&self) -> String {
        self.0.as_str().map_or_else(|| self.0.to_string(), str::to_owned)
    }

    /// The media type that it has as a body.
    pub fn media_type(&self) -> HeaderValue {
        let is_json = |text: &str| text.trim_start().starts_with(['{', '[']);
        HeaderValue::from_static(match self.0.as_str().is_none_or(is_json) {
            true => "application/json",
            false => "text/plain; charset=utf-8",
        })
    }
}

/// HTTP headers, by name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Headers(pub IndexMap<String, Json>);

impl Headers {
    /// With a `content-type` for `body`, unless they have their own.
    pub fn to_map(&self, body: Option<&Json>) -> HeaderMap {
        let own = self.0.iter().filter_map(|(name, value)| parse(name, value));
        let mut map: HeaderMap = own.collect();
        if let Some(body) = body {
            map.entry(http::header::CONTENT_TYPE).or_insert(body.media_type());
        }
        map
    }

    pub fn check(&self, problems: &mut Problems) {
        for (name, value) in &self.0 {
            let framing = ["content-length", "transfer-encoding"].contains(&&*name.to_lowercase());
            problems.within(&["headers", name], |problems| match parse(name, value) {
                None => {
                    _ = problems.error("", "this header has a character that HTTP does not allow")
                }
                Some(_) if framing => {
                    _ = problems.error("", "this header follows from the body; leave it out")
                }
                Some(_) => {}
            });
        }
    }
}

fn parse(name: &str, value: &Json) -> Option<(HeaderName, HeaderValue)> {
    Some((name.trim().parse().ok()?, value.text().trim().parse().ok()?))
}
