//! What is kept about one part: sparse columns with a cell for each slot of the timeline.

use tipover_vocab::Outcome;

use crate::{Histogram, Kind};

/// Something that is added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Ok,
    Degraded,
    Timeout,
    Error,
    Busy,
    Limited,
    Invalid,
    Wrong,
    /// A load's requests, a service's arrivals, a link's attempts, a fault's hits.
    Started,
    /// A load's malformed requests; a queue's deaths and parkings of malformed messages.
    Malformed,
    /// Calls made on a link.
    Calls,
    /// Calls that sent at least one attempt.
    CallsSent,
    /// Attempts, counted where their call started.
    CallAttempts,
    /// Requests that entered a link's caller, where it is real and its calls cannot be seen.
    Entered,
    /// Turned away by a policy.
    Refused,
    /// Turned away for want of room in the queue, or after waiting there too long.
    Overflowed,
    /// Requests that a worker finished.
    Served,
    WorkSeconds,
    WastedSeconds,
    /// Requests that left the queue or skipped it, and how long they waited in all.
    Waits,
    WaitSeconds,
    /// A TCP link's new connections, and its bytes to the callee and from it.
    Connections,
    BytesSent,
    BytesReceived,
    /// How long a link's proxy refused or dropped connections, and so could not count attempts.
    UnreachableSeconds,
    CacheLookups,
    CacheHits,
    /// A queue's messages. Those that were processed count as `Served`.
    Published,
    Duplicates,
    Audited,
    Dead,
    Redriven,
    Parked,
    Trips,
    Flaps,
    Swing,
    /// Every fall in a controller's release, and every failed probe.
    Setbacks,
}

impl Count {
    pub(crate) fn is_outcome(self) -> bool {
        self as usize <= Count::Wrong as usize
    }
}

impl From<Outcome> for Count {
    #[inline]
    fn from(outcome: Outcome) -> Count {
        use Count::*;
        [Ok, Degraded, Timeout, Error, Busy, Limited, Invalid, Wrong][outcome as usize]
    }
}

/// Something that stands at a value for a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Requests that hold a worker; a closed loop's users that wait for a response.
    Working,
    Queue,
    /// A service's workers; a closed loop's users.
    Workers,
    /// What a probe reads, how many messages a queue has lost, or a TCP link's open connections.
    Value,
    /// How many controllers there are, how many let nothing through, and what they hold back in all.
    Controllers,
    Open,
    Withheld,
}

/// A kind of duration whose distribution is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Latency of well-formed requests that ended `ok`.
    Ok,
    /// Latency of other successes.
    Degraded,
    Failed,
    FirstByte,
    Wait,
}

impl Timing {
    /// The latency of every request, however it ended.
    pub const RESPONSES: &[Timing] = &[Timing::Ok, Timing::Degraded, Timing::Failed];
    pub const SUCCESSES: &[Timing] = &[Timing::Ok, Timing::Degraded];
}

pub(crate) const COUNTS: usize = Count::Setbacks as usize + 1;
pub(crate) const LEVELS: usize = Level::Withheld as usize + 1;
const TIMINGS: usize = Timing::Wait as usize + 1;

/// Grows only as far as it is written, so an unused one costs nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Column<T>(Vec<T>);

impl<T: Default> Column<T> {
    #[inline]
    pub fn cell(&mut self, index: usize) -> &mut T {
        if index >= self.0.len() {
            self.grow(index);
        }
        &mut self.0[index]
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        self.0.resize_with(index + 1, T::default);
    }

    pub fn cells(&self, range: std::ops::Range<usize>) -> &[T] {
        &self.0[range.start.min(self.0.len())..range.end.min(self.0.len())]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub kind: Kind,
    pub counts: [Column<f64>; COUNTS],
    /// Each level's integral over the slot, in nanoseconds.
    pub areas: [Column<f64>; LEVELS],
    pub peaks: [Column<f64>; LEVELS],
    /// By slot for a load, whose every second is judged; otherwise by stretch.
    pub timings: [Column<Histogram>; TIMINGS],
    /// Outcomes by the slot in which they completed. `counts` has them by start time.
    pub completions: [Column<f64>; Outcome::ALL.len()],
    /// The entries of requests that started before the first fault and were written after it began.
    /// Every window but `before` includes them.
    pub overlapping: Option<Box<Track>>,
    /// For a real caller's link: `Started` and `Entered` until the first fault.
    pub baseline_calls: BaselineCalls,
}

/// The attempts on a real caller's link, and the caller's inbound requests, before the first fault.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BaselineCalls {
    with_warmup: [f64; 2],
    without_warmup: [f64; 2],
}

impl BaselineCalls {
    /// With fewer inbound requests than this after the warm-up, those in the warm-up count too.
    const MIN_INBOUND_COUNT: f64 = 50.0;

    pub fn add(&mut self, is_inbound: bool, is_warmup: bool) {
        self.with_warmup[usize::from(is_inbound)] += 1.0;
        if !is_warmup {
            self.without_warmup[usize::from(is_inbound)] += 1.0;
        }
    }

    /// Attempts per inbound request; 1 if there were none.
    pub fn get_fan_out(&self) -> f64 {
        let needs_warmup = self.without_warmup[1] < BaselineCalls::MIN_INBOUND_COUNT;
        let [attempt_count, inbound_count] =
            if needs_warmup { self.with_warmup } else { self.without_warmup };
        if attempt_count > 0.0 && inbound_count > 0.0 { attempt_count / inbound_count } else { 1.0 }
    }
}

impl Track {
    pub fn new(kind: Kind) -> Track {
        Track {
            kind,
            counts: std::array::from_fn(|_| Column::default()),
            areas: Default::default(),
            peaks: Default::default(),
            timings: Default::default(),
            completions: Default::default(),
            overlapping: None,
            baseline_calls: BaselineCalls::default(),
        }
    }

    #[inline]
    pub fn select_mut(&mut self, overlaps_fault: bool) -> &mut Track {
        if overlaps_fault { self.get_overlapping_mut() } else { self }
    }

    #[cold]
    fn get_overlapping_mut(&mut self) -> &mut Track {
        let kind = self.kind;
        self.overlapping.get_or_insert_with(|| Box::new(Track::new(kind)))
    }

    pub fn clear(&mut self, slot: usize) {
        let numbers = self.counts.iter_mut().chain(&mut self.areas).chain(&mut self.peaks);
        numbers.filter_map(|column| column.0.get_mut(slot)).for_each(|cell| *cell = 0.0);
        let histograms = self.timings.iter_mut().filter_map(|column| column.0.get_mut(slot));
        histograms.for_each(|cell| *cell = Histogram::default());
    }
}
