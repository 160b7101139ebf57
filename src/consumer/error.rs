//! Why a command, a task or a message of a consumer fails.

use alloc::boxed::Box;

use crate::basics::Text;
use crate::client::RequestError;
use crate::client::send::{NotSent, SendError};
use crate::compress::CompressError;
use crate::machine::{ConfigError, Refused};
use crate::message::{InnerBatchError, RecordError, TooLong};
use crate::protocol::pop::PopTextError;
use crate::protocol::{MessageQueue, ReadError};
use crate::route::AllocateError;

/// Why a [`Consumer`](super::Consumer) does not take a command. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The group has not been joined, or is being left.
    #[error("this consumer is not in the group {0:?}")]
    NotJoined(Text),
    /// The group has been joined, and [`Event::Left`](super::Event::Left) has not come yet.
    #[error("this consumer is still in the group {0:?}")]
    AlreadyJoined(Text),
    /// No broker would take this name of a topic or group.
    #[error("the name {name:?} {rule}")]
    #[non_exhaustive]
    BadName {
        /// With its namespace, and shortened if it is long.
        name: Text,
        /// The rule that it breaks.
        rule: &'static str,
    },
    /// The queue is another member's, or is popped and so has no position here.
    #[error("this consumer does not pull the queue {0}")]
    NotPulled(MessageQueue),
    /// A setting of the group, or the filter, cannot work.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A cap has been reached, or the consumer is shut down.
    #[error(transparent)]
    Refused(#[from] Refused),
}

/// A token no longer counts, and has moved nothing.
///
/// Its delivery has been settled or has expired, or its queue has since been given up, reset or sought. Unless it was
/// settled or passed over, the message comes again, here or at another member. So this is safe to ignore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the delivery has been settled or has expired, or its queue has moved")]
#[non_exhaustive]
pub struct Stale;

/// Why a [`Task`](super::Task) has failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TaskError {
    /// A broker has refused a request, or has not answered it.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// The copy of a failed message was not stored.
    #[error(transparent)]
    Send(Box<SendError>),
    /// The copy of a failed message could not be made.
    #[error(transparent)]
    NotSent(#[from] NotSent),
    /// The strategy cannot share the queues. The last share stays.
    #[error(transparent)]
    Allocate(#[from] AllocateError),
    /// The broker's list of members lacks this client. The last share stays, and a heartbeat is sent.
    #[error("the broker does not list this client in the group")]
    NotListed,
    /// The broker lists this client's id more than once, so a share goes unread. Give each process its own id.
    #[error("another member of the group has this client's id")]
    DuplicateId,
    /// A handle of a popped message cannot be read or made. The broker will lend the message again.
    #[error(transparent)]
    BadHandle(#[from] PopTextError),
    /// The caller could not save the offsets, for this reason.
    #[error("the offsets were not saved: {0}")]
    NotSaved(Text),
}

impl From<SendError> for TaskError {
    fn from(error: SendError) -> Self {
        Self::Send(Box::new(error))
    }
}

impl From<ReadError> for TaskError {
    fn from(error: ReadError) -> Self {
        Self::Request(error.into())
    }
}

/// Why a message cannot be delivered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// Its record does not parse.
    #[error(transparent)]
    Record(#[from] RecordError),
    /// Its body does not inflate, or needs a codec whose feature is off.
    #[error(transparent)]
    Body(#[from] CompressError),
    /// It is in a batch that does not parse.
    #[error(transparent)]
    Batch(#[from] InnerBatchError),
    /// It is in a batch, and its text does not fit a record of its own.
    #[error(transparent)]
    TooLong(#[from] TooLong),
}
