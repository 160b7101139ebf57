//! The two replication streams, which have no frames: recognising one by its first bytes, and reading it.

use std::time::Duration;

use rocketmq_wire::bytes::{Buf, BytesMut};
use rocketmq_wire::controlled::stream::{MasterMessage, SlaveMessage};
use serde_json::{Value, json};

/// No log is so long.
const MAX_OFFSET: u64 = 1 << 48;
/// Java's have 32 KiB.
const MAX_CHUNK_LEN: usize = 1 << 20;
/// Enough for two chunks.
const MAX_PROBE_LEN: usize = 128 << 10;
/// The magic in the first record of a log, which follows its size.
const RECORD_MAGIC: [u8; 3] = [0xDA, 0xA3, 0x20];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    EpochSlave,
    EpochMaster,
    ClassicSlave,
    ClassicMaster,
}

/// One direction of a connection that has shown no frame.
#[derive(Default)]
pub struct Replication {
    kind: Option<Kind>,
    buffer: BytesMut,
    /// Until the kind is known: how long the buffer was at each time.
    arrivals: Vec<(usize, Option<Duration>)>,
}

/// What is next in a stream.
enum Next {
    /// With the offsets that it starts and ends at, unless it has none.
    Message(Value, Option<(u64, u64)>),
    Incomplete,
    Other,
}

impl Replication {
    pub fn is_recognised(&self) -> bool {
        self.kind.is_some()
    }

    /// How many bytes are not yet a whole message.
    pub fn unread(&self) -> usize {
        self.buffer.len()
    }

    /// Gives the messages that these bytes complete, with their times. At bytes that are none, it forgets the kind.
    pub fn add(&mut self, time: Option<Duration>, bytes: &[u8]) -> Vec<(Option<Duration>, Value)> {
        self.buffer.extend_from_slice(bytes);
        self.arrivals.push((self.buffer.len(), time));
        if self.kind.is_none() {
            let verdicts = [Kind::EpochSlave, Kind::EpochMaster, Kind::ClassicMaster, Kind::ClassicSlave]
                .map(|kind| (kind, kind.fits(&self.buffer)));
            self.kind = verdicts.iter().find(|(_, fits)| *fits == Some(true)).map(|(kind, _)| *kind);
            let is_hopeless = verdicts.iter().all(|(_, fits)| *fits == Some(false));
            if self.kind.is_none()
                && (is_hopeless || self.buffer.len() > MAX_PROBE_LEN || self.arrivals.len() > 256)
            {
                *self = Self::default();
            }
        }
        let Some(kind) = self.kind else { return Vec::new() };

        let arrivals = std::mem::take(&mut self.arrivals);
        let len = self.buffer.len();
        let mut messages = Vec::new();
        loop {
            match kind.read(&mut self.buffer) {
                Next::Message(message, _) => {
                    let arrival = arrivals.iter().find(|(end, _)| *end >= len - self.buffer.len());
                    messages.push((arrival.and_then(|(_, time)| *time), message));
                }
                Next::Incomplete => return messages,
                Next::Other => {
                    *self = Self::default();
                    return messages;
                }
            }
        }
    }
}

impl Kind {
    /// Whether the bytes are such a stream, unless it is too early to tell. All their messages must follow on each other,
    /// and one must show more than zeros could.
    fn fits(self, bytes: &[u8]) -> Option<bool> {
        let mut input = BytesMut::from(&bytes[..bytes.len().min(MAX_PROBE_LEN)]);
        let is_master = matches!(self, Self::EpochMaster | Self::ClassicMaster);
        let starts_with_record = self == Self::ClassicMaster && bytes.get(16..19) == Some(&RECORD_MAGIC);
        let mut has_shown = false;
        let mut last_end = None;
        loop {
            match self.read(&mut input) {
                Next::Other => return Some(false),
                Next::Incomplete => return has_shown.then_some(true),
                Next::Message(message, None) => has_shown |= message["kind"] == "handshake",
                Next::Message(_, Some((start, end))) => {
                    if last_end.is_some_and(|last| if is_master { start != last } else { start < last }) {
                        return Some(false);
                    }
                    has_shown |= starts_with_record || last_end.is_some_and(|last| last > 0);
                    last_end = Some(end);
                }
            }
        }
    }

    fn read(self, input: &mut BytesMut) -> Next {
        let next = match self {
            Self::EpochSlave => SlaveMessage::decode(input).map(|it| it.map(of_slave)).ok(),
            Self::EpochMaster => MasterMessage::decode(input).map(|it| it.map(of_master)).ok(),
            Self::ClassicSlave => Some(input.try_get_u64().ok().map(|end| {
                Next::Message(json!({"stream": "classic", "kind": "ack", "log_end": end}), Some((end, end)))
            })),
            Self::ClassicMaster => Some(classic_chunk(input)),
        };
        match next {
            None => Next::Other,
            Some(Some(Next::Message(_, Some((_, end))))) if end > MAX_OFFSET => Next::Other,
            Some(next) => next.unwrap_or(Next::Incomplete),
        }
    }
}

fn of_slave(message: SlaveMessage) -> Next {
    match message {
        SlaveMessage::Handshake { id, is_learner, from_last_file } if (1..1 << 16).contains(&id.0) => {
            Next::Message(
                json!({"stream": "epoch", "kind": "handshake", "id": id.0, "learner": is_learner, "from_last_file": from_last_file}),
                None,
            )
        }
        SlaveMessage::Handshake { .. } => Next::Other,
        SlaveMessage::Ack { log_end } => Next::Message(
            json!({"stream": "epoch", "kind": "ack", "log_end": log_end}),
            Some((log_end, log_end)),
        ),
    }
}

fn of_master(message: MasterMessage) -> Next {
    match message {
        MasterMessage::Handshake { epochs, .. } if epochs.entries().is_empty() => Next::Other,
        MasterMessage::Handshake { log_end, epochs } => {
            let epochs = Vec::from_iter(epochs.entries().iter().map(|it| json!([it.epoch, it.offset])));
            Next::Message(
                json!({"stream": "epoch", "kind": "handshake", "log_end": log_end, "epochs": epochs}),
                None,
            )
        }
        MasterMessage::Chunk(chunk) => Next::Message(
            json!({
                "stream": "epoch",
                "kind": "chunk",
                "offset": chunk.offset,
                "len": chunk.bytes.len(),
                "epoch": chunk.label.epoch,
                "epoch_start": chunk.label.offset,
                "confirm_offset": chunk.confirm_offset,
            }),
            u64::try_from(chunk.offset).ok().map(|start| (start, start + chunk.bytes.len() as u64)),
        ),
    }
}

fn classic_chunk(input: &mut BytesMut) -> Option<Next> {
    let mut head = input.get(..12)?;
    let offset = head.get_u64();
    let len = head.get_u32() as usize;
    if offset > MAX_OFFSET || len > MAX_CHUNK_LEN {
        return Some(Next::Other);
    }
    input.get(..12 + len)?;
    input.advance(12 + len);
    let message = json!({"stream": "classic", "kind": "chunk", "offset": offset, "len": len});
    Some(Next::Message(message, Some((offset, offset + len as u64))))
}
