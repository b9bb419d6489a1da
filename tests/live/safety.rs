use std::process::Command;

use crate::servers::*;
use crate::support::*;

#[test]
fn a_secret_is_sent_and_appears_in_no_report_log_or_error() {
    let url = raw_server(|request, stream| {
        reply(stream, if request.contains("Bearer s3cr3t-t0ken") { 200 } else { 401 }, request)
    });
    let scenario = format!(
        r#"duration = "1s"
        [load.users]
        to = "api"
        rate = 10
        request.headers = {{ authorization = "Bearer {{env.TOKEN}}", x-api-key = "literal-k3y" }}
        ok_if.contains = "never"
        [service.api]
        url = "{}"
        setup = ["sh", "-c", "echo $A $DB_PASSWORD {{env.TOKEN}}; exit $CODE"]
        env = {{ A = "{{env.TOKEN}}", DB_PASSWORD = "hunter22", CODE = "0" }}"#,
        url.replace("//", "//ann:url-passw0rd@")
    );
    let folder = Folder::with(&[("a.toml", &scenario)]);
    for (more, words) in [
        ("", "wrong reply: 200"),
        (
            "--set service.api.env.CODE=1 --set service.api.env.DB_PASSWORD=hunter22",
            "| {env.TOKEN} (hidden)",
        ),
    ] {
        let mut command = folder.command(&format!(
            "run a.toml --live --logs . --json j --junit x --markdown m --trace 1 {more}"
        ));
        let ran = Ran::of(command.env("TOKEN", "s3cr3t-t0ken").output().unwrap()).says(words);
        let all = ["j", "x", "m", "a.base.1/api.log"].map(|name| folder.read(name)).concat()
            + &ran.out
            + &ran.err;
        for secret in ["s3cr3t", "literal-k3y", "hunter22", "url-passw0rd"] {
            assert!(!all.contains(secret), "{secret} is in {all}");
        }
    }
    folder.run("run a.toml --live").exits(2).says("TOKEN is not set");
}

#[test]
fn what_cannot_work_is_refused_before_anything_starts() {
    let scenario = r#"
        duration = "5s"
        load.users = { to = "app", rate = 10 }
        service.app = { command = ["touch", "started", "{port}"], work = "1ms" }"#;
    let folder = Folder::with(&[("a.toml", scenario)]);
    for (flags, words) in [
        ("--live --set 'expect.a=app.queue_max < 5'", "has no `metrics`"),
        ("--set 'expect.a=users.first_byte_p50 < 5s'", "virtual time cannot measure"),
        ("--set 'fault.f={ on = app, at = 1s, cut_after = 5 }'", "runs only live"),
        ("--live --set mode=sim", "only in virtual time"),
        ("--live --set 'service.app.command=[touch, started]'", "where to listen"),
        ("--live --set service.app.url=ftp://localhost", "expected a URL"),
        ("--live --set load.users.request.path=/{key}", "needs `keys`"),
        ("--live --set 'load.users.request.headers={ a = \"b\\nc: d\" }'", "HTTP does not allow"),
        ("--live --set 'stop.a=users.p99 in during > 1s'", "takes no window"),
        ("--live --set 'probe.p={ on = app, series = up }'", "have `metrics`"),
    ] {
        folder.run(&format!("run a.toml {flags}")).exits(2).says(words);
    }
    folder.run("run a.toml --set duration=60s").exits(0);
    folder.run("check a.toml").exits(0);
    assert!(!folder.path("started").exists());
}

#[test]
fn a_stop_ends_the_run_and_cancels_the_live_runs_after_it() {
    let scenario = r#"
        duration = "10m"
        load.users = { to = "api", rate = 20, arrivals = "even" }
        service.api = {}
        fault.f = { on = "api", at = "1s", error = 500 }
        stop."users are hurting" = "users.success_rate < 20% for 2s"
        variant.next = {}"#;
    let folder = Folder::with(&[("a.toml", scenario)]);
    folder
        .run("run a.toml")
        .exits(1)
        .says("Stopped at 3s, because users are hurting")
        .says("of 2 runs");
    folder.run("run a.toml --live").exits(1).says("because users are hurting").says("of 1 run");
}

#[test]
fn against_a_server_that_is_not_ours_only_what_was_named_runs() {
    let url = raw_server(|_, stream| reply(stream, 200, ""));
    let scenario = format!(
        "duration = '1s'\nload.u = {{ to = 'a', rate = 9 }}\nservice.a.url = '{url}'\nexpect.always.a = 'u.success_rate == 1'\nvariant.v = {{}}"
    );
    let folder = Folder::with(&[("a.toml", &scenario)]);
    folder.run("run a.toml --live").exits(0).says("in 1 run").says("Left out 1 variant");
    assert_eq!(folder.json("run a.toml --live --variant v")["runs"][0]["variant"], "v");
}

#[test]
fn our_own_limits_are_never_blamed_on_the_target() {
    let folder = Folder::with(&[(
        "a.toml",
        "duration = '20s'\nload.u = { to = 'a', rate = 200 }\nservice.a.work = '10s'",
    )]);
    let script = format!("ulimit -n 100; exec '{TIPOVER}' run a.toml --live");
    let starved = Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output();
    Ran::of(starved.unwrap()).exits(3).says("ran out of file descriptors");

    let tipover = folder.command("run a.toml --live --set load.u.rate=20").spawn().unwrap();
    let pid = rustix::process::Pid::from_child(&tipover);
    for (pause, signal) in [(3, rustix::process::Signal::STOP), (2, rustix::process::Signal::CONT)]
    {
        std::thread::sleep(std::time::Duration::from_secs(pause));
        rustix::process::kill_process(pid, signal).unwrap();
    }
    Ran::of(tipover.wait_with_output().unwrap()).exits(3).says("fell behind");
}

#[test]
fn secrets_in_any_setting_override_or_inherited_variable_reach_no_output() {
    let scenario = r#"duration = "1s"
        [load.users]
        to = "shop"
        rate = 20
        request = { path = "/?api_key=HIDE1", headers.X-Jwt = "HIDE2", body.password = "HIDE3" }
        [service.shop]
        command = ["sh", "-c", "echo $0 $1 $A $DSN $INHERITED; exit 1", "--api-token=HIDE4", "{port}"]
        env = { A = "HIDE5", DSN = "password=HIDE6 port={port}" }"#;
    let directory = Folder::with(&[("a.toml", scenario)]);
    for (flags, exit_code) in [
        ("--set load.users.request.body.token=HIDE7 --set service.shop.env.B=HIDE8", 3),
        ("--set 'service.shop.env={ B = \"HIDE7\", \"=\" = 1 }'", 2),
        ("--set 'service.shop.env.B HIDE7'", 2),
        ("--set load.users.request.headers.X-Jwt=HIDE7 --set load.users.request.method='a b'", 2),
        ("--set load.users.request.typo.token=HIDE7", 2),
        ("--set service.shop.evn.B=HIDE7", 2),
    ] {
        let mut command = directory.command(&format!(
            "run a.toml --live --logs . --json j --junit x --markdown m --html h {flags}"
        ));
        let result =
            Ran::of(command.env("INHERITED", "HIDE9-inherited").output().unwrap()).exits(exit_code);
        let output =
            ["j", "x", "m", "h", "a.base.1/shop.log"].map(|name| directory.read(name)).concat()
                + &result.out
                + &result.err;
        let leak = output.lines().find(|line| line.contains("HIDE"));
        assert_eq!(leak, None, "{flags}");
    }
}

#[test]
fn url_with_an_unclosed_placeholder_is_refused() {
    for url in ["{env.URL", "http://127.0.0.1:1/{env.PATH", "http://127.0.0.1:{port"] {
        let directory = Folder::with(&[(
            "a.toml",
            &format!("duration = '1s'\nload.u = {{ to = 'a', rate = 5 }}\nservice.a.url = '{url}'"),
        )]);
        for command in ["check a.toml", "run a.toml --live"] {
            directory.run(command).exits(2).says("unclosed or unknown placeholder");
        }
    }
}

#[test]
fn line_with_an_error_shows_no_secret() {
    for line in [
        "env = { A = 'HIDE' B = 1 }",
        "environ = { A = 'HIDE' }",
        "env.A = 'x'\nenv.A = 'HIDE'",
        "url = 'http://u:HIDE/a#HIDE@localhost'",
    ] {
        let result = Folder::with(&[("a.toml", &format!("{SMALL}{line}"))])
            .run("check a.toml")
            .exits(2)
            .says("****");
        assert!(!result.err.contains("HIDE"), "{}", result.err);
    }
}
