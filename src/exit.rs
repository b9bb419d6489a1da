//! The exit codes, which scripts rely on, and what is printed on the way out.

use std::io::{self, Write};
use std::process::ExitCode;

use tipover_reports::Status;
use tipover_scenarios::{Diagnostic, Diagnostics};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    /// 0: every expectation held.
    Passed,
    /// 1: an expectation failed.
    Failed,
    /// 2: bad input, and nothing was started.
    BadInput,
    /// 3: the run proves nothing.
    Unproven,
    /// 128 plus the signal's number.
    Interrupted(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(match exit {
            Exit::Passed => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::Unproven => 3,
            Exit::Interrupted(signal) => 128 + signal,
        })
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Exit {
        match status {
            Status::Passed => Exit::Passed,
            Status::Failed => Exit::Failed,
            Status::Unproven => Exit::Unproven,
        }
    }
}

/// Why a command could not do its work.
pub struct Refusal {
    errors: Diagnostics,
    exit: Exit,
}

impl Refusal {
    pub fn bad_input(message: impl Into<String>) -> Refusal {
        Diagnostics::from(Diagnostic::error(message)).into()
    }

    /// The input was fine, and something else went wrong.
    pub fn broken(message: impl Into<String>) -> Refusal {
        Refusal { exit: Exit::Unproven, ..Refusal::bad_input(message) }
    }

    pub fn report(self) -> Exit {
        complain(&self.errors.styled());
        self.exit
    }
}

impl From<Diagnostics> for Refusal {
    fn from(errors: Diagnostics) -> Refusal {
        Refusal { errors, exit: Exit::BadInput }
    }
}

/// Writes a line to standard error, where there is nobody to tell if that fails.
pub fn complain(text: &str) {
    _ = writeln!(anstream::stderr(), "{text}");
}

/// Writes to standard output, with colours only where they are wanted.
pub fn show(text: &str) -> Result<(), Refusal> {
    written(anstream::stdout().lock(), text)
}

/// Writes data to standard output, byte for byte.
pub fn emit(text: &str) -> Result<(), Refusal> {
    written(io::stdout().lock(), text)
}

fn written(mut out: impl Write, text: &str) -> Result<(), Refusal> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Refusal::broken(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}
