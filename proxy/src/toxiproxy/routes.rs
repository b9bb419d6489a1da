//! The routes, and the exact form of their replies.

use http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderValue, Method};
use serde_json::{Value, json};

use super::input::{first_value, many, one};
use super::{Metrics, Proxies, Refusal, VERSION};
use crate::http::{Response, wire};

#[derive(Clone, Copy, Debug)]
pub enum Route<'a> {
    Version,
    Metrics,
    Populate,
    Reset,
    Proxies,
    Proxy(&'a str),
    Toxics(&'a str),
    Toxic(&'a str, &'a str),
}

impl<'a> Route<'a> {
    /// The error is the reply to a path or a method that it does not know.
    pub fn find(
        method: &Method,
        path: &[&'a str],
        metrics: Metrics,
    ) -> Result<Route<'a>, Box<Response>> {
        const EDIT: &[&str] = &["GET", "POST", "PATCH", "DELETE"];
        let (route, methods): (_, &[&str]) = match *path {
            _ if path.contains(&"") => return Err(not_found()),
            ["version"] => (Route::Version, &["GET"]),
            ["metrics"] if metrics.of_proxies || metrics.of_process => return Ok(Route::Metrics),
            ["populate"] => (Route::Populate, &["POST"]),
            ["reset"] => (Route::Reset, &["POST"]),
            ["proxies"] => (Route::Proxies, &["GET", "POST"]),
            ["proxies", proxy] => (Route::Proxy(proxy), EDIT),
            ["proxies", proxy, "toxics"] => (Route::Toxics(proxy), &["GET", "POST"]),
            ["proxies", proxy, "toxics", toxic] => (Route::Toxic(proxy, toxic), EDIT),
            _ => return Err(not_found()),
        };
        let not_allowed = || Box::new(wire::reply(405, HeaderMap::new(), ""));
        methods.contains(&method.as_str()).then_some(route).ok_or_else(not_allowed)
    }
}

fn not_found() -> Box<Response> {
    Box::new(Refusal::new(404, "404 page not found").as_text())
}

fn typed(status: u16, media_type: &'static str, body: String) -> Response {
    wire::reply(
        status,
        [(CONTENT_TYPE, HeaderValue::from_static(media_type))].into_iter().collect(),
        body,
    )
}

impl Refusal {
    pub fn as_text(&self) -> Response {
        let mut response =
            typed(self.status, "text/plain; charset=utf-8", format!("{}\n", self.message));
        response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        response
    }

    pub fn to_json(&self) -> Value {
        json!({ "error": self.message, "status": self.status })
    }

    /// JSON, which Toxiproxy labels as plain text.
    pub fn as_reply(&self) -> Response {
        Refusal::new(self.status, self.to_json().to_string()).as_text()
    }
}

pub async fn answer(
    proxies: &Proxies,
    metrics: Metrics,
    route: Route<'_>,
    method: &Method,
    body: &[u8],
) -> Response {
    match route {
        Route::Version => typed(
            200,
            "application/json;charset=utf-8",
            format!("{{\"version\": \"{VERSION}\"}}\n"),
        ),
        Route::Metrics => typed(200, wire::OPEN_METRICS, metrics.page(proxies)),
        Route::Populate => populate(proxies, body).await,
        _ => match edit(proxies, route, method, body).await {
            Ok((status, Value::Null)) => wire::reply(status, HeaderMap::new(), ""),
            Ok((status, json)) => wire::json_reply(status, json.to_string()),
            Err(refusal) => refusal.as_reply(),
        },
    }
}

async fn populate(proxies: &Proxies, body: &[u8]) -> Response {
    let mut done = Vec::new();
    let result = async { proxies.populate(many(first_value(body)?)?, &mut done).await }.await;
    let (status, mut json) =
        result.map_or_else(|refusal| (refusal.status, refusal.to_json()), |()| (201, json!({})));
    json["proxies"] = if done.is_empty() { Value::Null } else { done.into() };
    wire::json_reply(status, json.to_string())
}

async fn edit(
    proxies: &Proxies,
    route: Route<'_>,
    method: &Method,
    body: &[u8],
) -> Result<(u16, Value), Refusal> {
    let (ok, gone) = (|json| (200, json), |()| (204, Value::Null));
    match (route, method) {
        (Route::Proxies, &Method::GET) => Ok(ok(proxies
            .all
            .borrow()
            .iter()
            .map(|(name, proxy)| (name.clone(), proxy.to_json()))
            .collect())),
        (Route::Proxies, _) => Ok((201, proxies.create(one(first_value(body)?)?).await?)),
        (Route::Proxy(name), &Method::GET) => proxies.with(name, |proxy| Ok(ok(proxy.to_json()))),
        (Route::Proxy(name), &Method::DELETE) => proxies.delete(name).map(gone),
        (Route::Proxy(name), _) => {
            let input = proxies.with(name, |_| one(first_value(body)?))?;
            proxies.update(name, input).await.map(ok)
        }
        (Route::Toxics(name), &Method::GET) => {
            proxies.with(name, |proxy| Ok(ok(proxy.toxics_json())))
        }
        (Route::Toxics(name), _) => {
            proxies.with(name, |proxy| proxy.add_toxic(one(first_value(body)?)?).map(ok))
        }
        (Route::Toxic(name, toxic), _) => proxies.with(name, |proxy| {
            let shown = proxy.toxic(toxic)?.to_json();
            match *method {
                Method::GET => Ok(ok(shown)),
                Method::DELETE => {
                    proxy.remove_toxics(|each| each.name == toxic);
                    Ok(gone(()))
                }
                _ => proxy.update_toxic(toxic, one(first_value(body)?)?).map(ok),
            }
        }),
        _ => proxies.reset().map(gone),
    }
}
