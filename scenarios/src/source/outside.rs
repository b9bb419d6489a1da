//! Settings that reach outside the file: paths and environment variables.

use std::path::PathBuf;

use tipover_vocab::template;

use super::{Diagnostic, Diagnostics, Node, Value};
use crate::Secrets;
use crate::secrets::HIDDEN;

/// The keys below which `{env.NAME}` is filled in.
const TEMPLATES: [&str; 8] = ["command", "setup", "env", "url", "headers", "body", "path", "run"];

fn each_node(
    node: &mut Node,
    path: &mut Vec<String>,
    visit: &mut impl FnMut(&[String], &mut Node),
) {
    visit(path, node);
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(|item| each_node(item, path, visit)),
        Value::Table(table) => {
            for (key, child) in table {
                path.push(key.clone());
                each_node(child, path, visit);
                path.pop();
            }
        }
        _ => {}
    }
}

/// Makes each path relative to the file in which it was written, and gives commands their folder.
pub fn anchor_paths(tree: &mut Node, finish: fn(PathBuf) -> PathBuf) {
    each_node(tree, &mut Vec::new(), &mut |path, node| {
        let keys: Vec<&str> = path.iter().map(String::as_str).collect();
        let folder = node.text.folder().map(|folder| folder.to_owned()).unwrap_or_default();
        match (&keys[..], &mut node.value) {
            (["service", _] | ["fault", _, "run"], Value::Table(table))
                if !table.contains_key("cwd") =>
            {
                let command =
                    ["command", "setup", "start"].iter().find_map(|key| table.get(*key)).cloned();
                table.extend(command.map(|at| {
                    ("cwd".to_owned(), Node { value: Value::Text(".".to_owned()), ..at })
                }));
            }
            (
                ["service", _, "cwd"]
                | ["fault", _, "run", "cwd"]
                | ["service", _, "reply", "file" | "events"]
                | ["service", _, "route", _, "reply", "file" | "events"],
                Value::Text(text),
            ) => *text = finish(folder.join(&text)).to_string_lossy().into_owned(),
            _ => {}
        }
    });
}

/// Fills in each `{env.NAME}`. Returns the paths of the settings that name an unset variable.
pub fn fill_environment(
    tree: &mut Node,
    secrets: &mut Secrets,
    found: &mut Diagnostics,
) -> Vec<Vec<String>> {
    let mut unfilled_paths = Vec::new();
    each_node(tree, &mut Vec::new(), &mut |path, node| {
        let place = node.place(false);
        let Value::Text(text) = &mut node.value else { return };
        if !path.iter().skip(2).any(|key| TEMPLATES.contains(&key.as_str())) {
            return;
        }
        if text.contains(HIDDEN) {
            let error =
                Diagnostic::error(format!("{HIDDEN} stands for a secret that a report left out"));
            found.push(
                error
                    .with_help("put the value back, or use {env.NAME}".to_owned())
                    .at(place.clone()),
            );
        }
        *text = template::fill(text, |placeholder| {
            let name = placeholder.strip_prefix("env.")?;
            let value = std::env::var(name).ok();
            match &value {
                Some(value) => secrets.add_variable(name, value),
                None => {
                    found.push(
                        Diagnostic::error(format!("the environment variable {name} is not set"))
                            .at(place.clone()),
                    );
                    unfilled_paths.push(path.to_vec());
                }
            }
            value
        });
    });
    unfilled_paths
}
