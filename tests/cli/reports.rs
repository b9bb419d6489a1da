use std::io::Read;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const HOSTILE: &str = r#"
[expect]
"<b>&\"quoted\" | *bold* \u001b[31m ]]>" = "users.rate > 500"
"holds" = "users.rate > 50"
[expect.live]
"elsewhere" = "users.rate > 50"
"#;

#[test]
fn the_same_seed_gives_the_same_json_at_any_number_of_jobs() {
    let json = |jobs| {
        tipover(&format!("run flapping-breaker --seeds 3 --trace 2 --jobs {jobs} --json -"))
            .exits(0)
            .out
    };
    assert!(json(1) == json(2) && json(2) == json(7));
}

#[test]
fn a_failure_shows_both_values_and_a_command_that_repeats_it() {
    let folder = Folder::with(&[("my file.toml", &format!("{SMALL}{HOSTILE}"))]);
    let ran = folder
        .run("run 'my file.toml' --seed 4 --seeds 3 --set 'service.api.work=6 ms' --json all.json")
        .exits(1);
    insta::assert_snapshot!(ran.out);
    let all: serde_json::Value = serde_json::from_str(&folder.read("all.json")).unwrap();
    let repeat = all["runs"][2]["repeat"].as_str().unwrap();
    assert_eq!(folder.json(repeat.strip_prefix("tipover ").unwrap())["runs"][0], all["runs"][2]);
}

#[test]
fn junit_reads_back_in_another_parser() {
    let folder = Folder::with(&[("a.toml", &format!("{SMALL}{HOSTILE}"))]);
    folder.run("run a.toml --junit out.xml").exits(1);
    let report = junit_parser::from_reader(folder.read("out.xml").as_bytes()).unwrap();
    assert_eq!((report.tests, report.failures, report.suites[0].name.as_str()), (4, 1, "a.base"));
    let [failed, held, skipped, implicit] = &report.suites[0].cases[..] else {
        panic!("four cases")
    };
    assert!(implicit.status.is_success());
    assert!(
        failed.original_name.starts_with("<b>&\"quoted\" | *bold*"),
        "{}",
        failed.original_name
    );
    assert!(failed.status.is_failure() && held.status.is_success() && skipped.status.is_skipped());
}

#[test]
fn markdown_keeps_users_text_as_text() {
    let folder = Folder::with(&[(
        "a.toml",
        &format!("description = '# <img src=x> [a](b)'\n{SMALL}{HOSTILE}"),
    )]);
    insta::assert_snapshot!(folder.run("run a.toml --markdown -").exits(1).out);
}

#[test]
fn a_trace_follows_a_request_attempt_by_attempt() {
    let out = tipover("run slow-ai --variant base --trace 1").exits(0).out;
    insta::assert_snapshot!(out[out.find("  A request of").unwrap()..]);
}

#[test]
fn a_failure_beats_a_run_that_proves_nothing() {
    let idle = "--set 'fault.f={ on = api, at = 1s, for = 1s, reset = true, share = 0 }'";
    let folder = Folder::with(&[("a.toml", SMALL), ("b.toml", &format!("{SMALL}{HOSTILE}"))]);
    folder.run(&format!("run a.toml {idle}")).exits(3).says("hit nothing");
    folder.run(&format!("run a.toml b.toml {idle}")).exits(1);
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_the_run() {
    let folder = Folder::with(&[("a.toml", SMALL)]);
    for flags in [
        "--json no/such/folder.json",
        "--json .",
        "--json - --junit -",
        "--json x --junit x",
        "--json a.toml",
    ] {
        assert_eq!(folder.run(&format!("run a.toml {flags}")).exits(2).out, "");
    }
    assert_eq!(folder.read("a.toml"), SMALL);
    folder.run("run a.toml --json /dev/full").exits(3).says("cannot write /dev/full");
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let folder = Folder::with(&[("a.toml", SMALL)]);
    let coloured = |vars: &[&str]| {
        let output = folder.command("run a.toml").envs(vars.iter().map(|var| (var, "1"))).output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(coloured),
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    for line in ["run retry-storm --variant base --json -", "schema", "completions bash", "list"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(Folder::with(&[]).command(line).stdout(writer).output().unwrap());
        assert_eq!(ran.exits(0).err, "");
    }
}

#[test]
fn an_interrupt_writes_what_there_is() {
    let folder = Folder::with(&[]);
    let mut child = folder.command("run slow-ai --seeds 10000 --json -").spawn().unwrap();
    wait_until_listening(child.id());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let mut json = String::new();
    child.stdout.take().unwrap().read_to_string(&mut json).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let document: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&document["interrupted"], &document["passed"]), (&true.into(), &false.into()));
}

#[test]
fn junit_cases_are_unique_and_complete() {
    let scenario = format!(
        "{SMALL}[expect.live]\nfast = 'users.p99 < 1s'\n[expect.sim]\nfast = 'users.p99 < 1ms'"
    );
    let xml = Folder::with(&[("a.toml", &scenario)]).run("run a.toml --junit -").exits(1).out;
    insta::assert_snapshot!(xml);
}

#[test]
fn stopped_run_reports_the_faults_and_the_load_that_occurred() {
    let scenario = r#"duration = "120s"
load.users = { to = "api", rate = 1000, timeout = "5s" }
service.api.work = "10ms"
fault.stall = { on = "api", at = "20s", for = "30s", stall = true }
fault.later = { on = "api", at = "60s", for = "5s", error = 503 }
stop.outage = "users.success_rate < 50% for 3s"
"#;
    let run = Folder::with(&[("s.toml", scenario)]).json("run s.toml")["runs"][0].take();
    let point_count = run["series"]["points"].as_f64().unwrap();
    assert!((23.0..=24.0).contains(&point_count), "{point_count}");
    assert_eq!(run["faults"][0]["spans"], serde_json::json!([[20.0, point_count]]));
    assert_eq!(run["faults"][1]["spans"], serde_json::json!([]));
    let success_rates = &run["series"]["parts"]["users->api"]["columns"]["success_rate"];
    assert_eq!((&success_rates[10], success_rates[22].is_null()), (&1.0.into(), true));
    for rate in run["series"]["parts"]["users"]["columns"]["rate"].as_array().unwrap() {
        assert!((850.0..1150.0).contains(&rate.as_f64().unwrap()), "{rate}");
    }
}

#[test]
fn story_says_that_a_service_was_saturated_before_the_fault() {
    let scenario = r#"duration = "60s"
load.users = { to = "api", rate = 200, timeout = "1s" }
service.api = { workers = 1, queue = 500, work = "10ms" }
fault.stall = { on = "api", at = "20s", for = "3s", stall = true }
"#;
    let run = Folder::with(&[("s.toml", scenario)]).json("run s.toml")["runs"][0].take();
    let story = run["story"].to_string();
    assert!(story.contains("Even before the fault the one worker of `api`"), "{story}");
}
