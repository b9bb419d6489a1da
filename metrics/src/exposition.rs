//! The Prometheus series through which a real service reports what no proxy can see.
//!
//! Each has a `subject` label: the service's name, or a link's.

use crate::{Count, Level};

pub const PREFIX: &str = "tipover_";

/// Counters, named without the prefix and without `_total`.
pub const COUNTERS: &[(&str, Count, &str)] = &[
    ("refused", Count::Refused, "Requests or calls that a protection turned away"),
    ("overflowed", Count::Overflowed, "Requests that found the queue full, or waited too long"),
    ("served", Count::Served, "Requests that a worker finished"),
    ("work_seconds", Count::WorkSeconds, "Time for which workers were held"),
    (
        "wasted_seconds",
        Count::WastedSeconds,
        "The part of it for requests that ended past their deadline",
    ),
    ("waits", Count::Waits, "Requests that left the queue or skipped it"),
    ("wait_seconds", Count::WaitSeconds, "How long they waited"),
    ("calls", Count::Calls, "Calls made on a link"),
    ("calls_sent", Count::CallsSent, "Calls that sent at least one attempt"),
    ("attempts", Count::CallAttempts, "Attempts sent"),
    ("cache_lookups", Count::CacheLookups, "Calls that looked in a link's cache"),
    ("cache_hits", Count::CacheHits, "Those that found a fresh entry"),
    ("trips", Count::Trips, "Falls in a controller's release from 1"),
    ("falls", Count::Swing, "The sum of all falls in release"),
    ("setbacks", Count::Setbacks, "Falls and failed probes"),
];

pub const GAUGES: &[(&str, Level, &str)] = &[
    ("workers", Level::Workers, "The size of the worker pool"),
    ("working", Level::Working, "Requests that hold a worker"),
    ("queue", Level::Queue, "Requests that wait for one"),
    ("controllers", Level::Controllers, "Breakers or guards"),
    ("open", Level::Open, "Those that let nothing through"),
    ("withheld", Level::Withheld, "The share of traffic that they hold back"),
];

/// A counter of waits, with a `seconds` label for their length.
pub const WAITS_BY_LENGTH: &str = "waits_by_length";
