//! Which requests the two APIs take.

use std::net::IpAddr;

use http::header::{ORIGIN, USER_AGENT};
use http::request::Parts;

use crate::access::{Token, asks_for_this_machine};
use crate::toxiproxy::Refusal;

pub struct Door {
    /// The name that it was bound by, while that is on loopback.
    local_name: Option<String>,
    pub token: Option<Token>,
    /// What Toxiproxy's routes ask for, if anything.
    pub toxiproxy_token: Option<Token>,
}

impl Door {
    pub fn new(host: &str, address: IpAddr, token: Option<Token>, guards_all_routes: bool) -> Door {
        let local_name = address.to_canonical().is_loopback().then(|| host.to_owned());
        let token =
            token.or_else(|| (local_name.is_none() || guards_all_routes).then(Token::random));
        Door { local_name, toxiproxy_token: token.clone().filter(|_| guards_all_routes), token }
    }

    pub fn admit_to_ours(&self, head: &Parts) -> Result<(), Refusal> {
        self.keep_pages_out(head)?;
        self.check_token(head)
    }

    pub fn admit_to_toxiproxy(&self, head: &Parts) -> Result<(), Refusal> {
        if head
            .headers
            .get(USER_AGENT)
            .is_some_and(|agent| agent.as_bytes().starts_with(b"Mozilla/"))
        {
            return Err(Refusal::new(403, "User agent not allowed"));
        }
        self.keep_pages_out(head)?;
        match &self.toxiproxy_token {
            Some(token) if !token.is_carried_by(head) => {
                Err(Refusal::new(401, "missing or invalid auth token"))
            }
            _ => Ok(()),
        }
    }

    fn keep_pages_out(&self, head: &Parts) -> Result<(), Refusal> {
        if head.headers.contains_key(ORIGIN) {
            Err(Refusal::new(403, "Origin not allowed: this API is not for web pages"))
        } else if self.local_name.as_ref().is_some_and(|name| !asks_for_this_machine(head, name)) {
            Err(Refusal::new(
                403,
                "Host not allowed: this API listens on loopback, so ask for localhost",
            ))
        } else {
            Ok(())
        }
    }

    fn check_token(&self, head: &Parts) -> Result<(), Refusal> {
        match self.token.as_ref().is_none_or(|token| token.is_carried_by(head)) {
            true => Ok(()),
            false => Err(Refusal::new(
                401,
                "this needs the proxy's token, as `Authorization: Bearer TOKEN` or in TIPOVER_TOKEN",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The status of a refusal by our routes and by Toxiproxy's, or 0.
    fn refusals(door: &Door, headers: &[(&str, &str)]) -> [u16; 2] {
        let request = headers
            .iter()
            .fold(http::Request::get("/"), |request, (name, value)| request.header(*name, *value));
        let (head, ()) = request.body(()).unwrap().into_parts();
        [door.admit_to_ours(&head), door.admit_to_toxiproxy(&head)]
            .map(|result| result.map_or_else(|no| no.status, |()| 0))
    }

    #[test]
    fn on_loopback_it_checks_the_host_and_needs_no_token() {
        let door = Door::new("box", [127, 0, 1, 1].into(), None, false);
        for host in ["localhost:8474", "127.0.0.1", "[::1]:1", "BOX:8474"] {
            assert_eq!(
                refusals(&door, &[("host", host), ("sec-fetch-mode", "cors")]),
                [0, 0],
                "{host}"
            );
        }
        for host in ["rebound.example", "localhost.example:8474", "127.0.0.1.example", ""] {
            assert_eq!(refusals(&door, &[("host", host)]), [403, 403], "{host}");
        }
        assert_eq!(refusals(&door, &[("origin", "http://localhost:3000")]), [403, 403]);
    }

    #[test]
    fn beyond_loopback_only_our_routes_need_the_token_unless_told() {
        let door = Door::new("0.0.0.0", [0; 4].into(), None, false);
        let bearer = format!("Bearer {}", door.token.as_ref().unwrap().0);
        assert_eq!(refusals(&door, &[("host", "toxiproxy:8474")]), [401, 0]);
        assert_eq!(refusals(&door, &[("authorization", &bearer)]), [0, 0]);
        assert_eq!(refusals(&door, &[("authorization", &bearer), ("origin", "null")]), [403, 403]);
        let door = Door::new("localhost", [127, 0, 0, 1].into(), Some(Token("word".into())), true);
        assert_eq!(refusals(&door, &[("authorization", "Bearer wor")]), [401, 401]);
        assert_eq!(refusals(&door, &[("authorization", "bearer word")]), [0, 0]);
    }
}
