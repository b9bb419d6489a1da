use std::ops::Range;

use tipover_clock::Time;

/// The slots into which a run's time is cut for recording.
///
/// Every window that will be read starts and ends at a cut, so its figures are exact. Slot 0 is
/// all time before the first cut, and the last slot is all time after the last.
#[derive(Debug)]
pub struct Timeline {
    cuts: Vec<Time>,
    /// For each slot, which stretch between two window edges it lies in.
    stretches: Vec<u32>,
}

impl Timeline {
    /// Cuts at the `edges` of windows and, more finely, at `ticks`.
    pub fn new(
        edges: impl IntoIterator<Item = Time>,
        ticks: impl IntoIterator<Item = Time>,
    ) -> Self {
        let mut edges: Vec<Time> = edges.into_iter().collect();
        edges.sort();
        edges.dedup();
        let mut cuts: Vec<Time> = edges.iter().copied().chain(ticks).collect();
        cuts.sort();
        cuts.dedup();
        let stretch_from = |&cut: &Time| edges.partition_point(|&edge| edge <= cut) as u32;
        let stretches = [0].into_iter().chain(cuts.iter().map(stretch_from)).collect();
        Timeline { cuts, stretches }
    }

    /// The slots and stretches before the new edge keep their numbers.
    pub(crate) fn with_edge(&self, edge: Time) -> Timeline {
        let starts_stretch =
            |(slot, _): &(usize, &Time)| self.stretches[slot + 1] != self.stretches[*slot];
        let edges = self.cuts.iter().enumerate().filter(starts_stretch).map(|(_, cut)| *cut);
        Timeline::new(edges.chain([edge]), self.cuts.iter().copied())
    }

    pub(crate) fn slot_at(&self, time: Time) -> usize {
        self.cuts.partition_point(|&cut| cut <= time)
    }

    #[inline]
    pub(crate) fn span_of(&self, slot: usize) -> Range<Time> {
        let start = slot.checked_sub(1).map_or(Time::from_nanos(i64::MIN), |cut| self.cuts[cut]);
        start..self.cuts.get(slot).copied().unwrap_or(Time::NEVER)
    }

    #[inline]
    pub(crate) fn stretch_of(&self, slot: usize) -> usize {
        self.stretches[slot] as usize
    }

    /// The slots that start within `span`.
    pub(crate) fn slots_in(&self, span: &Range<Time>) -> Range<usize> {
        let first_from = |time| self.cuts.partition_point(|&cut| cut < time) + 1;
        first_from(span.start)..first_from(span.end)
    }

    /// The first cut at or after `time`, or the last cut.
    pub(crate) fn snap(&self, time: Time) -> Time {
        let next = self.cuts.partition_point(|&cut| cut < time);
        self.cuts.get(next).or(self.cuts.last()).copied().unwrap_or(time)
    }
}
