//! What only a live run can do, and what it cannot.

use tipover_clock::Time;
use tipover_faults::{FaultSettings, Needs, Reach, Upset};
use tipover_metrics::{Kind, Metric, Need, Quantity};
use tipover_vocab::{Mode, Problems, suggest};

use super::Usage;
use super::real::{check_fault_placeholders, check_process, check_url};
use crate::{AppSettings, Scenario};

pub fn check(scenario: &Scenario, usage: &Usage, problems: &mut Problems) {
    let needs_live = first_live_only(scenario);
    if let Some((path, what)) = &needs_live
        && (usage.mode == Some(Mode::Sim) || scenario.mode == Some(Mode::Sim))
    {
        let help = (scenario.mode != Some(Mode::Sim)).then(|| "add --live".to_owned());
        problems.within(path, |problems| {
            problems.error("", format!("{what}, so this runs only live")).help(help)
        });
        return;
    }
    let mode = mode_of(scenario, usage);
    for (name, service) in &scenario.service {
        problems.within(&["service", name], |problems| {
            check_process(scenario, service, problems);
            check_url(scenario, service, usage, problems);
            if mode == Mode::Live && service.is_real() && service.replicas() > 1 {
                problems
                    .error("replicas", "a real service is one process")
                    .help("put your own balancer in its `command`".to_owned());
            }
        });
    }
    let is_possible = |mode| {
        usage.mode.or(scenario.mode).is_none_or(|only| only == mode)
            && (mode == Mode::Live || needs_live.is_none())
    };
    for mode in
        [Mode::Sim, Mode::Live].into_iter().filter(|mode| is_possible(*mode) && !usage.is_exploring)
    {
        super::ignored_keys::check(scenario, mode, problems);
    }
    check_probes(scenario, problems);
    check_measurable(scenario, mode, problems);
    check_searches(scenario, mode, problems);
    if mode == Mode::Live {
        check_actions(scenario, problems);
    }
    for (name, fault) in scenario.fault.iter().filter(|_| mode == Mode::Live) {
        problems.within(&["fault", name], |problems| check_fault(scenario, fault, problems));
    }
}

/// The mode that was asked for or, if it is only being checked, the one that it would need.
pub fn mode_of(scenario: &Scenario, usage: &Usage) -> Mode {
    usage.mode.or(scenario.mode).unwrap_or(if first_live_only(scenario).is_some() {
        Mode::Live
    } else {
        Mode::Sim
    })
}

fn check_searches(scenario: &Scenario, mode: Mode, problems: &mut Problems) {
    for each in
        scenario.expectations.iter().filter(|each| each.mode.is_none_or(|only| only == mode))
    {
        let is_rate =
            matches!(each.condition.quantity, Quantity::CollapseRate | Quantity::RecoveryRate);
        problems.within(&each.path, |problems| {
            if mode == Mode::Live
                && (is_rate || matches!(each.condition.quantity, Quantity::Contention(_)))
            {
                problems
                    .error("", "only virtual time can measure this")
                    .help("move it under [expect.sim]".to_owned());
            } else if let Some(why) = scenario.find_peak_load_time().err().filter(|_| is_rate) {
                problems.error("", why);
            }
        });
    }
}

fn check_actions(scenario: &Scenario, problems: &mut Problems) {
    for (name, action) in &scenario.action {
        let restarted = action.restart.as_ref().and_then(|name| scenario.service.get(name));
        if restarted.is_some_and(|service| service.is_real() && service.command.is_none()) {
            problems.within(&["action", name], |problems| {
                _ = problems.error("restart", "there is no `command` to start again")
            });
        }
    }
    let settings = |stage: &Scenario, name: &str| {
        let urls = scenario.service[name]
            .callees()
            .into_iter()
            .map(|to| (to.to_owned(), String::new()))
            .collect();
        AppSettings::to_json(stage, name, 0, &urls)
    };
    for (name, _) in scenario
        .service
        .iter()
        .filter(|(_, service)| service.is_real() && !service.takes_settings())
    {
        if scenario.all_stages().any(|stage| settings(stage, name) != settings(scenario, name)) {
            problems.error(
                "action",
                format!("an action changes `{name}`, which is real and does not take {{settings}}"),
            );
        }
    }
}

fn first_live_only(scenario: &Scenario) -> Option<(Vec<&str>, String)> {
    let unmodelled =
        scenario.service.iter().find(|(_, service)| service.is_real() && !service.has_model());
    let service = unmodelled.map(|(name, _)| {
        (vec!["service", name], format!("`{name}` is real and has no model (`work` or `workers`)"))
    });
    let fault = scenario
        .fault
        .iter()
        .find(|(_, fault)| matches!(fault.needs(), Needs::Proxy | Needs::Live));
    let observer = scenario.load.iter().find(|(_, load)| load.observe.is_some());
    let observer =
        observer.map(|(name, _)| (vec!["load", name], format!("`{name}` observes real traffic")));
    service.or(observer).or(fault.map(|(name, _)| {
        (vec!["fault", name], format!("virtual time cannot model the fault `{name}`"))
    }))
}

fn check_probes(scenario: &Scenario, problems: &mut Problems) {
    for (name, probe) in &scenario.probe {
        problems.within(&["probe", name], |problems| {
            match scenario.service.get(&probe.on) {
                None => {
                    let help = suggest(&probe.on, scenario.service.keys());
                    problems.error("on", "`on` must name a service").help(help);
                }
                Some(service) if !service.is_scraped() => {
                    problems
                        .error("on", format!("`{}` must be real, and have `metrics`", probe.on));
                }
                Some(_) => {}
            }
            if probe.series.is_empty() {
                problems.error("series", "a probe needs the name of a `series`");
            }
        });
    }
}

fn check_fault(scenario: &Scenario, fault: &FaultSettings, problems: &mut Problems) {
    let real = |name: &str| scenario.service.get(name).filter(|service| service.is_real());
    let real_caller = scenario.ends_of(&fault.on).is_some_and(|(caller, _)| real(caller).is_some());
    match fault.effect().map(|effect| effect.reach()) {
        Some(Reach::Whole(Upset::Stall | Upset::Down))
            if real(&fault.on).is_some_and(|s| s.command.is_none()) =>
        {
            let help = "use `hang` or `reset`, or `run` with commands of your own".to_owned();
            problems
                .error(
                    "on",
                    format!("`{}` has no `command`, so there is no process to stop", fault.on),
                )
                .help(help);
        }
        Some(Reach::Whole(Upset::Flush(_))) if real_caller => {
            problems
                .error("flush", "a real service's cache cannot be reached from outside")
                .help("restart it, or use `run`".to_owned());
        }
        Some(Reach::Attempts) if fault.replica.is_some() && fault.needs() != Needs::Nothing => {
            problems.error("replica", "this acts in the proxy, before a replica is chosen");
        }
        Some(Reach::Calls | Reach::Acknowledgements) if fault.matching.is_some() => {
            problems
                .error("match", "this does not act on an HTTP request, so there is none to match");
        }
        Some(Reach::Whole(Upset::Run(commands))) => {
            check_fault_placeholders(scenario, &commands, problems)
        }
        Some(Reach::Calls) if real_caller => {
            problems.error("on", "a real service's own code decides how it retries");
        }
        _ => {}
    }
}

fn check_measurable(scenario: &Scenario, mode: Mode, problems: &mut Problems) {
    let expected = scenario.expectations.iter().filter_map(|each| match &each.condition.quantity {
        Quantity::Metric { part, metric, .. } if each.mode.is_none_or(|only| only == mode) => {
            Some((each.path.clone(), part.clone(), *metric))
        }
        _ => None,
    });
    let stops = scenario
        .stops()
        .into_iter()
        .map(|s| (vec!["stop".to_owned(), s.name], s.trigger.part, s.trigger.metric));
    for (path, part, metric) in expected.chain(stops) {
        let (message, other) = match mode {
            Mode::Live
                if scenario.is_tcp(&part)
                    && metric.need != Need::Tcp
                    && !is_reported(scenario, &part, &metric) =>
            {
                let has = "a link to it has `connections`, `open_connections`, `bytes_sent` and `bytes_received`";
                (
                    format!(
                        "a proxy sees no requests in TCP, so it cannot measure `{metric}`; {has}"
                    ),
                    "sim",
                )
            }
            Mode::Sim if metric.need.is_live() => {
                (format!("virtual time cannot measure `{metric}`"), "live")
            }
            Mode::Live => match scenario
                .reporter_of(&part, &metric)
                .filter(|name| !scenario.service[*name].is_scraped())
            {
                Some(name) => (
                    format!("only `{name}` itself knows `{metric}`, and it has no `metrics`"),
                    "sim",
                ),
                None => continue,
            },
            Mode::Sim => continue,
        };
        let help = (path[0] == "expect").then(|| format!("move it under [expect.{other}]"));
        problems.within(&path, |problems| problems.error("", message).help(help));
    }
}

fn is_reported(scenario: &Scenario, part: &str, metric: &Metric) -> bool {
    scenario.reporter_of(part, metric).is_some_and(|name| scenario.service[name].is_scraped())
}

impl Scenario {
    /// The real service that must report this metric in a live run, because no proxy sees it.
    pub fn reporter_of<'a>(&'a self, part: &'a str, metric: &Metric) -> Option<&'a str> {
        let kind = if self.service.contains_key(part) { Kind::Service } else { Kind::Link };
        self.real_owner(part).filter(|_| !metric.is_seen_from_outside(kind))
    }

    /// When the total load is highest, which a search for its limits scales from; or why it cannot be scaled.
    pub fn find_peak_load_time(&self) -> Result<Time, String> {
        if let Some((name, _)) = self.load.iter().find(|(_, load)| load.rate.is_none()) {
            return Err(format!(
                "`{name}` has no `rate` to scale: a closed loop slows down with the service"
            ));
        }
        let peak_time =
            self.find_peak_time(self.list_rate_breakpoints(Time::ZERO, self.end_of_run()));
        peak_time
            .filter(|time| self.get_total_rate(*time) > 0.0)
            .ok_or("there is no load to scale".to_owned())
    }
}
