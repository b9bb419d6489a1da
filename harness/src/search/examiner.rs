//! Watches a constant load, and ends the run as soon as it has shown what it does.

use std::time::Duration;

use parking_lot::Mutex;
use tipover_analysis::Backlog;
use tipover_clock::{Phase, Time, now, sleep_until};
use tipover_metrics::{Count, Recent, Timing};
use tipover_scenarios::Scenario;
use tipover_topology::{Halt, Topology};

/// A load is held up to this many times its usual hold, while its backlog is still falling.
pub const LONGEST: u32 = 8;
const LEAST_OK: f64 = 0.95;

pub struct Examiner {
    /// When the constant load begins.
    pub from: Time,
    pub hold: Duration,
    pub rate: f64,
    pub after_jam: bool,
    /// Whether it passed, and its `ok` answers per second at the end.
    pub result: Mutex<Option<(bool, f64)>>,
}

/// What ended in a quarter of a hold.
#[derive(Clone, Copy, Default)]
struct Slice {
    ok: f64,
    well_formed: f64,
    backlog: f64,
    overflowed: f64,
}

impl Examiner {
    /// Never returns.
    pub async fn watch(&self, scenario: &Scenario, topology: &Topology) {
        sleep_until(self.from, Phase::FaultEdge).await;
        let recent = |part: &String| Some(topology.meter(part)?.recent(1, now()));
        let loads: Vec<_> = scenario.load.keys().filter_map(recent).collect();
        let holders: Vec<_> = scenario.holders().filter_map(recent).collect();
        let mut slices = Vec::new();
        for tick in 1..=4 * LONGEST {
            sleep_until(self.from + self.hold * tick / 4, Phase::FaultEdge).await;
            slices.push(slice(&loads, &holders));
            if let Some(result) = tick.is_multiple_of(4).then(|| self.decide(&slices)).flatten() {
                *self.result.lock() = Some(result);
                topology.halt(Halt::Answered);
                break;
            }
        }
        std::future::pending().await
    }

    fn decide(&self, slices: &[Slice]) -> Option<(bool, f64)> {
        let holds = slices.len() / 4;
        let quarters: Vec<&[Slice]> = slices.chunks(holds).collect();
        let sum = |quarter: usize, figure: fn(&Slice) -> f64| {
            quarters[quarter].iter().map(figure).sum::<f64>()
        };
        let backlog = Backlog {
            levels: [1, 2, 3].map(|quarter| sum(quarter, |slice| slice.backlog) / holds as f64),
            quarter_seconds: self.hold.as_secs_f64() * holds as f64 / 4.0,
            overflows: sum(3, |slice| slice.overflowed) > 0.0,
        };
        let (ok, [first, _, last]) = (sum(3, |slice| slice.ok), backlog.levels);
        let is_well = ok > 0.0
            && ok >= LEAST_OK * sum(3, |slice| slice.well_formed)
            && !backlog.is_growing(self.rate);
        let is_longest = holds as u32 == LONGEST;
        let is_falling = !backlog.overflows && last < first - (0.001 * first).max(1.0);
        let passed = is_well || (is_longest && self.after_jam && backlog.is_falling());
        (passed || is_longest || !is_falling).then_some((passed, ok / backlog.quarter_seconds))
    }
}

fn slice(loads: &[Recent], holders: &[Recent]) -> Slice {
    let mut slice = Slice::default();
    loads.iter().chain(holders).for_each(|recent| recent.turn(now()));
    for load in loads {
        load.with_view(|view| {
            slice.ok += view.count_within(Timing::Ok, Duration::MAX) as f64;
            slice.well_formed += view.attempts() - view.sum(Count::Malformed);
        });
    }
    for holder in holders {
        holder.with_view(|view| {
            slice.backlog += Backlog::get_level(view);
            slice.overflowed += view.sum(Count::Overflowed);
        });
    }
    slice
}
