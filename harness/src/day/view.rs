//! A day at one moment, with all that a page needs to show it.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use tipover_reports::{Checked, Entry, Event, FaultReport, Series};
use tipover_vocab::{Period, Verdict};

use super::editor::{USUAL_LIVE_FAULT, has_inbound_traffic};
use super::offer::Switch;
use super::settings::is_in_force;
use super::state::State;
use super::{Move, Phase, Shared};
use crate::stops::Standing;

const SHOWN_ENTRIES: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct View {
    pub name: String,
    pub description: Option<String>,
    pub variant: String,
    pub variants: Vec<String>,
    pub is_live: bool,
    pub phase: Phase,
    pub now: f64,
    pub speed: f64,
    pub series: Series,
    /// Each time that a fault was on, and what else happened, in the minutes that the series cover.
    pub faults: Vec<FaultReport>,
    pub events: Vec<Event>,
    pub observed: IndexMap<String, String>,
    pub levers: Vec<Lever>,
    pub loads: Vec<Dial>,
    pub switches: Vec<SwitchState>,
    pub services: Vec<String>,
    /// All that a fault can be on.
    pub sites: Vec<String>,
    #[serde(skip)]
    pub moves: Vec<Move>,
    pub judged: Option<Judged>,
    pub expectations: Vec<Checked>,
    pub stops: Vec<Standing>,
    pub journal: Vec<Entry>,
    /// The entries before those in `journal`, which only the report has.
    pub earlier_entry_count: usize,
    pub trouble: Option<String>,
    pub saved: Option<Result<PathBuf, String>>,
}

/// A fault that can be started.
#[derive(Clone, Debug, Serialize)]
pub struct Lever {
    pub name: String,
    pub does: String,
    pub lasts: Option<Period>,
    pub is_on: bool,
    /// The seconds until it ends by itself.
    pub left: Option<f64>,
    /// Since it was last started. `None` until it has been on for a second.
    pub hit_count: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SwitchState {
    #[serde(flatten)]
    pub switch: Switch,
    /// Whether its action is on.
    pub is_active: bool,
    /// Whether the settings are as it sets them. Another change can make this differ from `is_active`.
    pub is_in_force: bool,
}

/// A load that can be moved.
#[derive(Clone, Debug, Serialize)]
pub struct Dial {
    pub name: String,
    pub is_users: bool,
    pub amount: f64,
    pub usual: f64,
}

/// The day, had it ended `until` then.
#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    pub until: f64,
    pub verdict: Verdict,
    pub evidence: String,
    pub story: Vec<String>,
}

impl Shared {
    pub(super) fn view(&self, state: &State) -> View {
        let (settings, script, start) = (&state.settings, &state.script, state.window.start());
        let report = |deed: &super::script::Deed| {
            let (fault, spans) = (
                &settings.fault[&deed.name],
                vec![[deed.at.secs(), deed.end.min(state.now).secs()]],
            );
            FaultReport {
                name: deed.of.clone(),
                on: fault.on.clone(),
                does: fault.describe(),
                spans,
                hits: state.hit_counts.get(&deed.name).copied().unwrap_or(0),
                skipped: false,
            }
        };
        let is_on =
            |name: &str| script.actions.iter().any(|deed| deed.of == name && deed.is_on(state.now));
        View {
            name: settings.name.clone(),
            description: self.original.description.clone(),
            variant: settings.variant.clone(),
            variants: self.offer.variants.clone(),
            is_live: state.is_live,
            phase: state.phase,
            now: state.now.secs(),
            speed: state.speed,
            series: state.window.series(),
            faults: script
                .faults
                .iter()
                .filter(|deed| deed.end.secs() >= start)
                .map(report)
                .collect(),
            events: state.events.iter().filter(|event| event.at >= start).cloned().collect(),
            observed: settings
                .load
                .iter()
                .filter_map(|(name, load)| Some((name.clone(), load.observe.clone()?)))
                .collect(),
            levers: self.levers(state),
            loads: self.dials(state),
            switches: self
                .offer
                .switches
                .iter()
                .map(|switch| SwitchState {
                    switch: switch.clone(),
                    is_active: is_on(&switch.name),
                    is_in_force: is_in_force(&switch.set, settings),
                })
                .collect(),
            services: settings
                .service
                .iter()
                .filter(|(_, service)| {
                    !state.is_live || !service.is_real() || service.command.is_some()
                })
                .map(|(name, _)| name.clone())
                .collect(),
            sites: settings
                .site_names()
                .into_iter()
                .filter(|name| {
                    !settings.callee(name).is_outside || has_inbound_traffic(settings, name)
                })
                .collect(),
            moves: state.moves.clone(),
            judged: state.judged.as_ref().map(|(until, run)| Judged {
                until: until.secs(),
                verdict: run.verdict,
                evidence: run.evidence.clone(),
                story: run.story.clone(),
            }),
            expectations: self.expectations(state),
            stops: state.stops.clone(),
            journal: state.journal[state.journal.len().saturating_sub(SHOWN_ENTRIES)..].to_vec(),
            earlier_entry_count: state.journal.len().saturating_sub(SHOWN_ENTRIES),
            trouble: state.trouble.clone(),
            saved: state.record.as_ref().map(|record| record.saved.clone()),
        }
    }

    fn levers(&self, state: &State) -> Vec<Lever> {
        let own = self.original.fault.iter().map(|(name, fault)| (name, fault.lasts));
        let added = state.script.added.iter().map(|(name, (_, lasts))| (name, *lasts));
        let lever = |(name, lasts): (&String, Option<Period>)| {
            let fault = state.settings.fault.get(name)?;
            let on = state.script.faults.iter().find(|deed| {
                deed.of == *name && deed.is_on(state.now) && state.phase < Phase::Ending
            });
            let is_instant = fault.effect().is_some_and(|effect| effect.is_instant());
            Some(Lever {
                name: name.clone(),
                does: fault.describe(),
                lasts: lasts.or((state.is_live && !is_instant).then_some(USUAL_LIVE_FAULT)),
                is_on: on.is_some(),
                hit_count: state
                    .script
                    .faults
                    .iter()
                    .rfind(|deed| deed.of == *name)
                    .and_then(|deed| state.hit_counts.get(&deed.name).copied()),
                left: on
                    .filter(|deed| deed.end != tipover_clock::Time::NEVER)
                    .map(|deed| (deed.end - state.now).as_secs_f64().ceil()),
            })
        };
        own.chain(added).filter_map(lever).collect()
    }

    fn dials(&self, state: &State) -> Vec<Dial> {
        let amount = |load: &tipover_scenarios::Load| {
            load.users.map(f64::from).or(load.rate.as_ref().map(|rate| rate.at(state.now.secs())))
        };
        let dial = |(name, load): (&String, &tipover_scenarios::Load)| {
            Some(Dial {
                name: name.clone(),
                is_users: load.users.is_some(),
                amount: amount(load)?,
                usual: amount(&self.original.load[name])?,
            })
        };
        state.settings.load.iter().filter_map(dial).collect()
    }

    /// One that cannot be judged yet is shown as skipped.
    fn expectations(&self, state: &State) -> Vec<Checked> {
        let checked = |(name, that, _): (&str, &str, _)| {
            let mut results = state.judged.iter().flat_map(|(_, run)| &run.expectations);
            let waiting = || Checked {
                name: name.to_owned(),
                that: that.to_owned(),
                value: None,
                passed: true,
                skipped: true,
                implicit: false,
                measured: "not yet".to_owned(),
            };
            results
                .find(|each| {
                    each.name == name && (each.that == that || self.options.conditions.is_some())
                })
                .cloned()
                .unwrap_or_else(waiting)
        };
        self.expected().into_iter().map(checked).collect()
    }
}
