//! One way of a connection. It reads only what it can pass on, and holds no buffer while idle.

use std::cell::{Cell, RefCell};
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};

use tipover_clock::{Time, now};
use tipover_faults::valves::{Chain, Ending, Piece, Tamper, Way};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::Counters;
use super::pipe::Pipe;

const CHUNK: usize = 64 << 10;
/// The most that one way holds under a delay, and that all ways do. Past that, a way waits until
/// it is empty before it reads again.
const WINDOW: usize = 4 << 20;
const ALL_WINDOWS: usize = 256 << 20;
/// After so many reads it lets the other connections have a turn.
const READS_IN_A_TURN: usize = 4;

thread_local! {
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; CHUNK].into());
    static HELD: Cell<usize> = const { Cell::new(0) };
}

pub struct Flow {
    way: Way,
    chain: Chain,
    /// What is through the chain, and the reader has had no room for.
    unsent: Bytes,
    pipe: Option<Pipe>,
    /// Whether bytes are coming fast enough to be worth a pipe.
    is_bulk: bool,
    has_read_all: bool,
    /// Its part of `HELD`.
    held: usize,
    /// When a valve wants to be asked again.
    pub wake: Time,
}

impl Flow {
    pub fn new(way: Way) -> Flow {
        let (chain, unsent, pipe, is_bulk, has_read_all, held) = Default::default();
        Flow { way, chain, unsent, pipe, is_bulk, has_read_all, held, wake: Time::NEVER }
    }

    pub fn refit(&mut self, tampers: &[Rc<dyn Tamper>], connection: u64) {
        self.chain.refit(tampers, |index| tampers[index].valve(connection, self.way));
    }

    pub fn poll(
        &mut self,
        cx: &mut Context<'_>,
        from: &mut TcpStream,
        to: &mut TcpStream,
        counters: &Counters,
        mut touched: impl FnMut(&Rc<dyn Tamper>),
    ) -> Poll<Ending> {
        let (received, sent) =
            (&counters.received[self.way as usize], &counters.sent[self.way as usize]);
        let mut reads = 0;
        loop {
            self.wake = Time::NEVER;
            // What the reader sent before it left is still to be passed on, the other way.
            if ready!(self.flush(cx, to, sent)).is_err() {
                return Poll::Ready(Ending::Finished);
            }
            match self.chain.pull(now(), &mut touched) {
                Ok(Piece::Data(data)) => self.unsent = data,
                Ok(Piece::End(ending)) => return Poll::Ready(ending),
                Err(wake) => {
                    self.wake = wake;
                    if !self.has_room() || self.has_read_all {
                        return Poll::Pending;
                    } else if reads == READS_IN_A_TURN {
                        _ = pin!(tokio::task::yield_now()).poll(cx);
                        return Poll::Pending;
                    }
                    reads += 1;
                    match ready!(self.read(cx, from, to, sent)) {
                        Ok(0) => self.end(Ending::Finished),
                        Err(_) => self.end(Ending::Reset),
                        Ok(count) => received.update(|total| total + count as u64),
                    }
                }
            }
        }
    }

    fn end(&mut self, ending: Ending) {
        self.has_read_all = true;
        self.chain.push(Piece::End(ending), now());
    }

    fn has_room(&mut self) -> bool {
        let memory = self.chain.memory();
        HELD.set(HELD.get() + memory - std::mem::replace(&mut self.held, memory));
        memory == 0 || (memory < WINDOW && HELD.get() < ALL_WINDOWS && self.chain.overlaps())
    }

    fn flush(
        &mut self,
        cx: &mut Context<'_>,
        to: &mut TcpStream,
        sent: &Cell<u64>,
    ) -> Poll<io::Result<()>> {
        while let Some(pipe) = &mut self.pipe {
            let count = ready!(pipe.drain(cx, to))?;
            sent.update(|total| total + count as u64);
            self.pipe.take_if(|pipe| pipe.is_empty());
        }
        while !self.unsent.is_empty() {
            let count = ready!(Pin::new(&mut *to).poll_write(cx, &self.unsent))?;
            sent.update(|total| total + count as u64);
            self.unsent.advance(count);
        }
        // An empty slice would still keep its buffer.
        self.unsent = Bytes::new();
        Poll::Ready(Ok(()))
    }

    fn read(
        &mut self,
        cx: &mut Context<'_>,
        from: &mut TcpStream,
        to: &TcpStream,
        sent: &Cell<u64>,
    ) -> Poll<io::Result<usize>> {
        let is_clear = self.chain.is_clear();
        if let Some(mut pipe) = (self.is_bulk && is_clear).then(Pipe::borrow).flatten() {
            let count = ready!(pipe.fill(cx, from))?;
            (self.is_bulk, self.pipe) = (count >= CHUNK / 8, (count > 0).then_some(pipe));
            return Poll::Ready(Ok(count));
        }
        BUFFER.with_borrow_mut(|buffer| {
            let mut buffer = ReadBuf::new(buffer);
            ready!(Pin::new(from).poll_read(cx, &mut buffer))?;
            let data = buffer.filled();
            self.is_bulk = data.len() >= CHUNK / 2;
            if is_clear && !data.is_empty() {
                // An error shows again when the rest is flushed.
                let count = to.try_write(data).unwrap_or(0);
                sent.update(|total| total + count as u64);
                self.unsent = Bytes::copy_from_slice(&data[count..]);
            } else if !data.is_empty() {
                self.chain.push(Piece::Data(Bytes::copy_from_slice(data)), now());
            }
            Poll::Ready(Ok(data.len()))
        })
    }
}

impl Drop for Flow {
    fn drop(&mut self) {
        HELD.set(HELD.get() - self.held);
    }
}
