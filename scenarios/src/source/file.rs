//! Stacks a scenario's layers: `extends`, the base, the variant's chain, the overrides.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use tipover_vocab::{Problems, suggest};

use super::interpret::Interpreter;
use super::text::Text;
use super::{Diagnostic, Diagnostics, Node, Override, Value};
use crate::{Scenario, Usage, check, limits};

/// A scenario file with its variants, read but not yet checked.
#[derive(Clone, Debug)]
pub struct ScenarioFile {
    /// What to pass on the command line to run it.
    pub argument: String,
    name: String,
    base: Node,
    variants: IndexMap<String, Node>,
}

impl ScenarioFile {
    /// Opens the file at this path, or else the catalog's scenario of this name.
    pub fn open(name: impl AsRef<Path>) -> Result<ScenarioFile, Diagnostics> {
        let name = name.as_ref();
        ScenarioFile::new(name, Text::open(name, Some(Path::new("")))?)
    }

    pub(crate) fn of_catalog(name: &str) -> Result<ScenarioFile, Diagnostics> {
        ScenarioFile::new(Path::new(name), Text::open(Path::new(name), None)?)
    }

    /// Reads a scenario from text, as if it were a file at this path.
    pub fn parse(path: impl AsRef<Path>, content: &str) -> Result<ScenarioFile, Diagnostics> {
        let path = path.as_ref();
        ScenarioFile::new(path, Text::new(&path.to_string_lossy(), content, Some(path.to_owned())))
    }

    fn new(path: &Path, text: Arc<Text>) -> Result<ScenarioFile, Diagnostics> {
        let mut base = compose(&text, &mut Vec::new())?;
        let mut found = Diagnostics::default();
        let variants = match base.take("variant") {
            Some(Node { value: Value::Table(variants), .. }) => variants,
            Some(other) => {
                found.push(
                    Diagnostic::error("expected tables like [variant.NAME]").at(other.place(true)),
                );
                IndexMap::new()
            }
            None => IndexMap::new(),
        };
        if let Some((_, extra)) = variants.get_index(limits::VARIANTS) {
            let message = format!("a scenario has at most {} variants", limits::VARIANTS);
            found.push(Diagnostic::error(message).at(extra.place(true)));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        found.or(ScenarioFile {
            argument: path.to_string_lossy().into_owned(),
            name,
            base,
            variants,
        })
    }

    /// The text of the file itself.
    pub fn text(&self) -> &str {
        &self.base.text.content
    }

    /// `base`, then each variant.
    pub fn variant_names(&self) -> impl Iterator<Item = &str> {
        let own = self.variants.keys().map(String::as_str);
        [Scenario::BASE].into_iter().chain(own.filter(|name| *name != Scenario::BASE))
    }

    /// The scenario that a variant and these overrides give, if it has no errors.
    pub fn resolve(
        &self,
        variant: &str,
        overrides: &[Override],
        usage: &Usage,
    ) -> Result<Scenario, Diagnostics> {
        let (scenario, found) = self.examine(variant, overrides, usage);
        found.or(()).map(|()| scenario.expect("a scenario that cannot be read has an error"))
    }

    /// The scenario as far as it can be read, with all its errors and warnings.
    pub fn examine(
        &self,
        variant: &str,
        overrides: &[Override],
        usage: &Usage,
    ) -> (Option<Scenario>, Diagnostics) {
        let mut own = Diagnostics::default();
        let tree = self.stack(variant, overrides, &mut own);
        let below = (variant != Scenario::BASE || !overrides.is_empty()).then_some(&self.base);
        let interpreter = Interpreter { name: &self.name, variant, usage, below };
        let scenario = tree.and_then(|tree| interpreter.interpret(tree, &mut own));
        let mut found = Diagnostics::default();
        for mut each in own.iter().cloned() {
            each.variant = self.variants.contains_key(variant).then(|| variant.to_owned());
            found.push(each);
        }
        (scenario, found)
    }

    fn stack(
        &self,
        variant: &str,
        overrides: &[Override],
        found: &mut Diagnostics,
    ) -> Option<Node> {
        if let Some(reserved) =
            self.variants.get(Scenario::BASE).filter(|_| variant == Scenario::BASE)
        {
            found.push(Diagnostic::error("the name `base` is reserved").at(reserved.place(true)));
        }
        let chain = self.chain(variant).map_err(|error| found.push(*error)).ok()?;
        let mut tree = self.base.clone();
        for layer in chain {
            keep_inherited_expectations(&mut tree);
            lay(&mut tree, layer, found);
        }
        overrides.iter().for_each(|each| lay(&mut tree, each.node.clone(), found));
        Some(tree)
    }

    /// The variant after those that it extends.
    fn chain(&self, variant: &str) -> Result<Vec<Node>, Box<Diagnostic>> {
        let mut chain = IndexMap::new();
        let (mut name, mut named_at) = (variant.to_owned(), None);
        while name != Scenario::BASE {
            let fail = |message: String, help: Option<String>| {
                let error = Diagnostic::error(message).with_help(help);
                Err(Box::new(named_at.iter().cloned().fold(error, Diagnostic::at)))
            };
            let Some(mut layer) = self.variants.get(&name).cloned() else {
                let message = format!("{} has no variant `{name}`", self.name);
                return fail(message, suggest(&name, self.variant_names()));
            };
            if chain.contains_key(&name) {
                return fail(format!("`{name}` extends itself in the end"), None);
            } else if chain.len() >= limits::EXTENDS_DEPTH {
                return fail(
                    format!("`extends` goes more than {} deep", limits::EXTENDS_DEPTH),
                    None,
                );
            }
            let mut problems = Problems::default();
            check::check_spelling("", &name, &mut problems);
            if layer.table_mut().is_none() {
                problems.error("", "a variant is a table of the settings that it changes");
            } else if layer.get("name").is_some() {
                problems.error("name", "a variant cannot change the scenario's `name`");
            }
            if let Some(problem) = problems.into_vec().pop() {
                let place = layer.place_of(&problem.path, true);
                return Err(Box::new(Diagnostic::of(problem, place)));
            }
            let parent = take_extends(&mut layer)?;
            chain.insert(name, layer);
            (name, named_at) =
                parent.map_or((Scenario::BASE.to_owned(), None), |(name, at)| (name, Some(at)));
        }
        Ok(chain.into_values().rev().collect())
    }
}

/// The file's own settings over all that it extends. `below` are the files that extend it.
fn compose(text: &Arc<Text>, below: &mut Vec<Arc<Text>>) -> Result<Node, Diagnostics> {
    let mut own = Node::parse(text)?;
    let Some((name, place)) = take_extends(&mut own).map_err(|error| *error)? else {
        return Ok(own);
    };
    let parent =
        Text::open(Path::new(&name), text.folder()).map_err(|error| error.at(place.clone()))?;
    below.push(text.clone());
    if below.iter().any(|text| text.is_same(&parent)) {
        return Err(Diagnostic::error(format!("`{name}` extends itself in the end"))
            .at(place)
            .into());
    } else if below.len() > limits::EXTENDS_DEPTH {
        let message = format!("`extends` goes more than {} deep", limits::EXTENDS_DEPTH);
        return Err(Diagnostic::error(message).at(place).into());
    }
    let mut tree = compose(&parent, below)?;
    for key in ["name", "description", "expect", "variant"] {
        tree.take(key);
    }
    let mut found = Diagnostics::default();
    tree.text = text.clone();
    lay(&mut tree, own, &mut found);
    found.or(tree)
}

fn take_extends(layer: &mut Node) -> Result<Option<(String, super::node::Place)>, Box<Diagnostic>> {
    let Some(node) = layer.take("extends") else { return Ok(None) };
    match &node.value {
        Value::Text(name) => Ok(Some((name.trim().to_owned(), node.place(false)))),
        _ => Err(Box::new(
            Diagnostic::error("`extends` takes one name, in quotes").at(node.place(false)),
        )),
    }
}

fn keep_inherited_expectations(tree: &mut Node) {
    let expect = tree.table_mut().and_then(|table| table.get_mut("expect")?.table_mut());
    if let Some(expect) = expect {
        expect.retain(|key, node| key == "always" && matches!(node.value, Value::Table(_)));
    }
}

/// Merges a layer in. Removing a part that is not there is surely a slip in its name.
pub(super) fn lay(tree: &mut Node, layer: Node, found: &mut Diagnostics) {
    let mut missing = Vec::new();
    tree.merge(layer, &mut |path, node| {
        let is_part = path.len() == 2 && !["healthy", "expect"].contains(&path[0].as_str());
        missing.extend(is_part.then(|| (path.to_vec(), node.place(true))));
    });
    for (path, place) in missing {
        let (kind, name) = (&path[0], &path[1]);
        let known = tree.get(kind).into_iter().flat_map(Node::entries).map(|(key, _)| key);
        let help = suggest(name, known.filter(|key| *key != name));
        found.push(
            Diagnostic::error(format!("there is no {kind} `{name}` to remove"))
                .at(place)
                .with_help(help),
        );
    }
}
