//! Why a run has its verdict: the figures, and the sentence that reports them.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use tipover_clock::Time;
use tipover_scenarios::sample_size::{MIN_BASELINE_REQUESTS, Shortfall};
use tipover_vocab::human::{self, number, rate, seconds, share};

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    BaselineTooSmall {
        request_count: f64,
    },
    BaselineRunFailed,
    NoTraffic,
    TooShort(Shortfall),
    /// Some of a sparse signal's last samples failed, but too few for a significant result.
    TooFewSamples {
        components: Vec<String>,
        sample_count: f64,
        failure_count: f64,
    },
    /// The schedule stopped the traffic at `time`, while it was still failing.
    TrafficEnded {
        components: Vec<String>,
        time: Time,
    },
    /// Live: the system recovered at a lower rate than it failed at.
    LoadFell {
        failure_rate: f64,
        recovery_rate: f64,
    },
    /// Live: stalls of the host explain the failures.
    HostStalled {
        stall_seconds: f64,
    },
    Overloaded(Overload),
    DegradedUnderFault(Symptom),
    HealthyUnderFault(Symptom),
    /// `recovery_time` is `None` if there is no fault.
    Healthy {
        recovery_time: Option<Duration>,
        symptom: Symptom,
    },
    Oscillating {
        components: Vec<String>,
        relapse_count: usize,
        last_relapse: Time,
    },
    /// `extended_recovery` is the recovery time in a longer run.
    Draining {
        symptom: Symptom,
        progress: Option<Progress>,
        extended_recovery: Option<Duration>,
    },
    /// `extended_to` is the duration of a longer run that did not recover either.
    Metastable {
        symptom: Symptom,
        trend: BacklogTrend,
        seconds_since_fault: f64,
        extended_to: Option<Duration>,
    },
    /// From a run with the load held at a total of `rate` requests per second.
    AtHeldLoad {
        rate: f64,
        evidence: Box<Evidence>,
    },
    /// The settings that `actions` leave in force fail with no fault too.
    FinalSettingsFail {
        actions: Vec<String>,
        evidence: Box<Evidence>,
    },
    /// Against a baseline that has the settings of `actions` from the start.
    AgainstFinalSettings {
        actions: Vec<String>,
        evidence: Box<Evidence>,
    },
    /// From a run made `duration` long.
    InExtendedRun {
        duration: Duration,
        evidence: Box<Evidence>,
    },
}

/// What one signal reads in the last `seconds` of a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Symptom {
    /// `loads` is empty for all loads together. `good_fraction` is `None` with no requests.
    Responses {
        loads: Vec<String>,
        good_fraction: Option<f64>,
        seconds: f64,
    },
    Goodput {
        load: String,
        rate: f64,
        baseline_rate: f64,
        seconds: f64,
    },
    TrafficStopped {
        load: String,
    },
    Messages {
        queue: String,
        failed_fraction: f64,
        seconds: f64,
    },
    Deliveries {
        queue: String,
        degraded_fraction: f64,
        seconds: f64,
    },
    Attempts {
        link: String,
        failed_fraction: f64,
        seconds: f64,
    },
    Lag {
        queue: String,
        lag: f64,
        limit: f64,
        seconds: f64,
    },
}

/// How a baseline fails.
#[derive(Clone, Debug, PartialEq)]
pub enum Overload {
    Failures {
        ok_fraction: f64,
        required: f64,
    },
    BacklogGrows {
        first: f64,
        last: f64,
    },
    /// The first and last medians, in seconds.
    LatencyGrows {
        load: String,
        first: f64,
        last: f64,
    },
    Symptom(Symptom),
}

/// Why a degraded run is expected to recover.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    BacklogFalls { first: f64, last: f64, remaining_seconds: f64 },
    ControllerWaits { name: String, is_guard: bool, remaining_seconds: f64 },
    GoodFractionRises { first: f64, remaining_seconds: f64 },
    RecoveredLate,
}

/// The backlog in the last quarter, in requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BacklogTrend {
    Overflows(f64),
    Grows(f64),
    Steady,
}

fn format_names(components: &[String]) -> String {
    match components {
        [_, _, _, _, ..] => human::count(components.len(), "load"),
        _ => human::list(components.iter().map(|name| format!("`{name}`"))),
    }
}

fn format_duration(duration: Duration) -> String {
    seconds(duration.as_secs_f64())
}

impl Display for Evidence {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Evidence::BaselineTooSmall { request_count } => write!(
                f,
                "Only {request_count} requests came before the first fault, and a baseline needs {MIN_BASELINE_REQUESTS}: \
                 start the fault later, add a `warmup`, or set `healthy.latency`."
            ),
            Evidence::BaselineRunFailed => f.write_str(
                "The baseline run, without faults or responses to them, could not be made.",
            ),
            Evidence::NoTraffic => {
                f.write_str("No well-formed request was sent, so there is nothing to judge.")
            }
            Evidence::TooShort(shortfall) => write!(f, "A {shortfall}."),
            Evidence::TooFewSamples { components, sample_count, failure_count } => write!(
                f,
                "{failure_count} of the last {sample_count} requests of {} since the fault began were not good. \
                 That is too little traffic for a verdict: make the run longer, or raise that rate.",
                format_names(components)
            ),
            Evidence::TrafficEnded { components, time } => write!(
                f,
                "The traffic of {} ends at {}, before it has recovered: keep the load on for longer.",
                format_names(components),
                seconds(time.secs())
            ),
            Evidence::LoadFell { failure_rate, recovery_rate } => write!(
                f,
                "The system failed at {}, and the load fell to {} before a recovery was confirmed: \
                 hold the load steady after the fault.",
                rate(*failure_rate),
                rate(*recovery_rate)
            ),
            Evidence::HostStalled { stall_seconds } => write!(
                f,
                "The host withheld the CPU for {} in all, which explains the failed and slow requests. \
                 That says nothing about the target: use a less busy machine.",
                seconds(*stall_seconds)
            ),
            Evidence::Overloaded(overload) => write!(f, "With no fault at all, {overload}."),
            Evidence::DegradedUnderFault(symptom) => write!(
                f,
                "The fault lasts to the end, and {symptom}. To see whether the system recovers, end the fault sooner with `for`."
            ),
            Evidence::HealthyUnderFault(symptom) => {
                write!(f, "The fault lasts to the end, and {symptom}.")
            }
            Evidence::Healthy { recovery_time, symptom } => match recovery_time {
                None => write!(f, "There is no fault, and {symptom}."),
                Some(Duration::ZERO) => {
                    write!(f, "The system is healthy as soon as the fault ends, and {symptom}.")
                }
                Some(time) => write!(
                    f,
                    "The system recovers {} after the fault, and {symptom}.",
                    format_duration(*time)
                ),
            },
            Evidence::Oscillating { components, relapse_count, last_relapse } => write!(
                f,
                "{} recovered and relapsed {relapse_count} times, most recently at {}.",
                format_names(components),
                seconds(last_relapse.secs())
            ),
            Evidence::Draining { symptom, progress, extended_recovery } => {
                write!(f, "The system has not recovered yet: {symptom}")?;
                if let Some(progress) = progress {
                    write!(f, ", and {progress}")?;
                }
                match extended_recovery {
                    Some(time) => write!(
                        f,
                        ". In a longer run, it recovers {} after the fault.",
                        format_duration(*time)
                    ),
                    None => f.write_str("."),
                }
            }
            Evidence::Metastable { symptom, trend, seconds_since_fault, extended_to } => {
                write!(
                    f,
                    "The fault has been over for {}; {symptom}, and {trend}.",
                    seconds(*seconds_since_fault)
                )?;
                match extended_to {
                    Some(duration) => write!(
                        f,
                        " A run of {} does not recover either.",
                        format_duration(*duration)
                    ),
                    None => Ok(()),
                }
            }
            Evidence::AtHeldLoad { rate: held_rate, evidence } => write!(
                f,
                "The load falls after the fault, so the run was repeated with it held at {}. {evidence}",
                rate(*held_rate)
            ),
            Evidence::FinalSettingsFail { actions, evidence } => {
                let names = human::list(actions.iter().map(|name| format!("`{name}`")));
                write!(
                    f,
                    "{evidence} The settings left in force by {names} fail with no fault too."
                )
            }
            Evidence::AgainstFinalSettings { actions, evidence } => {
                let names = human::list(actions.iter().map(|name| format!("`{name}`")));
                write!(
                    f,
                    "{evidence} That is against a baseline with the settings left in force by {names}, and not against the original settings."
                )
            }
            Evidence::InExtendedRun { duration, evidence } => {
                write!(
                    f,
                    "The end of the run was unclear, so it was extended to {}. {evidence}",
                    format_duration(*duration)
                )
            }
        }
    }
}

impl Display for Symptom {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::Responses { loads, good_fraction, seconds: length } => {
                let source = if loads.is_empty() {
                    String::new()
                } else {
                    format!(" of {}", format_names(loads))
                };
                match good_fraction {
                    Some(fraction) => write!(
                        f,
                        "{} of requests{source} in the last {} are good",
                        share(*fraction),
                        seconds(*length)
                    ),
                    None => {
                        write!(f, "no request{source} is sent in the last {}", seconds(*length))
                    }
                }
            }
            Symptom::Goodput { load, rate: goodput, baseline_rate, seconds: length } => write!(
                f,
                "the goodput of `{load}` in the last {} is {} against {} in the baseline",
                seconds(*length),
                rate(*goodput),
                rate(*baseline_rate)
            ),
            Symptom::TrafficStopped { load } => write!(f, "the traffic of `{load}` has stopped"),
            Symptom::Messages { queue, failed_fraction, seconds: length } => write!(
                f,
                "{} of the messages that left `{queue}` in the last {} are dead, parked or lost",
                share(*failed_fraction),
                seconds(*length)
            ),
            Symptom::Deliveries { queue, degraded_fraction, seconds: length } => write!(
                f,
                "{} of the deliveries from `{queue}` in the last {} get a degraded answer",
                share(*degraded_fraction),
                seconds(*length)
            ),
            Symptom::Attempts { link, failed_fraction, seconds: length } => write!(
                f,
                "{} of the attempts on `{link}` in the last {} fail or are refused",
                share(*failed_fraction),
                seconds(*length)
            ),
            Symptom::Lag { queue, lag, limit, seconds: length } => write!(
                f,
                "the lag of `{queue}` in the last {} is {} messages against a normal limit of {}",
                seconds(*length),
                number(*lag),
                number(*limit)
            ),
        }
    }
}

impl Display for Overload {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Overload::Failures { ok_fraction, required } => {
                write!(
                    f,
                    "only {} of requests are ok, and {} must be",
                    share(*ok_fraction),
                    share(*required)
                )
            }
            Overload::BacklogGrows { first, last } => {
                write!(
                    f,
                    "the backlog keeps growing, from {} requests to {}",
                    number(*first),
                    number(*last)
                )
            }
            Overload::LatencyGrows { load, first, last } => {
                write!(
                    f,
                    "the median latency of `{load}` keeps growing, from {} to {}",
                    seconds(*first),
                    seconds(*last)
                )
            }
            Overload::Symptom(symptom) => symptom.fmt(f),
        }
    }
}

impl Display for Progress {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let format_remaining =
            |remaining_seconds: &f64| seconds(remaining_seconds.round().max(1.0));
        match self {
            Progress::BacklogFalls { first, last, remaining_seconds } => write!(
                f,
                "the backlog has fallen from {} requests to {}, and needs about {} more",
                number(*first),
                number(*last),
                format_remaining(remaining_seconds)
            ),
            Progress::ControllerWaits { name, is_guard, remaining_seconds } => write!(
                f,
                "{} `{name}` is only waiting for its timer, and needs up to {} more",
                if *is_guard { "the guard" } else { "the breaker of" },
                format_remaining(&remaining_seconds.ceil())
            ),
            Progress::GoodFractionRises { first, remaining_seconds } => {
                write!(
                    f,
                    "that has risen from {}, and needs about {} more",
                    share(*first),
                    format_remaining(remaining_seconds)
                )
            }
            Progress::RecoveredLate => f.write_str("only the last moments of the run are healthy"),
        }
    }
}

impl Display for BacklogTrend {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            BacklogTrend::Overflows(level) => {
                write!(f, "a backlog of {} requests overflows its queues", number(*level))
            }
            BacklogTrend::Grows(level) => {
                write!(f, "the backlog has grown to {} requests", number(*level))
            }
            BacklogTrend::Steady => f.write_str("that is not improving"),
        }
    }
}
