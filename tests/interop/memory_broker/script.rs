//! The steps that every release can play. Later ones build on what earlier ones have stored.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Batch, Message, Properties, Records, StoredMessage, SysFlags};
use rocketmq_wire::protocol::assignment::*;
use rocketmq_wire::protocol::clients::*;
use rocketmq_wire::protocol::offsets::*;
use rocketmq_wire::protocol::pull::*;
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::protocol::send::*;
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use rocketmq_wire::protocol::{Body, MessageQueue, Perm, Received, Request, Rpc};

use super::side::{Peer, Side, request};

const FAR_FUTURE: UnixMillis = UnixMillis(4_000_000_000_000);

pub fn play(side: &mut Side) {
    topics(side);
    sends(side);
    pulls(side);
    limits(side);
    offsets(side);
    groups(side);
    relays(side);
    retries(side);
    locks(side);
}

pub fn put_topic(name: &str, queues: i32, perm: Perm) -> Frame {
    let mut header = PutTopicHeader::new(name);
    header.read_queues = queues;
    header.write_queues = queues;
    header.perm = perm;
    request::<PutTopic>(&header)
}

fn send_header<'a>(topic: &'a str, queue_id: i32, properties: &[(&str, &str)]) -> SendHeader<'a> {
    let mut header = SendHeader::new("producers", topic, queue_id);
    let mut all = Properties::default();
    for (key, value) in properties {
        all.set(key, value).unwrap();
    }
    header.properties = Some(all);
    header.born_at = UnixMillis(1234);
    header.flag = 7;
    header
}

pub fn send(topic: &str, queue_id: i32, properties: &[(&str, &str)]) -> Frame {
    SendMessage::to_frame(&send_header(topic, queue_id, properties), &"body".into()).unwrap()
}

fn pull_header<'a>(topic: &'a str, queue_id: i32, offset: i64, expression: &'a str) -> PullHeader<'a> {
    let mut header = PullHeader::new("readers", topic, queue_id, offset);
    header.flags = PullFlags::SUBSCRIPTION;
    header.expression = Some(expression.into());
    header
}

fn pull(topic: &str, queue_id: i32, offset: i64, expression: &str) -> Frame {
    request::<Pull>(&pull_header(topic, queue_id, offset, expression))
}

/// Apache's broker answers a send before the message is in its queue.
#[track_caller]
pub fn await_end(side: &mut Side, topic: &str, queue_id: i32, end: i64) {
    let ask = request::<GetMaxOffset>(&GetMaxOffsetHeader::new(topic, queue_id));
    side.broker
        .ask_until(&ask, |reply| reply.field("offset").is_some_and(|offset| offset == end.to_string()));
}

pub fn note_route(side: &mut Side, topic: &str) {
    let route =
        side.name_server.ask_until(&request::<GetRoute>(&GetRouteHeader::new(topic)), |it| it.code() == 0);
    side.note_body::<GetRoute, _>(&format!("route of {topic}"), &route, |route| route.queues);
}

pub fn heartbeat(client_id: &str, group: &str, topic: &str, expression: &str, version: i64) -> Frame {
    let mut consumer =
        ConsumerData::new(group, ConsumeType::Push, MessageModel::Clustering, ConsumeFrom::LastOffset);
    consumer.subscriptions.push(SubscriptionData::by_tags(topic, expression, UnixMillis(version)));
    let mut body = HeartbeatData::new(client_id);
    body.consumers.push(consumer);
    Heartbeat::to_frame(&Rpc::default(), &body).unwrap()
}

pub fn committed(group: &str, topic: &str, queue_id: i32) -> Frame {
    request::<GetConsumerOffset>(&GetConsumerOffsetHeader::new(group, topic, queue_id))
}

fn commit(group: &str, topic: &str, queue_id: i32, offset: i64) -> Frame {
    request::<CommitOffset>(&CommitOffsetHeader::new(group, topic, queue_id, offset))
}

fn first_record(reply: &Frame) -> StoredMessage<'_> {
    StoredMessage::read_all(reply.body()).next().unwrap().unwrap()
}

fn topics(side: &mut Side) {
    side.step(
        "unknown code",
        &Envelope::request(RequestCode(9999), Format::default()).to_frame(&(), &[]).unwrap(),
    );
    side.step("create a topic", &put_topic("T", 3, Perm::READ_WRITE));
    side.step("create a topic that is only written", &put_topic("Hidden", 1, Perm::WRITE));
    side.step("create a topic that is only read", &put_topic("Closed", 1, Perm::READ));
    side.step("create a topic with a bad name", &put_topic("a b", 1, Perm::READ_WRITE));
    side.step("create a system topic", &put_topic("TBW102", 1, Perm::READ_WRITE));
    note_route(side, "T");
    note_route(side, "TBW102");
}

fn sends(side: &mut Side) {
    side.step(
        "send",
        &send("T", 0, &[("UNIQ_KEY", "id-0"), ("TAGS", "Aa"), ("WAIT", "true"), ("POP_CK", "x")]),
    );
    side.step("send with no id", &send("T", 0, &[("TAGS", "BB")]));
    let mut old = SendHeaderV1::new("producers", "T", 0);
    old.properties = Some(Properties::from_wire("UNIQ_KEY\u{1}id-2\u{2}"));
    side.step("send with long keys", &SendMessageV1::to_frame(&old, &"old".into()).unwrap());
    let mut items = [Message::new(b"one"), Message::new(b"three")];
    items[0].properties.set_tags("c").unwrap();
    items[1].properties.set_unique_id("id-4").unwrap();
    let batch = |topic| {
        SendBatch::to_frame(&send_header(topic, 0, &[("WAIT", "true")]), &Batch::new(&items).unwrap())
            .unwrap()
    };
    side.step("send a batch", &batch("T"));
    side.step("send a batch to a retry topic", &batch("%RETRY%batched"));
    side.step("send to a queue that is not there", &send("T", 3, &[]));
    side.step("send to a bad name", &send("a b", 0, &[]));
    side.step("send to the schedule topic", &send("SCHEDULE_TOPIC_XXXX", 0, &[]));
    side.step("send to a topic that is only read", &send("Closed", 0, &[("UNIQ_KEY", "id-closed")]));
    side.step("send to a new topic", &send("New", 1, &[("UNIQ_KEY", "id-new")]));
    note_route(side, "New");
    let mut header = send_header("Never", 0, &[]);
    header.default_topic = "T".into();
    side.step(
        "send to a new topic with no template",
        &SendMessage::to_frame(&header, &"body".into()).unwrap(),
    );
    let mut header = send_header("New", 0, &[]);
    header.sys_flags = SysFlags::INNER_BATCH;
    side.step("send an inner batch", &SendMessage::to_frame(&header, &"body".into()).unwrap());
    let huge = vec![0; (4 << 20) + 1].into();
    side.step("send too much", &SendMessage::to_frame(&send_header("T", 0, &[]), &huge).unwrap());
    side.step("send with a delay", &send("T", 1, &[("UNIQ_KEY", "id-late"), ("DELAY", "1")]));
    await_end(side, "T", 0, 5);
    await_end(side, "T", 1, 1);
}

fn pulls(side: &mut Side) {
    side.step("pull a single message", &pull("T", 0, 0, "Aa"));
    side.step("pull a batch", &pull("T", 0, 3, "*"));
    side.step("pull a delayed message", &pull("T", 1, 0, "*"));
    side.step("pull what nothing matches", &pull("T", 0, 1, "x || y"));
    side.step("pull at the end", &pull("T", 0, 5, "*"));
    side.step("pull past the end", &pull("T", 0, 9, "*"));
    side.step("pull before the start", &pull("T", 0, -1, "*"));
    side.step("pull an empty queue", &pull("T", 2, 0, "*"));
    side.step("pull past an empty queue", &pull("T", 2, 4, "*"));
    side.step("pull a queue that is not there", &pull("T", 3, 0, "*"));
    side.step("pull a topic that is not there", &pull("Never", 0, 0, "*"));
    side.step("pull a topic that is only written", &pull("Hidden", 0, 0, "*"));
    side.step("pull with a bad filter", &pull("T", 0, 0, "||"));
    let mut header = pull_header("T", 0, 0, "a > 1");
    header.expression_type = Some(SQL_EXPRESSION.into());
    side.step("pull by SQL", &request::<Pull>(&header));
    let check =
        CheckSubscriptionBody::new("one", "readers", SubscriptionData::by_sql("T", "a > 1", UnixMillis(1)));
    side.step("check SQL", &CheckSubscription::to_frame(&(), &check).unwrap());
    let mut header = pull_header("T", 0, 2, "*");
    header.max_messages = 1;
    side.step("lite pull", &request::<LitePull>(&header));
    header.group = "a b".into();
    side.step("pull as a bad group", &request::<Pull>(&header));

    let mut header = pull_header("T", 1, 1, "*");
    header.flags = header.flags | PullFlags::SUSPEND;
    header.suspend_millis = 100;
    side.step("long poll in vain", &request::<Pull>(&header));
    header.suspend_millis = 60_000;
    let mut waiting = Peer::to(&side.address);
    waiting.write(&request::<Pull>(&header));
    sleep(Duration::from_millis(200));
    side.broker.ask(&send("T", 1, &[("UNIQ_KEY", "id-awaited")]));
    side.note_frame("long poll", &waiting.reply());
}

fn limits(side: &mut Side) {
    let counted = |side: &mut Side, step, request: &Frame| {
        let reply = side.broker.ask(request);
        let count = StoredMessage::read_all(reply.body()).count();
        side.note(step, (reply.code(), reply.field("nextBeginOffset"), count));
    };
    let many = Batch::new(&vec![Message::new(b"small"); 900]).unwrap();
    side.broker.ask(&SendBatch::to_frame(&send_header("Many", 0, &[]), &many).unwrap());
    let large = Batch::new(&vec![Message::new(vec![0; 100 << 10]); 3]).unwrap();
    side.broker.ask(&SendBatch::to_frame(&send_header("Many", 1, &[]), &large).unwrap());
    await_end(side, "Many", 0, 900);
    await_end(side, "Many", 1, 3);
    let mut header = pull_header("Many", 0, 0, "*");
    header.max_messages = 100;
    counted(side, "the most messages", &request::<Pull>(&header));
    counted(side, "the most bytes", &pull("Many", 1, 0, "*"));
    counted(side, "the longest search", &pull("Many", 0, 0, "x"));
}

fn offsets(side: &mut Side) {
    side.step("offset in a young queue", &committed("readers", "T", 0));
    side.step("offset in an empty queue", &committed("readers", "T", 2));
    let mut header = GetConsumerOffsetHeader::new("readers", "T", 0);
    header.zero_if_not_found = Some(false);
    side.step("offset in a young queue, but not zero", &request::<GetConsumerOffset>(&header));
    side.step("commit", &commit("readers", "T", 0, 4));
    side.step("commit less", &commit("readers", "T", 0, 2));
    side.step("offset after commits", &committed("readers", "T", 0));
    side.step("commit as an unknown group", &commit("strangers", "T", 0, 1));
    side.step("commit to an unknown topic", &commit("readers", "Never", 0, 1));
    let mut header = pull_header("T", 0, 5, "*");
    header.flags = header.flags | PullFlags::COMMIT_OFFSET;
    header.commit_offset = 3;
    side.broker.ask(&request::<Pull>(&header));
    side.step("offset after a pull's commit", &committed("readers", "T", 0));
    for (topic, queue_id) in [("T", 0), ("T", 2), ("Never", 0)] {
        side.step(
            &format!("end of {topic} {queue_id}"),
            &request::<GetMaxOffset>(&GetMaxOffsetHeader::new(topic, queue_id)),
        );
        side.step(
            &format!("start of {topic} {queue_id}"),
            &request::<GetMinOffset>(&GetMinOffsetHeader::new(topic, queue_id)),
        );
    }
    let second = side.broker.ask(&pull("T", 1, 1, "*"));
    let stored_at = first_record(&second).stored_at;
    let times = [
        ("before", UnixMillis(1)),
        ("at", stored_at),
        ("just before", UnixMillis(stored_at.0 - 1)),
        ("after", FAR_FUTURE),
    ];
    for (name, time) in times {
        for boundary in [Boundary::Lower, Boundary::Upper] {
            let mut header = SearchOffsetHeader::new("T", 1, time);
            header.boundary = Some(boundary);
            side.step(&format!("search {name}, {boundary:?}"), &request::<SearchOffset>(&header));
        }
    }
    side.step(
        "search an empty queue",
        &request::<SearchOffset>(&SearchOffsetHeader::new("T", 2, FAR_FUTURE)),
    );
}

fn groups(side: &mut Side) {
    let note_members = |side: &mut Side, step| {
        let reply = side.broker.ask(&request::<GetConsumerIds>(&GetConsumerIdsHeader::new("G")));
        side.note_body::<GetConsumerIds, _>(step, &reply, |ids| BTreeSet::from_iter(ids.client_ids));
    };
    let note_pull = |side: &mut Side, step, topic, version| {
        let mut header = PullHeader::new("G", topic, 0, 0);
        header.subscription_version = Some(UnixMillis(version));
        let reply = side.broker.ask(&request::<Pull>(&header));
        side.note(step, (reply.code(), StoredMessage::read_all(reply.body()).count()));
    };
    let changed = RequestCode::NOTIFY_CONSUMER_IDS_CHANGED;
    note_members(side, "members of no group");
    note_pull(side, "pull with no group", "T", 0);

    let mut one = Peer::to(&side.address);
    side.note_frame("heartbeat", &one.ask(&heartbeat("one", "G", "T", "c", 10)));
    side.note_frame("notice of one's own joining", &one.request(changed));
    note_route(side, "%RETRY%G");
    note_pull(side, "pull by the group's filter", "T", 10);
    note_pull(side, "pull by a newer filter", "T", 11);
    note_pull(side, "pull with no filter", "New", 0);

    let mut two = Peer::to(&side.address);
    two.ask(&heartbeat("two", "G", "T", "*", 9));
    side.note_frame("notice of another's joining", &one.request(changed));
    note_members(side, "two members");
    note_pull(side, "pull after an older heartbeat", "T", 0);
    two.ask(&heartbeat("two", "G", "New", "*", 9));
    side.note_frame("notice of other topics", &one.request(changed));
    note_pull(side, "pull a topic that a heartbeat left out", "T", 0);
    drop(two);
    side.note_frame("notice of a close", &one.request(changed));
    note_members(side, "one member");

    let mut header = UnregisterClientHeader::new("one");
    header.consumer_group = Some("G".into());
    side.note_frame("unregister", &one.ask(&request::<UnregisterClient>(&header)));
    note_members(side, "no member left");
}

fn relays(side: &mut Side) {
    let info = request::<GetConsumerRunningInfo>(&GetConsumerRunningInfoHeader::new("R", "one"));
    let connections = request::<GetConsumerConnections>(&GetConsumerConnectionsHeader::new("R"));
    let status = request::<GetGroupStatus>(&GetGroupStatusHeader::new("T", "R"));
    side.step("running info of nobody", &info);
    side.step("connections of nobody", &connections);
    side.step("status of nobody", &status);
    let mut member = Peer::to(&side.address);
    member.ask(&heartbeat("one", "R", "T", "*", 1));
    let reply = side.broker.ask(&connections);
    side.note_body::<GetConsumerConnections, _>("connections", &reply, |mut group| {
        group.connections[0].address = Default::default();
        group
    });

    side.broker.write(&info);
    let asked = member.request(RequestCode::GET_CONSUMER_RUNNING_INFO);
    side.note_frame("running info, as the member is asked", &asked);
    member.write(
        &Envelope::reply(&asked, ResponseCode::SUCCESS).to_frame(&(), br#"{"jstack":"none"}"#).unwrap(),
    );
    let reply = side.broker.reply();
    side.note_body::<GetConsumerRunningInfo, _>("running info", &reply, |info| info);

    let pulled = side.broker.ask(&pull("T", 0, 0, "*"));
    let id = first_record(&pulled).offset_id().to_string();
    side.broker.write(
        &ConsumeDirectly::to_frame(&ConsumeDirectlyHeader::new("R", "one", &*id), &Records::default())
            .unwrap(),
    );
    let asked = member.request(RequestCode::CONSUME_MESSAGE_DIRECTLY);
    side.note_frame("consume directly, as the member is asked", &asked);
    member.write(
        &Envelope::reply(&asked, ResponseCode::SYSTEM_BUSY).remark("not now").to_frame(&(), &[]).unwrap(),
    );
    let reply = side.broker.reply();
    side.note("consume directly", (reply.code(), reply.remark()));

    side.broker.write(&status);
    let asked = member.request(RequestCode::GET_CONSUMER_STATUS_FROM_CLIENT);
    side.note_frame("status, as the member is asked", &asked);
    let mut own = ConsumerStatus::default();
    own.offsets.insert(MessageQueue::new("T", "broker-a", 0), 3);
    member.write(&Received::<GetConsumerStatus>::read(&asked).unwrap().answer(&(), &own).unwrap());
    let reply = side.broker.reply();
    side.note_body::<GetGroupStatus, _>("status", &reply, |status| status);
}

fn send_back(group: &str, pulled: &Frame, delay_level: i32, origin_topic: Option<&str>) -> Frame {
    let mut header = SendBackHeader::new(group, first_record(pulled).commit_log_offset);
    header.delay_level = delay_level;
    header.origin_topic = origin_topic.map(Into::into);
    header.max_reconsume_times = Some(1);
    request::<SendBack>(&header)
}

fn send_retry(group: &str, reconsume_times: i32) -> Frame {
    let topic = format!("%RETRY%{group}");
    let mut header = send_header(&topic, 0, &[("UNIQ_KEY", "id-retry"), ("DELAY", "1")]);
    header.reconsume_times = Some(reconsume_times);
    header.max_reconsume_times = Some(2);
    SendMessage::to_frame(&header, &"again".into()).unwrap()
}

fn retries(side: &mut Side) {
    let first = side.broker.ask(&pull("T", 0, 0, "*"));
    side.step("send back", &send_back("B", &first, 1, Some("T")));
    await_end(side, "%RETRY%B", 0, 1);
    let second = side.step("pull a retry", &pull("%RETRY%B", 0, 0, "*"));
    side.step("send back at the limit", &send_back("B", &second, 0, Some("T")));
    side.step("send back as a dead letter", &send_back("B", &first, -1, Some("T")));
    side.step("send a retry past the limit", &send_retry("B", 3));
    await_end(side, "%DLQ%B", 0, 3);
    side.step("pull dead letters", &pull("%DLQ%B", 0, 0, "*"));
    note_route(side, "%DLQ%B");
    side.step("send a retry at the limit", &send_retry("C", 2));
    side.step("send back as a dead letter with no topic", &send_back("D", &first, -1, None));
    side.step("send back what is not there", &request::<SendBack>(&SendBackHeader::new("B", 10_000_000)));
    side.step("send back with no level", &send_back("B", &first, 0, Some("T")));
    await_end(side, "SCHEDULE_TOPIC_XXXX", 2, 1);
    side.step("pull what waits at level 3", &pull("SCHEDULE_TOPIC_XXXX", 2, 0, "*"));
}

fn locks(side: &mut Side) {
    let queues =
        |ids: &[i32]| BTreeSet::from_iter(ids.iter().map(|id| MessageQueue::new("T", "broker-a", *id)));
    let lock = |side: &mut Side, step, client_id, ids| {
        let mut body = LockQueuesBody::new("L", client_id);
        body.queues = queues(ids);
        side.step_with_body::<LockQueues>(step, &LockQueues::to_frame(&Rpc::default(), &body).unwrap());
    };
    let unlock = |side: &mut Side, step, client_id, ids| {
        let mut body = UnlockQueuesBody::new("L", client_id);
        body.queues = queues(ids);
        side.step(step, &UnlockQueues::to_frame(&Rpc::default(), &body).unwrap());
    };
    lock(side, "lock", "one", &[0, 1]);
    lock(side, "lock what is partly taken", "two", &[1, 2]);
    unlock(side, "unlock another's", "two", &[0]);
    lock(side, "renew", "one", &[0, 1, 2]);
    unlock(side, "unlock", "one", &[1]);
    lock(side, "lock what is given up", "two", &[0, 1]);
    side.step("send a retry while the group has a lock", &send_retry("L", 0));
}

fn reset(group: &str, time: i64, force: bool) -> Frame {
    let mut header = ResetOffsetsHeader::new(group, "T", UnixMillis(time));
    header.force = force;
    request::<ResetOffsets>(&header)
}

pub fn reset_on_the_server(side: &mut Side) {
    side.step_with_body::<ResetOffsets>("reset an unknown group", &reset("strangers", 1, true));
    side.step_with_body::<ResetOffsets>("reset to the end", &reset("readers", -1, false));
    side.step_with_body::<ResetOffsets>("reset to the start", &reset("readers", 1, false));
    side.step("commit after a reset", &commit("readers", "T", 0, 4));
    side.step("offset after a reset", &committed("readers", "T", 0));
    let mut header = pull_header("T", 0, 5, "*");
    header.flags = header.flags | PullFlags::COMMIT_OFFSET;
    header.commit_offset = 5;
    side.step("pull after a reset", &request::<Pull>(&header));
    side.step("offset after the pull that learnt of a reset", &committed("readers", "T", 0));
    side.step("second pull after a reset", &request::<Pull>(&header));
    for offset in [2, 7] {
        let mut header = ResetOffsetsHeader::new("readers", "T", UnixMillis(0));
        header.queue_id = 0;
        header.offset = Some(offset);
        side.step_with_body::<ResetOffsets>(
            &format!("reset one queue to {offset}"),
            &request::<ResetOffsets>(&header),
        );
    }
}

pub fn reset_the_old_way(side: &mut Side) {
    side.step_with_body::<ResetOffsets>("reset a group with no offsets", &reset("G", 1, true));
    for queue_id in 0..3 {
        side.broker.ask(&commit("G", "T", queue_id, 1));
    }
    side.step_with_body::<ResetOffsets>("reset a group with no members", &reset("G", 1, true));
    let mut member = Peer::to(&side.address);
    member.ask(&heartbeat("one", "G", "T", "*", 1));
    side.step_with_body::<ResetOffsets>("reset, but not forward", &reset("G", -1, false));
    let order = member.request(RequestCode::RESET_CONSUMER_CLIENT_OFFSET);
    side.note("the order to reset", (order.flags(), order.field("timestamp"), QueueOffsets::read(&order)));
    side.step_with_body::<ResetOffsets>("reset by force", &reset("G", -1, true));
    side.step("offset after an order to reset", &committed("G", "T", 0));
}
