use std::rc::Rc;
use std::time::Duration;

use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::request::Parts;
use http::{HeaderValue, Method};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tipover_faults::FaultSettings;
use tipover_harness::day::{Command, Objection};
use tipover_proxy::access::read_body;
use tipover_proxy::http::{Body, Broken, Request, Response, wire};
use tipover_reports::{assets, page};

use crate::door::{Door, Role};
use crate::room::Room;

const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";

pub struct Server {
    pub room: Room,
    pub door: Door,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    token: String,
    /// The version of the state that the page has already.
    after: Option<u64>,
    /// The uptime, in milliseconds, after which the page has reported this request as failed.
    deadline: Option<u64>,
}

#[derive(Deserialize)]
struct Order {
    #[serde(default)]
    who: String,
    command: Command,
}

fn reply(status: u16, media_type: &'static str, body: impl Into<Body>) -> Response {
    let headers = [
        (CONTENT_TYPE, media_type),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    ];
    wire::reply(
        status,
        headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect(),
        body,
    )
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Objection> {
    serde_json::from_slice(body).map_err(|error| Objection::new("", error.to_string()))
}

impl Server {
    pub async fn answer(self: Rc<Server>, request: Request) -> Result<Response, Broken> {
        let (head, body) = request.into_parts();
        let query: Query =
            serde_urlencoded::from_str(head.uri.query().unwrap_or_default()).unwrap_or_default();
        Ok(match (self.door.admit(&head, &query.token), &head.method) {
            (Err((status, why)), _) => reply(status, TEXT, why),
            (Ok(role), &Method::GET) => self.show(&head, role, query.after).await,
            (Ok(Role::Control), &Method::POST) => match read_body(body).await {
                Ok(_)
                    if query.deadline.is_some_and(|deadline| {
                        self.room.get_uptime() > Duration::from_millis(deadline)
                    }) =>
                {
                    reply(
                        400,
                        JSON,
                        json!(Objection::new("", "it reached the console too late")).to_string(),
                    )
                }
                Ok(body) => self.act(head.uri.path(), &body),
                Err((status, why)) => {
                    reply(status, JSON, json!(Objection::new("", why)).to_string())
                }
            },
            (Ok(Role::Watch), _) => reply(403, TEXT, "This link can only watch."),
            (Ok(Role::Control), _) => reply(405, TEXT, ""),
        })
    }

    async fn show(&self, head: &Parts, role: Role, after: Option<u64>) -> Response {
        let (media_type, text) = match head.uri.path() {
            "/" => (HTML, Some(self.page(role))),
            "/state" => (JSON, Some(self.room.state_after(after).await)),
            "/report.html" => (HTML, self.room.file("report.html")),
            "/result.json" => (JSON, self.room.file("result.json")),
            // Like any scenario file, it may hold what reports hide.
            "/replay.toml" if role == Role::Control => (TEXT, self.room.file("replay.toml")),
            _ => (TEXT, None),
        };
        text.map_or_else(
            || reply(404, TEXT, "There is no such page."),
            |text| reply(200, media_type, text),
        )
    }

    fn act(&self, path: &str, body: &[u8]) -> Response {
        let done = match path {
            "/do" => {
                parse(body).and_then(|Order { who, command }| self.room.command(&who, command))
            }
            "/open" => parse(body).and_then(|wish| self.room.open(wish)),
            "/predict" => parse(body).and_then(|choice| self.room.predict(choice)),
            _ => return reply(404, TEXT, "There is no such page."),
        };
        done.map_or_else(
            |objection| reply(400, JSON, json!(objection).to_string()),
            |()| reply(200, JSON, "null"),
        )
    }

    fn page(&self, role: Role) -> String {
        let data = json!({ "role": role, "menu": self.room.menu(), "effects": effects() });
        let own = assets![
            "console.css",
            "api.js",
            "connection.js",
            "controls.js",
            "forms.js",
            "header.js",
            "lesson.js",
            "menu.js",
            "stage.js",
            "standing.js",
            "console.js"
        ];
        page(
            "Tipover",
            own,
            &data,
            maud::html! { div #app { noscript { "The console needs JavaScript." } } },
        )
    }
}

/// The effects that the form offers, described by the scenario format's own schema.
fn effects() -> Vec<Value> {
    let schema = tipover_scenarios::schema();
    let describe = |key: &str| {
        let about = &schema["definitions"]["FaultSettings"]["properties"][key];
        json!({ "key": key, "about": about["description"], "is_flag": about["anyOf"][0]["type"] == "boolean" })
    };
    FaultSettings::effect_keys().into_iter().filter(|key| *key != "run").map(describe).collect()
}
