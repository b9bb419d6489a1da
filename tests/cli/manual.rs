use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use tipover_metrics::Kind;

fn manual() -> String {
    let pages = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    pages.filter_map(|page| fs::read_to_string(page.unwrap().path()).ok()).collect()
}

/// The words that stand between backticks.
fn code_words(text: &str) -> BTreeSet<&str> {
    let spans = text.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
    spans.flat_map(|span| span.split(|c: char| !c.is_alphanumeric() && c != '_')).collect()
}

fn collect_keys(schema: &Value, keys: &mut BTreeSet<String>) {
    keys.extend(
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys().cloned()),
    );
    let inner = schema
        .as_object()
        .into_iter()
        .flat_map(|object| object.values())
        .chain(schema.as_array().into_iter().flatten());
    inner.for_each(|inner| collect_keys(inner, keys));
}

#[test]
fn every_setting_and_metric_is_in_the_manual() {
    let (manual, mut names) = (manual(), BTreeSet::new());
    collect_keys(&tipover_scenarios::schema(), &mut names);
    assert!(names.len() > 100 && names.contains("coalesce"));
    names.extend(Kind::ALL.into_iter().flat_map(Kind::metrics).map(|metric| metric.to_string()));
    let words = code_words(&manual);
    assert_eq!(
        names.iter().filter(|name| !words.contains(name.as_str())).collect::<Vec<_>>(),
        [""; 0]
    );
}
