//! Plays a scenario over sockets, with real processes where it names them.

mod commands;
mod host_stalls;
mod output;
mod placeholders;
mod process;
mod scrape;
mod service;
mod services;
mod status;
mod subreaper;
mod watchdog;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;
use std::{io, panic, thread};

use futures_util::future::OptionFuture;
use tipover_clock::{run_real, simulate, sleep};
use tipover_faults::{Commands, Upset};
use tipover_proxy::access::Token;
use tipover_proxy::standing::Lease;
use tipover_scenarios::Scenario;
use tipover_topology::{Attachment, Halt, Live, Network, Outside, Played, Topology};
use url::Url;

use crate::Control;
use crate::play::{Supervisor, Terms, halted_at_once};
use commands::CommandFaults;
use host_stalls::HostStallMonitor;
use placeholders::Placeholders;
use services::RealServices;

/// How often an interrupt, or a process that has died, is looked for.
const LOOK: Duration = Duration::from_millis(25);

/// What a live run needs from whoever starts it.
#[derive(Clone, Debug, Default)]
pub struct LiveOptions {
    /// Hosts beyond loopback that it may reach.
    pub allowed_hosts: Vec<String>,
    /// What `{tipover}` stands for. Default: the one on `PATH`.
    pub binary: Option<PathBuf>,
    /// Where to keep the output of its processes. Without it, only that of runs that do not pass
    /// is kept, in a temporary folder.
    pub logs: Option<PathBuf>,
    /// The API of the `tipover proxy` that holds the links with `listen`, and its token.
    pub proxy: Option<Url>,
    /// What that proxy asks for, if anything.
    pub proxy_token: Option<Token>,
}

/// The processes of one run, and the way to tell it that one has let it down.
struct Host {
    services: Rc<RealServices>,
    commands: CommandFaults,
    placeholders: Placeholders,
}

impl Outside for Host {
    fn upset(&self, fault: &str, on: &str, upset: &Upset, begins: bool) -> bool {
        match upset {
            Upset::Run(commands) => {
                let fill_all = |words: &[String]| {
                    words.iter().map(|word| self.placeholders.fill(word)).collect()
                };
                let commands = Commands {
                    start: fill_all(&commands.start),
                    stop: fill_all(&commands.stop),
                    cwd: commands.cwd.clone(),
                };
                self.commands.switch(fault, &commands, begins);
                true
            }
            Upset::Stall => self.services.stall(on, begins),
            Upset::Down => self.services.take_down(on, begins),
            Upset::Surge(_) | Upset::Burst(_) | Upset::Flush(_) => false,
        }
    }

    fn restart(&self, service: &str) {
        for is_down in [true, false] {
            self.services.take_down(service, is_down);
        }
    }

    fn apply(&self, scenario: &Scenario) {
        self.services.apply(scenario);
    }
}

/// Plays it on a thread of its own, which works from inside another runtime too.
pub fn play(
    scenario: &Scenario,
    terms: Terms<'_>,
    live: &LiveOptions,
    logs: &Path,
    control: &Control,
) -> Played {
    tipover_proxy::raise_open_file_limit();
    let run = || run_real(play_here(scenario, terms, live, logs, control))?;
    let played = thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, run)?
            .join()
            .unwrap_or_else(|why| panic::resume_unwind(why))
    });
    let mut played = played.unwrap_or_else(|error| {
        let advice = "That says nothing about the target; if it is out of file descriptors, raise `ulimit -n`";
        let reason = Halt::Broken(format!("Tipover could not set the run up: {error}. {advice}."));
        simulate(async { halted_at_once(scenario, &terms.options(), reason) })
    });
    // A reason may quote a path, a URL or a server's error. Other text is redacted before it is cut to length.
    if let Some(Halt::Broken(reason)) = &mut played.halt {
        *reason = scenario.secrets.redact(reason);
    }
    played
}

/// Never returns, unless the monitor cannot be started.
async fn record_host_stalls(services: &RealServices, topology: &Topology) -> io::Result<()> {
    let monitor = HostStallMonitor::start()?;
    loop {
        monitor.set_targets(services.list_process_ids());
        sleep(LOOK).await;
        for stall in monitor.take_stalls() {
            topology.record_host_stall(stall);
        }
    }
}

async fn play_here(
    scenario: &Scenario,
    terms: Terms<'_>,
    live: &LiveOptions,
    logs: &Path,
    control: &Control,
) -> io::Result<Played> {
    let network = Rc::new(Network::bind(scenario, &live.allowed_hosts)?);
    let services = Rc::new(RealServices::new(scenario, terms.seed, network.clone(), live, logs)?);
    let host = Rc::new(Host {
        services: services.clone(),
        commands: CommandFaults::new(scenario, logs),
        placeholders: Placeholders::for_faults(scenario, &network, live),
    });
    let lease = live
        .proxy
        .as_ref()
        .map(|url| Lease::take(url, live.proxy_token.clone(), scenario, terms.seed));
    let attachment = match OptionFuture::from(lease).await.transpose() {
        Ok(lease) => lease.map(|lease| Rc::new(Attachment::new(lease, scenario))),
        Err(reason) => return Ok(halted_at_once(scenario, &terms.options(), Halt::Broken(reason))),
    };
    let parts =
        Live { network: network.clone(), outside: host.clone(), attachment: attachment.clone() };
    let topology = Topology::new(scenario, &terms.options(), Some(parts));
    let look_out = async {
        loop {
            let trouble = services.trouble().or_else(|| host.commands.trouble());
            let halt =
                control.is_interrupted().then_some(Halt::Interrupted).or(trouble.map(Halt::Broken));
            halt.into_iter().for_each(|halt| topology.halt(halt));
            sleep(LOOK).await;
        }
    };
    let prepare = async {
        control.say(format!("{}: starting", scenario.variant));
        services.start_all().await?;
        scrape::prepare(scenario, &network, &topology).await
    };
    let run = async {
        let scrapers = tokio::select! {
            biased;
            () = topology.halted() => return,
            prepared = prepare => prepared.map_err(|reason| topology.halt(Halt::Broken(reason))),
        };
        let Ok(scrapers) = scrapers else { return };
        topology.start(scenario);
        let scraping = futures_util::future::join_all(
            scrapers.into_iter().map(scrape::Scraper::scrape_repeatedly),
        );
        let supervisor = Supervisor { scenario, topology: &topology, control, weight: 1.0, terms };
        tokio::select! {
            biased;
            Err(error) = record_host_stalls(&services, &topology) => {
                topology.halt(Halt::Broken(format!("Tipover could not start a thread: {error}.")));
            }
            () = supervisor.until_ended(Duration::from_millis(100)) => {}
            _ = async { tokio::join!(status::keep_up(scenario, &topology, control), scraping) } => {}
        }
    };
    tokio::select! {
        biased;
        () = run => {}
        () = look_out => {}
    }
    let mut played = topology.finish();
    let fault_start = scenario.phases().faults.map(|faults| faults.start);
    let failure_time =
        topology.get_first_failure_time().or(fault_start).unwrap_or(played.ended).min(played.ended);
    let release = OptionFuture::from(attachment.as_ref().map(|proxy| proxy.lease.release()));
    let (_, (), stuck) =
        tokio::join!(release, services.stop_all(control), host.commands.stop_all());
    match (&played.halt, stuck) {
        (None, Some(reason)) => played.halt = Some(Halt::Broken(reason)),
        (_, stuck) => played.remarks.extend(stuck),
    }
    if played.halt.is_none() {
        played.remarks.extend(services.list_unreachable_faults(scenario));
    }
    played.output = services.read_output_near(failure_time);
    control.say(String::new());
    Ok(played)
}
