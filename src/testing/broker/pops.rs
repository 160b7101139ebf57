//! Serving pops.
//!
//! A pop reads the topic and the group's retry topic for it. It takes from each queue at most once, moves the group's
//! offset past all that it has looked at, and leaves a loan for each message that it hands out.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::backlogs::{Backlog, read_queues};
use super::dispatch::{Attempt, Outcome, Served};
use super::groups::parse_expression;
use super::holds::{ALL_QUEUES, Wait};
use super::topics::{RETRY_PREFIX, no_such_queue};
use super::{MemoryBroker, millis};
use crate::basics::{Text, UnixMillis};
use crate::code::ResponseCode;
use crate::frame::{Envelope, Frame};
use crate::protocol::pop::*;
use crate::testing::Rejection;
use crate::testing::storage::{Entry, Filter, GroupQueue, Loan, LoanKey};

const MAX_MESSAGES: i32 = 32;
/// From so many bytes a pop goes to no further queue, so that its reply fits a frame.
const FULL_LEN: usize = 1 << 20;
/// By how many milliseconds a pop may come after the end of its own wait.
const MAX_LATENESS: i64 = 500;
const REVIVE_QUEUES: i32 = 8;
/// One pop in so many starts with the retry topic.
const RETRY_FIRST_EVERY: i32 = 5;

/// One pop, and what it has taken so far.
struct Popping<'a> {
    header: &'a PopHeader<'a>,
    filter: Filter<'a>,
    popped_at: UnixMillis,
    revive_queue_id: i32,
    start_offsets: BTreeMap<PoppedQueue, i64>,
    offsets: BTreeMap<PoppedQueue, Vec<i64>>,
    count: i32,
    records: Vec<u8>,
}

impl Popping<'_> {
    fn is_full(&self) -> bool {
        self.count >= self.header.max_messages || self.records.len() >= FULL_LEN
    }
}

/// The queues of one topic that a pop reads.
struct Source {
    topic: Text,
    retry: Retry,
    /// Or [`ALL_QUEUES`].
    queue_id: i32,
}

impl MemoryBroker {
    pub(super) fn pop(&mut self, request: &Frame, attempt: Attempt) -> Outcome {
        let header: PopHeader<'_> = request.header()?;
        let wall = self.wall();
        let born_at = if header.born_at.0 == 0 { wall } else { header.born_at };
        let wait_millis = born_at.0.saturating_add(header.poll_millis).saturating_sub(wall.0);
        if attempt == Attempt::First && wait_millis < -MAX_LATENESS {
            return Err(Rejection::new(ResponseCode::POLLING_TIMEOUT, "the pop has come too late"));
        }
        self.check_pop(&header)?;
        let subscription = parse_expression(header.expression_type.as_deref(), header.expression.as_deref())?;

        let retry_topic = format!("{RETRY_PREFIX}{}_{}", header.group, header.topic);
        let mut sources = [
            Source {
                topic: (*header.topic).into(),
                retry: Retry::NONE,
                queue_id: header.queue_id.max(ALL_QUEUES),
            },
            Source { topic: retry_topic.into(), retry: Retry::V1, queue_id: ALL_QUEUES },
        ];
        // The two counts have no common factor, so one turn serves for both.
        let turn = self.take_turn(REVIVE_QUEUES * RETRY_FIRST_EVERY);
        if turn % RETRY_FIRST_EVERY == 0 {
            sources.reverse();
        }
        let mut popping = Popping {
            header: &header,
            filter: Filter::of(&subscription),
            popped_at: wall,
            revive_queue_id: turn % REVIVE_QUEUES,
            start_offsets: BTreeMap::new(),
            offsets: BTreeMap::new(),
            count: 0,
            records: Vec::new(),
        };
        for source in &sources {
            self.start_popping(&header, &source.topic)?;
        }
        let mut remaining = 0;
        for source in &sources {
            remaining += self.pop_source(&mut popping, source)?;
        }

        let reply = PopReplyHeader {
            popped_at: wall,
            invisible_millis: header.invisible_millis,
            revive_queue_id: popping.revive_queue_id,
            remaining,
            start_offsets: Some(StartOffsets::new(&popping.start_offsets)),
            message_offsets: Some(MessageOffsets::new(&popping.offsets)),
            order_counts: None,
        };
        if popping.count > 0 {
            let envelope = Envelope::reply(request, ResponseCode::SUCCESS).remark("FOUND");
            return Ok(Served::Reply(envelope.to_frame(&reply, &popping.records)?));
        }
        let mut wait =
            Wait { queues: vec![], period: millis(if header.poll_millis > 0 { wait_millis } else { 0 }) };
        for source in sources {
            wait.queues.push((source.topic, source.queue_id));
        }
        let has_no_room = attempt == Attempt::First && !wait.period.is_zero() && !self.may_hold(&wait);
        let code = if has_no_room { ResponseCode::POLLING_FULL } else { ResponseCode::POLLING_TIMEOUT };
        let empty = Envelope::reply(request, code).remark("NO_MESSAGE_IN_QUEUE").to_frame(&reply, &[])?;
        Ok(Served::Nothing { empty, wait })
    }

    fn check_pop(&mut self, header: &PopHeader<'_>) -> Result<(), Rejection> {
        if header.max_messages > MAX_MESSAGES {
            let remark = format!("a pop takes at most {MAX_MESSAGES} messages");
            return Err(Rejection::new(ResponseCode::INVALID_PARAMETER, remark));
        }
        if header.queue_id >= self.readable_topic(&header.topic)?.read_queues {
            return Err(no_such_queue(ResponseCode::INVALID_PARAMETER, &header.topic, header.queue_id));
        }
        if header.ordered {
            return Err(Rejection::system("this broker serves no ordered pops"));
        }
        self.check_entries(self.storage.loans.len())?;
        self.ensure_group(&header.group)
    }

    /// Gives a group an offset in every queue of a topic, unless it has popped that before.
    fn start_popping(&mut self, header: &PopHeader<'_>, topic: &str) -> Result<(), Rejection> {
        let queue_count = read_queues(&self.storage, topic);
        if queue_count <= 0 || self.session.backlogs.get(&header.group, topic).is_some() {
            return Ok(());
        }
        let is_from_oldest = header.init_mode == InitMode::OLDEST || topic.starts_with(RETRY_PREFIX);
        for queue_id in 0..queue_count {
            if self.storage.committed(&header.group, topic, queue_id).is_none() {
                let offsets = self.storage.offsets(topic, queue_id);
                let is_young = self.storage.is_young(topic, queue_id, self.config.recent_len);
                // Apache's "newest" is the last message, not the end.
                let offset =
                    if is_from_oldest || is_young { offsets.start } else { (offsets.end - 1).max(0) };
                self.commit(GroupQueue::new(&header.group, topic, queue_id), offset)?;
            }
        }
        self.session.backlogs.start(&self.storage, &header.group, topic);
        Ok(())
    }

    /// Gives how many messages the source has left.
    fn pop_source(&mut self, popping: &mut Popping<'_>, source: &Source) -> Result<i64, Rejection> {
        let group = &*popping.header.group;
        // Each round moves an offset forward, and the loop ends at a queue that has been taken from.
        while !popping.is_full()
            && let Some(backlog) = self.session.backlogs.get_mut(group, &source.topic)
            && let Some(queue_id) = next_queue(backlog, source)
            && !popping.offsets.contains_key(&PoppedQueue { retry: source.retry, queue_id })
        {
            backlog.set_popped(queue_id);
            self.pop_queue(popping, source, queue_id)?;
        }
        Ok(match self.session.backlogs.get(group, &source.topic) {
            Some(backlog) if source.queue_id == ALL_QUEUES => backlog.total(),
            Some(backlog) => backlog.of_queue(source.queue_id),
            None => 0,
        })
    }

    fn pop_queue(
        &mut self,
        popping: &mut Popping<'_>,
        source: &Source,
        queue_id: i32,
    ) -> Result<(), Rejection> {
        let header = popping.header;
        let key = GroupQueue::new(&header.group, &source.topic, queue_id);
        // The reset has committed its offset, so this pop starts there.
        self.session.resets.remove(&key);
        let queue = self.storage.queue(&source.topic, queue_id);
        let start_offset = self.storage.offsets.get(&key).copied().unwrap_or(0).max(queue.offsets().start);
        let read = queue.read(start_offset, header.max_messages - popping.count, popping.filter);
        let next_offset = read.next_offset;
        let entries = Vec::from_iter(read.entries.into_iter().cloned());

        let popped = PoppedQueue { retry: source.retry, queue_id };
        let due_at = UnixMillis(popping.popped_at.0.saturating_add(header.invisible_millis));
        for entry in entries {
            let loan = LoanKey {
                offset: entry.offsets.start,
                start_offset,
                popped_at: popping.popped_at,
                revive_queue_id: popping.revive_queue_id,
                queue: key.clone(),
            };
            if source.retry == Retry::NONE || self.write_retried(popping, &entry, &loan).is_none() {
                popping.records.extend_from_slice(&entry.bytes);
            }
            popping.start_offsets.insert(popped, start_offset);
            popping.offsets.entry(popped).or_default().push(loan.offset);
            popping.count += 1;
            self.storage.loans.insert(loan, Loan { due_at, counts_as_retry: true });
        }
        self.commit(key, next_offset)
    }

    /// Writes a record of the retry topic under its first topic, and so with its handle, unless that cannot be done.
    fn write_retried(&self, popping: &mut Popping<'_>, entry: &Entry, loan: &LoanKey) -> Option<()> {
        let handle = PopHandle::new(&HandleParts {
            start_offset: loan.start_offset,
            popped_at: loan.popped_at,
            invisible_millis: popping.header.invisible_millis,
            revive_queue_id: loan.revive_queue_id,
            retry: Retry::V1,
            broker_name: &self.identity().broker_name,
            queue_id: loan.queue.queue_id,
            offset: Some(loan.offset),
        });
        let mut record = entry.parse()?;
        record.properties.set("POP_CK", handle.ok()?.as_str()).ok()?;
        record.topic = (*popping.header.topic).into();
        record.encode(&mut popping.records).ok()
    }
}

fn next_queue(backlog: &Backlog, source: &Source) -> Option<i32> {
    match source.queue_id {
        ALL_QUEUES => backlog.next_queue(),
        queue_id => (backlog.of_queue(queue_id) > 0).then_some(queue_id),
    }
}
