//! The limit on file descriptors: raising it, keeping a reserve below it, and reporting a shortage.

use std::cell::Cell;
use std::io;
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tipover_clock::{Time, now, sleep};

/// Proxied traffic leaves an eighth of the descriptors to the API, and at most this many.
const MAX_RESERVE: u64 = 64;
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

thread_local! {
    static LAST_SHORTAGE: Cell<Option<Time>> = const { Cell::new(None) };
}

/// Reports that this process, and not its peer, has run out of descriptors, ports or memory.
#[derive(Clone, Default)]
pub struct Alarm(Option<Rc<AlarmHandler>>);

type AlarmHandler = dyn Fn(&io::Error);

impl Alarm {
    pub fn new(handler: impl Fn(&io::Error) + 'static) -> Alarm {
        Alarm(Some(Rc::new(handler)))
    }

    /// Calls the handler if `error` is such a shortage.
    pub fn check(&self, error: &io::Error) {
        let shortages =
            [Errno::MFILE, Errno::NFILE, Errno::NOBUFS, Errno::NOMEM, Errno::ADDRNOTAVAIL];
        if Errno::from_io_error(error).is_some_and(|errno| shortages.contains(&errno)) {
            LAST_SHORTAGE.set(Some(now()));
            if let Some(handler) = &self.0 {
                handler(error);
            }
        }
    }

    /// Calls `attempt` until it succeeds, with a pause after each error.
    pub(crate) async fn retry_until_ok<T, F: Future<Output = io::Result<T>>>(
        &self,
        mut attempt: impl FnMut() -> F,
    ) -> T {
        loop {
            match attempt().await {
                Ok(value) => return value,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    self.check(&error);
                    sleep(RETRY_INTERVAL).await;
                }
            }
        }
    }
}

/// Whether this thread is waiting for descriptors.
pub(crate) fn has_shortage() -> bool {
    LAST_SHORTAGE.get().is_some_and(|time| now() - time < 5 * RETRY_INTERVAL)
}

/// Fails with `EMFILE` if the new `descriptor` comes from the reserve.
///
/// The kernel assigns the lowest free number, so a high one shows that all below it are in use.
pub(crate) fn check_reserve(descriptor: &impl AsRawFd) -> io::Result<()> {
    static RESERVE_START: LazyLock<u64> = LazyLock::new(|| {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        limit - (limit / 8).min(MAX_RESERVE)
    });
    if (descriptor.as_raw_fd() as u64) < *RESERVE_START { Ok(()) } else { Err(Errno::MFILE.into()) }
}

/// The descriptor limit from before the first [`raise_open_file_limit`].
pub fn get_original_open_file_limit() -> Rlimit {
    static ORIGINAL: LazyLock<Rlimit> = LazyLock::new(|| getrlimit(Resource::Nofile));
    *ORIGINAL
}

/// An overload holds thousands of connections, and the default soft limit is 1,024.
pub fn raise_open_file_limit() {
    let maximum = get_original_open_file_limit().maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    // Linux pauses a threaded process for milliseconds each time that its table of descriptors
    // doubles, so the table is grown now and not in the middle of a burst.
    let highest = maximum.unwrap_or(u64::MAX).min(1 << 16) as i32 - 1;
    _ = rustix::io::fcntl_dupfd_cloexec(io::stderr(), highest);
}
