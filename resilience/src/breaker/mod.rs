mod settings;
mod window;

use std::time::Duration;

use tipover_clock::Time;
use tipover_vocab::{Cause, Context, Failure, Outcome};

pub use settings::BreakerSettings;
use window::{Rolling, Tally};

use crate::pace::EvenShare;
use crate::{Change, Gate};

/// Stops calling a callee that is failing, and finds the way back with care.
///
/// It has no timers: each call first brings it up to date.
#[derive(Debug)]
pub struct Breaker {
    settings: BreakerSettings,
    probe_patience: Duration,
    state: State,
    /// Goes up at each change of state, so that results from before it are ignored.
    generation: u32,
    change: Option<Change>,
}

#[derive(Debug)]
enum State {
    /// Goes to `Open` on too many bad calls.
    Closed(Rolling),
    /// Goes to `HalfOpen` when the time is up.
    Open { until: Time },
    /// Goes to `Open` on a bad probe; after enough good ones, to `Ramp` or `Closed`.
    HalfOpen { good: u32, next_probe: Time, probe_due: Option<Time> },
    /// Goes a step up or down once its sample is in: to `Closed` at the top, `Open` at the bottom.
    Ramp(Step),
    /// Replaced by another breaker. Lets through what still comes its way.
    Retired,
}

#[derive(Debug)]
struct Step {
    index: usize,
    share: EvenShare,
    sampling_until: Time,
    /// Sampled calls that have not ended, and those that have.
    open: u32,
    ended: Tally,
}

#[derive(Debug)]
pub struct Ticket {
    /// There is none for a call on the ramp that is not part of the sample.
    generation: Option<u32>,
    started: Time,
}

const REFUSED: Failure = Failure::new(Outcome::Busy, Cause::Breaker);

impl Breaker {
    /// `timeout` is that of the calls below it, if they have one.
    pub fn new(settings: BreakerSettings, timeout: Option<Duration>) -> Breaker {
        Breaker {
            probe_patience: timeout.unwrap_or(*settings.open_for),
            state: State::Closed(Rolling::new(*settings.window)),
            generation: 0,
            change: None,
            settings,
        }
    }

    /// The share of traffic that it lets through.
    pub fn release(&self) -> f64 {
        match &self.state {
            State::Closed(_) | State::Retired => 1.0,
            State::Open { .. } | State::HalfOpen { .. } => 0.0,
            State::Ramp(step) => self.settings.ramp[step.index].get(),
        }
    }

    pub(crate) fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.probe_patience = timeout.unwrap_or(*self.settings.open_for);
    }

    pub(crate) fn retire(&mut self) {
        self.state = State::Retired;
    }

    fn enter(&mut self, state: State, setback: bool) {
        let before = self.release();
        self.state = state;
        self.generation = self.generation.wrapping_add(1);
        let release = self.release();
        if setback || release != before {
            self.change = Some(Change { release, setback });
        }
    }

    fn open(&mut self, at: Time) {
        self.enter(State::Open { until: at + *self.settings.open_for }, true);
    }

    /// Starts a step of the ramp, or closes if there is no such step.
    fn step(&mut self, index: usize, now: Time, setback: bool) {
        let state = match self.settings.ramp.get(index) {
            None => State::Closed(Rolling::new(*self.settings.window)),
            Some(share) => State::Ramp(Step {
                index,
                share: EvenShare::new(share.get()),
                sampling_until: now + *self.settings.ramp_step(),
                open: 0,
                ended: Tally::default(),
            }),
        };
        self.enter(state, setback);
    }

    /// Makes the changes that time alone brings.
    #[inline]
    fn catch_up(&mut self, now: Time) {
        if let State::HalfOpen { probe_due: Some(due), .. } = self.state
            && now >= due
        {
            self.open(due);
        }
        match &self.state {
            &State::Open { until } if now >= until => {
                self.enter(State::HalfOpen { good: 0, next_probe: now, probe_due: None }, false);
            }
            State::Ramp(step) if step.open == 0 && step.is_sealed(now, &self.settings) => {
                self.judge(step.index, step.ended.bad_share(), now);
            }
            _ => {}
        }
    }

    fn judge(&mut self, index: usize, bad_share: f64, now: Time) {
        if bad_share <= self.settings.recover_rate() {
            self.step(index + 1, now, false);
        } else if bad_share < self.settings.failure_rate.get() {
            self.step(index, now, false);
        } else if let Some(lower) = index.checked_sub(1) {
            self.step(lower, now, true);
        } else {
            self.open(now);
        }
    }

    /// Whether a call was bad; `None` if it is left out.
    #[inline]
    fn is_bad(&self, outcome: Outcome, took: Duration) -> Option<bool> {
        match outcome.is_success() {
            true => Some(self.settings.slow_call.is_some_and(|slow| took > *slow)),
            false => self.settings.counts.contains(&outcome).then_some(true),
        }
    }
}

impl Step {
    fn is_sealed(&self, now: Time, settings: &BreakerSettings) -> bool {
        now >= self.sampling_until && self.open + self.ended.calls >= settings.min_calls
    }
}

impl Gate for Breaker {
    type Ticket = Ticket;

    #[inline]
    fn admit(&mut self, _: &Context, now: Time) -> Result<Ticket, Failure> {
        self.catch_up(now);
        let mut generation = Some(self.generation);
        match &mut self.state {
            State::Closed(_) | State::Retired => {}
            State::HalfOpen { next_probe, probe_due: due @ None, .. } if now >= *next_probe => {
                *next_probe = now + *self.settings.probe_every;
                *due = Some(now + self.probe_patience);
            }
            State::Open { .. } | State::HalfOpen { .. } => return Err(REFUSED),
            State::Ramp(step) => {
                if !step.share.picks() {
                    return Err(REFUSED);
                } else if step.is_sealed(now, &self.settings) {
                    generation = None;
                } else {
                    step.open += 1;
                }
            }
        }
        Ok(Ticket { generation, started: now })
    }

    #[inline]
    fn settle(&mut self, ticket: Ticket, outcome: Option<Outcome>, now: Time) {
        self.catch_up(now);
        if ticket.generation != Some(self.generation) {
            return;
        }
        let bad = outcome.and_then(|outcome| self.is_bad(outcome, now - ticket.started));
        match (&mut self.state, bad) {
            (State::Closed(window), Some(bad)) => {
                let tally = window.add(now, bad);
                let enough = tally.calls >= self.settings.min_calls;
                if enough && tally.bad_share() >= self.settings.failure_rate.get() {
                    self.open(now);
                }
            }
            (State::HalfOpen { good, probe_due, .. }, _) => {
                *probe_due = None;
                *good += u32::from(bad == Some(false));
                if bad == Some(true) || outcome.is_none() {
                    self.open(now);
                } else if *good >= self.settings.probes {
                    self.step(0, now, false);
                }
            }
            (State::Ramp(step), _) => {
                step.open -= 1;
                bad.into_iter().for_each(|bad| step.ended.add(bad));
                self.catch_up(now);
            }
            _ => {}
        }
    }

    #[inline]
    fn take_change(&mut self) -> Option<Change> {
        self.change.take()
    }
}
