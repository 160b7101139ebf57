//! DLedger, the Raft of 4.x brokers and of controllers: its requests, and the entries and files of its log.
//!
//! Its frames have no fields, and need JSON headers. Every reply has the code 200, which is no
//! [`ResponseCode`] of RocketMQ's; the result is the body's [`Code`]. These requests are not in
//! [`AnyRequest`](super::AnyRequest), and have a [`visit`] of their own.
//!
//! ```
//! use rocketmq_wire::protocol::dledger::{Code, REPLY_CODE, Vote, VoteReply, VoteRequest, VoteResult};
//! use rocketmq_wire::protocol::{Received, Reply, Request};
//!
//! let request = Vote::to_frame(&(), &VoteRequest::new("broker-a", "n1"))?;
//! let mut ballot = VoteReply::default();
//! ballot.result = VoteResult::Accept;
//! let reply = Received::<Vote>::read(&request)?.answer_with(REPLY_CODE, &(), &ballot)?;
//! assert_eq!(Reply::<Vote>::read(&reply)?.body()?.code, Code::SUCCESS);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod log;

pub use log::{BadEntry, Entry, IndexEntry, Payload};

use super::prelude::*;
use super::{Request, Visitor};
use crate::code::{RequestCode, ResponseCode, codes};

/// The code in the header of every reply.
pub const REPLY_CODE: ResponseCode = ResponseCode(200);

macro_rules! dledger_requests {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $java:literal: $body:ty => $reply:ty;)*) => {
        $(
            $(#[$doc])*
            #[doc = concat!("Code ", $code, ".")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $name {}

            impl Request for $name {
                const CODE: RequestCode = RequestCode($code);
                type Header<'a> = ();
                type Body = $body;
                type ReplyHeader<'a> = ();
                type ReplyBody = $reply;

                fn accepts(code: ResponseCode) -> bool {
                    code == REPLY_CODE
                }
            }
        )*

        /// Runs a visitor for the request with this code, if it is DLedger's.
        pub fn visit<V: Visitor>(code: RequestCode, visitor: V) -> Option<V::Output> {
            match code.0 {
                $($code => Some(visitor.visit::<$name>()),)*
                _ => None,
            }
        }

        /// Java's name for the request with this code, if it is DLedger's.
        pub const fn request_name(code: RequestCode) -> Option<&'static str> {
            match code.0 {
                $($code => Some($java),)*
                _ => None,
            }
        }
    };
}

dledger_requests! {
    /// Asks a member for the others, and who leads.
    GetMetadata = 50000, "METADATA": PlainRequest => MetadataReply;
    /// Has the leader add an entry. Brokers do not use it.
    Append = 50001, "APPEND": AppendRequest => AppendReply;
    /// Asks the leader for entries. Brokers do not use it.
    GetEntries = 50002, "GET": GetEntriesRequest => EntriesReply;
    /// A candidate asks for a vote.
    Vote = 51001, "VOTE": VoteRequest => VoteReply;
    /// The leader says that it lives.
    Heartbeat = 51002, "HEART_BEAT": PlainRequest => PlainReply;
    /// The leader compares, cuts, extends or commits a follower's log.
    Push = 51004, "PUSH": PushRequest => PushReply;
    /// Asks the leader to hand over, and then its successor to take over.
    TransferLeadership = 51005, "LEADERSHIP_TRANSFER": TransferRequest => PlainReply;
}

/// Declares bodies that have the members of Java's `RequestOrResponse` too.
macro_rules! with_common_members {
    ($code:ty = $success:expr, $term:ty = $no_term:expr; $($(#[$doc:meta])* $name:ident { $($members:tt)* })*) => {
        bodies! {$(
            $(#[$doc])*
            #[derive(Eq)]
            $name, new(group: Text, remote_id: Text) {
                /// The result. That of a request means nothing.
                code: $code = "code" or($success);
                /// The name of the Raft group, which must be the receiver's.
                group: Option<Text> = "group";
                /// The leader, or in a vote the candidate.
                leader_id: Option<Text> = "leaderId";
                /// The member that has made the request, such as `n0`.
                local_id: Option<Text> = "localId";
                /// The member that the request is for.
                remote_id: Option<Text> = "remoteId";
                /// The sender's term. Java takes -1 for none.
                term: $term = "term" or($no_term);
                $($members)*
            }
        )*}
    };
}

with_common_members! {
    Option<Code> = None, Option<i64> = None;

    /// The body of [`GetMetadata`] and of [`Heartbeat`].
    #[doc(alias = "MetadataRequest", alias = "HeartBeatRequest")]
    PlainRequest {}

    /// The body of [`Append`].
    #[doc(alias = "AppendEntryRequest")]
    AppendRequest {
        /// What to store.
        body: Payload = "body";
    }

    /// The body of [`GetEntries`].
    GetEntriesRequest {
        /// The first entry that is wanted.
        begin_index: Option<i64> = "beginIndex";
        /// Java's servers ignore it.
        indexes: Option<Vec<i64>> = "indexList";
        /// Java's servers ignore it.
        max_len: i32 = "maxSize";
    }

    /// The body of [`Vote`].
    VoteRequest {
        /// The candidate's last entry, or -1.
        end_index: i64 = "ledgerEndIndex" or(-1);
        /// The term of that entry, or -1.
        end_term: i64 = "ledgerEndTerm" or(-1);
    }

    /// The body of [`Push`]. Java works out `is_batch`, `count` and the two indexes from the entries, and ignores them.
    #[doc(alias = "PushEntryRequest")]
    PushRequest {
        /// Whether the entries are in `batch`.
        is_batch: bool = "batch";
        /// Several entries to append.
        batch: Vec<Entry> = "batchEntry";
        /// The last entry that is committed, or -1.
        commit_index: i64 = "commitIndex" or(-1);
        /// How many entries there are.
        count: i32 = "count";
        /// The one entry to append, compare or keep as the last.
        entry: Option<Entry> = "entry";
        /// The index of the first entry, or -1.
        first_index: i64 = "firstEntryIndex" or(-1);
        /// The index of the last entry, or -1.
        last_index: i64 = "lastEntryIndex" or(-1);
        /// The size of the `batch`.
        batch_len: i64 = "totalSize";
        /// What the follower is to do.
        kind: PushKind = "type" or(PushKind::Append);
    }

    /// The body of [`TransferLeadership`].
    #[doc(alias = "LeadershipTransferRequest")]
    TransferRequest {
        /// The entry that the successor must have first.
        required_index: i64 = "takeLeadershipLedgerIndex";
        /// The leader.
        from: Option<Text> = "transferId";
        /// Its successor.
        to: Option<Text> = "transfereeId";
    }
}

with_common_members! {
    Code = Code::SUCCESS, i64 = -1;

    /// The answer to [`Heartbeat`] and to [`TransferLeadership`].
    #[doc(alias = "HeartBeatResponse", alias = "LeadershipTransferResponse")]
    PlainReply {}

    /// The answer to [`GetMetadata`].
    #[doc(alias = "MetadataResponse")]
    MetadataReply {
        /// The address of each member, by its id.
        peers: BTreeMap<Text, Text> = "peers";
    }

    /// The answer to [`Append`].
    #[doc(alias = "AppendEntryResponse")]
    AppendReply {
        /// The new entry's index, or -1.
        index: i64 = "index" or(-1);
        /// Where it starts in the data files, or -1.
        position: i64 = "pos" or(-1);
    }

    /// The answer to [`GetEntries`].
    #[doc(alias = "GetEntriesResponse")]
    EntriesReply {
        /// In the order of the log.
        entries: Vec<Entry> = "entries";
    }

    /// The answer to [`Vote`].
    #[doc(alias = "VoteResponse")]
    VoteReply {
        /// Whether the vote is given, or why not.
        result: VoteResult = "voteResult";
    }

    /// The answer to [`Push`].
    #[doc(alias = "PushEntryResponse")]
    PushReply {
        /// The follower's first entry, or -1.
        begin_index: i64 = "beginIndex";
        /// How many entries this is about.
        count: i32 = "count";
        /// The follower's last entry, or -1.
        end_index: i64 = "endIndex";
        /// The first entry that this is about. With the term, it is the acknowledgement.
        index: Option<i64> = "index";
    }
}

enums! {
    /// What a [`Push`] asks for.
    PushKind {
        /// Add the entries.
        Append = "APPEND",
        /// Only note the commit index.
        Commit = "COMMIT",
        /// Say whether the log has this very entry.
        Compare = "COMPARE",
        /// Drop all after this entry.
        Truncate = "TRUNCATE",
    }

    /// How a member has voted.
    VoteResult {
        /// It has failed before deciding.
        Undecided = "UNKNOWN",
        /// For the candidate.
        Accept = "ACCEPT",
        /// The candidate is no member.
        UnknownLeader = "REJECT_UNKNOWN_LEADER",
        /// The candidate has the voter's own id.
        UnexpectedLeader = "REJECT_UNEXPECTED_LEADER",
        /// The candidate's term is over.
        ExpiredVoteTerm = "REJECT_EXPIRED_VOTE_TERM",
        /// It has voted for another in this term.
        AlreadyVoted = "REJECT_ALREADY_VOTED",
        /// This term has a leader.
        AlreadyHasLeader = "REJECT_ALREADY_HAS_LEADER",
        /// It is only now moving to this term, so ask again.
        TermNotReady = "REJECT_TERM_NOT_READY",
        /// The term is older than that of its last entry.
        TermBeforeLog = "REJECT_TERM_SMALL_THAN_LEDGER",
        /// The candidate's last entry is of an older term.
        ExpiredLogTerm = "REJECT_EXPIRED_LEDGER_TERM",
        /// The candidate's log is shorter.
        ShorterLog = "REJECT_SMALL_LEDGER_END_INDEX",
        /// It is about to lead itself.
        TakingLeadership = "REJECT_TAKING_LEADERSHIP",
    }
}

codes! {
    /// The result of a request, as its reply's body has it.
    #[doc(alias = "DLedgerResponseCode")]
    Code {
        SUCCESS = 200,
        TIMEOUT = 300,
        METADATA_ERROR = 301,
        NETWORK_ERROR = 302,
        UNSUPPORTED = 303,
        UNKNOWN_GROUP = 400,
        UNKNOWN_MEMBER = 401,
        UNEXPECTED_MEMBER = 402,
        EXPIRED_TERM = 403,
        NOT_LEADER = 404,
        NOT_FOLLOWER = 405,
        INCONSISTENT_STATE = 406,
        INCONSISTENT_TERM = 407,
        INCONSISTENT_INDEX = 408,
        INCONSISTENT_LEADER = 409,
        INDEX_OUT_OF_RANGE = 410,
        UNEXPECTED_ARGUMENT = 411,
        REPEATED_REQUEST = 412,
        REPEATED_PUSH = 413,
        DISK_ERROR = 414,
        DISK_FULL = 415,
        TERM_NOT_READY = 416,
        FALL_BEHIND_TOO_MUCH = 417,
        TAKE_LEADERSHIP_FAILED = 418,
        INDEX_LESS_THAN_LOCAL_BEGIN = 419,
        REQUEST_WITH_EMPTY_BODYS = 420,
        INTERNAL_ERROR = 500,
        TERM_CHANGED = 501,
        WAIT_QUORUM_ACK_TIMEOUT = 502,
        LEADER_PENDING_FULL = 503,
        ILLEGAL_MEMBER_STATE = 504,
        LEADER_NOT_READY = 505,
        LEADER_TRANSFERRING = 506,
        LOAD_SNAPSHOT_ERROR = 507,
    }
}

impl Default for Code {
    fn default() -> Self {
        Self::SUCCESS
    }
}
