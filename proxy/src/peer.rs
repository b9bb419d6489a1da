//! Connections on which reading tells nothing more: half-closed ones, and those in a blackhole.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};
use socket2::{SockFilter, SockRef, TcpKeepalive};
use tipover_clock::{sleep, spawn};

use crate::descriptors::has_shortage;

/// How often such a connection is checked with [`can_release`].
pub const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(10);
/// The longest that the kernel takes.
const MAX_USER_TIMEOUT: Duration = Duration::from_millis(i32::MAX as u64);

/// Classic BPF that drops every TCP segment but a reset. It sees the packet from its TCP header on.
const DROP_ALL_BUT_RESETS: [SockFilter; 4] = [
    SockFilter::new(0x30, 0, 0, 13),       // ldb [13], the flags
    SockFilter::new(0x45, 0, 1, 0x04),     // jset #RST
    SockFilter::new(0x06, 0, 0, u32::MAX), // ret #all
    SockFilter::new(0x06, 0, 0, 0),        // ret #0
];

/// Makes the kernel ignore what arrives for `socket`, so that it is not even acknowledged.
pub fn drop_incoming_packets(socket: &impl AsFd) -> io::Result<()> {
    SockRef::from(socket).attach_filter(&DROP_ALL_BUT_RESETS)
}

/// Another host answers a keepalive probe with a reset once it has discarded the connection.
pub fn start_keepalive(socket: &impl AsFd) -> io::Result<()> {
    if SockRef::from(socket).keepalive()? {
        // Setting the idle time again would restart the timer.
        return Ok(());
    }
    let keepalive =
        TcpKeepalive::new().with_time(KEEPALIVE_INTERVAL).with_interval(KEEPALIVE_INTERVAL);
    SockRef::from(socket).set_tcp_keepalive(&keepalive)
}

/// Whether the peer of `socket` has closed its end, or new connections need the descriptor.
pub fn can_release(socket: &impl AsFd) -> bool {
    let socket = SockRef::from(socket);
    let addresses =
        || Some((socket.peer_addr().ok()?.as_socket()?, socket.local_addr().ok()?.as_socket()?));
    // A connection that was reset has no peer address.
    has_shortage()
        || addresses().is_none_or(|(peer, own)| is_local_orphan(peer, own).unwrap_or(false))
}

/// Whether this machine has a TCP socket from `local` to `remote` that its process has closed.
///
/// On the wire, `close` and `shutdown` look the same. The layouts are those of `linux/inet_diag.h`.
fn is_local_orphan(local: SocketAddr, remote: SocketAddr) -> io::Result<bool> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const IPPROTO_TCP: u8 = 6;
    const REQUEST_LENGTH: u32 = 72;
    const INODE_OFFSET: usize = 84;
    let family = if local.ip().to_canonical().is_ipv4() {
        AddressFamily::INET
    } else {
        AddressFamily::INET6
    };
    let encode_ip = |address: SocketAddr| match address.ip().to_canonical() {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    };
    let request = [
        &REQUEST_LENGTH.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &[0; 8], // sequence number and port id
        &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
        &[0xff; 4], // any state
        &local.port().to_be_bytes(),
        &remote.port().to_be_bytes(),
        &encode_ip(local),
        &encode_ip(remote),
        &[0; 4],    // any interface
        &[0xff; 8], // any cookie
    ];
    let kernel = socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )?;
    send(&kernel, &request.concat(), SendFlags::empty())?;
    let mut response = [0; 512];
    recv(&kernel, &mut response, RecvFlags::DONTWAIT)?;
    let is_found = response[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
    Ok(is_found && response[INODE_OFFSET..INODE_OFFSET + 4] == [0; 4])
}

/// Keeps the connections of `sockets` open and silent, even once those are dropped, until the
/// peer of the first one closes its end.
pub fn silence_connections(sockets: &[impl AsFd]) -> io::Result<()> {
    let mut copies = Vec::new();
    for socket in sockets {
        let copy = TcpStream::from(socket.as_fd().try_clone_to_owned()?);
        drop_incoming_packets(&copy)?;
        // The filter drops the answers to keepalive probes, and that must not end the connection.
        SockRef::from(&copy).set_tcp_user_timeout(Some(MAX_USER_TIMEOUT))?;
        SockRef::from(&copy).set_linger(Some(Duration::ZERO))?;
        copies.push(copy);
    }
    start_keepalive(&copies[0])?;
    spawn(async move {
        sleep(CHECK_INTERVAL).await;
        while !can_release(&copies[0]) {
            sleep(CHECK_INTERVAL).await;
        }
    });
    Ok(())
}
