//! Tells what happened in a run, from its own figures.

use std::ops::Range;
use std::time::Duration;

use tipover_analysis::Assessment;
use tipover_clock::Time;
use tipover_metrics::{Count, Kind, Recording};
use tipover_scenarios::{Phases, Scenario};
use tipover_vocab::{Period, Verdict, human};

use crate::bottleneck::find_bottleneck;
use crate::play::Trial;

const MOST_FAULTS: usize = 3;

pub fn tell(trial: &Trial<'_>, assessment: &Assessment) -> Vec<String> {
    let (scenario, phases) = (trial.scenario, trial.scenario.phases());
    let start = phases.during().start;
    let healed = trial.get_recovery_time().filter(|_| phases.faults.is_some());
    let end = healed
        .map_or(phases.end_of_run, |time| phases.during().end + Duration::from_secs_f64(time));
    let trouble = start..end.max(start + Duration::from_secs(1)).min(phases.end_of_run);
    let teller = Teller { scenario, recording: &trial.played.recording, trial, phases, trouble };
    let (jam, retries) = (teller.jam(), teller.retries());
    let sentences = [
        jam.as_ref().map(|(_, sentence)| sentence.clone()),
        jam.as_ref()
            .and_then(|(service, _)| teller.describe_bottleneck(service, assessment.verdict)),
        teller.cache(),
        teller.queue(),
        retries.clone(),
        teller.controllers(),
        teller.guards(),
        teller.actions(),
        teller.toll(),
        teller.waste(assessment.verdict),
        Some(assessment.evidence.to_string()),
        jam.filter(|_| assessment.verdict == Verdict::Metastable)
            .and_then(|(service, _)| teller.why(service, retries.is_some())),
    ];
    teller.faults().into_iter().chain(sentences.into_iter().flatten()).collect()
}

fn times(count: f64) -> String {
    if count == 1.0 { "once".to_owned() } else { format!("{} times", human::number(count)) }
}

struct Teller<'a> {
    scenario: &'a Scenario,
    recording: &'a Recording,
    trial: &'a Trial<'a>,
    phases: Phases,
    /// From the first fault until it healed, or to the end.
    trouble: Range<Time>,
}

impl<'a> Teller<'a> {
    fn read(&self, part: &str, metric: &str, span: &Range<Time>) -> f64 {
        self.recording.view(part, span.clone()).metric(metric).unwrap_or(0.0)
    }

    fn usual(&self, part: &str, metric: &str) -> f64 {
        self.trial.view_baseline(part).metric(metric).unwrap_or(0.0)
    }

    /// The part of a kind with the highest figure above `least`.
    fn most(&self, kind: Kind, least: f64, figure: impl Fn(&str) -> f64) -> Option<(&'a str, f64)> {
        let figures = self.recording.parts(kind).map(|part| (part, figure(part)));
        figures.filter(|(_, figure)| *figure > least).min_by(|a, b| b.1.total_cmp(&a.1))
    }

    /// The end of the first troubled second in which something holds.
    fn first(&self, holds: impl Fn(&Range<Time>) -> bool) -> Option<Time> {
        let second =
            |n: i64| Time::from_secs(n)..Time::from_secs(n + 1).min(self.phases.end_of_run);
        let seconds = self.trouble.start.secs() as i64..self.trouble.end.secs().ceil() as i64;
        seconds.map(second).find(holds).map(|second| second.end)
    }

    fn faults(&self) -> Vec<String> {
        let mut faults: Vec<_> = self.scenario.scheduled_faults().collect();
        faults.sort_by_key(|(_, fault)| fault.at);
        let more = (faults.len() > MOST_FAULTS)
            .then(|| format!("{} follow.", human::count(faults.len() - MOST_FAULTS, "more fault")));
        let sentences = faults.into_iter().take(MOST_FAULTS).map(|(_, fault)| {
            let at = fault.at.unwrap_or_default();
            let when = match fault.lasts {
                Some(lasts) => format!("From {at} to {}", Period(*at + *lasts)),
                None => format!("At {at}"),
            };
            let every =
                fault.every.map(|every| format!(", and again every {every},")).unwrap_or_default();
            format!("{when}{every} a fault {}.", fault.describe())
        });
        sentences.chain(more).collect()
    }

    /// The service whose queue grew the most, and how it filled.
    fn jam(&self) -> Option<(&'a str, String)> {
        let faultless = self.phases.faults.is_none();
        let excess = |part: &str| {
            let usual = if faultless { 0.0 } else { 2.0 * self.usual(part, "queue_max") };
            let peak = self.read(part, "queue_max", &self.trouble);
            let overflows =
                self.recording.view(part, self.trouble.clone()).sum(Count::Overflowed) > 0.0;
            if peak > usual || overflows { peak + 1.0 } else { 0.0 }
        };
        let (name, _) = self.most(Kind::Service, 0.0, excess)?;
        let busy = self.first(|second| self.read(name, "utilization", second) >= 0.98)?;
        let peak = self.read(name, "queue_max", &self.trouble);
        let full = self
            .first(|second| self.read(name, "queue_max", second) >= peak)
            .unwrap_or(busy)
            .max(busy);
        let stage = self.scenario.stages.iter().rfind(|stage| stage.from < busy);
        let service = &stage.map_or(self.scenario, |stage| &stage.scenario).service[name];
        let (settings, replicas) = (&service.protections, service.replicas());
        let workers = match settings.workers?.saturating_mul(replicas) {
            1 => format!("the one worker of `{name}` is always busy"),
            workers => format!("all {workers} workers of `{name}` are busy"),
        };
        let start = self.trouble.start;
        let lead_up = (start - Duration::from_secs(3)).max(Time::ZERO)..start;
        let was_busy = !lead_up.is_empty() && self.read(name, "utilization", &lead_up) >= 0.98;
        let since = match was_busy && !faultless {
            true => "Even before the fault".to_owned(),
            false => format!("By {}", human::seconds(busy.secs())),
        };
        let when = if full > busy || was_busy {
            format!(" by {}", human::seconds(full.secs()))
        } else {
            String::new()
        };
        let queue = match human::number(peak) {
            _ if peak == 0.0 => "it turns requests away".to_owned(),
            places
                if settings.queue.map(|places| places.saturating_mul(replicas))
                    == Some(peak as u32) =>
            {
                format!("its queue of {places} is full")
            }
            waiting => format!("{waiting} requests wait in its queue"),
        };
        Some((name, format!("{since} {workers}, and{when} {queue}.")))
    }

    /// Names the saturated service that the workers of `service` wait for, if there is one.
    fn describe_bottleneck(&self, service: &'a str, verdict: Verdict) -> Option<String> {
        let span =
            if verdict == Verdict::Healthy { self.trouble.clone() } else { self.phases.end() };
        let bottleneck = find_bottleneck(self.scenario, self.recording, service, &span);
        let utilization = human::share(self.read(bottleneck, "utilization", &span));
        (bottleneck != service).then(|| format!("They wait for `{bottleneck}`, which is the saturated resource: its workers are {utilization} busy."))
    }

    fn retries(&self) -> Option<String> {
        // A real caller's amplification also rises when its traffic mix changes, but a retry follows a failure.
        let get_amplification = |link: &str| {
            let amplification = self.read(link, "amplification", &self.trouble);
            let retried_fraction = 1.0 - 1.0 / amplification;
            if self.read(link, "error_rate", &self.trouble) >= retried_fraction / 2.0 {
                amplification
            } else {
                0.0
            }
        };
        let (link, attempts) = self.most(Kind::Link, 1.15, get_amplification)?;
        let (caller, callee) = self.scenario.ends_of(link)?;
        let failed = 1.0 - self.read(link, "success_rate", &self.trouble);
        let cause = if self.read(link, "timeout_rate", &self.trouble) > failed / 2.0 {
            "time out"
        } else {
            "fail"
        };
        let rate = self.read(link, "rate", &self.trouble);
        // The baseline's mean rate includes later changes of traffic.
        let usual = self.read(link, "rate", &self.phases.before());
        let effect = match self.phases.faults {
            Some(_) if usual > 0.0 && rate > usual => format!(
                ", which raises that load from {} to {}",
                human::rate(usual),
                human::rate(rate)
            ),
            _ => String::new(),
        };
        let attempts = human::number(attempts);
        Some(format!(
            "Calls from `{caller}` to `{callee}` {cause} and are retried, {attempts} attempts each{effect}."
        ))
    }

    fn cache(&self) -> Option<String> {
        let fall =
            |link: &str| self.usual(link, "hit_rate") - self.read(link, "hit_rate", &self.trouble);
        let (link, _) = self.most(Kind::Link, 0.05, fall)?;
        let [usual, now] =
            [self.usual(link, "hit_rate"), self.read(link, "hit_rate", &self.trouble)]
                .map(human::share);
        Some(format!("The hit rate of the cache of `{link}` falls from {usual} to {now}."))
    }

    fn queue(&self) -> Option<String> {
        let whole = self.phases.whole();
        let (queue, lag) =
            self.most(Kind::Queue, 0.0, |queue| self.read(queue, "lag_max", &whole))?;
        let fates = [
            ("duplicates", "are handled twice"),
            ("audited", "are audited"),
            ("dead", "die"),
            ("redriven", "are redriven"),
            ("parked", "are parked"),
        ];
        let told = fates
            .iter()
            .map(|(metric, words)| (self.read(queue, metric, &whole), words))
            .filter(|(count, _)| *count > 0.0);
        let fates =
            human::list(told.map(|(count, words)| format!("{} {words}", human::number(count))));
        let (lag, age) = (
            human::count(lag as usize, "message"),
            human::seconds(self.read(queue, "age", &whole)),
        );
        Some(format!(
            "`{queue}` holds up to {lag}, for up to {age}{}{fates}.",
            if fates.is_empty() { "" } else { "; " }
        ))
    }

    fn controllers(&self) -> Option<String> {
        let whole = self.phases.whole();
        let (link, trips) = self.most(Kind::Link, 0.0, |link| self.read(link, "trips", &whole))?;
        let times = times(trips);
        let open = human::seconds(self.read(link, "open_share", &whole) * whole.end.secs());
        Some(format!("The breaker of `{link}` trips {times}, and is open for {open} in all."))
    }

    fn guards(&self) -> Option<String> {
        let whole = self.phases.whole();
        let (guard, trips) =
            self.most(Kind::Guard, 0.0, |guard| self.read(guard, "trips", &whole))?;
        let engaged = human::seconds(self.read(guard, "open_share", &whole) * whole.end.secs());
        let stuck = if self.read(guard, "open_share", &self.phases.end()) == 1.0 {
            ", and never lets go"
        } else {
            ""
        };
        Some(format!("The guard `{guard}` engages {}, for {engaged} in all{stuck}.", times(trips)))
    }

    fn actions(&self) -> Option<String> {
        let mut actions: Vec<_> = self.scenario.action.values().collect();
        actions.sort_by_key(|action| action.at);
        let told = actions
            .iter()
            .take(MOST_FAULTS)
            .map(|action| format!("{} at {}", action.describe(), action.at.unwrap_or_default()));
        (!actions.is_empty()).then(|| format!("An operator {}.", human::list(told)))
    }

    /// How the callers fared while the fault was on.
    fn toll(&self) -> Option<String> {
        let during = self.phases.during();
        let sum = |count| {
            self.recording
                .parts(Kind::Load)
                .map(|load| self.recording.view(load, during.clone()).sum(count))
                .sum::<f64>()
        };
        let (requests, ok, degraded) = (sum(Count::Started), sum(Count::Ok), sum(Count::Degraded));
        let share = |count: f64| human::share(count / requests);
        let answers = match (requests - ok - degraded, degraded) {
            _ if requests == 0.0 => return None,
            (0.0, 0.0) => "no request fails".to_owned(),
            (0.0, _) => format!("no request fails, and {} get a degraded answer", share(degraded)),
            (failed, 0.0) => format!("{} of requests fail", share(failed)),
            (failed, _) => format!(
                "{} of requests fail and {} get a degraded answer",
                share(failed),
                share(degraded)
            ),
        };
        let spans: usize =
            self.scenario.fault.keys().map(|name| self.scenario.fault_spans(name).len()).sum();
        Some(format!(
            "{}, {answers}.",
            if spans > 1 { "From the first fault to the last" } else { "While the fault is on" }
        ))
    }

    fn waste(&self, verdict: Verdict) -> Option<String> {
        let (span, when) = match verdict {
            Verdict::Healthy => (self.trouble.clone(), "Until it heals"),
            _ => (self.phases.end(), "At the end"),
        };
        let limited = |part: &str| self.scenario.service[part].protections.workers.is_some();
        let (service, share) = self.most(Kind::Service, 0.1, |part| {
            if limited(part) { self.read(part, "wasted", &span) } else { 0.0 }
        })?;
        Some(format!(
            "{when}, `{service}` spends {} of its time on requests whose callers have given up.",
            human::share(share)
        ))
    }

    fn why(&self, service: &str, retried: bool) -> Option<String> {
        let read = |metric| self.read(service, metric, &self.phases.end());
        let (arrive, served, wait) =
            (read("rate"), read("throughput"), human::seconds(read("wait")));
        let gap = format!(
            "`{service}` is sent {} and can serve {}",
            human::rate(arrive),
            human::rate(served)
        );
        let sentence = match retried {
            true => format!(
                "It stays down because the jam feeds itself: requests wait {wait}, so they fail and are retried, so {gap}."
            ),
            false => format!("It stays down because {gap}, and requests wait {wait}."),
        };
        (arrive > 1.02 * served && read("utilization") > 0.9).then_some(sentence)
    }
}
