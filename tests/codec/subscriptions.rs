//! Subscriptions from filters.

use std::collections::BTreeSet;

use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::clients::SubscriptionData;

fn by_tags(expression: &str) -> SubscriptionData {
    SubscriptionData::by_tags("orders", expression, UnixMillis(5))
}

#[test]
fn tags_are_split_and_trimmed_as_in_java() {
    for (expression, tags) in [
        ("a||b", &["a", "b"][..]),
        (" b ||\ta\u{1} || || b||", &["a", "b"]),
        ("a|b", &["a|b"]),
        ("a|||b", &["a", "|b"]),
        ("a b", &["a b"]),
        ("a || *", &["*", "a"]),
        (" * ", &["*"]),
        ("\u{3000}a", &["\u{3000}a"]),
    ] {
        let subscription = by_tags(expression);
        assert_eq!(Vec::from_iter(subscription.tags.iter().map(|tag| &**tag)), tags, "{expression:?}");
        assert_eq!((&*subscription.expression, &*subscription.expression_type), (expression, "TAG"));
        assert_eq!(subscription.version, UnixMillis(5));
    }
}

/// Java's hash is the sum of each UTF-16 unit times 31 to the number of units after it, in 32 bits.
#[test]
fn hashes_are_javas() {
    for (tag, hash) in [
        ("TagA", ((84 * 31 + 97) * 31 + 103) * 31 + 65),
        ("订单", 0x8BA2 * 31 + 0x5355),
        ("🚀", 0xD83D * 31 + 0xDE80),
        ("polygenelubricants", i32::MIN),
    ] {
        assert_eq!(by_tags(tag).tag_hashes, BTreeSet::from([hash]));
    }
}

#[test]
fn a_tag_with_the_same_hash_is_not_wanted() {
    assert_eq!(by_tags("Aa").tag_hashes, by_tags("BB").tag_hashes);
    assert_eq!([Some("Aa"), Some("BB"), None].map(|tag| by_tags("Aa").wants_tag(tag)), [true, false, false]);
}

#[test]
fn a_star_nothing_and_sql_want_every_tag() {
    let sql = SubscriptionData::by_sql("orders", "a || b", UnixMillis(5));
    let all = [by_tags("*"), by_tags(""), sql];
    let filters = all.each_ref().map(|it| (&*it.expression_type, &*it.expression));
    assert_eq!(filters, [("TAG", "*"), ("TAG", "*"), ("SQL92", "a || b")]);
    for subscription in all {
        assert!(subscription.tags.is_empty() && subscription.tag_hashes.is_empty());
        assert!(subscription.wants_tag(Some("any")) && subscription.wants_tag(None));
    }
}
