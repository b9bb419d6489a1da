use http::request::Parts;
use http::{HeaderMap, Method};
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::{Headers, Problems};
use wildmatch::WildMatch;

/// Which HTTP requests a fault hits. All that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Match {
    pub method: Option<String>,
    /// Without the query. `*` stands for any run of characters.
    pub path: Option<String>,
    pub headers: Headers,
}

pub fn parse_method(text: &str) -> Option<Method> {
    text.trim().to_uppercase().parse().ok()
}

impl Match {
    pub fn check(&self, problems: &mut Problems) {
        self.headers.check(problems);
        if self.method.as_deref().is_some_and(|method| parse_method(method).is_none()) {
            problems.error("method", "this is not an HTTP method");
        }
        if self
            .path
            .as_deref()
            .is_some_and(|path| !path.starts_with(['/', '*']) || path.contains('?'))
        {
            problems.error("path", "a path starts with `/`, and is matched without its query");
        }
    }
}

pub struct Matcher {
    method: Option<Method>,
    path: Option<WildMatch>,
    headers: HeaderMap,
}

impl Matcher {
    pub fn new(settings: &Match) -> Matcher {
        Matcher {
            method: settings.method.as_deref().and_then(parse_method),
            path: settings.path.as_deref().map(WildMatch::new),
            headers: settings.headers.to_map(None),
        }
    }

    pub fn matches(&self, head: &Parts) -> bool {
        let has = |(name, wanted)| head.headers.get_all(name).iter().any(|value| value == wanted);
        self.method.as_ref().is_none_or(|method| method == head.method)
            && self.path.as_ref().is_none_or(|path| path.matches(head.uri.path()))
            && self.headers.iter().all(has)
    }
}
