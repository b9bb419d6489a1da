//! The quantities that a run is judged on. Each is expressed as a proportion of good samples.

use std::ops::Range;
use std::time::Duration;

use indexmap::IndexSet;
use tipover_clock::Time;
use tipover_metrics::{Count, Level, Recording, Timing, View};
use tipover_scenarios::Scenario;
use tipover_scenarios::sample_size::{MIN_BIN_COUNT, REQUESTS_PER_BIN, get_bin_width};
use tipover_vocab::{Mode, Outcome, link_name};

use crate::baseline::{Baseline, get_seconds};
use crate::evidence::Symptom;
use crate::statistics::{Proportion, get_median};

/// A good fraction this far under the baseline's is tolerated, unless `healthy.ok` is stricter.
const TOLERANCE: f64 = 0.05;
/// A good fraction under this is never tolerated, unless `healthy.ok` is lower.
pub const MIN_GOOD_FRACTION: f64 = 0.75;
/// The same two for goodput, which varies more.
const GOODPUT_TOLERANCE: f64 = 0.2;
const MIN_GOODPUT_FRACTION: f64 = 0.5;
/// A link's failures may be harmless to callers, so only an outage of the link counts.
const LINK_TOLERANCE: f64 = 0.5;
/// Silence is evidence only in a bin that should have held this many requests.
const MIN_EXPECTED_COUNT: f64 = 10.0;
/// The mean latency that a busy host may add in a live run, in seconds.
const LIVE_MEAN_LATENCY_MARGIN: f64 = 0.005;

#[derive(Clone, Debug)]
pub enum Signal<'a> {
    /// Well-formed requests, of which the good ones are `ok` within the latency limit.
    Responses(Vec<&'a str>),
    /// A closed loop's request rate as a fraction of the baseline's, whose mean latency is given in seconds.
    Goodput { load: &'a str, mean_latency: f64 },
    /// Whether an observed load has any traffic.
    Traffic(&'a str),
    /// Well-formed messages that left a queue, of which the good ones were not dead, parked or lost.
    Messages(&'a str),
    /// A queue's lag against the highest that is normal.
    Lag { queue: &'a str, limit: f64 },
    /// The successful deliveries on a queue's link, of which the good ones were not degraded.
    Deliveries { queue: &'a str, link: String },
    /// The attempts and refused calls on a service's link, of which the good ones were `ok`.
    Attempts(String),
}

impl<'a> Signal<'a> {
    /// Every signal of a run that is judged on `span`.
    pub fn list_all(baseline: &Baseline<'a>, span: &Range<Time>) -> Vec<Signal<'a>> {
        let mut signals = Vec::new();
        let mut sparse_loads = Vec::new();
        for (name, load) in &baseline.scenario.load {
            let responses = Signal::Responses(vec![name]);
            if responses.is_sparse(baseline, span) {
                sparse_loads.push(name.as_str());
            }
            signals.push(responses);
            if load.observe.is_some() {
                signals.push(Signal::Traffic(name));
            } else if baseline.scenario.all_stages().any(|stage| stage.load[name].users.is_some()) {
                let mean_latency = estimate_mean_latency(baseline, name);
                signals.extend(
                    mean_latency.map(|mean_latency| Signal::Goodput { load: name, mean_latency }),
                );
            }
        }
        // Failures that are insignificant in each of many loads can be significant in their sum.
        if sparse_loads.len() > 1 {
            signals.push(Signal::Responses(sparse_loads));
        }
        for queue in baseline.scenario.queue.keys() {
            signals.push(Signal::Messages(queue));
            signals.push(Signal::Lag { queue, limit: estimate_lag_limit(baseline, queue) });
        }
        let scenario = baseline.scenario;
        signals.extend(Signal::list_deliveries(scenario));
        let service_links =
            list_links(scenario).filter(|(from, _)| scenario.service.contains_key(*from));
        signals.extend(service_links.map(|(from, to)| Signal::Attempts(link_name(from, to))));
        signals
    }

    pub fn list_deliveries(scenario: &'a Scenario) -> impl Iterator<Item = Signal<'a>> {
        list_links(scenario)
            .filter(|(from, _)| scenario.queue.contains_key(*from))
            .map(|(queue, to)| Signal::Deliveries { queue, link: link_name(queue, to) })
    }

    /// Whether a cache, a fallback or a retry may hide this signal's failures from callers.
    pub fn is_internal(&self) -> bool {
        matches!(self, Signal::Attempts(_))
    }

    /// The width of a bin that holds enough samples.
    fn get_full_bin_width(&self, baseline: &Baseline<'_>) -> Duration {
        get_bin_width(match self {
            Signal::Responses(loads) => baseline.get_rate(loads),
            Signal::Goodput { load, .. } | Signal::Traffic(load) => baseline.get_rate(&[load]),
            Signal::Messages(queue) | Signal::Deliveries { queue, .. } => {
                get_publish_rate(baseline, queue)
            }
            Signal::Attempts(link) => get_attempt_rate(baseline, link),
            Signal::Lag { .. } => baseline.get_rate(&baseline.list_loads()),
        })
    }

    /// Whether `span` has too few samples to fill its bins.
    pub fn is_sparse(&self, baseline: &Baseline<'_>, span: &Range<Time>) -> bool {
        self.get_full_bin_width(baseline) * MIN_BIN_COUNT > span.end - span.start
    }

    pub fn get_bin_width(&self, baseline: &Baseline<'_>, span: &Range<Time>) -> Duration {
        let widest = ((span.end - span.start) / MIN_BIN_COUNT).as_secs().max(1);
        self.get_full_bin_width(baseline).min(Duration::from_secs(widest))
    }

    pub fn get_tolerance(&self, baseline: &Baseline<'_>) -> f64 {
        match self {
            Signal::Attempts(_) => LINK_TOLERANCE,
            Signal::Responses(_) | Signal::Messages(_) | Signal::Deliveries { .. } => {
                TOLERANCE.min(1.0 - baseline.scenario.healthy.ok.get())
            }
            Signal::Goodput { .. } => GOODPUT_TOLERANCE,
            Signal::Traffic(_) | Signal::Lag { .. } => TOLERANCE,
        }
    }

    /// The lowest good fraction that the baseline's own variation can excuse.
    pub fn get_min_fraction(&self, baseline: &Baseline<'_>) -> f64 {
        match self {
            Signal::Goodput { .. } => MIN_GOODPUT_FRACTION,
            // These may fail in the baseline without making it `overloaded`.
            Signal::Deliveries { .. } | Signal::Attempts(_) => 0.0,
            _ => MIN_GOOD_FRACTION.min(baseline.scenario.healthy.ok.get()),
        }
    }

    /// Whether a sample is one request or message, which has an exact time.
    pub fn counts_events(&self) -> bool {
        matches!(
            self,
            Signal::Responses(_)
                | Signal::Messages(_)
                | Signal::Deliveries { .. }
                | Signal::Attempts(_)
        )
    }

    /// Measures `bin`, which lies within `bounds`, in `recording`.
    pub fn measure(
        &self,
        baseline: &Baseline<'_>,
        recording: &Recording,
        bin: &Range<Time>,
        bounds: &Range<Time>,
    ) -> Proportion {
        match self {
            Signal::Responses(loads) => baseline.count_good(recording, loads, bin),
            Signal::Goodput { load, mean_latency } => {
                // A window must hold several responses of each user, in case users are synchronized.
                let window =
                    widen_span(bin, Duration::from_secs_f64((5.0 * mean_latency).ceil()), bounds);
                let fraction = get_relative_goodput(&recording.view(load, window), *mean_latency);
                fraction
                    .map(|fraction| Proportion::from_fraction(REQUESTS_PER_BIN, fraction))
                    .unwrap_or_default()
            }
            Signal::Traffic(load) => {
                let expected_count = baseline.get_rate(&[load]) * get_seconds(bin);
                let has_traffic = recording.view(load, bin.clone()).sum(Count::Started) > 0.0;
                let total = if expected_count >= MIN_EXPECTED_COUNT { expected_count } else { 0.0 };
                Proportion::from_fraction(total, f64::from(u8::from(has_traffic)))
            }
            Signal::Messages(queue) => count_messages(&recording.view(queue, bin.clone())),
            Signal::Deliveries { link, .. } => {
                let view = recording.view(link, bin.clone());
                Proportion { total: view.successes(), good: view.sum(Count::Ok) }
            }
            Signal::Attempts(link) => {
                let view = recording.view(link, bin.clone());
                let finished_count: f64 =
                    Outcome::ALL.into_iter().map(|outcome| view.sum(Count::from(outcome))).sum();
                let seen_count = finished_count + view.sum(Count::Refused);
                Proportion {
                    total: seen_count + estimate_unseen_attempts(baseline, link, &view, seen_count),
                    good: view.sum(Count::Ok),
                }
            }
            Signal::Lag { queue, limit } => {
                let lag = recording.view(queue, bin.clone()).average(Level::Queue);
                Proportion::from_fraction(
                    REQUESTS_PER_BIN,
                    if lag > *limit { limit / lag } else { 1.0 },
                )
            }
        }
    }

    /// What this signal reads in `span` of `recording`, for a report.
    pub fn get_symptom(
        &self,
        baseline: &Baseline<'_>,
        recording: &Recording,
        span: &Range<Time>,
    ) -> Symptom {
        let get_goodput = |recording: &Recording, load: &str, span: &Range<Time>| {
            recording.view(load, span.clone()).metric("goodput").unwrap_or(0.0)
        };
        let fraction = self.measure(baseline, recording, span, span).get_fraction();
        let seconds = get_seconds(span);
        match self {
            Signal::Responses(loads) => {
                let is_subset = loads.len() < baseline.scenario.load.len();
                let loads =
                    loads.iter().filter(|_| is_subset).map(|load| load.to_string()).collect();
                Symptom::Responses { loads, good_fraction: fraction, seconds }
            }
            Signal::Goodput { load, .. } => Symptom::Goodput {
                load: load.to_string(),
                rate: get_goodput(recording, load, span),
                baseline_rate: get_goodput(baseline.recording, load, &baseline.span),
                seconds,
            },
            Signal::Traffic(load) => Symptom::TrafficStopped { load: load.to_string() },
            Signal::Messages(queue) => Symptom::Messages {
                queue: queue.to_string(),
                failed_fraction: 1.0 - fraction.unwrap_or(0.0),
                seconds,
            },
            Signal::Deliveries { queue, .. } => Symptom::Deliveries {
                queue: queue.to_string(),
                degraded_fraction: 1.0 - fraction.unwrap_or(0.0),
                seconds,
            },
            Signal::Attempts(link) => Symptom::Attempts {
                link: link.clone(),
                failed_fraction: 1.0 - fraction.unwrap_or(0.0),
                seconds,
            },
            Signal::Lag { queue, limit } => Symptom::Lag {
                queue: queue.to_string(),
                lag: recording.view(queue, span.clone()).average(Level::Queue),
                limit: *limit,
                seconds,
            },
        }
    }

    /// The loads, the queue or the link that this signal measures.
    pub fn list_components(&self) -> Vec<String> {
        match self {
            Signal::Responses(loads) => loads.iter().map(|load| load.to_string()).collect(),
            Signal::Attempts(link) => vec![link.clone()],
            Signal::Goodput { load: name, .. }
            | Signal::Traffic(name)
            | Signal::Messages(name)
            | Signal::Deliveries { queue: name, .. }
            | Signal::Lag { queue: name, .. } => {
                vec![name.to_string()]
            }
        }
    }
}

/// The caller and the callee of each link that exists at any time of the run.
fn list_links(scenario: &Scenario) -> impl Iterator<Item = (&str, &str)> {
    scenario.all_stages().flat_map(Scenario::links).collect::<IndexSet<_>>().into_iter()
}

/// Well-formed messages that were settled in `view`, and those of them that were processed.
pub fn count_messages(view: &View<'_>) -> Proportion {
    let failed_count = view.sum(Count::Dead) + view.sum(Count::Parked) - view.sum(Count::Malformed)
        + view.peak(Level::Value);
    let good = view.sum(Count::Served);
    Proportion { total: good + failed_count, good }
}

/// A closed loop's request rate as a fraction of what it would be at `mean_latency` seconds.
///
/// Each user either waits or pauses. By Little's law, the fraction is the users' time that is not
/// spent waiting for longer than `mean_latency`. Unlike a count of responses, that does not depend
/// on whether the users send in waves.
fn get_relative_goodput(view: &View<'_>, mean_latency: f64) -> Option<f64> {
    let user_count = view.average(Level::Workers);
    let completion_count: f64 =
        Outcome::ALL.into_iter().map(|outcome| view.count_completions(outcome)).sum();
    let excess_waiting =
        view.average(Level::Working) - completion_count * mean_latency / view.seconds();
    (user_count > 0.0).then(|| (1.0 - excess_waiting / user_count).clamp(0.0, 1.0))
}

fn estimate_mean_latency(baseline: &Baseline<'_>, load: &str) -> Option<f64> {
    let get_mean = |span: &Range<Time>| {
        baseline.recording.view(load, span.clone()).histogram(Timing::RESPONSES).mean()
    };
    let typical = get_median(baseline.segments.iter().filter_map(get_mean))?;
    Some(match baseline.mode {
        // An action may have added users, which raises the latency with no fault.
        Mode::Sim => typical.max(baseline.segments.last().and_then(get_mean).unwrap_or(0.0)),
        Mode::Live => typical + LIVE_MEAN_LATENCY_MARGIN,
    })
}

/// Live: the calls of a real service that never reached the proxy of `link` in `view`.
fn estimate_unseen_attempts(
    baseline: &Baseline<'_>,
    link: &str,
    view: &View<'_>,
    seen_count: f64,
) -> f64 {
    let unreachable_seconds = view.sum(Count::UnreachableSeconds);
    if unreachable_seconds > 0.0 {
        return unreachable_seconds * get_attempt_rate(baseline, link);
    }
    // A breaker that stays open shows only as inbound requests with no attempt at all. An action may
    // have removed the call, and a cache that warms up lowers the ratio by the end of the baseline.
    let inbound_count = view.sum(Count::Entered);
    let is_silent = seen_count == 0.0 && inbound_count > 0.0 && baseline.scenario.stages.is_empty();
    let Some(last_segment) = baseline.segments.last().filter(|_| is_silent) else { return 0.0 };
    let reference = baseline.recording.view(link, last_segment.clone());
    let expected_count =
        inbound_count * reference.sum(Count::Started) / reference.sum(Count::Entered).max(1.0);
    if expected_count >= MIN_EXPECTED_COUNT { expected_count } else { 0.0 }
}

fn get_attempt_rate(baseline: &Baseline<'_>, link: &str) -> f64 {
    baseline.recording.view(link, baseline.span.clone()).sum(Count::Started)
        / get_seconds(&baseline.span)
}

fn get_publish_rate(baseline: &Baseline<'_>, queue: &str) -> f64 {
    let view = baseline.recording.view(queue, baseline.span.clone());
    if view.seconds() > 0.0 { view.sum(Count::Published) / view.seconds() } else { 0.0 }
}

/// The baseline's highest lag, capped so that outliers can at most double it, plus one second of publishing.
fn estimate_lag_limit(baseline: &Baseline<'_>, queue: &str) -> f64 {
    let get_view = |span: &Range<Time>| baseline.recording.view(queue, span.clone());
    let typical =
        get_median(baseline.segments.iter().map(|span| get_view(span).peak(Level::Queue)))
            .unwrap_or(0.0);
    let final_lag =
        baseline.segments.last().map_or(0.0, |span| get_view(span).average(Level::Queue));
    let peak = get_view(&baseline.span).peak(Level::Queue).min(2.0 * typical.max(final_lag));
    peak.max(1.0) + get_publish_rate(baseline, queue)
}

/// `span`, made at least `length` long without leaving `bounds`.
fn widen_span(span: &Range<Time>, length: Duration, bounds: &Range<Time>) -> Range<Time> {
    let end = span.end.max(span.start + length).min(bounds.end);
    span.start.min(end - length).max(bounds.start)..end
}
