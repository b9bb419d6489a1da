//! Faults that are a pair of the user's own commands.

use std::cell::RefCell;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use tipover_clock::{spawn, timeout};
use tipover_faults::Commands;
use tipover_scenarios::{Scenario, Secrets};
use tokio::sync::{Mutex, oneshot};

use super::output::Output;
use super::process::{Launch, ProcessTree, describe_exit};
use super::service::INTERRUPTED_GRACE_PERIOD;
use super::watchdog::Watchdog;

const LONGEST_STOP: Duration = Duration::from_secs(60);
/// How long a `start` that is still running when its fault ends may go on.
const START_GRACE: Duration = Duration::from_millis(300);

pub struct CommandFaults {
    logs: PathBuf,
    secrets: Secrets,
    faults: RefCell<IndexMap<String, Rc<Fault>>>,
}

struct Fault {
    name: String,
    output: Output,
    /// Dropping it ends the present span.
    active: RefCell<Option<oneshot::Sender<()>>>,
    /// Held for each span in turn, so that one's `stop` is over before the next one's `start`.
    turn: Mutex<()>,
    failure: RefCell<Option<String>>,
}

impl CommandFaults {
    pub fn new(scenario: &Scenario, logs: &Path) -> CommandFaults {
        CommandFaults {
            logs: logs.to_owned(),
            secrets: scenario.secrets.clone(),
            faults: RefCell::default(),
        }
    }

    pub fn switch(&self, name: &str, commands: &Commands, on: bool) {
        let new = || {
            let (output, (active, turn, failure)) =
                (Output::new(&self.logs, name, &self.secrets), Default::default());
            Rc::new(Fault { name: name.to_owned(), output, active, turn, failure })
        };
        let fault = self.faults.borrow_mut().entry(name.to_owned()).or_insert_with(new).clone();
        let (active, ended) = oneshot::channel();
        fault.active.replace(on.then_some(active));
        if on {
            let commands = commands.clone();
            spawn(async move {
                let _turn = fault.turn.lock().await;
                if let Err(error) = fault.span(&commands, ended).await {
                    fault.fail(&format!("could not run its commands: {error}"));
                }
            });
        }
    }

    pub fn trouble(&self) -> Option<String> {
        self.faults.borrow().values().find_map(|fault| fault.failure.take())
    }

    /// Runs every `stop` that is still due, and says what went wrong, if anything did.
    pub async fn stop_all(&self) -> Option<String> {
        let faults: Vec<_> = self.faults.borrow().values().cloned().collect();
        faults.iter().for_each(|fault| drop(fault.active.take()));
        tokio::task::yield_now().await;
        for fault in faults {
            drop(fault.turn.lock().await);
        }
        self.trouble()
    }
}

impl Fault {
    fn fail(&self, what_it_did: &str) {
        let message = self.output.explain(&format!("The fault `{}` {what_it_did}", self.name));
        self.failure.borrow_mut().get_or_insert(message);
    }

    async fn span(&self, commands: &Commands, mut ended: oneshot::Receiver<()>) -> io::Result<()> {
        // A file, because a pipe would have no reader left if Tipover were killed.
        let mut printed = tempfile::tempfile()?;
        let (out, err) = (printed.try_clone()?, printed.try_clone()?);
        let mut stop = Watchdog::to_run(&commands.stop, |stop| {
            _ = stop.current_dir(&commands.cwd).stdout(out).stderr(err)
        })?;
        let launch =
            Launch { words: commands.start.clone(), env: Vec::new(), cwd: commands.cwd.clone() };
        let start = ProcessTree::start(&launch, &self.output);
        let start = start
            .map_err(|error| self.fail(&format!("could not start {}: {error}", launch.words[0])))
            .ok();
        if let Some(start) = &start {
            let ending = tokio::select! {
                biased;
                ending = start.wait_for_command() => Some(ending),
                _ = &mut ended => timeout(START_GRACE, start.wait_for_command()).await,
            };
            match ending {
                Some(ending) if !ending.success() => {
                    self.fail(&format!("did not begin: `start` {}", describe_exit(ending)))
                }
                _ if !ended.is_terminated() => _ = ended.await,
                _ => {}
            }
        }
        let stopped = timeout(LONGEST_STOP, stop.release()).await.transpose()?;
        printed.rewind()?;
        self.output.add(printed);
        if !stopped.is_some_and(|status| status.success()) {
            self.fail("may still be on: `stop` did not succeed");
        }
        if let Some(start) = start {
            start.stop(|| INTERRUPTED_GRACE_PERIOD).await;
        }
        Ok(())
    }
}
