//! HTTP: a client, a server, and the proxy between them.

mod attempt;
mod body;
mod client_socket;
mod connect;
mod forward;
mod grpc;
mod headers;
mod passage;
mod replay;
mod serve;
mod shape;
mod upstream;
pub mod wire;

use std::error::Error;
use std::io;

pub use body::Body;
pub(crate) use forward::HttpProxy;
pub use headers::HostPolicy;
pub use passage::Passage;
pub use serve::serve;
pub use upstream::Upstream;

pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;

/// The limits on the headers of one message, in either direction.
const MAX_HEADER_COUNT: usize = 1_000;
const MAX_HEAD_BYTES: usize = 256 << 10;

/// Why there is no reply, or only part of one.
#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("cannot connect: {0}")]
    Connect(io::Error),
    /// The server's TLS certificate failed verification.
    #[error("{0}")]
    Certificate(io::Error),
    #[error("{0}")]
    Http(#[from] hyper::Error),
    /// An HTTP/2 server shut its connection down before a request that cannot be sent again.
    /// The source is `REFUSED_STREAM`, which hyper passes on to the caller.
    #[error("the server did not process the request")]
    Unprocessed(#[source] h2::Error),
    /// A fault, or a modelled service that is down, broke the connection on purpose.
    #[error("the connection was reset")]
    Reset,
}

impl Broken {
    /// Whether the server's connection failed as a whole, and not only one HTTP/2 stream.
    fn is_connection_failure(&self) -> bool {
        match self {
            Broken::Connect(_) | Broken::Certificate(_) => true,
            Broken::Http(error) => match find_cause::<h2::Error>(error) {
                Some(cause) => cause.is_io() || cause.is_go_away(),
                None => {
                    find_cause::<io::Error>(error).is_some()
                        || error.is_incomplete_message()
                        || error.is_canceled()
                }
            },
            Broken::Unprocessed(_) | Broken::Reset => false,
        }
    }
}

fn find_cause<T: Error + 'static>(error: &hyper::Error) -> Option<&T> {
    error.source()?.downcast_ref()
}

#[derive(Clone, Copy)]
struct ThisThread;

impl<F: Future + 'static> hyper::rt::Executor<F> for ThisThread {
    fn execute(&self, future: F) {
        tokio::task::spawn_local(future);
    }
}
