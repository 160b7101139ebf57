//! Pulling: one long poll at a time, which can also carry the commit.

use core::time::Duration;

use super::state::{Cursor, Queue};
use super::unpack::Unpacker;
use crate::client::{RequestError, Target};
use crate::code::ResponseCode;
use crate::consumer::context::{Context, Job, Membership, Outcome, Slot, millis};
use crate::consumer::event::Task;
use crate::machine::Time;
use crate::protocol::pull::{Pull, PullFlags, PullHeader, PullReplyHeader};
use crate::protocol::{BrokerId, Call, Reply};

/// How much longer than it may be held a fetch takes to time out. Brokers look at held requests only every 5 s.
pub(super) const HOLD_MARGIN: Duration = Duration::from_secs(15);

/// The least time between two fetches that find nothing, in case a broker does not hold them.
pub(super) const EMPTY_INTERVAL: Duration = Duration::from_millis(100);

const FLOW_CONTROL_DELAY: Duration = Duration::from_millis(20);

impl Queue {
    pub(super) fn pull(&mut self, cx: &mut Context, membership: &Membership, offset: i64) {
        let brokers = cx.client.brokers();
        if self.pull_from != BrokerId::MASTER && brokers.member(&self.broker, self.pull_from).is_none() {
            self.pull_from = BrokerId::MASTER;
        }
        let goes_to_master = self.pull_from == BrokerId::MASTER && brokers.master(&self.broker).is_some();
        let carries_commit = goes_to_master && !membership.group.is_broadcast() && self.may_carry(offset);
        if carries_commit {
            self.offer(offset);
        }

        let mut header =
            PullHeader::new(&membership.wire_name, &self.name().topic, self.name().queue_id, offset);
        header.max_messages = cx.config.batch_len.into();
        header.suspend_millis = millis(cx.config.hold_time);
        // With its own filter a pull does not depend on what another member has last told the broker.
        header.flags = PullFlags::SUSPEND | PullFlags::SUBSCRIPTION;
        header.expression = Some((&self.filter.expression).into());
        header.expression_type = Some((&self.filter.expression_type).into());
        header.subscription_version = Some(self.filter.version);
        if carries_commit {
            header.flags = header.flags | PullFlags::COMMIT_OFFSET;
            header.commit_offset = offset;
        }
        let to = match self.pull_from {
            BrokerId::MASTER => self.reader(),
            slave => Target::Member(&self.broker, slave),
        };
        let timeout = cx.config.hold_time.saturating_add(HOLD_MARGIN);
        let id = cx.request(to, Call::<Pull>::new(&header), Some(timeout), self.purpose(Job::Pull));
        self.fetch = Slot::Open { id, sent_at: cx.now() };
    }

    pub(super) fn on_pulled(&mut self, cx: &mut Context, membership: &mut Membership, outcome: Outcome) {
        let sent_at = self.fetch.close();
        let Cursor::At(asked) = self.cursor else {
            return debug_assert!(false, "a pull has outlived its cursor");
        };
        let frame = match outcome {
            Ok(frame) => frame,
            Err(error) => return self.on_pull_failed(cx, membership, error),
        };
        let Reply { code, header, .. } = match Reply::<Pull>::read(&frame) {
            Ok(reply) => reply,
            Err(error) => return self.on_pull_failed(cx, membership, error.into()),
        };
        match code {
            ResponseCode::PULL_OFFSET_MOVED => self.on_offset_moved(cx, asked, &header),
            ResponseCode::SUCCESS => {
                let unpacker = Unpacker::new(&self.filter, asked..header.next_offset, header.offset_delta);
                self.cursor = Cursor::At(unpacker.unpack(&frame.body_bytes(), &mut self.messages, cx));
            }
            // What lies between has not matched the filter.
            _ => self.cursor = Cursor::At(header.next_offset.max(asked)),
        }
        self.pull_from = header.suggested_broker;
        if let Cursor::At(next) = self.cursor {
            self.backlog = Some(header.max_offset.saturating_sub(next).try_into().unwrap_or(0));
            if next <= asked {
                self.rest_after_nothing(sent_at);
            }
        }
    }

    pub(super) fn rest_after_nothing(&mut self, sent_at: Time) {
        self.fetch = Slot::Free { not_before: sent_at + EMPTY_INTERVAL };
    }

    fn on_offset_moved(&mut self, cx: &mut Context, asked: i64, header: &PullReplyHeader) {
        // If the next messages have merely been deleted, those that are here may be the last copies, and are kept.
        let has_expired = asked < header.min_offset && header.next_offset == header.min_offset;
        if !has_expired {
            self.restart(cx, self.cursor);
        }
        self.arrive(cx, header.next_offset);
    }

    fn on_pull_failed(&mut self, cx: &mut Context, membership: &mut Membership, error: RequestError) {
        use ResponseCode as Code;
        self.pull_from = BrokerId::MASTER;
        // The broker may have restarted, and lost the last seconds' commits.
        self.commit.offered = None;
        self.commit.is_confirmed = false;
        let code = match &error {
            RequestError::Failed(error) => error.code(),
            _ => None,
        };
        if code == Some(Code::FLOW_CONTROL) {
            self.fetch = Slot::Free { not_before: cx.now() + FLOW_CONTROL_DELAY };
            return;
        }
        if let Some(
            Code::SUBSCRIPTION_NOT_EXIST
            | Code::SUBSCRIPTION_NOT_LATEST
            | Code::FILTER_DATA_NOT_EXIST
            | Code::FILTER_DATA_NOT_LATEST,
        ) = code
        {
            membership.remind_brokers(cx);
        }
        self.fetch = Slot::Free { not_before: cx.now() + cx.config.error_delay };
        self.report(cx, membership, Task::Fetch, error);
    }
}
