//! Finds the resource that is really saturated. A service's workers may all be busy only because they wait for it.

use std::ops::Range;

use indexmap::IndexSet;
use tipover_clock::Time;
use tipover_metrics::{Level, Recording};
use tipover_scenarios::Scenario;
use tipover_vocab::link_name;

const MIN_UTILIZATION: f64 = 0.9;
/// A callee holds a service up if its calls take this fraction of the service's worker time.
const MIN_WAITING_FRACTION: f64 = 0.2;

/// A saturated service that `service` waits for in `span`, and that itself waits for no saturated
/// one. That is `service` itself if there is none.
pub fn find_bottleneck<'a>(
    scenario: &'a Scenario,
    recording: &Recording,
    service: &'a str,
    span: &Range<Time>,
) -> &'a str {
    let get_metric = |component: &str, metric| {
        recording.view(component, span.clone()).metric(metric).unwrap_or(0.0)
    };
    let list_awaited_callees = |caller: &'a str| {
        let busy_workers = recording.view(caller, span.clone()).average(Level::Working);
        scenario.service[caller].callees().into_iter().filter(move |callee| {
            let link = link_name(caller, callee);
            // By Little's law, the mean number of calls in flight.
            let in_flight = get_metric(&link, "rate") * get_metric(&link, "mean");
            scenario.service.contains_key(*callee)
                && in_flight > MIN_WAITING_FRACTION * busy_workers
        })
    };
    let find_saturated_callee = |caller: &'a str| {
        let mut reached = IndexSet::from([caller]);
        let mut index = 0;
        while let Some(&next) = reached.get_index(index) {
            reached.extend(list_awaited_callees(next));
            index += 1;
        }
        reached
            .into_iter()
            .skip(1)
            .rfind(|callee| get_metric(callee, "utilization") >= MIN_UTILIZATION)
    };
    // Different routes may call in opposite directions, so the walk needs a bound.
    let chain = std::iter::successors(Some(service), |caller| find_saturated_callee(caller));
    chain.take(scenario.service.len()).last().unwrap_or(service)
}
