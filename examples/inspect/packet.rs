//! From a captured packet to its TCP segment.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use etherparse::{EtherType, IpNumber, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use pcap_parser::Linktype;

use super::capture::Packet;
use super::report::warn;

pub struct Segment<'a> {
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub time: Option<Duration>,
    pub sequence: u32,
    pub acknowledged: Option<u32>,
    pub is_syn: bool,
    pub is_fin: bool,
    pub is_reset: bool,
    pub bytes: &'a [u8],
}

/// Counts the packets that cannot be read whole, by cause.
#[derive(Default)]
pub struct Segments(BTreeMap<String, u64>);

impl Segments {
    /// Packets of other protocols are passed over without a word.
    pub fn read<'a>(&mut self, packet: &Packet<'a>) -> Option<Segment<'a>> {
        if packet.is_cut {
            self.count("are cut short by the capture's snap length".into());
        }
        match segment(packet) {
            Ok(segment) => segment,
            Err(cause) => {
                self.count(cause);
                None
            }
        }
    }

    pub fn finish(self) {
        for (cause, count) in self.0 {
            warn(format_args!("{count} of the packets {cause}"));
        }
    }

    fn count(&mut self, cause: String) {
        *self.0.entry(cause).or_default() += 1;
    }
}

fn segment<'a>(&Packet { link, time, bytes, .. }: &Packet<'a>) -> Result<Option<Segment<'a>>, String> {
    const DAMAGED: &str = "were skipped: their headers are damaged or incomplete";
    let after = |len: usize| bytes.get(len..).ok_or(DAMAGED);
    let cooked = |at: usize, len| {
        after(len).map(|rest| {
            LaxSlicedPacket::from_ether_type(EtherType(u16::from_be_bytes([bytes[at], bytes[at + 1]])), rest)
        })
    };
    let ip = |len| LaxSlicedPacket::from_ip(after(len)?).map_err(|_| DAMAGED);
    let layers = match link {
        Linktype::ETHERNET => LaxSlicedPacket::from_ethernet(bytes).map_err(|_| DAMAGED)?,
        Linktype::LINUX_SLL => cooked(14, 16)?,
        Linktype::LINUX_SLL2 => cooked(0, 20)?,
        Linktype::NULL | Linktype::LOOP => ip(4)?,
        // Some systems have their own number for raw IP.
        Linktype::RAW | Linktype(12 | 14) | Linktype::IPV4 | Linktype::IPV6 => ip(0)?,
        Linktype(other) => return Err(format!("were skipped: their link type {other} is not supported")),
    };
    let (from, to, payload): (IpAddr, IpAddr, _) = match &layers.net {
        Some(LaxNetSlice::Ipv4(ip)) => {
            (ip.header().source_addr().into(), ip.header().destination_addr().into(), ip.payload())
        }
        Some(LaxNetSlice::Ipv6(ip)) => {
            (ip.header().source_addr().into(), ip.header().destination_addr().into(), ip.payload())
        }
        _ => return layers.stop_err.map_or(Ok(None), |_| Err(DAMAGED.into())),
    };
    match &layers.transport {
        Some(TransportSlice::Tcp(tcp)) => Ok(Some(Segment {
            from: (from, tcp.source_port()).into(),
            to: (to, tcp.destination_port()).into(),
            time,
            sequence: tcp.sequence_number(),
            acknowledged: tcp.ack().then(|| tcp.acknowledgment_number()),
            is_syn: tcp.syn(),
            is_fin: tcp.fin(),
            is_reset: tcp.rst(),
            // A reset may carry a reason, which is no part of the stream.
            bytes: if tcp.rst() { &[] } else { tcp.payload() },
        })),
        _ if payload.ip_number != IpNumber::TCP => Ok(None),
        _ if payload.fragmented => Err("were skipped: they are IP fragments".into()),
        _ => Err(DAMAGED.into()),
    }
}
