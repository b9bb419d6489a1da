//! The last minutes of a day, second by second. Here a request counts in the second in which it ended.

use std::collections::VecDeque;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::now;
use tipover_metrics::{Kind, Recent};
use tipover_reports::{PartSeries, Series};
use tipover_topology::Topology;

use crate::series::{figures, is_worth_keeping, rounded};

const SECONDS: usize = 240;

/// One second of each part.
pub type Second = Vec<(String, Kind, Vec<(&'static str, Option<f64>)>)>;

/// Reads each second off a running topology.
#[derive(Default)]
pub struct Gauges(IndexMap<String, (Kind, Recent)>);

impl Gauges {
    /// Starts to watch any part that is new.
    pub fn fit(&mut self, topology: &Topology) {
        for (name, meter) in
            topology.meters().into_iter().filter(|(_, meter)| meter.kind() != Kind::Fault)
        {
            self.0.entry(name).or_insert_with(|| (meter.kind(), meter.recent(1, now())));
        }
    }

    pub fn slowest_success(&self, of: Kind) -> Duration {
        let slowest = self
            .0
            .values()
            .filter(|(kind, _)| *kind == of)
            .filter_map(|(_, recent)| recent.slowest_success());
        slowest.max().unwrap_or_default()
    }

    pub fn read(&self) -> Second {
        let read = |(name, (kind, recent)): (&String, &(Kind, Recent))| {
            recent.turn(now());
            (name.clone(), *kind, recent.with_view(|view| figures(*kind, view)))
        };
        self.0.iter().map(read).collect()
    }
}

type Columns = IndexMap<&'static str, VecDeque<Option<f32>>>;

#[derive(Default)]
pub struct Window {
    /// How many seconds there have been in all.
    pub seconds: usize,
    parts: IndexMap<String, (Kind, Columns)>,
}

impl Window {
    /// Makes the parts known before they have any figures.
    pub fn introduce(&mut self, gauges: &Gauges) {
        gauges.0.iter().for_each(|(name, (kind, _))| {
            _ = self.parts.entry(name.clone()).or_insert((*kind, Columns::new()))
        });
    }

    pub fn push(&mut self, second: Second) {
        let held = self.seconds.min(SECONDS);
        for (part, kind, figures) in second {
            let (_, columns) = self.parts.entry(part).or_insert((kind, Columns::new()));
            for (name, value) in figures {
                let column = columns.entry(name).or_insert_with(|| vec![None; held].into());
                column.drain(..usize::from(held == SECONDS));
                column.push_back(rounded(value));
            }
        }
        self.seconds += 1;
    }

    pub fn start(&self) -> f64 {
        self.seconds.saturating_sub(SECONDS) as f64
    }

    pub fn series(&self) -> Series {
        let part = |(name, (kind, columns)): (&String, &(Kind, Columns))| {
            let kept =
                columns.iter().filter(|(name, column)| is_worth_keeping(name, column.iter()));
            let columns =
                kept.map(|(name, column)| (name.to_string(), column.iter().copied().collect()));
            (name.clone(), PartSeries { kind: *kind, columns: columns.collect() })
        };
        Series {
            start: self.start(),
            step: 1.0,
            points: self.seconds.min(SECONDS),
            parts: self.parts.iter().map(part).collect(),
        }
    }
}
