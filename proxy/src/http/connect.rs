//! Opens a connection to an upstream, with verified TLS for `https`.

use std::io;
use std::sync::{Arc, LazyLock};

use hyper::client::conn::{http1, http2};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::spawn_local;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore, crypto, pki_types::ServerName};
use url::Url;

use super::{Body, Broken, MAX_HEAD_BYTES, MAX_HEADER_COUNT, ThisThread};
use crate::socket::{connect_to_host, get_host_and_port};

pub enum Connection {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

/// The system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
static ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

static FOR_HTTP1: LazyLock<TlsConnector> = LazyLock::new(|| connector(&["http/1.1"]));
static FOR_EITHER: LazyLock<TlsConnector> = LazyLock::new(|| connector(&["h2", "http/1.1"]));

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
fn connector(protocols: &[&str]) -> TlsConnector {
    let mut config =
        ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_root_certificates(ROOTS.clone())
            .with_no_client_auth();
    config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
    Arc::new(config).into()
}

pub async fn connect(url: &Url, want_http2: bool) -> Result<Connection, Broken> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let stream = connect_to_host(&get_host_and_port(url), None).await.map_err(Broken::Connect)?;
    if url.scheme() != "https" {
        return handshake(stream, want_http2).await;
    }
    let name = ServerName::try_from(host.to_owned())
        .map_err(|error| Broken::Connect(io::Error::other(error)))?;
    let connector: &TlsConnector = if want_http2 { &FOR_EITHER } else { &FOR_HTTP1 };
    let stream = Box::pin(connector.connect(name, stream)).await.map_err(classify_tls_error)?;
    let agreed_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    Box::pin(handshake(stream, agreed_http2)).await
}

fn classify_tls_error(error: io::Error) -> Broken {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => Broken::Certificate(error),
        _ => Broken::Connect(error),
    }
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    http2: bool,
) -> Result<Connection, Broken> {
    let stream = TokioIo::new(stream);
    if http2 {
        let mut builder = http2::Builder::new(ThisThread);
        // Streams whose readers have stalled must not use up the window that all streams share.
        builder.initial_stream_window_size(256 << 10).initial_connection_window_size(1 << 30);
        // The server's limit on streams is unknown until its SETTINGS arrive.
        builder.initial_max_send_streams(1).max_header_list_size(MAX_HEAD_BYTES as u32);
        let (sender, connection) = Box::pin(builder.handshake(stream)).await?;
        spawn_local(connection);
        return Ok(Connection::Http2(sender));
    }
    let (sender, connection) = http1::Builder::new()
        .max_buf_size(MAX_HEAD_BYTES)
        .max_headers(MAX_HEADER_COUNT)
        .writev(false)
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .handshake(stream)
        .await?;
    spawn_local(connection.with_upgrades());
    Ok(Connection::Http1(sender))
}
