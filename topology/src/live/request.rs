//! Makes the HTTP request for an attempt.

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Uri};
use indexmap::IndexMap;
use tipover_faults::parse_method;
use tipover_proxy::http::{Body, wire};
use tipover_scenarios::Scenario;
use tipover_vocab::{CallerId, Context, Json};

const KEY: &str = "{key}";

pub struct Template {
    method: Method,
    headers: HeaderMap,
    body: String,
    same_body: Bytes,
    /// By route: the path, and the route's name.
    routes: Vec<(String, Uri, HeaderValue)>,
    callers: IndexMap<CallerId, HeaderValue>,
    has_keys: bool,
}

impl Template {
    pub fn new(scenario: &Scenario, (from, to): (&str, &str), callers: &[String]) -> Template {
        let request =
            scenario.load.get(from).and_then(|load| load.request.clone()).unwrap_or_default();
        let header =
            |name: &str| HeaderValue::from_str(name).expect("names have no control characters");
        let of_route = |route| {
            let path = request.path.clone().unwrap_or_else(|| scenario.callee(to).path_for(route));
            (path.clone(), path.parse().unwrap_or_default(), header(route))
        };
        let usual_method = if request.body.is_some()
            || [from, to].iter().any(|end| scenario.queue.contains_key(*end))
        {
            Method::POST
        } else {
            Method::GET
        };
        let body = request.body.as_ref().map(Json::text).unwrap_or_default();
        let mut headers = request.headers.to_map(request.body.as_ref());
        headers.entry(http::header::USER_AGENT).or_insert(HeaderValue::from_static("tipover"));
        let method = request.method.as_deref().and_then(parse_method).unwrap_or(usual_method);
        // RFC 9110 asks for the length even if it is zero, and some servers answer 411 without it.
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
            headers.insert(http::header::CONTENT_LENGTH, 0.into());
        }
        headers.reserve(5);
        Template {
            method,
            headers,
            same_body: body.clone().into(),
            body,
            routes: scenario.routes().into_iter().map(of_route).collect(),
            callers: callers
                .iter()
                .map(|name| (CallerId::of(name.as_bytes()), header(name)))
                .collect(),
            has_keys: scenario.load.values().any(|load| load.keys.is_some()),
        }
    }

    pub fn asks_for_stream(&self) -> bool {
        super::canned::asks_for_stream(&self.headers, &self.same_body)
    }

    pub fn fill(&self, context: &Context) -> (Parts, Body) {
        let (path, uri, route) = &self.routes[context.route.index()];
        let (mut head, ()) = http::Request::new(()).into_parts();
        (head.method, head.uri, head.headers) =
            (self.method.clone(), uri.clone(), self.headers.clone());
        let mut body = self.same_body.clone();
        if self.has_keys {
            let key = (u64::from(context.key) + 1).to_string();
            let keyed = |text: &str| text.contains(KEY).then(|| text.replace(KEY, &key));
            head.uri = keyed(path).and_then(|path| path.parse().ok()).unwrap_or(head.uri);
            body = keyed(&self.body).map_or(body, Bytes::from);
            for value in head.headers.values_mut() {
                let filled = value.to_str().ok().and_then(keyed).and_then(|text| text.parse().ok());
                *value = filled.unwrap_or_else(|| value.clone());
            }
        }
        head.headers.insert(wire::ROUTE, route.clone());
        head.headers
            .extend(self.callers.get(&context.caller).map(|name| (wire::CALLER, name.clone())));
        (head, body.into())
    }

    /// Adds what is known only at the moment of sending.
    pub fn stamp(&self, context: &Context, head: &mut Parts) {
        wire::write_context(context, self.has_keys, &mut head.headers);
    }
}
