//! Compares a load's HTTP responses with those before the first fault, and counts the failed ones.

use std::cell::RefCell;
use std::collections::BTreeMap;

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use tipover_reports::FailedResponses;
use tipover_vocab::human;

/// The most of a body that a report shows, in characters.
const SAMPLE_LENGTH: usize = 200;
/// A body's size has changed sharply once it is this many times outside the baseline's range.
const SIZE_FACTOR: f64 = 1.5;
/// A change is reported from this many responses, and this fraction of those since the first fault.
const MIN_CHANGED_COUNT: u64 = 10;
const MIN_CHANGED_FRACTION: f64 = 0.05;
/// More media types than this say nothing about what is normal.
const MAX_MEDIA_TYPES: usize = 8;

pub struct ResponseMonitor {
    load: String,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// The status classes of the baseline's successes: bit 2 stands for 2xx.
    status_classes: u16,
    media_types: Vec<String>,
    /// The smallest and largest body of the baseline's successes, in bytes.
    size_range: Option<[usize; 2]>,
    /// Successes since the first fault.
    later_count: u64,
    /// How many of those had a new media type or size, with the latest example.
    new_media_type: (u64, String),
    new_size: (u64, usize),
    /// By status: the count, and a sample body.
    failures: BTreeMap<u16, (u64, Option<String>)>,
}

impl ResponseMonitor {
    pub fn new(load: &str) -> ResponseMonitor {
        ResponseMonitor { load: load.to_owned(), state: RefCell::default() }
    }

    /// Takes a success's `status`. Returns false if the baseline had successes, and none in its class.
    pub fn accept_status(&self, status: u16, is_baseline: bool) -> bool {
        let classes = &mut self.state.borrow_mut().status_classes;
        let class = 1 << (status / 100);
        if is_baseline {
            *classes |= class;
        }
        *classes == 0 || *classes & class != 0
    }

    pub fn record_success(&self, headers: &HeaderMap, body_size: usize, is_baseline: bool) {
        let state = &mut *self.state.borrow_mut();
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = content_type
            .and_then(|value| value.split(';').next())
            .unwrap_or("no content type")
            .trim();
        let is_known_type = state.media_types.len() > MAX_MEDIA_TYPES
            || state.media_types.iter().any(|known| known.eq_ignore_ascii_case(media_type));
        if is_baseline {
            if !is_known_type {
                state.media_types.push(media_type.to_owned());
            }
            let [min, max] = state.size_range.unwrap_or([body_size; 2]);
            state.size_range = Some([min.min(body_size), max.max(body_size)]);
        } else if let Some([min, max]) = state.size_range {
            state.later_count += 1;
            if !is_known_type {
                state.new_media_type = (state.new_media_type.0 + 1, media_type.to_owned());
            }
            if !(min as f64 / SIZE_FACTOR..=max as f64 * SIZE_FACTOR).contains(&(body_size as f64))
            {
                state.new_size = (state.new_size.0 + 1, body_size);
            }
        }
    }

    /// Whether a failure with `status` still lacks a sample body.
    pub fn needs_sample(&self, status: u16) -> bool {
        self.state.borrow().failures.get(&status).is_none_or(|(_, sample)| sample.is_none())
    }

    /// `get_sample` returns the body with secrets redacted. It is called until one is not empty.
    pub fn record_failure(&self, status: u16, get_sample: impl FnOnce() -> String) {
        let failures = &mut self.state.borrow_mut().failures;
        let (count, sample) = failures.entry(status).or_default();
        *count += 1;
        if sample.is_none() {
            let text: String = get_sample().trim().chars().take(SAMPLE_LENGTH).collect();
            *sample = (!text.is_empty()).then_some(text);
        }
    }

    pub fn list_failures(&self) -> Vec<FailedResponses> {
        let failures = &self.state.borrow().failures;
        let rows = failures.iter().map(|(&status, (count, sample))| FailedResponses {
            load: self.load.clone(),
            status,
            count: *count,
            sample_body: sample.clone(),
        });
        rows.collect()
    }

    /// Warnings about successes that no longer resemble the baseline's.
    pub fn list_warnings(&self) -> Vec<String> {
        let state = self.state.borrow();
        let [min_size, max_size] = state.size_range.unwrap_or_default();
        let sizes = if min_size == max_size {
            human::count(max_size, "byte")
        } else {
            format!("{min_size} to {max_size} bytes")
        };
        let changes = [
            (
                state.new_media_type.0,
                format!(
                    "had {} in place of {}",
                    state.new_media_type.1,
                    human::list(&state.media_types)
                ),
            ),
            (
                state.new_size.0,
                format!(
                    "had a size such as {} in place of {sizes}",
                    human::count(state.new_size.1, "byte")
                ),
            ),
        ];
        let min_count =
            MIN_CHANGED_COUNT.max((MIN_CHANGED_FRACTION * state.later_count as f64) as u64);
        let warnings = changes.into_iter().filter(|(count, _)| *count >= min_count).map(|(count, change)| {
            format!(
                "Since the first fault, {} of the successful responses to `{}` {change}. If they are errors, add an `ok_if`.",
                human::share(count as f64 / state.later_count as f64),
                self.load
            )
        });
        warnings.collect()
    }
}
