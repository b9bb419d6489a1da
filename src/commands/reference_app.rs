use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use clap::Args;
use tipover_reference_app::{Config, run, sensible_settings};
use tipover_scenarios::AppSettings;

use crate::exit::{self, Refusal};

#[derive(Args)]
pub struct AppArgs {
    /// 0 takes any free port
    #[arg(long, default_value_t = 8080)]
    port: u16,
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    host: IpAddr,
    /// A SQLite file to create or use [default: a temporary one]
    #[arg(long, value_name = "PATH")]
    database: Option<PathBuf>,
    /// The AI service [default: none, so it recommends the best sellers]
    #[arg(long, value_name = "URL", conflicts_with = "settings")]
    ai: Option<String>,
    /// The JSON file that a scenario's {settings} names
    #[arg(long, value_name = "PATH")]
    settings: Option<PathBuf>,
}

pub fn serve(args: AppArgs) -> Result<(), Refusal> {
    let settings = match &args.settings {
        Some(path) => AppSettings::open(path)?,
        None => sensible_settings(args.ai),
    };
    let config = Config {
        address: SocketAddr::new(args.host, args.port),
        database: args.database,
        settings,
        settings_file: args.settings,
    };
    let listening = |address| {
        _ = exit::show(&format!(
            "Serving /list, /detail, /health and /metrics on http://{address}\n"
        ))
    };
    run(&config, listening).map_err(|error| Refusal::bad_input(error.to_string()))
}
