//! Turns scraped samples into the metrics of a service, a link, a guard or a probe.

use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::Time;
use tipover_metrics::exposition::{COUNTERS, GAUGES, PREFIX, WAITS_BY_LENGTH};
use tipover_metrics::{Count, Level, Meter, Release, Timing};
use tipover_scenarios::{Probe, ReadAs};

use super::exposition::{Sample, SeriesId};

/// The last value of each counter. Each can restart by itself, so increases are taken before any sum.
#[derive(Default)]
struct Counters(IndexMap<SeriesId, f64>);

impl Counters {
    /// A new series, and one that fell, have started from zero.
    fn take_increase(&mut self, sample: &Sample) -> f64 {
        let previous = self.0.insert(sample.series.clone(), sample.value).unwrap_or(0.0);
        if sample.value >= previous { sample.value - previous } else { sample.value }
    }
}

/// A component that reports itself through the `tipover_` series.
pub struct Subject {
    meter: Rc<Meter>,
    release: Option<Release>,
    counters: Counters,
    pub is_reported: bool,
}

impl Subject {
    pub fn new(meter: Rc<Meter>) -> Subject {
        Subject { meter, release: None, counters: Counters::default(), is_reported: false }
    }

    /// Increases are recorded at `counted_at`. The first scrape has none, as its counts precede the run.
    pub fn record_samples<'a>(
        &mut self,
        samples: impl Iterator<Item = &'a Sample>,
        counted_at: Option<Time>,
        now: Time,
    ) {
        let (mut trips, mut falls) = (0.0, 0.0);
        let mut gauge_sums: IndexMap<usize, f64> = IndexMap::new();
        for sample in samples {
            let Some(name) = sample.series.name.strip_prefix(PREFIX) else { continue };
            self.is_reported = true;
            if let Some(index) = GAUGES.iter().position(|(gauge, ..)| *gauge == name) {
                *gauge_sums.entry(index).or_default() += sample.value;
                continue;
            }
            // A counter's `_created` series has another name, and so matches nothing below.
            let name = name.trim_end_matches("_total");
            let increase = self.counters.take_increase(sample);
            let Some(time) = counted_at.filter(|_| increase > 0.0) else { continue };
            match COUNTERS.iter().find(|(counter, ..)| *counter == name) {
                Some((_, Count::Trips, _)) => trips += increase,
                Some((_, Count::Swing, _)) => falls += increase,
                Some((_, count, _)) => self.meter.add(*count, time, increase),
                None if name == WAITS_BY_LENGTH => {
                    let seconds = sample
                        .series
                        .labels
                        .get("seconds")
                        .and_then(|seconds| seconds.parse().ok());
                    if let Some(length) =
                        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                    {
                        self.meter.time_many(Timing::Wait, time, length, increase as u32);
                    }
                }
                None => {}
            }
        }
        for (index, sum) in gauge_sums {
            self.meter.set(GAUGES[index].1, now, sum);
        }
        // The service does not know when faults begin, so flaps and swing are derived here.
        let release = self.release.get_or_insert_with(|| Release::reported(self.meter.clone()));
        let time = counted_at.unwrap_or(now);
        let depth = if trips > 0.0 { (falls / trips).min(1.0) } else { 0.0 };
        for _ in 0..trips.min(1e4) as u32 {
            release.fall(time, depth, true);
        }
        release.fall(time, falls - depth * trips, false);
    }
}

pub struct ProbeReader {
    pub probe: Probe,
    meter: Rc<Meter>,
    counters: Counters,
    has_matched: bool,
}

impl ProbeReader {
    pub fn new(probe: Probe, meter: Rc<Meter>) -> ProbeReader {
        ProbeReader { probe, meter, counters: Counters::default(), has_matched: false }
    }

    /// A probe has no samples until a series matches, so that a misspelt name or label fails.
    pub fn record_samples(&mut self, samples: &[Sample], previous_scrape: Option<Time>, now: Time) {
        let is_selected = |sample: &&Sample| {
            let SeriesId { name, labels } = &sample.series;
            // To Prometheus, an empty label and a missing one are the same.
            *name == self.probe.series
                && self.probe.labels.iter().all(|(label, value)| {
                    labels.get(label).map_or("", String::as_str) == value.text()
                })
        };
        let selected: Vec<&Sample> = samples.iter().filter(is_selected).collect();
        self.has_matched |= !selected.is_empty();
        if !self.has_matched {
            return;
        }
        match self.probe.read_as {
            ReadAs::Value => {
                self.meter.set(Level::Value, now, selected.iter().map(|sample| sample.value).sum())
            }
            ReadAs::Rate => {
                let increase: f64 =
                    selected.iter().map(|sample| self.counters.take_increase(sample)).sum();
                let Some(start) = previous_scrape else { return };
                self.meter.set(Level::Value, start, increase / (now - start).as_secs_f64());
            }
        }
        self.meter.count(Count::Started, now);
    }
}
