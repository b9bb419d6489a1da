//! One proxy of the API: its addresses, whether it listens, and its toxics.

use std::net::SocketAddr;
use std::rc::Rc;

use serde_json::{Value, json};
use tipover_clock::stable_hash;
use tipover_faults::valves::Way;
use tokio::net::TcpListener;

use super::input::ToxicInput;
use super::toxic::Toxic;
use super::{Refusal, kinds};
use crate::Sight;
use crate::listener::Listener;
use crate::socket::{cause, listen_like_go, resolve};
use crate::standing::{Level, Log};
use crate::tcp::{Counters, Relay};

const MOST_TOXICS: usize = 100;

/// An address to listen on, looked up before anything is changed so that no lock is held meanwhile.
pub struct Listen {
    pub shown: String,
    pub address: Result<SocketAddr, Refusal>,
}

impl Listen {
    pub async fn resolve(text: String) -> Listen {
        let address = resolve(&text).await;
        let address = address
            .map_err(|error| Refusal::new(500, format!("listen tcp {text}: {}", cause(&error))));
        Listen { shown: text, address }
    }

    fn bind(&self) -> Result<TcpListener, Refusal> {
        let address = self.address.clone()?;
        listen_like_go(address).map_err(|error| {
            Refusal::new(500, format!("listen tcp {address}: bind: {}", cause(&error)))
        })
    }
}

pub struct Proxy {
    pub name: String,
    pub listen: Listen,
    pub upstream: String,
    pub counters: Rc<Counters>,
    /// There is none while it is disabled.
    relay: Option<Rc<Relay>>,
    toxics: Vec<Rc<Toxic>>,
    /// So that a toxic which is added again does not hit the very same connections.
    toxics_made: u64,
    seed: u64,
    log: Log,
}

impl Proxy {
    pub fn new(name: String, listen: Listen, upstream: String, seed: u64, log: Log) -> Proxy {
        let seed = stable_hash(seed.to_le_bytes().into_iter().chain(name.bytes()));
        let (counters, relay, toxics, toxics_made) = Default::default();
        Proxy { name, listen, upstream, counters, relay, toxics, toxics_made, seed, log }
    }

    pub fn is_enabled(&self) -> bool {
        self.relay.is_some()
    }

    pub fn differs(&self, listen: Option<&Listen>, upstream: &str) -> Result<bool, Refusal> {
        let address = listen.map(|listen| listen.address.clone()).transpose()?;
        Ok(address.is_some_and(|address| address.to_string() != self.listen.shown)
            || upstream != self.upstream)
    }

    pub fn enable(&mut self, on: bool) -> Result<(), Refusal> {
        if on == self.is_enabled() {
            return Ok(());
        }
        self.relay = on.then(|| self.open()).transpose()?;
        self.refit();
        let fields =
            json!({ "name": self.name, "listen": self.listen.shown, "upstream": self.upstream });
        self.log.say(Level::Info, if on { "Started proxy" } else { "Terminated proxy" }, fields);
        Ok(())
    }

    fn open(&mut self) -> Result<Rc<Relay>, Refusal> {
        let listener = self.listen.bind()?;
        let address = listener.local_addr().map_err(|error| Refusal::new(500, cause(&error)))?;
        self.listen = Listen { shown: address.to_string(), address: Ok(address) };
        let (log, name) = (self.log.clone(), self.name.clone());
        let witness = move |_, sight| {
            if let Sight::Broke(error) = sight {
                log.say(
                    Level::Error,
                    "Unable to open connection to upstream",
                    json!({ "name": name, "error": error }),
                );
            }
        };
        Ok(Relay::open(
            Listener::new(listener, self.log.alarm()),
            &self.upstream,
            Rc::new(witness),
            self.counters.clone(),
        ))
    }

    fn refit(&self) {
        let tampers = || self.toxics.iter().map(|toxic| toxic.clone() as _).collect();
        self.relay.iter().for_each(|relay| relay.refit(tampers()));
    }

    pub fn toxic(&self, name: &str) -> Result<&Toxic, Refusal> {
        let found = self.toxics.iter().find(|toxic| toxic.name == name);
        found.map(|toxic| &**toxic).ok_or(Refusal::new(404, "toxic not found"))
    }

    pub fn add_toxic(&mut self, input: ToxicInput) -> Result<Value, Refusal> {
        let toxic = Toxic::new(input, self.seed.wrapping_add(self.toxics_made), |name| {
            self.toxic(name).is_ok()
        })?;
        if self.toxics.len() >= MOST_TOXICS {
            return Err(Refusal::new(400, format!("a proxy has at most {MOST_TOXICS} toxics")));
        }
        self.toxics_made += 1;
        let shown = self.toxics.push_mut(Rc::new(toxic)).to_json();
        self.refit();
        Ok(shown)
    }

    pub fn update_toxic(&self, name: &str, input: ToxicInput) -> Result<Value, Refusal> {
        let toxic = self.toxic(name)?;
        toxic.update(input)?;
        self.refit();
        Ok(toxic.to_json())
    }

    pub fn remove_toxics(&mut self, is_wanted: impl Fn(&Toxic) -> bool) {
        // What `timeout` threw away has left a hole in the streams.
        if self.toxics.iter().any(|toxic| is_wanted(toxic) && toxic.kind.name == kinds::TIMEOUT) {
            self.relay.iter().for_each(|relay| relay.close_connections());
        }
        self.toxics.retain(|toxic| !is_wanted(toxic));
        self.refit();
    }

    pub fn toxics_json(&self) -> Value {
        let of_way = |way| self.toxics.iter().filter(move |toxic| toxic.way == way);
        of_way(Way::Up).chain(of_way(Way::Down)).map(|toxic| toxic.to_json()).collect()
    }

    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "listen": self.listen.shown,
            "upstream": self.upstream,
            "enabled": self.is_enabled(),
            "Logger": {},
            "toxics": self.toxics_json(),
        })
    }
}
