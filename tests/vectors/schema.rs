//! Holds the tables against `spec/schema.json`, in both directions.
//!
//! Types, defaults and required fields are found out by what the typed forms take and give.

use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use rocketmq_wire::Text;
use rocketmq_wire::code::{Language, RequestCode, ResponseCode, Version};
use rocketmq_wire::frame::Header;
use rocketmq_wire::json::from_slice;
use rocketmq_wire::message::{Batch, Records};
use rocketmq_wire::protocol::replication::TimerCheckpoint;
use rocketmq_wire::protocol::{
    self, ConfigText, Request, Secret, Visitor, assignment, clients, groups, lite,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use support::judge::{self, schema};

use crate::testee::answer;
use crate::testee::classes::{self, BodyVisitor, HeaderVisitor};

/// Wider than the codes of any release.
const CODES: std::ops::Range<i32> = -40_000..400_000;

/// Classes that 5.5.0 has dropped, and that no request in the schema names.
const DROPPED: [&str; 6] = [
    "RegisterMessageFilterClassRequestHeader",
    "ClusterAclVersionInfo",
    "GetRemoteClientConfigBody",
    "InSyncMember",
    "InSyncStateData",
    "InSyncStateSet",
];

/// Java annotates this field as not null, but no broker sets it.
const NEVER_SENT: &str = "plainAccessConfigs";

fn object(value: &Value) -> &Map<String, Value> {
    value.as_object().expect("an object of the schema")
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string of the schema")
}

/// Whether 5.5.0 has a class or a field.
fn is_current(item: &Value) -> bool {
    item["releases"].as_array().is_none_or(|releases| releases.contains(&json!("5.5.0")))
}

pub fn classes(table: &str) -> impl Iterator<Item = (&'static str, &'static Value)> {
    let all = object(&schema()[table]).iter().map(|(name, class)| (name.as_str(), class));
    all.filter(|(name, class)| is_current(class) || !DROPPED.contains(name))
}

#[test]
fn codes_have_javas_names() {
    let named = |name: fn(i32) -> Option<&'static str>| {
        Value::from_iter(CODES.filter_map(|code| Some((name(code)?, code))))
    };
    assert_eq!(named(|code| RequestCode(code).name()), schema()["requestCodes"]);
    assert_eq!(named(|code| ResponseCode(code).name()), schema()["responseCodes"]);
}

#[test]
fn languages_and_releases_have_javas_numbers() {
    let named = (0..=u8::MAX).filter_map(|code| Some((Language::from_code(code).name()?.to_owned(), code)));
    assert_eq!(Value::from_iter(named), schema()["languages"]);
    let [a, b, c, d] = [Version::V4_9_7, Version::V5_0_0, Version::V5_3_3, Version::V5_5_0].map(|it| it.0);
    assert_eq!(json!({ "4.9.7": a, "5.0.0": b, "5.3.3": c, "5.5.0": d }), schema()["releases"]);
}

#[test]
fn enums_have_javas_names() {
    let ours = json!({
        "CMResult": clients::ConsumeResult::NAMED,
        "ConsumeFromWhere": clients::ConsumeFrom::NAMED,
        "ConsumeType": clients::ConsumeType::NAMED,
        "GroupRetryPolicyType": groups::RetryPolicyKind::NAMED,
        "LiteSubscriptionAction": lite::LiteAction::NAMED,
        "MessageModel": clients::MessageModel::NAMED,
        "MessageRequestMode": assignment::RequestMode::NAMED,
        "Type": lite::LiteStartKind::NAMED,
    });
    // These are no tables. The tests of languages, fields and members try their names.
    let mut theirs = object(&schema()["enums"]).clone();
    theirs.retain(|name, _| !["BoundaryType", "LanguageCode", "TopicFilterType"].contains(&name.as_str()));
    assert_eq!(ours, Value::from(theirs));
}

/// Gives the Rust names of what it visits.
struct TypeNames;

impl Visitor for TypeNames {
    type Output = [&'static str; 4];

    fn visit<R: Request>(self) -> Self::Output {
        let header = type_name::<R::Header<'_>>();
        let reply_header = type_name::<R::ReplyHeader<'_>>();
        [header, type_name::<R::Body>(), reply_header, type_name::<R::ReplyBody>()]
    }
}

impl<'a> HeaderVisitor<'a> for TypeNames {
    type Output = &'static str;

    fn visit<H: Header<'a>>(self) -> Self::Output {
        type_name::<H>()
    }
}

impl BodyVisitor for TypeNames {
    type Output = &'static str;

    fn visit<B>(self) -> Self::Output {
        type_name::<B>()
    }
}

fn header_type(class: &Value) -> &'static str {
    class.as_str().map_or("()", |class| classes::header(class, TypeNames).expect(class))
}

fn body_type(kind: &str) -> String {
    if let Some(item) = kind.strip_prefix("List<").and_then(|rest| rest.strip_suffix('>')) {
        return type_name::<Vec<()>>().replace("()", &body_type(item));
    }
    String::from(match kind {
        "" => "()",
        "bytes" => type_name::<Bytes>(),
        "records" => type_name::<Records>(),
        "batch" => type_name::<Batch>(),
        "properties" => type_name::<ConfigText>(),
        "checkpoint" => type_name::<TimerCheckpoint>(),
        "text" | "String" => type_name::<Text>(),
        class => classes::body(class, TypeNames).expect(class),
    })
}

#[test]
fn requests_have_javas_headers_and_bodies() {
    let ours = BTreeMap::from_iter(
        CODES.filter_map(|code| Some((code.to_string(), protocol::visit(RequestCode(code), TypeNames)?))),
    );
    let theirs = object(&schema()["requests"]);
    assert_eq!(BTreeSet::from_iter(ours.keys()), theirs.keys().collect());
    for (code, [header, body, reply_header, reply_body]) in ours {
        let request = &theirs[&code];
        assert_eq!(header, header_type(&request["requestHeader"]), "request {code}");
        assert_eq!(reply_header, header_type(&request["responseHeader"]), "reply to {code}");
        for (ours, side) in [(body, "requestBody"), (reply_body, "responseBody")] {
            // The schema does not say which bodies may be absent, or which are secret.
            let ours = ours.replace(type_name::<Secret>(), type_name::<Text>());
            let plain = body_type(request[side].as_str().unwrap_or_default());
            let optional = type_name::<Option<()>>().replace("()", &plain);
            assert!(ours == plain || ours == optional, "{side} of {code}: {ours} is not {plain}");
        }
    }
}

/// Gives the wire keys of what it visits.
struct Keys;

impl<'a> HeaderVisitor<'a> for Keys {
    type Output = Vec<&'static str>;

    fn visit<H: Header<'a>>(self) -> Self::Output {
        H::keys().collect()
    }
}

impl BodyVisitor for Keys {
    type Output = Vec<String>;

    /// Unlike the dialect, serde_json writes members that are null.
    fn visit<B: Serialize + DeserializeOwned>(self) -> Self::Output {
        object(&json!(from_slice::<B>(b"{}").unwrap())).keys().cloned().collect()
    }
}

/// Values to try in a field, each with what must come back, or `None` if it must be refused.
fn trials(key: &str, kind: &str) -> Vec<(&'static str, Option<&'static str>)> {
    let trials = |kept: &[&'static str], refused: &[&'static str]| {
        kept.iter().map(|&it| (it, Some(it))).chain(refused.iter().map(|&it| (it, None))).collect()
    };
    match (key, kind) {
        ("commitOrRollback", _) => trials(&["8", "12"], &["4", "-1"]),
        ("topicFilterType", _) => trials(&["SINGLE_TAG", "MULTI_TAG"], &["multi_tag", ""]),
        ("maxCount", _) => trials(&["1", "2147483647"], &["0", "-1", "2147483648"]),
        (_, "int" | "Integer") => trials(&["-2147483648", "2147483647"], &["2147483648", "x"]),
        (_, "long" | "Long") => trials(&["-9223372036854775808", "9223372036854775807"], &["x"]),
        (_, "boolean" | "Boolean") => vec![("TRUE", Some("true")), ("x", Some("false"))],
        (_, "BoundaryType") => vec![("Upper", Some("UPPER")), ("LOWER", Some("LOWER")), ("x", Some("LOWER"))],
        _ => trials(&["any text", "+07", ""], &[]),
    }
}

#[test]
fn headers_have_javas_fields() {
    for (class, described) in classes("headers") {
        let fields = object(&described["fields"]);
        let mut keys = classes::header(class, Keys).expect(class);
        keys.sort();
        assert_eq!(keys, Vec::from_iter(BTreeSet::from_iter(fields.keys())), "{class}");

        let full = fields.iter().map(|(key, field)| (key.as_str(), trials(key, text(&field["type"]))[0].0));
        let through = |key: &'static str, value: Option<&'static str>| {
            let others = full.clone().filter(|(other, _)| *other != key);
            let given = Value::from_iter(others.chain(value.map(|value| (key, value))));
            let out = answer("header.roundtrip", &json!({ "class": class, "fields": given }));
            out.ok().map(|out| out["fields"][key].clone())
        };
        for (key, field) in fields {
            for (value, want) in trials(key, text(&field["type"])) {
                assert_eq!(through(key, Some(value)), want.map(Value::from), "{class}.{key} = {value:?}");
            }
            let required = field["required"] == true && key != NEVER_SENT;
            let default = if is_current(field) { field["default"].clone() } else { Value::Null };
            assert_eq!(through(key, None), (!required).then_some(default), "{class} without {key}");
        }
    }
}

/// JSON of a type of the schema, with values at the ends of its range.
fn sample(kind: &str) -> String {
    let (outer, inner) = kind.strip_suffix('>').and_then(|kind| kind.split_once('<')).unwrap_or((kind, ""));
    match outer {
        "int" | "Integer" => i32::MIN.to_string(),
        "long" | "Long" | "AtomicLong" => i64::MAX.to_string(),
        "boolean" | "Boolean" => "true".into(),
        "double" => "0.25".into(),
        "String" => r#""text""#.into(),
        "BitSet" => r#""AAU=""#.into(),
        "Set" => format!("[{}]", sample(inner)),
        "List" => format!("[{0},{0}]", sample(inner)),
        "Map" => {
            let (key, value) = inner.split_once(',').expect(kind);
            format!("{{{}:{}}}", sample(key), sample(value))
        }
        _ => match schema()["enums"][kind].as_array() {
            Some(names) => names.last().expect(kind).to_string(),
            None => {
                let each =
                    members(kind).map(|(key, member)| format!("{key:?}:{}", sample(text(&member["type"]))));
                format!("{{{}}}", Vec::from_iter(each).join(","))
            }
        },
    }
}

/// Members that only a getter supplies are not read by anyone, so the tables leave them out.
fn members(class: &str) -> impl Iterator<Item = (&'static String, &'static Value)> {
    object(&schema()["bodies"][class]["members"]).iter().filter(|(_, member)| member["derived"] != true)
}

/// Whether the typed body makes of `given` what Java would read as `want`.
fn rewrites(class: &str, given: &str, want: &str) -> Result<(), String> {
    let input = json!({ "class": class, "text": given });
    let out = answer("body.roundtrip", &input);
    judge::check(&json!({ "op": "body.roundtrip", "in": input, "out": { "text": want } }), out)
}

#[test]
fn bodies_have_javas_members() {
    for (class, _) in classes("bodies") {
        let keys = BTreeSet::from_iter(classes::body(class, Keys).expect(class));
        assert_eq!(keys, members(class).map(|(key, _)| key.clone()).collect(), "{class}");
        assert_eq!(rewrites(class, "{}", "{}"), Ok(()), "the defaults of {class}");

        for (key, member) in members(class) {
            let (kind, only) =
                (text(&member["type"]), |key: &str, value: &str| format!("{{{key:?}:{value}}}"));
            let aliases = member["aliases"].as_array().into_iter().flatten().map(text);
            for name in aliases.chain([key.as_str()]) {
                let given = only(name, &sample(kind));
                let want = only(key, &sample(kind));
                assert_eq!(rewrites(class, &given, &want), Ok(()), "{class}.{name}");
            }
            if matches!(kind, "int" | "Integer") {
                let input = json!({ "class": class, "text": only(key, "2147483648") });
                assert!(answer("body.roundtrip", &input).is_err(), "{class}.{key} is too wide");
            }
        }
    }
}
