//! The keys that choose a fault's effect. A new effect is a file here, a field and a row.

mod bytes;
mod connection;
mod error;
mod flush;
mod hang;
mod latency;
mod lose_ack;
mod outage;
mod reset;
mod retry_storm;
mod run;
mod slowdown;
mod traffic;

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_vocab::{Law, Problems, Share};

pub use connection::ConnectionFault;
pub use error::Canned;
pub use retry_storm::RetryStorm;
pub use run::Commands;

use crate::Effect;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Effects {
    /// On a service, added to its work. On a link, spent on the way.
    latency: Option<Law>,
    /// Multiplies a service's work.
    slowdown: Option<f64>,
    /// Answers with this HTTP status.
    error: Option<u16>,
    #[serde(rename = "*")]
    #[schemars(flatten)]
    error_details: error::Details,
    /// No reply until the fault ends; then `error`.
    hang: bool,
    /// Resets the connection.
    reset: bool,
    /// Refuses new connections and closes idle ones.
    refuse: bool,
    /// Drops every packet: connects time out, and open connections never answer again.
    blackhole: bool,
    /// Freezes a service, which then goes on where it was.
    stall: bool,
    /// Fails a service's queued, running and new requests. It restarts empty.
    down: bool,
    /// Multiplies a load's rate.
    surge: Option<f64>,
    /// So many extra requests of a load at one instant.
    burst: Option<u32>,
    /// Makes a load or link retry at once, with no backoff or budget.
    retry_storm: Option<RetryStorm>,
    /// Empties this share of a link's cache.
    flush: Option<Share>,
    /// A queue does not hear acknowledgements, so it delivers again.
    lose_ack: bool,
    /// Live: bytes per second, for each reply's body or each connection.
    bandwidth: Option<f64>,
    /// Live: breaks a body or a connection off after so many bytes.
    cut_after: Option<u64>,
    /// Live: freezes a body or a connection after so many bytes, until the fault ends.
    hang_after: Option<u64>,
    /// Live: commands that start and stop a fault of your own.
    run: Option<Commands>,
}

type Row = (&'static str, Option<Box<dyn Effect>>);

fn row(key: &'static str, effect: Option<impl Effect + 'static>) -> Row {
    (key, effect.map(|effect| Box::new(effect) as _))
}

impl Effects {
    fn rows(&self) -> Vec<Row> {
        vec![
            row("latency", self.latency.map(latency::Latency)),
            row("slowdown", self.slowdown.map(slowdown::Slowdown)),
            row("error", self.error.map(|status| error::Error::new(status, &self.error_details))),
            row("hang", self.hang.then_some(hang::Hang)),
            row("reset", self.reset.then_some(reset::Reset)),
            row("refuse", self.refuse.then_some(ConnectionFault::Refuse)),
            row("blackhole", self.blackhole.then_some(ConnectionFault::Blackhole)),
            row("stall", self.stall.then_some(outage::Stall)),
            row("down", self.down.then_some(outage::Down)),
            row("surge", self.surge.map(traffic::Surge)),
            row("burst", self.burst.map(traffic::Burst)),
            row("retry_storm", self.retry_storm),
            row("flush", self.flush.map(flush::Flush)),
            row("lose_ack", self.lose_ack.then_some(lose_ack::LoseAck)),
            row("bandwidth", self.bandwidth.map(bytes::Bytes::Bandwidth)),
            row("cut_after", self.cut_after.map(bytes::Bytes::CutAfter)),
            row("hang_after", self.hang_after.map(bytes::Bytes::HangAfter)),
            row("run", self.run.clone()),
        ]
    }

    pub fn keys(&self) -> Vec<&'static str> {
        self.rows().into_iter().map(|(key, _)| key).collect()
    }

    pub fn chosen(&self) -> Vec<(&'static str, Box<dyn Effect>)> {
        self.rows().into_iter().filter_map(|(key, effect)| Some((key, effect?))).collect()
    }

    pub fn check_modifiers(&self, problems: &mut Problems) {
        for key in self.error_details.given().filter(|_| self.error.is_none()) {
            problems.error(key, format!("`{key}` goes with `error`"));
        }
    }
}
