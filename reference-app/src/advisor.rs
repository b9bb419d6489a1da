//! The call to the AI service, behind its link's protections.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;

use http::{HeaderValue, Method};
use http_body_util::{BodyExt, Limited};
use serde_json::Value;
use tipover_clock::Stream;
use tipover_metrics::{Kind, Recorder};
use tipover_proxy::Alarm;
use tipover_proxy::http::{Request, Upstream, wire};
use tipover_resilience::{Kept, LinkLayer, Metering, Reply, StandIn};
use tipover_scenarios::{AppSettings, Step};
use tipover_vocab::{Cause, Context, Failure, Outcome, link_name};
use tower::{Layer, ServiceExt, service_fn};

use crate::error::AppError;

const LONGEST_REPLY: usize = 1 << 20;
const BROKEN: Failure = Failure::new(Outcome::Error, Cause::Reply);

pub struct Advisor {
    upstream: Upstream,
    caller: HeaderValue,
    callee: String,
    /// An action may take the call out of the route.
    is_wanted: Cell<bool>,
    /// The fallback, retries, limits, bulkhead, breaker and timeout.
    pub protections: RefCell<LinkLayer<Rc<Metering>>>,
}

#[derive(Clone)]
pub enum Advice {
    Given { products: Value, degraded: bool },
    Unavailable,
}

impl Reply for Advice {
    fn is_degraded(&self) -> bool {
        !matches!(self, Advice::Given { degraded: false, .. })
    }

    fn keep(&self) -> Option<Kept> {
        let Advice::Given { products, .. } = self else { return None };
        Some(Some(std::sync::Arc::new(products.clone())))
    }

    /// A warm entry was never asked for, so it recommends nothing.
    fn revive(kept: &Kept, degraded: bool) -> Option<Advice> {
        let products = kept.as_ref().and_then(|kept| kept.downcast_ref().cloned());
        Some(Advice::Given { products: products.unwrap_or(Value::Array(vec![])), degraded })
    }
}

impl StandIn for Advice {
    fn stand_in() -> Advice {
        Advice::Unavailable
    }
}

impl Advisor {
    /// The AI service is the one that the `detail` route calls.
    pub fn new(settings: &AppSettings, recorder: &Recorder) -> io::Result<Option<Advisor>> {
        let callees: Vec<_> =
            settings.service.calls_for("detail").iter().flat_map(Step::callees).collect();
        let (callee, url) = match callees[..] {
            [_, _, ..] => {
                return Err(io::Error::other(
                    "its `detail` route calls one service, and the settings name more",
                ));
            }
            [callee] if settings.urls.contains_key(callee) => (callee, &settings.urls[callee]),
            _ => return Ok(None),
        };
        let url =
            url.parse::<url::Url>().ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            io::Error::other(format!("the address of `{callee}` is not an HTTP URL"))
        })?;
        let name = link_name(&settings.name, callee);
        let metering = Rc::new(Metering::new(recorder.meter(&name, Kind::Link)));
        let link = settings.links.get(callee).cloned().unwrap_or_default();
        Ok(Some(Advisor {
            upstream: Upstream::new(url, Alarm::default()),
            callee: callee.clone(),
            is_wanted: Cell::new(true),
            caller: settings.name.parse().map_err(io::Error::other)?,
            protections: RefCell::new(LinkLayer::new(
                &link,
                Stream::new(settings.seed, &name),
                metering,
            )),
        }))
    }

    pub fn apply(&self, settings: &AppSettings) {
        self.is_wanted.set(!settings.service.calls_for("detail").is_empty());
        self.protections
            .borrow_mut()
            .update(&settings.links.get(&self.callee).cloned().unwrap_or_default());
    }

    pub async fn ask(&self, context: Context, order: &Value) -> Result<Advice, AppError> {
        if !self.is_wanted.get() {
            return Ok(Advice::Given { products: Value::Array(vec![]), degraded: false });
        }
        let stack =
            self.protections.borrow().layer(service_fn(|context| self.attempt(context, order)));
        stack
            .oneshot(context)
            .await
            .map_err(|_| Failure::new(Outcome::Error, Cause::CallFailed).into())
    }

    async fn attempt(&self, context: Context, order: &Value) -> Result<Advice, Failure> {
        let mut request = Request::new(order.to_string().into());
        (*request.method_mut(), *request.uri_mut()) =
            (Method::POST, http::Uri::from_static("/recommendations"));
        let headers = request.headers_mut();
        headers.insert(http::header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(wire::ROUTE, HeaderValue::from_static("detail"));
        headers.insert(wire::CALLER, self.caller.clone());
        wire::write_context(&context, true, headers);
        let (head, body) = self.upstream.send(request).await.map_err(|_| BROKEN)?.into_parts();
        let body =
            Limited::new(body, LONGEST_REPLY).collect().await.map_err(|_| BROKEN)?.to_bytes();
        let degraded = wire::answer_of(head.status, &head.headers)?.degraded;
        let reply: Value = serde_json::from_slice(&body)
            .map_err(|_| Failure::new(Outcome::Wrong, Cause::Reply))?;
        Ok(Advice::Given {
            products: reply.get("products").cloned().unwrap_or(Value::Array(vec![])),
            degraded,
        })
    }
}
