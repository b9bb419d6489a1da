//! Runs the guards, and follows changes to the settings file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tipover_clock::sleep;
use tipover_metrics::{Condition, Kind, Metric, Mistake, Trigger};
use tipover_resilience::{GuardSettings, Guarded, Shared, Shedder, run_guard};
use tipover_scenarios::AppSettings;
use tipover_vocab::RouteId;
use tokio::task::{JoinHandle, spawn_local};

use crate::app::App;
use crate::query::ROUTES;

const LOOK: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Guards(RefCell<BTreeMap<String, (GuardSettings, JoinHandle<()>)>>);

struct Target {
    app: Rc<App>,
    guard: String,
    route: Option<RouteId>,
    shedder: Shared<Shedder>,
    scales: bool,
}

impl Guarded for Target {
    fn shed(&self, share: f64) {
        self.shedder.lock().set(&self.guard, self.route, share);
    }

    fn scale(&self, workers: Option<u32>) {
        if self.scales {
            self.app.protections.borrow_mut().scale(&self.guard, workers);
        }
    }
}

impl Guards {
    /// Starts those that are new or changed, and stops those that are gone.
    pub fn apply(&self, app: &Rc<App>, settings: &AppSettings) -> Result<(), String> {
        let mut running = self.0.borrow_mut();
        let stale = running.extract_if(.., |name, (old, _)| settings.guards.get(name) != Some(old));
        stale.for_each(|(_, (_, task))| task.abort());
        for (name, guard) in &settings.guards {
            if !running.contains_key(name) {
                let task = start(app, name, guard)
                    .map_err(|mistake| format!("the guard `{name}`: {}", mistake.message))?;
                running.insert(name.clone(), (guard.clone(), task));
            }
        }
        Ok(())
    }
}

fn start(app: &Rc<App>, name: &str, guard: &GuardSettings) -> Result<JoinHandle<()>, Mistake> {
    let unknown = |what: &str| Mistake::from(format!("this service cannot see `{what}`"));
    let read = |text: &str| {
        let resolve = |subject: &str, metric: &str| {
            let kind = if subject.contains("->") { Kind::Link } else { Kind::Service };
            Ok((subject.to_owned(), Metric::find(kind, metric).ok_or(unknown(metric))?))
        };
        let trigger = Trigger::try_from(Condition::parse(text, resolve)?)?;
        let meter = app.recorder.find(&trigger.part).ok_or(unknown(&trigger.part))?;
        Ok::<_, Mistake>((trigger, meter))
    };
    let shedder = match &app.advisor {
        Some(advisor) if guard.on.contains("->") => advisor.protections.borrow_mut().shedder(),
        _ => app.protections.borrow_mut().shedder(),
    };
    // A route that this service does not have matches nothing.
    let route = guard.route.as_ref().map(|route| {
        RouteId(ROUTES.iter().position(|own| own == route).map_or(u16::MAX, |id| id as u16))
    });
    let target = Target {
        app: app.clone(),
        guard: name.to_owned(),
        route,
        shedder,
        scales: guard.workers.is_some(),
    };
    let conditions = [read(&guard.enter)?, read(&guard.exit)?];
    Ok(spawn_local(run_guard(
        guard.clone(),
        conditions,
        app.recorder.meter(name, Kind::Guard),
        target,
    )))
}

/// Tipover writes the file anew when an action changes a setting.
pub async fn follow(path: PathBuf, app: Rc<App>, guards: Guards) {
    let mut seen = Vec::new();
    loop {
        sleep(LOOK).await;
        let Some(content) = fs::read(&path).ok().filter(|content| *content != seen) else {
            continue;
        };
        seen = content;
        let applied =
            AppSettings::open(&path).map_err(|errors| errors.to_string()).and_then(|settings| {
                app.apply(&settings);
                guards.apply(&app, &settings)
            });
        if let Err(why) = applied {
            eprintln!("The new settings are not all in force: {why}");
        }
    }
}
