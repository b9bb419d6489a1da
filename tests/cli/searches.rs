use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const SWEEP: &str =
    "sweep a.toml --vary service.api.queue=0..700 --vary load.users.rate=60..360 --steps 8,4";

fn starter() -> Folder {
    let folder = Folder::with(&[]);
    folder.run("new a").exits(0);
    folder
}

#[test]
fn what_each_search_shows() {
    let folder = starter();
    for (name, line) in [
        ("hysteresis", "hysteresis a.toml"),
        ("tip", "tip a.toml --vary fault.db-stall.for=100ms..5s"),
        ("sweep", SWEEP),
        ("sweep_of_one", "sweep a.toml --vary load.users.retry.budget=0%..100% --steps 5"),
        ("explain", "explain fighting-controllers"),
        ("explain_a_stuck_guard", "explain stuck-guard"),
    ] {
        let out = folder.run(&format!("{line} --json saved.json")).exits(0).out;
        assert!(out.lines().all(|line| line.chars().count() <= 100), "{out}");
        assert_eq!(folder.run("report saved.json").exits(0).out, out);
        insta::assert_snapshot!(name, out);
    }
}

#[test]
fn a_bad_range_says_what_is_wrong() {
    let folder = starter();
    for (vary, words) in [
        ("service.api.wrkers=1..5", "did you mean `workers`?"),
        ("service.apy.workers=1..5", "did you mean `api`?"),
        ("service.api.order=1..5", "cannot be varied"),
        ("service.api.order=fifo..lifo", "only numbers, durations and shares"),
        ("service.api.workers=9..2", "reversed"),
        ("load.users.timeout=1..5s", "mixed units"),
        ("load.users.timeout=1..5", "has no unit"),
        ("service.api.workers=0..5", "at least 1"),
        ("service.api.workers", "write it like"),
    ] {
        folder.run(&format!("tip a.toml --vary {vary}")).exits(2).says(words);
    }
    folder.run(&SWEEP.replace("8,4", "200")).exits(2).says("the limit for a sweep is 10,000");
    folder
        .run("hysteresis a.toml --set load.users.rate=false --set load.users.users=5")
        .exits(2)
        .says("closed loop");
    folder.run("tip a.toml --vary fault.db-stall.for=4s..5s").exits(0).says("No tipping point");
    folder
        .run("hysteresis a.toml --live --set service.api.url=http://127.0.0.1:1")
        .exits(2)
        .says("only against services with a `command`");
}

#[test]
fn joined_shards_equal_the_whole() {
    let folder = starter();
    for job in ["run a.toml --seeds 4", SWEEP] {
        folder.run(&format!("{job} --json whole.json")).exits(0);
        (1..=3).for_each(|part| {
            _ = folder.run(&format!("{job} --shard {part}/3 --json {part}.json")).exits(0)
        });
        folder.run("report 3.json 1.json 2.json --json joined.json").exits(0);
        assert!(folder.read("joined.json") == folder.read("whole.json"), "{job}");
        folder.run("report 1.json 3.json").exits(2).says("missing part 2/3");
        folder.run("report 1.json 2.json 2.json 3.json").exits(2).says("repeats");
        folder.run(&format!("{job} --shard 2/3 --seed 9 --json other.json")).exits(0);
        folder
            .run("report 1.json other.json 3.json")
            .exits(2)
            .says("other.json is not a part of the same job");
    }
    assert!(
        folder
            .run("report whole.json --csv -")
            .out
            .starts_with("service.api.queue,load.users.rate,verdict,recovery_time\n0,60,healthy,")
    );
    folder.run("run a.toml --shard 4/3").exits(2).says("like 2/4");
}

#[test]
fn an_interrupted_sweep_keeps_its_points() {
    let folder = starter();
    let mut child = folder
        .command(&format!("{} --json part.json", SWEEP.replace("8,4", "100")))
        .spawn()
        .unwrap();
    wait_until_listening(child.id());
    let cpu_ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
        stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap()
    };
    let before = cpu_ticks();
    eventually("it has worked for a while", || cpu_ticks() > before + 200);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    folder.run("report part.json").exits(3).says("Not finished. So far:").says("healthy");
}

#[test]
fn mistakes_in_guards_and_actions_are_named() {
    let folder = Folder::with(&[("a.toml", SMALL)]);
    for (set, words) in [
        (
            "guard.g={ on = api, enter = 'api.wait > 1s', exit = 'api.wait < 1s' }",
            "needs `shed` or `workers`",
        ),
        ("guard.g={ on = api, shed = 1, enter = 'api.wiat > 1s' }", "did you mean `wait`?"),
        ("guard.g={ on = users, workers = 9 }", "only a service with `workers`"),
        ("action.a={ at = '1s', set = { 'service.api.wrkers' = 9 } }", "did you mean `workers`?"),
        ("action.a={ at = '1s', set = { 'service.api.workers' = 0 } }", "at least 1"),
        ("action.a={ at = '1s', set = { 'service.apy.workers' = 2 } }", "did you mean `api`?"),
        ("action.a={ at = '1s', set = { duration = '5s' } }", "`duration` cannot change"),
        (
            "action.a={ at = '1s', set = { 'load.users.to' = 'api' } }",
            "`load.users.to` cannot change",
        ),
        ("action.a={ at = 30s, restart = api }", "before this action"),
    ] {
        Ran::of(folder.command("run a.toml --set").arg(set).output().unwrap()).exits(2).says(words);
    }
}

#[test]
fn hysteresis_keeps_an_action_that_precedes_the_faults() {
    let text = r#"
        duration = "200s"
        load.users = { to = "api", rate = 6, timeout = "2s" }
        service.api = { workers = 1, work = "100ms" }
        fault.slow = { on = "api", at = "20s", for = "10s", slowdown = 10 }
        action.deploy = { at = "10s", set = { "load.users.retry" = { attempts = 3 } } }
    "#;
    let result = Folder::with(&[("a.toml", text)]).json("hysteresis a.toml");
    // Three attempts each sustain an overload above a third of the capacity of 10/s.
    let recovery_rate = result["hysteresis"]["recovery_rate"].as_f64().unwrap();
    assert!((2.8..3.8).contains(&recovery_rate), "{recovery_rate}");
}
