//! A small shell process that runs a command when a pipe closes, and so also when Tipover is killed.
//!
//! It is `sh`, because a test suite that uses the library may have no `tipover` binary.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tipover_clock::sleep;

use super::process::restore_open_file_limit;

const RUN_AFTERWARDS: &str = r#"trap '' HUP INT TERM
read -r _
trap - HUP INT TERM
exec "$@""#;

pub struct Watchdog(Child);

impl Watchdog {
    /// Runs `words` when released. `prepare` gives the command its directory and output.
    pub fn to_run(words: &[String], prepare: impl FnOnce(&mut Command)) -> io::Result<Watchdog> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", RUN_AFTERWARDS, "tipover-watchdog"]).args(words);
        command.process_group(0).stdin(Stdio::piped());
        restore_open_file_limit(&mut command);
        prepare(&mut command);
        command.spawn().map(Watchdog)
    }

    /// Lets it go, and waits until it has done its work.
    pub async fn release(&mut self) -> io::Result<ExitStatus> {
        self.0.stdin.take();
        loop {
            match self.0.try_wait()? {
                Some(status) => return Ok(status),
                None => sleep(Duration::from_millis(2)).await,
            }
        }
    }
}
