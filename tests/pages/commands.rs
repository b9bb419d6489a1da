//! The state that the console shows must be the state in force, whatever the commands.

use serde_json::{Value, json};
use tipover_clock::Stream;

use crate::server::Console;
use crate::support::*;

const SHOP: &str = r#"duration = "60s"
load.users = { to = "shop", rate = 40, arrivals = "even", timeout = "1s" }
service.shop = { workers = 8, queue = 300, calls = ["db"] }
service.db.work = { dist = "exponential", mean = "20ms" }
service.unused = {}
fault.slow = { on = "db", slowdown = 10 }
fault.outage = { on = "shop", down = true, for = "3s" }
variant.bounded.service.shop.queue = 5
variant.busy.load.users.rate = 80
"#;

fn set(change: &str) -> Value {
    json!({ "do": "set", "change": change })
}

fn switch(name: &str, on: bool) -> Value {
    json!({ "do": "switch", "name": name, "on": on })
}

fn find_by_name<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn get_last_value(day: &Value, component: &str, column: &str) -> f64 {
    let values = day["series"]["parts"][component]["columns"][column].as_array();
    values.and_then(|values| values.last()?.as_f64()).unwrap_or(0.0)
}

#[test]
fn later_setting_keeps_an_earlier_one_of_the_same_policy() {
    let console = Console::start(&[("shop.toml", SHOP)], "shop.toml");
    for change in
        ["retry.attempts=2", "retry.backoff=10ms", "rate_limit.rate=500", "rate_limit.burst=50"]
    {
        console.order(set(&format!("link.shop.db.{change}")));
        console.step(1);
    }
    console.order(json!({ "do": "add", "name": "", "keys": { "on": "shop->db", "error": "500" } }));
    console.step(3);
    assert_eq!(get_last_value(&console.day(), "shop->db", "rate").round(), 80.0);
}

#[test]
fn commands_that_would_do_nothing_are_refused_or_not_logged() {
    let console = Console::start(&[("shop.toml", SHOP)], "shop.toml");
    let add_fault = |keys| console.send(json!({ "do": "add", "name": "", "keys": keys }));
    assert_eq!(add_fault(json!({ "on": "unused", "error": "503" }))["field"], "on");
    assert_eq!(add_fault(json!({ "on": "db", "latency": "" }))["field"], "latency");
    for command in [
        json!({ "do": "load", "name": "users" }),
        json!({ "do": "lift_all" }),
        set("service.shop.workers=8"),
    ] {
        console.order(command);
    }
    assert_eq!(console.day()["journal"], json!([]));
    for share in ["0%", "50%"] {
        assert_eq!(add_fault(json!({ "on": "db", "error": "503", "share": share })), Value::Null);
    }
    console.step(2);
    let levers = console.day()["levers"].take();
    assert_eq!(find_by_name(&levers, "error-db")["hit_count"], 0);
    assert!(find_by_name(&levers, "error-db-2")["hit_count"].as_u64() > Some(20));
    console.order(json!({ "do": "start", "fault": "outage" }));
    assert_eq!(console.send(json!({ "do": "restart", "service": "shop" }))["field"], "service");
}

#[test]
fn live_change_to_the_model_of_a_real_service_is_refused() {
    let console = Console::start(&[], "slow-ai --live");
    eventually("it runs", || console.day()["phase"] == "running");
    assert_eq!(console.send(set("service.orders.work=1s"))["field"], "change");
    console.order(set("service.orders.queue=7"));
}

fn draw_command(random: &mut Stream) -> Value {
    let mut choose = |count: usize| (random.uniform() * count as f64) as usize;
    let amount = 20 + 10 * choose(5);
    match choose(10) {
        0 => json!({ "do": "load", "name": "users", "amount": amount.to_string() }),
        1 => json!({ "do": "load", "name": "users" }),
        2 => set(&format!("load.users.rate={amount}")),
        3 => set(&format!("service.shop.queue={amount}")),
        4 => set(&format!("service.shop.workers={}", 1 + choose(8))),
        5 | 6 => switch(["bounded", "busy", "no-queue-shop"][choose(3)], choose(2) == 0),
        7 => {
            json!({ "do": (["start", "lift"][choose(2)]), "fault": (["slow", "outage"][choose(2)]) })
        }
        8 => json!({ "do": "restart", "service": "shop" }),
        _ => json!({ "do": "lift_all" }),
    }
}

#[test]
fn random_commands_show_the_settings_in_force_and_replay_to_the_same_run() {
    for seed in 0..4 {
        let mut console = Console::start(&[("shop.toml", SHOP)], "shop.toml");
        let mut random = Stream::new(seed, "commands");
        for _ in 0..25 {
            let commands: Vec<_> = (0..=(3.0 * random.uniform()) as usize)
                .map(|_| draw_command(&mut random))
                .collect();
            let errors: Vec<_> =
                commands.iter().map(|command| console.send(command.clone())).collect();
            let shown = console.day();
            let context = format!("seed {seed}, after {commands:?}: {errors:?}");
            console.step(2);
            let day = console.day();
            let amount = shown["loads"][0]["amount"].as_f64().unwrap();
            assert!((get_last_value(&day, "users", "rate") - amount).abs() <= 1.0, "{context}");
            assert_eq!(
                find_by_name(&shown["switches"], "busy")["is_in_force"],
                amount == 80.0,
                "{context}"
            );
            if commands.last() == Some(&json!({ "do": "load", "name": "users" })) {
                assert_eq!(amount, 40.0, "{context}");
            }
            let is_in_force = |name| find_by_name(&shown["switches"], name)["is_in_force"] == true;
            assert!(!(is_in_force("bounded") && is_in_force("no-queue-shop")), "{context}");
            if find_by_name(&day["levers"], "outage")["is_on"] == true {
                assert_eq!(get_last_value(&day, "db", "rate"), 0.0, "{context}");
            }
        }
        let series = console.day()["series"].take();
        let (directory, _) = console.interrupt();
        let replay = console.folder.json(&format!("run {directory}/replay.toml"))["runs"][0].take();
        for (component, column) in [("users", "rate"), ("shop", "queue_max"), ("db", "rate")] {
            let [shown, replayed] = [&series, &replay["series"]]
                .map(|series| &series["parts"][component]["columns"][column]);
            assert_eq!(shown, replayed, "seed {seed}: {component}.{column}");
        }
    }
}
