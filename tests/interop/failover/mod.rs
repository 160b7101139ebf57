//! Groups that fail over by themselves. With `--nocapture` these print how soon the clients go on.

mod ours;
mod traffic;

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use ours::OurBroker;
use rocketmq_wire::protocol::controller::GetReplicaInfo;
use rocketmq_wire::protocol::dledger::Entry;
use rocketmq_wire::protocol::routes::GetRoute;
use rocketmq_wire::protocol::stats::GetRuntimeInfo;
use rocketmq_wire::protocol::{BrokerId, Reply};
use support::apache::{Broker, Controller, NameServer, create_topic};
use support::ports::free_port;
use support::programs::{Replica, ask, example, log_files};
use support::wait::wait_until;
use traffic::{Traffic, program};

const PATIENCE: Duration = Duration::from_secs(90);
const TOPIC: &str = "Orders";

#[test]
#[ignore = "needs Java and Maven"]
fn replica_and_the_clients_follow_a_controllers_elections() {
    let (name_server, controller) = servers();
    let list = name_server.address();
    let small_files = [("mappedFileSizeCommitLog", "65536")];
    let mut first = Broker::start_controlled(&list, &controller, &small_files);
    await_topic(&list, &first);
    let mut second = Broker::start_controlled(&list, &controller, &small_files);
    let mut replica = Replica::start_learner(example("replica"), &list, &controller.address(), free_port());
    produce(&list, 500);
    await_log(&first, || log_of(replica.dir()));
    await_set(&controller, 2);
    await_copied_topic(&second);

    let traffic = Traffic::start(&list);
    assert_eq!(traffic.through("controller, kill", || first.kill()), second.address());
    traffic.stop();
    await_log(&second, || log_of(replica.dir()));

    first.restart();
    replica.restart();
    await_set(&controller, 2);
    let traffic = Traffic::start(&list);
    assert_eq!(traffic.through("controller, freeze", || second.freeze()), first.address());
    second.thaw();
    await_set(&controller, 2);
    traffic.stop();
    await_log(&first, || log_of(replica.dir()));
    let epochs = |dir: &Path| fs::read_to_string(dir.join("epochFileCheckpoint")).unwrap();
    assert_eq!(epochs(replica.dir()), epochs(&first.dir().join("store")));
}

#[test]
#[ignore = "needs Java and Maven"]
fn our_broker_succeeds_a_java_master_which_cuts_back_and_follows() {
    let (name_server, controller) = servers();
    let list = name_server.address();
    let mut java = Broker::start_controlled(&list, &controller, &[]);
    await_topic(&list, &java);
    let ours = OurBroker::start(&list, &controller.address());
    await_set(&controller, 2);
    produce(&list, 20);
    assert!(ours.state.lock().unwrap().has_topic);
    await_log(&java, || ours.log());

    ours.state.lock().unwrap().is_stalled = true;
    _ = program("produce", &list).args(["--count", "1", "--size", "3000"]).output();
    assert!(log_end(&java) > ours.log().len() + 3000);
    java.kill();
    wait_until("our election", PATIENCE, || master_in_route(&list).as_ref() == Some(&ours.address));
    ours.state.lock().unwrap().is_stalled = false;
    produce(&list, 5);

    java.restart();
    await_set(&controller, 2);
    produce(&list, 5);
    await_log(&java, || ours.log());

    // Java can index and serve what it has copied.
    ours.shutdown();
    wait_until("Java's election", PATIENCE, || master_in_route(&list) == Some(java.address()));
    let pulled = String::from_utf8(program("pull", &list).output().unwrap().stdout).unwrap();
    assert!(pulled.ends_with("received 30\n") && !pulled.contains("3000 bytes"), "{pulled}");
}

#[test]
#[ignore = "needs Java and Maven"]
fn the_clients_follow_a_dledger_group_whose_files_can_be_read() {
    let name_server = NameServer::start();
    let list = name_server.address();
    let mut brokers = Broker::start_dledger_group(&list);
    let leader_in =
        |brokers: &[Broker]| brokers.iter().position(|it| Some(it.address()) == master_in_route(&list));
    wait_until("a leader", PATIENCE, || leader_in(&brokers).is_some());
    let first = leader_in(&brokers).unwrap();
    await_topic(&list, &brokers[first]);
    brokers.iter().for_each(await_copied_topic);
    produce(&list, 10);

    let traffic = Traffic::start(&list);
    traffic.through("DLedger, kill", || brokers[first].kill());
    brokers[first].restart();
    let second = leader_in(&brokers).unwrap();
    wait_until("the third member", PATIENCE, || log_end(&brokers[first]) + 1000 > log_end(&brokers[second]));
    traffic.through("DLedger, freeze", || brokers[second].freeze());
    traffic.stop();

    let leader = leader_in(&brokers).unwrap();
    let file = brokers[leader].dir().join(format!("store/dledger-n{leader}/data/{:020}", 0));
    let entries = Vec::from_iter(Entry::read_all(fs::read(file).unwrap().into()).map(Result::unwrap));
    let pulled = String::from_utf8(program("pull", &list).output().unwrap().stdout).unwrap();
    let count = entries.iter().filter(|entry| entry.message().unwrap().topic == TOPIC).count();
    assert!(count > 10 && pulled.ends_with(&format!("received {count}\n")), "{count}: {pulled}");
}

fn servers() -> (NameServer, Controller) {
    thread::scope(|scope| {
        let controller = scope.spawn(Controller::start);
        (NameServer::start_release(Controller::release(), &[]), controller.join().unwrap())
    })
}

/// By the route of the topic that every broker has.
fn master_in_route(list: &str) -> Option<String> {
    let reply = ask(list, 105, &[("topic", "TBW102")], b"").ok()?;
    let route = Reply::<GetRoute>::read(&reply).ok()?.body().ok()?;
    Some(route.brokers.first()?.addresses.get(&BrokerId::MASTER)?.to_string())
}

fn await_topic(list: &str, master: &Broker) {
    wait_until("a master", PATIENCE, || master_in_route(list) == Some(master.address()));
    create_topic(list, master, TOPIC, 1, 1);
    wait_until("the route", PATIENCE, || ask(list, 105, &[("topic", TOPIC)], b"").unwrap().code() == 0);
}

fn await_copied_topic(broker: &Broker) {
    let has_topic =
        || String::from_utf8_lossy(ask(&broker.address(), 21, &[], b"").unwrap().body()).contains(TOPIC);
    wait_until("the topic to be copied", PATIENCE, has_topic);
}

#[track_caller]
fn await_set(controller: &Controller, len: usize) {
    wait_until("the sync-state set", PATIENCE, || {
        let reply = ask(&controller.address(), 1004, &[("brokerName", "broker-a")], b"").unwrap();
        Reply::<GetReplicaInfo>::read(&reply)
            .is_ok_and(|it| it.body().unwrap().unwrap().replicas.len() == len)
    });
}

#[track_caller]
fn produce(list: &str, count: usize) {
    let output =
        program("produce", list).args(["--in-flight", "4", "--count", &count.to_string()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn log_of(store: &Path) -> Vec<u8> {
    log_files(store).into_values().flatten().collect()
}

/// It is 0 in a broker's first second, when it has no figures yet.
fn log_end(broker: &Broker) -> usize {
    let reply = ask(&broker.address(), 28, &[], b"").unwrap();
    let Ok(reply) = Reply::<GetRuntimeInfo>::read(&reply) else { return 0 };
    reply.body().unwrap().table["commitLogMaxOffset"].parse().unwrap()
}

/// Java's files are padded, and keep the bytes that it has cut off.
#[track_caller]
fn await_log(broker: &Broker, other: impl Fn() -> Vec<u8>) {
    wait_until("the same log", PATIENCE, || {
        let end = log_end(broker);
        end > 0 && log_of(&broker.dir().join("store")).get(..end) == Some(&other()[..])
    });
}
