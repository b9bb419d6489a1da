//! Makes a running topology follow the script, in either mode.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::{self as clock, Stopwatch, Time, now, simulate, sleep, sleep_until};
use tipover_metrics::{Count, Kind, Recent};
use tipover_reports::{Entry, Event, EventKind};
use tipover_scenarios::Scenario;
use tipover_topology::{Halt, History, Topology};

use super::script::Script;
use super::window::Gauges;
use super::{Phase, Shared};
use crate::play::Terms;
use crate::stops::Stops;

const SECOND: Duration = Duration::from_secs(1);
/// How often a live day reads its script. A virtual one does so on each whole second.
const LIVE_TICK: Duration = Duration::from_millis(50);
const MOST_EVENTS: usize = 3_000;
/// How long the requests that are open at the end of a live day get, at the least and at the most.
const SETTLING: [Duration; 2] = [SECOND, Duration::from_secs(30)];

/// What to do at one instant, and how far to go then.
struct Orders {
    script: Script,
    settings: Arc<Scenario>,
    until: Time,
}

impl Shared {
    pub(super) fn terms(&self) -> Terms<'static> {
        Terms {
            seed: self.blank.seed(),
            traces: 0,
            heeds_stops: true,
            needs_verdict: true,
            confirms_persistence: true,
            examiner: None,
            day: None,
        }
    }

    /// Plays the day to its end, and saves it.
    pub(super) fn play(&self) {
        let terms = Terms { day: Some(self), ..self.terms() };
        let live = self
            .options
            .choices
            .live
            .as_ref()
            .map(|_| self.options.choices.play(&self.blank, terms, &self.control));
        if live.is_none() {
            simulate(async {
                let topology = Topology::new(
                    &self.blank,
                    &tipover_topology::Options { history: History::None, ..terms.options() },
                    None,
                );
                topology.start(&self.blank);
                self.conduct(&topology).await;
            });
        }
        self.conclude(live.map(|(trial, logs)| (trial.played, logs)));
    }

    pub(crate) async fn conduct(&self, topology: &Topology) {
        let mut conductor = Conductor {
            day: self,
            topology,
            gauges: Gauges::default(),
            fault_hits: IndexMap::new(),
            followed: Script::default(),
            settings: None,
            settling: SETTLING[0],
        };
        tokio::select! {
            biased;
            () = sleep_until(Time::ZERO, clock::Phase::FaultEdge) => {}
            () = topology.halted() => return,
        }
        conductor.gauges.fit(topology);
        let stops = Stops::new(&self.blank, topology);
        self.change(|state| {
            state.window.introduce(&conductor.gauges);
            state.stops = stops.unread();
            if state.phase == Phase::Starting {
                state.phase = Phase::Running;
            }
        });
        let (mut last_step, mut at) = (Stopwatch::start(), Time::ZERO);
        while let Some(orders) = self.next_orders(&mut last_step) {
            conductor.follow(&orders, at);
            at = orders.until;
            sleep_until(at, clock::Phase::FaultEdge).await;
            if at.nanos() % SECOND.as_nanos() as i64 == 0 {
                conductor.end_second(&stops, at);
            }
            if let Some(Halt::Broken(why) | Halt::Stopped(why)) = topology.why_halted() {
                self.change(|state| {
                    let did = "lifted every fault and ended the day:".to_owned();
                    state.journal.push(Entry {
                        at: at.secs(),
                        who: "Tipover".to_owned(),
                        did,
                        note: Some(why.clone()),
                    });
                    (state.phase, state.trouble) = (state.phase.max(Phase::Ending), Some(why))
                });
            }
        }
        if !clock::is_virtual() {
            conductor.wind_down(at).await;
        }
    }

    /// In virtual time, waits until the next second is due. There are none once the day is over.
    fn next_orders(&self, last_step: &mut Stopwatch) -> Option<Orders> {
        let mut guard = self.state.lock();
        loop {
            let state = &mut *guard;
            while let Some((_, command)) = state.rehearsal.pop_front_if(|(at, _)| *at <= state.now)
            {
                _ = self.obey(state, "The lesson", command);
            }
            let has_arrived = state.pause_at.take_if(|at| *at <= state.now).is_some();
            if state.phase < Phase::Ending && (has_arrived || state.now >= self.blank.end_of_run())
            {
                (state.phase, state.is_stepping) =
                    (if has_arrived { Phase::Paused } else { Phase::Ending }, false);
                self.changed.notify_all();
                (self.listener)();
            }
            let wait = state.pace().saturating_sub(last_step.elapsed());
            match state.phase {
                Phase::Starting | Phase::Paused => self.changed.wait(&mut guard),
                Phase::Running if !state.is_live && !wait.is_zero() => {
                    _ = self.changed.wait_for(&mut guard, wait)
                }
                Phase::Running => {
                    (state.now, state.is_nudged) =
                        (state.now + if state.is_live { LIVE_TICK } else { SECOND }, false);
                    *last_step = Stopwatch::start();
                    return Some(Orders {
                        script: state.script.clone(),
                        settings: state.settings.clone(),
                        until: state.now,
                    });
                }
                Phase::Ending | Phase::Ended | Phase::Abandoned => return None,
            }
        }
    }
}

struct Conductor<'a> {
    day: &'a Shared,
    topology: &'a Topology,
    gauges: Gauges,
    /// By the name of each started fault.
    fault_hits: IndexMap<String, Recent>,
    /// The script and the settings that it has carried out so far.
    followed: Script,
    settings: Option<Arc<Scenario>>,
    /// Twice the slowest success so far: a younger request may well still succeed.
    settling: Duration,
}

impl Conductor<'_> {
    fn follow(&mut self, orders: &Orders, at: Time) {
        let (topology, Orders { script, settings, .. }) = (self.topology, orders);
        if self.settings.replace(settings.clone()).is_some_and(|old| Arc::ptr_eq(&old, settings)) {
            return;
        }
        for deed in script.faults.iter().filter(|deed| !self.followed.faults.contains(deed)) {
            match deed.at == at {
                true => {
                    topology.inject(settings, &deed.name, deed.at..deed.end);
                    self.fault_hits.extend(
                        topology
                            .meter(&deed.name)
                            .map(|meter| (deed.name.clone(), meter.recent(1, now()))),
                    );
                }
                false => topology.lift(&deed.name, at),
            }
        }
        let changed: Vec<_> =
            script.actions.iter().filter(|deed| !self.followed.actions.contains(deed)).collect();
        if changed.iter().any(|deed| deed.table.get("set").is_some()) {
            topology.apply(settings);
            self.gauges.fit(topology);
        }
        for deed in changed {
            topology.note(
                EventKind::Action,
                &deed.name,
                if deed.at == at { "is done" } else { "is undone" }.to_owned(),
            );
            deed.table["restart"]
                .as_str()
                .into_iter()
                .for_each(|service| topology.restart(service));
        }
        self.followed = script.clone();
    }

    fn end_second(&mut self, stops: &Stops, at: Time) {
        let seconds = (at - Time::ZERO).as_secs();
        let (second, standings, events) =
            (self.gauges.read(), stops.judge(seconds, self.topology), self.topology.take_events());
        self.settling =
            self.settling.max(2 * self.gauges.slowest_success(Kind::Load)).min(SETTLING[1]);
        // Copying the recording takes longer as the day goes on, so it is done less often.
        let is_due = !clock::is_virtual() && seconds.is_multiple_of(1 + seconds / 200);
        let snapshot = is_due.then(|| (self.topology.snapshot(), self.settled_before(at)));
        self.day.change(|state| {
            state.window.push(second);
            state.dropped_event_count += keep(&mut state.events, events);
            for deed in &self.followed.faults {
                let Some(recent) = self.fault_hits.get(&deed.name) else { continue };
                recent.turn(now());
                let hit_count = recent.with_view(|view| view.sum(Count::Started)) as u64;
                if hit_count > 0 || at - deed.at >= SECOND {
                    *state.hit_counts.entry(deed.name.clone()).or_default() += hit_count;
                }
            }
            (state.stops, state.snapshot) = (standings, snapshot.or(state.snapshot.take()));
        });
    }

    fn settled_before(&self, at: Time) -> Time {
        Time::from_secs((at - self.settling).secs().floor() as i64)
    }

    /// Lifts the faults, stops the load, and gives open requests their time.
    async fn wind_down(&self, at: Time) {
        let topology = self.topology;
        self.followed.faults.iter().for_each(|deed| topology.lift(&deed.name, at));
        topology.stop_load(at);
        let hurry = async {
            while !self.day.state.lock().is_hurried {
                sleep(LIVE_TICK).await;
            }
            sleep_until(at + SECOND / 2, clock::Phase::Completion).await;
            self.day.state.lock().now = self.settled_before(now()).min(at);
        };
        tokio::select! {
            biased;
            () = topology.let_requests_end() => {}
            () = hurry => {}
        }
    }
}

/// Returns how many of the oldest events it dropped.
pub fn keep(kept: &mut std::collections::VecDeque<Event>, events: Vec<Event>) -> usize {
    kept.extend(events);
    kept.drain(..kept.len().saturating_sub(MOST_EVENTS)).count()
}
