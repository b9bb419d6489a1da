//! Judges a day as it stands. A virtual one is played again from its script, with its baseline, so
//! that its verdict is the one that the saved file gives.

use serde_json::{Value, json};
use tipover_clock::{Stopwatch, Time};
use tipover_metrics::Quantity;
use tipover_reports::Run;
use tipover_scenarios::{Diagnostics, Scenario};
use tipover_topology::Played;
use tipover_vocab::{Mode, Period};

use super::script::Script;
use super::{Phase, Shared};
use crate::play::Trial;
use crate::search::Lab;
use crate::{Control, report};

/// While a day runs, judging it rests this many times as long as it works.
const REST: u32 = 4;
const NOW_WINDOW: std::time::Duration = std::time::Duration::from_secs(10);

impl Shared {
    /// All that is expected of the day: a name, a condition, and the group that it is in.
    pub(super) fn expected(&self) -> Vec<(&str, &str, Option<Mode>)> {
        match &self.options.conditions {
            Some(conditions) => conditions.iter().map(|that| (&**that, &**that, None)).collect(),
            None => self
                .original
                .expectations
                .iter()
                .map(|each| (&*each.name, &*each.that, each.mode))
                .collect(),
        }
    }

    /// The day's layer had it ended then, with the expectations whose window and subject it has.
    pub(super) fn layer(&self, script: &Script, until: Time) -> Result<Value, Diagnostics> {
        let mut layer = script.layer(until);
        let scenario = self.blank.edited(&layer)?;
        for (name, that, mode) in self.expected() {
            let that = if self.options.conditions.is_some() {
                resolve_now_window(that, &scenario)
            } else {
                that.to_owned()
            };
            if can_judge(&scenario, &that) {
                expect(&mut layer, name, &that, mode);
            }
        }
        Ok(layer)
    }

    /// `played` is what a live day recorded.
    pub(super) fn judge(
        &self,
        scenario: &Scenario,
        played: Option<Played>,
        control: &Control,
        in_detail: bool,
    ) -> Run {
        let seed = scenario.seed();
        let trial = match played {
            Some(played) => Trial::from_live_run(scenario, seed, played),
            None => Trial::simulate(scenario, self.terms(), control),
        };
        let mut run = report::judged(
            &trial,
            Lab { scenario, choices: &self.options.choices, seed, control },
            String::new(),
        );
        if in_detail {
            report::add_detail(&mut run, trial);
        }
        run
    }

    pub(super) fn keep_judging(&self) {
        let (mut last, mut rest, mut rested) =
            (Time::ZERO, std::time::Duration::ZERO, Stopwatch::start());
        loop {
            let mut state = self.state.lock();
            let (played, until) = loop {
                let left = rest.saturating_sub(rested.elapsed());
                match state.phase {
                    Phase::Ending | Phase::Ended | Phase::Abandoned => return,
                    Phase::Running if !left.is_zero() => {
                        _ = self.changed.wait_for(&mut state, left)
                    }
                    _ if state.snapshot.is_some() => {
                        break state
                            .snapshot
                            .take()
                            .map_or((None, last), |(played, until)| (Some(played), until));
                    }
                    _ if !state.is_live && state.now > last => break (None, state.now),
                    _ => self.changed.wait(&mut state),
                }
            };
            let (script, working) = (state.script.clone(), Stopwatch::start());
            drop(state);
            let scenario = self.layer(&script, until).and_then(|layer| self.blank.edited(&layer));
            if let Ok(scenario) = scenario {
                let run = self.judge(&scenario, played, &self.control, false);
                self.change(|state| {
                    if state.phase < Phase::Ending {
                        state.judged = Some((until, run));
                    }
                });
            }
            (last, rest, rested) = (until, REST * working.elapsed(), Stopwatch::start());
        }
    }
}

/// Replaces the window `now` in `condition` with the last ten seconds of `scenario`.
pub fn resolve_now_window(condition: &str, scenario: &Scenario) -> String {
    let Some((before, after)) = condition.split_once(" in now") else {
        return condition.to_owned();
    };
    // A fault's name is a window too.
    if scenario.fault.contains_key("now")
        || after.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c))
    {
        return condition.to_owned();
    }
    let start = Period(scenario.duration.saturating_sub(NOW_WINDOW));
    format!("{before} in {start}..{}{after}", scenario.duration)
}

pub fn expect(layer: &mut Value, name: &str, that: &str, mode: Option<Mode>) {
    match mode {
        Some(mode) => layer["expect"][json!(mode).as_str().unwrap_or_default()][name] = that.into(),
        None => layer["expect"][name] = that.into(),
    }
}

fn can_judge(scenario: &Scenario, that: &str) -> bool {
    scenario.condition(that).is_ok_and(|condition| {
        let is_unstarted = matches!(&condition.quantity, Quantity::Metric { part, .. } if scenario.fault.get(part).is_some_and(|fault| fault.at.is_none()));
        !is_unstarted && condition.quantity.window().is_none_or(|window| !scenario.window(window).is_empty())
    })
}
