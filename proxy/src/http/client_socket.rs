//! A client's socket below hyper, for what hyper has no API for: resets, silence and 1xx responses.

use std::future::poll_fn;
use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use futures_util::task::AtomicWaker;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::MAX_HEAD_BYTES;
use crate::peer::silence_connections;

/// What hyper writes by itself when the body of a request with `Expect` is first polled.
const AUTOMATIC_CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

/// hyper needs a socket that is `Send`, though all of this runs on one thread.
#[derive(Default)]
pub struct SocketControl {
    pub resets_on_drop: AtomicBool,
    pub goes_silent_on_drop: AtomicBool,
    pub omits_automatic_continue: AtomicBool,
    /// The bytes of 1xx responses that are not yet written.
    interim_bytes: Mutex<Vec<u8>>,
    has_interim_bytes: AtomicBool,
    /// The task that drives the connection.
    pub waker: AtomicWaker,
}

impl SocketControl {
    /// Queues an HTTP/1.1 1xx response, unless the client is far behind in reading them.
    pub fn send_interim_response(&self, status: StatusCode, headers: &HeaderMap) {
        let mut bytes = self.interim_bytes.lock();
        if bytes.len() > MAX_HEAD_BYTES {
            return;
        }
        _ = write!(
            bytes,
            "HTTP/1.1 {} {}\r\n",
            status.as_u16(),
            status.canonical_reason().unwrap_or_default()
        );
        for (name, value) in headers {
            bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
        bytes.extend(b"\r\n");
        self.has_interim_bytes.store(true, Relaxed);
        self.waker.wake();
    }

    /// The final response must wait for this. Only the connection's own task may call it.
    pub async fn finish_interim_responses(&self) {
        poll_fn(
            |_| if self.has_interim_bytes.load(Relaxed) { Poll::Pending } else { Poll::Ready(()) },
        )
        .await;
        self.omits_automatic_continue.store(false, Relaxed);
    }
}

pub struct ClientSocket {
    pub stream: TcpStream,
    pub control: Arc<SocketControl>,
}

impl ClientSocket {
    #[cold]
    fn poll_write_interim(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut bytes = self.control.interim_bytes.lock();
        while !bytes.is_empty() {
            let length = ready!(Pin::new(&mut self.stream).poll_write(cx, &bytes))?;
            bytes.drain(..length);
        }
        self.control.has_interim_bytes.store(false, Relaxed);
        self.control.waker.register(cx.waker());
        // `finish_interim_responses` may be waiting.
        cx.waker().wake_by_ref();
        Poll::Ready(Ok(()))
    }
}

impl Drop for ClientSocket {
    fn drop(&mut self) {
        if self.control.goes_silent_on_drop.load(Relaxed) {
            _ = silence_connections(&[&self.stream]);
        } else if self.control.resets_on_drop.load(Relaxed) {
            _ = self.stream.set_zero_linger();
        }
    }
}

impl AsyncRead for ClientSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for ClientSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.control.omits_automatic_continue.load(Relaxed)
            && bytes.starts_with(AUTOMATIC_CONTINUE)
        {
            return Poll::Ready(Ok(AUTOMATIC_CONTINUE.len()));
        }
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    /// hyper calls this once its own buffer is empty, so a 1xx response cannot split an earlier response.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.control.has_interim_bytes.load(Relaxed) {
            self.poll_write_interim(cx)
        } else {
            Poll::Ready(Ok(()))
        }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
