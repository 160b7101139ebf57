//! Making a subscription from a filter.

use super::{SQL_EXPRESSION, SubscriptionData};
use crate::basics::{JavaHash, Text, UnixMillis};

impl SubscriptionData {
    /// Subscribes to the messages that have one of some tags, as in `paid || shipped`. `*` or nothing means all.
    ///
    /// `now` becomes its version. For any other expression without a tag, such as `||`, brokers deliver nothing.
    ///
    /// ```
    /// use rocketmq_wire::machine::UnixMillis;
    /// use rocketmq_wire::protocol::clients::SubscriptionData;
    ///
    /// let subscription = SubscriptionData::by_tags("orders", "a || b", UnixMillis(0));
    /// assert_eq!(subscription.tag_hashes, [97, 98].into());
    /// assert!(subscription.wants_tag(Some("a")) && !subscription.wants_tag(None));
    /// ```
    #[doc(alias = "buildSubscriptionData", alias = "FilterAPI")]
    pub fn by_tags(topic: impl Into<Text>, expression: &str, now: UnixMillis) -> Self {
        let mut subscription = Self { version: now, ..Self::new(topic, "*") };
        if !matches!(expression, "" | "*") {
            // Java's `trim` takes control characters and the space, but no other white space.
            let tags = expression
                .split("||")
                .map(|tag| tag.trim_matches(|c| c <= ' '))
                .filter(|tag| !tag.is_empty());
            subscription.tag_hashes = tags.clone().map(|tag| JavaHash::from(tag).0).collect();
            subscription.tags = tags.map(Text::from).collect();
            subscription.expression = expression.into();
        }
        subscription
    }

    /// Subscribes to the messages whose properties meet an SQL92 condition. The broker must be set to allow that.
    pub fn by_sql(topic: impl Into<Text>, condition: &str, now: UnixMillis) -> Self {
        Self {
            version: now,
            expression_type: Text::from_static(SQL_EXPRESSION),
            ..Self::new(topic, condition)
        }
    }

    /// Whether a message with this tag is wanted. A broker compares only hashes, so a consumer must ask this too.
    pub fn wants_tag(&self, tag: Option<&str>) -> bool {
        self.tags.is_empty() || tag.is_some_and(|tag| self.tags.contains(tag))
    }
}
