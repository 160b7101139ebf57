//! What comes out of a consumer.

use alloc::collections::BTreeMap;

use super::delivery::Token;
use super::error::{DecodeError, TaskError};
use crate::basics::Text;
use crate::client;
use crate::discovery::Fetch;
use crate::protocol::MessageQueue;

/// Work other than on sockets that a [`Consumer`](super::Consumer) needs done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// As [`client::Action::Fetch`]. Answer through [`Consumer::client_mut`](super::Consumer::client_mut).
    Fetch(Fetch),
    /// Keep a broadcast group's offsets in place of the last, and then call
    /// [`Consumer::handle_saved`](super::Consumer::handle_saved). To keep nothing, call that at once.
    #[non_exhaustive]
    SaveOffsets {
        /// The name that it was joined under.
        group: Text,
        /// For each queue, the next message to deliver. Give them to [`Group::broadcast`](super::Group::broadcast).
        offsets: BTreeMap<MessageQueue, i64>,
    },
}

/// What a [`Consumer`](super::Consumer) reports. A `group` has the name that it was joined under, and a `queue` the
/// names that brokers know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// There is something to [take](super::Consumer::take). This comes again only after a take has found nothing.
    #[non_exhaustive]
    Ready {
        /// Whose messages have come.
        group: Text,
    },
    /// A queue is now this member's. It can be sought before anything is delivered.
    #[non_exhaustive]
    Assigned {
        /// In whose name it is read.
        group: Text,
        /// For popping, the id -1 stands for all of a broker's queues.
        queue: MessageQueue,
    },
    /// A queue has been given up, and its tokens are stale.
    #[non_exhaustive]
    Revoked {
        /// In whose name it was read.
        group: Text,
        /// As it was assigned.
        queue: MessageQueue,
        /// Whether its last commit was confirmed, or none was needed. If not, finished messages may come again.
        is_committed: bool,
    },
    /// An ordered queue's lock has run out or is another's, so its tokens are stale. It goes on from the committed
    /// offset, once it has the lock again and the delivery in hand has been settled or is past its deadline.
    #[non_exhaustive]
    LockLost {
        /// In whose name it was held.
        group: Text,
        /// As it was assigned.
        queue: MessageQueue,
    },
    /// A queue goes on elsewhere: it has been reset or sought, or the messages that were next have been deleted.
    #[non_exhaustive]
    Moved {
        /// Whose position it is.
        group: Text,
        /// As it was assigned.
        queue: MessageQueue,
        /// The next message to fetch.
        offset: i64,
    },
    /// A delivery was not settled by its deadline, and is retried.
    #[non_exhaustive]
    Expired {
        /// It is stale now.
        token: Token,
    },
    /// A message cannot be delivered. The group's [policy](super::OnUndecodable) settles it.
    #[non_exhaustive]
    Undecodable {
        /// Who has fetched it.
        group: Text,
        /// As it was assigned.
        queue: MessageQueue,
        /// Its place there. If its record does not parse, the lowest that it can have.
        offset: i64,
        /// What is wrong with it.
        error: DecodeError,
    },
    /// A broker has stored a message in the group's dead-letter topic.
    #[non_exhaustive]
    DeadLettered {
        /// Who has given up on it.
        group: Text,
        /// Where its last delivery came from.
        queue: MessageQueue,
        /// Its place there.
        offset: i64,
    },
    /// A broadcast group has given up on a message. Such a group has no dead-letter topic.
    #[non_exhaustive]
    Dropped {
        /// Who has given up on it.
        group: Text,
        /// Where it is stored.
        queue: MessageQueue,
        /// Its place there.
        offset: i64,
    },
    /// Some work has failed. It is tried again, or the message comes again; nothing is lost.
    #[non_exhaustive]
    Failed {
        /// Whom it was for.
        group: Text,
        /// The queue, unless it was for more than one.
        queue: Option<MessageQueue>,
        /// What was being done.
        task: Task,
        /// The broker's refusal, or another cause.
        error: TaskError,
    },
    /// A group has been left, and can be joined again.
    #[non_exhaustive]
    Left {
        /// The name that it was joined under.
        group: Text,
    },
    /// News from the client, such as the outcome of the caller's own send or request, or a topic that has no route.
    Client(client::Event),
    /// The shutdown is complete. Poll until idle, and drop the consumer.
    Stopped,
}

/// A kind of work that a consumer does by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Finding out which queues are this member's.
    Rebalance,
    /// Finding out where to start in a queue.
    FindOffset,
    /// Pulling or popping.
    Fetch,
    /// Storing an offset, at a broker or with the caller.
    Commit,
    /// Taking, renewing or releasing a queue's lock.
    Lock,
    /// Giving a broker a failed message, for a retry or as a dead letter.
    SendBack,
    /// Acknowledging popped messages.
    Acknowledge,
    /// Changing how long a popped message is hidden.
    ChangeInvisibleTime,
}
