//! Moves bytes from one socket to another inside the kernel, with `splice`.

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::task::{Context, Poll, ready};

use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;

const SIZE: usize = 512 << 10;
/// Readers that stall keep theirs, and each costs two descriptors. With none free, bytes are copied.
const MOST_PIPES: usize = 32;

thread_local! {
    static IDLE: RefCell<Vec<(OwnedFd, OwnedFd)>> = const { RefCell::new(Vec::new()) };
    static LENT: Cell<usize> = const { Cell::new(0) };
}

/// A pipe on loan, which goes back when dropped.
pub struct Pipe {
    /// To read from, and to write to.
    ends: Option<(OwnedFd, OwnedFd)>,
    held: usize,
}

impl Pipe {
    pub fn borrow() -> Option<Pipe> {
        let new = || {
            let ends = (LENT.get() < MOST_PIPES).then(|| pipe_with(PipeFlags::CLOEXEC))?.ok()?;
            crate::descriptors::check_reserve(&ends.1).ok()?;
            _ = fcntl_setpipe_size(&ends.1, SIZE);
            Some(ends)
        };
        let ends = IDLE.with_borrow_mut(Vec::pop).or_else(new)?;
        LENT.set(LENT.get() + 1);
        Some(Pipe { ends: Some(ends), held: 0 })
    }

    fn ends(&self) -> &(OwnedFd, OwnedFd) {
        self.ends.as_ref().expect("a pipe has its ends until it is dropped")
    }

    pub fn is_empty(&self) -> bool {
        self.held == 0
    }

    /// It must be empty, so that only the socket can make this wait.
    pub fn fill(&mut self, cx: &mut Context<'_>, from: &TcpStream) -> Poll<io::Result<usize>> {
        self.held = ready!(transfer(cx, from, Interest::READABLE, (from, &self.ends().1), SIZE))?;
        Poll::Ready(Ok(self.held))
    }

    pub fn drain(&mut self, cx: &mut Context<'_>, to: &TcpStream) -> Poll<io::Result<usize>> {
        let count = ready!(transfer(cx, to, Interest::WRITABLE, (&self.ends().0, to), self.held))?;
        self.held -= count;
        Poll::Ready(Ok(count))
    }
}

fn transfer(
    cx: &mut Context<'_>,
    socket: &TcpStream,
    interest: Interest,
    (from, to): (impl AsFd, impl AsFd),
    most: usize,
) -> Poll<io::Result<usize>> {
    loop {
        ready!(if interest.is_readable() {
            socket.poll_read_ready(cx)
        } else {
            socket.poll_write_ready(cx)
        })?;
        match socket
            .try_io(interest, || Ok(splice(&from, None, &to, None, most, SpliceFlags::NONBLOCK)?))
        {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return Poll::Ready(result),
        }
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        LENT.set(LENT.get() - 1);
        // One with bytes in it is closed, or they would reach another connection.
        let ends = self.ends.take().filter(|_| self.is_empty());
        IDLE.with_borrow_mut(|idle| idle.extend(ends));
    }
}
