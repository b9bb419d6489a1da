//! The guard for hosts beyond loopback. Resolving a scenario contacts nothing.

use tipover_scenarios::{Override, ScenarioFile, Usage};
use tipover_vocab::Mode;

const CALLS_OUT: &str = r#"
duration = "5s"
load.users = { to = "api", rate = 1 }
service.api.calls = ["pay"]
service.pay = { url = "https://pay.example", work = "5ms" }
"#;

fn errors(mode: Mode, hosts: &[&str], set: &[&str]) -> Vec<String> {
    let usage = Usage {
        mode: Some(mode),
        allowed_hosts: hosts.iter().map(|host| host.to_string()).collect(),
        ..Usage::default()
    };
    let overrides: Vec<_> = set.iter().map(|set| Override::parse("--set", set).unwrap()).collect();
    let found =
        ScenarioFile::parse("a.toml", CALLS_OUT).unwrap().resolve("base", &overrides, &usage).err();
    found.iter().flat_map(|found| found.iter()).map(|error| error.message.clone()).collect()
}

#[test]
fn a_far_host_needs_permission_and_a_stop_even_if_only_a_service_calls_it() {
    let stop = ["stop.hurting=users.success_rate < 50% for 5s"];
    assert_eq!(errors(Mode::Live, &[], &stop), ["pay.example is beyond loopback"]);
    assert_eq!(
        errors(Mode::Live, &["pay.example"], &[]),
        ["a live run that reaches pay.example needs a [stop] condition"]
    );
    assert_eq!(errors(Mode::Live, &["pay.example"], &stop), [""; 0]);
    assert_eq!(errors(Mode::Sim, &[], &[]), [""; 0]);
}
