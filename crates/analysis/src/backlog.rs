use std::ops::Range;

use tipover_clock::Time;
use tipover_metrics::{Count, Kind, Level, Recording, View};

/// The requests in all services and queues, through the last three quarters of a span.
#[derive(Clone, Copy, Debug)]
pub struct Backlog {
    pub levels: [f64; 3],
    pub quarter_seconds: f64,
    /// Whether any queue rejected requests in the last quarter.
    pub overflows: bool,
}

impl Backlog {
    pub fn measure(recording: &Recording, [_, quarters @ ..]: &[Range<Time>; 4]) -> Backlog {
        let list_views = |span: &Range<Time>| {
            let span = span.clone();
            // A link holds requests too, in its leaky bucket.
            [Kind::Service, Kind::Queue, Kind::Link]
                .into_iter()
                .flat_map(|kind| recording.parts(kind))
                .map(move |component| recording.view(component, span.clone()))
        };
        let sum_levels = |span| list_views(span).map(|view| Backlog::get_level(&view)).sum();
        Backlog {
            levels: quarters.each_ref().map(sum_levels),
            quarter_seconds: (quarters[2].end - quarters[2].start).as_secs_f64(),
            overflows: list_views(&quarters[2]).any(|view| view.sum(Count::Overflowed) > 0.0),
        }
    }

    /// The mean number of requests in one component.
    pub fn get_level(view: &View<'_>) -> f64 {
        view.average(Level::Working) + view.average(Level::Queue)
    }

    pub fn is_falling(&self) -> bool {
        let [first, second, third] = self.levels;
        !self.overflows && first > second && second >= third && third <= 0.99 * first
    }

    /// Whether the backlog rises by more than chance explains at `rate` requests per second.
    pub fn is_growing(&self, rate: f64) -> bool {
        let [first, second, third] = self.levels;
        let request_count = rate * self.quarter_seconds;
        let min_step = (0.01 * request_count).max(request_count.sqrt());
        second - first >= min_step && third - second >= min_step && third >= 50.0
    }

    /// The seconds from the end of the span until the backlog has fallen to `level`.
    pub(crate) fn estimate_time_to_reach(&self, level: f64) -> f64 {
        let [first, _, third] = self.levels;
        let drain_rate = (first - third) / (2.0 * self.quarter_seconds);
        ((third - level) / drain_rate - self.quarter_seconds / 2.0).max(0.0)
    }
}
