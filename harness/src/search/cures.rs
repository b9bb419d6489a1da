//! Standard cures, sized from a run's own figures.

use std::time::Duration;

use tipover_metrics::{Count, Kind};
use tipover_resilience::Jitter;
use tipover_vocab::{Period, link_name};

use super::knobs::{key, link_path};
use crate::bottleneck::find_bottleneck;
use crate::play::Trial;

#[derive(Clone, Debug)]
pub struct Remedy {
    pub slug: String,
    pub name: String,
    pub changes: Vec<String>,
}

fn remedy(slug: &str, name: impl Into<String>, changes: Vec<String>) -> Remedy {
    Remedy { slug: slug.to_owned(), name: name.into(), changes }
}

/// Two significant digits.
fn round(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

fn period(seconds: f64) -> Period {
    Period(Duration::from_micros((round(seconds.min(1e6)) * 1e6).round().max(1000.0) as u64))
}

pub struct Doctor<'a> {
    pub trial: &'a Trial<'a>,
}

impl<'a> Doctor<'a> {
    /// From the first fault on.
    pub fn read(&self, part: &str, metric: &str) -> f64 {
        let phases = self.trial.scenario.phases();
        self.trial
            .played
            .recording
            .view(part, phases.during().start..phases.end_of_run)
            .metric(metric)
            .unwrap_or(0.0)
    }

    fn usual(&self, part: &str, metric: &str) -> f64 {
        self.trial.view_baseline(part).metric(metric).unwrap_or(0.0)
    }

    /// The services in whose queues more were waiting than there are workers, the longest first.
    pub fn jammed_services(&self) -> Vec<(&'a str, u32)> {
        let pools = self
            .trial
            .scenario
            .service
            .iter()
            .filter_map(|(name, service)| Some((&**name, service.protections.workers?)));
        let mut jammed: Vec<_> = pools
            .filter(|(name, workers)| self.read(name, "queue") > f64::from(*workers))
            .collect();
        jammed.sort_by(|a, b| self.read(b.0, "queue").total_cmp(&self.read(a.0, "queue")));
        jammed
    }

    /// The saturated service behind the longest queue, with its workers.
    pub fn find_saturated_service(&self) -> Option<(&'a str, u32)> {
        let Trial { scenario, played, .. } = self.trial;
        let &(congested, _) = self.jammed_services().first()?;
        let name =
            find_bottleneck(scenario, &played.recording, congested, &scenario.phases().end());
        Some((name, scenario.service[name].protections.workers?))
    }

    /// The shortest time for which any of its callers waits.
    fn patience(&self, service: &str) -> f64 {
        let scenario = self.trial.scenario;
        let direct = scenario
            .links()
            .into_iter()
            .filter(|(_, to)| *to == service)
            .filter_map(|(from, to)| scenario.link_settings(from, to).timeout);
        direct
            .chain(scenario.load.values().map(|load| load.timeout()))
            .min()
            .unwrap_or_default()
            .as_secs_f64()
    }

    /// What it can serve each second when nothing is wrong.
    fn capacity(&self, service: &str, workers: u32) -> f64 {
        let view = self.trial.view_baseline(service);
        (f64::from(workers) * view.sum(Count::Served) / view.sum(Count::WorkSeconds)).min(1e9)
    }

    /// A queue that empties in a quarter of its callers' patience, or in one turn of its workers.
    pub fn short_queue(&self, service: &str, workers: u32) -> String {
        let places = round(self.capacity(service, workers) * self.patience(service) / 4.0)
            .min(workers.max(10).into());
        format!("service.{}.queue = {}", key(service), places.floor())
    }

    pub fn remedies(&self) -> Vec<Remedy> {
        let mut remedies = self.for_retries();
        remedies.extend(self.for_caches_and_queues());
        if let Some(&(service, workers)) = self.jammed_services().first() {
            remedies.extend(self.for_queue(service, workers));
            remedies.extend(
                self.find_saturated_service()
                    .map(|(saturated, workers)| self.add_workers(saturated, workers, service)),
            );
            remedies.extend(self.for_slowest_callee(service, workers));
        }
        remedies.retain(|remedy| !remedy.changes.is_empty());
        remedies
    }

    fn for_retries(&self) -> Vec<Remedy> {
        let scenario = self.trial.scenario;
        let (mut budgets, mut jitters) = (Vec::new(), Vec::new());
        for (from, to) in scenario
            .links()
            .into_iter()
            .filter(|(from, to)| self.read(&link_name(from, to), "amplification") > 1.15)
        {
            let (Some(retry), path) =
                (scenario.link_settings(from, to).retry, link_path(scenario, from, to))
            else {
                continue;
            };
            budgets.push(format!("{path}.retry.budget = \"10%\""));
            let in_step = retry.jitter == Some(Jitter::None) && !retry.backoff.is_zero();
            jitters.extend(in_step.then(|| format!("{path}.retry.jitter = \"full\"")));
        }
        vec![remedy("retry-budget", "A retry budget", budgets), remedy("jitter", "Jitter", jitters)]
    }

    fn for_caches_and_queues(&self) -> Vec<Remedy> {
        let scenario = self.trial.scenario;
        let uncoalesced = scenario.links().into_iter().filter(|(from, to)| {
            scenario.link_settings(from, to).cache.is_some_and(|cache| !cache.coalesce)
        });
        let coalescing = uncoalesced
            .map(|(from, to)| format!("{}.cache.coalesce = true", link_path(scenario, from, to)));
        let lagging = scenario.queue.iter().filter(|(name, _)| self.read(name, "lag") > 50.0);
        let doubled = lagging.filter_map(|(_, queue)| {
            let workers = scenario.service[&queue.consumer].protections.workers?;
            Some(format!(
                "service.{}.workers = {}",
                key(&queue.consumer),
                workers.saturating_mul(2)
            ))
        });
        vec![
            remedy("coalesce", "Coalescing", coalescing.collect()),
            remedy(
                "more-consumers",
                "Twice the consumers",
                doubled.collect::<indexmap::IndexSet<_>>().into_iter().collect(),
            ),
        ]
    }

    /// Its limits and workers are those of each replica.
    fn for_queue(&self, service: &str, workers: u32) -> Vec<Remedy> {
        let replicas = f64::from(self.trial.scenario.service[service].replicas());
        let (path, capacity) =
            (format!("service.{}", key(service)), self.capacity(service, workers));
        let limit =
            round((1.25 * self.usual(service, "rate") / replicas).min(0.9 * capacity)).max(1e-3);
        vec![
            remedy("short-queue", "A short queue", vec![self.short_queue(service, workers)]),
            remedy(
                "max-wait",
                "A longest wait",
                vec![format!("{path}.max_wait = \"{}\"", period(self.patience(service) / 4.0))],
            ),
            remedy(
                "newest-first",
                "Newest first, dropping the expired",
                vec![format!("{path}.order = \"lifo\""), format!("{path}.drop_expired = true")],
            ),
            remedy(
                "rate-limit",
                "A rate limit",
                vec![format!(
                    "{path}.rate_limit = {{ rate = {limit}, burst = {} }}",
                    (limit / 10.0).ceil().max(5.0)
                )],
            ),
        ]
    }

    /// Enough workers in `service` for the demand that reaches `congested`, which is `service` or calls it.
    fn add_workers(&self, service: &str, workers: u32, congested: &str) -> Remedy {
        let demand = self.usual(service, "rate") * self.read(congested, "rate")
            / self.usual(congested, "rate");
        let demand_per_replica =
            demand / f64::from(self.trial.scenario.service[service].replicas());
        let needed =
            round(f64::from(workers) * 1.2 * demand_per_replica / self.capacity(service, workers))
                .ceil()
                .max(f64::from(workers) + 1.0);
        remedy(
            "more-workers",
            format!("{} more workers in `{service}`", needed - f64::from(workers)),
            vec![format!("service.{}.workers = {needed}", key(service))],
        )
    }

    fn for_slowest_callee(&self, service: &str, workers: u32) -> Vec<Remedy> {
        let scenario = self.trial.scenario;
        let in_flight = |link: &str| self.read(link, "rate") * self.read(link, "mean");
        let links = self
            .trial
            .played
            .recording
            .parts(Kind::Link)
            .filter(|link| link.split("->").next() == Some(service));
        let slowest = links.max_by(|a, b| in_flight(a).total_cmp(&in_flight(b)));
        let Some((link, (from, to))) =
            slowest.and_then(|link| Some((link, scenario.ends_of(link)?)))
        else {
            return Vec::new();
        };
        let (path, timeout) =
            (link_path(scenario, from, to), period(1.5 * self.usual(link, "ok_p99")));
        vec![
            remedy(
                "bulkhead",
                "A bulkhead",
                vec![format!("{path}.bulkhead = {}", (workers / 4 * 3).max(1))],
            ),
            remedy(
                "breaker",
                "A breaker, with a timeout and a fallback",
                vec![
                    format!("{path}.timeout = \"{timeout}\""),
                    format!("{path}.breaker.failure_rate = \"40%\""),
                    format!("{path}.fallback = true"),
                ],
            ),
        ]
    }
}
