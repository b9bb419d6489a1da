use std::time::{Duration, SystemTime};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const APP: &str = r#"
duration = "8s"
load.users = { to = "app", rate = 20, arrivals = "even", route = "list" }
service.app.command = ["{tipover}", "reference-app", "--port", "{port}"]
"#;

/// The state of a process that has not ended.
fn state_of(pid: &str) -> Option<char> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit(") ").next()?.chars().next().filter(|state| *state != 'Z')
}

#[test]
fn a_real_process_is_stalled_and_taken_down_and_comes_back() {
    let faults = r#"
        fault.stall = { on = "app", at = "1s", for = "1s", stall = true }
        fault.down = { on = "app", at = "3s", for = "1s", down = true }
        expect.frozen = "users.max in stall > 800ms"
        expect.thawed = "users.success_rate in 0s..2.5s == 100%"
        expect.gone = "users.success_rate in 3.2s..3.8s == 0%"
        expect.back = "users.success_rate in 7s..8s == 100%"
        expect.seen = "app.rate in 0s..8s > 19""#;
    Folder::with(&[("a.toml", &format!("{APP}{faults}"))]).run("run a.toml --live").exits(0);
}

#[test]
fn a_command_that_lets_us_down_exits_3_with_its_last_words() {
    let folder = Folder::with(&[("a.toml", APP)]);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let in_use = format!("url=http://{}", taken.local_addr().unwrap());
    for (settings, words) in [
        (&[r#"command=["no-such-program", "{port}"]"#][..], "could not start no-such-program"),
        (
            &[r#"command=["sh", "-c", "echo bad config >&2; exit 7", "{port}"]"#],
            "exited with 7 before the run was over. Its output ends: | bad config",
        ),
        (
            &[r#"command=["sh", "-c", "echo loading; sleep 60", "{port}"]"#, "ready_within=1s"],
            "| loading",
        ),
        (&["ready=/nothing", "ready_within=3s"], "/nothing answers 404"),
        (
            &[r#"setup=["sh", "-c", "echo no table; false"]"#],
            "`setup` exited with 1. Its output ends: | no table",
        ),
        (&["cwd=elsewhere"], "there is no folder elsewhere"),
        (&["metrics=/nothing"], "gives no metrics at /nothing"),
        (&[&in_use], "is in use"),
    ] {
        let mut command = folder.command("run a.toml --live");
        command.args(settings.iter().map(|setting| format!("--set=service.app.{setting}")));
        Ran::of(command.output().unwrap()).exits(3).says(words);
    }
}

#[test]
fn placeholders_setup_and_the_folder_are_those_of_the_file_that_names_them() {
    let base = format!(
        r#"{APP}service.app.calls = ["db"]
        service.app.env = {{ DB = "{{db}} {{db.host}}:{{db.port}} {{other}}", N = 5 }}
        service.app.setup = ["sh", "-c", "echo $DB $N > seen; echo ready"]
        service.db = {{}}"#
    );
    let folder = Folder::with(&[
        ("svc/base.toml", &base),
        ("a.toml", "extends = 'svc/base.toml'\nduration = '1s'\nexpect.a = 'users.goodput == 20'"),
    ]);
    folder.run("run a.toml --live --logs logs").exits(0);
    let seen = folder.read("svc/seen");
    let [url, address, "{other}", "5"] = seen.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("{seen}")
    };
    assert_eq!(url, format!("http://{address}"));
    assert!(folder.read("logs/a.base.1/app.log").starts_with("ready\nServing"));
}

#[test]
fn a_fault_of_ones_own_starts_and_stops_in_turn() {
    let fault = r#"
        fault.f = { on = "app", at = "0s", for = "1s", every = "2s", until = "4s", run = { start = ["sh", "-c", "echo on >> log"], stop = ["sh", "-c", "echo off >> log"] } }
        expect.a = "f.hits == 2""#;
    let folder = Folder::with(&[("a.toml", &format!("{APP}{fault}"))]);
    folder.run("run a.toml --live --set duration=4s").exits(0);
    assert_eq!(folder.read("log"), "on\noff\non\noff\n");
    folder
        .run("run a.toml --live --set 'fault.f.run.start=[\"false\"]'")
        .exits(3)
        .says("`start` exited with 1");
    assert!(folder.read("log").ends_with("off\noff\n"));
}

#[test]
fn however_tipover_ends_no_child_is_left_and_no_fault_is_on() {
    let scenario = r#"
        duration = "10m"
        load.users = { to = "app", rate = 5, route = "list" }
        service.app.command = ["sh", "-c", """
            sleep 600 & echo $! > pids
            setsid sleep 600 & echo $! >> pids
            (setsid sleep 600 & echo $! >> pids)
            echo $$ >> pids
            exec {tipover} reference-app --port {port}"""]
        fault.stall = { on = "app", at = "0s", for = "5m", stall = true }
        fault.own = { on = "app", at = "0s", for = "5m", run = { start = ["touch", "on"], stop = ["rm", "on"] } }"#;
    for (signal, code) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)]
    {
        let folder = Folder::with(&[("a.toml", scenario)]);
        let mut tipover = folder.command("run a.toml --live --json partial.json").spawn().unwrap();
        eventually("the faults are on", || folder.path("on").exists());
        let pids = folder.read("pids");
        eventually("the app is stopped", || state_of(pids.lines().last().unwrap()) == Some('T'));
        let sent = SystemTime::now();
        kill_process(Pid::from_child(&tipover), signal).unwrap();
        assert_eq!(tipover.wait().unwrap().code(), code);
        let is_clean =
            || pids.lines().all(|pid| state_of(pid).is_none()) && !folder.path("on").exists();
        if code.is_some() {
            // It takes some tens of milliseconds; the promise is two seconds.
            assert!(sent.elapsed().unwrap() < Duration::from_secs(2));
            assert!(
                folder.read("partial.json").contains(r#""interrupted":true"#)
                    && !folder.path("on").exists()
            );
        }
        eventually("all is cleaned up", is_clean);
    }
}
