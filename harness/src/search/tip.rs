//! Finds where the verdict flips: a coarse scan, then bisection of each flip.

use parking_lot::Mutex;
use rayon::prelude::*;
use tipover_reports::{Flip, Point, Tip};
use tipover_scenarios::{Diagnostic, Diagnostics};
use tipover_vocab::Mode;

use super::axis::Axis;
use super::{Abort, Inquiry, Lab, Search};

/// Noise near an edge could otherwise be split without end.
const MOST_RUNS: usize = 80;
const MOST_SEEDS: usize = 1_000;

struct Effort {
    scan: usize,
    /// How close the two sides of a flip get, as a share of their value.
    precision: f64,
    usual_runs: usize,
}

impl Search {
    /// `vary` is `PATH=LOW..HIGH`.
    pub fn tip(&self, vary: &str) -> Result<Inquiry<'_>, Diagnostics> {
        let (axis, seeds) = (
            Axis::parse(vary, &self.scenario)?,
            self.seeds().take(MOST_SEEDS + 1).collect::<Vec<_>>(),
        );
        if seeds.len() > MOST_SEEDS {
            return Err(Diagnostic::error(format!("`tip` takes at most {MOST_SEEDS} seeds")).into());
        }
        let effort = match self.choices.mode() {
            Mode::Sim => Effort { scan: 9, precision: 0.005, usual_runs: 18 },
            Mode::Live => Effort { scan: 4, precision: 0.05, usual_runs: 9 },
        };
        let runs = effort.usual_runs * seeds.len();
        Ok(self.inquiry(runs, self.length() * runs as u32, move |lab, document| {
            let search = |&seed: &u64| {
                let mut points = Mutex::default();
                let ended = look(&Lab { seed, ..*lab }, &axis, &effort, &points);
                points.get_mut().sort_by(|a: &Point, b| a.values[0].total_cmp(&b.values[0]));
                (points.into_inner(), ended)
            };
            let (by_seed, endings): (Vec<Vec<Point>>, Vec<_>) =
                seeds.par_iter().with_max_len(1).map(search).unzip();
            let flips = flips(&by_seed[0]);
            document.tip = Some(Tip {
                searched: self.searched(),
                value: Flip::chief(&flips).map(|flip| {
                    if axis.is_whole { flip.high } else { (flip.low + flip.high) / 2.0 }
                }),
                varied: axis.varied.clone(),
                flips,
                seeds: seeds.len() as u32,
                disagreement: disagreement(&by_seed),
                points: by_seed[0].clone(),
            });
            endings.into_iter().collect()
        }))
    }
}

/// Works in rounds, so that which values are tried does not depend on the number of threads.
fn look(
    lab: &Lab<'_>,
    axis: &Axis,
    effort: &Effort,
    points: &Mutex<Vec<Point>>,
) -> Result<(), Abort> {
    let mut values = axis.steps(effort.scan);
    while !values.is_empty() && points.lock().len() < MOST_RUNS {
        let run = |&value: &f64| {
            lab.point(&[axis.change(value)], vec![value]).map(|point| points.lock().push(point))
        };
        values
            .par_iter()
            .with_max_len(1)
            .map(run)
            .collect::<Vec<_>>()
            .into_iter()
            .collect::<Result<(), _>>()?;
        let mut points = points.lock();
        points.sort_by(|a, b| a.values[0].total_cmp(&b.values[0]));
        let smallest = (axis.varied.high - axis.varied.low) * 1e-6;
        let middle = |flip: &Flip| {
            let (middle, gap) = (axis.tidy((flip.low + flip.high) / 2.0), flip.high - flip.low);
            let close = effort.precision * flip.high.min(axis.varied.high - axis.varied.low);
            (gap > close.max(smallest) && flip.low < middle && middle < flip.high).then_some(middle)
        };
        values = flips(&points).iter().filter_map(middle).collect();
    }
    Ok(())
}

fn flips(points: &[Point]) -> Vec<Flip> {
    let flip = |[low, high]: &[Point; 2]| Flip {
        low: low.values[0],
        high: high.values[0],
        below: low.verdict,
        above: high.verdict,
    };
    points.array_windows().map(flip).filter(|flip| flip.below != flip.above).collect()
}

/// From the lowest to the highest value at which two seeds are known to differ.
fn disagreement(by_seed: &[Vec<Point>]) -> Option<[f64; 2]> {
    // Between two points with one verdict, a seed is taken to have that verdict.
    let verdict_at = |points: &Vec<Point>, value: f64| {
        let below = points.iter().rfind(|point| point.values[0] <= value)?;
        let above = points.iter().find(|point| point.values[0] >= value)?;
        (below.verdict == above.verdict).then_some(below.verdict)
    };
    let differs = |point: &&Point| {
        by_seed.iter().any(|other| {
            verdict_at(other, point.values[0]).is_some_and(|verdict| verdict != point.verdict)
        })
    };
    let values = by_seed.iter().flatten().filter(differs).map(|point| [point.values[0]; 2]);
    values.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}
