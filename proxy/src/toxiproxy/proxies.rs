//! All the proxies that the API has made.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use serde_json::Value;

use super::Refusal;
use super::input::ProxyInput;
use super::proxy::{Listen, Proxy};
use crate::standing::Log;

const MOST_PROXIES: usize = 10_000;

pub struct Proxies {
    pub(super) all: RefCell<BTreeMap<String, Proxy>>,
    /// Where one with no `listen` binds.
    host: IpAddr,
    seed: u64,
    log: Log,
}

impl Proxies {
    pub fn new(host: IpAddr, seed: u64, log: Log) -> Proxies {
        Proxies { all: RefCell::default(), host, seed, log }
    }

    pub(super) fn with<T>(
        &self,
        name: &str,
        act: impl FnOnce(&mut Proxy) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        act(self.all.borrow_mut().get_mut(name).ok_or(Refusal::new(404, "proxy not found"))?)
    }

    async fn listen_of(&self, text: Option<String>) -> Listen {
        let any_port = || SocketAddr::new(self.host, 0).to_string();
        Listen::resolve(text.filter(|text| !text.is_empty()).unwrap_or_else(any_port)).await
    }

    /// One that cannot bind is not stored.
    fn install(&self, input: ProxyInput, listen: Listen) -> Result<Value, Refusal> {
        let mut all = self.all.borrow_mut();
        if all.len() >= MOST_PROXIES && !all.contains_key(&input.name) {
            return Err(Refusal::new(400, format!("there can be at most {MOST_PROXIES} proxies")));
        }
        let upstream = input.upstream.unwrap_or_default();
        let mut proxy =
            Proxy::new(input.name.clone(), listen, upstream, self.seed, self.log.clone());
        proxy.enable(input.enabled.unwrap_or(true))?;
        let shown = proxy.to_json();
        all.insert(input.name, proxy);
        Ok(shown)
    }

    pub(super) async fn create(&self, input: ProxyInput) -> Result<Value, Refusal> {
        input.check("")?;
        let listen = self.listen_of(input.listen.clone()).await;
        if self.all.borrow().contains_key(&input.name) {
            return Err(Refusal::new(409, "proxy already exists"));
        }
        self.install(input, listen)
    }

    pub(super) async fn update(&self, name: &str, input: ProxyInput) -> Result<Value, Refusal> {
        let listen = match input.listen {
            Some(text) => Some(self.listen_of(Some(text)).await),
            None => None,
        };
        self.with(name, |proxy| {
            let enabled = input.enabled.unwrap_or(proxy.is_enabled());
            let upstream = input.upstream.unwrap_or(proxy.upstream.clone());
            if proxy.differs(listen.as_ref(), &upstream)? {
                proxy.enable(false)?;
                (proxy.upstream, proxy.counters) = (upstream, Default::default());
                listen.into_iter().for_each(|listen| proxy.listen = listen);
            }
            proxy.enable(enabled)?;
            Ok(proxy.to_json())
        })
    }

    pub(super) fn delete(&self, name: &str) -> Result<(), Refusal> {
        self.with(name, |proxy| proxy.enable(false))?;
        self.all.borrow_mut().remove(name);
        Ok(())
    }

    /// Adds each proxy that it finishes to `done`, which an error leaves as it is.
    pub(super) async fn populate(
        &self,
        inputs: Vec<ProxyInput>,
        done: &mut Vec<Value>,
    ) -> Result<(), Refusal> {
        for (number, input) in (1..).zip(&inputs) {
            input.check(&format!(" at proxy {number}"))?;
        }
        for input in inputs {
            let listen = self.listen_of(input.listen.clone()).await;
            if let Some(old) = self.all.borrow_mut().get_mut(&input.name) {
                if !old.differs(Some(&listen), input.upstream.as_deref().unwrap_or(""))? {
                    done.push(old.to_json());
                    continue;
                }
                old.enable(false)?;
            }
            done.push(self.install(input, listen)?);
        }
        Ok(())
    }

    pub(super) fn reset(&self) -> Result<(), Refusal> {
        self.all.borrow_mut().values_mut().try_for_each(|proxy| {
            proxy.enable(true)?;
            proxy.remove_toxics(|_| true);
            Ok(())
        })
    }
}
