//! A command and all the processes that it starts.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use procfs::net::TcpState;
use procfs::process::FDTarget;
use rustix::process::{Pid, Resource, Signal, kill_process, setrlimit};
use tipover_clock::{now, sleep};

use super::output::Output;
use super::subreaper::Subreaper;

const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A command with its placeholders filled in.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
}

/// Dropping it kills every process in the tree.
pub struct ProcessTree(Subreaper);

/// Completes "it ...".
pub fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with {code}"),
        None => format!("was killed by signal {}", status.signal().unwrap_or(0)),
    }
}

/// Gives `command` the descriptor limit that Tipover started with, in place of the raised one.
pub fn restore_open_file_limit(command: &mut Command) {
    let limit = tipover_proxy::get_original_open_file_limit();
    // SAFETY: the closure makes one system call.
    #[expect(unsafe_code)]
    unsafe {
        command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?));
    }
}

/// The ids of all the descendants of `ancestor_id`. A process that exits meanwhile is skipped.
pub fn list_descendants(ancestor_id: i32) -> Vec<i32> {
    let mut ids = vec![ancestor_id];
    let mut index = 0;
    while let Some(&id) = ids.get(index) {
        let threads = procfs::process::Process::new(id).and_then(|process| process.tasks());
        for thread in threads.into_iter().flatten().flatten() {
            ids.extend(thread.children().into_iter().flatten().map(|id| id as i32));
        }
        index += 1;
    }
    ids.split_off(1)
}

impl ProcessTree {
    pub fn start(launch: &Launch, output: &Output) -> io::Result<ProcessTree> {
        if !launch.cwd.is_dir() {
            return Err(io::Error::other(format!("there is no folder {}", launch.cwd.display())));
        }
        let pipe = output.pipe()?;
        let mut command = Command::new(&launch.words[0]);
        command.args(&launch.words[1..]).envs(launch.env.iter().cloned()).current_dir(&launch.cwd);
        command.stdin(Stdio::null()).stdout(pipe.try_clone()?).stderr(pipe);
        restore_open_file_limit(&mut command);
        Subreaper::spawn(command).map(ProcessTree)
    }

    /// The id of the process that all the tree's processes descend from.
    pub fn get_root_id(&self) -> i32 {
        self.0.get_id().as_raw_pid()
    }

    /// How a service ended. A command that succeeds and leaves a daemon running has not ended.
    pub fn get_service_status(&self) -> Option<ExitStatus> {
        self.0.get_command_status().filter(|status| !status.success() || self.0.is_tree_empty())
    }

    /// Waits for the command's own process.
    pub async fn wait_for_command(&self) -> ExitStatus {
        loop {
            let is_tree_empty = self.0.is_tree_empty();
            match self.0.get_command_status() {
                Some(status) => return status,
                // Only `SIGKILL` ends the subreaper before it has reported.
                None if is_tree_empty => return ExitStatus::from_raw(Signal::KILL.as_raw()),
                None => sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// Whether a process in the tree has a socket that listens on `port`, or cannot be inspected.
    pub fn may_listen_on(&self, port: u16) -> bool {
        let sockets = [procfs::net::tcp(), procfs::net::tcp6()].into_iter().flatten().flatten();
        let listeners = sockets.filter(|socket| {
            socket.state == TcpState::Listen && socket.local_address.port() == port
        });
        let inodes: Vec<u64> = listeners.map(|socket| socket.inode).collect();
        list_descendants(self.get_root_id()).into_iter().any(|id| {
            match procfs::process::Process::new(id).and_then(|process| process.fd()) {
                Ok(descriptors) => descriptors.flatten().any(
                    |fd| matches!(fd.target, FDTarget::Socket(inode) if inodes.contains(&inode)),
                ),
                Err(error) => matches!(error, procfs::ProcError::PermissionDenied(_)),
            }
        })
    }

    /// Returns how many processes got the signal. It repeats `SIGSTOP` for those forked meanwhile.
    fn send_signal(&self, signal: Signal) -> usize {
        let mut visited = BTreeSet::new();
        let mut signalled_count = 0;
        loop {
            let mut new_ids = list_descendants(self.get_root_id());
            new_ids.retain(|id| visited.insert(*id));
            let results =
                new_ids.into_iter().filter_map(Pid::from_raw).map(|id| kill_process(id, signal));
            let new_count = results.filter(Result::is_ok).count();
            signalled_count += new_count;
            if new_count == 0 || signal != Signal::STOP {
                return signalled_count;
            }
        }
    }

    /// Stops or continues every process. Returns whether there was any.
    pub fn set_frozen(&self, is_frozen: bool) -> bool {
        self.send_signal(if is_frozen { Signal::STOP } else { Signal::CONT }) > 0
    }

    /// Sends `SIGTERM` to every process, and kills those that are left after the grace period.
    pub async fn stop(self, get_grace_period: impl Fn() -> Duration) {
        self.send_signal(Signal::TERM);
        self.set_frozen(false);
        let start = now();
        while !self.0.is_tree_empty() && now() - start < get_grace_period() {
            sleep(POLL_INTERVAL).await;
        }
        self.kill().await;
    }

    /// The killing starts at once; the future waits for the last process to go.
    pub fn kill(mut self) -> impl Future<Output = ()> {
        // The subreaper kills one generation at a time, and a child must not see its parent die.
        self.set_frozen(true);
        self.0.start_killing();
        async move {
            while !self.0.is_tree_empty() {
                sleep(POLL_INTERVAL).await;
            }
        }
    }
}
