//! A master answers requests for its tables.

use rocketmq_wire::broker::{Config, Event, Metadata, Topics};
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::json;
use rocketmq_wire::protocol::groups::GroupConfig;
use rocketmq_wire::protocol::topics::TopicConfigs;

use super::cluster::*;

fn request(code: RequestCode, fields: &[(&str, &str)]) -> Frame {
    let envelope = Envelope::request(code, Format::default());
    fields.iter().fold(envelope, |it, &(key, value)| it.field(key, value)).to_frame(&(), b"").unwrap()
}

fn page(table: &Topics, fields: &[(&str, &str)]) -> TopicConfigs {
    json::from_slice(Metadata::default().answer(table, &request(TOPICS, fields)).unwrap().body()).unwrap()
}

#[test]
fn a_slave_ends_up_with_the_callers_tables() {
    let mut theirs = Metadata::default();
    theirs
        .groups
        .groups
        .extend((0..2002).map(|n| (format!("g{n}").into(), GroupConfig::new(format!("g{n}")))));
    theirs.groups.forbidden = json::from_slice(br#"{"g0":{"T1":4},"g999":{"T1":4}}"#).unwrap();
    theirs.consumer_offsets.offsets.insert("T1@g0".into(), [(0, 5)].into());
    theirs.consumer_offsets.data_version = Some(Default::default());
    theirs.delay_offsets.offsets.insert(3, 9);
    theirs.request_modes.settings = json::from_slice(br#"{"T1":{"g0":{"mode":"POP"}}}"#).unwrap();
    let served = theirs.clone();
    let mut rig = slave(serves(5, move |request| served.answer(&topics(&[]), request).unwrap()));
    rig.run_to(100);
    assert!(*rig.machine.metadata() == theirs);
}

#[test]
fn pages_come_only_if_asked_for_and_start_over_under_another_version() {
    let table = many_topics(2002);
    let version = String::from_utf8(json::to_vec(&table.version()).unwrap()).unwrap();
    let len = |start, max, version| {
        page(&table, &[("topicSeq", start), ("maxTopicNum", max), ("dataVersion", version)]).topics.len()
    };
    assert_eq!(page(&table, &[]).topics.len(), 2002);
    assert_eq!([len("0", "10", ""), len("0", "9999", ""), len("2000", "10", &version)], [10, 2000, 2]);
    assert_eq!([len("2000", "10", r#"{"counter":9}"#), len("2147483647", "10", &version)], [10, 0]);
}

#[test]
fn no_topic_is_left_alone_on_a_last_page_which_javas_slave_would_not_fetch() {
    assert_eq!(page(&many_topics(11), &[("maxTopicNum", "10")]).topics.len(), 11);
}

#[test]
fn what_cannot_be_answered_gets_an_error_that_says_why() {
    let answer = Metadata::default().answer(&topics(&[&"x".repeat(9 << 20)]), &request(TOPICS, &[])).unwrap();
    assert_eq!(answer.response_code(), Some(ResponseCode::SYSTEM_ERROR));
    assert!(answer.remark().unwrap().contains("16777216"));
}

#[test]
fn the_broker_answers_these_requests_unless_told_not_to_and_passes_on_all_others() {
    let send = RequestCode::SEND_MESSAGE;
    for (serve, passed_on) in [(true, vec![send]), (false, vec![TOPICS, send])] {
        let mut rig = broker_with(Config::default().serve_metadata(serve), identity(0), topics(&["T1"]));
        let conn = rig.machine.accept(rig.now(), address("c")).unwrap();
        rig.adopt(conn, "c");
        [TOPICS, send].into_iter().for_each(|code| rig.receive(conn, request(code, &[]).as_bytes()));
        let requests =
            rig.noted(|it| if let Event::Request { frame, .. } = it { frame.request_code() } else { None });
        assert_eq!(Vec::from_iter(requests.map(|(_, code)| code)), passed_on);
        assert_eq!(rig.sent.iter().filter(|sent| sent.conn == conn).count(), usize::from(serve));
    }
}

/// Java's slave throws on offsets without a version, and logs an error every 3 s if 60 or 61 fails.
#[test]
fn default_tables_give_a_java_slave_all_that_it_needs() {
    let answer = |code| Metadata::default().answer(&topics(&[]), &request(RequestCode(code), &[])).unwrap();
    let offsets: serde_json::Value = serde_json::from_slice(answer(43).body()).unwrap();
    assert_eq!(offsets["dataVersion"]["counter"], 0);
    assert_eq!((answer(60).code(), answer(60).body().len()), (0, 32));
    let metrics: serde_json::Value = serde_json::from_slice(answer(61).body()).unwrap();
    assert!(metrics["dataVersion"].is_object() && metrics["timingCount"].is_object(), "{metrics}");
}
