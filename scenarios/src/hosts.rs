//! Which hosts a run may send load to.

use std::net::IpAddr;

use url::{Host, Url};

use crate::Service;

/// Whether the URL's host is this machine's loopback. A name other than `localhost` never counts,
/// because what it resolves to can change.
pub fn is_loopback(url: &Url) -> bool {
    let is_local = |address: IpAddr| address.to_canonical().is_loopback();
    match url.host() {
        Some(Host::Ipv4(address)) => is_local(address.into()),
        Some(Host::Ipv6(address)) => is_local(address.into()),
        // The host of a `tcp://` URL is left as it was typed.
        Some(Host::Domain(name)) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_local)
        }
        None => false,
    }
}

/// Whether `--allow-host` named the URL's host, alone or with its port.
pub fn is_allowed(url: &Url, allowed: &[String]) -> bool {
    let Some(host) = url.host_str() else { return false };
    let with_port = url.port_or_known_default().map(|port| format!("{host}:{port}"));
    let names = [Some(host), Some(host.trim_matches(['[', ']'])), with_port.as_deref()];
    let named =
        |given: &String| names.iter().flatten().any(|name| name.eq_ignore_ascii_case(given.trim()));
    is_loopback(url) || allowed.iter().any(named)
}

/// The address of `service` in a live run, if `{port}` is `port` and a connection to it is permitted.
pub fn resolve_url(service: &Service, port: u16, allowed: &[String]) -> Result<Url, UrlError> {
    let url = service.url_on(port).filter(Url::has_host).ok_or(UrlError::Invalid)?;
    if is_allowed(&url, allowed) {
        Ok(url)
    } else {
        Err(UrlError::NotAllowed(url.host_str().unwrap_or_default().to_owned()))
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum UrlError {
    #[error("its `url` is not a URL")]
    Invalid,
    #[error("{0} is beyond loopback, and --allow-host does not name it")]
    NotAllowed(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(url: &str, hosts: &[&str]) -> bool {
        is_allowed(
            &url.parse().unwrap(),
            &hosts.iter().map(|host| host.to_string()).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn only_loopback_needs_no_permission() {
        for url in [
            "http://127.0.0.1:80",
            "http://LOCALHOST",
            "https://[::1]:1",
            "tcp://127.8.0.1:5",
            "http://[::ffff:127.0.0.1]",
        ] {
            assert!(allowed(url, &[]), "{url}");
        }
        for url in [
            "http://192.0.2.1",
            "http://0.0.0.0",
            "http://localhost.example",
            "http://127.0.0.1.example",
            "http://127.0.0.1@shop.example",
            "http://localhost:80@shop.example",
            "tcp://shop.example:5432",
        ] {
            assert!(!allowed(url, &[]), "{url}");
        }
    }

    #[test]
    fn resolved_url_is_checked_whatever_its_text_contains() {
        let resolve = |url: &str| {
            resolve_url(&Service { url: Some(url.to_owned()), ..Service::default() }, 80, &[])
        };
        assert_eq!(
            resolve("http://shop.example/{env.X"),
            Err(UrlError::NotAllowed("shop.example".to_owned()))
        );
        assert_eq!(resolve("{env.URL"), Err(UrlError::Invalid));
        assert_eq!(resolve("tcp://localhost:{port}").map(|url| url.port()), Ok(Some(80)));
    }

    #[test]
    fn permission_covers_exactly_the_host_named() {
        assert!(allowed("https://Shop.example/v1", &["shop.example"]));
        assert!(allowed("https://shop.example", &["shop.example:443"]));
        assert!(allowed("http://[2001:db8::1]", &["2001:db8::1"]));
        for host in ["example", "api.shop.example", "shop.example:80", "*", ""] {
            assert!(!allowed("https://shop.example", &[host]), "{host}");
        }
    }
}
