//! The headers that a proxy must not pass on as they are.

use http::header::{CONNECTION, HOST, LOCATION, TE, UPGRADE};
use http::{HeaderMap, HeaderName, HeaderValue};
use tipover_scenarios::{HostHeader, Service};
use url::{Position, Url};

/// hyper removes and writes `Transfer-Encoding` by itself, as it frames each message anew.
fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "keep-alive"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "upgrade"
    )
}

/// The items of a header whose value is a comma-separated list.
fn list_items<'a>(
    headers: &'a HeaderMap,
    name: &HeaderName,
) -> impl Iterator<Item = &'a str> + use<'a> {
    headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','))
        .map(str::trim)
}

pub fn has_item(headers: &HeaderMap, name: &HeaderName, expected: &str) -> bool {
    list_items(headers, name).any(|item| item.eq_ignore_ascii_case(expected))
}

/// Removes the standard hop-by-hop headers, and those that `Connection` names.
///
/// `TE: trailers` stays, because trailers are passed on. So does `Upgrade` if `is_upgrade`.
/// Returns whether `Connection` had `close`.
pub fn remove_hop_by_hop(headers: &mut HeaderMap, is_upgrade: bool) -> bool {
    match headers.iter().filter(|(name, _)| is_hop_by_hop(name)).enumerate().last() {
        None => false,
        Some((0, (name, value))) if name == CONNECTION && value == "keep-alive" => {
            headers.remove(CONNECTION);
            false
        }
        Some(_) => remove_any_hop_by_hop(headers, is_upgrade),
    }
}

fn remove_any_hop_by_hop(headers: &mut HeaderMap, is_upgrade: bool) -> bool {
    let has_close = has_item(headers, &CONNECTION, "close");
    let accepts_trailers = has_item(headers, &TE, "trailers");
    let protocol = is_upgrade.then(|| headers.get(UPGRADE).cloned()).flatten();
    let named = list_items(headers, &CONNECTION).filter_map(|item| item.parse().ok());
    let names: Vec<HeaderName> =
        headers.keys().filter(|name| is_hop_by_hop(name)).cloned().chain(named).collect();
    for name in names {
        headers.remove(name);
    }
    if accepts_trailers {
        headers.insert(TE, HeaderValue::from_static("trailers"));
    }
    if let Some(protocol) = protocol {
        headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(UPGRADE, protocol);
    }
    has_close
}

/// The `Host` that an upstream gets in place of its caller's, if any.
#[derive(Clone, Default)]
pub struct HostPolicy(Option<HeaderValue>);

impl HostPolicy {
    /// For Tipover's own requests, which have a `Host` only if the scenario sets one.
    pub fn for_own_requests(service: &Service, url: &Url) -> HostPolicy {
        HostPolicy::new(service.host_header.as_ref().unwrap_or(&HostHeader::Keep), url)
    }

    /// A server behind TLS or a DNS name selects the site by `Host`, and does not know the proxy's address.
    pub fn for_proxy(service: &Service, url: &Url) -> HostPolicy {
        let default = if url.scheme() == "https" || url.domain().is_some() {
            HostHeader::Rewrite
        } else {
            HostHeader::Keep
        };
        HostPolicy::new(service.host_header.as_ref().unwrap_or(&default), url)
    }

    fn new(setting: &HostHeader, url: &Url) -> HostPolicy {
        HostPolicy(match setting {
            HostHeader::Keep => None,
            HostHeader::Rewrite => Some(get_host_header(url)),
            HostHeader::Fixed(host) => Some(host.parse().expect("a checked host is ASCII")),
        })
    }

    pub fn apply(&self, headers: &mut HeaderMap) {
        if let Some(host) = &self.0 {
            headers.insert(HOST, host.clone());
        }
    }

    /// Makes a `Location` that leads to `upstream` lead to the proxy, which the caller knows as `caller_host`.
    pub fn rewrite_location(&self, headers: &mut HeaderMap, upstream: &Url, caller_host: &[u8]) {
        let Some(location) = headers.get_mut(LOCATION) else { return };
        let rewritten = location.to_str().ok().zip(str::from_utf8(caller_host).ok());
        let rewritten =
            rewritten.and_then(|(location, host)| self.map_location(location, upstream, host));
        if let Some(value) = rewritten.and_then(|text| text.try_into().ok()) {
            *location = value;
        }
    }

    fn map_location(&self, location: &str, upstream: &Url, caller_host: &str) -> Option<String> {
        // The proxy puts this path before each request's, so a path outside it has no equivalent.
        let base = upstream.path().trim_end_matches('/');
        let strip_base = |path: &str| {
            let rest = path
                .strip_prefix(base)
                .filter(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))?;
            Some(if rest.starts_with('/') { rest.to_owned() } else { format!("/{rest}") })
        };
        let absolute = match location.strip_prefix("//") {
            Some(_) => upstream.join(location).ok()?,
            None if location.starts_with('/') => return strip_base(location),
            None => Url::parse(location).ok()?,
        };
        let sent_host = self.0.as_ref().and_then(|host| {
            Url::parse(&format!("{}://{}", upstream.scheme(), host.to_str().ok()?)).ok()
        });
        let leads_to_upstream =
            [upstream].into_iter().chain(&sent_host).any(|url| url.origin() == absolute.origin());
        let path = strip_base(&absolute[Position::BeforePath..]).filter(|_| leads_to_upstream)?;
        Some(format!("http://{caller_host}{path}"))
    }
}

pub fn get_host_header(url: &Url) -> HeaderValue {
    HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort])
        .expect("a parsed URL is ASCII")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_location_at_the_upstream_is_rewritten() {
        let upstream = Url::parse("https://api.example/v1").unwrap();
        let policy = HostPolicy::new(&HostHeader::Fixed("shop.example".to_owned()), &upstream);
        for (location, expected) in [
            ("https://API.example:443/v1/a?b#c", Some("http://proxy:1/a?b#c")),
            ("https://shop.example/v1", Some("http://proxy:1/")),
            ("//api.example/v1/a", Some("http://proxy:1/a")),
            ("/v1/a", Some("/a")),
            ("/v10", None),
            ("https://api.example/v2", None),
            ("https://api.example:8443/v1", None),
            ("https://login.example/v1", None),
            ("next", None),
        ] {
            assert_eq!(
                policy.map_location(location, &upstream, "proxy:1").as_deref(),
                expected,
                "{location}"
            );
        }
    }

    #[test]
    fn host_is_rewritten_only_for_tls_or_a_name() {
        for (url, expected) in [
            ("http://127.0.0.1:1", None),
            ("http://[::1]", None),
            ("https://127.0.0.1:1", Some("127.0.0.1:1")),
            ("http://shop.example", Some("shop.example")),
        ] {
            let policy = HostPolicy::for_proxy(&Service::default(), &url.parse().unwrap());
            assert_eq!(policy.0, expected.map(HeaderValue::from_static), "{url}");
        }
    }
}
