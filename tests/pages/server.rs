//! The console's server, with no browser.

use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::servers::{Running, get, raw_server, reply};
use crate::standing::{Standing, free_port};
use crate::support::*;

const SHOP: &str = r#"duration = "60s"
load.users = { to = "shop", rate = 100, timeout = "1s", retry.attempts = 2 }
service.shop = { workers = 8, queue = 300, calls = ["db"] }
service.db.work = { dist = "exponential", mean = "20ms" }
fault.slow = { on = "db", slowdown = 10 }
fault.rush = { on = "users", at = "9s", burst = 200 }
variant.bulkhead.link.shop.db = { bulkhead = 4, fallback = true }
"#;

pub struct Console {
    pub folder: Folder,
    process: Running,
    /// The one that controls, and the one that watches.
    links: Vec<String>,
}

impl Console {
    pub fn start(files: &[(&str, &str)], flags: &str) -> Console {
        let folder = Folder::with(files);
        let mut process = Running(
            folder
                .command(&format!("console --out days {flags}"))
                .env("SECRET", "hush-hush")
                .spawn()
                .unwrap(),
        );
        let links = BufReader::new(process.0.stdout.as_mut().unwrap())
            .lines()
            .take(2)
            .map(Result::unwrap)
            .collect();
        Console { folder, process, links }
    }

    pub fn ask(
        &self,
        link: &str,
        path: &str,
        header: (&str, &str),
        body: Option<Value>,
    ) -> (u16, String) {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .build()
            .new_agent();
        let url = link.replace("/?", &format!("{path}?"));
        let mut reply = match body {
            Some(body) => agent.post(url).header(header.0, header.1).send(body.to_string()),
            None => agent.get(url).header(header.0, header.1).call(),
        }
        .unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }

    /// Gives any objection.
    pub fn send(&self, command: Value) -> Value {
        self.ask(&self.links[0], "/do", PLAIN, Some(json!({ "who": "tester", "command": command })))
            .1
            .parse()
            .unwrap()
    }

    #[track_caller]
    pub fn order(&self, command: Value) {
        assert_eq!(self.send(command), Value::Null);
    }

    pub fn day(&self) -> Value {
        self.ask(&self.links[1], "/state", PLAIN, None).1.parse::<Value>().unwrap()["day"].take()
    }

    pub fn step(&self, seconds: u32) {
        self.order(json!({ "do": "step", "seconds": seconds }));
        eventually("it pauses", || self.day()["phase"] == "paused");
    }

    /// Presses Ctrl-C, and gives the saved folder and the day's run.
    pub fn interrupt(&mut self) -> (String, Value) {
        kill_process(Pid::from_child(&self.process.0), Signal::INT).unwrap();
        assert_eq!(self.process.0.wait().unwrap().code(), Some(130));
        let name = std::fs::read_dir(self.folder.path("days"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .file_name();
        let folder = format!("days/{}", name.display());
        let run =
            self.folder.read(&format!("{folder}/result.json")).parse::<Value>().unwrap()["runs"][0]
                .take();
        (folder, run)
    }
}

const PLAIN: (&str, &str) = ("accept", "*/*");

#[test]
fn nothing_is_served_without_a_token_and_a_watcher_changes_nothing() {
    let console = Console::start(&[("shop.toml", SHOP)], "shop.toml");
    let [control, watch] = [0, 1].map(|index| console.links[index].as_str());
    let (wrong, run) = (format!("{control}x"), || Some(json!({ "command": { "do": "resume" } })));
    for path in ["/", "/state", "/report.html", "/none"] {
        assert_eq!(console.ask(&wrong, path, PLAIN, None).0, 401);
    }
    for path in ["/do", "/open", "/predict"] {
        assert_eq!(console.ask(watch, path, PLAIN, run()).0, 403);
    }
    for header in [("origin", "http://127.0.0.1:1"), ("host", "page.example")] {
        assert_eq!(console.ask(control, "/do", header, run()).0, 403);
    }
    let token = control.split_once('=').unwrap().1;
    assert!(!console.ask(watch, "/", PLAIN, None).1.contains(token));
    assert_eq!(console.day()["phase"], "paused");
}

#[test]
fn a_bad_command_names_its_field_and_leaves_the_day_as_it_was() {
    let console = Console::start(&[("shop.toml", SHOP)], "shop.toml");
    console.step(1);
    eventually("it is judged", || console.day()["judged"]["until"] == 1.0);
    let before = console.day();
    let add = |keys| json!({ "do": "add", "name": "mine", "keys": keys });
    let set = |change| json!({ "do": "set", "change": change });
    let commands = [
        add(json!({ "on": "dv", "hang": "true" })),
        add(json!({ "on": "db", "latency": "1s", "share": "40" })),
        add(json!({ "on": "db", "latency": "1s", "for": "0s" })),
        add(json!({ "on": "users", "slowdown": "3" })),
        add(json!({ "on": "db", "run": "{ start = [id], stop = [id] }" })),
        add(json!({ "on": "db", "error": "500", "body": "\"\\u007benv.SECRET}\"" })),
        json!({ "do": "add", "name": "slow", "keys": { "on": "db", "hang": "true" } }),
        json!({ "do": "add", "name": "<b>", "keys": { "on": "db", "hang": "true" } }),
        set("service.db.command=[id]"),
        set("service.db={ url = http://localhost:1 }"),
        set("service.db.reply.file=/etc/passwd"),
        set("fault.slow.run.start=[id]"),
        set("extends=other.toml"),
        set("service.shop.workers=0"),
        json!({ "do": "load", "name": "users", "amount": "-5" }),
        json!({ "do": "load", "name": "users", "amount": "1e9" }),
        json!({ "do": "restart", "service": "none" }),
        json!({ "do": "lift", "fault": "slow" }),
        json!({ "do": "note", "text": " " }),
    ];
    insta::assert_snapshot!(
        commands
            .map(|command| format!("{command}\n    {}\n", console.send(command.clone())))
            .concat()
    );
    assert_eq!(console.day(), before);
}

fn busy_day() -> (Console, Value) {
    let console = Console::start(
        &[("my shop.toml", SHOP)],
        "'my shop.toml' --set service.shop.workers=6 --seed 5",
    );
    for commands in [
        vec![json!({ "do": "start", "fault": "slow" })],
        vec![
            json!({ "do": "lift", "fault": "slow" }),
            json!({ "do": "load", "name": "users", "amount": "150/s" }),
        ],
        vec![json!({ "do": "start", "fault": "rush" })],
        vec![
            json!({ "do": "restart", "service": "shop" }),
            json!({ "do": "switch", "name": "bulkhead", "on": true }),
        ],
        vec![
            json!({ "do": "start", "fault": "slow" }),
            json!({ "do": "add", "name": "flaky", "keys": { "on": "shop -> db", "error": "500", "share": "20 %", "for": "2500ms" } }),
        ],
        vec![
            json!({ "do": "lift_all" }),
            json!({ "do": "load", "name": "users" }),
            json!({ "do": "switch", "name": "bulkhead", "on": false }),
        ],
        vec![json!({ "do": "set", "change": "service.shop.queue = 20" })],
    ] {
        console.step(5);
        commands.into_iter().for_each(|command| console.order(command));
    }
    console.step(15);
    let series = console.day()["series"].take();
    (console, series)
}

#[test]
fn the_same_clicks_give_the_same_run_and_ctrl_c_saves_a_file_that_plays_it_again() {
    let (mut console, seen) = busy_day();
    assert_eq!(seen, busy_day().1);
    let (folder, day) = console.interrupt();
    insta::assert_snapshot!(
        console.folder.read(&format!("{folder}/replay.toml")).replace(&folder, "FOLDER")
    );
    let replay = console.folder.json(&format!("run {folder}/replay.toml"))["runs"][0].take();
    assert_eq!(
        (&replay["status"], &replay["verdict"], &replay["series"]),
        (&json!("passed"), &day["verdict"], &day["series"])
    );
    // What the page showed was that very run too.
    for (part, column) in [("users", "rate"), ("shop", "queue_max"), ("db", "rate")] {
        assert_eq!(
            seen["parts"][part]["columns"][column],
            replay["series"]["parts"][part]["columns"][column],
            "{part}.{column}"
        );
    }
    assert_eq!(day["journal"].as_array().unwrap().len(), 13);
}

#[test]
fn no_file_of_a_day_holds_a_credential() {
    let header = "--set 'load.users.request.headers.authorization=Bearer open-sesame'";
    let mut console = Console::start(&[("shop.toml", SHOP)], &format!("shop.toml {header}"));
    console.order(json!({ "do": "note", "text": "begun" }));
    console.step(1);
    let (folder, _) = console.interrupt();
    let files = ["replay.toml", "result.json", "report.html"]
        .map(|name| console.folder.read(&format!("{folder}/{name}")));
    assert!(
        files[0].contains(r#"authorization = "(hidden)""#)
            && !files.concat().contains("open-sesame")
    );
}

#[test]
fn a_stop_condition_ends_the_day_and_saves_it() {
    let file = format!("{SHOP}stop.\"users are hurting\" = \"users.success_rate < 50% for 3s\"");
    let mut console = Console::start(&[("shop.toml", &file)], "shop.toml");
    console.step(5);
    assert_eq!(console.day()["stops"][0]["reads"], "success_rate was 100%");
    console.order(json!({ "do": "start", "fault": "slow" }));
    console.order(json!({ "do": "step", "seconds": 100 }));
    eventually("it ends", || console.day()["phase"] == "ended");
    let (trouble, (_, run)) = (console.day()["trouble"].take(), console.interrupt());
    assert_eq!((&run["status"], &run["problems"][0]), (&json!("failed"), &trouble));
    assert!(trouble.as_str().unwrap().contains("because users are hurting"));
}

#[test]
fn a_live_fault_has_an_end_and_ctrl_c_lifts_it_and_saves_the_day() {
    let fault =
        r#"fault.mine = { on = "db", run = { start = ["touch", "on"], stop = ["rm", "on"] } }"#;
    let mut console =
        Console::start(&[("shop.toml", &format!("{SHOP}{fault}"))], "shop.toml --live");
    let wait_until = |console: &Console, time: f64| {
        eventually("time passes", || console.day()["now"].as_f64().unwrap() >= time)
    };
    wait_until(&console, 2.0);
    assert_eq!(
        console.send(json!({ "do": "pause" }))["message"],
        "only virtual time can be paused or hurried"
    );
    console.order(json!({ "do": "start", "fault": "mine" }));
    console.order(json!({ "do": "add", "name": "errors", "keys": { "on": "db", "error": "500" } }));
    let day = console.day();
    assert!(
        day["levers"].as_array().unwrap()[2..]
            .iter()
            .all(|lever| lever["left"].as_f64().unwrap() <= 60.0)
    );
    eventually("the command has run", || console.folder.path("on").exists());
    eventually("the errors are judged", || {
        console.day()["judged"]["until"].as_f64() >= Some(day["now"].as_f64().unwrap() + 3.0)
    });
    let (folder, run) = console.interrupt();
    assert!(!console.folder.path("on").exists());
    assert_eq!((&run["mode"], &run["faults"][3]["name"]), (&json!("live"), &json!("errors")));
    assert!(run["faults"][3]["hits"].as_u64().unwrap() > 300);
    console.folder.run(&format!("check {folder}/replay.toml")).exits(0);
}

#[test]
fn an_attached_day_is_replayed_from_the_rates_that_it_saw() {
    let orders = raw_server(|request, stream| {
        reply(stream, if request.starts_with("GET /list ") { 200 } else { 404 }, "fine")
    });
    let listen = format!("127.0.0.1:{}", free_port());
    let file = format!(
        r#"duration = "1m"
        service = {{ lb.calls = ["orders"], orders.url = "{orders}" }}
        link.lb.orders.listen = "{listen}"
        load.users = {{ observe = "lb->orders", request.path = "/list" }}
        fault.outage = {{ on = "lb->orders", for = "2s", error = 503 }}
        expect.felt = "lb->orders.success_rate in outage < 50%"
        expect.unfelt = "users.success_rate == 100%""#
    );
    let stack = Folder::with(&[("stack.toml", &file)]);
    let proxy = Standing::of(&mut stack.command("proxy stack.toml --port 0"));
    let mut console = Console::start(
        &[("stack.toml", &file)],
        &format!("stack.toml --live --proxy {}", proxy.url),
    );
    let call_until = |time: f64| {
        eventually("time passes", || {
            get(&format!("http://{listen}/list")).0 > 0
                && console.day()["now"].as_f64() >= Some(time)
        });
    };
    call_until(3.0);
    console.order(json!({ "do": "start", "fault": "outage" }));
    call_until(console.day()["now"].as_f64().unwrap() + 6.0);
    let (folder, _) = console.interrupt();
    drop(proxy);
    assert!(
        console
            .folder
            .read(&format!("{folder}/replay.toml"))
            .contains("# Did not hold on the day, with ")
    );
    let replay = console.folder.json(&format!(
        "run {folder}/replay.toml --live --set 'expect.served=users.success_rate in 0s..2s == 100%'"
    ));
    let held = |name: &str| {
        replay["runs"][0]["expectations"]
            .as_array()
            .unwrap()
            .iter()
            .find(|each| each["name"] == name)
            .map(|each| each["passed"] == true)
    };
    assert_eq!(["felt", "served", "unfelt"].map(held), [Some(true), Some(true), None], "{replay}");
}

#[test]
fn a_teachers_lesson_is_offered_first_and_its_mistakes_are_shown_in_place() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/teaching.md")).unwrap();
    let lesson = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let console = Console::start(
        &[("mine/a.toml", &format!("\u{feff}{}", lesson.replace('\n', "\r\n")))],
        "--lessons mine",
    );
    assert!(
        console
            .ask(&console.links[0], "/", PLAIN, None)
            .1
            .contains(r#""lessons":[{"title":"A cold cache""#)
    );
    for (right, wrong, cause) in [
        ("cold-cache", "cold-cash", "did you mean `cold-cache`?"),
        ("do = \"start\"", "do = \"begin\"", "unknown variant `begin`"),
        ("verdict == healthy", "verdict == fine", "unknown verdict `fine`"),
        ("{recovery_time}", "{nobody.p99}", "nothing is called `nobody`"),
        ("task =", "tusk =", "did you mean `task`?"),
    ] {
        Folder::with(&[("a.toml", &lesson.replace(right, wrong))])
            .run("console --lessons a.toml")
            .exits(2)
            .says(cause)
            .says("a.toml:");
    }
}

#[test]
fn a_place_that_cannot_take_the_record_is_found_before_the_day() {
    Folder::with(&[("file", "")])
        .run("console slow-ai --out file/days")
        .exits(2)
        .says("cannot save in file/days");
}

#[test]
fn switch_restores_a_protection_that_a_setting_removed() {
    let console = Console::start(&[("shop.toml", SHOP)], "shop.toml");
    let find_switch = || {
        let switches = console.day()["switches"].as_array().unwrap().clone();
        switches.into_iter().find(|each| each["label"].as_str().unwrap().contains("queue")).unwrap()
    };
    for is_switched_off_first in [false, true] {
        if is_switched_off_first {
            console.order(json!({ "do": "switch", "name": find_switch()["name"], "on": true }));
        }
        console.send(json!({ "do": "set", "change": "service.shop.queue=false" }));
        assert_eq!(find_switch()["is_in_force"], true);
        console.order(json!({ "do": "switch", "name": find_switch()["name"], "on": false }));
        assert_eq!(find_switch()["is_in_force"], false);
        console.step(1);
    }
}

#[test]
fn replay_of_a_stopped_day_has_its_expectations_as_comments() {
    let extra = "stop.outage = 'users.success_rate < 20%'\nexpect.ok = 'verdict == healthy'\n";
    let mut console = Console::start(&[("shop.toml", &format!("{SHOP}{extra}"))], "shop.toml");
    console.step(10);
    console.order(json!({ "do": "start", "fault": "slow" }));
    console.order(json!({ "do": "step", "seconds": 30 }));
    eventually("the day is saved", || !console.day()["saved"].is_null());
    let (directory, _) = console.interrupt();
    let replay = console.folder.read(&format!("{directory}/replay.toml"));
    assert!(replay.contains("# The day ended early. Stopped at"), "{replay}");
    let lines: Vec<_> = replay.lines().filter(|line| line.contains("verdict == healthy")).collect();
    assert_eq!(lines, [r#"# Not judged on the day: "ok" = "verdict == healthy""#]);
}
