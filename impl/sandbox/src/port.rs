use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the ports that Linux and macOS hand out on their own, so that no outgoing connection takes a server's port
/// while the server is down.
const CANDIDATES: Range<u16> = 12_000..32_000;
const ATTEMPTS: usize = 200;

/// A free loopback TCP port, which no other `Port` in any process gets while this one lives.
#[derive(Debug)]
pub struct Port {
    address: SocketAddr,
    /// The UDP port of the same number serves as the lock, since the TCP port must stay free for the server.
    _claim: UdpSocket,
}

impl Port {
    /// Finds a free port.
    pub fn claim() -> io::Result<Self> {
        let mut refusal = io::Error::from(io::ErrorKind::AddrInUse);
        for _ in 0..ATTEMPTS {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, fastrand::u16(CANDIDATES)));
            match UdpSocket::bind(address).and_then(|claim| TcpListener::bind(address).map(|_| claim)) {
                Ok(claim) => return Ok(Self { address, _claim: claim }),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }

    /// The loopback address with this port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
