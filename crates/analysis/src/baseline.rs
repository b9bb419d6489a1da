//! How the system behaves with no fault, measured so that a few outliers do not set the standard.

use std::ops::Range;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::Time;
use tipover_metrics::{Count, Recording, Timing};
use tipover_scenarios::sample_size::MIN_BASELINE_REQUESTS;
use tipover_scenarios::{Phases, Scenario};
use tipover_vocab::Mode;

use crate::runs::RecordedRun;
use crate::statistics::{Proportion, get_median};

/// The latency that a busy host may add to a good request in a live run.
pub const LIVE_LATENCY_MARGIN: Duration = Duration::from_millis(50);
/// Several ends of a cold start are tried, so one must be more significant than a single test needs.
const COLD_START_Z: f64 = 4.0;
const SEGMENT_COUNT: u64 = 8;
/// The responses that the last segment needs to show the latency after a cold start.
const MIN_WARM_SAMPLE_SIZE: f64 = 10.0;

pub struct Baseline<'a> {
    pub scenario: &'a Scenario,
    pub recording: &'a Recording,
    pub mode: Mode,
    pub span: Range<Time>,
    /// Whether `span` is a whole run, and not only the time before a live run's first fault.
    pub is_whole_run: bool,
    /// `span` in up to eight parts. A cold start or a spike affects a minority of them.
    pub segments: Vec<Range<Time>>,
    /// Whether the worst segments count toward the variation that is normal.
    pub keeps_outliers: bool,
    /// By load: the highest latency of a good request.
    pub latency_limits: IndexMap<&'a str, Duration>,
}

impl<'a> Baseline<'a> {
    pub fn from_whole_run(run: RecordedRun<'a>, mode: Mode) -> Baseline<'a> {
        Baseline::new(run, mode, run.scenario.phases().whole(), true)
    }

    /// The time before the first fault, with the warm-up if that has too few requests.
    pub fn from_live_run(run: RecordedRun<'a>) -> Baseline<'a> {
        let Some(Range { start: fault_start, .. }) = run.scenario.phases().faults else {
            return Baseline::from_whole_run(run, Mode::Live);
        };
        let mut before = Baseline::new(run, Mode::Live, Time::ZERO..fault_start, false);
        if !before.has_enough_requests() {
            before = Baseline::new(
                run,
                Mode::Live,
                Time::ZERO - *run.scenario.warmup..fault_start,
                false,
            );
        }
        // The last requests were still open when the fault began, so the fault may have hit them.
        let start = before.span.start;
        let midpoint = start + (fault_start - start) / 2;
        // A cold start inflates the first half's latency, and the fault the second's.
        let latencies = run.scenario.load.keys().filter_map(|load| {
            let halves = [start..midpoint, midpoint..fault_start];
            halves.iter().filter_map(|half| before.get_latency(load, half, 0.99)).reduce(f64::min)
        });
        let end =
            Time::from_secs((fault_start.secs() - latencies.fold(0.0, f64::max)).floor() as i64);
        let unaffected = Baseline::new(run, Mode::Live, start..end.max(midpoint), false);
        let baseline = if unaffected.has_enough_requests() { unaffected } else { before };
        match baseline.find_cold_start_end().max(baseline.find_end_of_initial_failures()) {
            Some(warm_start) => {
                Baseline::new(run, Mode::Live, warm_start..baseline.span.end, false)
            }
            None => baseline,
        }
    }

    /// The end of the first segments, if most of their responses are too slow by the last segment's standard.
    fn find_cold_start_end(&self) -> Option<Time> {
        let (last, earlier) = self.segments.split_last()?;
        let loads = self
            .list_loads()
            .into_iter()
            .filter(|load| self.count_ok(&[load], last).good >= MIN_WARM_SAMPLE_SIZE);
        let ends = loads.filter_map(|load| {
            let limit =
                2.0 * self.get_latency(load, last, 0.99)? + self.get_latency_margin().as_secs_f64();
            // A closed loop sends nothing while all its users wait.
            let medians = earlier
                .iter()
                .filter_map(|span| Some((span.end, self.get_latency(load, span, 0.5)?)));
            medians.take_while(|(_, median)| *median > limit).last().map(|(end, _)| end)
        });
        ends.max()
    }

    /// The end of the first segments, if they have over twice the failures of the rest and that is no chance.
    fn find_end_of_initial_failures(&self) -> Option<Time> {
        let samples: Vec<_> =
            self.segments.iter().map(|span| self.count_ok(&self.list_loads(), span)).collect();
        let splits = (1..samples.len().saturating_sub(1)).filter_map(|index| {
            let [early, late]: [Proportion; 2] =
                [&samples[..index], &samples[index..]].map(|part| part.iter().copied().sum());
            let threshold = 1.0 - 2.0 * (1.0 - late.get_fraction()?);
            // A failure in the middle is a spike, and the time before it stays.
            let is_cold_start = samples[0].is_below(threshold)
                && early.is_below(threshold)
                && late.total >= MIN_BASELINE_REQUESTS;
            is_cold_start.then(|| (early.get_deficit_z(late), self.segments[index].start))
        });
        splits
            .filter(|(z, _)| *z >= COLD_START_Z)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, time)| time)
    }

    fn new(
        run: RecordedRun<'a>,
        mode: Mode,
        span: Range<Time>,
        is_whole_run: bool,
    ) -> Baseline<'a> {
        let RecordedRun { scenario, recording } = run;
        let mut baseline = Baseline {
            scenario,
            recording,
            mode,
            segments: split_into_segments(&span),
            span,
            is_whole_run,
            keeps_outliers: false,
            latency_limits: IndexMap::new(),
        };
        let latencies: Vec<_> =
            scenario.load.keys().map(|load| baseline.estimate_p99(load)).collect();
        let highest = latencies.iter().flatten().copied().reduce(f64::max);
        for (load, p99) in scenario.load.keys().zip(latencies) {
            let measured = p99
                .or(highest)
                .map(|p99| Duration::from_secs_f64(2.0 * p99) + baseline.get_latency_margin());
            let limit = scenario.healthy.latency.map(|latency| *latency).or(measured);
            baseline.latency_limits.insert(load, limit.unwrap_or(Duration::MAX));
        }
        baseline
    }

    pub fn get_latency_margin(&self) -> Duration {
        if self.mode == Mode::Live { LIVE_LATENCY_MARGIN } else { Duration::ZERO }
    }

    /// A `quantile` of the latency of the `ok` responses of `load`, in seconds.
    pub fn get_latency(&self, load: &str, span: &Range<Time>, quantile: f64) -> Option<f64> {
        self.recording.view(load, span.clone()).histogram(&[Timing::Ok]).quantile(quantile)
    }

    /// The 99th percentile of `load`, capped so that outliers can at most double it.
    fn estimate_p99(&self, load: &str) -> Option<f64> {
        let overall = self.get_latency(load, &self.span, 0.99)?;
        let typical =
            get_median(self.segments.iter().filter_map(|span| self.get_latency(load, span, 0.99)))?;
        // A rate curve may end at its peak. An exponential distribution's p99 is twice its p90.
        let last_segment = self.segments.last().filter(|_| self.mode == Mode::Sim);
        let final_p90 = last_segment.and_then(|span| self.get_latency(load, span, 0.9));
        Some(overall.min(2.0 * typical.max(final_p90.unwrap_or(0.0))))
    }

    pub fn list_loads(&self) -> Vec<&'a str> {
        self.scenario.load.keys().map(String::as_str).collect()
    }

    pub fn count_requests(&self) -> f64 {
        self.count_ok(&self.list_loads(), &self.span).total
    }

    pub fn has_enough_requests(&self) -> bool {
        self.is_whole_run || self.count_requests() >= MIN_BASELINE_REQUESTS
    }

    /// The quarters of `after`, or of `span` if that is not a whole run.
    pub fn get_quarters(&self) -> [Range<Time>; 4] {
        if self.is_whole_run {
            self.scenario.phases().quarters()
        } else {
            Phases::quarters_of(&self.span)
        }
    }

    /// The baseline's well-formed requests, and those that were `ok` at any latency.
    pub fn count_ok(&self, loads: &[&str], span: &Range<Time>) -> Proportion {
        loads.iter().map(|load| count_within(self.recording, load, span, Duration::MAX)).sum()
    }

    /// The well-formed requests in `recording`, and those that were `ok` within the latency limit.
    pub fn count_good(
        &self,
        recording: &Recording,
        loads: &[&str],
        span: &Range<Time>,
    ) -> Proportion {
        loads
            .iter()
            .map(|load| count_within(recording, load, span, self.latency_limits[load]))
            .sum()
    }

    /// Well-formed requests per second.
    pub fn get_rate(&self, loads: &[&str]) -> f64 {
        let span = if self.has_enough_requests() {
            self.span.clone()
        } else {
            self.scenario.phases().whole()
        };
        self.count_ok(loads, &span).total / get_seconds(&span)
    }

    /// Whether `span` has the same time in the baseline as in the run, under the same traffic.
    pub fn covers_same_time(&self, span: &Range<Time>) -> bool {
        self.is_whole_run && span.end <= self.span.end
    }
}

pub fn get_seconds(span: &Range<Time>) -> f64 {
    (span.end - span.start).as_secs_f64()
}

fn count_within(
    recording: &Recording,
    load: &str,
    span: &Range<Time>,
    limit: Duration,
) -> Proportion {
    let view = recording.view(load, span.clone());
    Proportion {
        total: view.sum(Count::Started) - view.sum(Count::Malformed),
        good: view.count_within(Timing::Ok, limit) as f64,
    }
}

/// Boundaries fall on whole seconds from the start, which is the resolution of a recording.
fn split_into_segments(span: &Range<Time>) -> Vec<Range<Time>> {
    let seconds = (span.end - span.start).as_secs();
    let count = seconds.clamp(1, SEGMENT_COUNT);
    let get_boundary = |index: u64| {
        if index == count {
            span.end
        } else {
            span.start + Duration::from_secs(seconds * index / count)
        }
    };
    (0..count).map(|index| get_boundary(index)..get_boundary(index + 1)).collect()
}
