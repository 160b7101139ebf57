//! `replica` behind a real master, and a real slave behind this crate's `Broker`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io, thread};

use rocketmq_wire::broker::Config;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::ha::leader;
use rocketmq_wire::json;
use rocketmq_wire::protocol::DataVersion;
use rocketmq_wire::protocol::groups::{GroupConfig, GroupConfigs};
use rocketmq_wire::protocol::offsets::ConsumerOffsets;
use rocketmq_wire::protocol::replication::DelayOffsets;
use rocketmq_wire::protocol::topics::TopicConfigs;
use support::apache::{Broker, NameServer, create_topic, java_consume, java_produce};
use support::drivers::wall_clock;
use support::master::{FILE_LEN, OurMaster};
use support::ports::free_port;
use support::programs::{Replica, ask, example, log_files};
use support::wait::wait_until;

const PATIENCE: Duration = Duration::from_secs(60);

/// The two run side by side, because a slave from 5.0 waits a minute before it first copies the tables.
#[test]
#[ignore = "needs Java and Maven"]
fn either_side_follows_the_other() {
    let name_server = NameServer::start();
    let list = name_server.address();
    thread::scope(|scope| {
        scope.spawn(|| java_follows_our_master(&list));
        replica_follows_a_java_master(&list);
    });
}

fn sync_master(list: &str) -> Broker {
    Broker::start(
        list,
        &[
            ("mappedFileSizeCommitLog", &FILE_LEN.to_string()),
            ("brokerRole", "SYNC_MASTER"),
            // From 5.0 the role alone waits for no slave.
            ("totalReplicas", "2"),
            ("inSyncReplicas", "2"),
            ("flushConsumerOffsetInterval", "500"),
            ("flushDelayOffsetInterval", "500"),
            // A busy machine is no reason to turn a message away.
            ("brokerFastFailureEnable", "false"),
            ("osPageCacheBusyTimeOutMills", "30000"),
        ],
    )
}

fn replica_follows_a_java_master(list: &str) {
    let mut master = sync_master(list);
    let address = master.address();
    let store = master.dir().join("store");
    create_topic(list, &master, "Orders", 3, 3);
    let alone = send(&address, "").unwrap();
    assert!(
        [ResponseCode::SLAVE_NOT_AVAILABLE, ResponseCode::FLUSH_SLAVE_TIMEOUT].contains(&alone),
        "{alone:?}"
    );

    let mut replica = Replica::start(example("replica"), list, free_port());
    wait_for_the_log(&store, &replica);
    // It fails on any status but SEND_OK.
    java_produce(list, "Orders", 50);
    assert!(written(replica.dir()) == written(&store), "what is acknowledged must be in the files");
    consume(&address, "billing", 7);
    wait_for_the_tables(&store, &replica, "billing", 7);

    let pull = [("topic", "Orders"), ("consumerGroup", "billing"), ("queueId", "0"), ("queueOffset", "0")];
    let refusal = ask(&replica.address, 11, &pull, &[]).unwrap();
    assert_eq!(refusal.response_code(), Some(ResponseCode::SERVICE_NOT_AVAILABLE));
    assert!(format!("{:?}", refusal.remark()).contains("serves no reads"), "{refusal:?}");

    while_sending(&address, || {
        let copy = replica.dir().to_owned();
        wait_for_more_files(&copy);
        replica.kill();
        wait_for_more_files(&store);
        replica.restart();
        wait_for_more_files(&copy);
        master.restart();
        wait_for_more_files(&store);
    });
    wait_for_the_log(&store, &replica);
    assert_eq!(send(&address, "DELAY\u{1}1\u{2}").unwrap(), ResponseCode::SUCCESS);

    create_topic(list, &master, "Refunds", 5, 2);
    consume(&address, "audit", 11);
    let delivered = || Tables::of(replica.dir()).is_some_and(|it| it.delays.offsets.get(&1) == Some(&1));
    wait_until("the delayed message's offset", PATIENCE, delivered);
    let topics = wait_for_the_tables(&store, &replica, "audit", 11).topics.topics;
    assert_eq!(topics.get("Refunds").map(|it| (it.read_queues, it.write_queues)), Some((5, 2)));
    wait_for_the_log(&store, &replica);
    assert!(log_files(replica.dir()).values().rev().skip(1).all(|file| file.len() == FILE_LEN));
}

/// The master loses its disk. The copy must outlive that, and bring every message back.
#[test]
#[ignore = "needs Java and Maven"]
fn an_emptied_master_gets_nothing_and_is_restored_from_the_copy() {
    const COUNT: usize = 400;
    let name_server = NameServer::start();
    let list = name_server.address();
    let mut master = sync_master(&list);
    let address = master.address();
    let store = master.dir().join("store");
    create_topic(&list, &master, "Orders", 1, 1);
    let mut replica = Replica::start(example("replica"), &list, free_port());
    wait_until("the replica to count", PATIENCE, || send(&address, "").unwrap() == ResponseCode::SUCCESS);
    for _ in 0..COUNT {
        assert_eq!(send(&address, "").unwrap(), ResponseCode::SUCCESS);
    }
    let stored = max_offset(&address);
    consume(&address, "billing", 7);
    wait_for_the_tables(&store, &replica, "billing", 7);

    // A master adds topics of its own at any time, so the copy is final only once the master is dead.
    master.kill();
    thread::sleep(Duration::from_secs(1));
    let copy = (log_files(replica.dir()), fs::read(replica.dir().join("config/topics.json")).unwrap());
    assert!(copy.0.len() > 15, "Java recovers only the last ten files unless it is told otherwise");
    fs::remove_dir_all(&store).unwrap();
    master.restart();
    wait_until("the replica to exit", PATIENCE, || {
        assert_ne!(send(&address, "").unwrap(), ResponseCode::SUCCESS, "the replica has acknowledged");
        thread::sleep(Duration::from_millis(200));
        replica.child.try_wait().unwrap().is_some()
    });
    // Whether that log is found shorter or different depends on how far the sends have got.
    assert_refused(&mut replica, "but the master's log", &copy);

    // The master writes past the copy's end, with records of the same size.
    master.restart_with(&[("brokerRole", "ASYNC_MASTER"), ("inSyncReplicas", "1")]);
    for _ in 0..2 * COUNT {
        assert_eq!(send(&address, "").unwrap(), ResponseCode::SUCCESS);
    }
    replica.restart();
    wait_until("the replica to exit", PATIENCE, || replica.child.try_wait().unwrap().is_some());
    assert_refused(&mut replica, "the master's log has other bytes", &copy);

    master.kill();
    fs::remove_dir_all(&store).unwrap();
    let settings = restore(replica.dir(), &store);
    master.restart_with(&Vec::from_iter(settings.iter().map(|(key, value)| (&**key, &**value))));
    wait_until("the messages to be indexed", PATIENCE, || max_offset(&address) == stored);
    let messages = java_consume(&list, "Orders", stored);
    assert!(messages.len() == stored && messages.iter().all(|message| message.body == [b'.'; 3000]));
    let committed =
        ask(&address, 14, &[("consumerGroup", "billing"), ("topic", "Orders"), ("queueId", "0")], &[]);
    assert_eq!(committed.unwrap().field("offset").as_deref(), Some("7"));
}

#[track_caller]
fn assert_refused(replica: &mut Replica, complaint: &str, copy: &(BTreeMap<String, Vec<u8>>, Vec<u8>)) {
    let status = replica.child.wait().unwrap();
    let said = replica.said();
    assert_eq!(status.code(), Some(1), "{said}");
    assert!(said.contains(complaint), "{said}");
    assert!(log_files(replica.dir()) == copy.0, "the log has changed: {said}");
    let topics = fs::read(replica.dir().join("config/topics.json")).unwrap();
    assert_eq!(String::from_utf8_lossy(&topics), String::from_utf8_lossy(&copy.1), "{said}");
}

/// Runs the commands of the manual's procedure, and gives the settings that it adds.
fn restore(copy: &Path, store: &Path) -> Vec<(String, String)> {
    let manual = include_str!("../../docs/examples.md").split_once("### Restoring a broker").unwrap().1;
    let block =
        |kind: &str| manual.split_once(&format!("```{kind}\n")).unwrap().1.split_once("```").unwrap().0;
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", block("sh")])
        .env("COPY", copy)
        .env("STORE", store)
        .env("FILE_SIZE", FILE_LEN.to_string());
    assert!(shell.status().unwrap().success());
    let settings = block("properties").lines().map(|line| line.split_once('=').unwrap());
    settings.map(|(key, value)| (key.into(), value.into())).collect()
}

fn max_offset(broker: &str) -> usize {
    let reply = ask(broker, 30, &[("topic", "Orders"), ("queueId", "0")], &[]).unwrap();
    reply.field("offset").unwrap().parse().unwrap()
}

fn java_follows_our_master(list: &str) {
    let leader = leader::Config::default().file_len(FILE_LEN as u64).copy_whole_log(true);
    let config = Config::default().name_servers(list.parse().unwrap()).leader(leader);
    let mut master = OurMaster::start(config, "broker-b", free_port(), &["Ledger", "Payments"]);
    master.with(|broker, _| {
        let tables = broker.metadata_mut();
        tables.groups.data_version = DataVersion::new(wall_clock());
        tables.groups.groups.insert("billing".into(), GroupConfig::new("billing"));
        tables.consumer_offsets.offsets.insert("Ledger@billing".into(), [(0, 42)].into());
        tables.delay_offsets.offsets.insert(3, 9);
    });
    master.store(100, 1000);
    let slave = Broker::start(
        list,
        &[
            ("mappedFileSizeCommitLog", &FILE_LEN.to_string()),
            ("brokerName", "broker-b"),
            ("brokerId", "1"),
            ("brokerRole", "SLAVE"),
        ],
    );
    let store = slave.dir().join("store");

    // First what was there before the slave, then what comes while it follows.
    for _ in 0..2 {
        let end = master.log().len() as u64;
        let has_acknowledged = || master.with(move |broker, _| broker.slaves().any(|slave| slave.1 == end));
        wait_until("the slave to acknowledge the log", PATIENCE, has_acknowledged);
        let copy = Vec::from_iter(log_files(&store).into_values().flatten());
        assert!(copy.starts_with(&master.log()), "the slave holds other bytes");
        master.store(100, 1000);
    }
    wait_until("the slave to index the messages", PATIENCE, || {
        let reply = ask(&slave.address(), 30, &[("topic", "Orders"), ("queueId", "0")], &[]).unwrap();
        reply.field("offset").as_deref() == Some("300")
    });

    wait_until("the slave to store the tables", 3 * PATIENCE, || {
        Tables::of(&store).is_some_and(|it| {
            ["Ledger", "Payments"].iter().all(|name| it.topics.topics.get(name).is_some())
                && it.groups.groups.get("billing") == Some(&GroupConfig::new("billing"))
                && it.offset("Ledger@billing") == Some(42)
                && it.delays.offsets.get(&3) == Some(&9)
        })
    });
    let logged = fs::read_to_string(slave.dir().join("rocketmq.log")).unwrap();
    let failures = Vec::from_iter(
        logged.lines().filter(|line| line.contains("ERROR") && line.to_lowercase().contains("sync")),
    );
    assert!(
        logged.contains("Update slave consumer offset from master") && failures.is_empty(),
        "{failures:#?}"
    );
    master.shutdown();
}

fn send(master: &str, properties: &str) -> io::Result<ResponseCode> {
    let fields = [
        ("producerGroup", "sender"),
        ("topic", "Orders"),
        ("defaultTopic", "TBW102"),
        ("defaultTopicQueueNums", "4"),
        ("queueId", "0"),
        ("sysFlag", "0"),
        ("bornTimestamp", "1"),
        ("flag", "0"),
        ("properties", properties),
    ];
    Ok(ask(master, 10, &fields, &[b'.'; 3000])?.response_code().unwrap())
}

/// Keeps messages coming that wait for no slave, whether or not the master is there.
fn while_sending(master: &str, act: impl FnOnce()) {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = StopOnDrop(&is_over);
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                _ = send(master, "WAIT\u{1}false\u{2}");
                thread::sleep(Duration::from_millis(10));
            }
        });
        act();
    });
}

/// Makes a group, which has consumed queue 0 of `Orders` up to `offset`.
fn consume(master: &str, group: &str, offset: i64) {
    let offset = offset.to_string();
    let commit = [("consumerGroup", group), ("topic", "Orders"), ("queueId", "0"), ("commitOffset", &offset)];
    let config = format!(r#"{{"groupName":"{group}"}}"#);
    for reply in [ask(master, 200, &[], config.as_bytes()), ask(master, 15, &commit, &[])] {
        assert_eq!(reply.unwrap().response_code(), Some(ResponseCode::SUCCESS));
    }
}

/// A log's files without the zeros that Java pads them with, and without those that it has made in advance.
fn written(store: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = log_files(store);
    files.retain(|_, bytes| {
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        !bytes.is_empty()
    });
    files
}

#[track_caller]
fn wait_for_more_files(store: &Path) {
    let before = log_files(store).len();
    wait_until("the log to grow", PATIENCE, || log_files(store).len() >= before + 3);
}

#[track_caller]
fn wait_for_the_log(store: &Path, replica: &Replica) {
    wait_until("the same log", PATIENCE, || written(replica.dir()) == written(store));
}

/// Waits until the replica has what the master has in its own files, with what [`consume`] has added.
#[track_caller]
fn wait_for_the_tables(store: &Path, replica: &Replica, group: &str, offset: i64) -> Tables {
    wait_until("the same tables", PATIENCE, || {
        Tables::of(replica.dir()).zip(Tables::of(store)).is_some_and(|(ours, theirs)| {
            ours.groups.groups.contains_key(group)
                && ours.offset(&format!("Orders@{group}")) == Some(offset)
                && ours.topics.topics == theirs.topics.topics
                && ours.groups.groups == theirs.groups.groups
                && ours.offsets.offsets == theirs.offsets.offsets
                && ours.delays.offsets == theirs.delays.offsets
        })
    });
    Tables::of(replica.dir()).unwrap()
}

/// The files in a store's `config` folder.
struct Tables {
    topics: TopicConfigs,
    groups: GroupConfigs,
    offsets: ConsumerOffsets,
    delays: DelayOffsets,
}

impl Tables {
    /// Nothing while a file is missing or half written, as Java's can be.
    fn of(store: &Path) -> Option<Self> {
        let read = |name| fs::read(store.join("config").join(name)).ok();
        Some(Self {
            topics: json::from_slice(&read("topics.json")?).ok()?,
            groups: json::from_slice(&read("subscriptionGroup.json")?).ok()?,
            offsets: json::from_slice(&read("consumerOffset.json")?).ok()?,
            delays: json::from_slice(&read("delayOffset.json")?).ok()?,
        })
    }

    fn offset(&self, topic_at_group: &str) -> Option<i64> {
        self.offsets.offsets.get(topic_at_group)?.get(&0).copied()
    }
}
