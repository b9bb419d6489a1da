//! Everything that can be found wrong with a scenario without running it.

mod fit;
mod guards;
mod ignored_keys;
mod live;
mod names;
mod real;
mod risks;
mod sample_size;
mod size;
mod standing;
mod wiring;

use tipover_vocab::{Mode, Problems};

pub(crate) use names::check_spelling;
pub(crate) use wiring::check_site;

use crate::Scenario;
use crate::flow::Flow;

/// What a scenario is wanted for.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The mode in which it will run; none if it is only being checked.
    pub mode: Option<Mode>,
    /// Hosts beyond loopback that a live run may reach.
    pub allowed_hosts: Vec<String>,
    /// A search or the console, which need no scheduled fault.
    pub is_exploring: bool,
    /// A standing proxy holds its links that have `listen`.
    pub is_attached: bool,
    /// It is only read for those links, so it needs no load and sends none.
    pub is_for_proxy: bool,
}

impl Usage {
    pub fn for_proxy() -> Usage {
        let (is_exploring, is_attached, is_for_proxy) = (true, true, true);
        Usage {
            mode: Some(Mode::Live),
            allowed_hosts: Vec::new(),
            is_exploring,
            is_attached,
            is_for_proxy,
        }
    }
}

/// `is_new` tells whether a variant or an override brought in the table at a path.
pub(crate) fn check(
    scenario: &Scenario,
    usage: &Usage,
    is_new: &dyn Fn(&[&str]) -> bool,
    problems: &mut Problems,
) {
    let only_holds =
        usage.mode.is_none() && scenario.load.is_empty() && scenario.held_links().next().is_some();
    let is_run = !usage.is_for_proxy && !only_holds;
    if scenario.duration.is_zero() && is_run {
        let help = "say how long the load runs, as in duration = \"90s\"".to_owned();
        problems.error("duration", "a scenario needs a `duration` above zero").help(help);
    }
    if scenario.load.is_empty() && is_run {
        let help = "add a [load.NAME] with `to` and `rate`".to_owned();
        problems.error("load", "a scenario needs at least one load").help(help);
    }
    problems.above_zero("healthy.latency", scenario.healthy.latency);
    if !size::check_counts(scenario, problems) {
        return;
    }
    check_usage(scenario, usage, problems);
    names::check(scenario, problems);
    check_parts(scenario, problems);
    wiring::check(scenario, is_new, problems);
    scenario.check_stops(problems);
    live::check(scenario, usage, problems);
    standing::check(scenario, usage, live::mode_of(scenario, usage), problems);
    guards::check(scenario, live::mode_of(scenario, usage), problems);
    for (name, action) in &scenario.action {
        problems.within(&["action", name], |problems| action.check(scenario, problems));
    }
    let flows = wiring::flows(scenario, problems);
    fit::check_links(scenario, &flows, problems);
    if !problems.has_errors() {
        check_traffic(scenario, &flows, usage, problems);
    }
}

fn check_usage(scenario: &Scenario, usage: &Usage, problems: &mut Problems) {
    match (scenario.mode, usage.mode) {
        (Some(Mode::Live), Some(Mode::Sim)) => {
            problems.error("mode", "this scenario runs only live").help("add --live".to_owned());
        }
        (Some(Mode::Sim), Some(Mode::Live)) => {
            let help = "leave out --live".to_owned();
            problems.error("mode", "this scenario runs only in virtual time").help(help);
        }
        _ => {}
    }
    if let Some(name) = scenario.fault.keys().next()
        && scenario.scheduled_faults().next().is_none()
        && !usage.is_exploring
    {
        let message = "no fault has an `at`, so a run would inject nothing";
        problems.within(&["fault", name], |problems| match usage.mode {
            Some(_) => problems.error("", message).help("add at = \"20s\"".to_owned()),
            None => _ = problems.warn("", message),
        });
    }
}

fn check_parts(scenario: &Scenario, problems: &mut Problems) {
    for (name, load) in &scenario.load {
        problems.within(&["load", name], |problems| load.check(problems));
    }
    for (name, service) in &scenario.service {
        problems.within(&["service", name], |problems| service.check(problems));
    }
    for (caller, links) in &scenario.link {
        for (callee, link) in links {
            problems.within(&["link", caller, callee], |problems| link.protections.check(problems));
        }
    }
    for (name, fault) in &scenario.fault {
        let site = scenario.site_of(&fault.on);
        problems.within(&["fault", name], |problems| {
            fault.check(site, scenario.duration, problems);
            fit::check_fault(scenario, fault, problems);
        });
    }
    for (name, queue) in &scenario.queue {
        problems.within(&["queue", name], |problems| queue.check(problems));
    }
}

fn check_traffic(scenario: &Scenario, flows: &[Flow<'_>], usage: &Usage, problems: &mut Problems) {
    size::check_work(scenario, flows, problems);
    if usage.mode != Some(Mode::Sim) && !usage.is_exploring && !scenario.load.is_empty() {
        sample_size::check_run_length(scenario, flows, live::mode_of(scenario, usage), problems);
    }
    if usage.mode.is_some() {
        return;
    }
    sample_size::check_breakers(scenario, flows, problems);
    risks::check(scenario, flows, problems);
    for expectation in &scenario.expectations {
        if let Some(window) = expectation.condition.quantity.window()
            && scenario.window(window).is_empty()
        {
            let message = format!("`{window}` is empty, so this has no samples and will fail");
            problems.within(&expectation.path, |problems| _ = problems.warn("", message));
        }
    }
}
