//! One listener, its connections, and the faults on them.

use std::cell::{Cell, RefCell};
use std::future::ready;
use std::io;
use std::net::Ipv4Addr;
use std::rc::Rc;

use tipover_clock::{now, spawn};
use tipover_faults::valves::Tamper;
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::{JoinHandle, spawn_local};

use super::connection::relay_connection;
use crate::listener::{Disconnect, Listener};
use crate::socket::{connect_to_host, create_client_socket};
use crate::{Sight, Witness};

/// Running totals. The bytes are by [`Way`](tipover_faults::valves::Way).
#[derive(Debug, Default)]
pub struct Counters {
    pub connections: Cell<u64>,
    pub open: Cell<u64>,
    pub received: [Cell<u64>; 2],
    pub sent: [Cell<u64>; 2],
}

/// Dropping it frees its port at once, and closes its connections.
pub struct Relay {
    shared: Rc<Shared>,
    acceptor: JoinHandle<()>,
}

/// What a relay's connections have in common.
pub(super) struct Shared {
    listener: Rc<Listener>,
    /// `host:port`. A name is looked up for each connection.
    upstream: String,
    pub tampers: RefCell<Vec<Rc<dyn Tamper>>>,
    /// Goes up when the faults change.
    pub edition: Cell<u64>,
    pub counters: Rc<Counters>,
    witness: Rc<dyn Witness>,
}

impl Relay {
    /// `upstream` is `host:port`. The witness hears of dials that fail.
    pub fn open(
        listener: Rc<Listener>,
        upstream: &str,
        witness: Rc<dyn Witness>,
        counters: Rc<Counters>,
    ) -> Rc<Relay> {
        // An empty host is this machine, as it is to Toxiproxy.
        let upstream = if upstream.starts_with(':') {
            format!("127.0.0.1{upstream}")
        } else {
            upstream.to_owned()
        };
        let shared = Rc::new(Shared {
            listener,
            upstream,
            tampers: RefCell::default(),
            edition: Cell::new(0),
            counters,
            witness,
        });
        Rc::new(Relay { acceptor: spawn_local(shared.clone().accept_all()), shared })
    }

    pub fn counters(&self) -> &Counters {
        &self.shared.counters
    }

    /// Makes these the faults on every connection. No byte moves under the old ones after this.
    pub fn refit(&self, tampers: Vec<Rc<dyn Tamper>>) {
        self.shared.tampers.replace(tampers);
        self.shared.edition.update(|edition| edition + 1);
        self.shared.listener.wake_connections();
    }

    pub fn close_connections(&self) {
        self.shared.listener.disconnect_all(Disconnect::Close);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.acceptor.abort();
        self.shared.listener.close();
        self.close_connections();
    }
}

impl Shared {
    async fn accept_all(self: Rc<Shared>) {
        for number in 0..u64::MAX {
            // A client is accepted only once its upstream socket exists, or a shortage would drop it.
            let create_socket = || ready(create_client_socket(Ipv4Addr::UNSPECIFIED.into()));
            let upstream_socket = self.listener.alarm.retry_until_ok(create_socket).await;
            let (client, registration) = self.listener.accept().await;
            self.counters.connections.update(|count| count + 1);
            spawn(relay_connection(self.clone(), number, registration, client, upstream_socket));
        }
    }

    pub async fn dial(&self, ipv4_socket: TcpSocket) -> Option<TcpStream> {
        let report = |error: io::Error| {
            self.listener.alarm.check(&error);
            if error.kind() == io::ErrorKind::ConnectionRefused {
                self.listener.upstream_refusal.notify_one();
            }
            self.witness
                .saw(now(), Sight::Broke(format!("cannot connect to {}: {error}", self.upstream)));
        };
        connect_to_host(&self.upstream, Some(ipv4_socket)).await.map_err(report).ok()
    }
}
