//! One signal over time, in bins, tested against the same signal in the baseline.

use std::ops::Range;
use std::time::Duration;

use tipover_clock::Time;
use tipover_metrics::Recording;

use crate::baseline::Baseline;
use crate::signal::Signal;
use crate::statistics::{Proportion, SIGNIFICANT_Z};

const SECOND: Duration = Duration::from_secs(1);
/// How many of the baseline's eight segments may be discarded as outliers.
const MAX_OUTLIER_SEGMENTS: usize = 3;
/// A smaller baseline is padded to this size with good samples.
const MIN_REFERENCE_SIZE: f64 = 20.0;
/// A bad bin is isolated if no other is within this many bins of it.
const ISOLATION_DISTANCE: usize = 10;
/// More isolated outages than this are a pattern, and no longer noise.
const MAX_ISOLATED_OUTAGES: usize = 2;
/// The good bins that a run must end with.
const MIN_FINAL_BINS: usize = 3;
/// A relapse is a fall of at least this much, and this many standard errors.
const MIN_RELAPSE_DEPTH: f64 = 0.1;
const RELAPSE_Z: f64 = 4.0;
/// An improvement counts as real from this many standard errors.
const IMPROVEMENT_Z: f64 = 2.0;

pub struct Bin {
    pub span: Range<Time>,
    pub sample: Proportion,
    /// The baseline's sample for the same time, if it has one.
    concurrent: Proportion,
    pub is_bad: bool,
}

pub struct BinSeries<'a> {
    pub signal: Signal<'a>,
    pub width: Duration,
    /// Only bins that have samples: an empty bin is neither good nor bad.
    pub bins: Vec<Bin>,
    /// Whether the signal has too few samples to fill its bins.
    pub is_sparse: bool,
    reference: Reference,
}

/// A signal's normal level and variation.
struct Reference {
    /// The baseline's bins, without outliers.
    samples: Vec<Proportion>,
    typical: Proportion,
    /// The whole baseline, outliers included.
    overall: Proportion,
    tolerance: f64,
    min_fraction: f64,
}

impl Reference {
    fn new(signal: &Signal<'_>, baseline: &Baseline<'_>, width: Duration) -> Reference {
        let measure_segment = |segment: &Range<Time>| -> Vec<Proportion> {
            let bins = split_into_bins(segment, width);
            bins.map(|bin| signal.measure(baseline, baseline.recording, &bin, &baseline.span))
                .collect()
        };
        let segments: Vec<_> = baseline.segments.iter().map(measure_segment).collect();
        let totals: Vec<Proportion> =
            segments.iter().map(|samples| samples.iter().copied().sum()).collect();
        let outliers = if baseline.keeps_outliers { Vec::new() } else { find_outliers(&totals) };
        let kept = segments.into_iter().enumerate().filter(|(index, _)| !outliers.contains(index));
        let samples: Vec<_> =
            kept.flat_map(|(_, samples)| samples).filter(|sample| sample.total > 0.0).collect();
        let typical: Proportion = samples.iter().copied().sum();
        let padding = Proportion::from_fraction((MIN_REFERENCE_SIZE - typical.total).max(0.0), 1.0);
        Reference {
            samples,
            typical: typical + padding,
            overall: totals.into_iter().sum(),
            tolerance: signal.get_tolerance(baseline),
            min_fraction: signal.get_min_fraction(baseline),
        }
    }

    /// The good fraction under which `sample_count` consecutive samples are worse than any in the baseline.
    fn get_threshold(&self, sample_count: f64) -> f64 {
        let mut worst = self.typical.get_fraction().unwrap_or(1.0);
        let mut window = Proportion::default();
        for sample in &self.samples {
            window = window + *sample;
            if window.total >= 0.7 * sample_count {
                worst = worst.min(window.good / window.total);
                window = Proportion::default();
            }
        }
        (worst - self.tolerance).max(self.min_fraction)
    }

    fn is_degraded(&self, sample: Proportion, concurrent: Proportion, threshold: f64) -> bool {
        let is_as_bad_in_baseline = concurrent.is_below(threshold + self.tolerance)
            && (sample.get_deficit_z(concurrent) < SIGNIFICANT_Z
                || !sample.is_below(concurrent.good / concurrent.total - self.tolerance));
        sample.is_below(threshold)
            && sample.get_deficit_z(self.typical) >= SIGNIFICANT_Z
            && !is_as_bad_in_baseline
    }
}

/// The indices of the worst few `segments`, if they are significantly worse than the others.
pub fn find_outliers(segments: &[Proportion]) -> Vec<usize> {
    let mut indices: Vec<usize> =
        (0..segments.len()).filter(|&index| segments[index].total > 0.0).collect();
    let get_fraction = |index: usize| segments[index].good / segments[index].total;
    indices.sort_by(|&a, &b| get_fraction(a).total_cmp(&get_fraction(b)));
    let majority = indices.split_off(MAX_OUTLIER_SEGMENTS.min(indices.len().saturating_sub(1) / 2));
    let reference: Proportion = majority.iter().map(|&index| segments[index]).sum();
    // An outlier also has over twice the failures of any other segment, which a noisy system's worst has not.
    let threshold = majority.first().map_or(0.0, |&index| 1.0 - 2.0 * (1.0 - get_fraction(index)));
    indices.retain(|&index| {
        segments[index].is_below(threshold)
            && segments[index].get_deficit_z(reference) >= SIGNIFICANT_Z
    });
    indices
}

/// Any remainder joins the last bin.
fn split_into_bins(span: &Range<Time>, width: Duration) -> impl Iterator<Item = Range<Time>> {
    let count = (((span.end - span.start).as_nanos() / width.as_nanos()) as u32).max(1);
    let get_boundary =
        move |index: u32| if index == count { span.end } else { span.start + width * index };
    (0..count).map(move |index| get_boundary(index)..get_boundary(index + 1))
}

fn sum_samples(bins: &[Bin]) -> Proportion {
    bins.iter().map(|bin| bin.sample).sum()
}

impl<'a> BinSeries<'a> {
    pub fn new(
        signal: Signal<'a>,
        baseline: &Baseline<'_>,
        recording: &Recording,
        span: &Range<Time>,
    ) -> BinSeries<'a> {
        let width = signal.get_bin_width(baseline, span);
        let reference = Reference::new(&signal, baseline, width);
        let typical_size = reference.typical.total / reference.samples.len().max(1) as f64;
        let threshold = reference.get_threshold(typical_size);
        let measure_bin = |bin: Range<Time>| {
            let sample = signal.measure(baseline, recording, &bin, span);
            let concurrent = baseline
                .covers_same_time(&bin)
                .then(|| signal.measure(baseline, baseline.recording, &bin, span));
            let concurrent = concurrent.unwrap_or_default();
            Bin {
                is_bad: reference.is_degraded(sample, concurrent, threshold),
                span: bin,
                sample,
                concurrent,
            }
        };
        let bins = split_into_bins(span, width)
            .map(measure_bin)
            .filter(|bin| bin.sample.total > 0.0)
            .collect();
        let is_sparse = signal.is_sparse(baseline, span);
        let mut series = BinSeries { signal, width, bins, is_sparse, reference };
        if !is_sparse {
            series.remove_noise();
        }
        series
    }

    /// Removes isolated bad bins. The first two bins directly follow the fault, so they stay.
    fn remove_noise(&mut self) {
        let is_isolated = |&index: &usize| {
            let neighbours = &self.bins[index.saturating_sub(ISOLATION_DISTANCE)
                ..self.bins.len().min(index + ISOLATION_DISTANCE + 1)];
            self.bins[index].is_bad && neighbours.iter().filter(|bin| bin.is_bad).count() == 1
        };
        let mut isolated: Vec<usize> = (2..self.bins.len()).filter(is_isolated).collect();
        let is_outage =
            |index: &usize| self.bins[*index].sample.is_below(self.reference.min_fraction);
        if isolated.iter().copied().filter(is_outage).count() > MAX_ISOLATED_OUTAGES {
            isolated.retain(|index| !is_outage(index));
        }
        let mut indices = 0..;
        self.bins.retain(|_| {
            indices.next().is_some_and(|index| isolated.binary_search(&index).is_err())
        });
    }

    /// The bins in the last `1 / divisor` of the time that has samples.
    fn get_final_bins(&self, divisor: u32) -> &[Bin] {
        let (Some(first), Some(last)) = (self.bins.first(), self.bins.last()) else { return &[] };
        let start = last.span.end - (last.span.end - first.span.start) / divisor;
        let index = self.bins.partition_point(|bin| bin.span.end <= start);
        let min_count = if self.is_sparse { 1 } else { MIN_FINAL_BINS };
        &self.bins[index.min(self.bins.len().saturating_sub(min_count))..]
    }

    /// The fraction of bins that are bad in the last `1 / divisor` of the series.
    pub fn get_final_bad_fraction(&self, divisor: u32) -> f64 {
        let bins = self.get_final_bins(divisor);
        bins.iter().filter(|bin| bin.is_bad).count() as f64 / bins.len().max(1) as f64
    }

    /// Whether the last `1 / divisor` of the series, or a longer final part, is degraded as a whole
    /// and has not significantly improved. This finds what is too slight or sparse for single bins.
    pub fn has_sustained_degradation(&self, divisor: u32) -> bool {
        let divisors = [8, 4, 2, 1];
        divisors.into_iter().filter(|tested| *tested <= divisor).any(|tested| {
            let bins = self.get_final_bins(tested);
            let sample = sum_samples(bins);
            let concurrent = bins.iter().map(|bin| bin.concurrent).sum();
            let has_improved =
                divisors.into_iter().filter(|shorter| *shorter > tested).any(|shorter| {
                    let recent = sum_samples(self.get_final_bins(shorter));
                    (sample - recent).get_deficit_z(recent) >= IMPROVEMENT_Z
                });
            !has_improved
                && self.reference.is_degraded(
                    sample,
                    concurrent,
                    self.reference.get_threshold(sample.total),
                )
        })
    }

    /// Whether the series stays over half the tolerance below the baseline through its last half and
    /// since its last bad bin.
    ///
    /// A failure rate near the tolerance has bad bins by chance, and the last is no recovery.
    pub fn has_incomplete_recovery(&self) -> bool {
        let is_degraded = |bins: &[Bin]| {
            let sample = sum_samples(bins);
            let threshold =
                self.reference.get_threshold(sample.total) + self.reference.tolerance / 2.0;
            self.reference.is_degraded(
                sample,
                bins.iter().map(|bin| bin.concurrent).sum(),
                threshold,
            )
        };
        let last_bad_index =
            self.bins.iter().rposition(|bin| bin.is_bad).filter(|index| *index >= 2);
        self.signal.counts_events()
            && last_bad_index.is_some_and(|index| is_degraded(&self.bins[index..]))
            && [8, 4, 2].into_iter().all(|divisor| is_degraded(self.get_final_bins(divisor)))
    }

    /// Whether the series ends with good bins that are significantly better than the bad ones before them.
    pub fn has_just_recovered(&self) -> bool {
        let mut groups = self.bins.chunk_by(|a, b| a.is_bad == b.is_bad).rev();
        let (Some(last), Some(previous)) = (groups.next(), groups.next()) else { return false };
        !last[0].is_bad && sum_samples(previous).get_deficit_z(sum_samples(last)) >= RELAPSE_Z
    }

    /// The times of real falls from two or more good bins to bad ones.
    pub fn list_relapses(&self) -> Vec<Time> {
        let groups: Vec<&[Bin]> = self.bins.chunk_by(|a, b| a.is_bad == b.is_bad).collect();
        let relapses = groups.array_windows().filter(|[recovered, relapsed]| {
            let (before, after) = (sum_samples(recovered), sum_samples(relapsed));
            relapsed[0].is_bad
                && recovered.len() >= 2
                && after.is_below(before.good / before.total - MIN_RELAPSE_DEPTH)
                && after.get_deficit_z(before) >= RELAPSE_Z
        });
        relapses.map(|[_, relapsed]| relapsed[0].span.start).collect()
    }

    /// Whether the second half of the series has over twice the baseline's rate of bad samples.
    pub fn is_worse_than_baseline_on_average(&self) -> bool {
        let baseline_fraction = self.reference.overall.get_fraction().unwrap_or(1.0);
        sum_samples(self.get_final_bins(2)).is_below(1.0 - 2.0 * (1.0 - baseline_fraction))
    }

    /// The good fraction under which a sample is worse than the baseline's typical one.
    pub fn get_typical_threshold(&self) -> f64 {
        self.reference.typical.good / self.reference.typical.total - self.reference.tolerance
    }

    /// The end of the last bad bin or, for requests and messages, of its last second with a failure.
    pub fn find_recovery(&self, baseline: &Baseline<'_>, recording: &Recording) -> Option<Time> {
        let Range { start, mut end } = self.bins.iter().rfind(|bin| bin.is_bad)?.span;
        let has_failure = |span: Range<Time>| {
            self.signal.measure(baseline, recording, &span, &span).is_below(1.0)
        };
        while self.signal.counts_events()
            && end - start >= 2 * SECOND
            && !has_failure(end - SECOND..end)
        {
            end = end - SECOND;
        }
        Some(end)
    }
}
