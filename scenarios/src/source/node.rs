//! A tree of plain values that remember where they were written, also after merging.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::text::Text;
use super::typography::describe_typographic_character;
use super::{Diagnostic, Diagnostics};

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub text: Arc<Text>,
    pub key_span: Range<usize>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Value {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
    List(Vec<Node>),
    Table(IndexMap<String, Node>),
}

/// A place in a text.
#[derive(Clone, Debug)]
pub struct Place {
    pub text: Arc<Text>,
    pub span: Range<usize>,
}

impl Node {
    /// All that can be parsed of `text`, and its syntax errors.
    pub fn parse_leniently(text: &Arc<Text>) -> (Node, Vec<toml::de::Error>) {
        let (table, errors) = DeTable::parse_recoverable(&text.content);
        (Node::convert(text, 0..0, Spanned::new(0..0, DeValue::Table(table.into_inner()))), errors)
    }

    pub fn parse(text: &Arc<Text>) -> Result<Node, Diagnostics> {
        let (tree, errors) = Node::parse_leniently(text);
        if errors.is_empty() {
            return Ok(tree);
        }
        let mut found = Diagnostics::default();
        let mut seen = indexmap::IndexSet::new();
        for error in errors.iter().take(Diagnostics::MOST) {
            let span = error.span().unwrap_or(0..0);
            let line_start = text.content.get(..span.start).and_then(|before| before.rfind('\n'));
            // One slip tends to upset the parser for the rest of its line.
            if seen.insert(line_start) {
                let word = text.content.get(span.clone()).unwrap_or_default();
                let bare = word.starts_with(|c: char| c.is_ascii_digit()) || word.ends_with('%');
                let help = bare.then(|| {
                    "durations and shares need quotes, as in \"250ms\" and \"40%\"".to_owned()
                });
                let line = text.content[line_start.map_or(0, |index| index + 1)..].lines().next();
                let setting = line.and_then(|line| line.split('#').next()).unwrap_or_default();
                let help = describe_typographic_character(setting).or(help);
                found.push(
                    Diagnostic::error(error.message())
                        .at(Place { text: text.clone(), span })
                        .with_help(help),
                );
            }
        }
        Err(found)
    }

    fn convert(text: &Arc<Text>, key_span: Range<usize>, value: Spanned<DeValue<'_>>) -> Node {
        let span = value.span();
        let value = match value.into_inner() {
            DeValue::String(string) => Value::Text(string.into_owned()),
            DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix())
                .map_or_else(
                    |_| Value::Float(whole.as_str().parse().unwrap_or(f64::INFINITY)),
                    Value::Integer,
                ),
            DeValue::Float(float) => Value::Float(float.as_str().parse().unwrap_or(f64::NAN)),
            DeValue::Boolean(boolean) => Value::Bool(boolean),
            DeValue::Datetime(date) => Value::Text(date.to_string()),
            DeValue::Array(items) => Value::List(
                items.into_iter().map(|item| Node::convert(text, item.span(), item)).collect(),
            ),
            DeValue::Table(table) => {
                let entry = |(key, value): (Spanned<std::borrow::Cow<'_, str>>, _)| {
                    (key.get_ref().to_string(), Node::convert(text, key.span(), value))
                };
                Value::Table(table.into_iter().map(entry).collect())
            }
        };
        Node { value, text: text.clone(), key_span, span }
    }

    pub fn is_false(&self) -> bool {
        matches!(self.value, Value::Bool(false))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Node)> {
        let table = if let Value::Table(table) = &self.value { Some(table) } else { None };
        table.into_iter().flatten()
    }

    /// A table's entry, or a list's item by its index.
    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Table(table) => table.get(key),
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    pub fn find(&self, path: &[impl AsRef<str>]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key.as_ref()))
    }

    pub fn table_mut(&mut self) -> Option<&mut IndexMap<String, Node>> {
        if let Value::Table(table) = &mut self.value { Some(table) } else { None }
    }

    pub fn take(&mut self, key: &str) -> Option<Node> {
        self.table_mut()?.shift_remove(key)
    }

    /// Removes the setting at `path`, or the whole list that it is in.
    pub fn remove(&mut self, path: &[String]) -> bool {
        let Some((key, rest)) = path.split_first() else { return false };
        match self.table_mut().and_then(|table| table.get_mut(key)) {
            Some(child @ Node { value: Value::Table(_), .. }) if !rest.is_empty() => {
                child.remove(rest)
            }
            _ => self.take(key).is_some(),
        }
    }

    /// Where the setting at `path` was written, or else the nearest table that should hold it.
    pub fn place_of(&self, path: &[String], of_key: bool) -> Place {
        let node =
            (0..=path.len()).rev().find_map(|depth| self.find(&path[..depth])).unwrap_or(self);
        node.place(of_key || matches!(node.value, Value::Table(_)))
    }

    pub fn place(&self, of_key: bool) -> Place {
        let span = if of_key { &self.key_span } else { &self.span };
        Place { text: self.text.clone(), span: span.clone() }
    }

    /// Lays `over` on top. Tables merge at every depth; anything else, and a law, replaces whole.
    /// `absent` hears of each `false` that had nothing to remove.
    pub fn merge(&mut self, over: Node, absent: &mut impl FnMut(&[String], &Node)) {
        self.merge_at(over, &mut Vec::new(), absent);
    }

    fn merge_at(
        &mut self,
        over: Node,
        path: &mut Vec<String>,
        absent: &mut impl FnMut(&[String], &Node),
    ) {
        let is_law = over.get("dist").is_some_and(|dist| matches!(dist.value, Value::Text(_)));
        match (&mut self.value, over.value) {
            (Value::Table(below), Value::Table(above)) if !is_law => {
                for (key, node) in above {
                    path.push(key.clone());
                    match below.get_mut(&key) {
                        Some(old) => old.merge_at(node, path, absent),
                        None => {
                            node.each_false(path, absent);
                            below.insert(key, node);
                        }
                    }
                    path.pop();
                }
            }
            (_, value) => *self = Node { value, ..over },
        }
    }

    fn each_false(&self, path: &mut Vec<String>, visit: &mut impl FnMut(&[String], &Node)) {
        if self.is_false() {
            visit(path, self);
        }
        for (key, node) in self.entries() {
            path.push(key.clone());
            node.each_false(path, visit);
            path.pop();
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Text(text) => text.as_str().into(),
            Value::Integer(whole) => (*whole).into(),
            Value::Float(float) => (*float).into(),
            Value::Bool(boolean) => (*boolean).into(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Table(table) => table.iter().map(|(key, node)| (key, node.to_json())).collect(),
        }
    }
}
