//! Who holds a worker and who waits for one.

use std::task::Waker;

use schemars::JsonSchema;
use serde::Deserialize;
use slab::Slab;

/// Which waiting request goes next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// The oldest.
    #[default]
    Fifo,
    /// The newest.
    Lifo,
}

pub enum Arrival {
    Start,
    Wait(usize),
    Full,
}

/// The waiters form a ring through a blank entry, so any of them can leave in constant time.
const RING: usize = 0;

#[derive(Debug, Default)]
struct Waiter {
    older: usize,
    newer: usize,
    waker: Option<Waker>,
    /// It is out of the ring and owns a worker, though it may not know yet.
    granted: bool,
}

#[derive(Debug)]
pub struct Pool {
    pub workers: usize,
    pub places: usize,
    pub order: Order,
    busy: usize,
    waiting: usize,
    waiters: Slab<Waiter>,
}

impl Default for Pool {
    fn default() -> Pool {
        let (workers, places, order) = (usize::MAX, usize::MAX, Order::Fifo);
        let waiters = [(RING, Waiter::default())].into_iter().collect();
        Pool { workers, places, order, busy: 0, waiting: 0, waiters }
    }
}

impl Pool {
    #[inline]
    pub fn arrive(&mut self) -> Arrival {
        if self.busy < self.workers {
            self.busy += 1;
            return Arrival::Start;
        }
        if self.waiting >= self.places {
            return Arrival::Full;
        }
        let older = self.waiters[RING].older;
        let key = self.waiters.insert(Waiter { older, newer: RING, waker: None, granted: false });
        self.waiters[older].newer = key;
        self.waiters[RING].older = key;
        self.waiting += 1;
        Arrival::Wait(key)
    }

    /// Whether the waiter now holds a worker, which ends its wait.
    #[inline]
    pub fn claim(&mut self, key: usize, waker: &Waker) -> bool {
        let waiter = &mut self.waiters[key];
        if waiter.granted {
            self.waiters.remove(key);
            return true;
        }
        waiter.waker = Some(waker.clone());
        false
    }

    /// Ends a wait early. A worker that was on its way goes back.
    pub fn abandon(&mut self, key: usize) {
        match self.waiters[key].granted {
            true => self.release(),
            false => self.unlink(key),
        }
        self.waiters.remove(key);
    }

    #[inline]
    pub fn release(&mut self) {
        self.busy -= 1;
    }

    /// Hands a free worker to the next waiter, and returns whom to wake.
    #[inline]
    pub fn grant(&mut self) -> Option<Waker> {
        while self.waiting > 0 && self.busy < self.workers {
            let key = match self.order {
                Order::Fifo => self.waiters[RING].newer,
                Order::Lifo => self.waiters[RING].older,
            };
            self.unlink(key);
            self.busy += 1;
            self.waiters[key].granted = true;
            if let Some(waker) = self.waiters[key].waker.take() {
                return Some(waker);
            }
        }
        None
    }

    #[inline]
    fn unlink(&mut self, key: usize) {
        let Waiter { older, newer, .. } = self.waiters[key];
        self.waiters[older].newer = newer;
        self.waiters[newer].older = older;
        self.waiting -= 1;
    }
}
