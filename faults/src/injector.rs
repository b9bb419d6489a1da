use std::cell::{Cell, RefCell};
use std::rc::Rc;

use http::request::Parts;
use tipover_clock::{Stream, stable_hash};
use tipover_vocab::{Context, RouteId};
use tokio::sync::Notify;

use crate::matcher::Matcher;
use crate::valves::{Tamper, Valve, Way, draws};
use crate::{Blow, ConnectionFault, Effect, FaultSettings, Reach};

/// A fault in a run: it chooses the requests that it hits, and counts them.
pub struct Injector {
    pub name: String,
    pub effect: Box<dyn Effect>,
    route: Option<RouteId>,
    matcher: Option<Matcher>,
    share: f64,
    choices: RefCell<Stream>,
    harm: RefCell<Stream>,
    /// For the draws on each TCP connection.
    seed: u64,
    count_hit: Box<dyn Fn()>,
    active: Cell<bool>,
    lifted: Notify,
}

impl std::fmt::Debug for Injector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Injector {
    /// # Panics
    ///
    /// If the settings have not passed their check.
    pub fn new(
        name: &str,
        settings: &FaultSettings,
        route: Option<RouteId>,
        seed: u64,
        count_hit: impl Fn() + 'static,
    ) -> Injector {
        let stream = |purpose| RefCell::new(Stream::new(seed, &format!("{name} {purpose}")));
        Injector {
            name: name.to_owned(),
            effect: settings.effect().expect("a checked fault has an effect"),
            route,
            matcher: settings.matching.as_ref().map(Matcher::new),
            share: settings.share.map_or(1.0, |share| share.get()),
            choices: stream("choices"),
            harm: stream("harm"),
            seed: stable_hash(seed.to_le_bytes().into_iter().chain(name.bytes())),
            count_hit: Box::new(count_hit),
            active: Cell::new(false),
            lifted: Notify::new(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.active.get()
    }

    pub fn switch(&self, on: bool) {
        self.active.set(on);
        if !on {
            self.lifted.notify_waiters();
        }
    }

    /// Waits until the fault is off.
    pub async fn lifted(&self) {
        if self.is_active() {
            self.lifted.notified().await;
        }
    }

    /// A random stream of the fault's own.
    pub fn stream(&self) -> Stream {
        self.harm.borrow_mut().fork()
    }

    pub fn hit(&self) {
        (self.count_hit)();
    }

    fn chooses(&self, context: &Context, head: Option<&Parts>) -> bool {
        self.route.is_none_or(|route| route == context.route)
            && self
                .matcher
                .as_ref()
                .is_none_or(|matcher| head.is_some_and(|head| matcher.matches(head)))
            && self.choices.borrow_mut().chance(self.share)
    }
}

impl Tamper for Injector {
    /// Both ways make the same draw, so a connection is hit or spared as a whole.
    fn valve(&self, connection: u64, way: Way) -> Option<Box<dyn Valve>> {
        let mut stream = draws(self.seed, connection);
        let is_chosen = self.effect.ways().contains(&way) && stream.chance(self.share);
        is_chosen.then(|| self.effect.valve(stream))?
    }

    fn hit(&self) {
        Injector::hit(self);
    }
}

/// The faults that are on at one place.
#[derive(Default)]
pub struct Exposure {
    active: RefCell<Vec<Rc<Injector>>>,
    followers: RefCell<Vec<Box<dyn Fn()>>>,
    is_down: Cell<bool>,
    blackhole_count: Cell<u32>,
}

impl Exposure {
    /// For what cannot draw afresh for each request, such as an open connection.
    pub fn on_change(&self, follow: impl Fn() + 'static) {
        self.followers.borrow_mut().push(Box::new(follow));
    }

    pub fn tampers(&self) -> Vec<Rc<dyn Tamper>> {
        self.active.borrow().iter().map(|injector| injector.clone() as _).collect()
    }

    pub fn switch(&self, injector: &Rc<Injector>, on: bool) {
        self.active.borrow_mut().retain(|other| !Rc::ptr_eq(other, injector));
        self.active.borrow_mut().extend(on.then(|| injector.clone()));
        if on && injector.effect.reach() == Reach::Connections(ConnectionFault::Blackhole) {
            self.blackhole_count.update(|count| count + 1);
        }
        self.notify_followers();
    }

    fn notify_followers(&self) {
        for follow in self.followers.borrow().iter() {
            follow();
        }
    }

    /// Whether the service behind this exposure has no replica running.
    pub fn is_down(&self) -> bool {
        self.is_down.get()
    }

    pub fn set_down(&self, is_down: bool) {
        self.is_down.set(is_down);
        self.notify_followers();
    }

    pub fn list_connection_faults(&self) -> Vec<(ConnectionFault, Rc<Injector>)> {
        let active = self.active.borrow();
        let faults = active.iter().filter_map(|injector| match injector.effect.reach() {
            Reach::Connections(fault) => Some((fault, injector.clone())),
            _ => None,
        });
        faults.collect()
    }

    /// How many blackholes have begun. A request that is open when this rises loses its response.
    #[inline]
    pub fn count_blackholes(&self) -> u32 {
        self.blackhole_count.get()
    }

    /// What a request suffers here, if anything.
    #[inline]
    pub fn draw(&self, context: &Context) -> Option<Box<Blow>> {
        let mut total = None;
        if !self.active.borrow().is_empty() {
            self.add_to(&mut total, context, None);
        }
        total
    }

    /// Adds what a request suffers here to what it has suffered elsewhere.
    pub fn add_to(&self, total: &mut Option<Box<Blow>>, context: &Context, head: Option<&Parts>) {
        for injector in
            self.active.borrow().iter().filter(|injector| injector.chooses(context, head))
        {
            let blow = total.get_or_insert_default();
            injector.hit();
            injector.effect.strike(blow, &mut injector.harm.borrow_mut());
            blow.on_body.extend(injector.effect.shapes_bodies().then(|| injector.clone()));
            blow.held_by.extend(injector.effect.holds().then(|| injector.clone()));
        }
    }
}
