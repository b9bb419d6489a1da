//! Which requests the console takes, and from whom.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use http::header::ORIGIN;
use http::request::Parts;
use serde::Serialize;
use tipover_proxy::access::{Token, asks_for_this_machine, host_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Control,
    Watch,
}

pub struct Door {
    tokens: [(Role, Token); 2],
    is_local: bool,
}

impl Door {
    pub fn new(address: IpAddr) -> Door {
        Door {
            tokens: [Role::Control, Role::Watch].map(|role| (role, Token::random())),
            is_local: address.to_canonical().is_loopback(),
        }
    }

    pub fn links(&self, mut address: SocketAddr) -> [String; 2] {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        self.tokens.each_ref().map(|(_, token)| format!("http://{address}/?token={}", token.0))
    }

    /// `token` is the one in the request's query. The error is a status and its reason.
    pub fn admit(&self, head: &Parts, token: &str) -> Result<Role, (u16, &'static str)> {
        let host = host_of(head);
        // A page can point a name of its own at any address, so only an address will do.
        let is_address =
            || url::Url::parse(&format!("http://{host}")).is_ok_and(|url| url.domain().is_none());
        if !asks_for_this_machine(head, "localhost") && (self.is_local || !is_address()) {
            return Err((403, "Ask for the console by its address, not by a name."));
        } else if head.headers.get(ORIGIN).is_some_and(|origin| *origin != format!("http://{host}"))
        {
            return Err((403, "Another site's page cannot use the console."));
        }
        let holder = self.tokens.iter().find(|(_, own)| own.is(token) || own.is_carried_by(head));
        holder
            .map(|(role, _)| *role)
            .ok_or((401, "Open one of the links that `tipover console` printed."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beyond_loopback_it_answers_to_addresses_but_not_to_names() {
        let admits = |bound: [u8; 4], host: &str| {
            let (door, request) =
                (Door::new(bound.into()), http::Request::get("/").header("host", host));
            door.admit(&request.body(()).unwrap().into_parts().0, &door.tokens[1].1.0)
                == Ok(Role::Watch)
        };
        let hosts = ["localhost:80", "192.0.2.7:80", "rebound.example"];
        assert_eq!(hosts.map(|host| admits([0; 4], host)), [true, true, false]);
        assert_eq!(hosts.map(|host| admits([127, 0, 0, 1], host)), [true, false, false]);
    }
}
