//! Runs the manual: its commands, its scenarios, and the Dockerfile's entry point.

#[path = "../live/servers.rs"]
pub mod servers;
#[path = "../proxy/standing.rs"]
pub mod standing;
#[path = "../cli/support.rs"]
pub mod support;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use servers::{Running, get, raw_server, reply};
use standing::{Standing, free_port};
use support::*;

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// A page's fenced blocks in one language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// The arguments of each of its `tipover` commands.
fn commands(page: &str) -> Vec<&str> {
    blocks(page, "sh")
        .into_iter()
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix("tipover "))
        .collect()
}

/// Runs its commands, which must exit so, and print every line of the output that it shows.
fn follow(page: &str, folder: &Folder, codes: &[i32]) {
    let ran: Vec<_> = commands(page).into_iter().map(|line| folder.run(line)).collect();
    assert_eq!(ran.iter().map(|ran| ran.code).collect::<Vec<_>>(), codes, "{ran:#?}");
    let printed: Vec<_> = ran.iter().flat_map(|ran| ran.out.lines()).map(str::trim).collect();
    for line in blocks(page, "text")
        .into_iter()
        .flat_map(str::lines)
        .map(str::trim)
        .filter(|line| !["", "..."].contains(line))
    {
        assert!(
            printed.contains(&line),
            "the page has {line:?}, and the commands print\n{}",
            printed.join("\n")
        );
    }
}

#[test]
fn the_readme() {
    follow(&read("README.md"), &Folder::with(&[]), &[0]);
}

#[test]
fn a_first_scenario() {
    let page = read("docs/first-scenario.md");
    follow(&page, &Folder::with(&[("shop.toml", blocks(&page, "toml")[0])]), &[0; 6]);
}

#[test]
fn finding_the_edge() {
    follow(&read("docs/edge.md"), &Folder::with(&[]), &[0; 7]);
}

#[test]
fn live_testing_your_own_service() {
    let page = read("docs/your-service.md");
    follow(&page, &Folder::with(&[("server.js", blocks(&page, "js")[0])]), &[0, 1, 0]);
}

#[test]
fn live_running_a_game_day() {
    let page = read("docs/game-days.md");
    assert_eq!(commands(&page).len(), 2);
    for line in commands(&page) {
        let folder = Folder::with(&[]);
        let mut console = Running(folder.command(line).spawn().unwrap());
        let link =
            BufReader::new(console.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        eventually("the day is open", || {
            !get(&link.replace("/?", "/state?")).1.contains(r#""phase":"starting""#)
        });
        assert!(get(&link.replace("/?", "/state?")).1.contains(r#""trouble":null"#));
    }
}

/// On free ports, and with a shorter run.
#[test]
fn live_a_stack_that_is_already_running() {
    let (orders, listen) =
        (raw_server(|_, stream| reply(stream, 200, "fine")), format!("127.0.0.1:{}", free_port()));
    let page = read("docs/running-stacks.md")
        .replace("http://127.0.0.1:8080", &orders)
        .replace("127.0.0.1:9001", &listen);
    let folder = Folder::with(&[("stack.toml", blocks(&page, "toml")[0])]);
    let proxy = Standing::of(&mut folder.command("proxy stack.toml --port 0"));
    let page = page.replace("localhost:8474", proxy.url.trim_start_matches("http://"));
    let [traffic, _, fault] = blocks(&page, "sh")[..] else { panic!("the page has changed") };
    let shell = |script: &str| {
        Running(
            Command::new("sh")
                .args(["-c", script])
                .env("NO_PROXY", "*")
                .env("no_proxy", "*")
                .spawn()
                .unwrap(),
        )
    };
    let _caller = shell(traffic);
    let expect = "--set duration=20s --set 'expect.seen=users.success_rate in 9s..17s == 0%'";
    folder.run(&format!("{} {expect}", commands(&page)[0])).exits(0);
    assert!(shell(fault).0.wait().unwrap().success());
    assert!(
        proxy
            .ask("GET /tipover/faults/slow", "")
            .1
            .contains("delays `orders` by 2s, on 30% of requests")
    );
}

#[test]
fn the_ci_recipe() {
    let recipe = read("examples/ci/github-actions.yml");
    let line = recipe.lines().find_map(|line| line.trim().strip_prefix("run: tipover ")).unwrap();
    let folder = Folder::with(&[("scenarios/small.toml", SMALL)]);
    folder.run(&line.replace("$GITHUB_STEP_SUMMARY", "summary.md")).exits(0);
    for (file, start) in
        [("junit.xml", "<?xml"), ("summary.md", "# Tipover"), ("report.html", "<!DOCTYPE html>")]
    {
        assert!(folder.read(file).starts_with(start));
    }
}

/// No container is made. The entry point runs from a folder that stands for the image's root, on loopback.
#[test]
fn the_dockerfiles_entry_point() {
    let dockerfile = read("Dockerfile");
    let words = |key: &str| -> Vec<String> {
        serde_json::from_str(dockerfile.lines().find_map(|line| line.strip_prefix(key)).unwrap())
            .unwrap()
    };
    let (root, entry) = (
        Folder::with(&[("config.json", r#"[{"name":"db","upstream":"localhost:1"}]"#)]),
        words("ENTRYPOINT "),
    );
    assert!(dockerfile.contains(&format!("ln -s /usr/local/bin/tipover {}", entry[0])));
    std::os::unix::fs::symlink(TIPOVER, root.path(&entry[0][1..])).unwrap();
    let mut command = Command::new(root.path(&entry[0][1..]));
    command
        .args(words("CMD "))
        .args(["-host=127.0.0.1", "-port=0", "-config=config.json"])
        .current_dir(root.path(""));
    assert_eq!(Standing::of(&mut command).ask("GET /proxies/db", "").0, 200);
}

#[test]
fn the_rust_page_shows_the_examples_own_code() {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let code = squeeze(
        &[
            "examples/rust/tests/live.rs",
            "examples/rust/tests/scenarios.rs",
            "examples/rust/src/lib.rs",
            "harness/src/lib.rs",
        ]
        .map(read)
        .concat(),
    );
    let page = read("docs/rust.md");
    assert!(
        blocks(&page, "rust").len() > 2
            && blocks(&page, "rust").iter().all(|block| code.contains(&squeeze(block)))
    );
}

#[test]
fn every_link_leads_somewhere() {
    let pages = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs"))
        .unwrap()
        .map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    for page in pages
        .filter(|name| name.ends_with(".md"))
        .chain(["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(String::from))
    {
        for link in read(&page)
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = Path::new(env!("CARGO_MANIFEST_DIR")).join(&page);
            let target = if file.is_empty() { target } else { target.with_file_name(file) };
            let as_anchor = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
            };
            let has_anchor = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && as_anchor(line) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{page}: {link}");
        }
    }
}
