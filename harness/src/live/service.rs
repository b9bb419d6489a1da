//! One real service: its setup, its process, and whether it is ready.

use super::output::Output;
use super::process::{Launch, ProcessTree, describe_exit};
use std::cell::{Cell, RefCell};
use std::io;
use std::time::Duration;
use tipover_clock::{now, sleep, timeout};
use tipover_proxy::Alarm;
use tipover_proxy::http::{Broken, Upstream};
use tipover_vocab::Period;
use url::Url;

const LONGEST_SETUP: Duration = Duration::from_secs(600);
/// How long processes get to exit after `SIGTERM`, unless `stop_within` is set.
const GRACE_PERIOD: Duration = Duration::from_secs(5);
/// The same after an interrupt, which must be over within two seconds.
pub const INTERRUPTED_GRACE_PERIOD: Duration = Duration::from_millis(700);

pub struct RealService {
    pub name: String,
    pub url: Url,
    pub ready: Option<String>,
    pub ready_within: Period,
    pub stop_within: Option<Period>,
    /// Whether a process of `command` listens on the port. If not, signals do not reach the server.
    pub owns_listener: Cell<bool>,
    pub setup: Option<Launch>,
    pub command: Option<Launch>,
    pub output: Output,
    /// Kept because it may have left a helper running.
    pub setup_process: RefCell<Option<ProcessTree>>,
    pub process: RefCell<Option<ProcessTree>>,
    /// Counts, because faults may overlap.
    pub stalls: Cell<u32>,
    pub outages: Cell<u32>,
    pub is_stopped: Cell<bool>,
    pub turn: tokio::sync::Mutex<()>,
    pub failure: RefCell<Option<String>>,
}

impl RealService {
    pub fn explain(&self, what_it_did: &str) -> String {
        match self.command.is_some() || self.setup.is_some() {
            true => self.output.explain(&format!("`{}` {what_it_did}", self.name)),
            false => format!("`{}` {what_it_did}.", self.name),
        }
    }

    fn start(&self, launch: &Launch) -> Result<ProcessTree, String> {
        ProcessTree::start(launch, &self.output)
            .map_err(|error| self.explain(&format!("could not start {}: {error}", launch.words[0])))
    }

    pub async fn set_up(&self) -> Result<(), String> {
        let Some(setup) = &self.setup else { return Ok(()) };
        let process = self.start(setup)?;
        let ending = timeout(LONGEST_SETUP, process.wait_for_command()).await;
        self.setup_process.replace(Some(process));
        match ending {
            Some(ending) if ending.success() => Ok(()),
            Some(ending) => {
                Err(self
                    .explain(&format!("could not be set up: `setup` {}", describe_exit(ending))))
            }
            None => Err(self.explain("could not be set up: `setup` ran for ten minutes")),
        }
    }

    /// Otherwise the load would go to whatever is there already.
    pub fn check_port_is_free(&self) -> Result<(), String> {
        let own = self.command.is_some() && tipover_scenarios::hosts::is_loopback(&self.url);
        let addresses =
            if own { self.url.socket_addrs(|| None).unwrap_or_default() } else { Vec::new() };
        let in_use = |address: &_| {
            std::net::TcpListener::bind(address)
                .is_err_and(|e| e.kind() == io::ErrorKind::AddrInUse)
        };
        match addresses.into_iter().find(in_use) {
            Some(address) => Err(format!(
                "`{}` was not started, because the port {} is in use.",
                self.name,
                address.port()
            )),
            None => Ok(()),
        }
    }

    pub fn launch(&self) -> Result<(), String> {
        let process = self.command.as_ref().map(|command| self.start(command)).transpose()?;
        if let Some(process) = process.as_ref().filter(|_| self.stalls.get() > 0) {
            process.set_frozen(true);
        }
        self.process.replace(process);
        Ok(())
    }

    /// Sets `owns_listener`. The service must be ready.
    pub fn find_listener(&self) {
        let port = self.url.port_or_known_default().unwrap_or_default();
        self.owns_listener
            .set(self.process.borrow().as_ref().is_some_and(|process| process.may_listen_on(port)));
    }

    pub fn get_grace_period(&self, is_interrupted: bool) -> Duration {
        let default = if is_interrupted { INTERRUPTED_GRACE_PERIOD } else { GRACE_PERIOD };
        self.stop_within.map_or(default, |period| *period)
    }

    pub async fn wait_until_ready(&self) -> Result<(), String> {
        let (upstream, give_up) =
            (Upstream::new(self.url.clone(), Alarm::default()), now() + *self.ready_within);
        let get_status = async || match &self.ready {
            None => upstream.reach().await.map(|()| None),
            Some(path) => {
                upstream.get(path).await.map(|response| Some((path, response.status().as_u16())))
            }
        };
        let mut last = "it does not answer".to_owned();
        while now() < give_up {
            match timeout(give_up - now(), get_status()).await {
                Some(Ok(Some((path, status @ 400..)))) => last = format!("{path} answers {status}"),
                Some(Ok(_)) => return Ok(()),
                // Waiting does not mend a certificate.
                Some(Err(Broken::Certificate(error))) => {
                    return Err(self.explain(&format!("cannot be trusted: {error}")));
                }
                Some(Err(error)) => last = error.to_string(),
                None => {}
            }
            sleep(Duration::from_millis(if self.command.is_some() { 20 } else { 250 })).await;
        }
        let port = self.url.port_or_known_default().unwrap_or_default();
        Err(self
            .explain(&format!("was not ready on port {port} within {}: {last}", self.ready_within)))
    }
}
