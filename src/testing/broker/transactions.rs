//! Half messages: keeping, checking and ending them.
//!
//! They stay in their topic after they have ended, and only the storage's `halves` says which are open. So as in Apache's
//! broker, each commit delivers the message again. Each check ends the half message and opens a copy.

use alloc::string::ToString;
use alloc::vec::Vec;
use core::time::Duration;

use super::MemoryBroker;
use super::dispatch::{Outcome, Served, success};
use super::groups::NOTIFY_TIMEOUT;
use super::log::{Placed, divert, undivert};
use crate::basics::UnixMillis;
use crate::frame::Frame;
use crate::message::{Records, StoredMessage, Transaction};
use crate::protocol::Call;
use crate::protocol::transaction::{self, CheckTransaction, CheckTransactionHeader, EndTransactionHeader};
use crate::testing::Rejection;

pub(super) const HALF_TOPIC: &str = "RMQ_SYS_TRANS_HALF_TOPIC";
const CHECK_TIMES: &str = "TRANSACTION_CHECK_TIMES";

impl MemoryBroker {
    pub(super) fn store_half(&mut self, mut record: StoredMessage<'_>) -> Result<Placed, Rejection> {
        if let Some(id) = record.properties.unique_id().map(ToString::to_string) {
            record.properties.set("__transactionId__", &id)?;
        }
        record.sys_flags = record.sys_flags.with_transaction(None);
        divert(&mut record, HALF_TOPIC, 0)?;
        self.open_half(record, self.config.transaction_timeout)
    }

    pub(super) fn end_transaction(&mut self, request: &Frame) -> Outcome {
        let header: EndTransactionHeader<'_> = request.header()?;
        if !header.outcome.is_decided() {
            // Apache's broker does not answer this either.
            return Ok(Served::PassedOn);
        }
        let half =
            self.half_at(header.queue_offset).filter(|it| it.commit_log_offset == header.commit_log_offset);
        let mut record =
            half.ok_or_else(|| Rejection::system("there is no half message at these offsets"))?;
        if record.properties.producer_group() != Some(&header.producer_group) {
            return Err(Rejection::system("the half message is of another producer group"));
        }
        if header.outcome == transaction::Outcome::COMMIT {
            self.check_room()?;
            undivert(&mut record).ok_or_else(|| Rejection::system("the half message has no real topic"))?;
            for key in ["TRAN_MSG", "REAL_TOPIC", "REAL_QID"] {
                record.properties.remove(key);
            }
            record.sys_flags = record.sys_flags.with_transaction(Some(Transaction::Committed));
            record.prepared_offset = header.commit_log_offset;
            self.store_or_delay(record)?;
        }
        self.storage.halves.remove(header.queue_offset);
        success(request, &(), &())
    }

    pub(super) fn check_halves(&mut self) {
        while let Some(offset) = self.storage.halves.pop_due(self.wall()) {
            // It is missing only if a test has trimmed the topic.
            if let Some(half) = self.half_at(offset) {
                // A check that cannot be sent is like one that is lost.
                _ = self.check_half(half);
            }
        }
    }

    /// A check counts even if no producer is there to get it. After the last, the message is dropped.
    fn check_half(&mut self, mut half: StoredMessage<'static>) -> Result<(), Rejection> {
        let checks: u32 = half.properties.get(CHECK_TIMES).and_then(|count| count.parse().ok()).unwrap_or(0);
        if checks >= self.config.max_checks {
            return Ok(());
        }
        half.properties.set(CHECK_TIMES, &(checks + 1).to_string())?;
        let offset = self.open_half(half, self.config.check_interval)?.queue_offset;
        let Some(mut copy) = self.half_at(offset) else { return Ok(()) };
        undivert(&mut copy);

        let now = self.now();
        let group = copy.properties.producer_group().unwrap_or_default();
        let producers = Vec::from_iter(self.session.producers.in_group(now, group));
        let Some(&conn) = producers.get(self.take_turn(producers.len() as i32) as usize) else {
            return Ok(());
        };
        let mut header = CheckTransactionHeader::new(copy.queue_offset, copy.commit_log_offset);
        header.topic = Some(HALF_TOPIC.into());
        header.unique_id = copy.properties.unique_id().map(Into::into);
        header.transaction_id = header.unique_id.clone();
        header.offset_id = Some(copy.offset_id().to_string().into());
        header.rpc.broker_name = Some(self.identity().broker_name.to_string().into());
        let body = Records::new([&copy])?;
        self.inner.pool_mut().oneway(
            now,
            conn,
            Call::<CheckTransaction>::with_body(&header, &body),
            NOTIFY_TIMEOUT,
        )?;
        Ok(())
    }

    fn open_half(&mut self, record: StoredMessage<'_>, check_in: Duration) -> Result<Placed, Rejection> {
        let placed = self.store(record)?;
        let millis = i64::try_from(check_in.as_millis()).unwrap_or(i64::MAX).max(1);
        self.storage.halves.insert(UnixMillis(self.wall().0.saturating_add(millis)), placed.queue_offset);
        Ok(placed)
    }

    fn half_at(&self, offset: i64) -> Option<StoredMessage<'static>> {
        Some(self.storage.queue(HALF_TOPIC, 0).get(offset)?.parse()?.into_owned())
    }
}
