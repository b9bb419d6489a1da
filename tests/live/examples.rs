use std::path::Path;

use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run_example(name: &str) -> Ran {
    let python = Path::new(ROOT).join("target/venv/bin");
    assert!(python.exists(), "run scripts/python-env first");
    let folder = Folder::with(&[]);
    let mut command = folder.command("run --live --jobs 2");
    command.arg(Path::new(ROOT).join("examples").join(name));
    command.env("PATH", format!("{}:{}", python.display(), std::env::var("PATH").unwrap()));
    Ran::of(command.output().unwrap()).exits(0)
}

#[test]
fn the_openai_sdk_multiplies_the_load_until_it_is_told_not_to() {
    run_example("openai-fastapi").says("Passed: 12 expectations");
}

#[test]
fn a_hung_redis_takes_every_thread_until_there_is_a_timeout() {
    run_example("redis").says("Passed: 8 expectations");
}

#[test]
fn a_hung_postgres_drains_the_pool_until_there_is_a_timeout() {
    run_example("postgres").says("Passed: 11 expectations");
}

#[test]
fn the_starter_for_a_service_of_ones_own_works_on_node() {
    let server = r#"
        require("http").createServer(async (request, response) => {
            response.end(await (await fetch(process.env.PAYMENTS_URL + "/charge")).text());
        }).listen(process.env.PORT);"#;
    let folder = Folder::with(&[("server.js", server)]);
    folder.run("new shop --live").exits(0);
    folder.run("run shop.toml").exits(2).says("add --live");
    folder.run("run shop.toml --live --set warmup=1s").exits(0).says("healthy");
}
