//! One connection's buffers and open requests.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;

use bytes::Bytes;

use super::RequestId;
use crate::address::Address;
use crate::frame::{DecodeError, Frame, frame_len};
use crate::machine::{ById, Time};

/// Small frames are joined up to this size, so that the driver writes many with one system call.
const BATCH_LEN: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Connecting,
    Open,
    /// Takes no new requests, and closes after its last one.
    Draining,
    /// The peer made this connection.
    Accepted,
}

#[derive(Debug)]
pub(super) struct Connection {
    pub peer: Address,
    pub state: State,
    /// When the connect times out, or when next to look whether the connection is idle.
    pub timer: Time,
    pub last_active: Time,
    /// When the first request went out that nothing has been read since.
    pub owing_since: Option<Time>,
    /// The open requests, by opaque.
    pub requests: ById<i32, RequestId>,
    /// The peer's requests that have not been polled.
    pub inbound: VecDeque<Frame>,
    /// The start of a frame whose end has not come.
    partial: Vec<u8>,
    /// Frames that the driver has not been given. A reply has no id.
    queue: VecDeque<(Option<RequestId>, Bytes)>,
    queued: usize,
    handed: u64,
    written: u64,
    /// Where in the stream each oneway request ends that the driver has not yet written.
    oneways: VecDeque<(u64, RequestId)>,
}

impl Connection {
    pub fn new(peer: Address, state: State, now: Time, timer: Time) -> Self {
        Self {
            peer,
            state,
            timer,
            last_active: now,
            owing_since: None,
            requests: ById::default(),
            inbound: VecDeque::new(),
            partial: Vec::new(),
            queue: VecDeque::new(),
            queued: 0,
            handed: 0,
            written: 0,
            oneways: VecDeque::new(),
        }
    }

    /// Takes bytes off `input` up to the end of one frame, and gives the frame if it is whole.
    ///
    /// Each frame gets memory of its own, so keeping one pins nothing else and an idle connection holds none.
    pub fn read(&mut self, input: &mut &[u8], limit: usize) -> Result<Option<Frame>, DecodeError> {
        if self.partial.is_empty()
            && let Some(whole) = frame_len(input, limit)?.and_then(|len| input.split_off(..len))
        {
            return Frame::parse(Bytes::copy_from_slice(whole)).map(Some);
        }
        loop {
            let missing = frame_len(&self.partial, limit)?.unwrap_or(4) - self.partial.len();
            if missing == 0 {
                return Frame::parse(mem::take(&mut self.partial)).map(Some);
            }
            match input.split_off(..missing.min(input.len())) {
                Some(piece) if !piece.is_empty() => self.partial.extend_from_slice(piece),
                _ => return Ok(None),
            }
        }
    }

    /// The bytes that are queued here or with the driver.
    pub fn backlog(&self) -> usize {
        self.queued + (self.handed - self.written) as usize
    }

    pub fn has_queued(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn enqueue(&mut self, id: Option<RequestId>, frame: Bytes) {
        self.queued += frame.len();
        self.queue.push_back((id, frame));
    }

    /// Takes back a request that the driver has not been given.
    pub fn withdraw(&mut self, id: RequestId) {
        let position = self.queue.iter().position(|(queued, _)| *queued == Some(id));
        self.queued -= position.and_then(|at| self.queue.remove(at)).map_or(0, |(_, frame)| frame.len());
    }

    /// The next frames for the driver. `mark_sent` hears of each request, and says whether it is oneway.
    pub fn take_batch(&mut self, now: Time, mut mark_sent: impl FnMut(RequestId) -> bool) -> Option<Bytes> {
        let (mut count, mut len) = (0, 0);
        for (id, frame) in &self.queue {
            if count > 0 && len + frame.len() > BATCH_LEN {
                break;
            }
            (count, len) = (count + 1, len + frame.len());
            match *id {
                Some(id) if mark_sent(id) => self.oneways.push_back((self.handed + len as u64, id)),
                Some(_) => _ = self.owing_since.get_or_insert(now),
                None => {}
            }
        }
        self.queued -= len;
        self.handed += len as u64;
        if count <= 1 {
            return self.queue.pop_front().map(|(_, frame)| frame);
        }
        let mut batch = Vec::with_capacity(len);
        self.queue.drain(..count).for_each(|(_, frame)| batch.extend_from_slice(&frame));
        Some(batch.into())
    }

    /// Counts bytes as written, but no more than were handed out. Says how many that is.
    pub fn note_written(&mut self, count: usize) -> u64 {
        let count = (count as u64).min(self.handed - self.written);
        self.written += count;
        count
    }

    pub fn pop_written_oneway(&mut self) -> Option<RequestId> {
        (self.oneways.front()?.0 <= self.written).then(|| self.oneways.pop_front())?.map(|(_, id)| id)
    }
}
