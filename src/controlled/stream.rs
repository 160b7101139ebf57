//! The messages of the epoch stream, as 5.1.1 and later write them. `spec/failover.md` has their bytes.
//!
//! ```
//! use rocketmq_wire::bytes::BytesMut;
//! use rocketmq_wire::controlled::stream::SlaveMessage;
//!
//! let mut input = BytesMut::from(SlaveMessage::Ack { log_end: 693 }.encode());
//! assert_eq!(SlaveMessage::decode(&mut input)?, Some(SlaveMessage::Ack { log_end: 693 }));
//! # Ok::<(), rocketmq_wire::ha::Interruption>(())
//! ```

use alloc::vec::Vec;
use core::fmt;

use bytes::{Buf, BufMut, Bytes, BytesMut};

use super::{EpochList, EpochStart};
use crate::ha::Interruption;
use crate::protocol::BrokerId;

/// The longest body of a master's message that is believed. Java's chunks have 32 KiB.
pub const MAX_BODY_LEN: usize = 16 << 20;

const HANDSHAKE: i32 = 1;
const TRANSFER: i32 = 2;
const ENTRY_LEN: usize = 12;

/// What a slave sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlaveMessage {
    /// Its first message.
    Handshake {
        /// Its id from the controller.
        id: BrokerId,
        /// Whether it is to stay out of the sync-state set.
        is_learner: bool,
        /// Whether an empty log is to start at the master's newest file, and not at its oldest.
        from_last_file: bool,
    },
    /// The first says where the copying starts, and later ones acknowledge.
    Ack {
        /// Where its log ends, or 0 if that is empty.
        log_end: u64,
    },
}

/// What a master sends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MasterMessage {
    /// The answer to a slave's.
    Handshake {
        /// Where its log ends.
        log_end: u64,
        /// Its epochs.
        epochs: EpochList,
    },
    /// A piece of the log, or a heartbeat.
    Chunk(Chunk),
}

/// Bytes of one epoch, cut without regard to records.
#[derive(Clone, PartialEq, Eq)]
pub struct Chunk {
    /// Where they go. A heartbeat may have -1.
    pub offset: i64,
    /// Their epoch. Java labels the last chunk of each with the next one.
    pub label: EpochStart,
    /// Up to where the whole sync-state set has the log.
    pub confirm_offset: i64,
    /// None for a heartbeat.
    pub bytes: Bytes,
}

/// Shows how many bytes there are, and not the messages in them.
impl fmt::Debug for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chunk")
            .field("offset", &self.offset)
            .field("label", &self.label)
            .field("confirm_offset", &self.confirm_offset)
            .field("len", &self.bytes.len())
            .finish()
    }
}

impl SlaveMessage {
    /// Takes a message off the input, once it is whole.
    ///
    /// # Errors
    ///
    /// If it is none. The stream cannot be read on.
    pub fn decode(input: &mut BytesMut) -> Result<Option<Self>, Interruption> {
        let Ok(kind) = (&input[..]).try_get_i32() else { return Ok(None) };
        let len = match kind {
            HANDSHAKE => 16,
            TRANSFER => 12,
            _ => return Err(unknown_kind(kind)),
        };
        if input.len() < len {
            return Ok(None);
        }
        input.advance(4);
        if kind == TRANSFER {
            return Ok(Some(Self::Ack { log_end: offset(input.get_i64(), "the end of its log")? }));
        }
        let from_last_file = input.get_i16() == 1;
        let is_learner = input.get_i16() == 1;
        Ok(Some(Self::Handshake { id: BrokerId(input.get_i64()), is_learner, from_last_file }))
    }

    /// Its bytes.
    pub fn encode(&self) -> Bytes {
        let mut out = Vec::with_capacity(16);
        match *self {
            Self::Handshake { id, is_learner, from_last_file } => {
                out.put_i32(HANDSHAKE);
                out.put_i16(from_last_file.into());
                out.put_i16(is_learner.into());
                out.put_i64(id.0);
            }
            Self::Ack { log_end } => {
                out.put_i32(TRANSFER);
                out.put_u64(log_end);
            }
        }
        out.into()
    }
}

impl MasterMessage {
    /// Takes a message off the input, once it is whole.
    ///
    /// # Errors
    ///
    /// If it is none, or its body is over [`MAX_BODY_LEN`]. The stream cannot be read on.
    pub fn decode(input: &mut BytesMut) -> Result<Option<Self>, Interruption> {
        let mut head = &input[..];
        let (Ok(kind), Ok(declared)) = (head.try_get_i32(), head.try_get_i32()) else { return Ok(None) };
        let head_len = match kind {
            HANDSHAKE => 20,
            TRANSFER => 36,
            _ => return Err(unknown_kind(kind)),
        };
        let fits = |len: &usize| *len <= MAX_BODY_LEN && (kind == TRANSFER || len.is_multiple_of(ENTRY_LEN));
        let Some(body_len) = usize::try_from(declared).ok().filter(fits) else {
            return Err(Interruption::Impossible { what: "the length of a body", value: declared.into() });
        };
        if input.len() < head_len + body_len {
            return Ok(None);
        }
        let mut message = input.split_to(head_len + body_len).freeze();
        message.advance(8);
        let first_offset = message.get_i64();
        if kind == TRANSFER {
            let label = read_entry(&mut message)?;
            let confirm_offset = message.get_i64();
            return Ok(Some(Self::Chunk(Chunk {
                offset: first_offset,
                label,
                confirm_offset,
                bytes: message,
            })));
        }

        let last_epoch = message.get_i32();
        let mut entries = Vec::with_capacity(body_len / ENTRY_LEN);
        while message.has_remaining() {
            entries.push(read_entry(&mut message)?);
        }
        let disorder =
            Interruption::Impossible { what: "the last of epochs out of order", value: last_epoch.into() };
        let epochs = EpochList::new(entries).ok_or(disorder)?;
        Ok(Some(Self::Handshake { log_end: offset(first_offset, "the end of its log")?, epochs }))
    }

    /// Its bytes.
    pub fn encode(&self) -> Bytes {
        let mut out = Vec::new();
        match self {
            Self::Handshake { log_end, epochs } => {
                out.put_i32(HANDSHAKE);
                out.put_u32((epochs.entries().len() * ENTRY_LEN) as u32);
                out.put_u64(*log_end);
                out.put_i32(epochs.last().map_or(-1, |last| last.epoch));
                for entry in epochs.entries() {
                    write_entry(&mut out, *entry);
                }
            }
            Self::Chunk(chunk) => {
                out.reserve(36 + chunk.bytes.len());
                out.put_i32(TRANSFER);
                out.put_u32(chunk.bytes.len() as u32);
                out.put_i64(chunk.offset);
                write_entry(&mut out, chunk.label);
                out.put_i64(chunk.confirm_offset);
                out.put_slice(&chunk.bytes);
            }
        }
        out.into()
    }
}

fn unknown_kind(kind: i32) -> Interruption {
    Interruption::Impossible { what: "the kind of a message", value: kind.into() }
}

fn offset(value: i64, what: &'static str) -> Result<u64, Interruption> {
    value.try_into().map_err(|_| Interruption::Impossible { what, value })
}

fn read_entry(input: &mut Bytes) -> Result<EpochStart, Interruption> {
    let epoch = input.get_i32();
    Ok(EpochStart { epoch, offset: offset(input.get_i64(), "the start of an epoch")? })
}

fn write_entry(out: &mut Vec<u8>, entry: EpochStart) {
    out.put_i32(entry.epoch);
    out.put_u64(entry.offset);
}
