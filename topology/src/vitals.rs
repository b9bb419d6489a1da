//! Whether a service is running, frozen or down, and who is in it.

use std::cell::{Cell, RefCell};
use std::task::Waker;
use std::time::Duration;

use slab::Slab;
use tipover_clock::{Phase, Time, now, sleep_until};

#[derive(Default)]
pub struct Vitals {
    /// Counts, because faults may overlap.
    stalls: Cell<u32>,
    outages: Cell<u32>,
    frozen_since: Cell<Time>,
    frozen_for: Cell<Duration>,
    /// Goes up each time that the service loses all its requests.
    life: Cell<u32>,
    inside: RefCell<Slab<Waker>>,
}

impl Vitals {
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.stalls.get() > 0
    }

    #[inline]
    pub fn is_down(&self) -> bool {
        self.outages.get() > 0
    }

    pub fn freeze(&self, on: bool) {
        self.stalls.update(|stalls| if on { stalls + 1 } else { stalls - 1 });
        match (on, self.stalls.get()) {
            (true, 1) => self.frozen_since.set(now()),
            (false, 0) => {
                self.frozen_for.update(|total| total + (now() - self.frozen_since.get()));
                self.wake_all();
            }
            _ => {}
        }
    }

    pub fn take_down(&self, on: bool) {
        self.outages.update(|outages| if on { outages + 1 } else { outages - 1 });
        self.evict_all();
    }

    pub fn evict_all(&self) {
        self.life.update(|life| life + 1);
        self.wake_all();
    }

    fn wake_all(&self) {
        self.inside.borrow().iter().for_each(|(_, waker)| waker.wake_by_ref());
    }

    /// Waits until the service has been running for this long.
    #[inline]
    pub async fn work(&self, time: Duration) {
        let (mut due, mut frozen) = (now() + time, self.frozen_for.get());
        loop {
            sleep_until(due, Phase::Completion).await;
            let lost = self.frozen_for.get() - frozen;
            if lost.is_zero() {
                return;
            }
            (due, frozen) = (due + lost, frozen + lost);
        }
    }

    #[inline]
    pub fn enter(&self) -> Stay<'_> {
        Stay { vitals: self, life: self.life.get(), key: None }
    }
}

/// One request's presence in a service.
pub struct Stay<'a> {
    vitals: &'a Vitals,
    life: u32,
    key: Option<u32>,
}

impl Stay<'_> {
    #[inline]
    pub fn is_evicted(&self) -> bool {
        self.life != self.vitals.life.get()
    }

    /// Asks to be woken on a thaw or an eviction. A request stays in one task, so once is enough.
    #[inline]
    pub fn listen(&mut self, waker: &Waker) {
        self.key
            .get_or_insert_with(|| self.vitals.inside.borrow_mut().insert(waker.clone()) as u32);
    }
}

impl Drop for Stay<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.vitals.inside.borrow_mut().remove(key as usize);
        }
    }
}
