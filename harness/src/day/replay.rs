//! Writes a day as a scenario file that extends the original.

use super::Shared;
use super::script::{self, lay};
use super::standing::expect;
use serde_json::{Value, json};
use std::path::Path;
use tipover_reports::Run;
use tipover_scenarios::{Scenario, Secrets};
use tipover_vocab::{Period, human, link_name};

/// An observed load is replayed from at most so many of the rates that were seen.
const MOST_RATES: usize = 120;

impl Shared {
    /// All that goes over the original file, and whether it still needs a standing proxy.
    pub(super) fn replay(&self, scenario: &Scenario, day: &Value, run: &Run) -> (Value, bool) {
        let mut layer = self.chosen.clone();
        lay(&mut layer, &script::blank(&self.original, scenario.duration, scenario.seed()));
        lay(&mut layer, day);
        // A run with faults of which none is scheduled is refused.
        let unused = scenario
            .fault
            .keys()
            .filter(|_| run.fault_span().is_none())
            .map(|name| ("fault", name));
        for (kind, name) in self.original.action.keys().map(|name| ("action", name)).chain(unused) {
            layer[kind][name] = false.into();
            // What only the variant had is not there to be removed.
            if !self.base_names.contains(name) {
                layer[kind]
                    .as_object_mut()
                    .into_iter()
                    .for_each(|parts| _ = parts.shift_remove(name));
            }
        }
        // A variant or `--set` may have brought secrets in, and a saved game day gets shared.
        Secrets::default().redact_settings(&mut layer);
        layer["expect"] = json!({});
        let results = scenario.expectations.iter().zip(&run.expectations);
        let held = results.filter(|(_, result)| result.passed && !has_ended_early(run));
        held.for_each(|(each, _)| expect(&mut layer, &each.name, &each.that, each.mode));
        if run.problems.iter().all(|problem| *problem == run.evidence)
            && run.expectations.iter().any(|each| !each.skipped)
        {
            expect(
                &mut layer,
                "it ends as the day did",
                &format!("verdict == {}", run.verdict),
                None,
            );
        }
        let freed = send_what_was_observed(scenario, run, &mut layer);
        (layer, scenario.held_links().any(|(from, to, _)| !freed.contains(&link_name(from, to))))
    }

    pub(super) fn replay_text(&self, layer: Value, folder: &Path, run: &Run) -> String {
        let from_folder = || {
            let file =
                Path::new(&self.argument).canonicalize().ok().filter(|path| path.is_file())?;
            pathdiff::diff_paths(file, self.output_directory.join(folder.file_name()?))
        };
        let extends =
            from_folder().map_or(self.argument.clone(), |path| path.to_string_lossy().into_owned());
        let description =
            format!("A day on {}, played again. Its verdict was {}.", run.scenario, run.verdict);
        let mut file = json!({ "extends": extends, "name": format!("{}-day", run.scenario), "description": description });
        lay(&mut file, &layer);
        let blind = self
            .original
            .load
            .iter()
            .filter(|(_, load)| load.observe.is_some() && load.request.is_none());
        let blind = blind.map(|(name, _)| {
            format!("`{name}` sends GET on its route. If that is not right, give it a `request`.")
        });
        let failed =
            run.failures().filter(|_| !self.original.expectations.is_empty()).map(|each| {
                format!(
                    "Did not hold on the day, with {}: {:?} = {:?}",
                    each.measured, each.name, each.that
                )
            });
        let unjudged = run.expectations.iter().filter(|_| has_ended_early(run));
        let unjudged = unjudged
            .map(|each| format!("Not judged on the day: {:?} = {:?}", each.name, each.that));
        let comments = [run.repeat.clone()]
            .into_iter()
            .chain(has_ended_early(run).then(|| format!("The day ended early. {}", run.evidence)))
            .chain(unjudged)
            .chain(blind)
            .chain(failed)
            .map(|line| format!("# {}\n", human::printable(&line)));
        comments.collect::<String>() + &toml::to_string(&file).unwrap_or_default()
    }
}

/// A run that was halted, as by a stop condition, has a problem in place of a story.
fn has_ended_early(run: &Run) -> bool {
    run.story.is_empty() && !run.problems.is_empty()
}

/// Makes each load that observed send the rates that it saw, and moves its link's faults and
/// expectations on to it. Gives those links.
fn send_what_was_observed(scenario: &Scenario, run: &Run, layer: &mut Value) -> Vec<String> {
    let mut freed = Vec::new();
    for (name, load) in scenario.load.iter().filter(|(_, load)| load.observe.is_some()) {
        let Some(((from, to), series)) = scenario.ends_of(name).zip(run.series.as_ref()) else {
            continue;
        };
        let seen = series.parts[name].columns.get("rate").cloned().unwrap_or(vec![Some(1.0)]);
        let size = seen.len().div_ceil(MOST_RATES).max(5).min(seen.len());
        let point = |(index, rates): (usize, &[Option<f32>])| {
            let middle = Period(std::time::Duration::from_secs_f64(
                ((index * size) as f64 + rates.len() as f64 / 2.0) * series.step,
            ));
            json!([
                middle,
                (f64::from(rates.iter().flatten().sum::<f32>()) / rates.len() as f64 * 10.0)
                    .round()
                    / 10.0
            ])
        };
        layer["load"][name] = json!({ "observe": false, "to": load.to, "rate": seen.chunks(size).enumerate().map(point).collect::<Value>() });
        let link = link_name(from, to);
        if freed.contains(&link) {
            continue;
        }
        for (fault, _) in scenario.scheduled_faults().filter(|(_, fault)| fault.on == link) {
            layer["fault"][fault]["on"] = name.as_str().into();
        }
        let moved = |that: &str| {
            tipover_vocab::close_arrows(that).replace(&format!("{link}."), &format!("{name}."))
        };
        scenario
            .stop
            .iter()
            .filter(|(_, that)| moved(that) != **that)
            .for_each(|(stop, that)| layer["stop"][stop] = moved(that).into());
        layer.get_mut("expect").into_iter().for_each(|expect| rewrite(expect, &moved));
        if scenario.held_links().any(|held| (held.0, held.1) == (from, to)) {
            layer["link"][from][to]["listen"] = false.into();
        }
        freed.push(link);
    }
    freed
}

/// Changes every text in it.
fn rewrite(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        _ => value
            .as_object_mut()
            .into_iter()
            .flatten()
            .for_each(|(_, inner)| rewrite(inner, change)),
    }
}
