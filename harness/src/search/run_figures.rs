//! The figures by which `explain` compares one run with another.

use tipover_metrics::{Count, Histogram, Kind, Recording, Timing, Window};
use tipover_reports::Effect;
use tipover_scenarios::Scenario;
use tipover_vocab::{Verdict, human, link_name};

use super::contention;
use crate::play::Trial;

/// Smaller differences in a fraction of requests are taken for chance.
const NOTICEABLE: f64 = 0.005;

/// How a whole run served its callers.
#[derive(Clone, Copy)]
struct Served {
    success: f64,
    ok: f64,
    p99: f64,
    /// Messages that were handled twice, or that died and were not redriven.
    mishandled: f64,
}

#[derive(Clone, Copy)]
pub struct RunFigures {
    pub verdict: Verdict,
    pub recovery_time: Option<f64>,
    served: Served,
    served_in_baseline: Served,
    /// `ok` responses per second while the faults are on.
    pub ok_rate: f64,
    pub hops: u64,
}

impl Served {
    fn of(recording: &Recording, scenario: &Scenario) -> Served {
        let views: Vec<_> = recording
            .parts(Kind::Load)
            .map(|load| recording.view(load, scenario.phases().whole()))
            .collect();
        let sum = |count| views.iter().map(|view| view.sum(count)).sum::<f64>();
        let mut latency = Histogram::default();
        views.iter().for_each(|view| {
            latency.merge(&view.histogram(&[Timing::Ok, Timing::Degraded, Timing::Failed]))
        });
        let requests = sum(Count::Started).max(1.0);
        let of_queue = |queue| recording.view(queue, scenario.phases().whole());
        let mishandled = recording
            .parts(Kind::Queue)
            .map(of_queue)
            .map(|v| v.sum(Count::Duplicates) + v.sum(Count::Dead) - v.sum(Count::Redriven))
            .sum();
        let queue_links =
            scenario.links().into_iter().filter(|(from, _)| scenario.queue.contains_key(*from));
        let degraded_delivery_count: f64 = queue_links
            .map(|(from, to)| {
                recording.view(&link_name(from, to), scenario.phases().whole()).sum(Count::Degraded)
            })
            .sum();
        Served {
            mishandled,
            success: (sum(Count::Ok) + sum(Count::Degraded)) / requests,
            ok: (sum(Count::Ok) - degraded_delivery_count).max(0.0) / requests,
            p99: latency.quantile(0.99).unwrap_or(0.0),
        }
    }
}

impl RunFigures {
    pub fn measure(trial: &Trial<'_>) -> RunFigures {
        let phases = trial.scenario.phases();
        let window =
            Window::from(if phases.during().is_empty() { phases.after() } else { phases.during() });
        RunFigures {
            verdict: trial.get_verdict(),
            recovery_time: trial.get_recovery_time(),
            served: Served::of(&trial.played.recording, trial.scenario),
            served_in_baseline: Served::of(trial.get_baseline_recording(), trial.scenario),
            ok_rate: contention::ok_rate(trial, &window),
            hops: trial.count_all_hops(),
        }
    }

    /// The run with the worst verdict and, among those, the longest recovery.
    pub fn find_worst(runs: &[RunFigures]) -> Option<&RunFigures> {
        runs.iter().max_by_key(|run| (run.verdict, run.recovery_time.map(f64::to_bits)))
    }
}

fn average_baselines(runs: &[RunFigures]) -> Served {
    let get_mean = |get_figure: fn(&Served) -> f64| {
        runs.iter().map(|run| get_figure(&run.served_in_baseline)).sum::<f64>() / runs.len() as f64
    };
    Served {
        success: get_mean(|served| served.success),
        ok: get_mean(|served| served.ok),
        p99: get_mean(|served| served.p99),
        mishandled: get_mean(|served| served.mishandled),
    }
}

/// What a protection does, and what differs without it. The most important difference decides.
pub fn compare_runs(with: &RunFigures, without: &RunFigures) -> (Effect, String) {
    let (now, then) = (with.served, without.served);
    let shares = |what: &str, now: f64, then: f64| {
        format!("{} of requests {what}, not {}", human::share(then), human::share(now))
    };
    let times = |what: &str, now: f64, then: f64| {
        format!("{what} {}, not {}", human::seconds(then), human::seconds(now))
    };
    let (recovery, other_recovery) =
        (with.recovery_time.unwrap_or(0.0), without.recovery_time.unwrap_or(0.0));
    let differences = [
        (
            without.verdict != with.verdict,
            without.verdict > with.verdict,
            format!("the verdict is {}", without.verdict),
        ),
        (
            (then.success - now.success).abs() > NOTICEABLE,
            then.success < now.success,
            shares("fail", 1.0 - now.success, 1.0 - then.success),
        ),
        (
            (then.ok - now.ok).abs() > 2.0 * NOTICEABLE,
            then.ok < now.ok,
            shares("get the full answer", now.ok, then.ok),
        ),
        (
            (then.mishandled - now.mishandled).abs() > 0.1 * now.mishandled,
            then.mishandled > now.mishandled,
            format!(
                "{} messages are handled twice or stay dead, not {}",
                human::number(then.mishandled),
                human::number(now.mishandled)
            ),
        ),
        (
            (other_recovery - recovery).abs() > 2.0 + 0.2 * recovery,
            other_recovery > recovery,
            times("recovery takes", recovery, other_recovery),
        ),
        (
            then.p99.max(now.p99) > 1.25 * then.p99.min(now.p99),
            then.p99 > now.p99,
            times("p99 is", now.p99, then.p99),
        ),
    ];
    match differences.into_iter().find(|(differs, ..)| *differs) {
        Some((_, worse_without, words)) => {
            (if worse_without { Effect::Helps } else { Effect::Harms }, words)
        }
        None => (Effect::Nothing, "all is the same".to_owned()),
    }
}

/// What a change costs callers with no fault, averaged over the seeds.
pub fn describe_cost(original: &[RunFigures], changed: &[RunFigures]) -> String {
    let (before, after) = (average_baselines(original), average_baselines(changed));
    let (failed, degraded) =
        (before.success - after.success, (after.success - after.ok) - (before.success - before.ok));
    let costs = [
        (failed > 1e-9).then(|| format!("{} more requests fail", human::share(failed))),
        (degraded > 1e-9).then(|| format!("{} more answers are degraded", human::share(degraded))),
        (after.p99 > 1.05 * before.p99).then(|| {
            format!(
                "p99 rises from {} to {}",
                human::seconds(before.p99),
                human::seconds(after.p99)
            )
        }),
    ];
    Some(human::list(costs.into_iter().flatten()))
        .filter(|costs| !costs.is_empty())
        .unwrap_or("it costs callers nothing".to_owned())
}
