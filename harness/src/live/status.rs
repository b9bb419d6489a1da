use std::time::Duration;

use tipover_clock::{now, sleep};
use tipover_metrics::{Count, Histogram, Timing};
use tipover_scenarios::Scenario;
use tipover_topology::Topology;
use tipover_vocab::human;

use crate::Control;

/// Says each second what the loads have just seen.
pub async fn keep_up(scenario: &Scenario, topology: &Topology, control: &Control) {
    let loads: Vec<_> = scenario
        .load
        .keys()
        .filter_map(|load| Some(topology.meter(load)?.recent(1, now())))
        .collect();
    loop {
        sleep(Duration::from_secs(1)).await;
        let (mut sent, mut good, mut ended, mut latency) = (0.0, 0.0, 0.0, Histogram::default());
        for load in &loads {
            load.turn(now());
            load.with_view(|view| {
                let rate = |count: f64| count / view.seconds();
                (sent, good, ended) = (
                    sent + rate(view.sum(Count::Started)),
                    good + rate(view.successes()),
                    ended + rate(view.attempts()),
                );
                latency.merge(&view.histogram(&[Timing::Ok, Timing::Degraded, Timing::Failed]));
            });
        }
        let [sent, good, failed] = [sent, good, ended - good].map(|rate| human::rate(rate.round()));
        let p99 = latency
            .quantile(0.99)
            .map(|p99| format!(", p99 {}", human::seconds(p99)))
            .unwrap_or_default();
        let faults: String =
            topology.active_faults().iter().map(|name| format!(" [{name}]")).collect();
        let (variant, time) = (&scenario.variant, now().secs().floor());
        control.say(format!(
            "{variant} {time}s: sent {sent}, good {good}, failed {failed}{p99}{faults}"
        ));
    }
}
