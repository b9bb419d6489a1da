//! A listening port that can refuse or ignore new connections, and signal those that it has accepted.

use std::cell::{Cell, RefCell};
use std::future::{poll_fn, ready};
use std::io;
use std::net::{Shutdown, SocketAddr};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use slab::Slab;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;

use crate::Alarm;
use crate::descriptors::check_reserve;
use crate::peer::drop_incoming_packets;
use crate::socket::{BACKLOG, bind_socket, create_client_socket};

/// What happens to a new connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListenerMode {
    Accept,
    Refuse,
    /// Its SYN is dropped.
    Blackhole,
}

/// How an open connection must end. A later variant overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disconnect {
    /// Once its requests are answered. A TCP connection has none to wait for.
    Drain,
    Close,
    /// It stays open, and carries nothing more.
    Silence,
}

enum Socket {
    Listening(TcpListener),
    Bound(TcpSocket),
    Closed,
}

#[derive(Default)]
struct ConnectionState {
    waker: Option<Waker>,
    disconnect: Option<Disconnect>,
}

pub struct Listener {
    address: SocketAddr,
    socket: RefCell<Socket>,
    mode: Cell<ListenerMode>,
    acceptor: Cell<Option<Waker>>,
    connections: RefCell<Slab<ConnectionState>>,
    /// Whether the last connection took a reserved descriptor.
    is_at_limit: Cell<bool>,
    pub(crate) alarm: Alarm,
    /// Notified each time that the upstream refuses a connection.
    pub(crate) upstream_refusal: Notify,
}

/// An accepted connection's entry in its listener.
pub struct Registration {
    pub listener: Rc<Listener>,
    key: usize,
}

impl Listener {
    pub fn new(socket: TcpListener, alarm: Alarm) -> Rc<Listener> {
        Rc::new(Listener {
            address: socket.local_addr().expect("a listening socket has an address"),
            socket: RefCell::new(Socket::Listening(socket)),
            mode: Cell::new(ListenerMode::Accept),
            acceptor: Cell::new(None),
            connections: RefCell::default(),
            is_at_limit: Cell::new(false),
            alarm,
            upstream_refusal: Notify::new(),
        })
    }

    /// For an API, which may use the reserved descriptors.
    pub async fn accept_with_reserve(self: &Rc<Self>) -> (TcpStream, Registration) {
        let poll_accept = |cx: &mut Context<'_>| match &*self.socket.borrow() {
            Socket::Listening(socket) if let result @ Poll::Ready(_) = socket.poll_accept(cx) => {
                result
            }
            _ => {
                self.acceptor.set(Some(cx.waker().clone()));
                Poll::Pending
            }
        };
        let (stream, _) = self.alarm.retry_until_ok(|| poll_fn(poll_accept)).await;
        // Its handshake may have ended just before the blackhole began.
        let disconnect =
            (self.mode.get() == ListenerMode::Blackhole).then_some(Disconnect::Silence);
        let key = self.connections.borrow_mut().insert(ConnectionState { waker: None, disconnect });
        (stream, Registration { listener: self.clone(), key })
    }

    /// For proxied traffic, which waits in the backlog while only reserved descriptors are free.
    pub async fn accept(self: &Rc<Self>) -> (TcpStream, Registration) {
        if self.is_at_limit.get() {
            self.alarm.retry_until_ok(|| ready(create_client_socket(self.address.ip()))).await;
        }
        let (stream, registration) = self.accept_with_reserve().await;
        self.is_at_limit.set(check_reserve(&stream).is_err());
        (stream, registration)
    }

    pub fn get_mode(&self) -> ListenerMode {
        self.mode.get()
    }

    /// After an error the port refuses connections, and the call may be repeated.
    pub fn set_mode(&self, mode: ListenerMode) -> io::Result<()> {
        let previous = self.mode.get();
        if previous == mode {
            return Ok(());
        }
        self.mode.set(ListenerMode::Refuse);
        let socket = match (self.socket.replace(Socket::Closed), mode) {
            (Socket::Listening(socket), ListenerMode::Refuse) => {
                // A child process may hold a copy of the descriptor until it calls `exec`.
                SockRef::from(&socket).shutdown(Shutdown::Read)?;
                drop(socket);
                self.socket.replace(Socket::Bound(bind_socket(self.address)?));
                return Ok(());
            }
            (Socket::Listening(socket), _) => socket,
            (Socket::Bound(socket), _) => socket.listen(BACKLOG)?,
            (Socket::Closed, _) => bind_socket(self.address)?.listen(BACKLOG)?,
        };
        if mode == ListenerMode::Blackhole {
            drop_incoming_packets(&socket)?;
        } else if previous == ListenerMode::Blackhole {
            SockRef::from(&socket).detach_filter()?;
        }
        self.socket.replace(Socket::Listening(socket));
        self.mode.set(mode);
        if let Some(acceptor) = self.acceptor.take() {
            acceptor.wake();
        }
        Ok(())
    }

    /// Frees the port at once.
    pub fn close(&self) {
        self.socket.replace(Socket::Closed);
    }

    pub fn disconnect_all(&self, disconnect: Disconnect) {
        for (_, connection) in self.connections.borrow_mut().iter_mut() {
            connection.signal(Some(disconnect));
        }
    }

    pub fn wake_connections(&self) {
        for (_, connection) in self.connections.borrow_mut().iter_mut() {
            connection.signal(None);
        }
    }
}

impl ConnectionState {
    fn signal(&mut self, disconnect: Option<Disconnect>) {
        self.disconnect = self.disconnect.max(disconnect);
        if let Some(waker) = &self.waker {
            waker.wake_by_ref();
        }
    }
}

impl Registration {
    pub fn get_disconnect(&self) -> Option<Disconnect> {
        self.listener.connections.borrow()[self.key].disconnect
    }

    /// The same, and wakes this task whenever the connection is signalled.
    pub fn poll_disconnect(&self, cx: &Context<'_>) -> Option<Disconnect> {
        let state = &mut self.listener.connections.borrow_mut()[self.key];
        state.waker.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
        state.disconnect
    }

    pub fn disconnect(&self, disconnect: Disconnect) {
        self.listener.connections.borrow_mut()[self.key].signal(Some(disconnect));
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.listener.connections.borrow_mut().remove(self.key);
    }
}
