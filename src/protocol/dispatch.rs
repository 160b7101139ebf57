//! From a code to its request.

use super::{ReadError, Received, Reply, Request};
use crate::code::RequestCode;
use crate::frame::{Frame, Header, HeaderError};

/// Work that can be done for any [`Request`]. [`visit`] chooses the request by its code.
///
/// ```
/// use rocketmq_wire::code::RequestCode;
/// use rocketmq_wire::protocol::{self, Request, Visitor};
///
/// struct IsReadOnly;
///
/// impl Visitor for IsReadOnly {
///     type Output = bool;
///
///     fn visit<R: Request>(self) -> bool {
///         R::READ_ONLY
///     }
/// }
///
/// assert_eq!(protocol::visit(RequestCode::GET_MAX_OFFSET, IsReadOnly), Some(true));
/// assert_eq!(protocol::visit(RequestCode(9999), IsReadOnly), None);
/// ```
pub trait Visitor {
    /// The result of the work.
    type Output;

    /// Does the work for `R`.
    fn visit<R: Request>(self) -> Self::Output;
}

/// Declares all that needs the list of every request.
///
/// The readers are `#[inline]`, so that only a program that calls them compiles all headers.
macro_rules! dispatch {
    ($($module:ident: $($name:ident),+;)*) => {
        /// Any request that has a typed form. Its header is typed; its body is parsed when it is asked for.
        ///
        /// ```
        /// use rocketmq_wire::frame::Format;
        /// use rocketmq_wire::protocol::kv::{GetKv, GetKvHeader, GetKvReplyHeader};
        /// use rocketmq_wire::protocol::{AnyRequest, Call};
        ///
        /// let frame = Call::<GetKv>::new(&GetKvHeader::new("colours", "sky")).to_frame(&Format::default())?;
        /// let reply = match AnyRequest::read(&frame)? {
        ///     AnyRequest::GetKv(get) if get.header.key == "sky" => get.answer(&GetKvReplyHeader::new("blue"), &())?,
        ///     other => panic!("unexpected: {other:?}"),
        /// };
        /// assert_eq!(reply.field("value").as_deref(), Some("blue"));
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum AnyRequest<'a> {
            $($(
                #[doc = concat!("See [`crate::protocol::", stringify!($module), "::", stringify!($name), "`].")]
                $name(Received<'a, super::$module::$name>),
            )+)*
        }

        /// The reply to any request that has a typed form, if it is no failure. Variants are named after requests.
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum AnyReply<'a> {
            $($(
                #[doc = concat!("See [`crate::protocol::", stringify!($module), "::", stringify!($name), "`].")]
                $name(Reply<'a, super::$module::$name>),
            )+)*
        }

        impl<'a> AnyRequest<'a> {
            /// Types a frame by its code.
            ///
            /// # Errors
            ///
            /// If it is a reply, its code has no typed form, or its fields do not make the header.
            #[inline]
            pub fn read(frame: &'a Frame) -> Result<Self, ReadError> {
                match frame.request_code().ok_or(ReadError::NotARequest)? {
                    $($(super::$module::$name::CODE => received(frame).map(Self::$name),)+)*
                    code => Err(ReadError::UnknownRequest { code }),
                }
            }

            /// The frame that it was read from, which has the opaque, the body and any extra fields.
            #[inline]
            pub fn frame(&self) -> &'a Frame {
                match self {
                    $($(Self::$name(request) => request.frame,)+)*
                }
            }
        }

        impl<'a> AnyReply<'a> {
            /// Types a frame by the code of the request that it answers.
            ///
            /// # Errors
            ///
            /// If that code has no typed form, and otherwise as [`Reply::read`].
            #[inline]
            pub fn read(request: RequestCode, frame: &'a Frame) -> Result<Self, ReadError> {
                match request {
                    $($(super::$module::$name::CODE => reply(frame).map(Self::$name),)+)*
                    code => Err(ReadError::UnknownRequest { code }),
                }
            }

            /// The frame that it was read from, which has the opaque, the body and any extra fields.
            #[inline]
            pub fn frame(&self) -> &'a Frame {
                match self {
                    $($(Self::$name(reply) => reply.frame,)+)*
                }
            }
        }

        /// Runs a visitor for the request with this code, if it has a typed form.
        pub fn visit<V: Visitor>(code: RequestCode, visitor: V) -> Option<V::Output> {
            match code {
                $($(super::$module::$name::CODE => Some(visitor.visit::<super::$module::$name>()),)+)*
                _ => None,
            }
        }
    };
}

dispatch! {
    admin: UpdateBrokerConfig, GetBrokerConfig, CleanExpiredQueues, CleanUnusedTopics, UpdateNameServerConfig,
        GetNameServerConfig, DeleteExpiredCommitLog, CheckRocksDbQueues, ExportRocksDbConfig, AddBroker,
        RemoveBroker, SetColdReadLimits, RemoveColdReadLimit, GetColdReadInfo, SetReadAhead,
        SwitchTimerEngine;
    assignment: LockQueues, UnlockQueues, GetAssignments, SetRequestMode, GetAllRequestModes;
    auth: PutAccount, DeleteAccount, GetAccountsVersion, SetTrustedAddresses, GetAccounts, CreateUser,
        UpdateUser, DeleteUser, GetUser, ListUsers, CreateAcl, UpdateAcl, DeleteAcl, GetAcl, ListAcls;
    clients: Heartbeat, UnregisterClient, GetConsumerIds, NotifyConsumersChanged, CheckSubscription,
        GetConsumerConnections, GetProducerConnections, GetConsumerStatus, GetGroupStatus,
        GetConsumerRunningInfo, ConsumeDirectly, GetProducers, GetSubscription;
    controller: AlterSyncStateSet, ElectMaster, RegisterReplica, GetReplicaInfo, GetControllerMetadata,
        GetSyncStates, NotifyRoleChanged, UpdateControllerConfig, GetControllerConfig, CleanBrokerData,
        GetNextBrokerId, ClaimBrokerId;
    groups: PutGroup, GetAllGroups, DeleteGroup, PutGroups, GetGroupsOfTopic, GetTopicsOfGroup, GetGroup,
        SetGroupAccess, DeleteGroups;
    kv: PutKv, GetKv, DeleteKv, ListKv;
    lite: PopLite, ChangeLiteSubscriptions, NotifyLiteUnsubscribed, GetBrokerLiteInfo, GetParentTopicInfo,
        GetLiteTopicInfo, GetLiteClientInfo, GetLiteGroupInfo, TriggerLiteDispatch;
    offsets: GetConsumerOffset, CommitOffset, SearchOffset, GetMaxOffset, GetMinOffset, GetEarliestStoreTime,
        GetAllConsumerOffsets, ResetClientOffsets, ResetOffsets, GetCorrectionOffsets, CloneOffsets;
    pop: Pop, Ack, Peek, ChangeInvisibleTime, AwaitMessages, GetPollingInfo, RollBackPop, AckBatch;
    pull: Pull, SendBack, LitePull;
    query: QueryMessages, ViewMessage, QueryConsumeQueue;
    registration: RegisterBroker, UnregisterBroker, RevokeWritePerm, UnregisterTopic, RegisterTopic,
        RegisterFilterServer, QueryDataVersion, GrantWritePerm, GetBrokerGroup, BrokerHeartbeat,
        NotifyMinBrokerId;
    replication: GetDelayOffsets, GetTimerCheckpoint, GetTimerMetrics, ExchangeHaInfo, GetHaStatus,
        ResetMasterFlushOffset, GetEpochs;
    routes: GetRoute, GetClusterInfo, GetTopics, GetClusterTopics, GetSystemTopics, GetUnitTopics,
        GetUnitSubscribedTopics, GetUnitSubscribedNonUnitTopics;
    send: SendMessageV1, SendMessage, SendBatch, SendReplyMessageV1, SendReplyMessage, PushReplyMessage, RecallMessage;
    stats: GetRuntimeInfo, GetConsumeStats, GetConsumeTimeSpans, GetCounter, GetAllConsumeStats;
    topics: PutTopic, PutTopics, GetAllTopics, GetTopicStats, DeleteTopic, GetBrokerSystemTopics, GetTopic,
        PutStaticTopic, DeleteTopics;
    transaction: EndTransaction, CheckTransaction, ResumeTransactionCheck;
}

// Unlike `Received::read` and `Reply::read`, these share one reader among all requests with the same header.

fn received<R: Request>(frame: &Frame) -> Result<Received<'_, R>, ReadError> {
    Ok(Received { header: read_apart(frame)?, frame })
}

fn reply<R: Request>(frame: &Frame) -> Result<Reply<'_, R>, ReadError> {
    match frame.response_code() {
        Some(code) if R::accepts(code) => Ok(Reply { code, header: read_apart(frame)?, frame }),
        _ => Err(ReadError::no_result(frame)),
    }
}

/// Reads a header through a call, so that its code is not copied into every request that has it.
#[inline(never)]
fn read_apart<'a, H: Header<'a>>(frame: &'a Frame) -> Result<H, HeaderError> {
    H::read(frame)
}
