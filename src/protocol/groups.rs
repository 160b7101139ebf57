//! The settings of consumer groups on a broker. Java calls these subscription groups.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::groups::{GroupConfig, PutGroup};
//!
//! let mut group = GroupConfig::new("billing");
//! group.may_broadcast = false;
//! let frame = Call::<PutGroup>::with_body(&(), &group).to_frame(&Format::default())?;
//! assert!(str::from_utf8(frame.body())?.contains(r#""consumeBroadcastEnable":false"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;
use super::routes::TopicList;

/// The delays of a [`CustomRetryPolicy`] that names none.
const DEFAULT_DELAYS_MILLIS: [i64; 18] = [
    1_000, 5_000, 10_000, 30_000, 60_000, 120_000, 180_000, 240_000, 300_000, 360_000, 420_000, 480_000,
    540_000, 600_000, 1_200_000, 1_800_000, 3_600_000, 7_200_000,
];

requests! {
    /// Creates a group, or replaces its settings.
    PutGroup = UPDATE_AND_CREATE_SUBSCRIPTIONGROUP: ((), GroupConfig) -> ((), ());
    /// Like [`PutGroup`], for several.
    PutGroups = UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST: ((), PutGroupsBody) -> ((), ());
    /// Asks for a group's settings. Asking for an unknown group creates it, unless the broker's
    /// `autoCreateSubscriptionGroup` is off.
    GetGroup = GET_SUBSCRIPTIONGROUP_CONFIG: (GetGroupHeader<'a>, ()) -> ((), GroupConfig);
    /// Asks for the settings of all groups, whole or a page at a time. Slaves copy them so.
    GetAllGroups = GET_ALL_SUBSCRIPTIONGROUP_CONFIG:
        (GetAllGroupsHeader<'a>, ()) -> (GetAllGroupsReplyHeader, GroupConfigs), read_only;
    /// Deletes a group.
    DeleteGroup = DELETE_SUBSCRIPTIONGROUP: (DeleteGroupHeader<'a>, ()) -> ((), ());
    /// Like [`DeleteGroup`], for several. From 5.5.1.
    DeleteGroups = DELETE_SUBSCRIPTION_GROUP_LIST: ((), DeleteGroupsBody) -> ((), ());
    /// Allows or forbids a group to read a topic, and says how that now stands.
    SetGroupAccess = UPDATE_AND_GET_GROUP_FORBIDDEN: (SetGroupAccessHeader<'a>, ()) -> ((), GroupAccess);
    /// Asks which groups subscribe to a topic or have offsets in it.
    GetGroupsOfTopic = QUERY_TOPIC_CONSUME_BY_WHO:
        (GetGroupsOfTopicHeader<'a>, ()) -> ((), GroupList), read_only;
    /// Asks in which topics a group has offsets.
    GetTopicsOfGroup = QUERY_TOPICS_BY_CONSUMER:
        (GetTopicsOfGroupHeader<'a>, ()) -> ((), TopicList), read_only;
}

headers! {
    /// The fields of [`GetGroup`].
    #[doc(alias = "GetSubscriptionGroupConfigRequestHeader")]
    GetGroupHeader<'a>: Rpc, new(group: Str<'a>) {
        /// The consumer group whose settings are wanted.
        group: Str<'a> = "group";
    }

    /// The fields of [`GetAllGroups`].
    #[doc(alias = "GetAllSubscriptionGroupRequestHeader")]
    GetAllGroupsHeader<'a> {
        /// The index of the first group that is wanted.
        start: Option<i32> = "groupSeq";
        /// The version of the pages so far. If it is out of date, the broker starts over.
        data_version: Option<VersionText<'a>> = "dataVersion";
        /// The size of a page.
        max_groups: Option<i32> = "maxGroupNum";
    }

    /// The answer to [`GetAllGroups`].
    #[doc(alias = "GetAllSubscriptionGroupResponseHeader")]
    GetAllGroupsReplyHeader {
        /// How many groups there are on all pages together.
        total_groups: Option<i32> = "totalGroupNum";
    }

    /// The fields of [`DeleteGroup`].
    #[doc(alias = "DeleteSubscriptionGroupRequestHeader")]
    DeleteGroupHeader<'a>: Rpc, new(group: Str<'a>) {
        /// The consumer group whose settings are to go.
        group: Str<'a> = "groupName";
        /// Whether its offsets go too.
        clean_offsets: bool = "cleanOffset" or(false);
        /// The same, for a broker of 4.9.
        remove_offsets: Option<bool> = "removeOffset";
    }

    /// The fields of [`SetGroupAccess`].
    #[doc(alias = "UpdateGroupForbiddenRequestHeader")]
    SetGroupAccessHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>) {
        /// The consumer group that is allowed or forbidden to read.
        group: Str<'a> = "group";
        /// The one topic that this holds for.
        topic: Str<'a> = "topic";
        /// Whether it may read. None changes nothing.
        readable: Option<bool> = "readable";
    }

    /// The fields of [`GetGroupsOfTopic`].
    #[doc(alias = "QueryTopicConsumeByWhoRequestHeader")]
    GetGroupsOfTopicHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic whose readers are wanted.
        topic: Str<'a> = "topic";
    }

    /// The fields of [`GetTopicsOfGroup`].
    #[doc(alias = "QueryTopicsByConsumerRequestHeader")]
    GetTopicsOfGroupHeader<'a>: Rpc, new(group: Str<'a>) {
        /// The consumer group whose stored offsets are searched.
        group: Str<'a> = "group";
    }
}

bodies! {
    /// The settings of one consumer group.
    #[doc(alias = "SubscriptionGroupConfig")]
    #[derive(Eq)]
    GroupConfig, new(group: Text) {
        /// Further settings. In a request `+name` sets one and `-name` removes it.
        attributes: BTreeMap<Text, Text> = "attributes";
        /// The member of the broker group to pull from.
        broker_id: BrokerId = "brokerId";
        /// Whether its consumers may each read every message.
        may_broadcast: bool = "consumeBroadcastEnable" or(true);
        /// Whether it may read at all.
        may_consume: bool = "consumeEnable" or(true);
        /// Whether it may start at the oldest message. Brokers do not check this.
        may_consume_from_min: bool = "consumeFromMinEnable" or(true);
        /// Whether a proxy delivers to it in order.
        ordered: bool = "consumeMessageOrderly";
        /// How long consuming one message may take.
        consume_timeout_minutes: i32 = "consumeTimeoutMinute" or(15);
        /// The name that its consumers give in their heartbeats and pulls.
        group: Text = "groupName";
        /// How long a failed message waits.
        retry_policy: RetryPolicy = "groupRetryPolicy";
        /// Flag bits of the group, to which Apache's releases give no meaning.
        group_sys_flags: i32 = "groupSysFlag";
        /// Whether its consumers are told when one comes or goes.
        notify_changes: bool = "notifyConsumerIdsChangedEnable" or(true);
        /// After how many retries a message goes to the dead-letter queue.
        max_retries: i32 = "retryMaxTimes" or(16);
        /// How many queues its retry topic has. With 0, failed messages are dropped.
        retry_queues: i32 = "retryQueueNums" or(1);
        /// Subscriptions that are stored with the group.
        subscriptions: Option<Vec<StoredSubscription>> = "subscriptionDataSet";
        /// The member to pull from when the group is far behind.
        broker_id_when_slow: BrokerId = "whichBrokerWhenConsumeSlowly" or(BrokerId(1));
    }

    /// A subscription in a group's settings.
    #[doc(alias = "SimpleSubscriptionData")]
    #[derive(Eq)]
    StoredSubscription, new(topic: Text, expression_type: Text, expression: Text) {
        /// Which messages are wanted, such as `a || b`, in the language of `expression_type`.
        expression: Text = "expression";
        /// The filter's language: `TAG` or `SQL92`.
        expression_type: Text = "expressionType";
        /// The topic that the filter applies to.
        topic: Text = "topic";
        /// Grows with every change.
        version: i64 = "version";
    }

    /// How long a failed message waits before it comes again.
    #[doc(alias = "GroupRetryPolicy")]
    #[derive(Eq)]
    RetryPolicy {
        /// The delays, if they are listed.
        custom: Option<CustomRetryPolicy> = "customizedRetryPolicy";
        /// The delays, if they grow by a factor.
        exponential: Option<ExponentialRetryPolicy> = "exponentialRetryPolicy";
        /// Which of the two counts. If that one is absent, its defaults do.
        kind: RetryPolicyKind = "type" or(RetryPolicyKind::Custom);
    }

    /// Delays from a list.
    #[doc(alias = "CustomizedRetryPolicy")]
    #[derive(Eq)]
    CustomRetryPolicy {
        /// The delays. The first retry waits for the third, and the last one repeats.
        delays_millis: Vec<i64> = "next" or(DEFAULT_DELAYS_MILLIS.into());
    }

    /// Delays that grow by a factor.
    #[derive(Eq)]
    ExponentialRetryPolicy {
        /// The first delay.
        initial_millis: i64 = "initial" or(5000);
        /// The delay at which growth stops.
        max_millis: i64 = "max" or(7_200_000);
        /// What each delay is multiplied by to give the next.
        multiplier: i64 = "multiplier" or(2);
    }

    /// The body of [`PutGroups`].
    #[doc(alias = "SubscriptionGroupList")]
    #[derive(Eq)]
    PutGroupsBody {
        /// The settings of each group.
        groups: Vec<GroupConfig> = "groupConfigList";
    }

    /// The body of [`DeleteGroups`].
    #[doc(alias = "DeleteSubscriptionGroupListRequestBody")]
    #[derive(Eq)]
    DeleteGroupsBody, new(groups: Vec<Text>) {
        /// Whether their offsets go too.
        clean_offsets: bool = "cleanOffset";
        /// The consumer groups whose settings are to go.
        groups: Vec<Text> = "groupNameList";
    }

    /// All groups on a broker, or a page of them.
    #[doc(alias = "SubscriptionGroupWrapper")]
    #[derive(Eq)]
    GroupConfigs {
        /// The version of this table.
        data_version: DataVersion = "dataVersion";
        /// What is forbidden, by group and then by topic.
        forbidden: BTreeMap<Text, BTreeMap<Text, Perm>> = "forbiddenTable";
        /// The settings, by group.
        groups: BTreeMap<Text, GroupConfig> = "subscriptionGroupTable";
    }

    /// The answer to [`SetGroupAccess`].
    #[doc(alias = "GroupForbidden")]
    #[derive(Eq)]
    GroupAccess, new(group: Text, topic: Text) {
        /// The consumer group that the request named.
        group: Text = "group";
        /// Whether the group may read the topic.
        readable: Option<bool> = "readable";
        /// The topic that the request named.
        topic: Text = "topic";
    }

    /// Names of consumer groups.
    #[derive(Eq)]
    GroupList {
        /// Each group once. Java sends them in no order.
        groups: BTreeSet<Text> = "groupList";
    }
}

enums! {
    /// The kinds of [`RetryPolicy`].
    #[doc(alias = "GroupRetryPolicyType")]
    RetryPolicyKind {
        /// Delays grow by a factor.
        Exponential = "EXPONENTIAL",
        /// Delays come from a list.
        Custom = "CUSTOMIZED",
    }
}
