//! Starts, upsets and stops the real services of a run.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;
use std::{fs, io};

use futures_util::future::join_all;
use indexmap::{IndexMap, IndexSet};
use tempfile::TempDir;
use tipover_clock::{Time, now, sleep, spawn};
use tipover_faults::{Reach, Upset};
use tipover_scenarios::{AppSettings, Scenario};
use tipover_topology::Network;
use tipover_vocab::Period;

use super::LiveOptions;
use super::output::Output;
use super::placeholders::Placeholders;
use super::process::{Launch, ProcessTree, describe_exit};
use super::service::RealService;
use crate::Control;
use crate::trial::create_private_temporary_directory;

pub struct RealServices {
    /// Callees come before their callers.
    services: IndexMap<String, Rc<RealService>>,
    network: Rc<Network>,
    settings_files: Vec<SettingsFile>,
    _folder: TempDir,
}

struct SettingsFile {
    path: PathBuf,
    service: String,
    seed: u64,
    urls: IndexMap<String, String>,
}

impl SettingsFile {
    /// By a rename, so that the service never reads half of it.
    fn write(&self, scenario: &Scenario) -> io::Result<()> {
        let draft = self.path.with_extension("draft");
        fs::write(
            &draft,
            format!("{:#}\n", AppSettings::to_json(scenario, &self.service, self.seed, &self.urls)),
        )?;
        fs::rename(draft, &self.path)
    }
}

impl RealServices {
    pub fn new(
        scenario: &Scenario,
        seed: u64,
        network: Rc<Network>,
        live: &LiveOptions,
        logs: &Path,
    ) -> io::Result<RealServices> {
        let files = create_private_temporary_directory("tipover-settings-")?;
        let (mut services, mut settings_files) = (IndexMap::new(), Vec::new());
        for name in callees_first(scenario)
            .into_iter()
            .filter(|name| scenario.service[*name].is_real() && !scenario.service[*name].is_outside)
        {
            let service = &scenario.service[name];
            let mut values = Placeholders::for_service(name, service, &network, live);
            if service.takes_settings() {
                let urls = service
                    .callees()
                    .into_iter()
                    .map(|to| (to.to_owned(), values.fill(&format!("{{{to}}}"))))
                    .collect();
                let file = SettingsFile {
                    path: files.path().join(format!("{name}.json")),
                    service: name.to_owned(),
                    seed,
                    urls,
                };
                file.write(scenario)?;
                values.add_path("settings", &file.path);
                settings_files.push(file);
            }
            let fill = |text: &str| values.fill(text);
            let launch = |words: &Vec<String>| Launch {
                words: words.iter().map(|word| fill(word)).collect(),
                env: service
                    .env
                    .iter()
                    .map(|(name, value)| (name.clone(), fill(&value.text())))
                    .collect(),
                cwd: service.cwd.clone().unwrap_or_default(),
            };
            let (setup_process, process, stalls, outages, is_stopped, turn, failure) =
                Default::default();
            let real = RealService {
                name: name.to_owned(),
                url: network.address_of(name).clone(),
                ready: service.ready.clone(),
                ready_within: service.ready_within.unwrap_or(Period::secs(30)),
                stop_within: service.stop_within,
                owns_listener: Default::default(),
                setup: service.setup.as_ref().map(launch),
                command: service.command.as_ref().map(launch),
                output: Output::new(logs, name, &scenario.secrets),
                setup_process,
                process,
                stalls,
                outages,
                is_stopped,
                turn,
                failure,
            };
            services.insert(name.to_owned(), Rc::new(real));
        }
        Ok(RealServices { services, network, settings_files, _folder: files })
    }

    pub async fn start_all(&self) -> Result<(), String> {
        for (name, service) in &self.services {
            self.network.release_port(name);
            service.set_up().await?;
            // A process that another run is starting holds a copy of our socket until it execs.
            let give_up = now() + Duration::from_millis(500);
            while service.check_port_is_free().is_err() && now() < give_up {
                sleep(Duration::from_millis(5)).await;
            }
            service.check_port_is_free()?;
            service.launch()?;
            service.wait_until_ready().await?;
            service.find_listener();
        }
        Ok(())
    }

    /// What has gone wrong with a process, if anything has.
    pub fn trouble(&self) -> Option<String> {
        self.services.values().find_map(|service| {
            let ending =
                service.process.borrow().as_ref().and_then(ProcessTree::get_service_status);
            let died = ending.map(|ending| {
                // A command that succeeds may have started a daemon, whose own status is unknown.
                let exit = if ending.success() {
                    "exited, with all that it started,".to_owned()
                } else {
                    describe_exit(ending)
                };
                service.explain(&format!("{exit} before the run was over"))
            });
            service.failure.take().or(died)
        })
    }

    pub fn apply(&self, scenario: &Scenario) {
        for file in &self.settings_files {
            if let Err(error) = file.write(scenario) {
                let failure = format!(
                    "The new settings of `{}` could not be written: {error}.",
                    file.service
                );
                self.services[&file.service].failure.replace(Some(failure));
            }
        }
    }

    pub fn list_process_ids(&self) -> Vec<i32> {
        self.services
            .values()
            .filter_map(|service| Some(service.process.borrow().as_ref()?.get_root_id()))
            .collect()
    }

    /// Returns whether the server is among the processes that this freezes.
    pub fn stall(&self, name: &str, on: bool) -> bool {
        let service = &self.services[name];
        service.stalls.update(|stalls| if on { stalls + 1 } else { stalls - 1 });
        let is_signalled = service
            .process
            .borrow()
            .as_ref()
            .is_some_and(|process| process.set_frozen(service.stalls.get() > 0));
        is_signalled && service.owns_listener.get()
    }

    /// Returns whether the server is among the processes that this kills.
    pub fn take_down(&self, name: &str, on: bool) -> bool {
        let service = self.services[name].clone();
        service.outages.update(|outages| if on { outages + 1 } else { outages - 1 });
        let (network, owns_listener) = (self.network.clone(), service.owns_listener.get());
        network.set_down(name, owns_listener);
        let dying = service.process.take().map(ProcessTree::kill);
        spawn(async move {
            // The old process must have let go of its port before the new one starts.
            let _turn = service.turn.lock().await;
            join_all(dying).await;
            if service.outages.get() == 0
                && !service.is_stopped.get()
                && service.process.borrow().is_none()
            {
                service.failure.replace(service.launch().err());
                // The proxies go on refusing until the new process listens.
                network.set_down(&service.name, false);
            }
        });
        owns_listener
    }

    pub async fn stop_all(&self, control: &Control) {
        let mut stops = Vec::new();
        for service in self.services.values() {
            service.is_stopped.set(true);
            for process in
                [service.process.take(), service.setup_process.take()].into_iter().flatten()
            {
                stops.push(process.stop(|| service.get_grace_period(control.is_interrupted())));
            }
        }
        join_all(stops).await;
    }

    /// Explains each `stall` or `down` in `scenario` that cannot reach its server.
    pub fn list_unreachable_faults(&self, scenario: &Scenario) -> Vec<String> {
        let faults = scenario.scheduled_faults().filter(|(_, fault)| {
            matches!(
                fault.effect().map(|effect| effect.reach()),
                Some(Reach::Whole(Upset::Stall | Upset::Down))
            ) && self.services.get(&fault.on).is_some_and(|service| !service.owns_listener.get())
        });
        let remarks = faults.map(|(name, fault)| {
            format!(
                "No process that the `command` of `{}` started listens on its port, as with `docker run`, so `{name}` does not reach the server. Use a fault with `run`.",
                fault.on
            )
        });
        remarks.collect()
    }

    /// By service: the lines that it printed around `time`, if there are any.
    pub fn read_output_near(&self, time: Time) -> IndexMap<String, String> {
        let excerpts = self
            .services
            .iter()
            .map(|(name, service)| (name.clone(), service.output.read_excerpt(now() - time)));
        excerpts.filter(|(_, excerpt)| !excerpt.is_empty()).collect()
    }
}

fn callees_first(scenario: &Scenario) -> IndexSet<&str> {
    let mut order = IndexSet::new();
    while order.len() < scenario.service.len() {
        let mut left = scenario.service.iter().filter(|(name, _)| !order.contains(name.as_str()));
        let ready: Vec<_> = left
            .clone()
            .filter(|(_, service)| {
                service
                    .callees()
                    .iter()
                    .all(|to| order.contains(to) || scenario.queue.contains_key(*to))
            })
            .collect();
        // Two services may call each other on different routes.
        let next = if ready.is_empty() { left.next().into_iter().collect() } else { ready };
        order.extend(next.into_iter().map(|(name, _)| name.as_str()));
    }
    order
}
