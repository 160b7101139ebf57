//! A JSON header means the same however it is laid out. Java's own layout takes a shortcut in the decoder.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use rocketmq_wire::code::Language;
use rocketmq_wire::frame::Frame;
use serde_json::{Value, json};

use crate::support::*;

fn escaped(text: &str) -> String {
    let units: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
    format!("\"{units}\"")
}

fn object(members: &[(String, String)], gap: &str) -> String {
    let members =
        Vec::from_iter(members.iter().map(|(key, value)| format!("{gap}{key}{gap}:{gap}{value}{gap}")));
    format!("{{{}}}", members.join(","))
}

fn quoted(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (text, 0..8).prop_map(|(text, dice)| if dice == 0 { escaped(&text) } else { json!(text).to_string() })
}

/// With repeats, nulls, bare values and escaped keys.
fn ext_fields() -> impl Strategy<Value = String> {
    let key = prop_oneof![prop::char::range('a', 'h').prop_map(String::from), text()];
    let value =
        prop_oneof![8 => quoted(text()), 1 => select(&["null", "true", "-12", "1.5"]).prop_map_into()];
    (vec((quoted(key), value), 0..30), select(&["", "", " "])).prop_map(|(fields, gap)| object(&fields, gap))
}

/// The members in Java's order, with a few of them missing.
fn members() -> impl Strategy<Value = Vec<(String, String)>> {
    let number = || prop_oneof![0..600, any::<i32>()].prop_map(|number: i32| number.to_string());
    let language = select(&[r#""JAVA""#, r#""GO""#, r#""JAVASCRIPT""#, r#""J\u0041VA""#]);
    ([number(), number(), number(), number()], ext_fields(), language, quoted(text())).prop_flat_map(
        |([code, flag, opaque, version], fields, language, remark)| {
            let members = [
                ("code", code),
                ("extFields", fields),
                ("flag", flag),
                ("language", language.into()),
                ("opaque", opaque),
                ("remark", remark),
                ("serializeTypeCurrentRPC", r#""JSON""#.into()),
                ("version", version),
            ];
            subsequence(members.map(|(key, value)| (format!("\"{key}\""), value)).to_vec(), 6..=8)
        },
    )
}

#[track_caller]
fn assert_reads_as_serde_json(header: &str) {
    let (frame, reference) = (json_frame(header), serde_json::from_str::<Value>(header).unwrap());
    assert_eq!(
        [frame.code(), frame.flags().0, frame.opaque(), frame.version().0].map(i64::from),
        ["code", "flag", "opaque", "version"].map(|key| reference[key].as_i64().unwrap_or(0))
    );
    assert_eq!(frame.language(), Language::from_name(reference["language"].as_str().unwrap_or("JAVA")));
    assert_eq!(frame.remark().as_deref(), reference["remark"].as_str().filter(|remark| !remark.is_empty()));

    let mut fields = Fields::new();
    for (key, value) in reference["extFields"].as_object().into_iter().flatten() {
        let text = (!value.is_null()).then(|| value.as_str().map_or(value.to_string(), String::from));
        assert_eq!(frame.field(key).as_deref(), text.as_deref(), "{key:?}");
        fields.extend(text.map(|text| (key.clone(), text)));
    }
    assert_eq!(fields_of(&frame), fields);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn order_and_spacing_do_not_matter(
        (java, shuffled) in members().prop_flat_map(|java| (Just(java.clone()), Just(java).prop_shuffle())),
        gap in select(&["", " ", "\r\n\t"]),
    ) {
        assert_reads_as_serde_json(&object(&java, ""));
        assert_reads_as_serde_json(&object(&java, gap));
        assert_reads_as_serde_json(&format!("{gap}{}{gap}", object(&shuffled, gap)));
    }

    #[test]
    fn the_last_of_a_repeated_member_wins(first in members(), second in members()) {
        assert_reads_as_serde_json(&object(&[first, second].concat(), ""));
    }
}

#[test]
fn unusual_members_are_read() {
    for header in [
        "{}",
        r#"{"c\u006fde":3,"\u0065xtFields":{"a":"1"}}"#,
        r#"{"code":3,"extFields":{"a":"1"},"remark":"x","extFields":null,"remark":null}"#,
        r#"{"code":3,"x":{"code":4,"extFields":{"a":["}"]}},"codes":5,"flag":-2147483648}"#,
    ] {
        assert_reads_as_serde_json(header);
    }
}

#[test]
fn every_proper_prefix_of_a_header_is_refused() {
    let header =
        br#"{"code":10,"extFields":{"a":"\u0001"},"flag":0,"language":"JAVA","opaque":2,"version":479}"#;
    for cut in 0..header.len() {
        assert!(Frame::parse(framed(0, &header[..cut], &header[cut..])).is_err(), "{cut}");
    }
}

#[test]
fn broken_headers_are_refused() {
    for header in [
        r#"{"code":1}x"#,
        r#"{"code":2147483648}"#,
        r#"{"code":1;"flag":0}"#,
        r#"{"code":1,"extFields":[]}"#,
        r#"{"code":1,"extFields":{"a"}}"#,
        r#"{"code":1,"extFields":{"a":"\x"}}"#,
        r#"{"code":1,"remark":"\u12"}"#,
        &format!(r#"{{"x":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000)),
    ] {
        assert!(Frame::parse(framed(0, header.as_bytes(), b"")).is_err(), "{header:.50}");
    }
}
