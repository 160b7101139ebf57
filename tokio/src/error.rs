use rocketmq_wire::Text;
use rocketmq_wire::address::AddressError;
use rocketmq_wire::admin::AdminError;
use rocketmq_wire::client::routes::NoRoute;
use rocketmq_wire::client::send::{NotSent, SendError};
use rocketmq_wire::client::{AskError, NotEnded, RequestError};
use rocketmq_wire::consumer::{CommandError, TaskError};
use rocketmq_wire::machine::{ConfigError, Refused};
use rocketmq_wire::message::PropertyError;
use rocketmq_wire::protocol::ReadError;

/// The result of a handle's method.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why something has failed. Each message names its cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The list of name servers does not parse.
    #[error(transparent)]
    Address(#[from] AddressError),
    /// A setting cannot work.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A tag, a key or another property cannot be written.
    #[error(transparent)]
    Property(#[from] PropertyError),
    /// No broker would take the message, or the client is shut down. It has not left this process.
    #[error(transparent)]
    NotSent(#[from] NotSent),
    /// A send has failed. See whether it [may be stored](SendError::may_be_stored).
    #[error(transparent)]
    Send(Box<SendError>),
    /// A message that wants a reply has got none.
    #[error(transparent)]
    Ask(Box<AskError>),
    /// A request has failed.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// A decision on a transaction has not been sent. If that is still open, its broker will ask.
    #[error(transparent)]
    NotEnded(#[from] NotEnded),
    /// A group cannot be joined, or a topic subscribed to.
    #[error(transparent)]
    Command(#[from] CommandError),
    /// A consumer's topic has no route.
    #[error("the topic {topic:?} has no route: {cause}")]
    #[non_exhaustive]
    NoRoute {
        /// As brokers know it.
        topic: Text,
        /// What the name servers have said, or why they have not.
        cause: Box<NoRoute>,
    },
    /// A consumer cannot get its share, a lock or an offset.
    #[error(transparent)]
    Task(Box<TaskError>),
    /// Admin work has failed.
    #[error(transparent)]
    Admin(Box<AdminError>),
    /// The client's task has ended before the outcome, as when its runtime is dropped. The work may have been done.
    #[error("the client has stopped before the outcome was known")]
    Stopped,
}

impl From<SendError> for Error {
    fn from(error: SendError) -> Self {
        Self::Send(error.into())
    }
}

impl From<AskError> for Error {
    fn from(error: AskError) -> Self {
        Self::Ask(error.into())
    }
}

impl From<TaskError> for Error {
    fn from(error: TaskError) -> Self {
        Self::Task(error.into())
    }
}

impl From<AdminError> for Error {
    fn from(error: AdminError) -> Self {
        Self::Admin(error.into())
    }
}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Self {
        Self::Request(refused.into())
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::Request(error.into())
    }
}
