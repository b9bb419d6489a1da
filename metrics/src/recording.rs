//! The reading side of a recording.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::Time;
use tipover_vocab::Outcome;

use crate::track::{Column, Track};
use crate::{Count, Histogram, Kind, Level, Metric, Timeline, Timing, Window};

/// All that the parts of a finished run recorded.
#[derive(Debug)]
pub struct Recording {
    timeline: Arc<Timeline>,
    tracks: IndexMap<String, Track>,
}

impl Recording {
    pub(crate) fn new(timeline: Arc<Timeline>, tracks: IndexMap<String, Track>) -> Recording {
        Recording { timeline, tracks }
    }

    /// The names of the parts of one kind.
    pub fn parts(&self, kind: Kind) -> impl Iterator<Item = &str> {
        let of_kind = self.tracks.iter().filter(move |(_, track)| track.kind == kind);
        of_kind.map(|(name, _)| name.as_str())
    }

    /// One part in one window, whose edges move up to the next cut of the timeline.
    ///
    /// # Panics
    ///
    /// If the run had no such part.
    pub fn view(&self, part: &str, window: impl Into<Window>) -> View<'_> {
        let snap =
            |span: &Range<Time>| self.timeline.snap(span.start)..self.timeline.snap(span.end);
        let requested = window.into();
        let window: Window = requested.spans().iter().map(snap).collect();
        View {
            track: &self.tracks[part],
            excludes_overlapping: requested.excludes_overlapping,
            timeline: Some(&self.timeline),
            slots: window.spans().iter().map(|span| self.timeline.slots_in(span)).collect(),
            seconds: window.seconds(),
        }
    }
}

/// What one part recorded within one window.
pub struct View<'a> {
    track: &'a Track,
    excludes_overlapping: bool,
    /// There is none for the recent past, in which all belongs where it ended.
    timeline: Option<&'a Timeline>,
    slots: Vec<Range<usize>>,
    seconds: f64,
}

impl<'a> View<'a> {
    pub(crate) fn of_ring(track: &'a Track, slots: Vec<Range<usize>>, seconds: f64) -> View<'a> {
        View { track, excludes_overlapping: false, timeline: None, slots, seconds }
    }

    /// How many requests or attempts its shares are of.
    pub fn attempts(&self) -> f64 {
        if self.timeline.is_some() { self.count_requests() } else { self.sum_outcomes() }
    }

    /// The requests that started in the window, without any that it excludes.
    pub(crate) fn count_requests(&self) -> f64 {
        if self.excludes_overlapping { self.sum_outcomes() } else { self.sum(Count::Started) }
    }

    /// The requests that started in the window and have ended.
    pub fn sum_outcomes(&self) -> f64 {
        Outcome::ALL.into_iter().map(|outcome| self.sum(outcome.into())).sum()
    }

    /// The requests that completed in the window with `outcome`, whenever they started.
    pub fn count_completions(&self, outcome: Outcome) -> f64 {
        match self.timeline {
            Some(_) => self
                .cells(&self.track.completions[outcome as usize])
                .fold(0.0, |sum, cell| sum + cell),
            None => self.sum(outcome.into()),
        }
    }

    pub fn count_successful_completions(&self) -> f64 {
        self.count_completions(Outcome::Ok) + self.count_completions(Outcome::Degraded)
    }

    pub(crate) fn get_baseline_fan_out(&self) -> f64 {
        self.track.baseline_calls.get_fan_out()
    }

    fn iter_tracks(&self) -> impl Iterator<Item = &'a Track> + use<'a> {
        let overlapping = self.track.overlapping.as_deref().filter(|_| !self.excludes_overlapping);
        [self.track].into_iter().chain(overlapping)
    }

    /// The metric called `name`, if this kind of part has it and there were samples.
    pub fn metric(&self, name: &str) -> Option<f64> {
        Metric::find(self.track.kind, name)?.read(self)
    }

    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    pub fn sum(&self, count: Count) -> f64 {
        let cells = self.iter_tracks().flat_map(|track| self.cells(&track.counts[count as usize]));
        cells.fold(0.0, |sum, cell| sum + cell)
    }

    pub fn successes(&self) -> f64 {
        self.sum(Count::Ok) + self.sum(Count::Degraded)
    }

    /// A level's average over time.
    pub fn average(&self, level: Level) -> f64 {
        let area = self.cells(&self.track.areas[level as usize]).fold(0.0, |sum, cell| sum + cell);
        if area == 0.0 { 0.0 } else { area / 1e9 / self.seconds }
    }

    pub fn peak(&self, level: Level) -> f64 {
        self.cells(&self.track.peaks[level as usize]).fold(0.0, f64::max)
    }

    /// The merged distribution of these timings. Except for loads, it covers whole stretches
    /// between the edges that the timeline was given.
    pub fn histogram(&self, timings: &[Timing]) -> Histogram {
        let mut merged = Histogram::default();
        timings
            .iter()
            .flat_map(|&timing| self.histograms(timing))
            .for_each(|cell| merged.merge(cell));
        merged
    }

    /// How many of these timings were no longer than `limit`, give or take 1% of it.
    pub fn count_within(&self, timing: Timing, limit: Duration) -> u64 {
        self.histograms(timing).map(|cell| cell.count_within(limit)).sum()
    }

    fn histograms(&self, timing: Timing) -> impl Iterator<Item = &Histogram> {
        self.slots.iter().filter(|slots| !slots.is_empty()).flat_map(move |slots| {
            let indices = match self.timeline {
                Some(timeline) if self.track.kind != Kind::Load => {
                    timeline.stretch_of(slots.start)..timeline.stretch_of(slots.end - 1) + 1
                }
                _ => slots.clone(),
            };
            self.iter_tracks()
                .flat_map(move |track| track.timings[timing as usize].cells(indices.clone()))
        })
    }

    fn cells(&self, column: &Column<f64>) -> impl Iterator<Item = f64> {
        self.slots.iter().flat_map(|slots| column.cells(slots.clone())).copied()
    }
}
