use tipover_metrics::Mistake;
use tipover_resilience::GuardSettings;
use tipover_vocab::{Mode, Problems};

use super::wiring::check_site;
use crate::Scenario;

pub fn check(scenario: &Scenario, mode: Mode, problems: &mut Problems) {
    for (name, guard) in &scenario.guard {
        problems.within(&["guard", name], |problems| {
            guard.check(problems);
            check_site(scenario, &guard.on, guard.route.as_deref(), problems);
            if scenario.queue.contains_key(&guard.on) {
                problems
                    .error("on", "a guard acts on a service or a link")
                    .help("to scale on a queue's lag, put it on the consumer".to_owned());
            }
            if scenario.load.get(&guard.on).is_some_and(|load| load.observe.is_some()) {
                problems.error("on", "a load that observes sends nothing to hold back");
            }
            let has_workers = scenario
                .service
                .get(&guard.on)
                .is_some_and(|service| service.protections.workers.is_some());
            if guard.workers.is_some() && !has_workers && scenario.site_of(&guard.on).is_some() {
                problems.error(
                    "workers",
                    format!(
                        "only a service with `workers` can be scaled, and `{}` is not one",
                        guard.on
                    ),
                );
            }
            for (key, text) in [("enter", &guard.enter), ("exit", &guard.exit)] {
                let mistake = if text.is_empty() {
                    Err(format!("a guard needs `{key}`").into())
                } else {
                    check_condition(scenario, guard, text, mode)
                };
                if let Err(Mistake { message, help }) = mistake {
                    problems.error(key, message).help(help);
                }
            }
        });
    }
}

fn check_condition(
    scenario: &Scenario,
    guard: &GuardSettings,
    text: &str,
    mode: Mode,
) -> Result<(), Mistake> {
    let trigger = scenario.trigger(text)?;
    let reporter = scenario.reporter_of(&trigger.part, &trigger.metric);
    let message = match (mode, scenario.real_owner(&guard.on)) {
        _ if scenario.guard.contains_key(&trigger.part)
            || scenario.fault.contains_key(&trigger.part) =>
        {
            "a guard reads loads, services, links and queues".to_owned()
        }
        (Mode::Sim, _) if trigger.metric.need.is_live() => {
            format!("virtual time cannot measure `{}`", trigger.metric)
        }
        (Mode::Live, Some(owner)) if scenario.real_owner(&trigger.part) != Some(owner) => {
            format!("live, this guard runs inside `{owner}`, which sees only itself and its links")
        }
        (Mode::Live, None) if reporter.is_some_and(|name| !scenario.service[name].is_scraped()) => {
            format!(
                "only `{}` itself knows `{}`, and it has no `metrics`",
                reporter.unwrap_or_default(),
                trigger.metric
            )
        }
        _ => return Ok(()),
    };
    Err(message.into())
}
