//! An HTTP/1.1 and HTTP/2 server.

use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use futures_util::TryFutureExt;
use http::request::Parts;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto;
use tokio::net::{TcpListener, TcpStream};

use super::client_socket::{ClientSocket, SocketControl};
use super::{Body, Broken, MAX_HEAD_BYTES, MAX_HEADER_COUNT, Request, Response, ThisThread};
use crate::Alarm;
use crate::listener::{Disconnect, Listener, Registration};

/// Serves until dropped. An error from `handle` resets the connection, or in HTTP/2 the stream.
///
/// The future that `handle` returns is dropped if its client leaves.
pub async fn serve<H, F>(socket: TcpListener, alarm: Alarm, handle: H)
where
    H: Fn(Request) -> F + Clone + 'static,
    F: Future<Output = Result<Response, Broken>> + 'static,
{
    let (listener, builder) = (Listener::new(socket, alarm), create_builder());
    loop {
        let (stream, registration) = listener.accept_with_reserve().await;
        let handle = handle.clone();
        ClientConnection::new(registration)
            .spawn(&builder, stream, move |head, body| handle(Request::from_parts(head, body)));
    }
}

pub(super) fn create_builder() -> auto::Builder<ThisThread> {
    let mut builder = auto::Builder::new(ThisThread);
    // With no vectored writes a small reply is copied once and sent in one plain call.
    builder.http1().max_buf_size(MAX_HEAD_BYTES).max_headers(MAX_HEADER_COUNT).writev(false);
    builder.http2().max_header_list_size(MAX_HEAD_BYTES as u32);
    builder.http2().max_concurrent_streams(100_000).max_pending_accept_reset_streams(100_000);
    builder.http2().max_local_error_reset_streams(None).initial_connection_window_size(1 << 28);
    builder
}

pub(super) struct ClientConnection {
    pub registration: Registration,
    pub socket: Arc<SocketControl>,
}

impl ClientConnection {
    pub fn new(registration: Registration) -> Rc<ClientConnection> {
        Rc::new(ClientConnection { registration, socket: Arc::default() })
    }

    /// The socket must be dropped at once if this returns more than [`Disconnect::Drain`].
    pub fn poll_disconnect(&self, cx: &Context<'_>) -> Option<Disconnect> {
        let disconnect = self.registration.poll_disconnect(cx)?;
        self.socket.goes_silent_on_drop.store(disconnect == Disconnect::Silence, Relaxed);
        Some(disconnect)
    }

    /// Serves `stream` in a task of its own.
    pub fn spawn<H, F>(
        self: Rc<Self>,
        builder: &auto::Builder<ThisThread>,
        stream: TcpStream,
        handle: H,
    ) where
        H: Fn(Parts, Body) -> F + 'static,
        F: Future<Output = Result<Response, Broken>> + 'static,
    {
        let client = self.clone();
        let service = service_fn(move |request: http::Request<Incoming>| {
            let http1_client = (request.version() < http::Version::HTTP_2).then(|| client.clone());
            let (head, body) = request.into_parts();
            handle(head, Body::incoming(body, None)).inspect_err(move |error| {
                // An upstream that closed its connection is passed on as a close.
                let is_reset =
                    !matches!(error, Broken::Http(cause) if cause.is_incomplete_message());
                if let Some(client) = http1_client {
                    client.socket.resets_on_drop.store(is_reset, Relaxed);
                }
            })
        });
        let socket = TokioIo::new(ClientSocket { stream, control: self.socket.clone() });
        let mut connection =
            Box::pin(builder.serve_connection_with_upgrades(socket, service).into_owned());
        tipover_clock::spawn(async move {
            let mut is_draining = false;
            let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
            self.socket.waker.register(&waker);
            poll_fn(|cx| {
                match self.poll_disconnect(cx) {
                    Some(Disconnect::Close | Disconnect::Silence) => return Poll::Ready(()),
                    Some(Disconnect::Drain) if !is_draining => {
                        is_draining = true;
                        connection.as_mut().graceful_shutdown();
                    }
                    _ => {}
                }
                connection.as_mut().poll(cx).map(drop)
            })
            .await;
        });
    }
}
