//! Deciding transactions.
//!
//! A transaction starts with a send whose flags say "prepared". The broker hides that half message until the
//! producer ends the transaction, and asks the producer's group if that takes long.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::transaction::{EndTransaction, EndTransactionHeader, Outcome};
//!
//! let mut header = EndTransactionHeader::new("producers", "7F00000100011E6F5C3B00000000", Outcome::COMMIT);
//! // Both are from the reply to the send.
//! header.queue_offset = 7;
//! header.commit_log_offset = 1024;
//! let frame = Call::<EndTransaction>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("commitOrRollback").as_deref(), Some("8"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;

named! {
    /// How a transaction ends. The values are those of a message's [transaction bits](crate::message::SysFlags).
    #[doc(alias = "LocalTransactionState")]
    Outcome(i32) {
        /// The producer cannot say yet, so the broker will ask again.
        UNDECIDED = 0,
        /// The message is to be delivered.
        COMMIT = 8,
        /// The message is to be dropped.
        ROLLBACK = 12,
    }
}

wire_integers!(Outcome: i32);

impl Outcome {
    /// Whether this is a commit or a rollback.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::COMMIT | Self::ROLLBACK)
    }

    fn is_known(self) -> bool {
        self == Self::UNDECIDED || self.is_decided()
    }
}

requests! {
    /// Commits or rolls back a half message. Producers send it oneway.
    EndTransaction = END_TRANSACTION: (EndTransactionHeader<'a>, ()) -> ((), ());
    /// A broker asks a producer about the half message in the body. It is oneway: [`EndTransaction`] answers it.
    CheckTransaction = CHECK_TRANSACTION_STATE: (CheckTransactionHeader<'a>, Records) -> ((), ());
    /// Makes a broker ask again about a half message that it has given up on.
    ResumeTransactionCheck = RESUME_CHECK_HALF_MESSAGE: (ResumeTransactionCheckHeader<'a>, ()) -> ((), ());
}

headers! {
    /// The fields of [`EndTransaction`].
    #[doc(alias = "EndTransactionRequestHeader")]
    EndTransactionHeader<'a>: Rpc, new(producer_group: Str<'a>, unique_id: Str<'a>, outcome: Outcome) {
        /// The message's real topic.
        topic: Option<Str<'a>> = "topic";
        /// The group that sent the half message. The broker compares it with the property `PGROUP`.
        producer_group: Str<'a> = "producerGroup";
        /// The half message's position in its queue, as the reply to the send gave it.
        queue_offset: i64 = "tranStateTableOffset";
        /// Its position in the commit log, which is part of its offset id.
        commit_log_offset: i64 = "commitLogOffset";
        /// Whether the message is to be delivered or dropped, or is still undecided.
        outcome: Outcome = "commitOrRollback" valid(Outcome::is_known, "0, 8 or 12");
        /// Whether this answers a [`CheckTransaction`].
        answers_check: bool = "fromTransactionCheck" or(false);
        /// The message's unique id.
        unique_id: Str<'a> = "msgId";
        /// The id from the reply to the send, or from the check that this answers.
        transaction_id: Option<Str<'a>> = "transactionId";
    }

    /// The fields of [`CheckTransaction`].
    #[doc(alias = "CheckTransactionStateRequestHeader")]
    CheckTransactionHeader<'a>: Rpc, new(queue_offset: i64, commit_log_offset: i64) {
        /// The message's real topic.
        topic: Option<Str<'a>> = "topic";
        /// The half message's position in its queue.
        queue_offset: i64 = "tranStateTableOffset";
        /// Its position in the commit log.
        commit_log_offset: i64 = "commitLogOffset";
        /// Its unique id.
        unique_id: Option<Str<'a>> = "msgId";
        /// The id that the answer is to repeat. Apache's broker gives the message's unique id.
        transaction_id: Option<Str<'a>> = "transactionId";
        /// Its offset id.
        offset_id: Option<Str<'a>> = "offsetMsgId";
    }

    /// The fields of [`ResumeTransactionCheck`].
    #[doc(alias = "ResumeCheckHalfMessageRequestHeader")]
    ResumeTransactionCheckHeader<'a>, new(offset_id: Str<'a>) {
        /// The topic, for checking access.
        topic: Option<Str<'a>> = "topic";
        /// The half message's offset id.
        offset_id: Option<Str<'a>> = "msgId";
    }

    /// A verdict on a half message. No release sends it, since [`CheckTransaction`] is oneway.
    #[doc(alias = "CheckTransactionStateResponseHeader")]
    CheckTransactionReplyHeader<'a>, new(producer_group: Str<'a>, outcome: Outcome) {
        /// The group that sent the half message.
        producer_group: Str<'a> = "producerGroup";
        /// The half message's position in its queue.
        queue_offset: i64 = "tranStateTableOffset";
        /// Its position in the commit log.
        commit_log_offset: i64 = "commitLogOffset";
        /// Whether the message is to be delivered or dropped.
        outcome: Outcome = "commitOrRollback" start(Outcome::ROLLBACK) valid(Outcome::is_decided, "8 or 12");
    }
}
