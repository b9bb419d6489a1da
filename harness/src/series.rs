//! Turns a recording into columns over time, few enough to draw.

use std::ops::Range;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::Time;
use tipover_metrics::{Count, Kind, Level, Recording, Timing, View};
use tipover_reports::{PartSeries, Series};
use tipover_vocab::Outcome;

const MOST_POINTS: usize = 600;
/// With many parts each gets fewer points, to keep the document small.
const POINTS_IN_ALL: usize = 60_000;

pub fn of(recording: &Recording, end: Time, is_halted: bool) -> Series {
    let kinds = [Kind::Load, Kind::Service, Kind::Queue, Kind::Link, Kind::Guard, Kind::Probe];
    let parts: Vec<_> = kinds
        .iter()
        .flat_map(|&kind| recording.parts(kind).map(move |part| (kind, part)))
        .collect();
    let seconds = end.secs().max(0.0).ceil() as usize;
    let step = seconds.div_ceil((POINTS_IN_ALL / parts.len().max(1)).clamp(30, MOST_POINTS)).max(1);
    let points = seconds.div_ceil(step);
    let edge = |point: usize| (Time::ZERO + Duration::from_secs((point * step) as u64)).min(end);
    let part_series = |(kind, part): (Kind, &str)| {
        let mut columns: IndexMap<&str, Vec<Option<f32>>> = IndexMap::new();
        for point in 0..points {
            let view = recording.view(part, edge(point)..edge(point + 1));
            let extremes = (kind == Kind::Load && step > 1)
                .then(|| extremes(recording, part, edge(point)..edge(point + 1)));
            let mut values = figures(kind, &view);
            if is_halted && kind == Kind::Link {
                exclude_open_attempts(&mut values, &view);
            }
            for (index, (name, value)) in
                values.into_iter().chain(extremes.into_iter().flatten()).enumerate()
            {
                columns.entry(name).or_default();
                columns[index].push(rounded(value));
            }
        }
        columns.retain(|name, column| is_worth_keeping(name, column.iter()));
        let columns = columns.into_iter().map(|(name, column)| (name.to_owned(), column)).collect();
        (part.to_owned(), PartSeries { kind, columns })
    };
    Series {
        start: 0.0,
        step: step as f64,
        points,
        parts: parts.into_iter().map(part_series).collect(),
    }
}

/// An attempt that was open when the run halted has not failed. If most were, the ratios are unknown.
fn exclude_open_attempts(values: &mut [(&str, Option<f64>)], view: &View<'_>) {
    let finished_count = view.sum_outcomes();
    let is_known = 2.0 * finished_count >= view.attempts();
    for (name, value) in values {
        match *name {
            "success_rate" | "amplification" if !is_known => *value = None,
            "success_rate" => *value = Some(view.successes() / finished_count),
            _ => {}
        }
    }
}

/// A column that is all zero says nothing, unless zero is the news.
pub fn is_worth_keeping<'a>(name: &str, column: impl Iterator<Item = &'a Option<f32>>) -> bool {
    column.flatten().any(|value| *value != 0.0 || ["release", "success_rate"].contains(&name))
}

/// A load's busiest second and its worst, which the average of a long point would hide.
fn extremes(
    recording: &Recording,
    load: &str,
    span: Range<Time>,
) -> [(&'static str, Option<f64>); 2] {
    let starts =
        (span.start.secs() as i64..).map(Time::from_secs).take_while(|start| *start < span.end);
    let seconds: Vec<_> = starts
        .map(|start| recording.view(load, start..span.end.min(start + Duration::from_secs(1))))
        .collect();
    [
        ("rate_max", seconds.iter().filter_map(|view| view.metric("rate")).reduce(f64::max)),
        (
            "goodput_min",
            seconds
                .iter()
                .map(|view| view.count_successful_completions() / view.seconds())
                .reduce(f64::min),
        ),
    ]
}

/// Queues and latency are peaks, not averages, so that thinning hides nothing.
pub fn figures(kind: Kind, view: &View<'_>) -> Vec<(&'static str, Option<f64>)> {
    let metrics = |names: &[&'static str]| {
        names.iter().map(|&name| (name, view.metric(name))).collect::<Vec<_>>()
    };
    let release = || {
        ("release", Some(1.0 - view.average(Level::Withheld) / view.average(Level::Controllers)))
    };
    match kind {
        Kind::Load => {
            let latency = view.histogram(Timing::RESPONSES);
            let outcome = |outcome: Outcome| {
                (outcome.name(), Some(view.count_completions(outcome) / view.seconds()))
            };
            let latency = [
                ("p50", latency.quantile(0.5)),
                ("p99", latency.quantile(0.99)),
                ("max", latency.max()),
            ];
            metrics(&["rate"]).into_iter().chain(Outcome::ALL.map(outcome)).chain(latency).collect()
        }
        Kind::Service => metrics(&[
            "rate",
            "utilization",
            "in_system",
            "queue_max",
            "wait",
            "rejected_rate",
            "wasted",
        ]),
        Kind::Link => {
            let refused = view.sum(Count::Refused) / view.sum(Count::Calls);
            let more = [("refused_rate", Some(refused)), release()];
            metrics(&["rate", "success_rate", "amplification", "hit_rate", "open_connections"])
                .into_iter()
                .chain(more)
                .collect()
        }
        Kind::Guard => vec![release()],
        Kind::Queue => metrics(&["published", "processed", "dead", "lag_max"]),
        Kind::Probe => metrics(&["value", "max"]),
        Kind::Fault => Vec::new(),
    }
}

/// Three or four significant digits.
pub fn rounded(value: Option<f64>) -> Option<f32> {
    let value = value.filter(|value| value.is_finite())?;
    let mut scale = 1.0;
    while value != 0.0 && (value * scale).abs() < 300.0 && scale < 1e9 {
        scale *= 10.0;
    }
    Some(((value * scale).round() / scale) as f32)
}
