//! The master's end of one stream.
//!
//! | Stage | It ends when |
//! |---|---|
//! | `Greeting` | the slave's handshake has come, and is answered: `Aligning` |
//! | `Aligning` | the slave has cut its log, and says where that ends: `Ready` |
//! | `Ready` | there are bytes to send and room for them: `Reading` |
//! | `Reading` | the caller gives the bytes: `Ready` |
//!
//! Always `acked <= next`: a slave cannot acknowledge what it has not been sent.

use core::time::Duration;

use bytes::{Bytes, BytesMut};

use crate::address::Address;
use crate::controlled::context::Context;
use crate::controlled::stream::{Chunk, MasterMessage, SlaveMessage};
use crate::controlled::{Action, Event};
use crate::ha::Interruption;
use crate::ha::leader::Read;
use crate::machine::{ConnId, Io, Time, earliest};
use crate::protocol::BrokerId;

/// A slave that trails by no more than this is waited for, so that it can draw level and join the set. Under a steady
/// load it would otherwise always be one write behind.
const NEAR: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Feed {
    conn: ConnId,
    pub peer: Address,
    pub input: BytesMut,
    pub unwritten: usize,
    stage: Stage,
    id: BrokerId,
    is_learner: bool,
    from_last_file: bool,
    pub acked: u64,
    next: u64,
    heard_at: Time,
    sent_at: Time,
    sent_confirm_offset: u64,
    /// An end that the log has had and that the slave has yet to reach, and since when.
    chasing: Option<(u64, Time)>,
    pub is_near: bool,
    /// When it was last proposed for the set, so that one that is refused does not keep the others out.
    pub proposed_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Greeting,
    Aligning,
    Ready,
    Reading,
}

impl Feed {
    pub fn new(conn: ConnId, peer: Address, now: Time) -> Self {
        Self {
            conn,
            peer,
            input: BytesMut::new(),
            unwritten: 0,
            stage: Stage::Greeting,
            id: BrokerId::MASTER,
            is_learner: false,
            from_last_file: false,
            acked: 0,
            next: 0,
            heard_at: now,
            sent_at: now,
            sent_confirm_offset: 0,
            chasing: None,
            is_near: false,
            proposed_at: None,
        }
    }

    /// The slave's id, if it is copying and may be in the sync-state set.
    pub fn voter(&self) -> Option<BrokerId> {
        (self.is_copying() && !self.is_learner).then_some(self.id)
    }

    pub fn is_lagging(&self, cx: &Context) -> bool {
        self.chasing.is_some_and(|(_, since)| since + cx.config.max_lag <= cx.now())
    }

    fn is_copying(&self) -> bool {
        matches!(self.stage, Stage::Ready | Stage::Reading)
    }

    pub fn on_message(
        &mut self,
        cx: &mut Context,
        own_id: BrokerId,
        message: SlaveMessage,
    ) -> Result<(), Interruption> {
        self.heard_at = cx.now();
        let log = cx.disk.log.clone();
        match (self.stage, message) {
            (Stage::Greeting, SlaveMessage::Handshake { id, is_learner, from_last_file }) if id != own_id => {
                self.stage = Stage::Aligning;
                self.id = id;
                self.is_learner = is_learner;
                self.from_last_file = from_last_file;
                self.send(cx, &MasterMessage::Handshake { log_end: log.end, epochs: cx.disk.epochs.clone() });
            }
            (Stage::Aligning, SlaveMessage::Ack { log_end }) if (1..log.start).contains(&log_end) => {
                return Err(Interruption::Unsent { offset: log_end });
            }
            (Stage::Aligning, SlaveMessage::Ack { log_end }) if log_end <= log.end => {
                // It has a byte, since a slave with none cannot draw level.
                let last_byte = log.end.saturating_sub(1);
                let newest_file = last_byte - last_byte % cx.config.file_len;
                self.stage = Stage::Ready;
                self.acked = log_end;
                self.next =
                    log.start.max(if log_end == 0 && self.from_last_file { newest_file } else { log_end });
                cx.note(Event::SlaveJoined { peer: self.peer.clone(), id: self.id, offset: self.next });
            }
            (Stage::Ready | Stage::Reading, SlaveMessage::Ack { log_end }) if log_end <= self.next => {
                self.acked = self.acked.max(log_end);
            }
            (_, SlaveMessage::Handshake { id, .. }) => {
                return Err(Interruption::Impossible { what: "its id", value: id.0 });
            }
            (_, SlaveMessage::Ack { log_end }) => {
                return Err(Interruption::Impossible { what: "the end of its log", value: log_end as i64 });
            }
        }
        Ok(())
    }

    /// Notes how well the slave keeps up.
    pub fn measure(&mut self, now: Time, log_end: u64) {
        if !self.is_copying() {
            return;
        }
        match self.chasing {
            _ if self.acked >= log_end => {
                self.chasing = None;
                self.is_near = true;
            }
            None => self.chasing = Some((log_end, now)),
            Some((end, since)) if self.acked >= end => {
                self.chasing = Some((log_end, now));
                self.is_near = now < since + NEAR;
            }
            Some((_, since)) => self.is_near &= now < since + NEAR,
        }
    }

    /// Sends what is due.
    pub fn serve(&mut self, cx: &mut Context) -> Result<(), Interruption> {
        if self.heard_at + cx.config.silence_limit <= cx.now() {
            return Err(Interruption::Silent);
        }
        if self.stage != Stage::Ready {
            return Ok(());
        }
        let log = &cx.disk.log;
        if !(log.start..=log.end).contains(&self.next) {
            return Err(Interruption::Unreadable);
        }
        if self.next < log.end && self.unwritten < cx.config.max_backlog {
            let epoch_end = cx.disk.epochs.next_start(self.next).map_or(log.end, |next| next.min(log.end));
            let left_in_file = cx.config.file_len - self.next % cx.config.file_len;
            let len = (epoch_end - self.next).min(left_in_file).min(cx.config.chunk_len.into());
            self.stage = Stage::Reading;
            cx.hub.outbox.act(Action::Read(Read { offset: self.next, len: len as usize, conn: self.conn }));
        } else if self.heartbeat_at(cx).is_some_and(|at| at <= cx.now()) {
            self.send_chunk(cx, &[]);
        }
        Ok(())
    }

    pub fn handle_read(&mut self, cx: &mut Context, read: Read, bytes: &[u8]) -> Result<(), Interruption> {
        if self.stage == Stage::Reading && self.next == read.offset {
            if bytes.is_empty() {
                return Err(Interruption::Unreadable);
            }
            self.stage = Stage::Ready;
            self.send_chunk(cx, &bytes[..bytes.len().min(read.len)]);
        }
        Ok(())
    }

    pub fn wake(&self, cx: &Context) -> Option<Time> {
        let chased_for = |period| Some(self.chasing?.1 + period).filter(|at| *at > cx.now());
        let silent_at = self.heard_at + cx.config.silence_limit;
        earliest([Some(silent_at), self.heartbeat_at(cx), chased_for(NEAR), chased_for(cx.config.max_lag)])
    }

    /// A new confirm offset goes at once, since it bounds what the slave's consumers see.
    fn heartbeat_at(&self, cx: &Context) -> Option<Time> {
        let has_news = self.sent_confirm_offset < cx.disk.confirm_offset;
        let at = if has_news { cx.now() } else { self.sent_at + cx.config.stream_heartbeat_interval };
        (self.stage == Stage::Ready && self.unwritten == 0).then_some(at)
    }

    fn send_chunk(&mut self, cx: &mut Context, bytes: &[u8]) {
        let epochs = &cx.disk.epochs;
        // Bytes from before the first epoch are those of the classic mode.
        let Some(label) = epochs.at(self.next).or(epochs.entries().first().copied()) else {
            return debug_assert!(false, "a master has no epoch");
        };
        self.sent_confirm_offset = cx.disk.confirm_offset;
        let confirm_offset = self.sent_confirm_offset as i64;
        let chunk =
            Chunk { offset: self.next as i64, label, confirm_offset, bytes: Bytes::copy_from_slice(bytes) };
        self.next += bytes.len() as u64;
        self.send(cx, &MasterMessage::Chunk(chunk));
    }

    fn send(&mut self, cx: &mut Context, message: &MasterMessage) {
        let bytes = message.encode();
        self.unwritten += bytes.len();
        self.sent_at = cx.now();
        cx.hub.outbox.io(Io::Send { conn: self.conn, bytes });
    }
}
