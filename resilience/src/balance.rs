//! Chooses among replicas, in constant time however many there are.

use schemars::JsonSchema;
use serde::Deserialize;
use tipover_clock::Stream;

/// How a link chooses among replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Balance {
    /// Each in turn.
    #[default]
    RoundRobin,
    /// The one with the fewest requests in it.
    LeastLoaded,
    /// The less loaded of two that are drawn at random.
    TwoChoices,
}

/// How many requests are in each replica, kept sorted.
#[derive(Debug)]
pub struct Loads {
    loads: Vec<usize>,
    /// The replicas from the least loaded up, and each one's place in that order.
    order: Vec<usize>,
    places: Vec<usize>,
    /// For each load, the place just past the last replica that has no more than it.
    ends: Vec<usize>,
}

impl Loads {
    /// All empty.
    pub fn new(replicas: usize) -> Loads {
        Loads {
            loads: vec![0; replicas],
            order: (0..replicas).collect(),
            places: (0..replicas).collect(),
            ends: vec![replicas],
        }
    }

    /// A request has gone into this replica.
    pub fn enter(&mut self, replica: usize) {
        let load = self.loads[replica];
        self.ends.resize(self.ends.len().max(load + 2), self.loads.len());
        self.ends[load] -= 1;
        self.loads[replica] += 1;
        self.move_to(replica, self.ends[load]);
    }

    /// A request has left it.
    pub fn leave(&mut self, replica: usize) {
        self.loads[replica] -= 1;
        let load = self.loads[replica];
        self.move_to(replica, self.ends[load]);
        self.ends[load] += 1;
    }

    fn move_to(&mut self, replica: usize, place: usize) {
        let other = self.order[place];
        self.order.swap(self.places[replica], place);
        self.places.swap(replica, other);
    }
}

/// One link's way of choosing.
#[derive(Debug)]
pub struct Balancer {
    /// It may be changed at any time.
    pub balance: Balance,
    next: usize,
    stream: Stream,
}

impl Balancer {
    /// `stream` breaks ties, and draws the two choices.
    pub fn new(balance: Balance, stream: Stream) -> Balancer {
        Balancer { balance, next: 0, stream }
    }

    /// The replica for the next request.
    pub fn pick(&mut self, replicas: &Loads) -> usize {
        let (count, mut below) =
            (replicas.loads.len(), |limit: usize| (self.stream.uniform() * limit as f64) as usize);
        match self.balance {
            Balance::RoundRobin => {
                let next = (self.next + 1) % count;
                std::mem::replace(&mut self.next, next)
            }
            Balance::LeastLoaded => {
                replicas.order[below(replicas.ends[replicas.loads[replicas.order[0]]])]
            }
            Balance::TwoChoices => {
                let first = below(count);
                let second = (first + 1 + below(count - 1)) % count;
                if replicas.loads[second] < replicas.loads[first] { second } else { first }
            }
        }
    }
}
