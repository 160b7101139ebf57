//! One connection: its state, its buffers and its open requests.

use alloc::collections::VecDeque;

use super::RequestId;
use super::reader::Reader;
use super::writer::Writer;
use crate::address::Address;
use crate::basics::ById;
use crate::frame::Frame;
use crate::machine::{Refused, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// Frames queue up, and go out when it opens.
    Connecting,
    /// This side has made it.
    Open,
    /// The peer has made it.
    Accepted,
}

#[derive(Debug)]
pub(super) struct Connection {
    pub peer: Address,
    pub state: State,
    /// A retired connection takes no new requests to its address, and closes after its last one.
    pub is_retired: bool,
    /// When the connect times out, or when next to look whether the connection is idle.
    pub timer: Time,
    /// When it last read or wrote.
    pub last_active: Time,
    pub last_read: Time,
    /// When the driver last wrote only a part of the backlog: the socket was full, and the peer has made room.
    pub last_drained: Option<Time>,
    /// When the first request went out that has timed out with nothing read since. Any read clears it.
    /// It detects half-open connections, and takes no notice of requests that a server is holding.
    pub silent_since: Option<Time>,
    /// The open requests, by opaque.
    pub requests: ById<i32, RequestId>,
    pub reader: Reader,
    pub writer: Writer,
    pub inbound: Inbound,
    /// Whether it is in the pool's line of connections with requests to report.
    pub awaits_turn: bool,
    /// What [`held`](Self::held) was when the pool last added it to its total.
    pub counted: usize,
}

impl Connection {
    pub fn new(peer: Address, state: State, now: Time, timer: Time) -> Self {
        Self {
            peer,
            state,
            is_retired: false,
            timer,
            last_active: now,
            last_read: now,
            last_drained: None,
            silent_since: None,
            requests: ById::default(),
            reader: if state == State::Accepted { Reader::of_accepted() } else { Reader::of_replies() },
            writer: Writer::default(),
            inbound: Inbound::default(),
            awaits_turn: false,
            counted: 0,
        }
    }

    pub fn check_backlog(&self, max_backlog: usize) -> Result<(), Refused> {
        Refused::at_cap(self.writer.backlog(), max_backlog, "max_backlog")
    }

    /// The memory that the peer makes this side hold. This side's own requests have caps of their own.
    pub fn held(&self) -> usize {
        let replies = if self.state == State::Accepted { self.writer.backlog() } else { 0 };
        self.reader.held() + self.inbound.bytes + replies
    }
}

/// The peer's requests that have not been polled.
#[derive(Debug, Default)]
pub(super) struct Inbound {
    frames: VecDeque<Frame>,
    /// The sum of their lengths.
    bytes: usize,
}

impl Inbound {
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub fn push(&mut self, frame: Frame) {
        self.bytes += frame.as_bytes().len();
        self.frames.push_back(frame);
    }

    pub fn pop(&mut self) -> Option<Frame> {
        let frame = self.frames.pop_front()?;
        self.bytes -= frame.as_bytes().len();
        Some(frame)
    }
}
