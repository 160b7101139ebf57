//! Writes captures, in each format and with each kind of link.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use etherparse::{PacketBuilder, SlicedPacket, TransportSlice};

#[derive(Clone, Default)]
pub struct Segment {
    pub ports: (u16, u16),
    pub micros: u64,
    pub sequence: u32,
    pub acknowledged: Option<u32>,
    pub is_syn: bool,
    pub bytes: Vec<u8>,
}

pub fn recording() -> Vec<u8> {
    std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/spec/vectors/cluster.pcap")).unwrap()
}

pub fn recorded_segments() -> Vec<Segment> {
    let file = recording();
    let mut segments = Vec::new();
    let mut rest = &file[24..];
    while let Ok((after, record)) = pcap_parser::parse_pcap_frame(rest) {
        let Some(TransportSlice::Tcp(tcp)) = SlicedPacket::from_ethernet(record.data).unwrap().transport
        else {
            panic!("the recording has only TCP");
        };
        segments.push(Segment {
            ports: (tcp.source_port(), tcp.destination_port()),
            micros: u64::from(record.ts_sec) * 1_000_000 + u64::from(record.ts_usec),
            sequence: tcp.sequence_number(),
            acknowledged: tcp.ack().then(|| tcp.acknowledgment_number()),
            is_syn: tcp.syn(),
            bytes: tcp.payload().into(),
        });
        rest = after;
    }
    segments
}

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub link: u16,
    pub is_v6: bool,
    pub is_pcapng: bool,
    pub is_big_endian: bool,
    pub has_nanos: bool,
}

pub const PLAIN: Form =
    Form { link: 1, is_v6: false, is_pcapng: false, is_big_endian: false, has_nanos: false };

impl Form {
    pub fn write(self, segments: &[Segment]) -> Vec<u8> {
        [self.header()]
            .into_iter()
            .chain(segments.iter().map(|segment| self.record(segment)))
            .flatten()
            .collect()
    }

    pub fn header(self) -> Vec<u8> {
        if !self.is_pcapng {
            let magic = self.words([if self.has_nanos { 0xA1B2_3C4D } else { 0xA1B2_C3D4 }]);
            return [magic, self.halves([2, 4]), self.words([0, 0, 1 << 18, self.link.into()])].concat();
        }
        let section = [self.words([0x1A2B_3C4D]), self.halves([1, 0]), vec![0xFF; 8]].concat();
        let resolution = [self.halves([9, 1]), vec![if self.has_nanos { 9 } else { 6 }, 0, 0, 0], vec![0; 4]];
        let interface = [self.halves([self.link, 0]), self.words([1 << 18]), resolution.concat()].concat();
        [self.block(0x0A0D_0D0A, section), self.block(1, interface)].concat()
    }

    pub fn record(self, segment: &Segment) -> Vec<u8> {
        let packet = self.packet(segment);
        let scale = if self.has_nanos { 1000 } else { 1 };
        let len = packet.len() as u32;
        let ticks = segment.micros * scale;
        if self.is_pcapng {
            return self
                .block(6, [self.words([0, (ticks >> 32) as u32, ticks as u32, len, len]), packet].concat());
        }
        let second = 1_000_000 * scale;
        [self.words([(ticks / second) as u32, (ticks % second) as u32, len, len]), packet].concat()
    }

    fn packet(self, segment: &Segment) -> Vec<u8> {
        let host: IpAddr = if self.is_v6 { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() };
        let (ip, kind) = match host {
            IpAddr::V4(host) => (PacketBuilder::ipv4(host.octets(), host.octets(), 64), [0x08, 0x00]),
            IpAddr::V6(host) => (PacketBuilder::ipv6(host.octets(), host.octets(), 64), [0x86, 0xDD]),
        };
        let mut packet = match self.link {
            0 => self.words([if self.is_v6 { 30 } else { 2 }]),
            1 => [&[0; 12][..], &kind].concat(),
            113 => [&[0, 0, 3, 4, 0, 6][..], &[0; 8], &kind].concat(),
            276 => [&kind[..], &[0; 18]].concat(),
            _ => Vec::new(),
        };
        let tcp = ip.tcp(segment.ports.0, segment.ports.1, segment.sequence, 65_535);
        let tcp = if segment.is_syn { tcp.syn() } else { tcp };
        let tcp = segment.acknowledged.into_iter().fold(tcp, |tcp, sequence| tcp.ack(sequence));
        tcp.write(&mut packet, &segment.bytes).unwrap();
        // Ethernet pads short frames, and the padding is no part of the stream.
        packet.resize(packet.len().max(if self.link == 1 { 60 } else { 0 }), 0);
        packet
    }

    fn block(self, kind: u32, mut content: Vec<u8>) -> Vec<u8> {
        content.resize(content.len().next_multiple_of(4), 0);
        let len = content.len() as u32 + 12;
        [self.words([kind, len]), content, self.words([len])].concat()
    }

    fn words<const N: usize>(self, words: [u32; N]) -> Vec<u8> {
        words.map(if self.is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes }).concat()
    }

    fn halves(self, halves: [u16; 2]) -> Vec<u8> {
        halves.map(if self.is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).concat()
    }
}
