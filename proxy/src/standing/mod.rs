//! `tipover proxy`: a proxy that outlives any run, with Toxiproxy's API and our own on one port.

mod api_client;
mod control;
mod door;
mod lease;
mod links;
mod log;
mod protocol;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use http::HeaderValue;
use http::header::WWW_AUTHENTICATE;
use serde_json::json;
use tipover_clock::{run_real, sleep};
use tipover_scenarios::Scenario;

pub use api_client::{ApiClient, ApiError};
pub use http::Method;
pub use lease::Lease;
pub use log::{Level, Log};
pub use protocol::{HeldLink, Report};

pub use crate::toxiproxy::{Metrics, VERSION as TOXIPROXY_VERSION};

use crate::access::{Token, read_body, segments};
use crate::http::{Request, Response, serve};
use crate::socket::{cause, resolve};
use crate::toxiproxy::{self, Proxies, Refusal, Route};
use door::Door;
use links::Links;

/// How often it looks whether to stop, and whether a lease has run out.
const LOOK: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Config {
    /// Where the APIs listen.
    pub host: String,
    pub port: u16,
    /// Toxiproxy's config file.
    pub proxies: Option<PathBuf>,
    /// Its links that have `listen` are held.
    pub scenario: Option<Scenario>,
    pub seed: u64,
    pub metrics: Metrics,
    /// What our own routes ask for. Beyond loopback, one is made up if there is none.
    pub token: Option<Token>,
    /// Whether Toxiproxy's routes ask for it too.
    pub guards_all_routes: bool,
    /// What Toxiproxy's routes ask for in its place, as `TOXIPROXY_AUTH_TOKEN` gives it.
    pub toxiproxy_token: Option<Token>,
    pub log: Log,
}

/// What has been started.
pub struct Ready {
    pub address: SocketAddr,
    pub links: Vec<HeldLink>,
    /// The token, if it was made up.
    pub new_token: Option<Token>,
}

struct Server {
    door: Door,
    links: Rc<Links>,
    proxies: Proxies,
    metrics: Metrics,
    log: Log,
}

/// Serves until `is_stopped`. An error says why it could not start.
pub fn run(
    config: Config,
    ready: impl FnOnce(Ready),
    is_stopped: impl Fn() -> bool,
) -> Result<(), String> {
    crate::raise_open_file_limit();
    let serving = async {
        let Config { host, port, log, seed, metrics, .. } = &config;
        let wanted = format!(
            "{}:{port}",
            if host.contains(':') && !host.starts_with('[') {
                format!("[{host}]")
            } else {
                host.clone()
            }
        );
        let cannot = |error| format!("the API cannot listen on {wanted}: {}", cause(&error));
        let address = resolve(&wanted).await.map_err(cannot)?;
        let listener = crate::socket::listen_like_go(address).map_err(cannot)?;
        let address = SocketAddr::new(address.ip(), listener.local_addr().map_err(cannot)?.port());
        let proxies = Proxies::new(address.ip(), *seed, log.clone());
        if let Some(path) = &config.proxies {
            proxies.load(path).await?;
        }
        let links = Links::open(config.scenario.clone().unwrap_or_default(), *seed, log.clone())?;
        let token = config.token.clone().or(config.toxiproxy_token.clone());
        let mut door = Door::new(host, address.ip(), token.clone(), config.guards_all_routes);
        door.toxiproxy_token = config.toxiproxy_token.clone().or(door.toxiproxy_token);
        if door.toxiproxy_token.is_none() && !address.ip().to_canonical().is_loopback() {
            let message = "Toxiproxy's routes need no token beyond loopback; set TOXIPROXY_AUTH_TOKEN to require one";
            log.say(Level::Warn, message, json!({ "address": address.to_string() }));
        }
        log.say(
            Level::Info,
            "Starting Toxiproxy HTTP server",
            json!({ "address": address.to_string(), "seed": seed }),
        );
        let new_token = door.token.clone().filter(|_| token.is_none());
        ready(Ready { address, links: links.describe(), new_token });
        let server = Rc::new(Server {
            door,
            links: links.clone(),
            proxies,
            metrics: *metrics,
            log: log.clone(),
        });
        let handle = move |request| {
            let server = server.clone();
            async move { Ok(server.answer(request).await) }
        };
        tipover_clock::spawn(serve(listener, log.alarm(), handle));
        while !is_stopped() {
            sleep(LOOK).await;
            links.end_silent_leases();
        }
        Ok(())
    };
    run_real(serving).map_err(|error| format!("cannot start: {error}"))?
}

impl Server {
    async fn answer(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let path = segments(&head);
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        let read =
            async || read_body(body).await.map_err(|(status, why)| Refusal::new(status, why));
        let response = if let ["tipover", rest @ ..] = &path[..] {
            let answer = async {
                self.door.admit_to_ours(&head)?;
                control::answer(&self.links, &head.method, rest, &read().await?)
            };
            control::reply(answer.await)
        } else {
            let route = match Route::find(&head.method, &path, self.metrics) {
                Ok(route) => route,
                Err(response) => return *response,
            };
            let mut response = match self.door.admit_to_toxiproxy(&head) {
                Err(refusal @ Refusal { status: 401, .. }) => {
                    let mut response = refusal.as_reply();
                    response
                        .headers_mut()
                        .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
                    response
                }
                Err(refusal) => refusal.as_text(),
                Ok(()) => match read().await {
                    Ok(body) => {
                        toxiproxy::answer(&self.proxies, self.metrics, route, &head.method, &body)
                            .await
                    }
                    Err(refusal) => refusal.as_reply(),
                },
            };
            response.headers_mut().extend(Token::random().0.parse().map(|id| (REQUEST_ID, id)));
            response
        };
        let fields = json!({ "method": head.method.as_str(), "url": head.uri.path(), "status": response.status().as_u16() });
        self.log.say(Level::Debug, "Answered", fields);
        response
    }
}

const REQUEST_ID: http::HeaderName = http::HeaderName::from_static("x-toxiproxy-request-id");
