//! A process between Tipover and each command, which keeps all the command's descendants below it.
//!
//! Linux gives an orphan to its nearest ancestor that is a child subreaper, so a daemon cannot leave
//! the tree. The subreaper exits once the tree is empty, and kills the tree once its control pipe
//! closes, which also happens if Tipover is killed. It is a `fork` without `exec`, because a test
//! suite that uses the library may have no `tipover` binary. Tipover has threads, so that code makes
//! only system calls: it must not allocate, lock or panic.
#![expect(unsafe_code)]

use std::cell::Cell;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, setpgid, wait,
};
use rustix::stdio::{dup2_stdin, dup2_stdout, stdin, stdout};

/// How often the subreaper looks for children that have exited.
const REAP_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
const KILL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };

pub struct Subreaper {
    child: Child,
    control: Option<PipeWriter>,
    status_reader: PipeReader,
    command_status: Cell<Option<ExitStatus>>,
}

impl Subreaper {
    /// Starts `command` below a new subreaper. Each of the two leads a process group.
    pub fn spawn(mut command: Command) -> io::Result<Subreaper> {
        let (control_reader, control) = io::pipe()?;
        let (status_reader, status_writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&status_reader, true)?;
        let fork_command = move || {
            set_child_subreaper(Some(getpid()))?;
            // SAFETY: this process has one thread, and both branches make only system calls.
            match unsafe { libc::fork() } {
                ..0 => Err(io::Error::last_os_error()),
                0 => Ok(setpgid(None, None)?),
                command_id => {
                    supervise_tree(command_id, control_reader.as_fd(), status_writer.as_fd())
                }
            }
        };
        // SAFETY: `fork_command` is async-signal-safe.
        let child = unsafe { command.process_group(0).pre_exec(fork_command) }.spawn()?;
        Ok(Subreaper {
            child,
            control: Some(control),
            status_reader,
            command_status: Cell::new(None),
        })
    }

    /// Stays valid until `self` is dropped, because only then is the subreaper reaped.
    pub fn get_id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// `None` while the command's own process runs.
    pub fn get_command_status(&self) -> Option<ExitStatus> {
        let mut bytes = [0; 4];
        if (&self.status_reader).read(&mut bytes).is_ok_and(|length| length == bytes.len()) {
            self.command_status.set(Some(ExitStatus::from_raw(i32::from_ne_bytes(bytes))));
        }
        self.command_status.get()
    }

    /// Whether the command and all its descendants have exited.
    pub fn is_tree_empty(&self) -> bool {
        let mut pipe = [PollFd::new(&self.status_reader, PollFlags::empty())];
        poll(&mut pipe, Some(&Timespec::default())).is_ok()
            && pipe[0].revents().contains(PollFlags::HUP)
    }

    /// Makes the subreaper send `SIGKILL` until the tree is empty.
    pub fn start_killing(&mut self) {
        // A byte, because another thread's child may hold a copy of the pipe until it calls `exec`.
        if let Some(control) = self.control.take() {
            _ = rustix::io::write(control, &[0]);
        }
    }
}

impl Drop for Subreaper {
    fn drop(&mut self) {
        self.start_killing();
        _ = self.child.wait();
    }
}

/// The body of the subreaper. It writes the wait status of `command_id` to `status`.
fn supervise_tree(command_id: i32, control: BorrowedFd<'_>, status: BorrowedFd<'_>) -> ! {
    _ = dup2_stdin(control);
    _ = dup2_stdout(status);
    // SAFETY: nothing in this process uses any other descriptor or a signal handler from here on.
    unsafe {
        // A seccomp filter may predate `close_range`.
        if libc::syscall(libc::SYS_close_range, 2, u32::MAX, 0) != 0 {
            for descriptor in 2..1 << 20 {
                libc::close(descriptor);
            }
        }
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGPIPE] {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
    // `pkill tipover` must leave it to clean up.
    _ = rustix::thread::set_name(c"subreaper");
    let mut is_killing = false;
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((id, wait_status))) if id.as_raw_pid() == command_id => {
                _ = rustix::io::write(stdout(), &wait_status.as_raw().to_ne_bytes());
            }
            Ok(Some(_)) => {}
            // SAFETY: `_exit` runs none of the exit handlers that this process copied from Tipover.
            Err(Errno::CHILD) => unsafe { libc::_exit(0) },
            Ok(None) | Err(_) if is_killing => {
                kill_children();
                _ = poll(&mut [], Some(&KILL_INTERVAL));
            }
            Ok(None) | Err(_) => {
                is_killing =
                    poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], Some(&REAP_INTERVAL))
                        .is_ok_and(|count| count > 0);
            }
        }
    }
}

/// Their children then become this process's own. An unreaped child's id cannot pass to another process.
fn kill_children() {
    let mut buffer = [0; 4096];
    let file = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
    let length = file.and_then(|file| rustix::io::read(file, &mut buffer)).unwrap_or(0);
    let list = str::from_utf8(buffer.get(..length).unwrap_or_default()).unwrap_or_default();
    // Each id ends with a space, so one without it was cut off.
    for id in list
        .split_inclusive(' ')
        .filter_map(|id| Pid::from_raw(id.strip_suffix(' ')?.parse().ok()?))
    {
        _ = kill_process(id, Signal::KILL);
    }
}
