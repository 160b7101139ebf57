//! Members, locks, and assigning queues.

use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::assignment::*;
use rocketmq_wire::protocol::clients::*;
use rocketmq_wire::protocol::{Reply, Request, Rpc};
use rocketmq_wire::testing::ClusterConfig;

use crate::rig::*;

fn granted(rig: &mut Rig, client_id: &str, queue_ids: &[i32]) -> Vec<i32> {
    let reply = rig.ask(&lock(client_id, queue_ids));
    Reply::<LockQueues>::read(&reply).unwrap().body().unwrap().queues.iter().map(|it| it.queue_id).collect()
}

fn assigned(rig: &mut Rig, client_id: &str) -> Option<Vec<String>> {
    let body = GetAssignmentsBody::new("T", "G", client_id, MessageModel::Clustering, "AVG");
    let reply = rig.ask(&GetAssignments::to_frame(&(), &body).unwrap());
    let assignments = Reply::<GetAssignments>::read(&reply).unwrap().body().unwrap().assignments?;
    let describe = |it: Assignment| {
        let queue = it.queue.unwrap();
        format!("{:?} {} {}", it.mode, queue.broker_name, queue.queue_id)
    };
    Some(assignments.into_iter().map(describe).collect())
}

#[test]
fn members_hear_of_every_change_and_of_nothing_else() {
    let mut rig = Rig::new();
    let ask_ids = request::<GetConsumerIds>(&GetConsumerIdsHeader::new("G"));
    assert_eq!(rig.ask(&ask_ids).code(), 1);
    rig.ask(&heartbeat("one"));
    assert_eq!(rig.route("%RETRY%G").unwrap()[0].read_queues, 1);
    rig.ask_as(1, &heartbeat("two"));
    rig.ask_as(1, &heartbeat("two"));
    assert_eq!((rig.inbound_codes(0), rig.inbound_codes(1)), (vec![40, 40], vec![40]));
    let reply = rig.ask(&ask_ids);
    assert_eq!(Reply::<GetConsumerIds>::read(&reply).unwrap().body().unwrap().client_ids, ["one", "two"]);

    let mut header = UnregisterClientHeader::new("two");
    header.consumer_group = Some("G".into());
    rig.ask_as(1, &request::<UnregisterClient>(&header));
    assert_eq!((rig.inbound_codes(0), rig.inbound_codes(1)), (vec![40], vec![]));
    assert_eq!(rig.broker().members("G"), ["one"]);
}

#[test]
fn a_broadcasting_group_is_told_nothing() {
    let mut rig = Rig::new();
    rig.ask(&heartbeat_of(
        "one",
        MessageModel::Broadcasting,
        SubscriptionData::by_tags("T", "*", UnixMillis(1)),
    ));
    assert_eq!(rig.broker().members("G"), ["one"]);
    assert!(rig.inbound(0).is_empty());
}

#[test]
fn a_killed_member_goes_at_once_with_its_long_polls_but_not_its_locks() {
    let mut rig = Rig::new();
    rig.ask_as(1, &heartbeat("same"));
    rig.ask_as(1, &lock("same", &[0]));
    rig.start(1, &long_poll(0, 0, 15_000));
    rig.ask(&heartbeat("same"));
    assert_eq!(rig.broker().members("G"), ["same", "same"]);
    rig.inbound(0);
    rig.cluster.kill(rig.peers.remove(1));
    assert_eq!(rig.inbound_codes(0), [40]);
    assert_eq!(rig.broker().members("G"), ["same"]);
    assert_eq!(rig.broker().held_requests(), 0);
    assert_eq!(rig.broker().lock_holder("G", "T", 0), Some("same"));
}

#[test]
fn a_member_that_only_pulls_goes_after_two_minutes() {
    let mut rig = Rig::new();
    rig.ask(&heartbeat("one"));
    rig.run(60_000);
    rig.ask(&pull(0, 0, "*"));
    rig.run(59_996);
    assert_eq!(rig.broker().members("G"), ["one"]);
    rig.run(1);
    assert!(rig.broker().members("G").is_empty());
    rig.run(1);
    assert_eq!(rig.peers[0].connection_to(&rig.address()), None);
}

#[test]
fn a_lock_lasts_until_its_holder_gives_it_up_or_its_lease_ends() {
    let mut rig = Rig::new();
    let unlock = |client_id| {
        let mut body = UnlockQueuesBody::new("G", client_id);
        body.queues.insert(queue(0));
        UnlockQueues::to_frame(&Rpc::default(), &body).unwrap()
    };
    assert_eq!(granted(&mut rig, "one", &[0]), [0]);
    rig.ask(&unlock("two"));
    assert_eq!(granted(&mut rig, "two", &[0, 1]), [1]);
    rig.ask(&unlock("one"));
    assert_eq!(granted(&mut rig, "two", &[0]), [0]);
    rig.run(30_000);
    assert_eq!(granted(&mut rig, "two", &[0]), [0]);
    rig.run(59_997);
    assert_eq!(granted(&mut rig, "one", &[0, 1]), [1]);
    assert_eq!(granted(&mut rig, "one", &[0]), [0]);
}

#[test]
fn the_broker_shares_out_the_queues_of_all_brokers() {
    let mut rig = Rig::of(ClusterConfig::default().brokers(2));
    assert_eq!(assigned(&mut rig, "one"), None);
    rig.ask(&heartbeat("two"));
    rig.ask_as(1, &heartbeat("one"));
    assert_eq!(assigned(&mut rig, "two").unwrap(), ["Pull broker-b 0", "Pull broker-b 1"]);
    let setting = RequestModeSetting::new("T", "G", RequestMode::Pop);
    assert_eq!(rig.ask(&SetRequestMode::to_frame(&(), &setting).unwrap()).code(), 0);
    assert_eq!(assigned(&mut rig, "two").unwrap(), ["Pop broker-a -1", "Pop broker-b -1"]);
}
