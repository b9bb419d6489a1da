//! The types of toxic. Those that a scenario has too use the scenario effect's valve.

mod black_hole;
mod packet_loss;
mod slicer;
mod slow_close;

use std::time::Duration;

use serde_json::{Map, Value};
use tipover_clock::Stream;
use tipover_faults::valves::{Cut, Delay, Reset, Throttle, Valve};

use super::{Refusal, input};

pub struct Kind {
    pub name: &'static str,
    keys: &'static [&'static str],
    /// Says what is wrong with values that Toxiproxy would crash or hang on.
    flaw: fn(&Attributes) -> Option<&'static str>,
    valve: fn(&Attributes, Stream) -> Option<Box<dyn Valve>>,
}

const PACKET_LOSS: &str = "packet_loss";
pub const TIMEOUT: &str = "timeout";

const KINDS: &[Kind] = &[
    Kind {
        name: "latency",
        keys: &["latency", "jitter"],
        flaw: |given| (given.whole("jitter") > i64::MAX / 2).then_some("jitter is too large"),
        valve: |given, mut stream| {
            let (latency, jitter) = (given.number("latency"), given.number("jitter").max(0.0));
            let mut millis = move || latency + (stream.uniform() * 2.0 * jitter).floor() - jitter;
            boxed(Delay::new(move || Duration::from_millis(millis() as u64)))
        },
    },
    Kind {
        name: "bandwidth",
        keys: &["rate"],
        flaw: |given| (given.whole("rate") > i64::MAX / 100).then_some("rate is too large"),
        valve: |given, _| match given.whole("rate") {
            // Zero holds every byte, which is how Testcontainers cuts a connection.
            ..0 => None,
            _ => boxed(Throttle::new(given.number("rate") * 1000.0)),
        },
    },
    Kind {
        name: "slow_close",
        keys: &["delay"],
        flaw: |_| None,
        valve: |given, _| boxed(slow_close::SlowClose(given.millis("delay"))),
    },
    Kind {
        name: TIMEOUT,
        keys: &["timeout"],
        flaw: |_| None,
        valve: |given, _| boxed(black_hole::BlackHole::new(given.millis("timeout"))),
    },
    Kind {
        name: "reset_peer",
        keys: &["timeout"],
        flaw: |_| None,
        valve: |given, _| boxed(Reset(given.millis("timeout"))),
    },
    Kind {
        name: "slicer",
        keys: &["average_size", "size_variation", "delay"],
        flaw: |given| match given.whole("average_size") {
            ..1 => Some("average_size must be greater than 0"),
            average if (0..=average).contains(&given.whole("size_variation")) => None,
            _ => Some("size_variation must be at least 0 and at most average_size"),
        },
        valve: |given, stream| {
            let [average, variation] =
                ["average_size", "size_variation"].map(|key| given.number(key));
            let pause = Duration::from_micros(given.number("delay") as u64);
            boxed(slicer::Slicer::new(average, variation, pause, stream))
        },
    },
    Kind {
        name: "limit_data",
        keys: &["bytes"],
        flaw: |_| None,
        valve: |given, _| boxed(Cut(given.whole("bytes").max(0) as u64)),
    },
    Kind {
        name: PACKET_LOSS,
        keys: &["loss_rate", "correlation"],
        flaw: |_| None,
        valve: |given, stream| {
            let [rate, correlation] =
                ["loss_rate", "correlation"].map(|key| given.number(key).clamp(0.0, 1.0));
            boxed(packet_loss::PacketLoss { rate, correlation, stream, has_just_lost: false })
        },
    },
    Kind { name: "noop", keys: &[], flaw: |_| None, valve: |_, _| None },
];

fn boxed(valve: impl Valve + 'static) -> Option<Box<dyn Valve>> {
    Some(Box::new(valve))
}

/// A value for each key of a kind.
#[derive(Clone, Debug, Default)]
pub struct Attributes(pub Map<String, Value>);

impl Attributes {
    fn whole(&self, key: &str) -> i64 {
        self.0[key].as_i64().unwrap_or(0)
    }

    fn number(&self, key: &str) -> f64 {
        self.0[key].as_f64().unwrap_or(0.0)
    }

    fn millis(&self, key: &str) -> Duration {
        Duration::from_millis(self.whole(key).max(0) as u64)
    }
}

impl Kind {
    pub fn named(name: &str) -> Option<&'static Kind> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    /// The old attributes with the given ones laid over them. Keys that it lacks are dropped.
    pub fn merge(&self, old: &Attributes, given: Value) -> Result<Attributes, Refusal> {
        let (given, mut merged) = (input::object(given)?, Attributes::default());
        for &key in self.keys {
            let value = given.get(key).or(old.0.get(key)).cloned().unwrap_or(0.into());
            let (fits, wanted) = match self.name {
                PACKET_LOSS => (value.is_number(), "a number"),
                _ => (value.is_i64(), "a whole number"),
            };
            if !fits {
                return Err(Refusal::bad_body(format!("{key} must be {wanted}, and is {value}")));
            }
            merged.0.insert(key.to_owned(), value);
        }
        (self.flaw)(&merged).map_or(Ok(merged), |flaw| Err(Refusal::bad_body(flaw)))
    }

    pub fn valve(&self, attributes: &Attributes, stream: Stream) -> Option<Box<dyn Valve>> {
        (self.valve)(attributes, stream)
    }
}
