//! The steps that need 5.x: POP, and assigning queues. Topics that are popped have one queue, since Apache's broker
//! starts at a random one.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::assignment::*;
use rocketmq_wire::protocol::clients::MessageModel;
use rocketmq_wire::protocol::pop::*;
use rocketmq_wire::protocol::{Perm, Reply, Request};

use super::script::{await_end, committed, heartbeat, note_route, put_topic, send};
use super::side::{Peer, Side, request};

pub fn play(side: &mut Side) {
    refusals(side);
    loans(side);
    assignments(side);
}

fn pop_header<'a>(group: &'a str, topic: &'a str) -> PopHeader<'a> {
    PopHeader::new(group, topic, UnixMillis(0))
}

fn handles(frame: &Frame) -> Vec<PopHandle<'static>> {
    let reply = Reply::<Pop>::read(frame).unwrap();
    let records = reply.body().unwrap();
    reply.header.handles("broker-a", &Vec::from_iter(records.iter().map(Result::unwrap))).unwrap()
}

fn refusals(side: &mut Side) {
    side.broker.ask(&put_topic("P", 1, Perm::READ_WRITE));
    side.step("pop an empty topic", &request::<Pop>(&pop_header("poppers", "P")));
    side.step("pop a topic that is not there", &request::<Pop>(&pop_header("poppers", "Never")));
    side.step("pop a topic that is only written", &request::<Pop>(&pop_header("poppers", "Hidden")));
    let mut header = pop_header("poppers", "P");
    header.max_messages = 33;
    side.step("pop too many", &request::<Pop>(&header));
    let mut header = pop_header("poppers", "P");
    header.queue_id = 1;
    side.step("pop a queue that is not there", &request::<Pop>(&header));
    side.step("pop too late", &request::<Pop>(&PopHeader::new("poppers", "P", UnixMillis(1))));
    let mut header = pop_header("poppers", "P");
    header.poll_millis = 300;
    side.step("pop and wait in vain", &request::<Pop>(&header));

    let handle = PopHandle::from_wire("0 1 1000 0 0 broker-a 0 0");
    for (step, topic, queue_id, offset) in
        [("topic", "Never", 0, 0), ("queue", "P", 1, 0), ("offset", "P", 0, 9)]
    {
        let ack = AckHeader::new("poppers", topic, queue_id, offset, handle.clone());
        side.step(&format!("ack with a bad {step}"), &request::<Ack>(&ack));
        let change = ChangeInvisibleTimeHeader::new("poppers", topic, queue_id, offset, handle.clone(), 1000);
        side.step(&format!("change with a bad {step}"), &request::<ChangeInvisibleTime>(&change));
    }
    side.step("ack an empty batch", &AckBatch::to_frame(&(), &AckBatchBody::new("broker-a")).unwrap());
}

fn loans(side: &mut Side) {
    let mut header = pop_header("waiters", "P");
    header.poll_millis = 30_000;
    let mut waiting = Peer::to(&side.address);
    waiting.write(&request::<Pop>(&header));
    sleep(Duration::from_millis(200));
    side.broker.ask(&send("P", 0, &[("UNIQ_KEY", "id-0"), ("TAGS", "other")]));
    side.note_frame("pop and wait", &waiting.reply());
    for n in 1..=5 {
        side.broker.ask(&send("P", 0, &[("UNIQ_KEY", &format!("id-{n}")), ("TAGS", "wanted")]));
    }
    await_end(side, "P", 0, 6);
    let mut header = pop_header("latecomers", "P");
    header.init_mode = InitMode::NEWEST;
    header.max_messages = 1;
    side.step("pop the newest of a young topic", &request::<Pop>(&header));

    let mut header = pop_header("poppers", "P");
    header.expression = Some("wanted".into());
    header.max_messages = 4;
    header.invisible_millis = 5000;
    let popped = handles(&side.step("pop by a tag", &request::<Pop>(&header)));
    side.broker
        .ask_until(&committed("poppers", "P", 0), |reply| reply.field("offset").as_deref() == Some("5"));

    // Of the messages 1 to 4, only the last is left to come again.
    side.step("ack", &request::<Ack>(&AckHeader::new("poppers", "P", 0, 1, popped[0].clone())));
    let loan = popped[1].parse().unwrap();
    let mut ack = BatchAck::new("poppers", "P", 0);
    ack.consumed.insert(2 - loan.start_offset as usize);
    ack.retry = "0".into();
    ack.start_offset = loan.start_offset;
    ack.popped_at = loan.popped_at;
    ack.invisible_millis = loan.invisible_millis;
    ack.revive_queue_id = loan.revive_queue_id;
    let mut batch = AckBatchBody::new("broker-a");
    batch.acks.push(ack);
    side.step("ack a batch", &AckBatch::to_frame(&(), &batch).unwrap());
    let change = ChangeInvisibleTimeHeader::new("poppers", "P", 0, 3, popped[2].clone(), 600_000);
    side.step("change the invisible time", &request::<ChangeInvisibleTime>(&change));
    header.invisible_millis = 600_000;
    side.step("pop the rest", &request::<Pop>(&header));

    let revived = side.broker.ask_until(&request::<Pop>(&header), |reply| reply.code() == 0);
    side.note_frame("pop what is revived", &revived);
    let ack = AckHeader::new("poppers", "%RETRY%poppers_P", 0, 0, handles(&revived).remove(0));
    side.step("ack what is revived", &request::<Ack>(&ack));
    side.step("pop when all is done", &request::<Pop>(&header));
    note_route(side, "%RETRY%poppers_P");
}

fn assignments(side: &mut Side) {
    let assign = |side: &mut Side, step, client_id, model, strategy| {
        let body = GetAssignmentsBody::new("T", "A", client_id, model, strategy);
        let reply = side.broker.ask(&GetAssignments::to_frame(&(), &body).unwrap());
        side.note_body::<GetAssignments, _>(step, &reply, |body| {
            body.assignments.map(|all| BTreeSet::from_iter(all.iter().map(|it| format!("{it:?}"))))
        });
    };
    let set_mode = |side: &mut Side, step, topic, shared_with| {
        let mut setting = RequestModeSetting::new(topic, "A", RequestMode::Pop);
        setting.shared_with = shared_with;
        side.step(step, &SetRequestMode::to_frame(&(), &setting).unwrap());
    };
    assign(side, "assign to no group", "a", MessageModel::Clustering, "AVG");
    assign(side, "assign to a broadcast", "a", MessageModel::Broadcasting, "AVG");
    let mut members = Vec::new();
    let mut join = |side: &Side, client_id| {
        let mut member = Peer::to(&side.address);
        member.ask(&heartbeat(client_id, "A", "T", "*", 1));
        members.push(member);
    };
    join(side, "b");
    join(side, "a");
    assign(side, "assign in blocks", "a", MessageModel::Clustering, "AVG");
    assign(side, "assign in turn", "a", MessageModel::Clustering, "AVG_BY_CIRCLE");
    assign(side, "assign by an unknown strategy", "a", MessageModel::Clustering, "OTHER");
    assign(side, "assign to a stranger", "z", MessageModel::Clustering, "AVG");
    set_mode(side, "pop a retry topic", "%RETRY%A", 0);
    set_mode(side, "pop an unknown topic", "Never", 0);
    set_mode(side, "pop all queues", "T", 0);
    assign(side, "assign all queues", "a", MessageModel::Clustering, "AVG");
    set_mode(side, "pop a neighbour's queues", "T", 1);
    join(side, "c");
    assign(side, "assign a neighbour's queues", "c", MessageModel::Clustering, "AVG");
    join(side, "d");
    assign(side, "assign with too few queues", "d", MessageModel::Clustering, "AVG");
}
