//! One client with several users.

use rocketmq_wire::client::send::{Cause, Outgoing, Status};
use rocketmq_wire::client::{Client, Event, Target};
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Encoding, Envelope, Format};
use rocketmq_wire::machine::Networked;
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::Request;
use rocketmq_wire::protocol::clients::HeartbeatData;
use rocketmq_wire::protocol::offsets::{GetMaxOffset, GetMaxOffsetHeader};
use rocketmq_wire::protocol::send::{SendHeader, SendMessage};
use rocketmq_wire::transport::{self, Refused};

use super::cluster::*;

impl Rig<Client> {
    fn hold(&mut self) {
        self.input(|client, now| client.hold(now, "orders")).unwrap();
    }

    /// Says whether the route is still kept.
    fn release(&mut self) -> bool {
        self.input(|client, now| client.release(now, "orders"));
        self.machine.route("orders").is_some()
    }

    fn join(&mut self, group: &str) {
        self.input(|client, now| client.add_consumer(now, consumer(group))).unwrap();
    }

    fn leave(&mut self, group: &str) {
        self.input(|client, now| client.remove_consumer(now, group));
    }

    /// When each heartbeat was accepted, and the groups in it.
    fn accepted(&self) -> Vec<(u64, String)> {
        let groups = |data: &HeartbeatData| {
            let consumers = data.consumers.iter().map(|consumer| &*consumer.group);
            Vec::from_iter(data.producers.iter().map(|producer| &*producer.group).chain(consumers)).join(" ")
        };
        let accepted = self.noted(|event| match event {
            Event::HeartbeatAccepted { broker, data, .. } if *broker == address("b1") => Some(groups(data)),
            _ => None,
        });
        accepted.collect()
    }
}

#[test]
fn a_held_topic_stays_until_its_last_release() {
    let mut rig = cluster(&["b1"]);
    rig.hold();
    rig.hold();
    rig.refresh("orders");
    rig.input(|client, now| client.forget(now, "orders"));
    assert!(rig.release());
    assert!(!rig.release());
    assert!(!rig.release(), "one release too many does nothing");
    rig.hold();
    assert!(!rig.release());
}

#[test]
fn a_release_spares_a_topic_that_is_watched_or_sent_to() {
    let send_without_a_poll = |rig: &mut Rig<Client>| {
        rig.machine.send(rig.now(), WALL, Outgoing::message("orders", &Message::new(b"hello"))).unwrap();
    };
    let uses: [fn(&mut Rig<Client>); 3] =
        [|rig| rig.watch("orders"), |rig| _ = rig.send(), send_without_a_poll];
    for start_use in uses {
        let mut used_first = cluster(&["b1"]);
        start_use(&mut used_first);
        used_first.hold();
        assert!(used_first.release());

        let mut held_first = cluster(&["b1"]);
        held_first.hold();
        start_use(&mut held_first);
        assert!(held_first.release());
    }
}

#[test]
fn groups_come_and_go_one_at_a_time() {
    let mut rig = cluster(&["b1"]);
    rig.hold();
    rig.join("audit");
    rig.join("billing");
    rig.run_to(100);
    rig.leave("audit");
    rig.leave("unknown");
    rig.run_to(1100);
    let accepted = [(5, "audit".into()), (10, "audit billing".into()), (1005, "billing".into())];
    assert_eq!(rig.accepted(), accepted);
    assert_eq!(only(rig.frames(UNREGISTER).into_iter()).field("consumerGroup").unwrap(), "audit");
}

#[test]
fn a_group_is_left_only_after_a_slow_heartbeat_that_names_it() {
    let mut rig = cluster(&["b1"]);
    rig.script("b1", broker(OK, 400));
    rig.hold();
    rig.join("audit");
    rig.leave("audit");
    rig.run_to(2000);
    assert_eq!(rig.asked(UNREGISTER), [(400, "b1")]);

    rig.join("audit");
    rig.leave("audit");
    rig.join("audit");
    rig.run_to(4000);
    assert_eq!(rig.asked(UNREGISTER).len(), 1, "the group has been joined again");
}

#[test]
fn a_group_is_joined_again_only_after_a_slow_broker_has_let_it_go() {
    let mut rig = cluster(&["b1"]);
    rig.script("b1", broker(OK, 400));
    rig.hold();
    rig.join("audit");
    rig.run_to(2000);
    rig.leave("audit");
    rig.join("audit");
    rig.run_to(3000);
    assert_eq!((rig.asked(UNREGISTER), rig.asked(BEAT).pop()), (vec![(2000, "b1")], Some((2400, "b1"))));
    assert_eq!(rig.input(|client, now| client.add_consumer(now, consumer(""))), Err(Refused::EmptyGroup));
}

#[test]
fn a_send_joins_the_group_that_it_names() {
    let mut rig = cluster(&["b1"]);
    rig.send_as(|outgoing| outgoing.group("payments"));
    rig.run_to(100);
    assert_eq!(only(rig.frames(SEND).into_iter()).field("a").unwrap(), "payments");
    assert_eq!(rig.accepted(), [(5, "payments".into())]);
    rig.input(|client, now| client.remove_producer(now, "payments"));
    assert_eq!(only(rig.frames(UNREGISTER).into_iter()).field("producerGroup").unwrap(), "payments");
    assert!(rig.try_send(Outgoing::message("orders", &Message::new(b"hello")).group("")).is_err());
}

#[test]
fn an_allowed_code_is_reported_with_its_peer_and_can_be_followed_up() {
    let vendors = RequestCode(9001);
    let request = Envelope::request(vendors, Format::default()).to_frame(&(), b"").unwrap();
    let mut rig = cluster(&["b1"]);
    rig.ask("b1");
    let conn = rig.conn("b1");
    rig.receive(conn, request.as_bytes());
    assert_eq!(
        rig.sent.last().unwrap().frame.response_code(),
        Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED)
    );

    rig.machine.allow_inbound(vendors);
    let follow_up = rig.try_ask(Target::Connection(conn)).unwrap();
    rig.run_to(100);
    assert_eq!(rig.end_of(follow_up).1, Ok(OK));
    // The connection ends before the request is polled.
    let now = rig.now();
    assert_eq!(rig.machine.handle_bytes(now, conn, request.as_bytes()), request.as_bytes().len());
    rig.reset(conn);
    let (_, inbound) = only(
        rig.noted(|event| if let Event::Request(inbound) = event { Some(inbound.clone()) } else { None }),
    );
    assert_eq!((inbound.conn, inbound.peer, inbound.frame), (conn, address("b1"), request));
    assert_eq!(rig.try_ask(Target::Connection(conn)), Err(Refused::Closed));
}

#[test]
fn a_frame_goes_out_as_the_same_call_would() {
    let format = Format::default().encoding(Encoding::Binary);
    let transport =
        transport::Config::default().format(format).extra_fields(vec![("ns".into(), "blue".into())]);
    let mut rig = cluster_with(config().transport(transport), route(&["b1"], 1));
    rig.hold();
    let ask = GetMaxOffset::to_frame(&GetMaxOffsetHeader::new("orders", 3), &()).unwrap();
    let send = SendMessage::to_frame(&SendHeader::new("group", "orders", 0), &b"hello"[..].into()).unwrap();
    for (frame, routing_key) in [(ask, "bname"), (send, "n")] {
        rig.input(|client, now| client.request_frame(now, Target::Master("b1"), &frame, None)).unwrap();
        let sent = &rig.sent.last().unwrap().frame;
        let mut fields = frame.fields();
        fields.insert(routing_key.into(), "b1".into());
        fields.insert("ns".into(), "blue".into());
        assert_eq!((sent.code(), sent.fields(), sent.body()), (frame.code(), fields, frame.body()));
        assert_eq!(sent.encoding(), Encoding::Binary);
    }
    let reply = stored(&rig.sent[0].frame, OK);
    let refused = rig.input(|client, now| client.request_frame(now, Target::NameServer, &reply, None));
    assert_eq!(refused, Err(Refused::WrongDirection));
}

#[test]
fn a_cancelled_send_says_whether_it_may_be_stored() {
    for (host, name_server_is_up, may_be_stored) in
        [(Host::Silent, true, true), (Host::Unreachable, true, false), (Host::Silent, false, false)]
    {
        let mut rig = cluster(&["b1"]);
        rig.script("b1", host);
        if !name_server_is_up {
            rig.script("ns", Host::Silent);
        }
        let id = rig.send();
        rig.run_to(100);
        rig.input(|client, now| client.cancel_send(now, id));
        rig.input(|client, now| client.cancel_send(now, id));
        if let Some((&conn, _)) = rig.links.iter().find(|(_, link)| link.host == "b1") {
            rig.input(|client, now| client.handle_connected(now, conn));
        }
        rig.run_to(5000);
        let (at, error) = rig.error(id);
        assert_eq!((at, error.cause, error.may_be_stored), (100, Cause::Cancelled, may_be_stored));
        assert_eq!(rig.asked(SEND).len(), usize::from(may_be_stored));
    }
}

#[test]
fn a_send_that_is_cancelled_before_a_poll_never_leaves_and_spares_the_others() {
    let mut rig = cluster(&["b1"]);
    rig.send();
    rig.run_to(100);
    let message = Message::new(b"hello");
    let (cancelled, kept) = rig.input(|client, now| {
        let cancelled = client.send(now, WALL, Outgoing::message("orders", &message).by_key(1)).unwrap();
        let kept = client.send(now, WALL, Outgoing::message("orders", &message).by_key(1)).unwrap();
        client.cancel_send(now, cancelled);
        (cancelled, kept)
    });
    rig.run_to(200);
    assert!(!rig.error(cancelled).1.may_be_stored);
    assert_eq!(rig.receipt(kept).status, Status::Stored);
    assert_eq!(rig.asked(SEND).len(), 2);
    assert_eq!(format!("send {kept}: {}", Status::NoSlave), "send 3: stored, but there is no slave");
}

#[test]
fn settings_can_be_read() {
    let config = config().timeout(ms(700));
    assert_eq!((config.timeout, config.send.retries), (ms(700), 2));
}
