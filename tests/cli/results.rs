//! `report` and `compare`.

use crate::support::*;

#[test]
fn a_saved_result_renders_as_it_did_at_first() {
    let folder = Folder::with(&[]);
    let first =
        folder.run("run flapping-breaker --seeds 2 --trace 1 --json a.json --junit a.xml").exits(0);
    assert_eq!(folder.run("report a.json --json b.json --junit b.xml").exits(0).out, first.out);
    assert!(
        folder.read("a.json") == folder.read("b.json")
            && folder.read("a.xml") == folder.read("b.xml")
    );
}

#[test]
fn compare_fails_on_a_worse_verdict_or_a_newly_failed_expectation() {
    let folder = Folder::with(&[]);
    folder.run("new a").exits(0);
    folder.run("run a.toml --json old.json").exits(0);
    folder.run("run a.toml --json jams.json --set service.api.queue=900").exits(1);
    folder.run("run a.toml --json cured.json --set load.users.retry=false").exits(1);
    insta::assert_snapshot!(folder.run("compare old.json jams.json").exits(1).out);
    folder.run("compare jams.json old.json").exits(0).says("better");
    folder.run("compare jams.json jams.json").exits(0).says("2 of 2 verdicts are the same");
    folder.run("compare old.json cured.json").exits(1);
}

/// These files are never made again: every later version must open them whole.
#[test]
fn documents_of_format_1_open_with_nothing_lost() {
    let kept =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/format-1")).unwrap();
    let paths: Vec<_> = kept.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(paths.len(), 7);
    for path in paths {
        let stored: serde_json::Value = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        let opened = Folder::with(&[])
            .json(&format!("report '{}' --html r.html --junit r.xml", path.display()));
        assert_eq!(opened, stored, "{}", path.display());
    }
}

#[test]
fn what_is_not_a_result_is_refused() {
    let folder = Folder::with(&[
        ("a.toml", SMALL),
        ("new.json", r#"{"format": 99}"#),
        ("cut.json", r#"{"format": 1, "ru"#),
    ]);
    for (file, words) in [
        ("a.toml", "not a result document"),
        ("new.json", "format 99"),
        ("cut.json", "line 1"),
        ("no.json", "cannot read"),
    ] {
        folder.run(&format!("report {file}")).exits(2).says(words);
    }
}

#[test]
fn compare_fails_on_unproven_missing_or_much_slower_runs() {
    let scenario = r#"
        duration = "90s"
        load.users = { to = "api", rate = 100, arrivals = "even" }
        service.api = { workers = 2, work = "10ms" }
        fault.stall = { on = "api", at = "5s", for = "4s", stall = true }
        variant.more-workers.service.api.workers = 4"#;
    let directory = Folder::with(&[("a.toml", scenario)]);
    directory.run("run a.toml --seeds 2 --json before.json").exits(0);
    for (flags, exit_code, message) in [
        ("--seeds 2 --set fault.stall.for=7s", 0, "Nothing is worse"),
        ("--seeds 2 --set fault.stall.for=20s", 1, "Worse in"),
        (
            "--seeds 2 --set 'fault.stall={ stall = false, error = 500, share = 0% }'",
            3,
            "hit nothing",
        ),
        ("--seeds 2 --variant base", 1, "Runs are missing in 1 variant"),
        ("--seeds 1", 1, "fewer seeds"),
        ("--seeds 2 --shard 1/2", 2, "only shard 1/2"),
    ] {
        directory.run(&format!("run a.toml {flags} --json after.json"));
        directory.run("compare before.json after.json").exits(exit_code).says(message);
    }
}
