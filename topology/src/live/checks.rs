//! Decides whether a reply is right, by a load's `ok_if` and `degraded_if`.

use std::cell::LazyCell;

use serde_json::Value;
use tipover_scenarios::{Load, ReplyCheck};
use tipover_vocab::{Cause, Failure, Outcome, Success};

use crate::Answer;

pub const WRONG: Failure = Failure::new(Outcome::Wrong, Cause::Reply);

#[derive(Default)]
pub struct Checks {
    ok_if: Option<ReplyCheck>,
    degraded_if: Option<ReplyCheck>,
}

impl Checks {
    pub fn of(load: &Load) -> Checks {
        Checks { ok_if: load.ok_if.clone(), degraded_if: load.degraded_if.clone() }
    }

    pub fn has_ok_if(&self) -> bool {
        self.ok_if.is_some()
    }

    pub fn read_body(&self) -> bool {
        self.ok_if.iter().chain(&self.degraded_if).any(ReplyCheck::reads_body)
    }

    /// `usual` is what the status and headers alone make of the reply.
    pub fn judge(&self, usual: Answer, status: u16, body: &[u8]) -> Answer {
        let json = LazyCell::new(|| {
            serde_json::from_slice::<Value>(
                body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body),
            )
            .ok()
        });
        let matches = |check: &ReplyCheck| {
            check.status.as_ref().map_or(usual.is_ok(), |statuses| statuses.all().contains(&status))
                && check
                    .contains
                    .as_ref()
                    .is_none_or(|text| String::from_utf8_lossy(body).contains(text))
                && check.json.iter().all(|(pointer, wanted)| {
                    json.as_ref()
                        .and_then(|json| json.pointer(pointer))
                        .is_some_and(|found| is_same(found, &wanted.0))
                })
        };
        match &self.ok_if {
            _ if self.degraded_if.as_ref().is_some_and(matches) => Ok(Success { degraded: true }),
            Some(check) if matches(check) => Ok(usual.unwrap_or_default()),
            Some(_) => usual.and(Err(WRONG)),
            None => usual,
        }
    }
}

/// In JSON, 5 and 5.0 are one number.
fn is_same(found: &Value, wanted: &Value) -> bool {
    found == wanted || ((found.is_f64() || wanted.is_f64()) && found.as_f64() == wanted.as_f64())
}
