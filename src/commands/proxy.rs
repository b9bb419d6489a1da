use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args};
use tipover_proxy::access::Token;
use tipover_proxy::standing::{self, Config, Log, Metrics, Ready, TOXIPROXY_VERSION};
use tipover_scenarios::{Scenario, ScenarioFile, Usage};

use crate::exit::{self, Refusal};
use crate::work;

#[derive(Args)]
#[command(args_override_self = true, after_help = "Flags take one dash or two, as Toxiproxy's do.")]
pub struct ProxyArgs {
    /// A scenario whose links with `listen` it holds
    file: Option<PathBuf>,
    /// Where the APIs listen
    #[arg(long, default_value = "localhost")]
    host: String,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8474)]
    port: u16,
    /// A Toxiproxy config file: a JSON array of proxies
    #[arg(long, value_name = "PATH")]
    config: Option<OsString>,
    /// The seed of all random draws [default: from the time]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<i64>,
    /// Count bytes and connections on /metrics
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, value_name = "BOOL")]
    #[arg(default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    proxy_metrics: Option<bool>,
    /// Show the process's CPU, memory and descriptors on /metrics
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, value_name = "BOOL")]
    #[arg(default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    runtime_metrics: Option<bool>,
    /// Make Toxiproxy's routes ask for the token too. It is TIPOVER_TOKEN, or else is made up
    #[arg(long)]
    require_token: bool,
    /// Print the version of Toxiproxy that it stands in for
    #[arg(long)]
    version: bool,
}

/// The arguments, with those of `proxy` and `toxiproxy-cli` spelt as clap wants them. Under the name
/// of one of Toxiproxy's programs, the binary is that command.
pub fn translate(mut words: Vec<OsString>) -> Vec<OsString> {
    match words.first().and_then(|path| Path::new(path).file_name()?.to_str()) {
        Some(name) if name.starts_with("toxiproxy-cli") => words.insert(1, "toxiproxy-cli".into()),
        Some(name) if name.starts_with("toxiproxy") => words.insert(1, "proxy".into()),
        _ => {}
    }
    if words.get(1).is_some_and(|command| command == "proxy" || command == "toxiproxy-cli") {
        for word in &mut words[2..] {
            if let [b'-', b'a'..=b'z', b'a'..=b'z', ..] = word.as_encoded_bytes() {
                *word = [OsString::from("-"), word.clone()].into_iter().collect();
            }
        }
    }
    words
}

pub fn token() -> Option<Token> {
    read_token("TIPOVER_TOKEN")
}

pub fn read_token(variable: &str) -> Option<Token> {
    let token = std::env::var(variable).ok()?;
    Some(Token(token.trim().to_owned())).filter(|token| !token.0.is_empty())
}

pub fn serve(args: ProxyArgs) -> Result<(), Refusal> {
    if args.version {
        return exit::emit(&format!("toxiproxy-server version {TOXIPROXY_VERSION}\n"));
    }
    let open = |file| ScenarioFile::open(file)?.resolve(Scenario::BASE, &[], &Usage::for_proxy());
    let from_time = || std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
    let config = Config {
        scenario: args.file.map(open).transpose()?,
        host: args.host,
        port: args.port,
        proxies: args.config.filter(|path| !path.is_empty()).map(PathBuf::from),
        seed: args.seed.unwrap_or_else(from_time) as u64,
        metrics: Metrics {
            of_proxies: args.proxy_metrics == Some(true),
            of_process: args.runtime_metrics == Some(true),
        },
        token: token(),
        guards_all_routes: args.require_token,
        toxiproxy_token: read_token("TOXIPROXY_AUTH_TOKEN"),
        log: Log::to_stdout(&std::env::var("LOG_LEVEL").unwrap_or_default()),
    };
    let control = work::interruptible()?;
    standing::run(config, announce, || control.is_interrupted()).map_err(Refusal::bad_input)
}

fn announce(Ready { address, links, new_token }: Ready) {
    let links = links
        .iter()
        .map(|link| format!("\n  {}: {} leads to {}", link.name, link.listen, link.upstream));
    let token = new_token.map(|token| format!("\nIts token: TIPOVER_TOKEN={}", token.0));
    exit::complain(&format!(
        "The proxy's API is at http://{address}{}",
        links.chain(token).collect::<String>()
    ));
}
