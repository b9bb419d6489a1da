//! What the faults cost callers.

use std::time::Duration;

use tipover_metrics::Count;

use crate::Recovery;
use crate::baseline::Baseline;
use crate::runs::RecordedRun;
use crate::signal::{Signal, count_messages};
use crate::statistics::Proportion;

/// Fractions of the well-formed requests from the first fault until recovery, or the end of the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Impact {
    pub failed: f64,
    /// Answered by a fallback. It is the fraction of the queues' deliveries, if that is higher.
    pub degraded: f64,
    /// `ok`, but over the latency limit.
    pub slow: f64,
    /// The fraction of well-formed messages that were dead, parked or lost.
    pub failed_messages: f64,
}

impl Impact {
    /// Returns `None` if no well-formed request was due in that time.
    pub(crate) fn measure(
        run: RecordedRun<'_>,
        baseline: &Baseline<'_>,
        recovery: Option<Recovery>,
    ) -> Option<Impact> {
        let RecordedRun { scenario, recording } = run;
        let phases = scenario.phases();
        let start = phases.during().start;
        let recovered_at = recovery
            .filter(|_| phases.faults.is_some())
            .map(|recovery| phases.during().end + recovery.time);
        // A fault that happens at one instant gets the second that follows it.
        let span = start
            ..recovered_at
                .unwrap_or(phases.end_of_run)
                .max(start + Duration::from_secs(1))
                .min(phases.end_of_run);
        let loads = baseline.list_loads();
        let Proportion { total, good } = baseline.count_good(recording, &loads, &span);
        let sum_loads = |count| {
            loads.iter().map(|load| recording.view(load, span.clone()).sum(count)).sum::<f64>()
        };
        let ok_count = sum_loads(Count::Ok).min(total);
        let degraded_count = sum_loads(Count::Degraded).min(total - ok_count);
        let messages: Proportion = scenario
            .queue
            .keys()
            .map(|queue| count_messages(&recording.view(queue, span.clone())))
            .sum();
        let deliveries: Proportion = Signal::list_deliveries(scenario)
            .map(|signal| signal.measure(baseline, recording, &span, &span))
            .sum();
        (total > 0.0).then(|| Impact {
            failed: (total - ok_count - degraded_count) / total,
            degraded: (degraded_count / total).max(1.0 - deliveries.get_fraction().unwrap_or(1.0)),
            slow: (ok_count - good) / total,
            failed_messages: 1.0 - messages.get_fraction().unwrap_or(1.0),
        })
    }
}
