//! Opens TCP sockets.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};

use crate::descriptors::check_reserve;

/// Deep enough for a burst.
pub(crate) const BACKLOG: u32 = u16::MAX as u32;

fn create_socket(address: IpAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

/// A socket for an outgoing connection, which leaves the reserved descriptors alone.
pub(crate) fn create_client_socket(address: IpAddr) -> io::Result<TcpSocket> {
    let socket = create_socket(address)?;
    check_reserve(&socket).map(|()| socket)
}

/// A socket that holds `address` without listening, so that connections to it are refused.
pub(crate) fn bind_socket(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = create_socket(address.ip())?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

/// Accepted sockets inherit `TCP_NODELAY`.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    bind_socket(address)?.listen(BACKLOG)
}

/// Connects to `host:port`, trying IPv4 addresses first. `ipv4_socket` is used for the first of those.
///
/// The error is that of the first address, because IPv6 may be disabled on this machine.
pub(crate) async fn connect_to_host(
    host_and_port: &str,
    mut ipv4_socket: Option<TcpSocket>,
) -> io::Result<TcpStream> {
    let mut first_error = None;
    for address in list_addresses(host_and_port).await? {
        let socket = ipv4_socket.take().filter(|_| address.is_ipv4());
        let connect = async {
            socket.map_or_else(|| create_client_socket(address.ip()), Ok)?.connect(address).await
        };
        match connect.await {
            Ok(stream) => return Ok(stream),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    Err(first_error.unwrap_or(io::Error::other("the name has no address")))
}

async fn list_addresses(host_and_port: &str) -> io::Result<Vec<SocketAddr>> {
    // RFC 6761 reserves this name for loopback, and the check of allowed hosts relies on that.
    if let Some((host, port)) = host_and_port.rsplit_once(':')
        && host.eq_ignore_ascii_case("localhost")
        && let Ok(port) = port.parse()
    {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]);
    }
    let mut addresses: Vec<_> = lookup_host(host_and_port).await?.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    Ok(addresses)
}

/// `host:port` of `url`.
pub(crate) fn get_host_and_port(url: &url::Url) -> String {
    format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default()
    )
}

/// Takes all interfaces to mean both IPv4 and IPv6, where the machine has both.
pub(crate) fn listen_like_go(address: SocketAddr) -> io::Result<TcpListener> {
    let both = || listen((Ipv6Addr::UNSPECIFIED, address.port()).into()).ok();
    address.ip().is_unspecified().then(both).flatten().map_or_else(|| listen(address), Ok)
}

/// An address to listen on. An empty host is all interfaces, and a name prefers IPv4.
pub(crate) async fn resolve(text: &str) -> io::Result<SocketAddr> {
    let host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    let port = if text.ends_with(':') { "0" } else { "" };
    let found = lookup_host(format!("{host}{text}{port}")).await?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or(io::Error::other("the name has no address"))
}

/// The system's words for an error, without its number.
pub fn cause(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase()
}
