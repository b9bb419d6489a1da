//! Proportions, and the tests that compare them.

use std::iter::Sum;
use std::ops::{Add, Sub};

/// A difference counts as real from this many standard errors: one chance in 740, one-sided.
pub const SIGNIFICANT_Z: f64 = 3.0;

/// How many samples there were, and how many of them were good.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Proportion {
    pub total: f64,
    pub good: f64,
}

impl Proportion {
    pub fn from_fraction(total: f64, fraction: f64) -> Proportion {
        Proportion { total, good: total * fraction }
    }

    /// `None` if there are no samples.
    pub fn get_fraction(self) -> Option<f64> {
        (self.total > 0.0).then(|| self.good / self.total)
    }

    /// Whether there are samples, and their good fraction is under `threshold`.
    pub fn is_below(self, threshold: f64) -> bool {
        self.get_fraction().is_some_and(|fraction| fraction < threshold - 1e-9)
    }

    /// By how many standard errors this is worse than `reference`, or 0 if it is not worse.
    ///
    /// This is the signed root of the G statistic. Unlike the normal approximation, it is usable
    /// when a sample is small or has no failures.
    pub fn get_deficit_z(self, reference: Proportion) -> f64 {
        match (reference.get_fraction(), (self + reference).get_fraction()) {
            (Some(fraction), Some(pooled)) if self.is_below(fraction) => {
                (self.get_deviance(pooled) + reference.get_deviance(pooled)).max(0.0).sqrt()
            }
            _ => 0.0,
        }
    }

    /// Whether the good fraction is under `threshold` by more than chance explains.
    pub fn is_significantly_below(self, threshold: f64) -> bool {
        self.is_below(threshold) && self.get_deviance(threshold) >= SIGNIFICANT_Z * SIGNIFICANT_Z
    }

    fn get_deviance(self, fraction: f64) -> f64 {
        let term = |observed: f64, expected: f64| {
            if observed > 1e-9 { observed * libm::log(observed / expected) } else { 0.0 }
        };
        let good_term = term(self.good, self.total * fraction);
        2.0 * (good_term + term(self.total - self.good, self.total * (1.0 - fraction)))
    }
}

impl Add for Proportion {
    type Output = Proportion;

    fn add(self, other: Proportion) -> Proportion {
        Proportion { total: self.total + other.total, good: self.good + other.good }
    }
}

impl Sub for Proportion {
    type Output = Proportion;

    fn sub(self, other: Proportion) -> Proportion {
        Proportion { total: self.total - other.total, good: self.good - other.good }
    }
}

impl Sum for Proportion {
    fn sum<I: Iterator<Item = Proportion>>(proportions: I) -> Proportion {
        proportions.fold(Proportion::default(), Add::add)
    }
}

/// The upper median, or `None` if there are no `values`.
pub fn get_median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// How many pairs of `values` are not in rising order.
pub fn count_inversions(values: &[f64]) -> usize {
    let count_after = |(index, value): (usize, &f64)| {
        values[index + 1..].iter().filter(|later| *later <= value).count()
    };
    values.iter().enumerate().map(count_after).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deficit_z_is_the_root_of_the_g_statistic() {
        // 2 x (30 ln(30/40) + 20 ln(20/10) + 50 ln(50/40)) = 32.779
        let sample = Proportion { total: 50.0, good: 30.0 };
        let reference = Proportion { total: 50.0, good: 50.0 };
        assert!((sample.get_deficit_z(reference).powi(2) - 32.779).abs() < 1e-3);
        assert_eq!(reference.get_deficit_z(sample), 0.0);
        assert_eq!(Proportion::default().get_deficit_z(reference), 0.0);
    }

    #[test]
    fn one_failure_is_not_significant_but_two_are() {
        assert!(!Proportion { total: 1.0, good: 0.0 }.is_significantly_below(0.95));
        assert!(Proportion { total: 2.0, good: 0.0 }.is_significantly_below(0.95));
    }
}
