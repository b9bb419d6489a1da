use std::process::Command;

use crate::standing::*;
use crate::support::*;

#[test]
fn binary_named_toxiproxy_cli_drives_the_api() {
    let directory = Folder::with(&[]);
    std::os::unix::fs::symlink(TIPOVER, directory.path("toxiproxy-cli")).unwrap();
    let proxy =
        Standing::of(directory.command("proxy -port 0").env("TOXIPROXY_AUTH_TOKEN", "word"));
    let port = free_port().to_string();
    let mut transcript = String::new();
    for line in [
        "list",
        "create -l 127.0.0.1:PORT --upstream 127.0.0.1:1 a/b",
        "toxic add -t latency -a latency=1e3,jitter=5 a/b",
        "t a -type bandwidth -toxicName slow -u -tox 0.5 -attribute rate=-1 a/b",
        "toxic update -n latency_downstream -a jitter=7 a/b",
        "inspect a/b",
        "toxic delete -n slow a/b",
        "toggle a/b",
        "-h HOST ls",
        "toxic add -t unknown a/b",
        "delete a/b",
        "inspect a/b",
        "--auth-token wrong list",
        "-h 127.0.0.1:PORT list",
        "--version",
    ] {
        let host = proxy.url.trim_start_matches("http://");
        let mut command = Command::new(directory.path("toxiproxy-cli"));
        command.args(line.replace("PORT", &port).replace("HOST", host).split(' '));
        let result = Ran::of(
            command
                .env("TOXIPROXY_URL", &proxy.url)
                .env("TOXIPROXY_AUTH_TOKEN", "word")
                .output()
                .unwrap(),
        );
        let output = (result.out + &result.err).replace(host, "HOST").replace(&port, "PORT");
        transcript += &format!("$ {line} (exit {})\n{output}", result.code);
    }
    insta::assert_snapshot!(transcript);
    let response = proxy.ask_with("GET /proxies", &[], "");
    assert_eq!(
        (response.status().as_u16(), &response.headers()["www-authenticate"]),
        (401, &"Bearer".parse().unwrap())
    );
    assert_eq!(proxy.ask("GET /tipover/faults", "").0, 401);
}
