//! A tool's requests about a consumer. Peer 0 is the tool, and peer 1 the member.

use rocketmq_wire::frame::Frame;
use rocketmq_wire::message::Records;
use rocketmq_wire::protocol::clients::*;
use rocketmq_wire::protocol::{Received, Reply, Request};

use crate::rig::*;

fn with_member() -> Rig {
    let mut rig = Rig::new();
    rig.ask_as(1, &heartbeat("one"));
    rig.inbound(1);
    rig
}

/// The member's request, and the tool's reply.
fn relay<R>(rig: &mut Rig, request: &Frame, answer: &R::ReplyBody) -> (Frame, Frame)
where
    R: for<'a> Request<ReplyHeader<'a> = ()>,
{
    let id = rig.start(0, request);
    let (conn, asked) = rig.inbound(1).remove(0);
    let reply = Received::<R>::read(&asked).unwrap().answer(&(), answer).unwrap();
    rig.peers[1].reply(rig.cluster.now(), conn, &reply).unwrap();
    (asked, rig.outcome(0, id).unwrap())
}

fn running_info(client_id: &str) -> Frame {
    request::<GetConsumerRunningInfo>(&GetConsumerRunningInfoHeader::new("G", client_id))
}

#[test]
fn running_info_comes_from_the_member_or_fails_with_a_cause() {
    let mut rig = with_member();
    let mut info = ConsumerRunningInfo::default();
    info.stacks = Some("none".into());
    let (_, reply) = relay::<GetConsumerRunningInfo>(&mut rig, &running_info("one"), &info);
    assert_eq!(Reply::<GetConsumerRunningInfo>::read(&reply).unwrap().body().unwrap(), info);
    assert_eq!(rig.ask(&running_info("nobody")).code(), 1);
    let (reply, took) = rig.timed(&running_info("one"));
    assert_eq!((reply.code(), took), (207, ms(10_002)));
}

#[test]
fn a_member_is_given_the_record_to_consume() {
    let mut rig = with_member();
    rig.fill(0, &["a", "b"]);
    let id = rig.storage().messages("T", 0)[1].offset_id().to_string();
    let ask = ConsumeDirectly::to_frame(&ConsumeDirectlyHeader::new("G", "one", &*id), &Records::default())
        .unwrap();
    let (asked, reply) = relay::<ConsumeDirectly>(&mut rig, &ask, &ConsumeReport::new(ConsumeResult::Later));
    assert_eq!((offsets(&asked), asked.field("brokerName").as_deref()), (vec![1], Some("broker-a")));
    assert_eq!(Reply::<ConsumeDirectly>::read(&reply).unwrap().body().unwrap().result, ConsumeResult::Later);
}

#[test]
fn a_groups_status_leaves_out_a_member_that_does_not_answer() {
    let mut rig = with_member();
    rig.ask(&heartbeat("silent"));
    rig.inbound(1);
    let mut own = ConsumerStatus::default();
    own.offsets.insert(queue(0), 3);
    let ask = request::<GetGroupStatus>(&GetGroupStatusHeader::new("T", "G"));
    let (_, reply) = relay::<GetConsumerStatus>(&mut rig, &ask, &own);
    let status = Reply::<GetGroupStatus>::read(&reply).unwrap().body().unwrap();
    assert_eq!(status.by_client, [("one".into(), own.offsets)].into());
}
