//! Which groups a client is in: what it tells a broker, and what the broker tells others.

use crate::code::{Language, Version};
use crate::protocol::prelude::*;

/// The type of a filter that lists tags, such as `a || b`, or is `*` for all.
pub const TAG_EXPRESSION: &str = "TAG";

/// The type of a filter that is a condition on properties, such as `price > 5`.
pub const SQL_EXPRESSION: &str = "SQL92";

requests! {
    /// Tells a broker which groups a client is in. The broker forgets a client that stays silent.
    Heartbeat = HEART_BEAT: (Rpc<'a>, HeartbeatData) -> ((), ());
    /// Takes a client out of a group.
    UnregisterClient = UNREGISTER_CLIENT: (UnregisterClientHeader<'a>, ()) -> ((), ());
    /// Asks who is in a consumer group, so as to share queues among them.
    GetConsumerIds = GET_CONSUMER_LIST_BY_GROUP:
        (GetConsumerIdsHeader<'a>, ()) -> ((), ConsumerIds), read_only;
    /// A broker tells a group's consumers, oneway, that one has come or gone.
    NotifyConsumersChanged = NOTIFY_CONSUMER_IDS_CHANGED: (NotifyConsumersChangedHeader<'a>, ()) -> ((), ());
    /// Asks whether a broker can use a filter.
    CheckSubscription = CHECK_CLIENT_CONFIG: ((), CheckSubscriptionBody) -> ((), ()), read_only;
    /// Asks for a consumer group's connections and subscriptions.
    GetConsumerConnections = GET_CONSUMER_CONNECTION_LIST:
        (GetConsumerConnectionsHeader<'a>, ()) -> ((), ConsumerConnections), read_only;
    /// Asks for a producer group's connections.
    GetProducerConnections = GET_PRODUCER_CONNECTION_LIST:
        (GetProducerConnectionsHeader<'a>, ()) -> ((), ProducerConnections), read_only;
    /// Asks for the producers of all groups.
    GetProducers = GET_ALL_PRODUCER_INFO: ((), ()) -> ((), Producers), read_only;
    /// Asks for a group's subscription to a topic.
    GetSubscription = QUERY_SUBSCRIPTION_BY_CONSUMER:
        (GetSubscriptionHeader<'a>, ()) -> ((), GroupSubscription), read_only;
}

headers! {
    /// The fields of [`UnregisterClient`].
    #[doc(alias = "UnregisterClientRequestHeader")]
    UnregisterClientHeader<'a>: Rpc, new(client_id: Str<'a>) {
        /// Who leaves, by the id in its heartbeats.
        client_id: Str<'a> = "clientID";
        /// The producer group that it leaves.
        producer_group: Option<Str<'a>> = "producerGroup";
        /// The consumer group that it leaves.
        consumer_group: Option<Str<'a>> = "consumerGroup";
    }

    /// The fields of [`GetConsumerIds`].
    #[doc(alias = "GetConsumerListByGroupRequestHeader")]
    GetConsumerIdsHeader<'a>: Rpc, new(group: Str<'a>) {
        /// The consumer group whose members are wanted.
        group: Str<'a> = "consumerGroup";
    }

    /// The fields of [`NotifyConsumersChanged`].
    #[doc(alias = "NotifyConsumerIdsChangedRequestHeader")]
    NotifyConsumersChangedHeader<'a>: Rpc, new(group: Str<'a>) {
        /// The consumer group that is to share its queues anew.
        group: Str<'a> = "consumerGroup";
    }

    /// The fields of [`GetConsumerConnections`].
    #[doc(alias = "GetConsumerConnectionListRequestHeader")]
    GetConsumerConnectionsHeader<'a>: Rpc, new(group: Str<'a>) {
        /// The consumer group to describe. One without connections gets `CONSUMER_NOT_ONLINE`.
        group: Str<'a> = "consumerGroup";
    }

    /// The fields of [`GetProducerConnections`].
    #[doc(alias = "GetProducerConnectionListRequestHeader")]
    GetProducerConnectionsHeader<'a>: Rpc, new(producer_group: Str<'a>) {
        /// The group whose members are wanted. One without connections is an error.
        producer_group: Str<'a> = "producerGroup";
    }

    /// The fields of [`GetSubscription`].
    #[doc(alias = "QuerySubscriptionByConsumerRequestHeader")]
    GetSubscriptionHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>) {
        /// The consumer group whose heartbeats have the subscription.
        group: Str<'a> = "group";
        /// Which of its subscriptions is wanted.
        topic: Option<Str<'a>> = "topic";
    }
}

bodies! {
    /// The groups that one client is in.
    #[derive(Eq)]
    HeartbeatData, new(client_id: Text) {
        /// Names the client, such as `192.0.2.7@4711`. Queues are shared by it, so it must be unique in a group.
        client_id: Text = "clientID";
        /// The groups in which it reads, with their subscriptions.
        consumers: Vec<ConsumerData> = "consumerDataSet";
        /// A hash of the rest, by which the broker sees that nothing has changed. 0 is none.
        fingerprint: i32 = "heartbeatFingerprint";
        /// The groups in which it sends. The broker may ask it about their transactions.
        producers: Vec<ProducerData> = "producerDataSet";
        /// Whether the subscriptions are left out, because the fingerprint is as before.
        without_subscriptions: bool = "withoutSub";
    }

    /// A client's part in a producer group.
    #[derive(Eq)]
    ProducerData, new(group: Text) {
        /// The name that producers share if they can answer for each other's transactions.
        group: Text = "groupName";
    }

    /// A client's part in a consumer group.
    #[derive(Eq)]
    ConsumerData, new(
        group: Text, consume_type: ConsumeType, message_model: MessageModel, consume_from: ConsumeFrom
    ) {
        /// Where the group starts if it has no offset.
        consume_from: ConsumeFrom = "consumeFromWhere";
        /// How it gets its messages.
        consume_type: ConsumeType = "consumeType";
        /// The name that consumers share if they split the queues and keep common offsets.
        group: Text = "groupName";
        /// How the group shares messages.
        message_model: MessageModel = "messageModel";
        /// What it reads.
        subscriptions: Vec<SubscriptionData> = "subscriptionDataSet";
        /// Whether the consumer runs in unit mode.
        unit_mode: bool = "unitMode";
    }

    /// A topic, and which of its messages a consumer wants.
    #[derive(Eq)]
    SubscriptionData, new(topic: Text, expression: Text) {
        /// Whether the filter is a Java class on a filter server.
        class_filter: bool = "classFilterMode";
        /// Java's hash of each tag. The broker filters by these.
        tag_hashes: BTreeSet<i32> = "codeSet";
        /// [`TAG_EXPRESSION`] or [`SQL_EXPRESSION`].
        expression_type: Text = "expressionType" or(Text::from_static(TAG_EXPRESSION));
        /// Which messages are wanted, such as `a || b`, in the language of `expression_type`.
        expression: Text = "subString";
        /// When the subscription was made. In a group the latest wins.
        version: UnixMillis = "subVersion";
        /// The tags in the filter. The consumer filters by these again, since hashes collide.
        tags: BTreeSet<Text> = "tagsSet";
        /// What is subscribed to. A group has one subscription for each topic.
        topic: Text = "topic";
    }

    /// The members of a consumer group.
    #[doc(alias = "GetConsumerListByGroupResponseBody")]
    #[derive(Eq)]
    ConsumerIds {
        /// Their client ids, in no order.
        client_ids: Vec<Text> = "consumerIdList";
    }

    /// The body of [`CheckSubscription`].
    #[doc(alias = "CheckClientRequestBody")]
    #[derive(Eq)]
    CheckSubscriptionBody, new(client_id: Text, group: Text, subscription: SubscriptionData) {
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Text = "clientId";
        /// The consumer group that means to subscribe.
        group: Text = "group";
        /// The tenant's namespace.
        namespace: Option<Text> = "namespace";
        /// The subscription to check.
        subscription: Option<SubscriptionData> = "subscriptionData";
    }

    /// The answer to [`GetSubscription`].
    #[doc(alias = "QuerySubscriptionResponseBody")]
    #[derive(Eq)]
    GroupSubscription, new(group: Text, topic: Text) {
        /// The consumer group that was asked about.
        group: Text = "group";
        /// The subscription, if a connected consumer has one.
        subscription: Option<SubscriptionData> = "subscriptionData";
        /// The topic that was asked about.
        topic: Text = "topic";
    }

    /// A consumer group, as its heartbeats describe it.
    #[doc(alias = "ConsumerConnection")]
    #[derive(Eq)]
    ConsumerConnections {
        /// One entry for each member that is connected to this broker.
        connections: Vec<ClientConnection> = "connectionSet";
        /// Where the group starts if it has no offset.
        consume_from: ConsumeFrom = "consumeFromWhere";
        /// How it gets its messages.
        consume_type: ConsumeType = "consumeType";
        /// How the group shares messages.
        message_model: MessageModel = "messageModel";
        /// What it reads, by topic.
        subscriptions: BTreeMap<Text, SubscriptionData> = "subscriptionTable";
    }

    /// A producer group.
    #[doc(alias = "ProducerConnection")]
    #[derive(Eq)]
    ProducerConnections {
        /// One entry for each member that is connected to this broker.
        connections: Vec<ClientConnection> = "connectionSet";
    }

    /// One client's connection to a broker.
    #[doc(alias = "Connection")]
    #[derive(Eq)]
    ClientConnection, new(client_id: Text, address: Text) {
        /// The address that it comes from.
        address: Text = "clientAddr";
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Text = "clientId";
        /// What the client's frames say that it is written in.
        language: Option<Language> = "language";
        /// The release that the client's frames claim.
        version: Version = "version";
    }

    /// All producers that are connected to a broker.
    #[doc(alias = "ProducerTableInfo")]
    #[derive(Eq)]
    Producers {
        /// The members of each group.
        groups: BTreeMap<Text, Vec<ProducerInfo>> = "data";
    }

    /// One producer.
    #[derive(Eq)]
    ProducerInfo, new(client_id: Text, address: Text) {
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Text = "clientId";
        /// What the client's frames say that it is written in.
        language: Option<Language> = "language";
        /// When it was last heard from.
        last_heartbeat_at: UnixMillis = "lastUpdateTimestamp";
        /// The address that it comes from.
        address: Text = "remoteIP";
        /// The release that the client's frames claim.
        version: Version = "version";
    }
}

enums! {
    /// How a consumer gets its messages.
    ConsumeType {
        /// The application pulls.
        Pull = "CONSUME_ACTIVELY",
        /// The client pulls, and calls the application.
        Push = "CONSUME_PASSIVELY",
        /// The client pops.
        Pop = "CONSUME_POP",
    }

    /// How a group shares messages.
    MessageModel {
        /// Every member gets every message.
        Broadcasting = "BROADCASTING",
        /// One member gets each message.
        Clustering = "CLUSTERING",
        /// Each member gets those of the lite topics that it has chosen.
        LiteSelective = "LITE_SELECTIVE",
    }

    /// Where a group starts in a queue for which it has no offset.
    #[doc(alias = "ConsumeFromWhere")]
    ConsumeFrom {
        /// At the end.
        LastOffset = "CONSUME_FROM_LAST_OFFSET",
        /// Obsolete, and taken as `LastOffset`.
        LastOffsetOrMinAtFirstBoot = "CONSUME_FROM_LAST_OFFSET_AND_FROM_MIN_WHEN_BOOT_FIRST",
        /// Obsolete, and taken as `LastOffset`.
        MinOffset = "CONSUME_FROM_MIN_OFFSET",
        /// Obsolete, and taken as `LastOffset`.
        MaxOffset = "CONSUME_FROM_MAX_OFFSET",
        /// At the oldest message.
        FirstOffset = "CONSUME_FROM_FIRST_OFFSET",
        /// At a time that the consumer is configured with.
        Timestamp = "CONSUME_FROM_TIMESTAMP",
    }
}
