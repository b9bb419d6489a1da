//! What gRPC adds to HTTP/2: a status in the headers or trailers, and a timeout.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tipover_vocab::{Cause, Failure, Outcome};

use super::{Body, Response, wire};

pub const UNAVAILABLE: u16 = 14;
const STATUS: HeaderName = HeaderName::from_static("grpc-status");
const MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
const TIMEOUT: HeaderName = HeaderName::from_static("grpc-timeout");
/// The units of `grpc-timeout` in nanoseconds, the finest first.
const TIMEOUT_UNITS: [(char, u128); 6] = [
    ('n', 1),
    ('u', 1_000),
    ('m', 1_000_000),
    ('S', 1_000_000_000),
    ('M', 60_000_000_000),
    ('H', 3_600_000_000_000),
];
const MAX_TIMEOUT_VALUE: u128 = 99_999_999;

pub fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

/// The failure that a gRPC status in headers or trailers stands for.
pub fn get_failure(headers: &HeaderMap) -> Option<Failure> {
    let outcome = match wire::number::<u16>(headers, &STATUS)? {
        0 => return None,
        4 => Outcome::Timeout,
        8 => Outcome::Limited,
        UNAVAILABLE => Outcome::Busy,
        3 | 5 | 6 | 7 | 9 | 11 | 16 => Outcome::Invalid,
        _ => Outcome::Error,
    };
    Some(Failure::new(outcome, Cause::Reply))
}

/// The table in gRPC's "HTTP to gRPC Status Code Mapping".
pub fn convert_http_status(status: u16) -> u16 {
    match status {
        400 => 13, // INTERNAL
        401 => 16, // UNAUTHENTICATED
        403 => 7,  // PERMISSION_DENIED
        404 => 12, // UNIMPLEMENTED
        429 | 502 | 503 | 504 => UNAVAILABLE,
        _ => 2, // UNKNOWN
    }
}

pub fn build_trailers(status: u16, message: &str) -> HeaderMap {
    let encoded = utf8_percent_encode(message, NON_ALPHANUMERIC).to_string();
    let message = HeaderValue::try_from(encoded).expect("percent-encoded text is ASCII");
    HeaderMap::from_iter([(STATUS, status.into()), (MESSAGE, message)])
}

/// A response with only a status, which a client's retry policy applies to.
pub fn build_error_response(status: u16, message: &str, mut headers: HeaderMap) -> Response {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    headers.extend(build_trailers(status, message));
    wire::reply(200, headers, Body::default())
}

/// Subtracts `elapsed` from any `grpc-timeout`, which must stay above zero.
pub fn shorten_timeout(headers: &mut HeaderMap, elapsed: Duration) {
    let Some(value) = headers.get_mut(TIMEOUT) else { return };
    let nanos = TIMEOUT_UNITS.iter().find_map(|(unit, scale)| {
        Some(u128::from(value.to_str().ok()?.strip_suffix(*unit)?.parse::<u32>().ok()?) * scale)
    });
    let Some(remaining) = nanos.map(|nanos| nanos.saturating_sub(elapsed.as_nanos()).max(1)) else {
        return;
    };
    if let Some((unit, scale)) =
        TIMEOUT_UNITS.iter().find(|(_, scale)| remaining / scale <= MAX_TIMEOUT_VALUE)
    {
        *value = format!("{}{unit}", remaining / scale)
            .try_into()
            .expect("digits and a letter are ASCII");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeout_is_shortened_within_eight_digits() {
        for (given, expected) in [
            ("1S", "200000u"),
            ("850m", "50000000n"),
            ("1H", "3599200m"),
            ("5m", "1n"),
            ("soon", "soon"),
        ] {
            let mut headers = HeaderMap::from_iter([(TIMEOUT, HeaderValue::from_static(given))]);
            shorten_timeout(&mut headers, Duration::from_millis(800));
            assert_eq!(headers[TIMEOUT], expected);
        }
    }
}
