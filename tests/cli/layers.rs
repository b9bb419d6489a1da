//! `extends`, variants and `--set`.

use serde_json::json;

use crate::support::*;

#[test]
fn layers_apply_in_order_and_merge_at_every_depth() {
    let child = r#"
        extends = "../base/small.toml"
        load.users.retry = { attempts = 2, backoff = "1s" }
        service.api.work = { dist = "uniform", min = "1ms", max = "2ms" }
        expect.own = "users.rate > 1"
        expect.always.kept = "users.rate > 2"
        [variant.a]
        load.users.retry.attempts = 3
        service.api = { queue = false, work = { dist = "exponential", mean = "1ms" } }
        expect.of-a = "users.rate > 3"
        [variant.b]
        extends = "a"
        service.api.workers = 5"#;
    let base =
        format!("name = 'parent'\n{SMALL}[expect]\nlost = 'users.rate > 999'\n[variant.gone]");
    let folder = Folder::with(&[("base/small.toml", &base), ("suite/child.toml", child)]);
    let document = folder.json("run suite --set load.users.retry.budget=10%");
    let runs = document["runs"].as_array().unwrap();
    let names = |run: &serde_json::Value| {
        let expectations = run["expectations"].as_array().unwrap();
        json!([
            run["scenario"],
            run["variant"],
            expectations
                .iter()
                .filter(|e| e["implicit"] != true)
                .map(|e| &e["name"])
                .collect::<Vec<_>>()
        ])
    };
    assert_eq!(
        json!(runs.iter().map(names).collect::<Vec<_>>()),
        json!([
            ["child", "base", ["own", "kept"]],
            ["child", "a", ["kept", "of-a"]],
            ["child", "b", ["kept"]]
        ])
    );
    let settings = &runs[2]["settings"];
    assert_eq!(
        settings["load"]["users"]["retry"],
        json!({ "attempts": 3, "backoff": "1s", "budget": "10%" })
    );
    assert_eq!(
        settings["service"]["api"],
        json!({ "workers": 5, "work": { "dist": "exponential", "mean": "1ms" } })
    );
}

#[test]
fn a_file_extends_the_catalog_and_removes_a_fault() {
    let folder = Folder::with(&[(
        "calm.toml",
        "extends = 'slow-ai'\nduration = '10s'\nfault.slow-ai = false",
    )]);
    folder.run("run calm.toml").exits(0).says("There is no fault");
}

#[test]
fn files_as_people_save_and_type_them_give_the_same_result() {
    let clean = format!(
        "{SMALL}order = \"lifo\"\n[fault.f]\non = \"users->api\"\nat = \"2s\"\nfor = \"250ms\"\nerror = 500\nshare = \"40%\"\n"
    );
    let typed = clean
        .replace("lifo", "LIFO")
        .replace("->", " -> ")
        .replace("250ms", "250 ms")
        .replace("40%", "40 %");
    let result = |text: &str| {
        let mut document = Folder::with(&[("a.toml", text)]).json("run a.toml");
        document["runs"][0]["settings"].take();
        document
    };
    for other in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), typed] {
        assert_eq!(result(&other), result(&clean));
    }
}
