//! Works out the settings that are in force between the edges of actions.

use indexmap::IndexMap;
use tipover_clock::Time;

use super::file::lay;
use super::{Diagnostic, Diagnostics, Node, Value};
use crate::{Scenario, Stage, limits};

/// Keys that say what the parts are and how they are reached, which a run cannot change.
const FIXED: [&str; 21] = [
    "listen",
    "observe",
    "to",
    "callers",
    "keys",
    "request",
    "ok_if",
    "degraded_if",
    "replicas",
    "command",
    "env",
    "cwd",
    "setup",
    "url",
    "host_header",
    "ready",
    "ready_within",
    "stop_within",
    "metrics",
    "reply",
    "consumer",
];

pub fn stages(
    scenario: &Scenario,
    tree: &Node,
    found: &mut Diagnostics,
    mut settle: impl FnMut(Node, &mut Diagnostics) -> Option<Scenario>,
) -> Vec<Stage> {
    let mut layers = Vec::new();
    for (name, action) in scenario.action.iter().take(limits::ACTIONS) {
        for (path, node) in tree.find(&["action", name, "set"]).into_iter().flat_map(Node::entries)
        {
            let layer = nest(path, node);
            let mistake = first_fixed(scenario, &layer, &mut Vec::new());
            mistake.iter().for_each(|why| found.push(Diagnostic::error(why).at(node.place(true))));
            layers.extend(mistake.is_none().then(|| (action.span(), layer)));
        }
    }
    layers.sort_by_key(|(span, _)| span.start);
    let mut edges: Vec<Time> = layers.iter().flat_map(|(span, _)| [span.start, span.end]).collect();
    edges.retain(|&edge| edge < scenario.end_of_run());
    edges.sort();
    edges.dedup();
    let stage = |from: Time| {
        let mut tree = tree.clone();
        let in_force: Vec<_> = layers.iter().filter(|(span, _)| span.contains(&from)).collect();
        in_force.iter().for_each(|(_, layer)| lay(&mut tree, layer.clone(), found));
        ["action", "fault", "stop"].iter().for_each(|key| _ = tree.take(key));
        let (mut stage, links) = (settle(tree, found)?, scenario.links());
        stage.route_names = scenario.route_names.clone();
        for (name, load) in &mut stage.load {
            load.route = scenario.load.get(name).and_then(|load| load.route.clone());
        }
        if let (Some((caller, callee)), Some((_, last))) =
            (stage.links().into_iter().find(|link| !links.contains(link)), in_force.last())
        {
            let message = format!(
                "a link cannot be added during a run, and `{caller}` does not call `{callee}` at the start"
            );
            found.push(Diagnostic::error(message).at(last.place(true)));
        }
        Some(Stage { from, scenario: stage })
    };
    edges.into_iter().filter_map(stage).collect()
}

/// `"a.b" = 1` as the tables `a = { b = 1 }`.
fn nest(path: &str, node: &Node) -> Node {
    let path = tipover_vocab::close_arrows(path).replace("->", ".");
    path.rsplit('.').take(limits::EXTENDS_DEPTH).fold(node.clone(), |inner, key| Node {
        value: Value::Table(IndexMap::from([(key.trim().to_owned(), inner)])),
        ..node.clone()
    })
}

fn first_fixed<'a>(
    scenario: &Scenario,
    layer: &'a Node,
    path: &mut Vec<&'a str>,
) -> Option<String> {
    let is_fixed = match path[..] {
        [kind] => {
            !["load", "service", "link", "guard", "queue"].contains(&kind) || layer.is_false()
        }
        ["load" | "service" | "queue", name] if scenario.site_of(name).is_none() => {
            let help = tipover_vocab::suggest(name, scenario.site_names()).unwrap_or_default();
            return Some(format!("nothing is called `{name}`; {help}"));
        }
        ["load" | "service" | "queue", _] => layer.is_false(),
        ["load", _, "route"] | ["service", _, "route", _, "path" | "reply" | "idempotent"] => true,
        ["service", _, "route", route] => scenario.route_id(route).is_none(),
        ["load" | "service" | "queue", _, key] | ["link", _, _, key] => FIXED.contains(&key),
        _ => false,
    };
    if is_fixed {
        return Some(format!("`{}` cannot change during a run", path.join(".")));
    }
    layer.entries().find_map(|(key, inner)| {
        path.push(key);
        let found = first_fixed(scenario, inner, path);
        path.pop();
        found
    })
}
