//! The broker's part in sharing queues: locks for ordered consumers, and assigning queues itself.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::assignment::{LockQueues, LockQueuesBody};
//! use rocketmq_wire::protocol::{Call, MessageQueue, Received, Rpc};
//!
//! let mut wanted = LockQueuesBody::new("billing", "host@1");
//! wanted.queues.insert(MessageQueue::new("orders", "broker-a", 0));
//! let frame = Call::<LockQueues>::with_body(&Rpc::default(), &wanted).to_frame(&Format::default())?;
//! assert_eq!(Received::<LockQueues>::read(&frame)?.body()?, wanted);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::clients::MessageModel;
use super::prelude::*;

requests! {
    /// Takes or renews a client's locks on queues. A lock lapses after a minute.
    LockQueues = LOCK_BATCH_MQ: (Rpc<'a>, LockQueuesBody) -> ((), LockedQueues);
    /// Gives locks up.
    UnlockQueues = UNLOCK_BATCH_MQ: (Rpc<'a>, UnlockQueuesBody) -> ((), ());
    /// Asks a broker which queues a client should read, and how.
    GetAssignments = QUERY_ASSIGNMENT: ((), GetAssignmentsBody) -> ((), Assignments), read_only;
    /// Sets whether a group pulls or pops a topic.
    SetRequestMode = SET_MESSAGE_REQUEST_MODE: ((), RequestModeSetting) -> ((), ());
    /// Asks for all that [`SetRequestMode`] has set. Slaves copy it so.
    GetAllRequestModes = GET_ALL_MESSAGE_REQUEST_MODE: ((), ()) -> ((), RequestModes), read_only;
}

bodies! {
    /// The body of [`LockQueues`].
    #[doc(alias = "LockBatchRequestBody")]
    #[derive(Eq)]
    LockQueuesBody, new(group: Text, client_id: Text) {
        /// Who is to hold the locks. Asking again under the same id renews them.
        client_id: Text = "clientId";
        /// The consumer group within which the locks count. Other groups are not locked out.
        group: Text = "consumerGroup";
        /// The queues to lock.
        queues: BTreeSet<MessageQueue> = "mqSet";
        /// Whether the broker is to leave the other members of its group out of it.
        only_this_broker: bool = "onlyThisBroker";
    }

    /// The answer to [`LockQueues`].
    #[doc(alias = "LockBatchResponseBody")]
    #[derive(Eq)]
    LockedQueues {
        /// The queues that the client now holds.
        queues: BTreeSet<MessageQueue> = "lockOKMQSet";
    }

    /// The body of [`UnlockQueues`].
    #[doc(alias = "UnlockBatchRequestBody")]
    #[derive(Eq)]
    UnlockQueuesBody, new(group: Text, client_id: Text) {
        /// Who holds the locks. Those of another client stay.
        client_id: Text = "clientId";
        /// The consumer group within which they were taken.
        group: Text = "consumerGroup";
        /// The queues to unlock.
        queues: BTreeSet<MessageQueue> = "mqSet";
        /// Whether the broker is to leave the other members of its group out of it.
        only_this_broker: bool = "onlyThisBroker";
    }

    /// The body of [`GetAssignments`].
    #[doc(alias = "QueryAssignmentRequestBody")]
    #[derive(Eq)]
    GetAssignmentsBody, new(
        topic: Text, group: Text, client_id: Text, message_model: MessageModel, strategy: Text
    ) {
        /// The member whose share is wanted, by the id in its heartbeats.
        client_id: Text = "clientId";
        /// The consumer group among whose members the queues are shared.
        group: Text = "consumerGroup";
        /// How the group shares messages.
        message_model: MessageModel = "messageModel";
        /// The way to share queues, such as `AVG`.
        strategy: Text = "strategyName";
        /// The topic whose queues are shared.
        topic: Text = "topic";
    }

    /// The answer to [`GetAssignments`].
    #[doc(alias = "QueryAssignmentResponseBody")]
    #[derive(Eq)]
    Assignments {
        /// The client's share. Java's client keeps what it has if there is none.
        assignments: Option<Vec<Assignment>> = "messageQueueAssignments";
    }

    /// A queue to read.
    #[doc(alias = "MessageQueueAssignment")]
    #[derive(Eq)]
    Assignment, new(queue: MessageQueue, mode: RequestMode) {
        /// Notes that Apache's broker never sets.
        attachments: BTreeMap<Text, Text> = "attachments";
        /// The queue. For popping, the id -1 stands for all of that broker's.
        queue: Option<MessageQueue> = "messageQueue";
        /// How to read it.
        mode: RequestMode = "mode" or(RequestMode::Pull);
    }

    /// How one group reads one topic.
    #[doc(alias = "SetMessageRequestModeRequestBody")]
    #[derive(Eq)]
    RequestModeSetting, new(topic: Text, group: Text, mode: RequestMode) {
        /// The consumer group that the setting holds for.
        group: Text = "consumerGroup";
        /// By pull or by pop.
        mode: RequestMode = "mode" or(RequestMode::Pull);
        /// How many other consumers' queues each one pops too. 0 or less means all.
        shared_with: i32 = "popShareQueueNum";
        /// The topic that it holds for. A retry topic is refused.
        topic: Text = "topic";
    }

    /// All that [`SetRequestMode`] has set on a broker.
    #[doc(alias = "MessageRequestModeSerializeWrapper")]
    #[derive(Eq)]
    RequestModes {
        /// By topic, and then by group.
        settings: BTreeMap<Text, BTreeMap<Text, RequestModeSetting>> = "messageRequestModeMap";
    }
}

enums! {
    /// How a queue is read.
    #[doc(alias = "MessageRequestMode")]
    RequestMode {
        /// The consumer owns the queue and keeps its offset.
        Pull = "PULL",
        /// The broker lends single messages.
        Pop = "POP",
    }
}
