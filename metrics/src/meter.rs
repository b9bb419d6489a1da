//! The writing side of a recording.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::Time;
use tipover_vocab::Outcome;

use crate::recent::Ring;
use crate::track::{LEVELS, Track};
use crate::{Count, Histogram, Kind, Level, Recent, Recording, Timeline, Timing};

/// Hands out a run's meters, and gathers them at its end.
pub struct Recorder {
    timeline: RefCell<Arc<Timeline>>,
    meters: RefCell<IndexMap<String, Rc<Meter>>>,
    faults_begun: Rc<Cell<u32>>,
    first_fault_start: Cell<Time>,
}

impl Recorder {
    pub fn new(timeline: Timeline) -> Recorder {
        let (meters, faults_begun) = Default::default();
        let timeline = RefCell::new(Arc::new(timeline));
        Recorder { timeline, meters, faults_begun, first_fault_start: Cell::new(Time::NEVER) }
    }

    /// Tells controllers' meters that their next trip has a new cause. The first call ends `before`.
    pub fn fault_began(&self, now: Time) {
        self.faults_begun.update(|count| count + 1);
        if self.first_fault_start.get() == Time::NEVER {
            self.first_fault_start.set(now);
            for meter in self.meters.borrow().values() {
                meter.0.borrow_mut().first_fault_start = now;
            }
        }
    }

    /// [`Time::NEVER`] until a fault has begun.
    pub fn get_first_fault_start(&self) -> Time {
        self.first_fault_start.get()
    }

    /// The meter of the part called `name`.
    pub fn meter(&self, name: &str, kind: Kind) -> Rc<Meter> {
        let new = || {
            Rc::new(Meter(RefCell::new(Writer {
                track: Track::new(kind),
                timeline: self.timeline.borrow().clone(),
                slot: 0,
                span: self.timeline.borrow().span_of(0),
                gauges: [Gauge::default(); LEVELS],
                faults_begun: self.faults_begun.clone(),
                first_fault_start: self.first_fault_start.get(),
                taps: Vec::new(),
            })))
        };
        self.meters.borrow_mut().entry(name.to_owned()).or_insert_with(new).clone()
    }

    pub fn meters(&self) -> IndexMap<String, Rc<Meter>> {
        self.meters.borrow().clone()
    }

    /// The meter of a part that already has one.
    pub fn find(&self, name: &str) -> Option<Rc<Meter>> {
        self.meters.borrow().get(name).cloned()
    }

    /// Lets a window start or end at this instant. What has been written since it, which should be
    /// next to nothing, counts as before it.
    pub fn add_edge(&self, edge: Time) {
        let timeline = Arc::new(self.timeline.borrow().with_edge(edge));
        for meter in self.meters.borrow().values() {
            let writer = &mut *meter.0.borrow_mut();
            (writer.timeline, writer.slot, writer.span) =
                (timeline.clone(), 0, timeline.span_of(0));
        }
        self.timeline.replace(timeline);
    }

    /// Takes all that was recorded, with levels standing until `end`.
    pub fn finish(&self, end: Time) -> Recording {
        self.gather(end, |track| std::mem::replace(track, Track::new(track.kind)))
    }

    /// Copies all that has been recorded so far.
    pub fn snapshot(&self, now: Time) -> Recording {
        self.gather(now, |track| track.clone())
    }

    fn gather(&self, end: Time, take: impl Fn(&mut Track) -> Track) -> Recording {
        let tracks = self.meters().into_iter().map(|(name, meter)| {
            let mut writer = meter.0.borrow_mut();
            for level in 0..LEVELS {
                writer.settle(level, end);
            }
            (name, take(&mut writer.track))
        });
        Recording::new(self.timeline.borrow().clone(), tracks.collect())
    }
}

/// Records what one part does. Each entry names the instant that it belongs to.
pub struct Meter(RefCell<Writer>);

impl Meter {
    #[inline]
    pub fn count(&self, count: Count, at: Time) {
        self.add(count, at, 1.0);
    }

    #[inline]
    pub fn add(&self, count: Count, at: Time, amount: f64) {
        self.0.borrow_mut().add_to_counter(count, at, amount, false);
    }

    /// Counts an event that happens `now` in the slot of the call that began at `start`.
    #[inline]
    pub fn count_for_call(&self, count: Count, start: Time, now: Time) {
        let mut writer = self.0.borrow_mut();
        let overlaps_fault = writer.overlaps_first_fault(start, now);
        writer.add_to_counter(count, start, 1.0, overlaps_fault);
    }

    /// Counts `Started` or `Entered` on a real caller's link, whose retries a proxy cannot identify.
    /// Their ratio before the first fault is the caller's fan-out.
    pub fn count_proxied_call(&self, count: Count, at: Time) {
        self.count(count, at);
        let mut writer = self.0.borrow_mut();
        if at < writer.first_fault_start {
            writer.track.baseline_calls.add(count == Count::Entered, at < Time::ZERO);
            let calls = writer.track.baseline_calls;
            writer.tell_taps(|ring| ring.set_baseline_calls(calls));
        }
    }

    #[inline]
    pub fn time(&self, timing: Timing, at: Time, duration: Duration) {
        self.time_many(timing, at, duration, 1);
    }

    #[inline]
    pub fn time_many(&self, timing: Timing, at: Time, duration: Duration, times: u32) {
        self.0.borrow_mut().record_duration(timing, at, duration, times, false);
    }

    /// Records the outcome and latency of a request that began `at`.
    #[inline]
    pub fn ended(&self, at: Time, outcome: Outcome, latency: Duration, malformed: bool) {
        let mut writer = self.0.borrow_mut();
        let end = at + latency;
        let overlaps_fault = writer.overlaps_first_fault(at, end);
        let timing = match outcome {
            Outcome::Ok if !malformed => Timing::Ok,
            Outcome::Ok | Outcome::Degraded => Timing::Degraded,
            _ => Timing::Failed,
        };
        writer.add_to_counter(outcome.into(), at, 1.0, overlaps_fault);
        writer.record_duration(timing, at, latency, 1, overlaps_fault);
        let slot = writer.slot_at(end);
        *writer.track.completions[outcome as usize].cell(slot) += 1.0;
    }

    pub fn kind(&self) -> Kind {
        self.0.borrow().track.kind
    }

    pub(crate) fn faults_begun(&self) -> u32 {
        self.0.borrow().faults_begun.get()
    }

    /// Moves a level by `change` from `now` on.
    #[inline]
    pub fn shift(&self, level: Level, now: Time, change: f64) {
        let mut writer = self.0.borrow_mut();
        writer.settle(level as usize, now);
        writer.gauges[level as usize].value += change;
        writer.tell_taps(|ring| ring.shift(level as usize, now, change));
    }

    pub fn level(&self, level: Level) -> f64 {
        self.0.borrow().gauges[level as usize].value
    }

    pub fn set(&self, level: Level, now: Time, value: f64) {
        self.shift(level, now, value - self.level(level));
    }

    /// All that it has counted so far.
    pub fn total(&self, count: Count) -> f64 {
        let writer = self.0.borrow();
        let tracks = [&writer.track].into_iter().chain(writer.track.overlapping.as_deref());
        let cells = tracks.flat_map(|track| track.counts[count as usize].cells(0..usize::MAX));
        cells.fold(0.0, |sum, cell| sum + cell)
    }

    /// All that it has timed so far.
    pub fn histogram(&self, timing: Timing) -> Histogram {
        let mut all = Histogram::default();
        self.0.borrow().track.timings[timing as usize]
            .cells(0..usize::MAX)
            .iter()
            .for_each(|cell| all.merge(cell));
        all
    }

    /// From now on, also keeps what happened in the last so many periods.
    pub fn recent(&self, periods: usize, now: Time) -> Recent {
        let ended: f64 = Outcome::ALL.into_iter().map(|outcome| self.total(outcome.into())).sum();
        let open = self.total(Count::Started) - ended;
        let mut writer = self.0.borrow_mut();
        let mut ring = Ring::new(
            writer.track.kind,
            periods,
            writer.gauges.map(|gauge| gauge.value),
            open,
            now,
        );
        ring.set_baseline_calls(writer.track.baseline_calls);
        writer.taps.retain(|tap| Rc::strong_count(&tap.0) > 1);
        writer.taps.push_mut(Recent(Rc::new(RefCell::new(ring)))).clone()
    }
}

#[derive(Clone, Copy, Default)]
struct Gauge {
    value: f64,
    since: Time,
}

struct Writer {
    track: Track,
    timeline: Arc<Timeline>,
    /// The slot last written and its span, since the next entry is nearly always in it or beside it.
    slot: usize,
    span: Range<Time>,
    gauges: [Gauge; LEVELS],
    taps: Vec<Recent>,
    first_fault_start: Time,
    faults_begun: Rc<Cell<u32>>,
}

impl Writer {
    #[inline]
    fn overlaps_first_fault(&self, start: Time, end: Time) -> bool {
        start < self.first_fault_start && self.first_fault_start <= end
    }

    #[inline]
    fn add_to_counter(&mut self, count: Count, at: Time, amount: f64, overlaps_fault: bool) {
        let slot = self.slot_at(at);
        *self.track.select_mut(overlaps_fault).counts[count as usize].cell(slot) += amount;
        self.tell_taps(|ring| ring.add(count, amount, tipover_clock::now()));
    }

    #[inline]
    fn record_duration(
        &mut self,
        timing: Timing,
        at: Time,
        duration: Duration,
        times: u32,
        overlaps_fault: bool,
    ) {
        let slot = self.slot_at(at);
        let index = match self.track.kind {
            Kind::Load => slot,
            _ => self.timeline.stretch_of(slot),
        };
        let timings = &mut self.track.select_mut(overlaps_fault).timings;
        timings[timing as usize].cell(index).record_many(duration, times);
        self.tell_taps(|ring| ring.time(timing, duration, times));
    }

    #[inline]
    fn tell_taps(&self, entry: impl Fn(&mut Ring)) {
        #[cold]
        fn tell(taps: &[Recent], entry: &dyn Fn(&mut Ring)) {
            taps.iter().for_each(|tap| entry(&mut tap.0.borrow_mut()));
        }
        if !self.taps.is_empty() {
            tell(&self.taps, &entry);
        }
    }

    #[inline]
    fn slot_at(&mut self, time: Time) -> usize {
        if !self.span.contains(&time) {
            self.seek(time);
        }
        self.slot
    }

    fn seek(&mut self, time: Time) {
        let beside = if time < self.span.start { self.slot - 1 } else { self.slot + 1 };
        let near = self.timeline.span_of(beside).contains(&time);
        self.slot = if near { beside } else { self.timeline.slot_at(time) };
        self.span = self.timeline.span_of(self.slot);
    }

    /// Books a level's value for the time since it last moved.
    #[inline]
    fn settle(&mut self, level: usize, now: Time) {
        let Gauge { value, mut since } = self.gauges[level];
        self.gauges[level].since = now;
        while value != 0.0 && since < now {
            let slot = self.slot_at(since);
            let until = now.min(self.span.end);
            *self.track.areas[level].cell(slot) += value * (until.nanos() - since.nanos()) as f64;
            let peak = self.track.peaks[level].cell(slot);
            *peak = peak.max(value);
            since = until;
        }
    }
}
