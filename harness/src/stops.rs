//! Ends a run when one of its `[stop]` conditions holds.

use std::cell::Cell;
use std::time::Duration;

use serde::Serialize;
use tipover_clock::{Phase, Time, now, sleep_until};
use tipover_metrics::{Count, Reading, Recent, Value};
use tipover_scenarios::{Scenario, Stop};
use tipover_topology::{Halt, Topology};
use tipover_vocab::human;

pub struct Stops(Vec<Watched>);

/// A stop condition, and what it read in the last second.
#[derive(Clone, Debug, Serialize)]
pub struct Standing {
    pub name: String,
    pub that: String,
    pub reads: String,
    pub has_fired: bool,
}

struct Watched {
    stop: Stop,
    recent: Recent,
    /// How long a request may be open before any has succeeded.
    timeout: Duration,
    /// There is one for a load that only observes.
    pulse: Option<Pulse>,
}

/// When traffic that we do not send was last seen, and how much there was until then.
struct Pulse {
    recent: Recent,
    requests: Cell<f64>,
    last_second: Cell<u64>,
}

/// Judges each second, and never returns.
pub async fn watch(scenario: &Scenario, topology: &Topology) {
    let (stops, start) = (Stops::new(scenario, topology), Time::ZERO - *scenario.warmup);
    // Once load has stopped, only the stragglers are left to judge.
    let seconds = if stops.0.is_empty() { 0 } else { (scenario.end_of_run() - start).as_secs() };
    for second in 1..=seconds {
        sleep_until(start + Duration::from_secs(second), Phase::FaultEdge).await;
        stops.judge(second, topology);
    }
    std::future::pending().await
}

impl Stops {
    /// Watches from now on.
    pub fn new(scenario: &Scenario, topology: &Topology) -> Stops {
        let longest_timeout =
            scenario.load.values().map(|load| *load.timeout()).max().unwrap_or_default();
        let watched = scenario.stops().into_iter().filter_map(|stop| {
            let (part, meter) = (&stop.trigger.part, topology.meter(&stop.trigger.part)?);
            let observes = scenario.load.get(part).is_some_and(|load| load.observe.is_some());
            let pulse = observes.then(|| Pulse {
                recent: meter.recent(1, now()),
                requests: Cell::new(0.0),
                last_second: Cell::new(0),
            });
            let own = scenario
                .ends_of(part)
                .and_then(|(from, to)| scenario.link_settings(from, to).timeout);
            let timeout = own.map_or(longest_timeout, |timeout| *timeout);
            Some(Watched {
                recent: meter.recent(stop.seconds as usize, now()),
                stop,
                pulse,
                timeout,
            })
        });
        Stops(watched.collect())
    }

    pub fn unread(&self) -> Vec<Standing> {
        self.0.iter().map(|each| each.standing("not yet".to_owned(), false)).collect()
    }

    /// Call it at the end of each second of watching. It halts the run if a condition holds.
    pub fn judge(&self, second: u64, topology: &Topology) -> Vec<Standing> {
        let judge = |each: &Watched| {
            let (finding, holds) = each.finding(second);
            let has_fired = holds && second >= each.stop.seconds;
            if has_fired {
                let (Stop { name, that, .. }, at) =
                    (&each.stop, human::seconds(now().secs().max(0.0).floor()));
                topology.halt(Halt::Stopped(format!(
                    "Stopped at {at}, because {name}: {finding} ({that})."
                )));
            }
            each.standing(finding, has_fired)
        };
        self.0.iter().map(judge).collect()
    }
}

impl Watched {
    fn standing(&self, reads: String, has_fired: bool) -> Standing {
        Standing { name: self.stop.name.clone(), that: self.stop.that.clone(), reads, has_fired }
    }

    /// What it reads, and whether that meets the condition.
    fn finding(&self, second: u64) -> (String, bool) {
        self.recent.turn(now());
        let silence = self.pulse.as_ref().and_then(|pulse| pulse.silence(second));
        let trigger = &self.stop.trigger;
        let (metric, unit) = (trigger.metric, trigger.metric.unit);
        match (self.recent.read(&metric), silence) {
            (Reading::Value(value), _) => (
                format!("{metric} was {}", unit.show(value)),
                trigger.condition.holds(Value::Number(value, unit)),
            ),
            // Slow is not failed, until it is much slower than anything that has succeeded.
            (Reading::Stuck(age), _) => {
                let patience =
                    self.recent.slowest_success().map_or(self.timeout, |slowest| 2 * slowest);
                let too_long = age > patience.max(Duration::from_secs(self.stop.seconds));
                (
                    format!("nothing had been answered for {}", human::seconds(age.as_secs_f64())),
                    too_long,
                )
            }
            (Reading::NoTraffic, Some(seconds)) => {
                (format!("no request had come for {seconds}s"), true)
            }
            (Reading::NoTraffic, None) => ("no traffic".to_owned(), false),
        }
    }
}

impl Pulse {
    /// The length of the present silence, once that is ten of the usual gaps.
    fn silence(&self, second: u64) -> Option<u64> {
        self.recent.turn(now());
        let requests = self.recent.with_view(|view| view.sum(Count::Started));
        if requests > 0.0 {
            self.requests.update(|sum| sum + requests);
            self.last_second.set(second);
        }
        let (silence, usual_gap) =
            (second - self.last_second.get(), self.last_second.get() as f64 / self.requests.get());
        (silence as f64 >= 10.0 * usual_gap).then_some(silence)
    }
}
