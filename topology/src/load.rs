//! Callers from outside.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use slab::Slab;
use tipover_clock::{Phase, Stream, Time, is_virtual, now, sleep_until, spawn};
use tipover_faults::Injector;
use tipover_metrics::{Count, Kind, Level, Meter};
use tipover_resilience::EvenShare;
use tipover_scenarios::{self as scenarios, Arrivals, Scenario};
use tipover_vocab::{Context, Outcome};

use crate::arrivals::Schedule;
use crate::keys::KeyDrawer;
use crate::link::Link;
use crate::run::Run;

/// Live, waking costs more than sending, so requests closer together than this go in batches.
pub const LEAST_SLEEP: Duration = Duration::from_micros(250);
const LEAST_THINK: Duration = Duration::from_millis(1);

pub struct Load {
    name: String,
    settings: RefCell<scenarios::Load>,
    /// What each of its requests starts from.
    context: Context,
    link: Rc<Link>,
    meter: Rc<Meter>,
    run: Rc<Run>,
    next_caller: Cell<usize>,
    malformed: RefCell<Stream>,
    keys: RefCell<Option<KeyDrawer>>,
    /// When each open request was due, and whether it is malformed.
    open: RefCell<Slab<(Time, bool)>>,
    /// A sender stops once the edition that it was started under has passed.
    usual_edition: Cell<u32>,
    surge_edition: Cell<u32>,
    surges: RefCell<Vec<(Rc<Injector>, f64)>>,
    /// While surges come to less than 1, they leave some of the usual requests out.
    thinning: RefCell<Option<Box<dyn FnMut() -> bool>>>,
}

impl Load {
    pub fn new(run: &Rc<Run>, scenario: &Scenario, name: &str, link: Rc<Link>) -> Load {
        let settings = &scenario.load[name];
        let (next_caller, open, usual_edition, surge_edition, surges, thinning) =
            Default::default();
        Load {
            name: name.to_owned(),
            context: Context {
                load: scenario.load.get_index_of(name).unwrap_or(0) as u16,
                route: settings
                    .route
                    .as_ref()
                    .and_then(|route| scenario.route_id(route))
                    .unwrap_or_default(),
                ..Context::default()
            },
            settings: RefCell::new(settings.clone()),
            link,
            meter: run.recorder.meter(name, Kind::Load),
            run: run.clone(),
            malformed: RefCell::new(run.stream(name, "malformed")),
            keys: RefCell::new(
                settings.keys.map(|keys| KeyDrawer::new(keys, run.stream(name, "keys"))),
            ),
            next_caller,
            open,
            usual_edition,
            surge_edition,
            surges,
            thinning,
        }
    }

    /// Sends from `start` on, in place of whatever it was sending.
    pub fn start(self: &Rc<Load>, start: Time) {
        self.usual_edition.update(|edition| edition + 1);
        let (settings, edition) = (self.settings.borrow(), self.usual_edition.get());
        let stream = self.run.stream(&self.name, &format!("arrivals {edition}"));
        self.meter.set(Level::Workers, start, settings.users.unwrap_or(0).into());
        if let Some(rate) = &settings.rate {
            // Whatever the warm-up, an even load has a request at time 0.
            let lead = (rate.requests(start.secs(), 0.0) + 1e-9).fract() - 1e-9;
            let arrivals = settings.arrivals.unwrap_or_default();
            let schedule = Schedule::new(rate, 1.0, arrivals, start, lead.max(0.0), stream);
            spawn(self.clone().send(schedule, move |load| {
                let kept = || load.thinning.borrow_mut().as_mut().is_none_or(|keeps| keeps());
                (load.usual_edition.get() == edition).then(kept)
            }));
        } else {
            let stream = Rc::new(RefCell::new(stream));
            for _ in 0..settings.users.unwrap_or(0) {
                spawn(self.clone().be_user(start, edition, stream.clone()));
            }
        }
    }

    pub fn update(self: &Rc<Load>, settings: &scenarios::Load) {
        let old = self.settings.replace(settings.clone());
        if (&old.rate, old.arrivals, old.users)
            != (&settings.rate, settings.arrivals, settings.users)
        {
            self.start(now());
            self.apply_surges();
        }
    }

    /// `wanted` tells whether to send the request that is due, or (`None`) to stop.
    async fn send(self: Rc<Load>, schedule: Schedule, wanted: impl Fn(&Load) -> Option<bool>) {
        let mut woke = Time::from_nanos(i64::MIN);
        for due in schedule.take_while(|&due| due < self.run.end.get()) {
            if is_virtual() {
                sleep_until(due, Phase::Arrival).await;
            } else if due > now() {
                woke = due.max(woke + LEAST_SLEEP);
                sleep_until(woke, Phase::Arrival).await;
            } else {
                // A generator that is behind never has to wait, and must still let the requests run.
                tokio::task::coop::consume_budget().await;
            }
            match wanted(&self).filter(|_| !self.run.is_over()) {
                Some(true) => self.launch(due),
                Some(false) => {}
                None => return,
            }
        }
    }

    async fn be_user(self: Rc<Load>, start: Time, edition: u32, stream: Rc<RefCell<Stream>>) {
        let think = || {
            let law = self.settings.borrow().think;
            law.map_or(LEAST_THINK, |law| law.draw(&mut stream.borrow_mut()).max(LEAST_THINK))
        };
        // Users start partway through a pause, so that they do not all begin at one instant.
        let mut due = start + think().mul_f64(stream.borrow_mut().uniform());
        let caller = self.take_turn();
        while due < self.run.end.get() {
            sleep_until(due, Phase::Arrival).await;
            if self.usual_edition.get() != edition || self.run.is_over() {
                return;
            }
            self.run.keep_time(due);
            let (key, context) = self.begin(due);
            self.meter.shift(Level::Working, now(), 1.0);
            let answer = Box::pin(self.link.call(caller, context)).await;
            self.meter.shift(Level::Working, now(), -1.0);
            self.end(key, context.trace, Outcome::of(answer));
            due = now() + think();
        }
    }

    pub fn surge(self: &Rc<Load>, injector: &Rc<Injector>, factor: f64, on: bool) {
        let mut surges = self.surges.borrow_mut();
        surges.retain(|(other, _)| !Rc::ptr_eq(other, injector));
        surges.extend(on.then(|| (injector.clone(), factor)));
        drop(surges);
        self.apply_surges();
    }

    fn apply_surges(self: &Rc<Load>) {
        self.surge_edition.update(|edition| edition + 1);
        self.thinning.take();
        let (settings, edition) = (self.settings.borrow(), self.surge_edition.get());
        let (faults, factors): (Vec<_>, Vec<f64>) = self.surges.borrow().iter().cloned().unzip();
        let (Some(rate), Some(latest)) = (&settings.rate, faults.last()) else { return };
        let (factor, mut stream) = (factors.iter().product::<f64>(), latest.stream());
        let arrivals = settings.arrivals.unwrap_or_default();
        let hit = move || faults.iter().for_each(|fault| fault.hit());
        if factor > 1.0 {
            let extra = Schedule::new(rate, factor - 1.0, arrivals, now(), 0.5, stream);
            spawn(self.clone().send(extra, move |load| {
                (load.surge_edition.get() == edition).then(&hit).map(|()| true)
            }));
        } else if factor < 1.0 {
            let mut evenly = EvenShare::new(factor);
            self.thinning.replace(Some(Box::new(move || {
                hit();
                if arrivals == Arrivals::Even { evenly.picks() } else { stream.chance(factor) }
            })));
        }
    }

    pub fn burst(self: &Rc<Load>, injector: &Injector, count: u32) {
        let due = now();
        for _ in (0..count).take_while(|_| !self.run.is_over()) {
            injector.hit();
            self.launch(due);
        }
    }

    #[inline]
    fn launch(self: &Rc<Load>, due: Time) {
        let (load, caller, (key, context)) = (self.clone(), self.take_turn(), self.begin(due));
        spawn(async move {
            sleep_until(due, Phase::Arrival).await;
            load.run.keep_time(due);
            let answer = load.link.call(caller, context).await;
            load.end(key, context.trace, Outcome::of(answer));
        });
    }

    #[inline]
    fn take_turn(&self) -> usize {
        let next = self.next_caller.get() + 1;
        self.next_caller.replace(if next < self.link.callers() { next } else { 0 })
    }

    #[inline]
    fn begin(&self, due: Time) -> (usize, Context) {
        let malformed = self.malformed.borrow_mut().chance(self.settings.borrow().invalid.get());
        self.count_request(due, malformed, 1.0);
        self.run.opened();
        let trace = self.run.tracer.pick(&self.name, due);
        let key = self.keys.borrow_mut().as_mut().map_or(0, KeyDrawer::draw);
        let context = Context { key, trace, malformed, ..self.context };
        (self.open.borrow_mut().insert((due, malformed)), context)
    }

    #[inline]
    fn count_request(&self, due: Time, malformed: bool, amount: f64) {
        self.meter.add(Count::Started, due, amount);
        if malformed {
            self.meter.add(Count::Malformed, due, amount);
        }
    }

    #[inline]
    fn end(&self, key: usize, trace: u16, outcome: Outcome) {
        let Some((due, malformed)) = self.open.borrow_mut().try_remove(key) else { return };
        self.meter.ended(due, outcome, now() - due, malformed);
        self.run.closed();
        if trace != 0 {
            self.run.tracer.end(trace, outcome);
        }
        if now() >= self.run.end.get() && self.is_idle() {
            self.run.attention.notify_one();
        }
    }

    pub fn is_idle(&self) -> bool {
        self.open.borrow().is_empty()
    }

    /// Ends the open requests as timeouts. In a halted run they have no outcome: they stay in the
    /// offered load, unless a search ended the run and reads its success rate.
    pub fn close(&self) {
        for (_, (due, malformed)) in self.open.take() {
            match *self.run.halt.borrow() {
                None => self.meter.ended(due, Outcome::Timeout, now() - due, malformed),
                Some(crate::Halt::Answered) => self.count_request(due, malformed, -1.0),
                Some(_) => {}
            }
        }
    }
}
