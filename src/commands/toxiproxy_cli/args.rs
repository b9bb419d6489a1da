//! The commands, flags and aliases of Toxiproxy's `toxiproxy-cli`.

use clap::{ArgAction, Args, Subcommand};
use serde_json::Value;
use url::Url;

#[derive(Args)]
#[command(disable_help_flag = true, display_name = "toxiproxy-cli", version = tipover_proxy::standing::TOXIPROXY_VERSION, disable_version_flag = true)]
pub struct ToxiproxyCliArgs {
    /// The address of the API
    #[arg(long, short = 'h', env = "TOXIPROXY_URL", hide_env_values = true, default_value = "http://localhost:8474", value_parser = parse_host)]
    pub host: Url,
    /// The API's token [default: TOXIPROXY_AUTH_TOKEN, or else TIPOVER_TOKEN]
    #[arg(long, value_name = "TOKEN")]
    pub auth_token: Option<String>,
    /// Print the version of Toxiproxy that it stands in for
    #[arg(long, short = 'v', action = ArgAction::Version)]
    version: (),
    /// Print help
    #[arg(long, global = true, action = ArgAction::Help)]
    help: (),
    #[command(subcommand)]
    pub command: ProxyCommand,
}

#[derive(Subcommand)]
pub enum ProxyCommand {
    /// Print each proxy's name, addresses, state and number of toxics
    #[command(aliases = ["l", "li", "ls"])]
    List,
    /// Print the toxics of a proxy
    #[command(aliases = ["i", "ins"])]
    Inspect { proxy: String },
    /// Add a proxy
    #[command(aliases = ["c", "new"])]
    Create {
        /// Where it listens, as HOST:PORT
        #[arg(long, short)]
        listen: String,
        /// Where it connects to, as HOST:PORT
        #[arg(long, short)]
        upstream: String,
        proxy: String,
    },
    /// Disable an enabled proxy, or enable a disabled one
    #[command(alias = "tog")]
    Toggle { proxy: String },
    /// Remove a proxy
    #[command(alias = "d")]
    Delete { proxy: String },
    /// Change the toxics of a proxy
    #[command(subcommand, alias = "t")]
    Toxic(ToxicCommand),
}

#[derive(Subcommand)]
pub enum ToxicCommand {
    /// Add a toxic
    #[command(alias = "a")]
    Add {
        /// Default: TYPE_STREAM
        #[arg(long = "toxicName", short = 'n')]
        name: Option<String>,
        /// Such as latency, bandwidth, timeout or reset_peer
        #[arg(long = "type", short = 't', value_name = "TYPE")]
        kind: String,
        /// Act on the bytes from the client
        #[arg(long, short, conflicts_with = "downstream")]
        upstream: bool,
        /// Act on the bytes from the server [default]
        #[arg(long, short)]
        downstream: bool,
        #[command(flatten)]
        settings: ToxicSettings,
        proxy: String,
    },
    /// Change a toxic's attributes, and set its toxicity
    #[command(alias = "u")]
    Update {
        #[arg(long = "toxicName", short = 'n')]
        name: String,
        #[command(flatten)]
        settings: ToxicSettings,
        proxy: String,
    },
    /// Remove a toxic
    #[command(aliases = ["r", "delete", "d"])]
    Remove {
        #[arg(long = "toxicName", short = 'n')]
        name: String,
        proxy: String,
    },
}

#[derive(Args)]
pub struct ToxicSettings {
    /// The probability that it acts on a connection
    #[arg(long, alias = "tox", default_value_t = 1.0, value_parser = parse_toxicity)]
    pub toxicity: f64,
    /// May be repeated, or hold a list with commas
    #[arg(long = "attribute", short = 'a', value_name = "KEY=VALUE", value_delimiter = ',', value_parser = parse_attribute)]
    pub attributes: Vec<(String, Value)>,
}

fn parse_host(text: &str) -> Result<Url, String> {
    let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let url = Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or("expected HOST:PORT, or an http:// URL".to_owned())
}

fn parse_toxicity(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|toxicity| (0.0..=1.0).contains(toxicity))
        .ok_or("expected a number from 0 to 1")
}

fn parse_attribute(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    // The API takes no fraction where an attribute is whole, so 1e3 must be sent as 1000.
    let value = match value.trim().parse::<f64>() {
        Ok(number) if number == f64::from(number as i32) => (number as i32).into(),
        Ok(number) if number.is_finite() => {
            value.trim().parse::<i64>().map_or(number.into(), Value::from)
        }
        _ => value.into(),
    };
    Ok((key.trim().to_owned(), value))
}
