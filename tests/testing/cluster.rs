//! The network, the clock, and stopping and starting machines.

use rocketmq_wire::broker::Identity;
use rocketmq_wire::client::{self, Client, send::Outgoing};
use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
use rocketmq_wire::message::{Message, StoredMessage};
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::testing::{Cluster, ClusterConfig, MemoryBroker, Storage};
use rocketmq_wire::transport::{CloseReason, FailureKind};

use crate::rig::*;

#[test]
fn latency_counts_each_way_and_both_clocks_move_together() {
    for latency in [0, 25] {
        let mut rig = Rig::of(ClusterConfig::default().latency(ms(latency)));
        rig.run(100);
        let wall = rig.cluster.wall();
        assert_eq!(rig.timed(&send("T", 0, &[])).1, ms(2 * latency));
        assert_eq!(rig.storage().messages("T", 0)[0].stored_at.0, wall.0 + latency as i64);
    }
}

#[test]
fn a_restart_keeps_what_is_stored_and_loses_the_rest() {
    let mut rig = Rig::new();
    rig.ask(&send("New", 0, &[]));
    rig.ask(&send("T", 1, &[("DELAY", "2")]));
    rig.ask(&heartbeat("one"));
    rig.ask(&lock("one", &[0]));
    rig.broker().set_committed("G", "T", 0, 5).unwrap();
    let held = rig.start(1, &long_poll(0, 0, 15_000));
    rig.run(1);

    rig.cluster.stop_broker("broker-a").unwrap();
    assert!(matches!(rig.outcome(1, held).unwrap_err().kind, FailureKind::Closed(CloseReason::Lost(_))));
    let refused = rig.start(0, &pull(0, 0, "*"));
    assert!(matches!(
        rig.outcome(0, refused).unwrap_err().kind,
        FailureKind::Closed(CloseReason::ConnectFailed(_))
    ));
    assert_eq!(rig.route("New"), None);
    rig.run(10_000);
    assert_eq!(rig.storage().delayed(), 1);

    rig.cluster.resume_broker("broker-a").unwrap();
    assert!(rig.route("New").is_some());
    assert_eq!(offsets(&rig.ask(&pull(1, 0, "*"))), [0]);
    assert_eq!((rig.storage().offsets("New", 0), rig.storage().committed("G", "T", 0)), (0..1, Some(5)));
    let broker = rig.broker();
    assert_eq!(
        (broker.members("G").len(), broker.lock_holder("G", "T", 0), broker.held_requests()),
        (0, None, 0)
    );
}

#[test]
fn a_broker_that_restarts_itself_hangs_up_and_is_registered_again() {
    let mut rig = Rig::new();
    let held = rig.start(0, &long_poll(0, 0, 15_000));
    rig.run(1);
    let now = rig.cluster.now();
    rig.broker().restart(now);
    assert!(matches!(rig.outcome(0, held).unwrap_err().kind, FailureKind::Closed(_)));
    assert!(rig.route("T").is_some());
    rig.cluster.restart_broker("broker-a").unwrap();
    assert!(rig.route("T").is_some());
}

#[test]
fn a_storage_passes_to_another_broker() {
    let start = |storage| {
        let identity = Identity::new("C", "b", BrokerId::MASTER, "127.0.0.1:10911".parse().unwrap());
        MemoryBroker::new(Default::default(), identity, storage, Time::ZERO, UnixMillis(5)).unwrap()
    };
    let mut first = start(Storage::default());
    first.put_topic(TopicConfig::new("T")).unwrap();
    first.append(StoredMessage::new("T")).unwrap();
    let mut second = start(first.into_storage());
    assert!(matches!(second.poll(), Step::Idle { .. }));
    assert_eq!(second.append(StoredMessage::new("T")), Ok(1));
}

#[test]
fn a_frozen_broker_serves_what_has_waited_once_it_goes_on() {
    let mut rig = Rig::new();
    rig.cluster.freeze_broker("broker-a").unwrap();
    // More than the broker reads at once.
    let sent = Vec::from_iter((0..200).map(|_| rig.start(0, &send("T", 0, &[]))));
    rig.run(5000);
    assert_eq!(rig.storage().offsets("T", 0), 0..0);
    rig.cluster.resume_broker("broker-a").unwrap();
    assert_eq!(number(&rig.outcome(0, sent[199]).unwrap(), "queueOffset"), 199);
}

#[test]
fn a_node_that_is_cut_off_is_silent_until_it_is_reconnected() {
    let mut rig = Rig::new();
    rig.cluster.cut_off(&rig.peers[1]);
    let sent = rig.start(1, &send("T", 0, &[]));
    rig.run(5000);
    assert_eq!(rig.storage().offsets("T", 0), 0..0);
    rig.cluster.reconnect(&rig.peers[1]);
    assert_eq!(rig.outcome(1, sent).unwrap().code(), 0);

    rig.ask_as(1, &heartbeat("vanishing"));
    rig.cluster.cut_off(&rig.peers[1]);
    rig.cluster.kill(rig.peers.remove(1));
    rig.run(119_000);
    assert_eq!(rig.broker().members("G"), ["vanishing"]);
    rig.run(1000);
    assert!(rig.broker().members("G").is_empty());
}

#[test]
fn an_unknown_address_is_refused_and_an_unknown_broker_is_an_error() {
    let mut rig = Rig::new();
    let nowhere = rig.address().with_port(1);
    let id = rig.peers[0].forward(rig.cluster.now(), &nowhere, &pull(0, 0, "*"), ms(1000)).unwrap();
    assert!(matches!(
        rig.outcome(0, id).unwrap_err().kind,
        FailureKind::Closed(CloseReason::ConnectFailed(_))
    ));
    assert!(rig.cluster.stop_broker("broker-b").is_err());
}

/// A client sends 20 messages, each when the last has ended, while a broker stops, beside two bare pools.
fn sends_through_an_outage() -> Vec<(Time, String)> {
    let Rig { mut cluster, mut peers, .. } = Rig::of(ClusterConfig::default().brokers(2));
    let config = client::Config::default().name_servers(cluster.name_servers());
    let mut client = cluster.attach(Client::new(config, cluster.now(), 7).unwrap());
    let send = |cluster: &Cluster, client: &mut Client| {
        client.send(cluster.now(), cluster.wall(), Outgoing::message("T", &Message::new(b"x"))).unwrap();
    };
    send(&cluster, &mut client);
    let mut receipts = Vec::new();
    let done = cluster.run_until(&mut (&mut client, &mut peers), ms(60_000), |cluster, (client, _)| {
        while let Some(event) = client.next_event() {
            if let client::Event::Sent { outcome, .. } = event {
                receipts.push((cluster.now(), outcome.unwrap().queue.broker_name.to_string()));
                if receipts.len() == 10 {
                    cluster.stop_broker("broker-b").unwrap();
                }
                send(cluster, client);
            }
        }
        (receipts.len() == 20).then_some(())
    });
    assert!(done.is_some());
    receipts
}

#[test]
fn machines_of_several_types_run_together_and_the_same_way_each_time() {
    let receipts = sends_through_an_outage();
    assert!(receipts[..10].iter().any(|(_, broker)| broker == "broker-b"));
    assert!(receipts[10..].iter().all(|(_, broker)| broker == "broker-a"));
    assert_eq!(receipts, sends_through_an_outage());
}
