//! The frames that one connection has yet to write.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::fmt;

use bytes::Bytes;

use super::RequestId;

/// Small frames are joined up to this size, so that the driver writes many with one system call.
const BATCH_LEN: usize = 256 << 10;

/// A frame is queued, then handed to the driver, then written. Only a queued one can be taken back.
#[derive(Default)]
pub(super) struct Writer {
    queue: VecDeque<(Kind, Bytes)>,
    /// The bytes in `queue`.
    queued: usize,
    /// How far into the stream bytes have been handed out. It is never less than `written`.
    handed: u64,
    written: u64,
    /// Where in the stream each oneway request ends that has been handed out and not written.
    oneways: VecDeque<(u64, RequestId)>,
}

/// What a queued frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Request(RequestId),
    Oneway(RequestId),
    Reply,
}

impl Kind {
    fn request(self) -> Option<RequestId> {
        match self {
            Self::Request(id) | Self::Oneway(id) => Some(id),
            Self::Reply => None,
        }
    }
}

impl Writer {
    /// The bytes that are queued here or with the driver.
    pub fn backlog(&self) -> usize {
        self.queued + (self.handed - self.written) as usize
    }

    /// The bytes that the driver has not been given.
    pub fn queued(&self) -> usize {
        self.queued
    }

    pub fn push(&mut self, kind: Kind, frame: Bytes) {
        self.queued += frame.len();
        self.queue.push_back((kind, frame));
    }

    /// Takes back a request that the driver has not been given.
    pub fn withdraw(&mut self, id: RequestId) {
        if let Some(at) = self.queue.iter().position(|(kind, _)| kind.request() == Some(id))
            && let Some((_, frame)) = self.queue.remove(at)
        {
            self.queued -= frame.len();
        }
    }

    /// The next frames for the driver. `mark_sent` hears of each request among them.
    pub fn take_batch(&mut self, mut mark_sent: impl FnMut(RequestId)) -> Option<Bytes> {
        let mut count = 0;
        let mut len = 0;
        for (kind, frame) in &self.queue {
            if count > 0 && len + frame.len() > BATCH_LEN {
                break;
            }
            count += 1;
            len += frame.len();
            if let Some(id) = kind.request() {
                mark_sent(id);
            }
            if let Kind::Oneway(id) = *kind {
                self.oneways.push_back((self.handed + len as u64, id));
            }
        }
        self.queued -= len;
        self.handed += len as u64;
        if count <= 1 {
            return self.queue.pop_front().map(|(_, frame)| frame);
        }
        let mut batch = Vec::with_capacity(len);
        for (_, frame) in self.queue.drain(..count) {
            batch.extend_from_slice(&frame);
        }
        Some(batch.into())
    }

    /// Counts bytes as written, but no more than were handed out. Says how many that is.
    pub fn mark_written(&mut self, count: usize) -> u64 {
        let count = (count as u64).min(self.handed - self.written);
        self.written += count;
        count
    }

    pub fn has_oneways(&self) -> bool {
        !self.oneways.is_empty()
    }

    pub fn pop_written_oneway(&mut self) -> Option<RequestId> {
        let &(end, id) = self.oneways.front()?;
        if end > self.written {
            return None;
        }
        self.oneways.pop_front();
        Some(id)
    }
}

/// The frames may hold signatures and tokens.
impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("backlog", &self.backlog()).finish_non_exhaustive()
    }
}
