//! The packets of a pcap or pcapng file. After damage, reading goes on at the next record that makes sense.

use std::time::Duration;

use pcap_parser::nom::{Err, Needed};
use pcap_parser::{Block, Linktype, PcapError, PcapHeader};

use super::input::Input;
use super::report::warn;
use crate::drivers::Result;

/// Four times the largest snap length.
const MAX_RECORD_LEN: usize = 1 << 20;

pub struct Packet<'a> {
    pub link: Linktype,
    /// Since 1970.
    pub time: Option<Duration>,
    pub bytes: &'a [u8],
    /// Whether the capture has kept only its start.
    pub is_cut: bool,
}

pub fn read(mut input: Input, mut take: impl FnMut(Packet) -> Result) -> Result {
    let mut reader = Reader { format: Format::read(&mut input)?, recent: [None; 2], lost_at: None };
    while input.fill(1)? {
        match reader.record(input.held()) {
            Ok((len, packet)) => {
                if let Some(from) = reader.lost_at.take() {
                    warn(format_args!(
                        "the capture is damaged: skipped its bytes {from} to {}",
                        input.offset - 1
                    ));
                }
                if let Some(packet) = packet {
                    take(packet)?;
                }
                input.skip(len);
            }
            Err(failure) => {
                let len = match failure {
                    NoRecord::Needs(len) if len <= MAX_RECORD_LEN => Some(len),
                    NoRecord::Needs(_) | NoRecord::Damaged => None,
                };
                if let Some(len) = len
                    && input.fill(len)?
                {
                    continue;
                }
                if reader.lost_at.is_none() {
                    if let Some(len) = len {
                        reader.salvage(input.held(), len, &mut take)?;
                    }
                    reader.lost_at = Some(input.offset);
                }
                input.skip(1);
            }
        }
    }
    if let Some(from) = reader.lost_at {
        warn(format_args!("the capture is cut short or damaged: no whole packet follows its byte {from}"));
    }
    Ok(())
}

enum Format {
    Pcap(PcapHeader),
    Pcapng { is_big_endian: bool, interfaces: Vec<Interface> },
}

/// What the packets from one of a pcapng file's interfaces have in common.
struct Interface {
    link: Linktype,
    ticks_per_second: u64,
    /// To be added to each packet's time.
    offset_seconds: i64,
}

impl Interface {
    const USUAL: Self = Self { link: Linktype::ETHERNET, ticks_per_second: 1_000_000, offset_seconds: 0 };

    fn time(&self, ticks: u64) -> Duration {
        let seconds = (ticks / self.ticks_per_second).saturating_add_signed(self.offset_seconds);
        let nanos =
            u128::from(ticks % self.ticks_per_second) * 1_000_000_000 / u128::from(self.ticks_per_second);
        Duration::new(seconds, nanos as u32)
    }
}

impl Format {
    fn read(input: &mut Input) -> Result<Self> {
        if input.held()[0] == 0x0A {
            return Ok(Self::Pcapng { is_big_endian: false, interfaces: Vec::new() });
        }
        input.fill(24)?;
        let (_, header) = pcap_parser::parse_pcap_header(input.held())
            .map_err(|_| "the capture's header is cut short or damaged")?;
        input.skip(24);
        Ok(Self::Pcap(header))
    }
}

struct Reader {
    format: Format,
    /// The seconds of the latest two pcap records, since one may be damaged.
    recent: [Option<u32>; 2],
    /// Where the records have stopped making sense.
    lost_at: Option<u64>,
}

enum NoRecord {
    /// It takes so many bytes in all to tell.
    Needs(usize),
    Damaged,
}

impl Reader {
    /// The length of the record that `bytes` start with, and its packet if it has one.
    fn record<'a>(&mut self, bytes: &'a [u8]) -> std::result::Result<(usize, Option<Packet<'a>>), NoRecord> {
        let needed = |error: Err<PcapError<&[u8]>>| match error {
            Err::Incomplete(Needed::Size(more)) => NoRecord::Needs(bytes.len().saturating_add(more.get())),
            _ => NoRecord::Damaged,
        };
        match &mut self.format {
            Format::Pcap(header) => {
                let parse = match (header.is_modified_format(), header.is_bigendian()) {
                    (true, _) => pcap_parser::parse_pcap_frame_modified,
                    (_, true) => pcap_parser::parse_pcap_frame_be,
                    _ => pcap_parser::parse_pcap_frame,
                };
                let (rest, record) = parse(bytes).map_err(needed)?;
                let nanos =
                    u64::from(record.ts_usec) * if header.is_nanosecond_precision() { 1 } else { 1000 };
                // A pcap record has no mark to be found by, so one that ends a search must be of the same day.
                let is_near = self
                    .recent
                    .iter()
                    .any(|recent| recent.is_none_or(|it| it.abs_diff(record.ts_sec) < 86_400));
                let is_likely = nanos < 1_000_000_000 && record.origlen as usize <= MAX_RECORD_LEN && is_near;
                if !(1..=record.origlen).contains(&record.caplen) || self.lost_at.is_some() && !is_likely {
                    return Err(NoRecord::Damaged);
                }
                if self.lost_at.is_none() {
                    self.recent = [self.recent[1], Some(record.ts_sec)];
                }
                let time = Some(Duration::from_secs(record.ts_sec.into()) + Duration::from_nanos(nanos));
                // The upper bits of the link type tell of checksums.
                let link = Linktype(header.network.0 & 0xFFFF);
                let is_cut = record.caplen < record.origlen;
                Ok((bytes.len() - rest.len(), Some(Packet { link, time, bytes: record.data, is_cut })))
            }
            Format::Pcapng { is_big_endian, interfaces } => {
                let parse =
                    if *is_big_endian { pcap_parser::parse_block_be } else { pcap_parser::parse_block_le };
                let (rest, block) = parse(bytes).map_err(needed)?;
                let packet = match block {
                    Block::SectionHeader(section) => {
                        *is_big_endian = section.big_endian();
                        interfaces.clear();
                        None
                    }
                    Block::InterfaceDescription(it) => {
                        // The top bit says whether the resolution is a power of two or of ten.
                        let base: u64 = if it.if_tsresol >= 0x80 { 2 } else { 10 };
                        interfaces.push(Interface {
                            link: it.linktype,
                            ticks_per_second: base.saturating_pow((it.if_tsresol & 0x7F).into()),
                            offset_seconds: it.ts_offset(),
                        });
                        None
                    }
                    Block::EnhancedPacket(it) => {
                        // The block that described its interface may be what is damaged.
                        let interface = interfaces.get(it.if_id as usize).unwrap_or(&Interface::USUAL);
                        let time = interface.time(u64::from(it.ts_high) << 32 | u64::from(it.ts_low));
                        let bytes = it.data.get(..it.caplen as usize).ok_or(NoRecord::Damaged)?;
                        Some(Packet {
                            link: interface.link,
                            time: Some(time),
                            bytes,
                            is_cut: it.caplen < it.origlen,
                        })
                    }
                    Block::SimplePacket(it) => {
                        let link = interfaces.first().ok_or(NoRecord::Damaged)?.link;
                        let bytes = it.data.get(..it.origlen as usize);
                        Some(Packet {
                            link,
                            time: None,
                            bytes: bytes.unwrap_or(it.data),
                            is_cut: bytes.is_none(),
                        })
                    }
                    Block::Unknown(_) if self.lost_at.is_some() => return Err(NoRecord::Damaged),
                    _ => None,
                };
                Ok((bytes.len() - rest.len(), packet))
            }
        }
    }

    /// Gives the start of the packet in a record that the input ends in, since it may hold whole frames.
    fn salvage(&mut self, start: &[u8], len: usize, take: impl FnOnce(Packet) -> Result) -> Result {
        let mut whole = start.to_vec();
        if let (&Format::Pcapng { is_big_endian, .. }, Some(&[a, b, c, d])) = (&self.format, start.get(4..8))
        {
            // A block ends with its length again, which the parser asks for last.
            let len = if is_big_endian {
                u32::from_be_bytes([a, b, c, d])
            } else {
                u32::from_le_bytes([a, b, c, d])
            };
            whole.resize((len as usize).clamp(4, MAX_RECORD_LEN) - 4, 0);
            whole.extend([a, b, c, d]);
        } else {
            whole.resize(len, 0);
        }
        let Ok((_, Some(packet))) = self.record(&whole) else { return Ok(()) };
        let real = start.len().saturating_sub(packet.bytes.as_ptr().addr() - whole.as_ptr().addr());
        take(Packet { bytes: &packet.bytes[..real.min(packet.bytes.len())], ..packet })
    }
}
