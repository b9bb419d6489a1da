//! Scenarios made from another by a program, which works in JSON where people write TOML.

use serde_json::{Map, Value};

use super::json::as_text;
use super::{Diagnostics, Node, outside};
use crate::Scenario;

impl Scenario {
    /// This scenario with a layer over it. Its only expectations are the layer's.
    pub fn edited(&self, layer: &Value) -> Result<Scenario, Diagnostics> {
        self.overlaid([Node::parse(&as_text("the changes", layer)?)?])
    }

    /// Its settings as they were written, with nothing hidden or filled in, and every path absolute.
    pub fn written(&self) -> Value {
        let Some(mut tree) = self.origin.as_ref().map(|origin| origin.tree.clone()) else {
            return Value::Null;
        };
        outside::anchor_paths(&mut tree, |path| std::path::absolute(&path).unwrap_or(path));
        tree.to_json()
    }
}

/// The layer that turns the first settings into the second.
pub fn difference(from: &Value, to: &Value) -> Map<String, Value> {
    let (Some(from), Some(to)) = (from.as_object(), to.as_object()) else { return Map::new() };
    let changed =
        to.iter().filter(|(key, value)| from.get(*key) != Some(value)).map(|(key, value)| {
            let old = from
                .get(key)
                .filter(|old| old.is_object() && value.is_object() && value.get("dist").is_none());
            (key.clone(), old.map_or(value.clone(), |old| difference(old, value).into()))
        });
    let removed =
        from.keys().filter(|key| !to.contains_key(*key)).map(|key| (key.clone(), false.into()));
    let mut layer: Map<_, _> = changed.chain(removed).collect();
    // A command runs in the folder of the file that names it, unless it is told another.
    if ["command", "setup", "start"].iter().any(|key| layer.contains_key(*key)) {
        layer.extend(to.get("cwd").map(|cwd| ("cwd".to_owned(), cwd.clone())));
    }
    layer
}
