//! What a load sends, and how it reads responses from a real server.

use crate::support::*;

const SERVER: &str = r#"
import http from "node:http";
import zlib from "node:zlib";
const encoders = { gzip: zlib.gzipSync, deflate: zlib.deflateSync, br: zlib.brotliCompressSync, zstd: zlib.zstdCompressSync };
http.createServer((request, response) => {
  const [, kind, value] = request.url.split("/");
  const send = (status, headers, body) => response.writeHead(status, headers).end(body);
  if (kind === "encoded") {
    const body = value.split(",").reduce((body, name) => encoders[name](body), '{"state":"paid"}');
    return send(200, { "content-encoding": value }, body);
  }
  if (kind === "bomb") return send(200, { "content-encoding": "gzip" }, zlib.gzipSync("paid".repeat(2e6)));
  if (kind === "corrupt") return send(200, { "content-encoding": "gzip" }, "paid");
  if (kind === "header") return send(200, {}, `<${request.headers[value]}>`);
  if (kind === "later") return send(503, { date: "Sun, 06 Nov 1994 08:49:37 GMT", "retry-after": "Sun, 06 Nov 1994 08:49:39 GMT" });
  send(request.url === "/certificate" && process.uptime() < 0.5 ? 503 : 200, {});
}).listen(process.argv[2], "127.0.0.1");
"#;

fn run_scenario(settings: &str) -> Ran {
    let scenario = format!(
        "duration = '1s'\nservice.api.command = ['node', 'server.mjs', '{{port}}']\n{settings}"
    );
    Folder::with(&[("a.toml", &scenario), ("server.mjs", SERVER)]).run("run a.toml --live")
}

/// A load called `name`, all of whose requests must succeed.
fn define_load(name: &str, settings: &str) -> String {
    format!(
        "load.{name} = {{ to = 'api', rate = 2, arrivals = 'even', {settings} }}\nexpect.{name} = '{name}.success_rate == 100%'\n"
    )
}

#[test]
fn checks_read_the_decoded_body() {
    let loads = ["gzip", "deflate", "br", "zstd", "gzip,br"].map(|encoding| {
        define_load(
            &encoding.replace(',', "-"),
            &format!("request.path = '/encoded/{encoding}', ok_if.json.'/state' = 'paid'"),
        )
    });
    run_scenario(&loads.concat()).exits(0);
    for (path, message) in [("/bomb", "too long to check"), ("/corrupt", "cannot be decoded")] {
        run_scenario(&define_load(
            "users",
            &format!("request.path = '{path}', ok_if.contains = 'paid'"),
        ))
        .exits(1)
        .says(message);
    }
}

#[test]
fn load_sends_its_host_and_the_length_of_an_empty_body() {
    let host = |expected| {
        define_load(
            "host",
            &format!(
                "request = {{ path = '/header/host', headers.Host = 'shop.example' }}, ok_if.contains = '<{expected}'"
            ),
        )
    };
    let length = define_load(
        "length",
        "request = { method = 'POST', path = '/header/content-length' }, ok_if.contains = '<0>'",
    );
    run_scenario(&(host("shop.example>") + &length)).exits(0);
    run_scenario(&(host("127.0.0.1:") + "service.api.host_header = 'rewrite'")).exits(0);
    run_scenario(&(host("other.example>") + "service.api.host_header = 'other.example'")).exits(0);
    run_scenario(&(host("") + "service.api.host_header = 'a b'"))
        .exits(2)
        .says("expected \"keep\"");
}

#[test]
fn retry_after_may_be_a_date_on_the_servers_clock() {
    run_scenario(
        "load.users = { to = 'api', rate = 2, arrivals = 'even', request.path = '/later', retry.attempts = 2 }
        expect.delay = 'users.p1 > 1.9s'
        expect.attempts = 'users.amplification == 2'
        expect.verdict = 'verdict == overloaded'",
    )
    .exits(0);
}

#[test]
fn readiness_path_may_contain_any_word() {
    run_scenario(
        &(define_load("users", "")
            + "service.api.ready = '/certificate'\nservice.api.url = 'http://localhost:{port}'"),
    )
    .exits(0);
}

#[test]
fn fault_commands_get_each_services_address() {
    let fault = r#"fault.f = { on = "api", at = "0s", run = { start = ["test", "{api}", "=", "http://{api.host}:{api.port}"], stop = ["test", "{api.port}", "-gt", "0"] } }"#;
    run_scenario(&(define_load("users", "") + fault)).exits(0);
}
