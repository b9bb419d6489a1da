//! The verdict on one recording against one baseline. The first rule that matches wins.

use std::ops::Range;
use std::time::Duration;

use tipover_clock::Time;
use tipover_scenarios::Phases;
use tipover_scenarios::sample_size::{Shortfall, get_bin_width};
use tipover_vocab::Verdict;

use crate::backlog::Backlog;
use crate::baseline::{Baseline, get_seconds};
use crate::bins::BinSeries;
use crate::evidence::{BacklogTrend, Evidence, Symptom};
use crate::overload::find_overload;
use crate::progress::find_progress;
use crate::runs::RecordedRun;
use crate::signal::Signal;
use crate::statistics::{Proportion, SIGNIFICANT_Z};
use crate::{Recovery, live};

/// How much evidence a `healthy` verdict needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// In virtual time, where an extended run can resolve any doubt.
    Strict,
    Live,
    /// An extended run is long enough for chance episodes, so only lasting degradation counts.
    Extended,
}

#[derive(Clone, Debug)]
pub struct Classification {
    pub verdict: Verdict,
    pub evidence: Evidence,
    pub recovery: Option<Recovery>,
    /// The bad bins of all signals, in order of their start. `None` if the verdict needed no bins.
    pub bad_spans: Option<Vec<Range<Time>>>,
    /// Whether a signal that has no lower limit is degraded at the end. A baseline that fails in the
    /// same way would hide that.
    pub has_relative_failure: bool,
}

impl Classification {
    pub fn new(verdict: Verdict, evidence: Evidence) -> Classification {
        Classification {
            verdict,
            evidence,
            recovery: None,
            bad_spans: None,
            has_relative_failure: false,
        }
    }

    /// Replaces the recovery time of a `healthy` classification.
    pub fn with_recovery_time(mut self, time: Duration) -> Classification {
        self.recovery = self.recovery.map(|recovery| Recovery { time, ..recovery });
        if let Evidence::Healthy { recovery_time: Some(recovery_time), .. } = &mut self.evidence {
            *recovery_time = time;
        }
        self
    }

    /// Whether bins were tested, and none that ends after `time` is bad.
    pub fn is_good_after(&self, time: Time) -> bool {
        self.bad_spans.as_ref().is_some_and(|spans| spans.iter().all(|span| span.end <= time))
    }

    /// The first time from `start` on that is followed by `length` with no bad bin.
    pub fn find_first_recovery(&self, start: Time, length: Duration) -> Time {
        let mut time = start;
        for span in self.bad_spans.iter().flatten() {
            if span.start - time >= length {
                break;
            }
            time = time.max(span.end);
        }
        time
    }
}

pub struct Classifier<'a> {
    pub run: RecordedRun<'a>,
    pub baseline: &'a Baseline<'a>,
    pub strictness: Strictness,
    /// The bad bins that these stalls explain are left out.
    pub host_stalls: &'a [Range<Time>],
}

impl<'a> Classifier<'a> {
    pub fn new(
        run: RecordedRun<'a>,
        baseline: &'a Baseline<'a>,
        strictness: Strictness,
    ) -> Classifier<'a> {
        Classifier { run, baseline, strictness, host_stalls: &[] }
    }

    pub fn classify(&self) -> Classification {
        let baseline = self.baseline;
        let phases = self.run.scenario.phases();
        let rate = baseline.get_rate(&baseline.list_loads());
        let inconclusive = |evidence| Classification::new(Verdict::Inconclusive, evidence);
        if !baseline.has_enough_requests() && self.run.scenario.healthy.latency.is_none() {
            return inconclusive(Evidence::BaselineTooSmall {
                request_count: baseline.count_requests(),
            });
        }
        if let Some(overload) = find_overload(baseline) {
            return Classification::new(Verdict::Overloaded, Evidence::Overloaded(overload));
        }
        if rate == 0.0 {
            return inconclusive(Evidence::NoTraffic);
        }
        // `check` predicts the rate, and a random count may fall three standard errors short of that.
        let rate_error = (rate / get_seconds(&baseline.span)).sqrt();
        let shortfall = Shortfall::find(&phases, rate + SIGNIFICANT_Z * rate_error)
            .and_then(|_| Shortfall::find(&phases, rate));
        if let Some(shortfall) = shortfall {
            return inconclusive(Evidence::TooShort(shortfall));
        }
        let fault_lasts = phases.after().is_empty();
        // Under a lasting fault, the time before the last quarter adds samples to sparse signals.
        let span = if fault_lasts {
            phases.during().start.min(phases.end().start)..phases.end_of_run
        } else {
            phases.after()
        };
        let all_series = self.build_series(&span);
        let mut classification = if fault_lasts {
            self.classify_under_fault(&phases, &all_series)
        } else {
            self.classify_after_faults(&phases, &all_series)
        };
        let bad_bins = all_series.iter().flat_map(|series| &series.bins).filter(|bin| bin.is_bad);
        let bad_spans =
            classification.bad_spans.insert(bad_bins.map(|bin| bin.span.clone()).collect());
        bad_spans.sort_by_key(|span| span.start);
        classification.has_relative_failure = all_series.iter().any(|series| {
            series.signal.get_min_fraction(baseline) == 0.0 && self.is_degraded_at_end(series, 8)
        });
        classification
    }

    fn build_series(&self, span: &Range<Time>) -> Vec<BinSeries<'a>> {
        let build = |signal| {
            let mut series = BinSeries::new(signal, self.baseline, self.run.recording, span);
            series.bins.retain(|bin| !(bin.is_bad && live::explains_bin(self.host_stalls, bin)));
            series
        };
        // A link is expected to fail under a fault, and one that is no longer called has no end to test.
        let phases = self.run.scenario.phases();
        let is_judged = |signal: &Signal<'_>| {
            let end = phases.end();
            !signal.is_internal()
                || (phases.faults.is_some()
                    && !phases.after().is_empty()
                    && signal.measure(self.baseline, self.run.recording, &end, &end).total > 0.0)
        };
        Signal::list_all(self.baseline, span).into_iter().filter(is_judged).map(build).collect()
    }

    /// Whether `series` is degraded in its last `1 / divisor`.
    fn is_degraded_at_end(&self, series: &BinSeries<'_>, divisor: u32) -> bool {
        series.has_incomplete_recovery()
            || match self.strictness {
                Strictness::Extended => {
                    series.get_final_bad_fraction(divisor) > 0.5
                        || series.has_sustained_degradation(4)
                }
                _ => {
                    series.get_final_bad_fraction(divisor) > 0.0
                        || series.has_sustained_degradation(divisor)
                }
            }
    }

    fn get_symptom(&self, signal: &Signal<'_>, phases: &Phases) -> Symptom {
        signal.get_symptom(self.baseline, self.run.recording, &phases.end())
    }

    fn get_overall_symptom(&self, phases: &Phases) -> Symptom {
        self.get_symptom(&Signal::Responses(self.baseline.list_loads()), phases)
    }

    /// The symptom of the `degraded` series: of all their loads together, or else of the first.
    fn summarize_symptoms(&self, degraded: &[&BinSeries<'a>], phases: &Phases) -> Symptom {
        let mut loads = indexmap::IndexSet::new();
        for series in degraded {
            if let Signal::Responses(names) = &series.signal {
                loads.extend(names.iter().copied());
            }
        }
        let responses = (!loads.is_empty()).then(|| Signal::Responses(loads.into_iter().collect()));
        self.get_symptom(responses.as_ref().unwrap_or(&degraded[0].signal), phases)
    }

    fn classify_under_fault(
        &self,
        phases: &Phases,
        all_series: &[BinSeries<'a>],
    ) -> Classification {
        // The series may start before `end`, which is the part that must be good.
        let is_degraded = |series: &&BinSeries<'_>| {
            series.bins.iter().any(|bin| bin.is_bad && bin.span.end > phases.end().start)
                || self.is_degraded_at_end(series, 4)
        };
        let degraded: Vec<_> = all_series.iter().filter(is_degraded).collect();
        if !degraded.is_empty() {
            let symptom = self.summarize_symptoms(&degraded, phases);
            return Classification::new(
                Verdict::Inconclusive,
                Evidence::DegradedUnderFault(symptom),
            );
        }
        self.find_missing_evidence(phases, all_series).unwrap_or_else(|| Classification {
            recovery: Some(Recovery {
                time: Duration::ZERO,
                resolution: self.get_overall_bin_width(),
            }),
            ..Classification::new(
                Verdict::Healthy,
                Evidence::HealthyUnderFault(self.get_overall_symptom(phases)),
            )
        })
    }

    fn classify_after_faults(
        &self,
        phases: &Phases,
        all_series: &[BinSeries<'a>],
    ) -> Classification {
        // The system has no recoveries to relapse from while callers see one signal bad throughout.
        let fails_throughout = all_series
            .iter()
            .any(|series| !series.signal.is_internal() && series.get_final_bad_fraction(2) == 1.0);
        if !fails_throughout
            && let Some(evidence) =
                all_series.iter().find_map(|series| find_oscillation(series, phases))
        {
            return Classification::new(Verdict::Oscillating, evidence);
        }
        let (ended, degraded): (Vec<_>, Vec<_>) = all_series
            .iter()
            .filter(|series| self.is_degraded_at_end(series, 8))
            .partition(|series| self.has_traffic_ended(series, phases));
        if let ([series, ..], []) = (&ended[..], &degraded[..]) {
            let time = series.bins.last().map_or(phases.after().start, |bin| bin.span.end);
            let evidence =
                Evidence::TrafficEnded { components: series.signal.list_components(), time };
            return Classification::new(Verdict::Inconclusive, evidence);
        }
        if degraded.is_empty() {
            return self
                .find_missing_evidence(phases, all_series)
                .unwrap_or_else(|| self.measure_recovery(phases, all_series));
        }
        let symptom = self.summarize_symptoms(&degraded, phases);
        match find_progress(self.run, self.baseline, &degraded) {
            Some(progress) => Classification::new(
                Verdict::Draining,
                Evidence::Draining { symptom, progress: Some(progress), extended_recovery: None },
            ),
            None => {
                let backlog = Backlog::measure(self.run.recording, &phases.quarters());
                let trend = match backlog.levels {
                    [.., last] if backlog.overflows => BacklogTrend::Overflows(last),
                    [first, _, last] if last > 1.05 * first + 1.0 => BacklogTrend::Grows(last),
                    _ => BacklogTrend::Steady,
                };
                let seconds_since_fault = get_seconds(&phases.after());
                Classification::new(
                    Verdict::Metastable,
                    Evidence::Metastable { symptom, trend, seconds_since_fault, extended_to: None },
                )
            }
        }
    }

    /// Whether `series` has no samples in `end` because the schedule offers no traffic there.
    fn has_traffic_ended(&self, series: &BinSeries<'_>, phases: &Phases) -> bool {
        let scenario = self.run.scenario.all_stages().last().unwrap_or(self.run.scenario);
        let last_instant = phases.end_of_run.secs() - 1e-6;
        let is_stopped = |load: &&str| {
            scenario.load[*load].rate.as_ref().is_some_and(|rate| rate.at(last_instant) == 0.0)
        };
        match &series.signal {
            Signal::Responses(loads) => loads.iter().all(is_stopped),
            Signal::Messages(_) | Signal::Deliveries { .. } | Signal::Attempts(_) => {
                self.baseline.list_loads().iter().all(is_stopped)
            }
            _ => false,
        }
    }

    /// Finds a signal whose last few samples include failures, though too few to be significant.
    fn find_missing_evidence(
        &self,
        phases: &Phases,
        all_series: &[BinSeries<'_>],
    ) -> Option<Classification> {
        let (sample_count, max_threshold) =
            if self.strictness == Strictness::Strict { (30.0, 1.0) } else { (8.0, 0.8) };
        let fault_start = phases.faults.as_ref()?.start;
        let is_short_of_samples = |series: &&BinSeries<'_>| {
            series.signal.counts_events()
                && !series.signal.is_internal()
                && series.bins.iter().map(|bin| bin.sample.total).sum::<f64>() < 8.0 * sample_count
        };
        all_series.iter().filter(is_short_of_samples).find_map(|series| {
            let mut recent = Proportion::default();
            let mut start = phases.end_of_run;
            while start > fault_start && recent.total < sample_count {
                let second = (start - Duration::from_secs(1)).max(fault_start)..start;
                recent = recent
                    + series.signal.measure(self.baseline, self.run.recording, &second, &second);
                start = second.start;
            }
            let evidence = Evidence::TooFewSamples {
                components: series.signal.list_components(),
                sample_count: recent.total,
                failure_count: recent.total - recent.good,
            };
            recent
                .is_below(series.get_typical_threshold().min(max_threshold))
                .then(|| Classification::new(Verdict::Inconclusive, evidence))
        })
    }

    fn get_overall_bin_width(&self) -> Duration {
        get_bin_width(self.baseline.get_rate(&self.baseline.list_loads()))
    }

    pub fn measure_recovery_alone(&self) -> Classification {
        let phases = self.run.scenario.phases();
        self.measure_recovery(&phases, &self.build_series(&phases.after()))
    }

    fn measure_recovery(&self, phases: &Phases, all_series: &[BinSeries<'_>]) -> Classification {
        let recoveries = all_series.iter().filter_map(|series| {
            let time =
                series.find_recovery(self.baseline, self.run.recording)? - phases.after().start;
            Some(Recovery { time, resolution: series.width })
        });
        let immediate = Recovery { time: Duration::ZERO, resolution: self.get_overall_bin_width() };
        let recovery = recoveries.max_by_key(|recovery| recovery.time).unwrap_or(immediate);
        let evidence = Evidence::Healthy {
            recovery_time: phases.faults.is_some().then_some(recovery.time),
            symptom: self.get_overall_symptom(phases),
        };
        Classification {
            recovery: Some(recovery),
            ..Classification::new(Verdict::Healthy, evidence)
        }
    }
}

fn find_oscillation(series: &BinSeries<'_>, phases: &Phases) -> Option<Evidence> {
    let relapses = series.list_relapses();
    let &[_, .., last_relapse] = &relapses[..] else { return None };
    (last_relapse >= phases.quarters()[2].start && series.is_worse_than_baseline_on_average()).then(
        || Evidence::Oscillating {
            components: series.signal.list_components(),
            relapse_count: relapses.len(),
            last_relapse,
        },
    )
}
