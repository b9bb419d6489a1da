//! Our own routes, below `/tipover`.

use std::rc::Rc;

use http::{HeaderMap, Method};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::links::Links;
use crate::http::{Response, wire};
use crate::toxiproxy::Refusal;

/// A status, and JSON unless that is 204.
type Answer = Result<(u16, String), Refusal>;

pub fn answer(links: &Rc<Links>, method: &Method, path: &[&str], body: &[u8]) -> Answer {
    let (ok, done) = (|json: Value| Ok((200, json.to_string())), |()| (204, String::new()));
    match (method.as_str(), path) {
        ("GET", ["links"]) => ok(links.links_json()),
        ("GET", ["faults"]) => ok(links.faults_json().into()),
        ("DELETE", ["faults"]) => {
            links.lift_all();
            Ok(done(()))
        }
        ("GET", ["faults", name]) => {
            let found = links.faults_json().into_iter().find(|fault| fault["name"] == *name);
            ok(found.ok_or(Refusal::new(404, format!("there is no fault `{name}`")))?)
        }
        ("PUT", ["faults", name]) => {
            let (is_new, shown) = links.put(name, parse(body)?)?;
            Ok((if is_new { 201 } else { 200 }, shown.to_string()))
        }
        ("DELETE", ["faults", name]) => links.lift(name).map(done),
        ("POST", ["leases"]) => ok(json!(links.grant(parse(body)?)?)),
        ("PUT", ["leases", id]) => {
            let report = serde_json::to_string(&links.renew(id, parse(body)?)?);
            Ok((200, report.expect("a report has only text keys")))
        }
        ("DELETE", ["leases", id]) => {
            links.release(id);
            Ok(done(()))
        }
        (_, ["links" | "faults" | "leases"] | ["faults" | "leases", _]) => Err(Refusal::new(
            405,
            format!("{method} is not allowed here; a fault is added with PUT /tipover/faults/NAME"),
        )),
        _ => Err(Refusal::new(
            404,
            "the routes are /tipover/links, /tipover/faults and /tipover/faults/NAME",
        )),
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)).map_err(
        |error| Refusal::new(400, format!("the body is not the JSON that this takes: {error}")),
    )
}

pub fn reply(answer: Answer) -> Response {
    match answer {
        Ok((204, _)) => wire::reply(204, HeaderMap::new(), ""),
        Ok((status, json)) => wire::json_reply(status, json + "\n"),
        Err(refusal) => wire::json_reply(refusal.status, format!("{}\n", refusal.to_json())),
    }
}
