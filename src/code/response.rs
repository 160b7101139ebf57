//! Every response code of Apache's releases, under the name of Java's constant.

use super::table::codes;

codes! {
    /// How a request ended. Some codes other than 0 are no failure: see [`Request::accepts`](crate::protocol::Request::accepts).
    #[doc(alias = "RemotingSysResponseCode")]
    ResponseCode {
        /// A broker that relayed the request got no answer in time.
        RPC_TIME_OUT = -1006,
        /// A broker could not relay the request.
        RPC_SEND_TO_CHANNEL_FAILED = -1004,
        /// A broker knew no address to relay the request to.
        RPC_ADDR_IS_NULL = -1002,
        /// Relaying the request failed for another reason.
        RPC_UNKNOWN = -1000,
        /// The request was carried out.
        SUCCESS = 0,
        /// The server failed; the remark says how.
        SYSTEM_ERROR = 1,
        /// The server is overloaded and did not run the request.
        SYSTEM_BUSY = 2,
        /// The server does not know the request's code.
        REQUEST_CODE_NOT_SUPPORTED = 3,
        /// A transaction failed.
        TRANSACTION_FAILED = 4,
        /// The message is stored, but did not reach the disk in time.
        FLUSH_DISK_TIMEOUT = 10,
        /// The message is stored, but no slave is there to copy it.
        SLAVE_NOT_AVAILABLE = 11,
        /// The message is stored, but no slave confirmed it in time.
        FLUSH_SLAVE_TIMEOUT = 12,
        /// The message's size, topic or properties are refused.
        MESSAGE_ILLEGAL = 13,
        /// The server cannot do this now: it is a slave, is stopping, or its disk is full.
        SERVICE_NOT_AVAILABLE = 14,
        /// The sender's version is too old.
        VERSION_NOT_SUPPORTED = 15,
        /// The signature is wrong, or the sender, topic or broker lacks the right.
        NO_PERMISSION = 16,
        /// The server does not know the topic.
        TOPIC_NOT_EXIST = 17,
        /// The topic is there already.
        TOPIC_EXIST_ALREADY = 18,
        /// The queue has nothing new.
        PULL_NOT_FOUND = 19,
        /// Nothing matched the filter; pull again from the next offset.
        PULL_RETRY_IMMEDIATELY = 20,
        /// The offset lies outside the queue.
        PULL_OFFSET_MOVED = 21,
        /// There is no such key, offset or message.
        QUERY_NOT_FOUND = 22,
        /// The filter expression does not parse.
        SUBSCRIPTION_PARSE_FAILED = 23,
        /// The broker has no subscription of this group to the topic.
        SUBSCRIPTION_NOT_EXIST = 24,
        /// The broker's subscription is older than the request's.
        SUBSCRIPTION_NOT_LATEST = 25,
        /// The broker does not know the consumer group.
        SUBSCRIPTION_GROUP_NOT_EXIST = 26,
        /// The broker has no SQL filter for this group and topic.
        FILTER_DATA_NOT_EXIST = 27,
        /// The broker's SQL filter is older than the request's.
        FILTER_DATA_NOT_LATEST = 28,
        /// A field of the request has a value that is not allowed.
        INVALID_PARAMETER = 29,
        /// The checked transaction is to be committed.
        TRANSACTION_SHOULD_COMMIT = 200,
        /// The checked transaction is to be rolled back.
        TRANSACTION_SHOULD_ROLLBACK = 201,
        /// The checked transaction is still undecided.
        TRANSACTION_STATE_UNKNOW = 202,
        /// The checked transaction belongs to another producer group.
        TRANSACTION_STATE_GROUP_WRONG = 203,
        /// In unit mode, the message names no buyer.
        NO_BUYER_ID = 204,
        /// In unit mode, the message belongs to another unit.
        NOT_IN_CURRENT_UNIT = 205,
        /// No such consumer is connected.
        CONSUMER_NOT_ONLINE = 206,
        /// The consumer did not answer the broker in time.
        CONSUME_MSG_TIMEOUT = 207,
        /// There is no such message.
        NO_MESSAGE = 208,
        /// Too many pops are waiting already. Up to 5.0, also: an ACL account could not be saved.
        POLLING_FULL = 209,
        /// A pop found nothing in its time. Up to 5.0, also: an ACL account could not be deleted.
        POLLING_TIMEOUT = 210,
        /// There is no such broker. Up to 5.0, also: the ACL's address list could not be saved.
        BROKER_NOT_EXIST = 211,
        /// The broker has not yet indexed all of its log.
        BROKER_DISPATCH_NOT_COMPLETE = 212,
        /// The group broadcasts, so the broker keeps no offsets for it.
        BROADCAST_CONSUMPTION = 213,
        /// The broker asks the client to slow down.
        FLOW_CONTROL = 215,
        /// This broker does not own the queue of the static topic.
        NOT_LEADER_FOR_QUEUE = 501,
        /// The operation is not allowed on this message.
        ILLEGAL_OPERATION = 604,
        /// The server is stopping and did not run the request; send it on a new connection.
        GO_AWAY = 1500,
        /// The master epoch is out of date.
        CONTROLLER_FENCED_MASTER_EPOCH = 2000,
        /// The epoch of the in-sync set is out of date.
        CONTROLLER_FENCED_SYNC_STATE_SET_EPOCH = 2001,
        /// The sender is not the group's master.
        CONTROLLER_INVALID_MASTER = 2002,
        /// The set names a broker that is not in the group.
        CONTROLLER_INVALID_REPLICAS = 2003,
        /// No broker can be elected.
        CONTROLLER_MASTER_NOT_AVAILABLE = 2004,
        /// The controller cannot make sense of the request.
        CONTROLLER_INVALID_REQUEST = 2005,
        /// The set names a broker that is not alive.
        CONTROLLER_BROKER_NOT_ALIVE = 2006,
        /// This controller is not the leader.
        CONTROLLER_NOT_LEADER = 2007,
        /// The controller does not know the broker group.
        CONTROLLER_BROKER_METADATA_NOT_EXIST = 2008,
        /// The broker's data cannot be removed.
        CONTROLLER_INVALID_CLEAN_BROKER_METADATA = 2009,
        /// The broker must register with the controller first.
        CONTROLLER_BROKER_NEED_TO_BE_REGISTERED = 2010,
        /// The old master is alive, so there is no election.
        CONTROLLER_MASTER_STILL_EXIST = 2011,
        /// The election failed. In 5.0: the registration failed.
        CONTROLLER_ELECT_MASTER_FAILED = 2012,
        /// The in-sync set could not be changed.
        CONTROLLER_ALTER_SYNC_STATE_SET_FAILED = 2013,
        /// The broker id is taken or out of turn.
        CONTROLLER_BROKER_ID_INVALID = 2014,
        /// The controller's Raft layer failed.
        CONTROLLER_JRAFT_INTERNAL_ERROR = 2015,
        /// The controller has had no heartbeat from the broker.
        CONTROLLER_BROKER_LIVE_INFO_NOT_EXISTS = 2016,
        /// The broker has as many light queues as it allows.
        LMQ_QUOTA_EXCEEDED = 2017,
        /// The broker has as many lite subscriptions as it allows.
        LITE_SUBSCRIPTION_QUOTA_EXCEEDED = 2018,
        /// There is no such user.
        USER_NOT_EXIST = 3001,
        /// There is no such access policy.
        POLICY_NOT_EXIST = 3002,
    }
}
