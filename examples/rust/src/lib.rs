//! A shop that asks a slow service for advice. It uses Tipover's protections, and not its harness.

use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Path;
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tipover_resilience::{
    self as resilience, BreakerSettings, Cause, Context, Failure, LinkLayer, LinkSettings, Period,
    StandIn, Stream,
};
use tower::{Layer, ServiceExt, service_fn};

#[derive(Clone)]
struct Question {
    product: u32,
    context: Context,
}

enum Advice {
    Given(String),
    None,
}

#[derive(Debug)]
enum AdviceError {
    Unreachable,
    Status(StatusCode),
    /// A timeout, or a refusal by the bulkhead or the breaker.
    Protection(Failure),
}

impl resilience::Request for Question {
    fn context(&self) -> &Context {
        &self.context
    }

    fn context_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}

impl resilience::Reply for Advice {
    fn is_degraded(&self) -> bool {
        matches!(self, Advice::None)
    }
}

impl StandIn for Advice {
    fn stand_in() -> Advice {
        Advice::None
    }
}

impl From<Failure> for AdviceError {
    fn from(failure: Failure) -> AdviceError {
        AdviceError::Protection(failure)
    }
}

impl resilience::Error for AdviceError {
    fn failure(&self) -> Failure {
        match self {
            AdviceError::Unreachable => Failure::of_status(502, Cause::Reply),
            AdviceError::Status(status) => Failure::of_status(status.as_u16(), Cause::Reply),
            AdviceError::Protection(failure) => *failure,
        }
    }
}

/// The shop, which asks the advisor at this URL.
pub fn shop(advisor: Uri) -> Router {
    let client = Client::builder(TokioExecutor::new()).build_http();
    let ask = service_fn(move |question: Question| {
        let request =
            axum::http::Request::post(&advisor).body(Body::from(question.product.to_string()));
        let reply = client.request(request.expect("the URL has been parsed"));
        async {
            let (head, body) = reply.await.map_err(|_| AdviceError::Unreachable)?.into_parts();
            let body = body.collect().await.map_err(|_| AdviceError::Unreachable)?.to_bytes();
            match head.status.is_success() {
                true => Ok(Advice::Given(String::from_utf8_lossy(&body).into_owned())),
                false => Err(AdviceError::Status(head.status)),
            }
        }
    });
    let settings = LinkSettings {
        timeout: Some(Period(Duration::from_millis(500))),
        bulkhead: Some(64),
        breaker: Some(BreakerSettings {
            window: Period::secs(2),
            open_for: Period::secs(1),
            ..Default::default()
        }),
        fallback: true,
        ..Default::default()
    };
    // Its clones share one bulkhead and one breaker.
    let advisor = LinkLayer::new(&settings, Stream::new(1, "jitter"), ()).layer(ask);
    let product = async move |Path(product): Path<u32>| match advisor
        .oneshot(Question { product, context: Context::default() })
        .await
    {
        Ok(Advice::Given(advice)) => format!("Product {product}. Goes well with: {advice}"),
        _ => format!("Product {product}. No advice today."),
    };
    Router::new().route("/products/{product}", get(product))
}
