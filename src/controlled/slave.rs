//! Following one master for one term.
//!
//! | Stage | It ends when |
//! |---|---|
//! | `Connecting` | the connection is open, and the handshake is sent |
//! | `Greeting` | the master's handshake has come |
//! | `Aligning` | the log is settled, then cut to what the master shares, and then the master's epochs are saved |
//! | `Copying` | the connection ends |
//!
//! That order makes a crash at any point harmless, and nothing is acknowledged before it is through. Epochs come only
//! from handshakes, so a wrong label on a chunk does no harm; one that tells of a new epoch causes a new handshake.

use core::ops::Range;
use core::time::Duration;

use bytes::BytesMut;

use super::context::{Context, Purpose};
use super::stream::{Chunk, MasterMessage, SlaveMessage};
use super::{Action, EpochList, EpochStart, Event};
use crate::address::Address;
use crate::broker::RequestError;
use crate::frame::Frame;
use crate::ha::Interruption;
use crate::ha::follower::Append;
use crate::machine::{ConnId, Io, Time, earliest};
use crate::protocol::replication::{ExchangeHaInfo, ExchangeHaInfoHeader};
use crate::protocol::{BrokerId, Call, Reply};
use crate::transport::RequestId;

/// By then a master of Java's has heard of its epoch, since it polls every 5 s.
const TIME_TO_TAKE_OFFICE: Duration = Duration::from_secs(6);
/// The stream has no word for bytes that are deleted. So many connections in a row that bring none are taken for that.
const MAX_FRUITLESS: u32 = 3;

#[derive(Debug)]
pub(super) struct Slave {
    id: BrokerId,
    pub master: Address,
    epoch: i32,
    link: Link,
    /// When the master first greeted without the present epoch.
    unrecorded_since: Option<Time>,
    /// How many connections in a row have ended without any of the bytes that they owed.
    fruitless: u32,
}

#[derive(Debug)]
enum Link {
    Resting {
        until: Time,
    },
    /// The master is being asked for the address of its stream. It tells that only once it has taken its role.
    Asking(RequestId),
    Open(Connection),
}

#[derive(Debug)]
struct Connection {
    conn: ConnId,
    stage: Stage,
    input: BytesMut,
    unwritten: usize,
    /// When it is given up, unless something comes.
    deadline: Time,
}

#[derive(Debug)]
enum Stage {
    Connecting,
    Greeting,
    Aligning { epochs: EpochList, master_end: u64 },
    Copying(Progress),
}

#[derive(Debug)]
struct Progress {
    /// What has been handed out on this connection. There is nothing while an empty log waits for its first chunk.
    received: Option<Range<u64>>,
    master_end: u64,
    master_confirmed: u64,
    /// The latest acknowledgement, and when to repeat it.
    acked: Option<(u64, Time)>,
}

impl Slave {
    pub fn new(id: BrokerId, master: Address, epoch: i32, now: Time) -> Self {
        Self { id, master, epoch, link: Link::Resting { until: now }, unrecorded_since: None, fruitless: 0 }
    }

    pub fn is_copying(&self) -> bool {
        matches!(self.link, Link::Open(Connection { stage: Stage::Copying(_), .. }))
    }

    /// Does what is due. Gives the wake.
    pub fn advance(&mut self, cx: &mut Context) -> Option<Time> {
        if matches!(self.link, Link::Resting { until } if until <= cx.now()) {
            let header = ExchangeHaInfoHeader::default();
            match cx.request(&self.master, Call::<ExchangeHaInfo>::new(&header), Purpose::FindStream) {
                Ok(request) => self.link = Link::Asking(request),
                Err(refused) => self.interrupt(cx, lost(refused)),
            }
        }
        if matches!(&self.link, Link::Open(open) if open.deadline <= cx.now()) {
            self.interrupt(cx, Interruption::Silent);
        }
        self.align(cx);
        match &mut self.link {
            Link::Resting { until } => Some(*until),
            Link::Asking(_) => None,
            Link::Open(open) => earliest([open.acknowledge(cx), Some(open.deadline)]),
        }
    }

    pub fn on_stream_found(&mut self, cx: &mut Context, id: RequestId, outcome: Result<Frame, RequestError>) {
        if !matches!(self.link, Link::Asking(request) if request == id) {
            return;
        }
        let address = outcome.and_then(|reply| {
            let header = Reply::<ExchangeHaInfo>::read(&reply)?.header;
            Ok(header.master_ha_address.and_then(|address| address.parse().ok()))
        });
        match address {
            Ok(Some(to)) => {
                let conn = cx.stream_ids.issue();
                cx.hub.outbox.io(Io::Connect { conn, to });
                let deadline = cx.now() + cx.config.timeout;
                let input = BytesMut::new();
                self.link =
                    Link::Open(Connection { conn, stage: Stage::Connecting, input, unwritten: 0, deadline });
            }
            Ok(None) => self.interrupt(cx, lost("the master has not taken its role yet")),
            Err(error) => self.interrupt(cx, lost(error)),
        }
    }

    /// This crate's master tells of changed tables on the connections where it has been asked for its stream.
    pub fn on_pool_connected(&self, cx: &mut Context, peer: &Address) {
        if *peer == self.master {
            _ = cx.request(peer, Call::<ExchangeHaInfo>::new(&Default::default()), Purpose::Ignored);
        }
    }

    pub fn handle_connected(&mut self, cx: &mut Context, conn: ConnId) {
        let id = self.id;
        if let Some(open) = self.connection(conn)
            && matches!(open.stage, Stage::Connecting)
        {
            open.stage = Stage::Greeting;
            open.deadline = cx.now() + cx.config.silence_limit;
            let is_learner = cx.config.learner;
            open.send(
                cx,
                SlaveMessage::Handshake { id, is_learner, from_last_file: cx.config.from_last_file },
            );
        }
    }

    pub fn handle_bytes(&mut self, cx: &mut Context, conn: ConnId, bytes: &[u8]) {
        let Some(open) = self.connection(conn) else { return };
        open.input.extend_from_slice(bytes);
        while let Some(open) = self.connection(conn) {
            let result = match MasterMessage::decode(&mut open.input) {
                Ok(None) => return,
                Ok(Some(MasterMessage::Chunk(chunk))) => open.on_chunk(cx, chunk),
                Ok(Some(MasterMessage::Handshake { log_end, epochs })) => {
                    self.on_handshake(cx, epochs, log_end)
                }
                Err(why) => Err(why),
            };
            if let Err(why) = result {
                self.interrupt(cx, why);
            }
        }
    }

    pub fn handle_written(&mut self, conn: ConnId, count: usize) {
        if let Some(open) = self.connection(conn) {
            open.unwritten = open.unwritten.saturating_sub(count);
        }
    }

    pub fn handle_closed(&mut self, cx: &mut Context, conn: ConnId, cause: &str) {
        if self.connection(conn).is_some() {
            cx.hub.outbox.forget_sends(conn);
            self.rest(cx, lost(cause));
        }
    }

    pub fn wants_read(&self, cx: &Context, conn: ConnId) -> bool {
        match &self.link {
            Link::Open(Connection { conn: own, stage: Stage::Copying(progress), .. }) if *own == conn => {
                let unstored =
                    progress.received.as_ref().map_or(0, |it| it.end - progress.stored(cx).max(it.start));
                unstored < cx.config.max_unstored as u64
            }
            _ => true,
        }
    }

    pub fn close(&mut self, cx: &mut Context, rest: Duration) {
        self.hang_up(cx);
        self.link = Link::Resting { until: cx.now() + rest };
    }

    fn interrupt(&mut self, cx: &mut Context, why: Interruption) {
        self.hang_up(cx);
        self.rest(cx, why);
    }

    fn hang_up(&self, cx: &mut Context) {
        if let Link::Open(open) = &self.link {
            cx.hub.outbox.io(Io::Close { conn: open.conn });
        }
    }

    /// The connection, if there was one, is closed.
    fn rest(&mut self, cx: &mut Context, mut why: Interruption) {
        if let Link::Open(Connection { stage: Stage::Copying(progress), .. }) = &self.link {
            let offset = cx.disk.log.end;
            let is_fruitless =
                offset < progress.master_end && progress.received.as_ref().is_none_or(Range::is_empty);
            self.fruitless = if is_fruitless { self.fruitless.saturating_add(1) } else { 0 };
            if self.fruitless >= MAX_FRUITLESS {
                why = Interruption::Unsent { offset };
            }
        }
        let is_hopeless = matches!(why, Interruption::Unsent { .. });
        let rest = if is_hopeless { cx.config.silence_limit } else { cx.config.retry_wait };
        self.link = Link::Resting { until: cx.now() + rest };
        cx.note(Event::Interrupted(why));
    }

    fn connection(&mut self, conn: ConnId) -> Option<&mut Connection> {
        match &mut self.link {
            Link::Open(open) if open.conn == conn => Some(open),
            _ => None,
        }
    }

    fn on_handshake(
        &mut self,
        cx: &Context,
        mut epochs: EpochList,
        master_end: u64,
    ) -> Result<(), Interruption> {
        let Link::Open(open @ Connection { stage: Stage::Greeting, .. }) = &mut self.link else {
            return Err(Interruption::Impossible {
                what: "the end of its log, in a second handshake",
                value: master_end as i64,
            });
        };
        let Some(last) = epochs.last() else { return Err(lost("the master has no epoch yet")) };
        // Java records no epoch that follows an empty one, and so writes under the number of an earlier master. Others may
        // hold that master's bytes there, so all of it counts as the present epoch, unless the master is only slow.
        if last.epoch < self.epoch {
            let present = EpochStart { epoch: self.epoch, offset: last.offset };
            let is_known = master_end == last.offset || cx.disk.epochs.last() == Some(present);
            // The whole set has what is confirmed, so then that epoch was not empty.
            let may_be_slow = cx.disk.confirm_offset > last.offset
                || cx.now() < *self.unrecorded_since.get_or_insert(cx.now()) + TIME_TO_TAKE_OFFICE;
            if !is_known && may_be_slow {
                return Err(lost("the master has not recorded its epoch yet"));
            }
            epochs.begin(present);
        }
        open.stage = Stage::Aligning { epochs, master_end };
        open.deadline = cx.now() + cx.config.silence_limit;
        Ok(())
    }

    fn align(&mut self, cx: &mut Context) {
        let Link::Open(open) = &mut self.link else { return };
        let Stage::Aligning { epochs, master_end } = &open.stage else { return };
        let master_end = *master_end;
        if !cx.has_settled_log() {
            return;
        }
        let disk = &cx.disk;
        let is_adopted = disk.epochs.entries().is_empty() && cx.config.adopt_log;
        let shared = if disk.log.is_empty() || is_adopted {
            Some(master_end)
        } else {
            disk.epochs.common_end(disk.log.end, epochs, master_end)
        };
        let Some(shared) = shared else {
            let master_epochs = epochs.clone();
            self.close(cx, cx.config.silence_limit);
            return cx.note(Event::Diverged { master_epochs });
        };
        if !cx.has_nothing_from(shared) || !cx.has_epochs(epochs) {
            return;
        }
        let log = &cx.disk.log;
        let received = (!log.is_empty()).then_some(log.end..log.end);
        open.stage = Stage::Copying(Progress { received, master_end, master_confirmed: 0, acked: None });
        open.deadline = cx.now() + cx.config.silence_limit;
        cx.note(Event::Copying { master_end });
    }
}

impl Connection {
    fn send(&mut self, cx: &mut Context, message: SlaveMessage) {
        let bytes = message.encode();
        self.unwritten += bytes.len();
        cx.hub.outbox.io(Io::Send { conn: self.conn, bytes });
    }

    /// Reports what is stored, at once if it is more. Gives the wake.
    fn acknowledge(&mut self, cx: &mut Context) -> Option<Time> {
        let Stage::Copying(progress) = &mut self.stage else { return None };
        let log_end = progress.stored(cx);
        cx.disk.confirm(progress.master_confirmed.min(log_end));
        if self.unwritten > 0 {
            return None;
        }
        if let Some((acked, repeat_at)) = progress.acked
            && acked >= log_end
            && repeat_at > cx.now()
        {
            return Some(repeat_at);
        }
        progress.acked = Some((log_end, cx.now() + cx.config.stream_heartbeat_interval));
        self.send(cx, SlaveMessage::Ack { log_end });
        None
    }

    fn on_chunk(&mut self, cx: &mut Context, chunk: Chunk) -> Result<(), Interruption> {
        let misplaced = Interruption::Impossible { what: "the offset of a chunk", value: chunk.offset };
        let Stage::Copying(progress) = &mut self.stage else { return Err(misplaced) };
        if cx.disk.epochs.last().is_some_and(|last| chunk.label.epoch >= last.epoch && chunk.label != last) {
            return Err(lost("the master has begun a new epoch"));
        }
        progress.master_confirmed = chunk.confirm_offset.max(0) as u64;
        // A master of Java's that has deleted the next bytes sends heartbeats for ever. Those are no sign of life.
        let is_owed_bytes = progress.received.as_ref().is_some_and(|it| it.end < progress.master_end);
        if !chunk.bytes.is_empty() || !is_owed_bytes {
            self.deadline = cx.now() + cx.config.silence_limit;
        }
        if chunk.bytes.is_empty() {
            return Ok(());
        }

        let Ok(offset) = u64::try_from(chunk.offset) else { return Err(misplaced) };
        let received = progress.received.get_or_insert(offset..offset);
        if offset != received.end {
            return Err(misplaced);
        }
        received.end += chunk.bytes.len() as u64;
        cx.disk.is_settled = false;
        cx.hub.outbox.act(Action::Append(Append { offset, bytes: chunk.bytes }));
        Ok(())
    }
}

impl Progress {
    /// Up to where the log is known to be the master's, or 0 if it is empty.
    fn stored(&self, cx: &Context) -> u64 {
        match &self.received {
            Some(received) if !cx.disk.log.is_empty() => cx.disk.log.end.min(received.end),
            _ => 0,
        }
    }
}

fn lost(cause: impl core::fmt::Display) -> Interruption {
    Interruption::Lost(alloc::format!("{cause}").into())
}
