//! Whether two controllers serve fewer together than either does alone.

use rayon::prelude::*;
use tipover_metrics::{Count, Kind, Window};
use tipover_reports::Fight;

use super::knobs::{self, Knob};
use super::{Abort, Lab};
use crate::play::{Terms, Trial};

/// `ok` answers per second.
pub fn ok_rate(trial: &Trial<'_>, window: &Window) -> f64 {
    let recording = &trial.played.recording;
    let ok: f64 = recording
        .parts(Kind::Load)
        .map(|load| recording.view(load, window.clone()).sum(Count::Ok))
        .sum();
    ok / window.seconds()
}

/// The controllers that refused a load which another refused too, and the pairs among them.
pub struct Rivals {
    pub controllers: Vec<Knob>,
    pairs: Vec<[usize; 2]>,
}

impl Rivals {
    pub fn of(trial: &Trial<'_>) -> Rivals {
        let loads_of = |knob: &Knob| {
            let own = trial
                .played
                .refusals
                .iter()
                .filter(|each| each.part == knob.part && Some(each.cause) == knob.refuses_with);
            own.map(|refusal| refusal.load).collect::<indexmap::IndexSet<_>>()
        };
        let refusing: Vec<_> = knobs::all(trial.scenario)
            .into_iter()
            .map(|knob| (loads_of(&knob), knob))
            .filter(|(loads, _)| !loads.is_empty())
            .collect();
        let has_rival = |(loads, knob): &&(indexmap::IndexSet<u16>, Knob)| {
            refusing.iter().any(|(others, other)| other != knob && !loads.is_disjoint(others))
        };
        let (loads, controllers): (Vec<_>, Vec<_>) =
            refusing.iter().filter(has_rival).cloned().unzip();
        let all_pairs = (0..loads.len()).flat_map(|a| (a + 1..loads.len()).map(move |b| [a, b]));
        Rivals {
            pairs: all_pairs.filter(|&[a, b]| !loads[a].is_disjoint(&loads[b])).collect(),
            controllers,
        }
    }

    /// The worst first. `without` has the `ok` rate without each controller, where that is known.
    pub fn fights(&self, together: f64, without: &[Option<f64>]) -> Vec<Fight> {
        let fight = |&[a, b]: &[usize; 2]| {
            let without = [without[a]?, without[b]?];
            let contention = 1.0 - together / without[0].min(without[1]);
            (contention > 0.0).then(|| Fight {
                pair: [a, b].map(|index| self.controllers[index].name.clone()),
                contention,
                together,
                without,
            })
        };
        let mut fights: Vec<Fight> = self.pairs.iter().filter_map(fight).collect();
        fights.sort_by(|a, b| b.contention.total_cmp(&a.contention));
        fights
    }
}

/// The pair with the highest score, if any scores above 0.
pub fn worst(lab: &Lab<'_>, trial: &Trial<'_>, window: &Window) -> Result<Option<Fight>, Abort> {
    let rivals = Rivals::of(trial);
    lab.control.expect(rivals.controllers.len());
    let without = |knob: &Knob| {
        lab.run(&knob.removal, Terms { needs_verdict: false, ..lab.terms() }, |trial| {
            Some(ok_rate(trial, window))
        })
    };
    let without: Vec<_> = rivals
        .controllers
        .par_iter()
        .map(without)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<_, _>>()?;
    Ok(rivals.fights(ok_rate(trial, window), &without).into_iter().next())
}
