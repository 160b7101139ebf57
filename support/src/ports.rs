//! Loopback ports that no other test gets, in this process or in another.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below the ephemeral ports, where an outgoing connection could take one before its server binds it.
const PORTS: Range<u16> = 20_000..32_000;

/// A free port. `port - 2..=port + 1` are all reserved, because a broker listens on both ends of that range.
pub fn free_port() -> u16 {
    PORTS.step_by(4).find(|&first| reserve(first..first + 4)).expect("no free loopback port") + 2
}

/// An address that refuses connections.
pub fn dead_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

fn reserve(mut block: Range<u16>) -> bool {
    // The UDP port of the same number is the lock: it leaves TCP free, and is held until this process ends.
    let Ok(lock) = UdpSocket::bind((Ipv4Addr::LOCALHOST, block.start)) else { return false };
    std::mem::forget(lock);
    block.all(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
}
