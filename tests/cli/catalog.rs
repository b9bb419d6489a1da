use tipover_scenarios::catalog::ENTRIES;

use crate::support::*;

#[test]
fn every_catalog_scenario_passes() {
    let names: Vec<_> = ENTRIES.iter().map(|entry| entry.name).collect();
    let ran = tipover(&format!("run {} --seeds 2", names.join(" "))).exits(0);
    assert!(ran.out.lines().all(|line| line.chars().count() <= 100));
}

#[test]
fn the_first_thing_a_user_sees() {
    insta::assert_snapshot!(tipover("run slow-ai").exits(0).out);
}

#[test]
fn list_and_show() {
    insta::assert_snapshot!(tipover("list").exits(0).out);
    assert_eq!(tipover("show slow-ai").exits(0).out, ENTRIES[0].text);
    tipover("show slow_ai").exits(2).says("did you mean `slow-ai`?");
}

#[test]
fn a_new_scenario_runs_and_is_never_overwritten() {
    let folder = Folder::with(&[]);
    folder.run("new 'my first'").exits(0).says("tipover run 'my first.toml'");
    folder.run("run 'my first.toml'").exits(0);
    folder.write("my first.toml", "mine");
    folder.run("new 'my first.toml'").exits(2).says("already exists");
    assert_eq!(folder.read("my first.toml"), "mine");
}

#[test]
fn the_schema_accepts_the_catalog_and_refuses_slips() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler
        .add_resource("mem:schema", serde_json::from_str(&tipover("schema").out).unwrap())
        .unwrap();
    let schema = compiler.compile("mem:schema", &mut schemas).unwrap();
    let check = |text: &str| {
        schemas.validate(&toml::from_str(text).unwrap(), schema).map_err(|e| format!("{e:#}"))
    };
    for entry in ENTRIES {
        assert_eq!(check(entry.text), Ok(()), "{}", entry.name);
    }
    assert_eq!(check("variant.a = { fault.f = false, load.users.retry = false }"), Ok(()));
    for slip in [
        "load.a.rat = 1",
        "load.a.timeout = 5",
        "variant.a.service.b.order = 'x'",
        "fault.f.share = 40",
    ] {
        assert!(check(slip).is_err(), "{slip}");
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        tipover(&format!("completions {shell}")).exits(0).says("seeds");
    }
}
