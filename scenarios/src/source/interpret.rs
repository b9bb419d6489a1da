//! From a merged tree to a checked scenario.

use std::sync::Arc;

use tipover_vocab::{Mode, Problems};

use super::read::read;
use super::{Diagnostic, Diagnostics, Node, Override, actions, outside};
use crate::{Scenario, Secrets, Usage, check, expect};

/// What a scenario was made from, so that others can be made by changing it.
#[derive(Debug)]
pub struct Origin {
    /// Without its expectations.
    pub(super) tree: Node,
    usage: Usage,
}

pub struct Interpreter<'a> {
    pub name: &'a str,
    pub variant: &'a str,
    pub usage: &'a Usage,
    /// What the last layers were laid over, if there were any.
    pub below: Option<&'a Node>,
}

impl Interpreter<'_> {
    pub fn interpret(&self, mut tree: Node, found: &mut Diagnostics) -> Option<Scenario> {
        let expect = tree.take("expect").filter(|expect| !expect.is_false());
        let taken: &[_] =
            if self.below.is_some() { &["expect"] } else { &["expect", "extends", "variant"] };
        let mut reading = read::<Scenario>(&mut tree, taken, found);
        reading.settings?;
        let mut scenario = self.settle(&tree, &mut reading.dropped, found)?;
        let mut problems = Problems::default();
        let is_new = |path: &[&str]| {
            self.below.is_some_and(|below| path.is_empty() || below.find(path).is_none())
        };
        scenario.stages = actions::stages(&scenario, &tree, found, |stage, found| {
            self.stage(stage, &tree, found)
        });
        if let Some(expect) = &expect {
            scenario.expectations = expect::read(expect, &scenario, &mut problems);
        }
        check::check(&scenario, self.usage, &is_new, &mut problems);
        scenario.origin = Some(Arc::new(Origin { tree: tree.clone(), usage: self.usage.clone() }));
        if let Some(expect) = expect {
            scenario.resolved["expect"] = expect.to_json();
            tree.table_mut()?.insert("expect".to_owned(), expect);
        }
        report(problems, &tree, &reading.dropped, &scenario.secrets, found);
        Some(scenario)
    }

    /// Reads a tree that has no mistakes left in it, with its paths and variables filled in.
    /// The paths of settings that cannot be filled in are added to `dropped`.
    fn settle(
        &self,
        tree: &Node,
        dropped: &mut Vec<Vec<String>>,
        found: &mut Diagnostics,
    ) -> Option<Scenario> {
        let (mut filled, mut shown, mut secrets) =
            (tree.clone(), tree.to_json(), Secrets::default());
        outside::anchor_paths(&mut filled, |path| path);
        if self.usage.mode == Some(Mode::Live) {
            dropped.extend(outside::fill_environment(&mut filled, &mut secrets, found));
            secrets.redact_settings(&mut filled.to_json());
            let variables = std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            secrets.add_inherited_variables(variables);
        }
        secrets.redact_settings(&mut shown);
        let mut scenario = read::<Scenario>(&mut filled, &[], found).settings?;
        for name in scenario.holders().chain(scenario.load.keys()) {
            secrets.remove(name);
        }
        (scenario.variant, scenario.resolved, scenario.secrets) =
            (self.variant.to_owned(), shown, secrets);
        if self.usage.is_attached {
            scenario.unhidden = filled.to_json();
        }
        scenario.infer();
        if scenario.name.is_empty() {
            scenario.name = self.name.to_owned();
        }
        Some(scenario)
    }

    /// The settings while some actions are in force.
    fn stage(&self, mut tree: Node, first: &Node, found: &mut Diagnostics) -> Option<Scenario> {
        let mut reading = read::<Scenario>(&mut tree, &[], found);
        reading.settings?;
        let (scenario, mut problems) =
            (self.settle(&tree, &mut reading.dropped, found)?, Problems::default());
        let usage = Usage { is_exploring: true, ..self.usage.clone() };
        check::check(
            &scenario,
            &usage,
            &|path| path.is_empty() || first.find(path).is_none(),
            &mut problems,
        );
        let mut own = Diagnostics::default();
        report(problems, &tree, &reading.dropped, &scenario.secrets, &mut own);
        found.append(own.or(()).err().unwrap_or_default());
        Some(scenario)
    }
}

fn report(
    problems: Problems,
    tree: &Node,
    dropped: &[Vec<String>],
    secrets: &Secrets,
    found: &mut Diagnostics,
) {
    for mut problem in problems.into_vec() {
        problem.message = secrets.redact(&problem.message);
        problem.help = problem.help.map(|help| secrets.redact(&help));
        // What follows from a setting that could not be read would only mislead.
        if !dropped.iter().any(|dropped| dropped.starts_with(&problem.path)) {
            let place = tree.place_of(&problem.path, false);
            found.push(Diagnostic::of(problem, place));
        }
    }
}

impl Scenario {
    /// This scenario with some settings changed, each as `PATH=VALUE`, and with no expectations.
    /// `label` is how errors refer to the changes.
    pub fn with(&self, label: &str, changes: &[impl AsRef<str>]) -> Result<Scenario, Diagnostics> {
        let layers = changes.iter().map(|change| Ok(Override::parse(label, change.as_ref())?.node));
        self.overlaid(layers.collect::<Result<Vec<_>, Diagnostics>>()?)
    }

    pub(super) fn overlaid(
        &self,
        layers: impl IntoIterator<Item = Node>,
    ) -> Result<Scenario, Diagnostics> {
        let origin = self
            .origin
            .as_ref()
            .ok_or(Diagnostic::error("this scenario was not read from text"))?;
        let (mut tree, mut found) = (origin.tree.clone(), Diagnostics::default());
        layers.into_iter().for_each(|layer| super::file::lay(&mut tree, layer, &mut found));
        let usage = &Usage { is_exploring: true, ..origin.usage.clone() };
        let interpreter = Interpreter {
            name: &self.name,
            variant: &self.variant,
            usage,
            below: Some(&origin.tree),
        };
        let scenario = interpreter.interpret(tree, &mut found);
        found.or(()).map(|()| scenario.expect("a scenario that cannot be read has an error"))
    }
}
