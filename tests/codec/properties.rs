//! Message properties, against splitting the text.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rocketmq_wire::message::Properties;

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
