//! Every metric: its name, unit and formula. A formula gives `None` when there were no samples.

use std::fmt;

use serde::{Deserialize, Serialize};
use tipover_vocab::{Outcome, human};

use crate::{Count, Level, Timing, View};

/// A kind of part that has metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Load,
    Service,
    Link,
    Fault,
    Probe,
    Guard,
    Queue,
}

impl Kind {
    pub const ALL: [Kind; 7] =
        [Kind::Load, Kind::Service, Kind::Link, Kind::Fault, Kind::Probe, Kind::Guard, Kind::Queue];

    pub fn metrics(self) -> impl Iterator<Item = &'static Metric> {
        let groups: &[&[Metric]] = match self {
            Kind::Load => &[LOAD, REPLIES],
            Kind::Service => &[SERVICE],
            Kind::Link => &[LINK, REPLIES, CONTROLLER, TCP],
            Kind::Fault => &[FAULT],
            Kind::Probe => &[PROBE],
            Kind::Queue => &[QUEUE],
            Kind::Guard => &[CONTROLLER],
        };
        groups.iter().copied().flatten()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["load", "service", "link", "fault", "probe", "guard", "queue"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Number,
    PerSecond,
    Share,
    Seconds,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Unit::Number => human::number(value),
            Unit::PerSecond => human::rate(value),
            Unit::Share => human::share(value),
            Unit::Seconds => human::seconds(value),
        }
    }
}

/// What a part must have for a metric to mean anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Workers,
    Controller,
    Cache,
    /// Real bytes or a real process.
    Live,
    /// A live run, and a callee whose `url` is `tcp://`.
    Tcp,
}

impl Need {
    pub fn is_live(self) -> bool {
        matches!(self, Need::Live | Need::Tcp)
    }
}

/// A row of the table. A percentile's row stands for a whole family, such as `p95` and `p99.9`.
#[derive(Clone, Copy, Debug)]
pub struct Metric {
    /// For a percentile, the text before its number.
    name: &'static str,
    pub unit: Unit,
    pub need: Need,
    formula: Formula,
}

#[derive(Clone, Copy, Debug)]
enum Formula {
    Function(fn(&View<'_>) -> Option<f64>),
    Percentile { timings: &'static [Timing], percent: f64 },
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.formula {
            Formula::Function(_) => f.write_str(self.name),
            Formula::Percentile { percent, .. } => write!(f, "{}{percent}", self.name),
        }
    }
}

/// Parses the number in `p95` or `p99.9`. Without a decimal point, `999` means 99.9.
fn parse_percent(text: &str) -> Option<f64> {
    let decimal = match text.strip_prefix("99") {
        Some(digits) if !digits.starts_with('.') => format!("99.{digits}"),
        _ => text.to_owned(),
    };
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    decimal.parse().ok().filter(|percent| is_decimal && *percent > 0.0 && *percent <= 100.0)
}

impl Metric {
    pub fn find(kind: Kind, name: &str) -> Option<Metric> {
        kind.metrics().find_map(|metric| match metric.formula {
            Formula::Function(_) => (metric.name == name).then_some(*metric),
            Formula::Percentile { timings, .. } => {
                let percent = parse_percent(name.strip_prefix(metric.name)?)?;
                Some(Metric { formula: Formula::Percentile { timings, percent }, ..*metric })
            }
        })
    }

    pub fn read(&self, view: &View<'_>) -> Option<f64> {
        match self.formula {
            _ if view.seconds() <= 0.0 => None,
            Formula::Function(function) => function(view),
            Formula::Percentile { timings, percent } => {
                view.histogram(timings).quantile(percent / 100.0)
            }
        }
    }

    /// Whether a proxy can measure it, for a real service or for a link out of one.
    pub fn is_seen_from_outside(&self, kind: Kind) -> bool {
        match kind {
            Kind::Service => self.name == "rate",
            _ => {
                !matches!(self.need, Need::Controller | Need::Cache) && self.name != "refused_rate"
            }
        }
    }

    const fn needs(self, need: Need) -> Metric {
        Metric { need, ..self }
    }
}

const fn metric(name: &'static str, unit: Unit, function: fn(&View<'_>) -> Option<f64>) -> Metric {
    Metric { name, unit, need: Need::Nothing, formula: Formula::Function(function) }
}

/// Lists of metrics show the family by its 99th percentile.
const fn define_percentiles(prefix: &'static str, timings: &'static [Timing]) -> Metric {
    let formula = Formula::Percentile { timings, percent: 99.0 };
    Metric { name: prefix, unit: Unit::Seconds, need: Need::Nothing, formula }
}

const LOAD: &[Metric] = &[
    metric("requests", Unit::Number, |v| Some(v.count_requests())),
    metric("amplification", Unit::Number, |v| ratio(v, Count::CallAttempts, Count::Started)),
];

const LINK: &[Metric] = &[
    metric("amplification", Unit::Number, |v| {
        ratio(v, Count::CallAttempts, Count::CallsSent)
            .or_else(|| Some(ratio(v, Count::Started, Count::Entered)? / v.get_baseline_fan_out()))
    }),
    define_percentiles("first_byte_p", &[Timing::FirstByte]).needs(Need::Live),
    metric("hit_rate", Unit::Share, |v| ratio(v, Count::CacheHits, Count::CacheLookups))
        .needs(Need::Cache),
    metric("refused_rate", Unit::Share, |v| ratio(v, Count::Refused, Count::Calls)),
];

const TCP: &[Metric] = &[
    metric("connections", Unit::Number, |v| Some(v.sum(Count::Connections))).needs(Need::Tcp),
    metric("open_connections", Unit::Number, |v| Some(v.peak(Level::Value))).needs(Need::Tcp),
    metric("bytes_sent", Unit::Number, |v| Some(v.sum(Count::BytesSent))).needs(Need::Tcp),
    metric("bytes_received", Unit::Number, |v| Some(v.sum(Count::BytesReceived))).needs(Need::Tcp),
];

/// Over a load's requests, or a link's attempts.
const REPLIES: &[Metric] = &[
    metric("rate", Unit::PerSecond, |v| Some(v.sum(Count::Started) / v.seconds())),
    metric("goodput", Unit::PerSecond, |v| {
        let has_samples = v.attempts() > 0.0
            || Outcome::ALL.into_iter().any(|outcome| v.count_completions(outcome) > 0.0);
        has_samples.then(|| v.count_successful_completions() / v.seconds())
    }),
    metric("success_rate", Unit::Share, |v| divide(v.successes(), v.attempts())),
    metric("error_rate", Unit::Share, |v| divide(v.attempts() - v.successes(), v.attempts())),
    metric("degraded_rate", Unit::Share, |v| divide(v.sum(Count::Degraded), v.attempts())),
    metric("timeout_rate", Unit::Share, |v| divide(v.sum(Count::Timeout), v.attempts())),
    metric("mean", Unit::Seconds, |v| v.histogram(Timing::RESPONSES).mean()),
    define_percentiles("p", Timing::RESPONSES),
    metric("max", Unit::Seconds, |v| v.histogram(Timing::RESPONSES).max()),
    metric("ok_mean", Unit::Seconds, |v| v.histogram(Timing::SUCCESSES).mean()),
    define_percentiles("ok_p", Timing::SUCCESSES),
    metric("ok_max", Unit::Seconds, |v| v.histogram(Timing::SUCCESSES).max()),
];

const SERVICE: &[Metric] = &[
    metric("rate", Unit::PerSecond, |v| Some(v.sum(Count::Started) / v.seconds())),
    metric("throughput", Unit::PerSecond, |v| in_use(v, v.sum(Count::Served) / v.seconds())),
    // A request may be turned away in a later window than it arrived in.
    metric("rejected_rate", Unit::Share, |v| {
        Some(ratio(v, Count::Refused, Count::Started)?.min(1.0))
    }),
    metric("utilization", Unit::Share, |v| {
        in_use(v, divide(v.average(Level::Working), v.average(Level::Workers))?.min(1.0))
    })
    .needs(Need::Workers),
    metric("in_system", Unit::Number, |v| {
        in_use(v, v.average(Level::Working) + v.average(Level::Queue))
    }),
    metric("queue", Unit::Number, |v| in_use(v, v.average(Level::Queue))),
    metric("queue_max", Unit::Number, |v| in_use(v, v.peak(Level::Queue))),
    metric("wait", Unit::Seconds, |v| ratio(v, Count::WaitSeconds, Count::Waits)),
    define_percentiles("wait_p", &[Timing::Wait]),
    metric("wasted", Unit::Share, |v| {
        given(v, Count::Served, ratio(v, Count::WastedSeconds, Count::WorkSeconds).unwrap_or(0.0))
    }),
];

const CONTROLLER: &[Metric] = &[
    metric("trips", Unit::Number, |v| controlled(v, v.sum(Count::Trips))).needs(Need::Controller),
    metric("flaps", Unit::Number, |v| controlled(v, v.sum(Count::Flaps))).needs(Need::Controller),
    metric("swing", Unit::Number, |v| controlled(v, v.sum(Count::Swing))).needs(Need::Controller),
    metric("open_share", Unit::Share, |v| {
        controlled(v, divide(v.average(Level::Open), v.average(Level::Controllers))?)
    })
    .needs(Need::Controller),
];

const FAULT: &[Metric] = &[metric("hits", Unit::Number, |v| Some(v.sum(Count::Started)))];

const QUEUE: &[Metric] = &[
    metric("published", Unit::Number, |v| Some(v.sum(Count::Published))),
    metric("processed", Unit::Number, |v| queued(v, v.sum(Count::Served))),
    metric("duplicates", Unit::Number, |v| queued(v, v.sum(Count::Duplicates))),
    metric("audited", Unit::Number, |v| queued(v, v.sum(Count::Audited))),
    metric("dead", Unit::Number, |v| queued(v, v.sum(Count::Dead))),
    metric("redriven", Unit::Number, |v| queued(v, v.sum(Count::Redriven))),
    metric("parked", Unit::Number, |v| queued(v, v.sum(Count::Parked))),
    metric("lag", Unit::Number, |v| queued(v, v.average(Level::Queue))),
    metric("lag_max", Unit::Number, |v| queued(v, v.peak(Level::Queue))),
    metric("age", Unit::Seconds, |v| v.histogram(&[Timing::Wait]).max()),
    metric("lost", Unit::Number, |v| queued(v, v.peak(Level::Value))),
];

/// A queue in which nothing happened has no samples.
fn queued(view: &View<'_>, value: f64) -> Option<f64> {
    (value + view.sum(Count::Started) + view.sum(Count::Waits) + view.peak(Level::Queue) > 0.0)
        .then_some(value)
}

const PROBE: &[Metric] = &[
    metric("value", Unit::Number, |v| given(v, Count::Started, v.average(Level::Value)))
        .needs(Need::Live),
    metric("max", Unit::Number, |v| given(v, Count::Started, v.peak(Level::Value)))
        .needs(Need::Live),
];

fn divide(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

fn ratio(view: &View<'_>, part: Count, whole: Count) -> Option<f64> {
    divide(view.sum(part), view.sum(whole))
}

fn given(view: &View<'_>, samples: Count, value: f64) -> Option<f64> {
    (view.sum(samples) > 0.0).then_some(value)
}

/// A service that nothing reached has no samples, however quiet it looks.
fn in_use(view: &View<'_>, value: f64) -> Option<f64> {
    (view.sum(Count::Started) + view.peak(Level::Working) > 0.0).then_some(value)
}

fn controlled(view: &View<'_>, value: f64) -> Option<f64> {
    let seen = view.sum(Count::Calls) + view.sum(Count::Setbacks);
    (seen > 0.0 && view.peak(Level::Controllers) > 0.0).then_some(value)
}
