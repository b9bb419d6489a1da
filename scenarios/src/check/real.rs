//! A real service's command, placeholders and address.

use super::Usage;
use crate::model::check_path;
use crate::{Scenario, Service, hosts};
use tipover_faults::Commands;
use tipover_vocab::{Mode, Problems, suggest, template};

pub fn check_process(scenario: &Scenario, service: &Service, problems: &mut Problems) {
    for (key, command) in [("command", &service.command), ("setup", &service.setup)] {
        if command.as_ref().is_some_and(Vec::is_empty) {
            problems.error(key, "a command needs at least the program's name");
        }
    }
    let runs_something = service.command.is_some() || service.setup.is_some();
    let misplaced = [
        ("env", !service.env.is_empty() && !runs_something, "`command` or `setup`"),
        ("cwd", service.cwd.is_some() && !runs_something, "`command` or `setup`"),
        ("stop_within", service.stop_within.is_some() && !runs_something, "`command` or `setup`"),
        ("host_header", service.host_header.is_some() && service.is_tcp(), "an HTTP service"),
        ("setup", service.setup.is_some() && !service.is_real(), "`command` or `url`"),
        ("ready", service.ready.is_some() && !service.is_real(), "`command` or `url`"),
        (
            "ready_within",
            service.ready_within.is_some() && !service.is_real(),
            "`command` or `url`",
        ),
        ("metrics", service.metrics.is_some() && !service.is_real(), "`command` or `url`"),
        (
            "reply",
            service.reply.is_some() && service.is_real(),
            "a modelled service, not a real one",
        ),
    ];
    for (key, _, needs) in misplaced.iter().filter(|(_, wrong, _)| *wrong) {
        problems.warn(key, format!("`{key}` does nothing here: it goes with {needs}"));
    }
    check_path("ready", &service.ready, problems);
    check_path("metrics", &service.metrics, problems);
    problems.above_zero("ready_within", service.ready_within);
    for name in service.env.keys().filter(|name| name.is_empty() || name.contains(['=', '\0'])) {
        problems.within(&["env", name], |problems| {
            _ = problems.error("", "this cannot name a variable")
        });
    }
    if service.command.is_some() {
        check_placeholders(scenario, service, problems);
    }
}

fn check_placeholders(scenario: &Scenario, service: &Service, problems: &mut Problems) {
    let used: Vec<String> = service.templates().flat_map(|text| template::names(&text)).collect();
    let uses = |name: &str| used.iter().any(|used| used.split('.').next() == Some(name));
    if !uses("port") && service.url.is_none() {
        let help =
            "pass {port} in `command` or `env`, or give the `url` at which it listens".to_owned();
        problems.error("command", "nothing tells this command where to listen").help(help);
    }
    let callees = service.callees();
    for name in scenario.holders().filter(|name| uses(name) && !callees.contains(name.as_str())) {
        problems.error(
            "command",
            format!("{{{name}}} has no address, because `{name}` is not in `calls`"),
        );
    }
    for callee in callees.iter().filter(|callee| !uses(callee) && !uses("settings")) {
        let help = format!("pass {{{callee}}} in `command` or `env`");
        problems
            .warn("command", format!("nothing tells this command where to call `{callee}`"))
            .help(help);
    }
}

/// Finds the placeholders in a `run` fault that look like an address, and would be passed on as text.
pub fn check_fault_placeholders(scenario: &Scenario, commands: &Commands, problems: &mut Problems) {
    for (key, words) in [("run.start", &commands.start), ("run.stop", &commands.stop)] {
        for name in words.iter().flat_map(|word| template::names(word)) {
            let service = name.strip_suffix(".port").or(name.strip_suffix(".host"));
            if name == "port" || name == "settings" {
                let help = "name the service, as in {NAME.port}".to_owned();
                problems
                    .warn(key, format!("{{{name}}} has a value only in a service's own commands"))
                    .help(help);
            } else if let Some(service) =
                service.filter(|service| !service.contains('.') && !["", "env"].contains(service))
                && !scenario.holders().any(|holder| holder == service)
            {
                problems
                    .warn(
                        key,
                        format!(
                            "{{{name}}} stays as it is, because no service is called `{service}`"
                        ),
                    )
                    .help(suggest(service, scenario.holders()));
            }
        }
    }
}

pub fn check_url(scenario: &Scenario, service: &Service, usage: &Usage, problems: &mut Problems) {
    let Some(text) = &service.url else { return };
    // Variables are filled in only for a live run, which then checks the whole URL.
    let is_unfilled = |name: &str| usage.mode != Some(Mode::Live) && name.starts_with("env.");
    let literal =
        template::fill(text, |name| (name == "port" || is_unfilled(name)).then(String::new));
    if literal.contains(['{', '}']) {
        let help =
            "a `url` takes {port} and {env.NAME}; write a literal brace as %7B or %7D".to_owned();
        return problems.error("url", "this has an unclosed or unknown placeholder").help(help);
    }
    if template::names(text).iter().any(|name| is_unfilled(name)) {
        return;
    }
    if text.contains("{port}") && service.command.is_none() {
        problems.error("url", "{port} is chosen for a `command`, and there is none");
        return;
    }
    let is_sound = |url: &url::Url| match url.scheme() {
        "tcp" => {
            url.port().is_some() && url.path().len() <= 1 && url.authority().find('@').is_none()
        }
        scheme => ["http", "https"].contains(&scheme),
    };
    let url = service.url_on(1).filter(|url| url.has_host() && is_sound(url));
    let Some(url) = url.filter(|url| url.query().is_none() && url.fragment().is_none()) else {
        problems.error("url", "expected a URL like \"http://127.0.0.1:8080\", with no query, or like \"tcp://127.0.0.1:5432\"");
        return;
    };
    if hosts::is_loopback(&url) || usage.mode == Some(Mode::Sim) || usage.is_for_proxy {
        return;
    }
    let host = url.host_str().unwrap_or_default();
    if usage.mode.is_some() && !hosts::is_allowed(&url, &usage.allowed_hosts) {
        let help = format!("if you may send load there, add --allow-host {host}");
        problems.error("url", format!("{host} is beyond loopback")).help(help);
    }
    if scenario.stop.is_empty() {
        let message = format!("a live run that reaches {host} needs a [stop] condition");
        let help =
            "add one like \"users are hurting\" = \"users.success_rate < 50% for 5s\"".to_owned();
        match usage.mode {
            Some(_) => problems.error("url", message).help(help),
            None => problems.warn("url", message).help(help),
        }
    }
}
