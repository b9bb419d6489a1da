//! An order-query service that shows how to protect one.
//!
//! `/list` pages through a customer's orders. `/detail` reads one order, and asks an AI service
//! what to recommend with it. Start reading at `app.rs`, where the protections are put on.

mod advisor;
mod app;
mod control;
mod error;
mod exposition;
mod query;
mod store;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;

use tipover_proxy::Alarm;
use tipover_resilience::{BreakerSettings, LinkSettings, ServiceSettings};
use tipover_scenarios::{AppSettings, Service, Step};
use tipover_vocab::Period;

pub struct Config {
    pub address: SocketAddr,
    /// Without it, the database is a temporary one.
    pub database: Option<PathBuf>,
    pub settings: AppSettings,
    /// The file that they came from, whose changes it then follows.
    pub settings_file: Option<PathBuf>,
}

/// Settings under which a slow AI service, at this URL, cannot take the rest down.
pub fn sensible_settings(ai: Option<String>) -> AppSettings {
    let protections = ServiceSettings {
        validate: true,
        workers: Some(64),
        queue: Some(64),
        drop_expired: true,
        ..Default::default()
    };
    let to_ai = LinkSettings {
        timeout: Some(Period::millis(300)),
        bulkhead: Some(48),
        breaker: Some(BreakerSettings::default()),
        fallback: true,
        ..Default::default()
    };
    AppSettings {
        name: "orders".to_owned(),
        seed: std::process::id().into(),
        service: Service {
            protections,
            calls: vec![Step::One("ai".to_owned())],
            ..Default::default()
        },
        links: [("ai".to_owned(), to_ai)].into(),
        urls: ai.map(|url| ("ai".to_owned(), url)).into_iter().collect(),
        ..Default::default()
    }
}

/// Serves until the process ends. `listening` hears the address, once requests will be answered.
pub fn run(config: &Config, listening: impl FnOnce(SocketAddr)) -> io::Result<()> {
    tipover_proxy::raise_open_file_limit();
    tipover_clock::run_real(async {
        let store = store::Store::open(config.database.as_deref())?;
        let app = Rc::new(app::App::new(&config.settings, store)?);
        let guards = control::Guards::default();
        guards.apply(&app, &config.settings).map_err(io::Error::other)?;
        if let Some(path) = config.settings_file.clone() {
            tokio::task::spawn_local(control::follow(path, app.clone(), guards));
        }
        let listener = tipover_proxy::listen(config.address).map_err(|error| {
            io::Error::other(format!("cannot listen on {}: {error}", config.address))
        })?;
        listening(listener.local_addr()?);
        tipover_proxy::http::serve(listener, Alarm::default(), move |request| {
            app.clone().handle(request)
        })
        .await;
        Ok(())
    })?
}
