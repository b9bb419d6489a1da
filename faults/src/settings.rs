use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::{Stream, Time};
use tipover_vocab::{Period, Problems, Share, human, part_name};

use crate::effects::Effects;
use crate::{Effect, Match, Needs, Reach, Site};

/// Something that goes wrong for a time.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FaultSettings {
    /// The service, link or load that it acts on.
    #[serde(deserialize_with = "part_name")]
    pub on: String,
    /// When it starts. Without it, the fault is left for the console.
    pub at: Option<Period>,
    /// How long it lasts. Default: to the end.
    #[serde(rename = "for")]
    pub lasts: Option<Period>,
    /// The time from one start to the next.
    pub every: Option<Period>,
    /// No repeat starts at or after this time.
    pub until: Option<Period>,
    /// Only requests on this route are hit.
    pub route: Option<String>,
    /// Only this replica of the service, counting from 0.
    pub replica: Option<u32>,
    /// The share of requests that are hit, drawn for each attempt.
    pub share: Option<Share>,
    /// Live: only HTTP requests like this are hit.
    #[serde(rename = "match")]
    pub matching: Option<Match>,
    #[serde(rename = "*")]
    #[schemars(flatten)]
    effects: Effects,
}

impl FaultSettings {
    const MOST_REPEATS: f64 = 10_000.0;

    pub fn effect(&self) -> Option<Box<dyn Effect>> {
        self.effects.chosen().into_iter().next().map(|(_, effect)| effect)
    }

    /// Every key that chooses an effect.
    pub fn effect_keys() -> Vec<&'static str> {
        Effects::default().keys()
    }

    /// The key that chooses its effect.
    pub fn effect_key(&self) -> &'static str {
        self.effects.chosen().first().map_or("", |(key, _)| key)
    }

    /// Refuses what only means something in HTTP, for a fault on a TCP service or a link to one.
    pub fn check_for_tcp(&self, problems: &mut Problems) {
        let Some(effect) = self.effect().filter(|effect| effect.reach() == Reach::Attempts) else {
            return;
        };
        let of_http = [
            (self.effect_key(), effect.valve(Stream::new(0, "")).is_none()),
            ("route", self.route.is_some()),
            ("match", self.matching.is_some()),
        ];
        for (key, _) in of_http.iter().filter(|(_, given)| *given) {
            let help = "TCP has `latency`, `hang`, `reset`, `refuse`, `blackhole`, `bandwidth`, `cut_after` and `hang_after`";
            problems
                .error(key, format!("`{key}` needs HTTP, and `{}` is TCP", self.on))
                .help(help.to_owned());
        }
    }

    pub fn needs(&self) -> Needs {
        let of_effect = self.effect().map_or(Needs::Nothing, |effect| effect.needs());
        if self.matching.is_some() { Needs::Proxy } else { of_effect }
    }

    /// Completes "it ...", as in "slows `ai` down 20 times on 50% of requests".
    pub fn describe(&self) -> String {
        let on = self.replica.map_or(self.on.clone(), |replica| format!("{}/{replica}", self.on));
        let effect = self.effect().map(|effect| effect.describe(&on)).unwrap_or_default();
        let route = self.route.as_ref().map(|route| format!(" `{route}`")).unwrap_or_default();
        match self.share {
            Some(share) => format!("{effect}, on {share} of{route} requests"),
            None if self.route.is_some() => format!("{effect}, on{route} requests"),
            None => effect,
        }
    }

    /// When it is on, in a run of this length. One with no `for` ends at [`Time::NEVER`].
    pub fn spans(&self, duration: Period) -> Vec<Range<Time>> {
        let instant = self.effect().is_some_and(|effect| effect.is_instant());
        let last = Time::ZERO + *self.until.unwrap_or(duration).min(duration);
        let first = self.at.map(|at| Time::ZERO + *at);
        std::iter::successors(first, |&start| Some(start + *self.every?))
            .take_while(|&start| start < last)
            .take(Self::MOST_REPEATS as usize)
            .map(|start| match self.lasts {
                Some(lasts) => start..start + *lasts,
                None if instant => start..start,
                None => start..Time::NEVER,
            })
            .collect()
    }

    /// `site` is what `on` names, if it names anything.
    pub fn check(&self, site: Option<Site>, duration: Period, problems: &mut Problems) {
        self.effects.check_modifiers(problems);
        let chosen = self.effects.chosen();
        let Some((key, effect)) = chosen.first() else {
            let help = format!("give it one of `{}`", Self::effect_keys().join("`, `"));
            return problems.error("", "this fault has no effect").help(help);
        };
        for (other, _) in &chosen[1..] {
            let message = format!("a fault has one effect, and this has `{key}` and `{other}`");
            problems.error(other, message).help("make it two faults".to_owned());
        }
        effect.check(site, problems);
        problems.inside("match", &self.matching, Match::check);
        if let Some(site) = site.filter(|site| !effect.sites().contains(site)) {
            let sites: Vec<_> = effect.sites().iter().map(|site| site.name()).collect();
            let (on, is, fit) = (&self.on, site.name(), sites.join(" or "));
            problems.error(key, format!("`{key}` acts on {fit}, and `{on}` is {is}"));
        }
        if matches!(effect.reach(), Reach::Connections(_)) && self.replica.is_some() {
            problems.error(
                "replica",
                format!("`{key}` acts on connections, before a replica is chosen"),
            );
        }
        if matches!(effect.reach(), Reach::Whole(_) | Reach::Connections(_)) {
            let narrowing = [
                ("share", self.share.is_some()),
                ("route", self.route.is_some()),
                ("match", self.matching.is_some()),
            ];
            for (narrow, _) in narrowing.iter().filter(|(_, set)| *set) {
                problems.error(
                    narrow,
                    format!("`{key}` acts on the whole part, so it takes no `{narrow}`"),
                );
            }
        }
        if effect.is_instant() && self.lasts.is_some() {
            problems.error("for", format!("`{key}` happens at one instant, so it takes no `for`"));
        }
        self.check_schedule(effect.is_instant(), duration, problems);
    }

    fn check_schedule(&self, instant: bool, duration: Period, problems: &mut Problems) {
        problems.above_zero("for", self.lasts);
        problems.above_zero("every", self.every);
        if self.at.is_some_and(|at| at >= duration && !duration.is_zero()) {
            problems.error("at", format!("the run ends at {duration}, before this fault starts"));
        }
        if self.until.is_some() && self.every.is_none() {
            let help = "to end a fault, use `for`".to_owned();
            problems.error("until", "`until` ends the repeats, and there is no `every`").help(help);
        }
        if self.until.zip(self.at).is_some_and(|(until, at)| until <= at) {
            problems.error("until", "`until` must be later than `at`");
        }
        let Some(every) = self.every.filter(|every| !every.is_zero()) else { return };
        if !instant && self.lasts.is_none_or(|lasts| lasts >= every) {
            problems.error("every", "a fault that repeats needs a `for` shorter than `every`");
        }
        let end = self.until.unwrap_or(duration).min(duration);
        let repeats = end.saturating_sub(*self.at.unwrap_or_default()).div_duration_f64(*every);
        if repeats > Self::MOST_REPEATS {
            let (repeats, most) = (human::number(repeats), human::number(Self::MOST_REPEATS));
            problems.error("every", format!("that is {repeats} repeats, and the limit is {most}"));
        }
    }
}
