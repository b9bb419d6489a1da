//! The timer queue. A dropped timer is removed at once, so memory follows open timers only.

use std::cell::RefCell;
use std::task::Waker;

use slab::Slab;

use crate::Time;

/// The order of things that happen at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    FaultEdge,
    Timeout,
    Completion,
    Arrival,
}

thread_local! {
    pub(crate) static TIMERS: RefCell<Timers> = const { RefCell::new(Timers::new()) };
}

/// Names one timer. The serial number tells it from a later timer in the same place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    timer: u32,
    serial: u32,
}

struct Timer {
    waker: Waker,
    serial: u32,
    position: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    /// The instant, then the serial number, then the timer: one comparison orders two entries.
    rank: i128,
}

impl Entry {
    #[inline]
    fn new(at: Time, key: Key) -> Entry {
        let low = u64::from(key.serial) << 32 | u64::from(key.timer);
        Entry { rank: i128::from(at.nanos()) << 64 | i128::from(low) }
    }

    #[inline]
    fn at(self) -> Time {
        Time::from_nanos((self.rank >> 64) as i64)
    }

    #[inline]
    fn timer(self) -> usize {
        self.rank as u32 as usize
    }
}

/// One heap per phase: the many timeouts that never fire stay out of the way of the timers that do.
pub(crate) struct Timers {
    timers: Slab<Timer>,
    heaps: [Vec<Entry>; 4],
    serial: u32,
}

impl Timers {
    const fn new() -> Timers {
        Timers { timers: Slab::new(), heaps: [const { Vec::new() }; 4], serial: 0 }
    }

    pub fn clear(&mut self) {
        *self = Timers::new();
    }

    #[inline]
    pub fn insert(&mut self, at: Time, phase: Phase, waker: Waker) -> Key {
        self.serial = self.serial.wrapping_add(1);
        let serial = self.serial;
        let timer = self.timers.insert(Timer { waker, serial, position: 0 }) as u32;
        let key = Key { timer, serial };
        let heap = &mut self.heaps[phase as usize];
        let entry = Entry::new(at, key);
        heap.push(entry);
        let last = heap.len() - 1;
        sift_up(heap, &mut self.timers, last, entry);
        key
    }

    /// The waker of a timer that has not fired yet.
    #[inline]
    pub fn waker(&mut self, key: Key) -> Option<&mut Waker> {
        let timer = self.timers.get_mut(key.timer as usize)?;
        (timer.serial == key.serial).then_some(&mut timer.waker)
    }

    #[inline]
    pub fn cancel(&mut self, key: Key, phase: Phase) -> Option<Waker> {
        self.waker(key)?;
        Some(self.remove(key.timer as usize, phase as usize))
    }

    /// Whether a timer of an earlier phase is due by `now`.
    #[inline]
    pub fn has_due_before(&self, phase: Phase, now: Time) -> bool {
        self.heaps[..phase as usize]
            .iter()
            .any(|heap| heap.first().is_some_and(|entry| entry.at() <= now))
    }

    pub fn next_at(&self) -> Option<Time> {
        self.earliest().map(|(entry, _)| entry.at())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Time, Waker)> {
        let (entry, phase) = self.earliest()?;
        Some((entry.at(), self.remove(entry.timer(), phase)))
    }

    #[inline]
    fn earliest(&self) -> Option<(Entry, usize)> {
        let tops = self.heaps.iter().enumerate();
        tops.filter_map(|(phase, heap)| Some((*heap.first()?, phase)))
            .min_by_key(|(entry, _)| entry.at())
    }

    #[inline]
    fn remove(&mut self, timer: usize, phase: usize) -> Waker {
        let Timer { waker, position, .. } = self.timers.remove(timer);
        let heap = &mut self.heaps[phase];
        let last = heap.pop().expect("every timer has an entry");
        let mut hole = position as usize;
        if hole < heap.len() {
            // The last entry usually belongs near the bottom, so sink the hole all the way first.
            while let Some(&left) = heap.get(2 * hole + 1) {
                let right = heap.get(2 * hole + 2).unwrap_or(&left);
                let child = 2 * hole + 1 + usize::from(right.rank < left.rank);
                let entry = heap[child];
                place(heap, &mut self.timers, hole, entry);
                hole = child;
            }
            sift_up(heap, &mut self.timers, hole, last);
        }
        waker
    }
}

#[inline]
fn sift_up(heap: &mut [Entry], timers: &mut Slab<Timer>, mut hole: usize, entry: Entry) {
    while hole > 0 {
        let parent = (hole - 1) / 2;
        if heap[parent].rank <= entry.rank {
            break;
        }
        place(heap, timers, hole, heap[parent]);
        hole = parent;
    }
    place(heap, timers, hole, entry);
}

#[inline]
fn place(heap: &mut [Entry], timers: &mut Slab<Timer>, position: usize, entry: Entry) {
    heap[position] = entry;
    timers[entry.timer()].position = position as u32;
}
