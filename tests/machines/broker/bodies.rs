//! What a registration holds.

use rocketmq_wire::broker::registrar::{Config, Registrar, TaskRequest};
use rocketmq_wire::broker::{self, Topics};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::{Machine, Networked, Step, Time};
use rocketmq_wire::protocol::registration::RegisterBrokerHeader;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{Perm, TopicSysFlags};

use super::cluster::*;

fn registering(config: Config, topics: Topics) -> Rig<broker::Broker> {
    let mut rig = broker_with(broker::Config::default().registrar(config), identity(0), topics);
    rig.run_to(1000);
    rig
}

#[test]
fn the_header_says_who_the_broker_is() {
    let (mut me, config) = (identity(2), Config::default().expiry(Some(ms(9000))).acting_master(true));
    me.zone = Some("east".into());
    let mut rig = broker_with(broker::Config::default().registrar(config), me, topics(&["T1"]));
    rig.settle();
    let frame = rig.frames(REGISTER)[0];
    for (key, value) in [
        ("clusterName", "cluster"),
        ("brokerName", "broker"),
        ("brokerId", "2"),
        ("brokerAddr", "me:9876"),
        ("haServerAddr", "me:9877"),
        ("heartbeatTimeoutMillis", "9000"),
        ("enableActingMaster", "true"),
        ("compressed", "false"),
        ("__ZONE_NAME", "east"),
    ] {
        assert_eq!(frame.field(key).unwrap(), value, "{key}");
    }
    let header: RegisterBrokerHeader<'_> = frame.header().unwrap();
    assert!(header.body_checksum != 0 && header.vouches_for(frame.body()));
}

#[test]
#[cfg(feature = "zlib")]
fn the_header_says_so_when_the_body_is_compressed() {
    let version = crate::fixtures::request(0, Default::default()).version();
    let rig = registering(Config::default().compressed(Some(version)), topics(&["T1", "T2"]));
    let frame = rig.frames(REGISTER)[0];
    assert_eq!((&*frame.field("compressed").unwrap(), frame.body()[0]), ("true", 0x78));
    assert_eq!(rig.registered("a"), ["0 T1 T2"]);
}

#[test]
fn one_encoding_serves_every_server_and_round() {
    let (servers, mut bodies) = (list(&["a", "b"]), Vec::new());
    let mut registrar = Registrar::new(
        Config::default().oneway(true),
        identity(0),
        topics(&["T1", "T2"]),
        &servers,
        Time::ZERO,
    )
    .unwrap();
    for now in [0, 10_000].map(Time::from_millis) {
        registrar.handle_timeout(now);
        loop {
            match registrar.poll() {
                Step::Do(task) => {
                    let TaskRequest::Register(_, body) = task.request else { panic!() };
                    bodies.push(body);
                    registrar.handle_outcome(now, task.id, Ok(None));
                }
                Step::Idle { .. } => break,
                _ => {}
            }
        }
    }
    assert_eq!(Vec::from_iter(bodies.iter().map(|body| body.as_ptr())), [bodies[0].as_ptr(); 4]);
}

#[test]
fn a_changed_topic_goes_alone_and_changes_merge_while_a_request_is_open() {
    let mut rig = registering(Config::default(), topics(&["T1", "T2"]));
    ["T1", "T3", "T4", "T5"].into_iter().for_each(|topic| rig.put(topic));
    rig.run_to(10_000);
    assert_eq!(rig.registered("a"), ["0 T1 T2", "1000 T3", "1005 T4 T5", "10000 T1 T2 T3 T4 T5"]);
    let versions = Vec::from_iter(rig.tables("a").iter().map(|table| table.data_version));
    assert!(versions.windows(2).all(|pair| pair[0] != pair[1]), "a name server would skip one");
    assert_eq!(versions[3], rig.machine.topics().version());
}

#[test]
fn a_server_that_has_missed_a_change_gets_everything_at_once_and_with_the_next() {
    let mut rig = registering(Config::default(), topics(&["T0", "T1"]));
    rig.script("a", Host::says(ResponseCode::SYSTEM_BUSY, 5));
    rig.put("T2");
    rig.run_to(2000);
    rig.put("T3");
    assert_eq!(rig.registered("a"), ["0 T0 T1", "1000 T2", "1005 T0 T1 T2", "2000 T0 T1 T2 T3"]);
    assert_eq!(rig.registered("b"), ["0 T0 T1", "1000 T2", "2000 T3"]);
}

#[test]
fn a_change_that_reaches_a_restarted_server_first_does_not_make_it_skip_the_table() {
    let mut rig = registering(Config::default(), topics(&["T1", "T2"]));
    rig.machine.handle_closed(rig.now(), rig.conn("a"), "reset");
    rig.put("T3");
    rig.run_to(2000);
    let [.., before, whole] = &rig.tables("a")[..] else { panic!() };
    assert_eq!(names(whole), "T1 T2 T3");
    assert_ne!(before.data_version, whole.data_version);
}

#[test]
fn more_changes_than_a_body_holds_go_with_the_whole_table() {
    let mut rig = registering(Config::default().max_body_len(1500), topics(&["A", "B"]));
    (0..40).for_each(|n| rig.put(&format!("T{n}")));
    rig.run_to(2000);
    assert!(rig.frames(REGISTER).iter().all(|frame| frame.body().len() <= 1500));
    assert_eq!(rig.tables("a").last().unwrap().data_version, rig.machine.topics().version());
}

#[test]
fn a_table_of_one_topic_follows_an_empty_one_since_5x_refuses_it_from_a_new_broker() {
    assert_eq!(registering(Config::default(), topics(&["T1"])).registered("a"), ["0 ", "5 T1"]);
}

#[test]
fn a_removed_topic_is_in_no_later_registration() {
    let mut rig = registering(Config::default(), topics(&["T1", "T2"]));
    ["T3", "T4"].into_iter().for_each(|topic| rig.put(topic));
    rig.input(|broker, now| broker.remove_topic(now, WALL, "T4"));
    rig.run_to(10_000);
    assert_eq!(rig.registered("a").last().unwrap(), "10000 T1 T2 T3");
    assert!(rig.tables("a").iter().all(|table| table.topics.get("T4").is_none()));
}

#[test]
fn a_static_topics_mapping_is_registered() {
    let mut rig = registering(Config::default(), topics(&["T1", "T2"]));
    let mapping = rocketmq_wire::json::from_slice(br#"{"topic":"T1","totalQueues":4}"#).unwrap();
    rig.input(|broker, now| broker.put_mapping(now, WALL, mapping));
    rig.run_to(10_000);
    assert_eq!(rig.registered("a")[1..], ["1000 T1", "10000 T1 T2"]);
    assert!(rig.tables("a")[1..].iter().all(|table| table.mappings["T1"].total_queues == 4));
}

#[test]
fn the_brokers_permission_narrows_that_of_topics_and_touches_nothing_else() {
    let (mut open, mut write_only) = (TopicConfig::new("open"), TopicConfig::new("write-only"));
    (open.sys_flags, write_only.perm) = (TopicSysFlags(1), Perm::WRITE);
    let mut rig = registering(Config::default(), Topics::new(WALL, [open.clone(), write_only]));
    rig.input(|broker, now| broker.set_perm(now, WALL, Perm::READ));
    let [before, after] = rig.tables("a").try_into().unwrap();
    assert_eq!(rig.machine.topics().table().get("open"), Some(&open));
    open.perm = Perm::READ;
    assert_eq!(
        (after.topics.get("open"), after.topics.get("write-only").unwrap().perm),
        (Some(&open), Perm(0))
    );
    assert_ne!(before.data_version, after.data_version);
}

#[test]
fn a_table_of_17_mib_is_split_and_only_the_last_part_has_its_version() {
    let table = Topics::new(WALL, (0..1088).map(|n| TopicConfig::new(format!("{n:08192}"))));
    let rig = registering(Config::default(), table);
    let [first, last] = rig.tables("a").try_into().unwrap();
    assert_eq!(first.topics.len() + last.topics.len(), 1088);
    assert_ne!(first.data_version, last.data_version);
    assert_eq!(last.data_version, rig.machine.topics().version());
    assert!(only(rig.results("a").into_iter()).1.is_ok());
}

#[test]
fn a_change_between_the_parts_loses_no_topic() {
    let config = broker::Config::default().registrar(Config::default().max_body_len(1500));
    let mut rig = broker_with(config, identity(0), many_topics(40));
    rig.run_to(7);
    rig.put("new");
    rig.run_to(1000);
    assert!(rig.frames(REGISTER).iter().all(|frame| frame.body().len() <= 1500));
    let (tables, ours) = (rig.tables("a"), rig.machine.topics());
    assert!(ours.table().iter().all(|(name, _)| tables.iter().any(|it| it.topics.get(name).is_some())));
    assert!(tables.windows(2).all(|pair| pair[0].data_version != pair[1].data_version));
}

#[test]
fn a_part_that_fails_is_not_followed_by_the_true_version() {
    let config = broker::Config::default().registrar(Config::default().max_body_len(1500));
    let mut rig = broker_with(config, identity(0), many_topics(40));
    rig.script("a", Host::says(ResponseCode::SYSTEM_BUSY, 5));
    rig.run_to(1000);
    assert_ne!(only(rig.tables("a").iter()).data_version, rig.machine.topics().version());
}

#[test]
fn a_topic_that_outgrows_a_frame_is_an_error_with_the_limit() {
    let rig = registering(Config::default(), topics(&[&"x".repeat(9 << 20), "T1"]));
    let (_, result) = rig.results("a").remove(0);
    assert!(result.as_ref().is_err_and(|error| error.contains("16777216")), "{result:?}");
}
