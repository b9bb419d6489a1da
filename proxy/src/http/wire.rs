//! How a request's context and outcome travel over HTTP.

use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, DATE, RETRY_AFTER};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use tipover_clock::{Time, now};
use tipover_faults::Canned;
use tipover_scenarios::RouteTable;
use tipover_vocab::{CallerId, Cause, Context, Failure, Outcome, RouteId, Success};

use super::{Body, Broken, Response, grpc};

pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
pub const ROUTE: HeaderName = HeaderName::from_static("tipover-route");
pub const KEY: HeaderName = HeaderName::from_static("tipover-key");
pub const CALLER: HeaderName = HeaderName::from_static("tipover-caller");
pub const MESSAGE: HeaderName = HeaderName::from_static("tipover-message");
pub const DEGRADED: HeaderName = HeaderName::from_static("tipover-degraded");
const TIMEOUT: HeaderName = HeaderName::from_static("tipover-timeout-ms");
const MALFORMED: HeaderName = HeaderName::from_static("tipover-malformed");
const TRACE: HeaderName = HeaderName::from_static("tipover-trace");
const RETRY_AFTER_MS: HeaderName = HeaderName::from_static("retry-after-ms");

pub(super) fn number<T: std::str::FromStr>(headers: &HeaderMap, name: &HeaderName) -> Option<T> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

fn duration(headers: &HeaderMap, name: &HeaderName, unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number::<f64>(headers, name)? * unit).ok()
}

/// Writes all of the context but the names of its route and caller, which it does not hold.
pub fn write_context(context: &Context, with_key: bool, headers: &mut HeaderMap) {
    if context.deadline != Time::NEVER {
        // Rounding up would let the callee think that a caller who has left is still there.
        headers.insert(TIMEOUT, ((context.deadline - now()).as_millis() as u64).into());
    }
    if with_key {
        headers.insert(KEY, (u64::from(context.key) + 1).into());
    }
    if context.malformed {
        headers.insert(MALFORMED, 1.into());
    }
    if context.trace != 0 {
        let packed = [context.trace, context.depth, context.attempt]
            .iter()
            .fold(0, |all, part| all << 16 | u64::from(*part));
        headers.insert(TRACE, packed.into());
    }
}

/// Reads all of the context but its route.
pub fn read_context(headers: &HeaderMap) -> Context {
    let trace = number::<u64>(headers, &TRACE).unwrap_or(1);
    Context {
        deadline: duration(headers, &TIMEOUT, 1e-3).map_or(Time::NEVER, |left| now() + left),
        caller: headers.get(CALLER).map(|name| CallerId::of(name.as_bytes())).unwrap_or_default(),
        key: number::<u32>(headers, &KEY).unwrap_or(0).saturating_sub(1),
        malformed: headers.contains_key(MALFORMED),
        trace: (trace >> 32) as u16,
        depth: (trace >> 16) as u16,
        attempt: trace as u16,
        ..Context::default()
    }
}

/// What a reply's status and headers say of it.
pub fn answer_of(status: StatusCode, headers: &HeaderMap) -> Result<Success, Failure> {
    if status.as_u16() >= 400 {
        return Err(Failure::of_status(status.as_u16(), Cause::Reply)
            .with_retry_after(get_retry_delay(headers).unwrap_or_default()));
    }
    grpc::get_failure(headers).map_or(Ok(Success { degraded: headers.contains_key(DEGRADED) }), Err)
}

/// `retry-after-ms`, or `Retry-After` in seconds or as a date.
fn get_retry_delay(headers: &HeaderMap) -> Option<Duration> {
    let parse_date = |name| httpdate::parse_http_date(headers.get(name)?.to_str().ok()?).ok();
    // The server's own `Date` makes the delay independent of this machine's clock.
    let from_date = || {
        parse_date(RETRY_AFTER)?
            .duration_since(parse_date(DATE).unwrap_or_else(SystemTime::now))
            .ok()
    };
    duration(headers, &RETRY_AFTER_MS, 1e-3)
        .or_else(|| duration(headers, &RETRY_AFTER, 1.0))
        .or_else(from_date)
}

/// The route of a request. `None` for an unknown path, where any route has a `path`.
pub fn select_route(routes: &RouteTable, head: &Parts) -> Option<RouteId> {
    routes.select(
        head.uri.path(),
        head.headers.get(ROUTE).and_then(|name| str::from_utf8(name.as_bytes()).ok()),
    )
}

/// Subtracts `elapsed` from the time that a request's headers say is left.
pub(super) fn shorten_timeouts(headers: &mut HeaderMap, elapsed: Duration) {
    grpc::shorten_timeout(headers, elapsed);
    if let Some(remaining) = duration(headers, &TIMEOUT, 1e-3) {
        headers.insert(TIMEOUT, (remaining.saturating_sub(elapsed).as_millis() as u64).into());
    }
}

pub fn reply(status: u16, headers: HeaderMap, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() =
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    *response.headers_mut() = headers;
    response
}

pub fn json_reply(status: u16, body: impl Into<Body>) -> Response {
    reply(
        status,
        [(CONTENT_TYPE, HeaderValue::from_static("application/json"))].into_iter().collect(),
        body,
    )
}

/// The reply that tells a caller of a failure.
pub fn failure_reply(failure: Failure) -> Result<Response, Broken> {
    let status = match failure.outcome {
        _ if matches!(failure.cause, Cause::Reset | Cause::Down) => return Err(Broken::Reset),
        _ if failure.status != 0 => failure.status,
        Outcome::Busy => 503,
        Outcome::Limited => 429,
        Outcome::Invalid => 400,
        _ => 500,
    };
    let mut response =
        json_reply(status, format!(r#"{{"error":{{"message":"{}"}}}}"#, failure.cause));
    ask_to_wait(failure.retry_after(), response.headers_mut());
    Ok(response)
}

fn ask_to_wait(pause: Duration, headers: &mut HeaderMap) {
    if !pause.is_zero() {
        let millis = pause.as_nanos().div_ceil(1_000_000) as u64;
        headers.entry(RETRY_AFTER).or_insert(millis.div_ceil(1000).into());
        headers.entry(RETRY_AFTER_MS).or_insert(millis.into());
    }
}

/// A fault's reply. A gRPC caller gets a gRPC status, which comes with HTTP status 200.
pub fn canned_reply(canned: &Canned, to_grpc: bool) -> Response {
    let mut headers = canned.headers.clone();
    ask_to_wait(canned.retry_after, &mut headers);
    if to_grpc {
        let status = canned.grpc_status.unwrap_or(grpc::convert_http_status(canned.status));
        return grpc::build_error_response(status, &canned.body, headers);
    }
    reply(canned.status, headers, canned.body.clone())
}
