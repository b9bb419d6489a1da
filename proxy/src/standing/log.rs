//! JSON lines on standard output, as Toxiproxy writes them.

use std::cell::Cell;
use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tipover_clock::{Time, now};

use crate::Alarm;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
    Silent,
}

/// A thread does the writing and lines are dropped if it falls behind, so a full pipe stops no traffic.
#[derive(Clone, Debug)]
pub struct Log {
    least: Level,
    lines: SyncSender<String>,
}

impl Log {
    /// `level` is a value of `LOG_LEVEL`. One that is not known is logged, and means `info`.
    pub fn to_stdout(level: &str) -> Log {
        let least = match &*level.trim().to_lowercase() {
            "trace" | "debug" => Some(Level::Debug),
            "info" | "" => Some(Level::Info),
            "warn" => Some(Level::Warn),
            "error" => Some(Level::Error),
            "fatal" | "panic" | "disabled" => Some(Level::Silent),
            _ => None,
        };
        let (lines, written) = mpsc::sync_channel::<String>(1024);
        std::thread::spawn(move || {
            written.iter().try_for_each(|line| writeln!(io::stdout(), "{line}"))
        });
        let log = Log { least: least.unwrap_or(Level::Info), lines };
        if least.is_none() {
            log.say(Level::Error, "Unknown LOG_LEVEL", json!({ "value": level }));
        }
        log
    }

    /// `fields` is an object.
    pub(crate) fn say(&self, level: Level, message: &str, mut fields: Value) {
        if level >= self.least {
            fields["level"] = format!("{level:?}").to_lowercase().into();
            fields["time"] =
                humantime::format_rfc3339_seconds(SystemTime::now()).to_string().into();
            fields["message"] = message.into();
            _ = self.lines.try_send(fields.to_string());
        }
    }

    /// Warns, once a second at most, that descriptors or ports have run out.
    pub(crate) fn alarm(&self) -> Alarm {
        let (log, quiet_until) = (self.clone(), Cell::new(Time::ZERO));
        Alarm::new(move |error| {
            if now() >= quiet_until.get() {
                quiet_until.set(now() + Duration::from_secs(1));
                log.say(
                    Level::Warn,
                    "Out of descriptors or ports",
                    json!({ "error": error.to_string() }),
                );
            }
        })
    }
}
