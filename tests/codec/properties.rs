//! Message properties, against splitting the text.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Properties, PropertyError};

use crate::support::*;

/// So few letters that keys repeat, end in one another and turn up inside values.
const WIRE: &str = "([abé]{0,2}\u{1}?[abé\u{1}]{0,6}\u{2}?){0,8}";

fn split(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let items = text.split('\u{2}').filter_map(|item| item.split_once('\u{1}'));
    items.filter(|(key, value)| !key.is_empty() && !value.is_empty())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reading_agrees_with_a_split(text in WIRE) {
        let (properties, map) = (Properties::from_wire(&text), BTreeMap::from_iter(split(&text)));
        prop_assert!(properties.iter().eq(split(&text)));
        prop_assert_eq!(&properties.to_map(), &map);
        for key in map.keys().copied().chain(["", "a", "ab", "é", "a\u{1}", "\u{2}a", "a\u{1}b"]) {
            prop_assert_eq!(properties.get(key), map.get(key).copied(), "{:?}", key);
        }
    }

    #[test]
    fn setting_and_removing_touch_one_key(text in WIRE, key in "[abé]", value in "[a\u{1}]{1,3}") {
        let (mut properties, mut map) = (Properties::from_wire(&text), BTreeMap::from_iter(split(&text)));
        properties.set(&key, &value)?;
        map.insert(&key, &value);
        prop_assert_eq!(&BTreeMap::from_iter(split(properties.as_str())), &map);

        let mut emptied = properties.clone();
        emptied.set(&key, "")?;
        properties.remove(&key);
        map.remove(&*key);
        prop_assert_eq!(&emptied.to_map(), &map);
        prop_assert_eq!(properties.to_map(), map);
    }
}

#[test]
fn separators_are_refused_and_change_nothing() {
    let mut properties = Properties::from_wire("key\u{1}old");
    for (key, value) in [("key\u{1}", "v"), ("key\u{2}", "v"), ("key", "v\u{2}")] {
        assert_fails_with(properties.set(key, value), &["key", "separator"]);
        assert_eq!(properties.as_str(), "key\u{1}old");
    }
}

#[test]
fn what_readers_would_skip_is_not_written() {
    let mut properties = Properties::default();
    properties.set("key", "").unwrap();
    properties.set("", "value").unwrap();
    assert_eq!(properties.as_str(), "");
}

#[test]
fn named_properties_have_javas_keys() -> Result<(), PropertyError> {
    let mut p = Properties::default();
    p.set_tags("tag")?;
    p.set_keys(" k1  k2")?;
    p.set_unique_id("id")?;
    p.set_sharding_key("shard")?;
    p.set_producer_group("group")?;
    p.set_correlation_id("pair")?;
    p.set_reply_to("client")?;
    p.set_delay_level(3);
    p.set_delay_millis(1 << 40);
    p.set_deliver_at(UnixMillis(5));
    p.set_waits_for_store(false);
    p.set_prepared(true);
    let expected = "TAGS=tag;KEYS= k1  k2;UNIQ_KEY=id;__SHARDINGKEY=shard;PGROUP=group;CORRELATION_ID=pair;\
        REPLY_TO_CLIENT=client;DELAY=3;TIMER_DELAY_MS=1099511627776;TIMER_DELIVER_MS=5;WAIT=false;TRAN_MSG=true;";
    assert_eq!(p, readable(expected));

    let texts =
        [p.tags(), p.unique_id(), p.sharding_key(), p.producer_group(), p.correlation_id(), p.reply_to()];
    assert_eq!(texts, ["tag", "id", "shard", "group", "pair", "client"].map(Some));
    assert!(p.each_key().eq(["k1", "k2"]));
    assert_eq!(
        (p.delay_level(), p.delay_millis(), p.deliver_at()),
        (Some(3), Some(1 << 40), Some(UnixMillis(5)))
    );
    assert_eq!((p.waits_for_store(), p.is_prepared()), (Some(false), Some(true)));

    let p =
        readable("RETRY_TOPIC=a;REAL_TOPIC=b;ORIGIN_MESSAGE_ID=c;CLUSTER=d;MSG_REGION=e;POP_CK=f;REAL_QID=7");
    let texts = [p.retry_topic(), p.real_topic(), p.origin_id(), p.cluster(), p.region(), p.pop_handle()];
    assert_eq!((texts, p.real_queue_id()), (["a", "b", "c", "d", "e", "f"].map(Some), Some(7)));
    Ok(())
}

#[test]
fn named_values_are_parsed_as_in_java() {
    let p = readable("DELAY=soon;TIMER_DELAY_MS=+07;TIMER_DELIVER_MS=1.5;WAIT=no;TRAN_MSG=TRUE");
    assert_eq!((p.delay_level(), p.delay_millis(), p.deliver_at()), (None, Some(7), None));
    assert_eq!((p.waits_for_store(), p.is_prepared()), (Some(false), Some(true)));
    assert_eq!((p.tags(), p.each_key().count()), (None, 0));
}

fn readable(text: &str) -> Properties<'static> {
    Properties::from_wire(text.replace('=', "\u{1}").replace(';', "\u{2}"))
}
