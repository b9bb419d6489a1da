use rayon::prelude::*;
use tipover_reports::{Part, Point, Sweep};
use tipover_scenarios::{Diagnostic, Diagnostics};
use tipover_vocab::{Verdict, human};

use super::axis::Axis;
use super::{Abort, Inquiry, Lab, Search};

const MOST_RUNS: f64 = 10_000.0;

impl Search {
    /// Each of `vary` is `PATH=LOW..HIGH`. `steps` has the number of values for each, or one for all.
    pub fn sweep(&self, vary: &[String], steps: &[usize]) -> Result<Inquiry<'_>, Diagnostics> {
        let refuse = |why: String| Err(Diagnostic::error(why).into());
        let axes: Vec<Axis> = vary
            .iter()
            .map(|given| Axis::parse(given, &self.scenario))
            .collect::<Result<_, _>>()?;
        let steps: Vec<usize> =
            match (&axes[..], steps) {
                ([a, b], _) if a.varied.path == b.varied.path => {
                    return refuse(format!("`{}` is varied twice", a.varied.path));
                }
                ([_] | [_, _], [all]) => vec![*all; axes.len()],
                ([_, _], [_, _]) => steps.to_vec(),
                _ => return refuse(
                    "a sweep varies one or two settings, with one number of steps or one for each"
                        .to_owned(),
                ),
            };
        let seeds = self.choices.seeds.unwrap_or(1);
        let runs = steps.iter().map(|&count| count as f64).product::<f64>() * f64::from(seeds);
        if steps.iter().any(|&count| count < 2) {
            return refuse("a sweep takes at least 2 steps".to_owned());
        } else if runs > MOST_RUNS {
            return refuse(format!(
                "that is {} runs, and the limit for a sweep is {}",
                human::number(runs),
                human::number(MOST_RUNS)
            ));
        }
        let values: Vec<Vec<f64>> =
            axes.iter().zip(steps).map(|(axis, count)| axis.steps(count)).collect();
        let grid: Vec<Vec<f64>> = match &values[..] {
            [across, down] => {
                down.iter().flat_map(|&y| across.iter().map(move |&x| vec![x, y])).collect()
            }
            _ => values[0].iter().map(|&x| vec![x]).collect(),
        };
        let varied: Vec<_> = axes.iter().map(|axis| axis.varied.clone()).collect();
        let changes = move |values: &[f64]| {
            axes.iter().zip(values).map(|(axis, value)| axis.change(*value)).collect::<Vec<_>>()
        };
        for values in &grid {
            self.scenario.with("--vary", &changes(values))?;
        }
        let shard =
            self.choices.shard_of([&self.scenario].into_iter(), &format!("{varied:?} {grid:?}"));
        let own = self.choices.shard.unwrap_or(Part::WHOLE).of(grid.len());
        let runs = own.len() * seeds as usize;
        let time = self.length() * runs.div_ceil(self.choices.threads().max(1)) as u32;
        Ok(self.inquiry(runs, time, move |lab, document| {
            let run = |&index: &usize| self.worst_point(lab, &changes(&grid[index]), &grid[index]);
            let results: Vec<_> = own.par_iter().with_max_len(1).map(run).collect();
            let mut sweep =
                Sweep { searched: self.searched(), axes: varied, seeds, points: Vec::new() };
            let mut first_abort = None;
            for (result, index) in results.into_iter().zip(own) {
                let unknown = Point {
                    values: grid[index].clone(),
                    verdict: Verdict::Inconclusive,
                    recovery_time: None,
                };
                sweep.points.extend(match &result {
                    Ok(point) => Some(point.clone()),
                    Err(abort) => matches!(abort, Abort::Broken(_)).then_some(unknown),
                });
                first_abort = first_abort
                    .or(result.err().filter(|abort| !matches!(abort, Abort::Interrupted)));
            }
            (document.sweep, document.shard) = (Some(sweep), shard);
            first_abort.map_or(Ok(()), Err)
        }))
    }

    fn worst_point(
        &self,
        lab: &Lab<'_>,
        changes: &[String],
        values: &[f64],
    ) -> Result<Point, Abort> {
        let points = self.seeds().map(|seed| Lab { seed, ..*lab }.point(changes, values.to_vec()));
        let badness = |point: &Point| (point.verdict, point.recovery_time.map(f64::to_bits));
        Ok(points
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .max_by_key(badness)
            .expect("there is at least one seed"))
    }
}
