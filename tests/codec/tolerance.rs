//! What fastjson reads beyond JSON. Each expected value is that of Apache's jars, and where the releases differ,
//! that of 5.3.3. `tests/vectors/tolerance.rs` asks them about generated forms.

use std::fmt::Debug;

use rocketmq_wire::code::Language;
use rocketmq_wire::json::from_slice;
use rocketmq_wire::protocol::auth::{Decision, PolicyEntry};
use rocketmq_wire::protocol::clients::*;
use rocketmq_wire::protocol::groups::{GroupAccess, GroupConfig, PutGroupsBody};
use rocketmq_wire::protocol::kv::KvTable;
use rocketmq_wire::protocol::offsets::QueueOffsets;
use rocketmq_wire::protocol::routes::{BrokerData, TopicRouteData};
use rocketmq_wire::protocol::topics::{TopicConfig, TopicFilterType};
use rocketmq_wire::protocol::{DataVersion, MessageQueue};
use serde::de::DeserializeOwned;

use crate::support::*;

#[track_caller]
fn read<T: DeserializeOwned>(text: &str) -> T {
    from_slice(text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[track_caller]
fn member<T: DeserializeOwned>(name: &str, value: &str) -> T {
    read(&format!(r#"{{"{name}":{value}}}"#))
}

#[track_caller]
fn assert_read_alike<T: DeserializeOwned + PartialEq + Debug + Default>(plain: &str, forms: &[&str]) {
    let want: T = serde_json::from_str(plain).unwrap();
    assert_ne!(want, T::default());
    for form in forms {
        assert_eq!(read::<T>(form), want, "{form}");
    }
}

#[test]
fn numbers() {
    for (forms, want) in [
        (&["1.0", "1.9", "1.", "+1", "001", "1L", "1.5F", "10e-1", "true", "'1'", r#""1.00""#, "[1]"][..], 1),
        (&["1e3", "1E+3", r#""1,000""#], 1000),
        (&["-1.9"], -1),
        (&["-0", ".5", "1e-1", "0e99999999999", "false"], 0),
    ] {
        for form in forms {
            assert_eq!(member::<TopicConfig>("readQueueNums", form).read_queues, want, "{form}");
            assert_eq!(member::<DataVersion>("counter", form).counter, i64::from(want), "{form}");
            assert_eq!(json_frame(&format!(r#"{{"code":{form}}}"#)).code(), want, "{form}");
        }
    }
    assert_eq!(member::<DataVersion>("counter", "9007199254740993.0").counter, (1 << 53) + 1);
    assert_eq!(read::<[f64; 4]>(r#"[5L, .5, " 5", "1,000"]"#), [5.0, 0.5, 5.0, 1000.0]);
}

#[test]
fn booleans() {
    for (forms, want) in [
        (["1", "1.0", r#""1""#, r#""TRUE""#, r#""Y""#, r#""T""#], true),
        (["0", "2", r#""0""#, r#""False""#, r#""N""#, r#""F""#], false),
    ] {
        for form in forms {
            assert_eq!(member::<GroupAccess>("readable", form).readable, Some(want), "{form}");
        }
    }
    for word in [r#""2""#, r#""yes""#, "TRUE"] {
        assert_fails_with(
            from_slice::<GroupAccess>(format!(r#"{{"readable":{word}}}"#).as_bytes()),
            &["expected"],
        );
    }
}

#[test]
fn other_values_as_text() {
    for (form, want) in [
        ("-5", "-5"),
        ("+5", "5"),
        ("5L", "5"),
        ("5F", "5.0"),
        ("1.50", "1.50"),
        ("1e2", "1E+2"),
        ("1.5e3", "1.5E+3"),
        ("1E-2", "0.01"),
        ("0.000001", "0.000001"),
        ("0.0000001", "1E-7"),
        ("true", "true"),
        ("{ a : 'x', \"b\" : [1, 2,] }", r#"{"a":"x","b":[1,2]}"#),
        (r#"'a"\'b'"#, r#"a"'b"#),
        (r#""\x41\xe9\0\7\v\F\.""#, "Aé\0\u{7}\u{b}\u{c}."),
    ] {
        assert_eq!(member::<TopicConfig>("topicName", form).name, want);
        let frame = json_frame(&format!(r#"{{"extFields":{{"a":{form}}},"remark":{form}}}"#));
        assert_eq!([frame.field("a").unwrap(), frame.remark().unwrap()], [want; 2]);
    }
}

#[test]
fn a_blank_is_absent_where_no_text_is_wanted() {
    for blank in [r#""""#, r#""null""#, r#""NULL""#, "NULL", "NaN", "undefined", "/* a */null"] {
        assert_eq!(member::<TopicConfig>("perm", blank), TopicConfig::default(), "{blank}");
        assert_eq!(member::<GroupAccess>("readable", blank).readable, None, "{blank}");
        for name in
            ["consumeEnable", "retryMaxTimes", "groupRetryPolicy", "attributes", "subscriptionDataSet"]
        {
            assert_eq!(member::<GroupConfig>(name, blank), GroupConfig::default(), "{name}: {blank}");
        }
        let frame = json_frame(&format!(r#"{{"code":{blank},"extFields":{blank}}}"#));
        assert_eq!((frame.code(), frame.fields().len()), (0, 0));
    }
    assert_eq!(member::<CheckSubscriptionBody>("subscriptionData", "[]").subscription, None);
    assert_eq!(member::<BrokerData>("zoneName", r#""""#).zone.unwrap(), "");
    assert_eq!(member::<TopicConfig>("topicName", r#""null""#).name, "null");
}

#[test]
fn constants_of_enums() {
    for form in ["1", r#""1""#, "1.0", r#""consume_passively""#, r#""consumePassively""#] {
        assert_eq!(member::<ConsumerData>("consumeType", form).consume_type, ConsumeType::Push, "{form}");
    }
    for form in ["1", r#""multi_tag""#] {
        assert_eq!(member::<TopicConfig>("topicFilterType", form).filter_type, TopicFilterType::MultiTag);
    }
    for form in ["9", r#""9""#, r#""go""#, "'GO'"] {
        assert_eq!(member::<ClientConnection>("language", form).language, Some(Language::GO), "{form}");
        assert_eq!(json_frame(&format!(r#"{{"language":{form}}}"#)).language(), Language::GO, "{form}");
    }
    for ordinal in ["3", "-1"] {
        let text = format!(r#"{{"consumeType":{ordinal}}}"#);
        assert_fails_with(from_slice::<ConsumerData>(text.as_bytes()), &[ordinal, "0 to 2", "consumeType"]);
    }
    // Java has a string here.
    assert_eq!(member::<PolicyEntry>("decision", "1").decision, Decision::Unknown("1".into()));
}

#[test]
fn names_of_members() {
    assert_read_alike::<TopicConfig>(
        r#"{"order":true,"topicName":"a"}"#,
        &[
            r#"{"Order":true,"TOPICNAME":"a"}"#,
            r#"{"isOrder":true,"topic_name":"a"}"#,
            r#"{"is_order":true,"-topic-name":"a"}"#,
            r#"{order:true,'topicName':"a"}"#,
            r#"{"order":true,"topicName":"a","TopicName":"b","isOrder":false}"#,
            r#"{"TopicName":"b","topicName":"a","Order":true,"ORDER":false}"#,
            r#"{"order":true,"topicName":"a","isPerm":1,"topic name":"b","getTopicName":"b"}"#,
        ],
    );
    assert_eq!(member::<GroupAccess>("isReadable", "false").readable, Some(false));
    assert_eq!(member::<KvTable>("table", r#"{"a":"1","A":"2"}"#).table.len(), 2);
}

#[test]
fn punctuation() {
    assert_read_alike::<TopicRouteData>(
        r#"{"brokerDatas":[{"brokerAddrs":{"0":"a","1":"b"}}],"orderTopicConf":"c"}"#,
        &[
            r#"{,"brokerDatas":[,{"brokerAddrs":{0:"a",,1:"b",},},],"orderTopicConf":"c",},"#,
            r#"{"brokerDatas":[{"brokerAddrs":{0:"a" 1:"b"}}] "orderTopicConf":"c"}"#,
            "// a\n{/*/*/brokerDatas:/**/[{'brokerAddrs':{'0':'a',1.0:'b'}}],orderTopicConf:'c'/* a */}// a",
            "\u{1}{\"brokerDatas\":{\"brokerAddrs\":[{0:\"a\",1L:\"b\"}]},\"orderTopicConf\":\"c\"}\0",
        ],
    );
    let frame = json_frame("\u{FEFF}{code:1 'extFields':{,a:'1' /* a */ \"b\":undefined,c:2,},}\0");
    assert_eq!(frame.code(), 1);
    assert_eq!(fields_of(&frame), [("a".into(), "1".into()), ("c".into(), "2".into())].into());
}

#[test]
fn one_value_for_a_list() {
    for form in [r#""a""#, r#"["a",]"#, r#"Set["a"]"#] {
        assert_eq!(member::<SubscriptionData>("tagsSet", form).tags, ["a".into()].into(), "{form}");
    }
    let heartbeat: HeartbeatData = read(r#"{"producerDataSet":{"groupName":"g"},"clientID":"c"}"#);
    assert_eq!(heartbeat.producers, [ProducerData::new("g")]);
    assert_eq!(heartbeat.client_id, "c");
    assert_fails_with(from_slice::<Vec<ProducerData>>(b"{}"), &["a list"]);
}

#[test]
fn a_queue_in_a_string_as_a_key() {
    let offsets: QueueOffsets = member("offsetTable", r#"{"{\"topic\":\"T\",\"queueId\":1}":5}"#);
    assert_eq!(offsets.offsets, [(MessageQueue::new("T", "", 1), 5)].into());
}

#[test]
fn a_reference_in_other_quotes_is_still_one() {
    for name in ["'$ref'", "$ref", r#"/**/"$ref""#] {
        let list = format!(
            r#"[{{"attributes":{{"a":"1"}}}},{{"attributes":{{{name}:'$.groupConfigList[0].attributes'}}}}]"#
        );
        let body: PutGroupsBody = member("groupConfigList", &list);
        assert_eq!(body.groups[1].attributes, [("a".into(), "1".into())].into(), "{name}");
    }
}

#[test]
fn a_null_item_has_no_place_and_is_named() {
    assert_fails_with(
        from_slice::<ConsumerIds>(br#"{"consumerIdList":["a",null]}"#),
        &["null", "consumerIdList"],
    );
}
