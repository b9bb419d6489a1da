//! TCP services, links that a standing proxy holds, and loads that only watch.

use tipover_vocab::{Mode, Problems, link_name, suggest};

use super::Usage;
use crate::{Load, Scenario};

pub fn check(scenario: &Scenario, usage: &Usage, mode: Mode, problems: &mut Problems) {
    check_listeners(scenario, usage, problems);
    for (name, load) in scenario.load.iter().filter(|(_, load)| load.observe.is_some()) {
        problems.within(&["load", name], |problems| check_observer(scenario, load, problems));
    }
    if mode == Mode::Live {
        check_callers(scenario, problems);
    }
}

fn check_listeners(scenario: &Scenario, usage: &Usage, problems: &mut Problems) {
    let mut taken = Vec::new();
    for (from, links) in &scenario.link {
        for (to, link) in links.iter().filter(|(_, link)| link.listen.is_some()) {
            let is_fixed =
                scenario.callee(to).url.as_ref().is_some_and(|url| !url.contains("{port}"));
            let upstream = scenario.callee(to).url_on(1).filter(crate::hosts::is_loopback);
            let (message, help) = match link.address() {
                None => {
                    ("expected an address with a port, like \"127.0.0.1:9001\"".to_owned(), None)
                }
                Some(address) if taken.contains(&address) => {
                    (format!("another link listens on {address}"), None)
                }
                Some(_) if scenario.ends_of(&link_name(from, to)).is_none() => {
                    (format!("`{from}` does not call `{to}`"), None)
                }
                Some(_) if !is_fixed => {
                    (format!("the proxy outlives any run, so `{to}` needs a fixed `url`"), None)
                }
                Some(address)
                    if upstream.is_some_and(|url| {
                        url.port() == Some(address.port())
                            && url.host_str() == Some(&address.ip().to_string())
                    }) =>
                {
                    (
                        format!("`{to}` itself is at {address}"),
                        Some("give the proxy a port of its own"),
                    )
                }
                Some(_) if usage.mode == Some(Mode::Live) && !usage.is_attached => (
                    "`tipover proxy` holds this link, and the run must attach to it".to_owned(),
                    Some(
                        "start `tipover proxy` on this file, and add --proxy http://localhost:8474",
                    ),
                ),
                Some(address) => {
                    taken.push(address);
                    continue;
                }
            };
            problems.within(&["link", from, to], |problems| {
                problems.error("listen", message).help(help.map(str::to_owned))
            });
        }
    }
    if usage.is_attached && scenario.link.values().flatten().all(|(_, link)| link.listen.is_none())
    {
        let help = "add listen = \"127.0.0.1:9001\" to a [link.CALLER.CALLEE]".to_owned();
        problems.error("link", "no link has `listen`, so a proxy would hold nothing").help(help);
    }
}

fn check_observer(scenario: &Scenario, load: &Load, problems: &mut Problems) {
    let link = load.observe.as_deref().unwrap_or_default();
    match scenario.ends_of(link).filter(|_| link.contains("->")) {
        None => {
            let links = scenario.links().into_iter().map(|(from, to)| link_name(from, to));
            problems
                .error("observe", format!("there is no link `{link}`"))
                .help(suggest(link, links));
        }
        Some((from, _)) if !scenario.callee(from).is_real() => {
            problems.error(
                "observe",
                format!("`{from}` is not a real service, so the run sends this traffic itself"),
            );
        }
        Some((_, to)) if scenario.callee(to).is_tcp() => {
            problems.error("observe", "TCP has no requests to judge: observe an HTTP link");
        }
        Some((_, to)) if load.to != to => {
            _ = problems.error("to", "a load has `to` or `observe`, not both")
        }
        Some(_) => {}
    }
    let bare = Load {
        to: load.to.clone(),
        observe: load.observe.clone(),
        route: load.route.clone(),
        request: load.request.clone(),
        ..Load::default()
    };
    if *load != bare {
        problems.error(
            "observe",
            "a load that observes sends nothing, so it takes only `route`, and the `request` for a replay",
        );
    }
}

/// Tipover's own callers speak HTTP, to an address.
fn check_callers(scenario: &Scenario, problems: &mut Problems) {
    for (from, to) in scenario.links() {
        let (is_ours, callee) = (!scenario.callee(from).is_real(), scenario.callee(to));
        problems.within(&["service", to], |problems| {
            if callee.is_tcp() && is_ours {
                problems.error(
                    "url",
                    format!("`{from}` speaks HTTP, so only a real service can call `{to}`"),
                );
            } else if callee.is_outside {
                problems.error("", format!("`{from}` calls `{to}`, which needs a `url` for that"));
            }
        });
    }
    for (name, service) in
        scenario.service.iter().filter(|(_, service)| service.is_tcp() || service.is_outside)
    {
        for (key, _) in [("ready", &service.ready), ("metrics", &service.metrics)]
            .iter()
            .filter(|(_, path)| path.is_some())
        {
            problems.within(&["service", name], |problems| {
                _ = problems.error(key, format!("`{key}` is a path, and needs an HTTP `url`"))
            });
        }
    }
    for (name, fault) in scenario.fault.iter().filter(|(_, fault)| scenario.is_tcp(&fault.on)) {
        problems.within(&["fault", name], |problems| fault.check_for_tcp(problems));
    }
}
