//! Signals, limits and output, for every process that a command starts.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::servers::*;
use crate::support::*;

fn create_scenario(script: &str, settings: &str) -> Folder {
    let scenario = format!(
        "duration = '3s'
        load.users = {{ to = 'app', rate = 20, arrivals = 'even', route = 'list' }}
        service.app.command = [\"sh\", \"-c\", '''{script}''']
        {settings}"
    );
    Folder::with(&[("a.toml", &scenario)])
}

#[test]
fn daemon_is_stalled_and_does_not_outlive_the_run() {
    let directory = create_scenario(
        "env -i setsid {tipover} reference-app --port {port} & echo $! > pid",
        "fault.freeze = { on = 'app', at = '1s', for = '1s', stall = true }\nexpect.frozen = 'users.max in freeze > 800ms'",
    );
    directory.run("run a.toml --live").exits(0);
    assert!(!Path::new("/proc").join(directory.read("pid").trim()).exists());
}

#[test]
fn stall_that_misses_the_server_is_no_hit() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "service.app.url = 'http://127.0.0.1:{port}'\nfault.freeze = {{ on = 'app', at = '1s', for = '1s', stall = true }}"
    );
    let directory = create_scenario("touch started; sleep 600", &settings);
    let tipover = directory.command("run a.toml --live").spawn().unwrap();
    // As with `docker run`, the server is not a descendant of the command.
    eventually("the command has started", || directory.path("started").exists());
    let _server =
        Running(directory.command(&format!("reference-app --port {port}")).spawn().unwrap());
    Ran::of(tipover.wait_with_output().unwrap())
        .exits(3)
        .says("`freeze` does not reach the server");
}

#[test]
fn whole_tree_gets_the_grace_period_and_the_original_descriptor_limit() {
    let script = "ulimit -Sn > limit; (trap 'sleep 1.5; touch finished; exit' TERM; sleep 600 & wait) & {tipover} reference-app --port {port}";
    for (settings, is_finished) in [("", true), ("service.app.stop_within = '100ms'", false)] {
        let directory =
            create_scenario(script, &format!("expect.a = 'users.requests == 60'\n{settings}"));
        let line = format!("ulimit -Sn 700; exec '{TIPOVER}' run a.toml --live");
        Ran::of(
            Command::new("sh")
                .args(["-c", &line])
                .current_dir(directory.path(""))
                .output()
                .unwrap(),
        )
        .exits(0);
        assert_eq!(
            (directory.path("finished").exists(), directory.read("limit").as_str()),
            (is_finished, "700\n")
        );
    }
}

#[test]
fn hangup_is_ignored_under_nohup() {
    let directory = create_scenario(
        "touch started; exec {tipover} reference-app --port {port}",
        "expect.a = 'users.requests == 60'",
    );
    let mut command = Command::new("nohup");
    let mut tipover = command
        .args([TIPOVER, "run", "a.toml", "--live"])
        .current_dir(directory.path(""))
        .spawn()
        .unwrap();
    eventually("the command has started", || directory.path("started").exists());
    kill_process(Pid::from_child(&tipover), Signal::HUP).unwrap();
    assert_eq!(tipover.wait().unwrap().code(), Some(0));
}

#[test]
fn excerpt_of_a_busy_log_has_the_first_failed_request() {
    let server = r#"let count = 0;
        require("http").createServer((_, response) => {
          const index = count++;
          console.log(`start ${index}\nquery ${index}\nend ${index}`);
          if (index < 23) response.end(); else if (!process.env.HANGS) response.writeHead(500).end();
        }).listen(process.argv[2], "127.0.0.1");"#;
    let directory = create_scenario(
        "exec node server.cjs {port}",
        "variant.hang.service.app.env.HANGS = 'yes'",
    );
    directory.write("server.cjs", server);
    for run in directory.json("run a.toml --live --logs logs --set load.users.timeout=1s")["runs"]
        .as_array()
        .unwrap()
    {
        assert!(run["output"]["app"].as_str().unwrap().contains("query 23"), "{}", run["output"]);
    }
}

#[test]
fn failed_run_shows_the_output_near_the_failure_and_keeps_its_logs_private() {
    let directory = create_scenario(
        "echo starting; (until [ -e failing ]; do sleep 0.05; done; echo pool exhausted; trap 'echo stopping' TERM; sleep 600 & wait) & exec {tipover} reference-app --port {port}",
        "fault.errors = { on = 'app', at = '4s', for = '1s', error = 500 }
        fault.marker = { on = 'app', at = '4s', for = '1s', run = { start = ['touch', 'failing'], stop = ['true'] } }
        expect.a = 'users.success_rate == 100%'",
    );
    let run = directory.json("run a.toml --live --set duration=9s")["runs"][0].take();
    assert_eq!(run["output"]["app"], "pool exhausted");
    let logs = Path::new(run["logs"].as_str().unwrap());
    assert_eq!(logs.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(std::fs::read_to_string(logs.join("app.log")).unwrap().ends_with("stopping\n"));
    std::fs::remove_dir_all(logs).unwrap();
}
