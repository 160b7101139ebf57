//! A slave copies its master's tables.

use std::cell::Cell;

use rocketmq_wire::broker::sync::{self, Item, SlaveSync};
use rocketmq_wire::broker::{Config, Metadata};
use rocketmq_wire::code::{RequestCode, ResponseCode, Version};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::json;
use rocketmq_wire::machine::{Machine, Step, Time};
use rocketmq_wire::protocol::topics::TopicConfig;

use super::cluster::*;
use crate::rig::reply;

const OFFSETS: RequestCode = RequestCode::GET_ALL_CONSUMER_OFFSET;
const GROUPS: RequestCode = RequestCode::GET_ALL_SUBSCRIPTIONGROUP_CONFIG;
const ITEMS: [Item; 5] =
    [Item::Topics, Item::ConsumerOffsets, Item::DelayOffsets, Item::Groups, Item::RequestModes];

/// A master with empty tables, and an answer of its own to one code.
fn except(code: RequestCode, serve: impl Fn(&Frame) -> Frame + 'static) -> Host {
    serves(5, move |request| match request.request_code() == Some(code) {
        true => serve(request),
        false => Metadata::default().answer(&topics(&[]), request).unwrap(),
    })
}

fn with_body(code: RequestCode, body: &'static str) -> Host {
    except(code, |request| success(request, &[], body.as_bytes()))
}

#[test]
fn every_table_is_fetched_each_ten_seconds_and_reported_only_when_it_changes() {
    let mut rig = slave(master(topics(&["T1"])));
    rig.run_to(20_100);
    assert_eq!((rig.times("m", TOPICS), rig.failures()), (vec![5, 10_005, 20_005], vec![]));
    assert_eq!(rig.sends().iter().filter(|(_, to)| *to == "m").count(), 15);
    assert_eq!(ITEMS.map(|item| only(rig.changes(item).into_iter()).0), [10; 5]);
}

#[test]
fn a_table_that_the_caller_could_not_store_is_reported_again() {
    let mut rig = slave(master(topics(&["T1"])));
    rig.run_to(100);
    rig.machine.sync_again(Item::Groups);
    rig.run_to(20_100);
    assert_eq!(ITEMS.map(|item| rig.changes(item).len()), [1, 1, 1, 2, 1]);
}

#[test]
fn tables_have_the_file_names_of_javas_broker() {
    let names = ["topics", "consumerOffset", "delayOffset", "subscriptionGroup", "messageRequestMode"];
    assert_eq!(ITEMS.map(Item::file_name), names.map(|name| format!("{name}.json")));
}

#[test]
fn the_masters_topics_replace_the_slaves_at_one_stroke_with_their_version() {
    let mut theirs = topics(&["T1"]);
    theirs.put(WALL, TopicConfig::new("T3"));
    let mut rig = slave(master(theirs.clone()));
    rig.run_to(9);
    assert_eq!(names(rig.machine.topics().configs()), "T1 T2");
    rig.run_to(10_000);
    assert_eq!(rig.machine.topics().configs(), theirs.configs());
    assert_eq!(rig.registered("b"), ["0 T1 T2", "10 T1 T3", "10000 T1 T3"]);
}

#[test]
fn attributes_mappings_and_unknown_members_are_kept_as_they_came() {
    let body = r#"{"dataVersion":{"counter":7}, "future":{1:2},
        "topicConfigTable":{"T1":{"topicName":"T1","attributes":{"message.type":"FIFO"}}},
        "topicQueueMappingDetailMap":{"T1":{"topic":"T1","totalQueues":4}}}"#;
    let mut rig = slave(with_body(TOPICS, body));
    rig.run_to(100);
    assert_eq!(rig.changes(Item::Topics), [(10, body.into())]);
    let ours = rig.machine.topics();
    assert_eq!(ours.table().get("T1").unwrap().attributes["message.type"], "FIFO");
    assert_eq!((ours.version().counter, ours.configs().mapping_details["T1"].total_queues), (7, 4));
    assert_eq!(rig.tables("a").last().unwrap().mappings["T1"].total_queues, 4);
}

#[test]
fn a_failed_fetch_changes_nothing_and_stops_no_other() {
    for broken in [
        except(TOPICS, |request| reply(request, ResponseCode::SYSTEM_ERROR)),
        with_body(TOPICS, r#"{"topicConfigTable":{"T3":{"topicName":"T3"},"#),
        with_body(TOPICS, ""),
        except(TOPICS, |request| success(request, &[("totalTopicNum", "5")], br#"{"topicConfigTable":{}}"#)),
    ] {
        let mut rig = slave(broken);
        rig.run_to(10_100);
        assert_eq!(rig.failures(), [(10, Item::Topics), (10_010, Item::Topics)]);
        assert_eq!(names(rig.machine.topics().configs()), "T1 T2");
        assert_eq!(ITEMS.map(|item| rig.changes(item).len()), [0, 1, 1, 1, 1]);
    }
}

#[test]
fn a_table_has_three_seconds_and_a_page_thirty() {
    let mut rig = slave(Host::Silent);
    rig.run_to(30_005);
    let first = |wanted| rig.failures().into_iter().find(|(_, item)| *item == wanted).unwrap().0;
    assert_eq!(ITEMS.map(first), [30_005, 3005, 3005, 30_005, 3005]);
}

#[test]
fn a_master_without_request_modes_is_no_failure() {
    let unknown = |request: &Frame| reply(request, ResponseCode::REQUEST_CODE_NOT_SUPPORTED);
    let mut rig = slave(except(RequestCode::GET_ALL_MESSAGE_REQUEST_MODE, unknown));
    rig.run_to(100);
    assert_eq!((rig.failures(), ITEMS.map(|item| rig.changes(item).len())), (vec![], [1, 1, 1, 1, 0]));
}

#[test]
fn offsets_are_taken_over_though_their_version_stays_and_are_never_deleted() {
    let mut rig = slave(with_body(OFFSETS, r#"{"offsetTable":{"T1@g":{0:5},"T2@g":{0:1}}}"#));
    rig.run_to(100);
    rig.script("m", with_body(OFFSETS, r#"{"offsetTable":{"T1@g":{0:6}}}"#));
    rig.run_to(10_010);
    let offsets = &rig.machine.metadata().consumer_offsets.offsets;
    assert_eq!((offsets["T1@g"][&0], offsets["T2@g"][&0]), (6, 1));
}

#[test]
fn paging_goes_to_the_total() {
    for (count, asked) in [(2000, vec![5]), (2002, vec![5, 10]), (4002, vec![5, 10, 15])] {
        let theirs = many_topics(count);
        let mut rig = slave(master(theirs.clone()));
        rig.run_to(9000);
        assert_eq!((rig.times("m", TOPICS), rig.machine.topics().table().len()), (asked, count));
        rig.run_to(11_000);
        let stored = json::from_slice(only(rig.changes(Item::Topics).into_iter()).1.as_bytes());
        assert!(stored.as_ref() == Ok(theirs.configs()));
    }
}

#[test]
fn joined_pages_keep_their_text() {
    let mut rig = slave(except(GROUPS, |request| {
        let at = request.field("groupSeq").unwrap();
        let group = format!(r#""g{at}":{{"groupName":"g{at}","new":"}},\""}}"#);
        let body = format!(r#"{{"x":{{1:[2]}},"subscriptionGroupTable":{{{group}}}}}"#);
        success(request, &[("totalGroupNum", "2")], body.as_bytes())
    }));
    rig.run_to(100);
    let groups = r#""g0":{"groupName":"g0","new":"},\""},"g1":{"groupName":"g1","new":"},\""}"#;
    let text = format!(r#"{{"x":{{1:[2]}},"subscriptionGroupTable":{{{groups}}}}}"#);
    assert_eq!(
        (rig.changes(Item::Groups), rig.machine.metadata().groups.groups.len()),
        (vec![(15, text)], 2)
    );
}

#[test]
fn a_member_is_joined_once_whichever_pages_have_it() {
    let mut rig = slave(except(GROUPS, |request| {
        let body = match &*request.field("groupSeq").unwrap() {
            "0" => r#"{"subscriptionGroupTable":{},"subscriptionGroupTable":{"a":{}}}"#,
            _ => r#"{"forbiddenTable":{"b":{"T1":4}},"subscriptionGroupTable":{"b":{}}}"#,
        };
        success(request, &[("totalGroupNum", "2")], body.as_bytes())
    }));
    rig.run_to(100);
    let text = r#"{"subscriptionGroupTable":{"a":{},"b":{}},"forbiddenTable":{"b":{"T1":4}}}"#;
    assert_eq!(rig.changes(Item::Groups), [(15, text.into())]);
}

#[test]
fn paging_starts_over_when_the_version_moves() {
    let mut theirs = many_topics(2002);
    let mut rig = slave(master(theirs.clone()));
    rig.run_to(7);
    theirs.remove(WALL, "T0");
    theirs.put(WALL, TopicConfig::new("new"));
    rig.script("m", master(theirs.clone()));
    rig.run_to(100);
    assert!(rig.changes(Item::Topics).len() == 1 && rig.machine.topics().configs() == theirs.configs());
}

#[test]
fn paging_that_never_ends_is_given_up_by_time_or_by_size() {
    let restless = |counter: Cell<i64>| {
        except(TOPICS, move |request| {
            let mut configs = topics(&["T9"]).configs().clone();
            configs.data_version.counter = counter.replace(counter.get() + 1);
            success(request, &[("totalTopicNum", "2")], &json::to_vec(&configs).unwrap())
        })
    };
    for (config, host, at) in [
        (sync::Config::default().paging_timeout(ms(52)), restless(Cell::new(0)), 57),
        (sync::Config::default().max_table_len(400_000), master(many_topics(6000)), 15),
        (sync::Config::default().max_table_len(400_000), master(many_topics(4000)), 15),
    ] {
        let mut rig = slave_with(Config::default().sync(config), host);
        rig.run_to(9000);
        assert_eq!((rig.failures(), rig.changes(Item::Topics)), (vec![(at, Item::Topics)], vec![]));
    }
}

#[test]
fn a_late_answer_of_the_old_master_is_dropped() {
    let old = topics(&["old"]);
    let mut rig = slave(serves(15_000, move |request| Metadata::default().answer(&old, request).unwrap()));
    rig.script("m2", master(topics(&["new"])));
    rig.run_to(100);
    rig.script("a", naming("m2", "ha2", 5));
    rig.run_to(16_000);
    assert_eq!(only(rig.changes(Item::Topics).into_iter()).0, 10_010);
    assert_eq!(names(rig.machine.topics().configs()), "new");
}

#[test]
fn a_forgotten_table_is_reported_again() {
    let mut sync = SlaveSync::new(sync::Config::default().interval(ms(100)), Time::ZERO).unwrap();
    let answer = success(&crate::fixtures::request(0, Default::default()), &[], br#"{"offsetTable":{1:2}}"#);
    let mut reported = Vec::new();
    sync.set_master(Time::ZERO, Some(address("m")));
    for at in [0, 100, 200] {
        sync.handle_timeout(Time::from_millis(at));
        loop {
            match sync.poll() {
                Step::Do(fetch) => sync.handle_outcome(Time::from_millis(at), &fetch, Ok(answer.clone())),
                Step::Note(sync::Event::Changed { item: Item::DelayOffsets, .. }) => reported.push(at),
                Step::Idle { .. } => break,
                _ => {}
            }
        }
        if at == 100 {
            sync.sync_again(Item::DelayOffsets);
        }
    }
    assert_eq!(reported, [0, 200]);
}

/// 4.4.0 sends nothing back for a code that it does not know.
#[test]
fn only_a_master_before_5_may_leave_the_request_modes_unanswered() {
    for (version, failures) in [(293, vec![]), (413, vec![(3005, Item::RequestModes)])] {
        let mut rig = slave(serves(5, move |request| {
            let reply = Metadata::default().answer(&topics(&[]), request).unwrap();
            let mut envelope = reply.envelope::<()>();
            envelope.format = envelope.format.version(Version(version));
            if request.code() == 402 {
                envelope.opaque = -1;
            }
            envelope.to_frame(&(), reply.body()).unwrap()
        }));
        rig.run_to(9000);
        assert_eq!(rig.failures(), failures);
    }
}
