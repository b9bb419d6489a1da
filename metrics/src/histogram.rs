//! A histogram of durations that is small enough to keep one for every second of a run.

use std::time::Duration;

/// 64 buckets to each doubling put a bucket's middle within 0.8% of every value in it.
const PAGE_BITS: u32 = 6;
const PAGE: usize = 1 << PAGE_BITS;
const PAGES: usize = 64 - PAGE_BITS as usize + 1;

/// Quantiles within 1%, and an exact mean, minimum and maximum. Empty, it is one null pointer.
#[derive(Clone, Debug, Default)]
pub struct Histogram(Option<Box<Filled>>);

#[derive(Clone, Debug)]
struct Filled {
    /// For each doubling, its place in `pages` plus one, or 0 if nothing fell there.
    places: [u8; PAGES],
    pages: Vec<[u32; PAGE]>,
    count: u64,
    sum: u128,
    min: u64,
    max: u64,
}

#[inline]
fn bucket_of(nanos: u64) -> usize {
    let shift = (nanos | PAGE as u64).ilog2() - PAGE_BITS;
    (shift as usize) * PAGE + (nanos >> shift) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket / PAGE).saturating_sub(1);
    (((bucket - shift * PAGE) as u64) << shift) + (1u64 << shift) / 2
}

#[inline]
fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Filled {
    #[inline]
    fn page(&mut self, page: usize) -> &mut [u32; PAGE] {
        if self.places[page] == 0 {
            self.pages.reserve_exact(1);
            self.pages.push([0; PAGE]);
            self.places[page] = self.pages.len() as u8;
        }
        &mut self.pages[usize::from(self.places[page]) - 1]
    }

    fn filled_pages(&self) -> impl Iterator<Item = (usize, &[u32; PAGE])> {
        let used = self.places.iter().enumerate().filter(|(_, place)| **place > 0);
        used.map(|(page, &place)| (page, &self.pages[usize::from(place) - 1]))
    }

    /// Each bucket with its count, in rising order.
    fn buckets(&self) -> impl Iterator<Item = (usize, u64)> {
        self.filled_pages().flat_map(|(page, counts)| {
            counts.iter().enumerate().map(move |(i, &count)| (page * PAGE + i, u64::from(count)))
        })
    }
}

impl Histogram {
    #[inline]
    pub fn record(&mut self, duration: Duration) {
        self.record_many(duration, 1);
    }

    #[inline]
    pub fn record_many(&mut self, duration: Duration, times: u32) {
        let nanos = nanos(duration);
        let bucket = bucket_of(nanos);
        let filled = self.filled();
        filled.page(bucket / PAGE)[bucket % PAGE] += times;
        filled.count += u64::from(times);
        filled.sum += u128::from(nanos) * u128::from(times);
        filled.min = filled.min.min(nanos);
        filled.max = filled.max.max(nanos);
    }

    pub fn merge(&mut self, other: &Histogram) {
        let Some(other) = &other.0 else { return };
        let filled = self.filled();
        for (page, counts) in other.filled_pages() {
            for (sum, count) in filled.page(page).iter_mut().zip(counts) {
                *sum += count;
            }
        }
        filled.count += other.count;
        filled.sum += other.sum;
        filled.min = filled.min.min(other.min);
        filled.max = filled.max.max(other.max);
    }

    pub fn count(&self) -> u64 {
        self.0.as_ref().map_or(0, |filled| filled.count)
    }

    /// Each length that was seen, to within 1%, and how often.
    pub fn lengths(&self) -> impl Iterator<Item = (Duration, u64)> {
        let buckets =
            self.0.iter().flat_map(|filled| filled.buckets()).filter(|(_, count)| *count > 0);
        buckets.map(|(bucket, count)| (Duration::from_nanos(middle_of(bucket)), count))
    }

    /// In seconds, as are `max` and `quantile`.
    pub fn mean(&self) -> Option<f64> {
        self.0.as_ref().map(|filled| filled.sum as f64 / filled.count as f64 / 1e9)
    }

    pub fn max(&self) -> Option<f64> {
        self.0.as_ref().map(|filled| filled.max as f64 / 1e9)
    }

    /// The smallest value that at least this share of the samples do not exceed.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let filled = self.0.as_ref()?;
        let rank = ((share * filled.count as f64 - 1e-9).ceil() as u64).max(1);
        let mut seen = 0;
        let (bucket, _) = filled.buckets().find(|(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(middle_of(bucket).clamp(filled.min, filled.max) as f64 / 1e9)
    }

    /// How many samples were no longer than `limit`, give or take 1% of it.
    pub fn count_within(&self, limit: Duration) -> u64 {
        let limit = nanos(limit);
        let Some(filled) = self.0.as_ref().filter(|filled| filled.min <= limit) else {
            return 0;
        };
        if filled.max <= limit {
            return filled.count;
        }
        let last = bucket_of(limit);
        filled.buckets().take_while(|(bucket, _)| *bucket <= last).map(|(_, count)| count).sum()
    }

    #[inline]
    fn filled(&mut self) -> &mut Filled {
        self.0.get_or_insert_with(|| {
            let (places, pages) = ([0; PAGES], Vec::new());
            Box::new(Filled { places, pages, count: 0, sum: 0, min: u64::MAX, max: 0 })
        })
    }
}
