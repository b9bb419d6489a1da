use schemars::JsonSchema;
use serde::Deserialize;
use tipover_resilience::RetrySettings;
use tipover_vocab::{Period, Problems};

/// Asynchronous work. Calling it publishes a message, which is delivered at least once.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Queue {
    /// Required: the service that handles the messages.
    pub consumer: String,
    /// The most unacknowledged messages. When it is full, a publisher gets `busy`.
    pub capacity: Option<u32>,
    /// The most messages out at once. Default: the consumer's workers at the time.
    pub batch: Option<Batch>,
    /// For each delivery. Default 30s.
    pub timeout: Option<Period>,
    /// When its attempts run out, a message is dead. Default: again each second, for ever.
    pub retry: Option<RetrySettings>,
    pub redrive: Option<Redrive>,
    /// The consumer ignores a message that it has already handled.
    pub dedupe: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a whole number, or a table with `min` and `max`"
)]
pub enum Batch {
    Fixed(u32),
    /// It starts at `min`, grows by one for each batch acknowledged, and halves on `timeout` or `busy`.
    Adaptive {
        min: u32,
        max: u32,
    },
}

/// The job that gives dead messages another chance.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Redrive {
    /// How often it delivers each dead message once more.
    pub every: Period,
    /// After so many such tries, a message is parked for a person.
    pub attempts: u32,
}

impl Batch {
    pub fn range(self) -> [u32; 2] {
        match self {
            Batch::Fixed(size) => [size; 2],
            Batch::Adaptive { min, max } => [min, max],
        }
    }
}

impl Queue {
    pub fn timeout(&self) -> Period {
        self.timeout.unwrap_or(Period::secs(30))
    }

    pub(crate) fn check(&self, problems: &mut Problems) {
        problems.at_least_one("capacity", self.capacity);
        problems.above_zero("timeout", self.timeout);
        problems.inside("retry", &self.retry, RetrySettings::check);
        problems.inside("redrive", &self.redrive, |redrive, problems| {
            problems.at_least_one("attempts", redrive.attempts);
            if redrive.every < Period::millis(10) {
                problems.error("every", "`every` must be at least 10ms");
            }
        });
        if self.redrive.is_some() && self.retry.is_none() {
            problems.warn("redrive", "with no `retry` to run out, no message dies");
        }
        let [min, max] = self.batch.map_or([1; 2], Batch::range);
        problems.at_least_one("batch", min);
        if min > max {
            problems.error("batch.min", "`min` is above `max`");
        }
    }
}
