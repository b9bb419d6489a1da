//! One client and its connection to the upstream.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use rustix::net::{Shutdown, shutdown};
use tipover_clock::{Phase, Sleep, Time, now, sleep_until};
use tipover_faults::valves::{Ending, Tamper, Way};
use tokio::net::{TcpSocket, TcpStream};

use super::flow::Flow;
use super::relay::Shared;
use crate::listener::{Disconnect, Registration};
use crate::peer::{CHECK_INTERVAL, can_release, silence_connections, start_keepalive};

/// `number` counts the relay's connections, and selects the random draws of its faults.
pub async fn relay_connection(
    shared: Rc<Shared>,
    number: u64,
    registration: Registration,
    client: TcpStream,
    upstream_socket: TcpSocket,
) {
    shared.counters.open.update(|open| open + 1);
    let (mut dial, registration) = (Box::pin(shared.dial(upstream_socket)), &registration);
    let server = poll_fn(move |cx| match registration.poll_disconnect(cx) {
        Some(_) => Poll::Ready(None),
        None => dial.poll_unpin(cx),
    });
    if let Some(server) = server.await {
        let mut connection = Connection {
            shared: &shared,
            number,
            registration,
            sockets: [client, server],
            flows: [Way::Up, Way::Down].map(|way| Some(Flow::new(way))),
            edition: 0,
            hit_by: Vec::new(),
            timer: None,
            next_client_check: Time::NEVER,
        };
        let ending = poll_fn(|cx| connection.poll(cx)).await;
        close_sockets(&connection.sockets, ending, registration);
    } else {
        close_sockets(&[client], Ending::Closed, registration);
    }
    shared.counters.open.update(|open| open - 1);
}

/// Sets what dropping `sockets` does. The first is the client's.
fn close_sockets(sockets: &[TcpStream], ending: Ending, registration: &Registration) {
    if registration.get_disconnect() == Some(Disconnect::Silence) {
        if let Err(error) = silence_connections(sockets) {
            registration.listener.alarm.check(&error);
        }
    } else if ending == Ending::Reset {
        for socket in sockets {
            _ = socket.set_zero_linger();
        }
    }
}

struct Connection<'a> {
    shared: &'a Shared,
    number: u64,
    registration: &'a Registration,
    /// The client's, then the server's.
    sockets: [TcpStream; 2],
    /// By way, until it has finished.
    flows: [Option<Flow>; 2],
    /// Of the faults that the flows were last fitted with.
    edition: u64,
    /// A fault that acts on both ways still hits the connection once.
    hit_by: Vec<Rc<dyn Tamper>>,
    timer: Option<Sleep>,
    /// Once the client has sent its FIN: when to check whether it can still read.
    next_client_check: Time,
}

impl Connection<'_> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Ending> {
        if self.registration.poll_disconnect(cx).is_some() || self.is_client_gone() {
            return Poll::Ready(Ending::Closed);
        }
        self.follow_faults();
        for way in [Way::Up, Way::Down] {
            match self.advance(way, cx) {
                Poll::Pending => {}
                Poll::Ready(Ending::Finished) if self.flows[1 - way as usize].is_some() => {
                    self.flows[way as usize] = None;
                    _ = shutdown(&self.sockets[1 - way as usize], Shutdown::Write);
                    if way == Way::Up {
                        self.next_client_check = now() + CHECK_INTERVAL;
                    }
                }
                ended => return ended,
            }
        }
        let wake = self
            .flows
            .iter()
            .flatten()
            .map(|flow| flow.wake)
            .chain([self.next_client_check])
            .min()
            .filter(|wake| *wake != Time::NEVER);
        if self.timer.as_ref().map(Sleep::at) != wake {
            self.timer = wake.map(|wake| sleep_until(wake, Phase::Completion));
        }
        if self.timer.take_if(|timer| timer.poll_unpin(cx).is_ready()).is_some() {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }

    /// A silent upstream never causes the write that would show a client to have closed its socket.
    fn is_client_gone(&mut self) -> bool {
        if self.next_client_check == Time::NEVER || now() < self.next_client_check {
            return false;
        }
        self.next_client_check = now() + CHECK_INTERVAL;
        start_keepalive(&self.sockets[0]).is_err() || can_release(&self.sockets[0])
    }

    fn follow_faults(&mut self) {
        let Connection { shared, number, .. } = *self;
        if std::mem::replace(&mut self.edition, shared.edition.get()) != self.edition {
            let tampers = shared.tampers.borrow();
            self.hit_by.retain(|old| tampers.iter().any(|tamper| Rc::ptr_eq(old, tamper)));
            self.flows.iter_mut().flatten().for_each(|flow| flow.refit(&tampers, number));
        }
    }

    fn advance(&mut self, way: Way, cx: &mut Context<'_>) -> Poll<Ending> {
        let Some(flow) = &mut self.flows[way as usize] else { return Poll::Pending };
        let [client, server] = &mut self.sockets;
        let (from, to) = if way == Way::Up { (client, server) } else { (server, client) };
        flow.poll(cx, from, to, &self.shared.counters, |tamper| {
            if !self.hit_by.iter().any(|other| Rc::ptr_eq(other, tamper)) {
                self.hit_by.push_mut(tamper.clone()).hit();
            }
        })
    }
}
