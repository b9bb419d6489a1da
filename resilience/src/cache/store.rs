use std::any::Any;
use std::sync::Arc;

use indexmap::IndexMap;
use lru::LruCache;
use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::{Stream, Time};
use tipover_vocab::{Failure, Period, Problems};
use tokio::sync::oneshot;

/// Keeps `ok` replies by their request's key.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct CacheSettings {
    /// How many keys it holds. The least recently used goes first.
    pub size: u32,
    /// How long an entry is fresh. Default: for ever.
    pub ttl: Option<Period>,
    /// For this long past its `ttl`, an entry answers, `degraded`, when the call fails.
    pub stale: Option<Period>,
    /// Misses of one key share one call.
    #[serde(default)]
    pub coalesce: bool,
    /// Whether it starts with the most popular keys. Default true.
    #[serde(default = "yes")]
    pub warm: bool,
}

fn yes() -> bool {
    true
}

impl CacheSettings {
    /// Reports the values that make no sense, each by its key.
    pub fn check(&self, problems: &mut Problems) {
        problems.at_least_one("size", self.size);
        problems.at_most("size", self.size, 10_000_000);
        problems.above_zero("ttl", self.ttl);
        if self.stale.is_some() && self.ttl.is_none() {
            problems.error("stale", "`stale` is a time past the `ttl`, and there is no `ttl`");
        }
    }
}

/// A reply in a form that can be shared. It is empty for a warm entry, or a reply with no content.
pub type Kept = Option<Arc<dyn Any + Send + Sync>>;
/// The result of a call that others wait for: its reply and whether that is degraded. It is
/// `Ok(None)` if the reply cannot be shared, or the call was cancelled.
pub type Landing = Result<Option<(Kept, bool)>, Failure>;

/// Replies by key, of which the least recently used goes first.
#[derive(Debug)]
pub struct Cache {
    settings: CacheSettings,
    /// With the time at which each was filled.
    entries: LruCache<u32, (Kept, Time)>,
    /// The keys below this that are not in `entries` are warm and unused, and take no memory.
    warm_below: u32,
    unused_warm: u32,
    started: Option<Time>,
    /// By key: those that wait for a call that is under way.
    flights: IndexMap<u32, Vec<oneshot::Sender<Landing>>>,
}

pub enum Lookup {
    Hit(Kept),
    Miss,
    /// Another call for this key is under way.
    Follow(oneshot::Receiver<Landing>),
}

impl Cache {
    /// Warm, unless its settings say otherwise.
    pub fn new(settings: CacheSettings) -> Cache {
        let warm = if settings.warm { settings.size } else { 0 };
        Cache {
            settings,
            entries: LruCache::unbounded(),
            warm_below: warm,
            unused_warm: warm,
            started: None,
            flights: IndexMap::new(),
        }
    }

    /// After a miss, make the call and then [`land`](Cache::land) it. An entry that fails
    /// `is_usable` is a miss.
    pub fn look_up(&mut self, key: u32, now: Time, is_usable: impl Fn(&Kept) -> bool) -> Lookup {
        self.use_warm(key, now);
        let ttl = self.settings.ttl;
        match self.entries.get(&key) {
            Some((kept, filled))
                if ttl.is_none_or(|ttl| now - *filled < *ttl) && is_usable(kept) =>
            {
                Lookup::Hit(kept.clone())
            }
            _ if !self.settings.coalesce => Lookup::Miss,
            _ => match self.flights.entry(key) {
                indexmap::map::Entry::Occupied(flight) => {
                    let (sender, receiver) = oneshot::channel();
                    flight.into_mut().push(sender);
                    Lookup::Follow(receiver)
                }
                indexmap::map::Entry::Vacant(flight) => {
                    flight.insert(Vec::new());
                    Lookup::Miss
                }
            },
        }
    }

    /// Ends the call that a miss began.
    pub fn land(&mut self, key: u32, landing: Landing, now: Time) {
        for follower in self.flights.swap_remove(&key).unwrap_or_default() {
            _ = follower.send(landing.clone());
        }
        let Ok(Some((kept, false))) = landing else { return };
        self.entries.put(key, (kept, now));
        if self.entries.len() + self.unused_warm as usize > self.settings.size as usize {
            match (0..self.warm_below)
                .rev()
                .find(|key| !self.entries.contains(key))
                .filter(|_| self.unused_warm > 0)
            {
                Some(least_popular) => {
                    (self.warm_below, self.unused_warm) = (least_popular, self.unused_warm - 1)
                }
                None => (self.warm_below, _) = (0, self.entries.pop_lru()),
            }
        }
    }

    /// An entry that may stand in for a call that failed.
    pub fn stale(&self, key: u32, now: Time) -> Option<Kept> {
        let (kept, filled) = self.entries.peek(&key)?;
        (now - *filled < *self.settings.ttl? + *self.settings.stale?).then(|| kept.clone())
    }

    /// Drops each entry with this probability.
    pub fn flush(&mut self, share: f64, stream: &mut Stream, now: Time) {
        for key in (0..self.warm_below).rev().filter(|_| share < 1.0) {
            self.use_warm(key, now);
        }
        (self.warm_below, self.unused_warm) = (0, 0);
        let dropped: Vec<u32> =
            self.entries.iter().map(|(key, _)| *key).filter(|_| stream.chance(share)).collect();
        dropped.iter().for_each(|key| _ = self.entries.pop(key));
    }

    /// Gives a warm key its entry. Steps of the golden ratio spread their ages evenly.
    fn use_warm(&mut self, key: u32, now: Time) {
        let started = *self.started.get_or_insert(now);
        if key < self.warm_below && !self.entries.contains(&key) {
            let age = self
                .settings
                .ttl
                .unwrap_or_default()
                .mul_f64((f64::from(key) * std::f64::consts::GOLDEN_RATIO).fract());
            self.entries.put(key, (None, started - age));
            self.entries.demote(&key);
            self.unused_warm -= 1;
        }
    }
}
