//! `toxiproxy-cli`, with the output that scripts get from Toxiproxy's own.

mod args;

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tipover_proxy::access::Token;
use tipover_proxy::standing::{ApiClient, ApiError, Method};
use tipover_vocab::human;

pub use args::ToxiproxyCliArgs;
use args::{ProxyCommand, ToxicCommand, ToxicSettings};

use super::proxy::{read_token, token};
use crate::exit::{self, Exit, Refusal};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Exits 1 on any error from the API, as a container's health check needs.
pub fn run(args: ToxiproxyCliArgs) -> Result<Exit, Refusal> {
    let token =
        args.auth_token.map(Token).or_else(|| read_token("TOXIPROXY_AUTH_TOKEN")).or_else(token);
    let origin = args.host.origin().ascii_serialization();
    let result = tipover_clock::run_real(async {
        Api(ApiClient::new(args.host, token)).execute(args.command).await
    });
    match result.map_err(|error| Refusal::broken(format!("cannot start: {error}")))? {
        Ok(output) => exit::emit(&output).map(|()| Exit::Passed),
        Err(error) => {
            exit::complain(&format!(
                "The proxy at {origin} {}.",
                human::printable(&error.to_string())
            ));
            Ok(Exit::Failed)
        }
    }
}

struct Api(ApiClient);

impl Api {
    /// `segments` are the path below `/proxies`.
    async fn send(
        &self,
        method: Method,
        segments: &[&str],
        body: Option<Value>,
    ) -> Result<Value, ApiError> {
        let path: String = segments
            .iter()
            .map(|segment| format!("/{}", utf8_percent_encode(segment, NON_ALPHANUMERIC)))
            .collect();
        self.0
            .send_request(method, &format!("/proxies{path}"), body.as_ref(), REQUEST_TIMEOUT)
            .await
    }

    /// Returns the text to print.
    async fn execute(&self, command: ProxyCommand) -> Result<String, ApiError> {
        Ok(match command {
            ProxyCommand::List => {
                let proxies = self.send(Method::GET, &[], None).await?;
                list_sorted_entries(&proxies)
                    .into_iter()
                    .map(|(_, proxy)| format_proxy(proxy))
                    .collect()
            }
            ProxyCommand::Inspect { proxy } => {
                let proxy = self.send(Method::GET, &[&proxy], None).await?;
                proxy["toxics"].as_array().into_iter().flatten().map(format_toxic).collect()
            }
            ProxyCommand::Create { listen, upstream, proxy } => {
                let body = json!({ "name": proxy, "listen": listen, "upstream": upstream, "enabled": true });
                self.send(Method::POST, &[], Some(body)).await?;
                format!("Created new proxy {proxy}\n")
            }
            ProxyCommand::Toggle { proxy } => {
                let is_enabled = self.send(Method::GET, &[&proxy], None).await?["enabled"] == true;
                let changed = self
                    .send(Method::PATCH, &[&proxy], Some(json!({ "enabled": !is_enabled })))
                    .await?;
                format!("Proxy {proxy} is now {}\n", format_state(&changed))
            }
            ProxyCommand::Delete { proxy } => {
                self.send(Method::DELETE, &[&proxy], None).await?;
                format!("Deleted proxy {proxy}\n")
            }
            ProxyCommand::Toxic(command) => self.change_toxic(command).await?,
        })
    }

    async fn change_toxic(&self, command: ToxicCommand) -> Result<String, ApiError> {
        let to_json = |settings: ToxicSettings| json!({ "toxicity": settings.toxicity, "attributes": Value::from_iter(settings.attributes) });
        Ok(match command {
            ToxicCommand::Add { name, kind, upstream, downstream: _, settings, proxy } => {
                let stream = if upstream { "upstream" } else { "downstream" };
                let mut body = to_json(settings);
                body["name"] = name.unwrap_or_default().into();
                body["type"] = kind.as_str().into();
                body["stream"] = stream.into();
                let toxic = self.send(Method::POST, &[&proxy, "toxics"], Some(body)).await?;
                format!(
                    "Added {stream} {kind} toxic '{}' on proxy '{proxy}'\n",
                    format_value(&toxic["name"])
                )
            }
            ToxicCommand::Update { name, settings, proxy } => {
                self.send(Method::PATCH, &[&proxy, "toxics", &name], Some(to_json(settings)))
                    .await?;
                format!("Updated toxic '{name}' on proxy '{proxy}'\n")
            }
            ToxicCommand::Remove { name, proxy } => {
                self.send(Method::DELETE, &[&proxy, "toxics", &name], None).await?;
                format!("Removed toxic '{name}' on proxy '{proxy}'\n")
            }
        })
    }
}

fn list_sorted_entries(object: &Value) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = object.as_object().into_iter().flatten().collect();
    entries.sort_by_key(|(key, _)| *key);
    entries
}

fn format_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| human::printable(text).to_string())
}

fn format_state(proxy: &Value) -> &'static str {
    if proxy["enabled"] == true { "enabled" } else { "disabled" }
}

fn format_proxy(proxy: &Value) -> String {
    let [name, listen, upstream] =
        ["name", "listen", "upstream"].map(|key| format_value(&proxy[key]));
    let toxic_count = proxy["toxics"].as_array().map_or(0, Vec::len);
    format!("{name}\t{listen}\t{upstream}\t{}\t{toxic_count}\n", format_state(proxy))
}

fn format_toxic(toxic: &Value) -> String {
    let [name, kind, stream] = ["name", "type", "stream"].map(|key| format_value(&toxic[key]));
    let toxicity = toxic["toxicity"].as_f64().unwrap_or(1.0);
    let attributes = list_sorted_entries(&toxic["attributes"]).into_iter();
    let attributes: String =
        attributes.map(|(key, value)| format!("\t{key}={}", format_value(value))).collect();
    format!(
        "{name}\ttype={kind}\tstream={stream}\ttoxicity={toxicity:.2}\tattributes=[{attributes}\t]\n"
    )
}
