//! How a send ends.

use alloc::string::String;
use core::fmt;

use super::content::Ids;
use crate::basics::Text;
use crate::client::routes::NoRoute;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::Refused;
use crate::message::{RecallHandle, TooLong};
use crate::protocol::send::{SendMessage, SendReplyHeader};
use crate::protocol::{MessageQueue, ReadError, Reply};
use crate::transport::{Failure, FailureKind};

/// A send that has succeeded.
#[doc(alias = "SendResult")]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Receipt {
    /// How safely it is stored.
    pub status: Status,
    /// The queue that holds it. On a topic with priorities the broker chooses its id.
    pub queue: MessageQueue,
    /// How many tries it took.
    pub tries: u32,
    /// Whether another try may have been stored too. The copies have the same unique id.
    pub may_be_duplicated: bool,
    /// The broker's reply, unless the send was oneway. The sends of an automatic batch share one.
    pub reply: Option<Frame>,
    pub(super) unique_ids: Ids,
    /// Its place in the automatic batch that the reply is to.
    pub(super) position: Option<u32>,
}

impl Receipt {
    /// The unique id of each message.
    pub fn unique_ids(&self) -> &[Text] {
        self.unique_ids.as_slice()
    }

    /// Where the broker has put it, unless the send was oneway.
    pub fn stored(&self) -> Option<SendReplyHeader<'_>> {
        let mut header: SendReplyHeader<'_> = self.reply.as_ref()?.header().ok()?;
        if let Some(position) = self.position {
            header.queue_offset = header.queue_offset.saturating_add(position.into());
            if let Some(id) = nth_id(&header.offset_id, position as usize) {
                header.offset_id = String::from(id).into();
            }
        }
        Some(header)
    }

    /// What [recalls](crate::client::Client::recall) it, if it is a timer message and the broker is 5.3.2 or later.
    pub fn recall_handle(&self) -> Option<RecallHandle> {
        self.stored()?.recall_handle?.parse().ok()
    }
}

/// One of the offset ids of a batch, which are all equally long.
fn nth_id(ids: &str, position: usize) -> Option<&str> {
    let len = ids.find(',')?;
    ids.get(position.checked_mul(len + 1)?..)?.get(..len)
}

/// How safely a message is stored.
#[doc(alias = "SendStatus")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// As safely as the broker's settings ask.
    Stored,
    /// Stored, but it did not reach the disk in time.
    NotFlushed,
    /// Stored, but no slave confirmed it in time.
    NotReplicated,
    /// Stored, but there is no slave to copy it.
    NoSlave,
    /// The send was oneway, and has been written to a socket.
    Unconfirmed,
    /// Stored, but the broker is older than 5.0 and has no timers, so it delivers the message at once.
    NotDelayed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stored => "stored",
            Self::NotFlushed => "stored, but not flushed in time",
            Self::NotReplicated => "stored, but not replicated in time",
            Self::NoSlave => "stored, but there is no slave",
            Self::Unconfirmed => "written, and not confirmed",
            Self::NotDelayed => "stored, but not delayed: the broker has no timers",
        })
    }
}

/// A send that has failed.
#[doc(alias = "MQClientException")]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", if *may_be_stored { " (the message may have been stored)" } else { "" })]
#[non_exhaustive]
pub struct SendError {
    /// What ended it: after several tries, the fate of the last.
    pub cause: Cause,
    /// How many tries there were. Connecting again while it waited for a new route does not count.
    pub tries: u32,
    /// Whether a broker may have stored it all the same, so that sending it again may duplicate it.
    pub may_be_stored: bool,
}

impl SendError {
    /// The code of the broker's reply, if that is what ended the send.
    pub fn code(&self) -> Option<ResponseCode> {
        match &self.cause {
            Cause::Denied(error) | Cause::Failed(error) => error.code(),
            _ => None,
        }
    }
}

/// Why a send, or one try of it, has failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The topic's route could not be had.
    #[error(transparent)]
    NoRoute(#[from] NoRoute),
    /// The time ran out before the topic's route had come.
    #[error("timed out before the topic's route was known")]
    TimedOut,
    /// No master takes messages for the topic.
    #[error("the topic has no queue that can be written to")]
    NoQueue,
    /// The try could not be made.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// The broker did not answer.
    #[error(transparent)]
    NoReply(#[from] Failure),
    /// The broker does not accept the signature, or the sender's rights. This is never retried.
    #[error("the broker refuses the credentials, or needs others: {0}")]
    Denied(ReadError),
    /// The broker answered with a failure, or with something that cannot be read.
    #[error(transparent)]
    Failed(ReadError),
    /// The caller cancelled it, dropped its topic, or shut the machine down.
    #[error("cancelled")]
    Cancelled,
    /// The send's timeout left no time for a try.
    #[error("the send's timeout is zero, which leaves no time to try")]
    NoTime,
    /// The time ran out while it was kept behind earlier sends to its queue.
    #[error("timed out behind earlier sends to the same queue")]
    HeldBack,
    /// The half message of a transaction is not as safe as the broker's settings ask, so it is being rolled back.
    #[error("the half message is {0}, so the transaction is rolled back")]
    RolledBack(Status),
}

/// What a failed try means for the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Verdict {
    pub retry: bool,
    pub may_be_stored: bool,
    /// Whether to avoid the broker, where slow ones are avoided.
    pub blames_broker: bool,
    /// Whether another route could be the cure.
    pub doubts_route: bool,
    /// Whether the master is out of service, and may be back any moment: the try never left this host, or the broker
    /// says that it takes no messages. It has surely stored nothing.
    pub is_outage: bool,
}

impl Verdict {
    const FINAL: Self = Self {
        retry: false,
        may_be_stored: false,
        blames_broker: false,
        doubts_route: false,
        is_outage: false,
    };
    const RETRY: Self = Self { retry: true, ..Self::FINAL };
    const REROUTE: Self = Self { doubts_route: true, ..Self::RETRY };
}

impl Cause {
    pub(super) fn verdict(&self) -> Verdict {
        use ResponseCode as Code;
        match self {
            Self::NoReply(failure) if failure.kind == FailureKind::Cancelled => {
                Verdict { may_be_stored: failure.sent, ..Verdict::FINAL }
            }
            Self::NoReply(Failure { sent: true, .. }) => {
                Verdict { may_be_stored: true, blames_broker: true, ..Verdict::REROUTE }
            }
            Self::NoReply(_) => Verdict { blames_broker: true, is_outage: true, ..Verdict::REROUTE },
            Self::Refused(Refused::Encode(_) | Refused::ShutDown) => Verdict::FINAL,
            Self::Refused(Refused::UnknownBroker { .. }) => Verdict { is_outage: true, ..Verdict::REROUTE },
            Self::Refused(Refused::BadAddress { .. }) => Verdict::REROUTE,
            Self::Refused(_) => Verdict::RETRY,
            Self::Failed(error) => match error.code() {
                // An exception can come after the message has been appended.
                Some(Code::SYSTEM_ERROR) => {
                    Verdict { may_be_stored: true, blames_broker: true, ..Verdict::REROUTE }
                }
                Some(Code::SYSTEM_BUSY) => Verdict { blames_broker: true, ..Verdict::RETRY },
                Some(Code::SERVICE_NOT_AVAILABLE) => {
                    Verdict { blames_broker: true, is_outage: true, ..Verdict::REROUTE }
                }
                Some(Code::NO_PERMISSION | Code::TOPIC_NOT_EXIST) => Verdict::REROUTE,
                Some(Code::NO_BUYER_ID | Code::NOT_IN_CURRENT_UNIT) => Verdict::RETRY,
                Some(_) => Verdict::FINAL,
                // The reply cannot be read, so it may well mean success.
                None => Verdict { may_be_stored: true, blames_broker: true, ..Verdict::FINAL },
            },
            Self::NoRoute(_)
            | Self::TimedOut
            | Self::NoTime
            | Self::HeldBack
            | Self::RolledBack(_)
            | Self::NoQueue
            | Self::Denied(_)
            | Self::Cancelled => Verdict::FINAL,
        }
    }
}

/// What the reply to a try says if the message is stored.
pub(super) struct Stored {
    pub status: Status,
    pub queue_id: Option<i32>,
    pub reply: Option<Frame>,
}

/// Reads the reply to a try. A oneway one has none.
pub(super) fn read_reply(reply: Option<Frame>) -> Result<Stored, Cause> {
    let Some(frame) = &reply else {
        return Ok(Stored { status: Status::Unconfirmed, queue_id: None, reply });
    };
    let (code, queue_id) = match Reply::<SendMessage>::read(frame) {
        Ok(reply) => (reply.code, reply.header.queue_id),
        Err(error) if is_denial(&error) => return Err(Cause::Denied(error)),
        Err(error) => return Err(Cause::Failed(error)),
    };
    let status = match code {
        ResponseCode::FLUSH_DISK_TIMEOUT => Status::NotFlushed,
        ResponseCode::FLUSH_SLAVE_TIMEOUT => Status::NotReplicated,
        ResponseCode::SLAVE_NOT_AVAILABLE => Status::NoSlave,
        _ => Status::Stored,
    };
    Ok(Stored { status, queue_id: Some(queue_id), reply })
}

/// No code means "bad credentials" alone. Up to 5.0 that is a `SYSTEM_ERROR`, and later it shares `NO_PERMISSION`
/// with "this broker or topic is read-only", where another broker may well take the message.
fn is_denial(error: &ReadError) -> bool {
    match error {
        ReadError::Failed { code: ResponseCode::NO_PERMISSION, remark } => !remark.contains("is forbidden"),
        ReadError::Failed { code: ResponseCode::SYSTEM_ERROR, remark } => {
            ["AclException", "AuthenticationException", "AuthorizationException"]
                .iter()
                .any(|name| remark.contains(name))
        }
        _ => false,
    }
}

/// Why a send is not accepted. Nothing has been sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotSent {
    /// No broker would take the topic's name.
    #[error("the topic {topic:?} {rule}")]
    #[non_exhaustive]
    BadTopic {
        /// The name, shortened if it is long.
        topic: Text,
        /// The rule that it breaks.
        rule: &'static str,
    },
    /// No broker would take the message or the batch.
    #[error("{rule}")]
    #[non_exhaustive]
    BadMessage {
        /// The rule that it breaks.
        rule: &'static str,
    },
    /// A part is too large.
    #[error(transparent)]
    TooLong(#[from] TooLong),
    /// A cap has been reached, or the machine is shut down.
    #[error(transparent)]
    Refused(#[from] Refused),
}

impl NotSent {
    pub(crate) fn unless(holds: bool, rule: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::BadMessage { rule }) }
    }
}
