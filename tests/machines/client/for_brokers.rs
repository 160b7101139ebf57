//! What brokers and proxies need to find in a request, beyond what the caller gives.

use std::rc::Rc;

use rocketmq_wire::client::send::{self, NotSent, Outgoing};
use rocketmq_wire::client::{Client, Target};
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::message::{Batch, Message, Properties};
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::pull::{Pull, PullHeader};
use rocketmq_wire::protocol::send::{SendHeader, SendMessage, SendReplyHeader};

use super::cluster::*;

fn message(properties: &[(&str, &str)]) -> Message<'static> {
    let mut message = Message::new(b"hello");
    for (key, value) in properties {
        message.properties.set(key, value).unwrap();
    }
    message
}

fn header(frame: &Frame) -> SendHeader<'_> {
    frame.header().unwrap()
}

fn properties(frame: &Frame) -> Properties<'_> {
    header(frame).properties.unwrap()
}

fn with_retry_topic() -> Rig<Client> {
    let mut rig = cluster(&["b1"]);
    rig.script("ns", name_server(&[("orders", route(&["b1"], 1)), ("%RETRY%g", route(&["b1"], 1))]));
    rig
}

/// 4.9.7 and 5.3.3 append the header's properties to each message's, and of a repeated key the last counts.
#[test]
fn a_batch_has_no_id_that_would_replace_its_messages() {
    let mut rig = cluster(&["b1"]);
    let id =
        rig.try_send(Outgoing::batch("orders", &[message(&[]), message(&[("UNIQ_KEY", "mine")])])).unwrap();
    rig.run_to(5);
    let frame = rig.frames(RequestCode::SEND_BATCH_MESSAGE)[0];
    let batch = Batch::from(frame.body_bytes());
    for (item, id) in batch.iter().zip(rig.receipt(id).unique_ids()) {
        let stored = format!("{}{}", item.unwrap().properties.as_str(), properties(frame).as_str());
        assert_eq!(Properties::from_wire(stored).unique_id(), Some(&**id));
    }
}

#[test]
fn a_prepared_message_gets_the_clients_group_unless_it_has_one() {
    let mut rig = producer(send::Config::default().producer_group("ours"), &["b1"]);
    rig.try_send(Outgoing::message("orders", &message(&[("TRAN_MSG", "true")]))).unwrap();
    rig.try_send(Outgoing::message("orders", &message(&[("TRAN_MSG", "true"), ("PGROUP", "other")])))
        .unwrap();
    rig.try_send(Outgoing::message("orders", &message(&[]))).unwrap();
    let groups =
        rig.frames(SEND).into_iter().map(|frame| properties(frame).producer_group().map(String::from));
    assert_eq!(Vec::from_iter(groups), [Some("ours".into()), Some("other".into()), None]);
}

#[test]
fn a_prepared_message_with_any_delay_is_refused() {
    let mut rig = cluster(&["b1"]);
    for key in ["DELAY", "TIMER_DELAY_MS", "TIMER_DELAY_SEC", "TIMER_DELIVER_MS"] {
        let refusal =
            rig.try_send(Outgoing::message("orders", &message(&[("TRAN_MSG", "true"), (key, "3")])));
        assert_eq!(refusal.unwrap_err().to_string(), "a prepared message cannot be delayed");
    }
    assert_eq!(rig.asked(SEND), []);
    rig.try_send(Outgoing::message("orders", &message(&[("TRAN_MSG", "true"), ("DELAY", "0")]))).unwrap();
}

#[test]
fn the_counts_of_a_retry_move_into_the_header_only_for_a_retry_topic() {
    let mut rig = with_retry_topic();
    let retry = message(&[("RECONSUME_TIME", "17"), ("MAX_RECONSUME_TIMES", "16")]);
    rig.try_send(Outgoing::message("%RETRY%g", &retry)).unwrap();
    rig.try_send(Outgoing::message("orders", &retry)).unwrap();
    let seen = rig.frames(SEND).into_iter().map(|frame| {
        let is_left =
            ["RECONSUME_TIME", "MAX_RECONSUME_TIMES"].map(|key| properties(frame).get(key).is_some());
        (header(frame).reconsume_times, header(frame).max_reconsume_times, is_left)
    });
    assert_eq!(Vec::from_iter(seen), [(Some(17), Some(16), [false; 2]), (Some(0), None, [true; 2])]);

    let refusal = rig.try_send(Outgoing::message("%RETRY%g", &message(&[("RECONSUME_TIME", "many")])));
    assert!(matches!(refusal, Err(NotSent::BadMessage { rule, .. }) if rule.contains("RECONSUME_TIME")));
}

#[test]
fn a_producer_that_never_sends_can_join_its_group() {
    let mut rig = cluster(&["b1"]);
    rig.input(|client, now| client.add_producer(now, "ours")).unwrap();
    rig.watch("orders");
    rig.run_to(5000);
    rig.set_route(route(&["b1", "b2"], 1));
    rig.refresh("orders");
    assert_eq!(rig.asked(BEAT), [(0, "b1"), (1000, "b1"), (5000, "b2")]);
    assert!(rig.frames(BEAT).iter().all(|beat| str::from_utf8(beat.body()).unwrap().contains(r#""ours""#)));
}

#[test]
fn a_send_over_a_connection_that_is_open_has_a_heartbeat_before_it() {
    for is_watched in [false, true] {
        let mut rig = cluster(&["b1"]);
        if is_watched {
            rig.watch("orders");
        }
        rig.ask("b1");
        rig.run_to(5000);
        rig.send();
        let last =
            Vec::from_iter(rig.sent.iter().rev().take(2).map(|sent| (sent.at, sent.frame.request_code())));
        assert_eq!(last, [(5000, Some(SEND)), (5000, Some(BEAT))]);
    }
}

#[test]
fn a_receipt_names_the_queue_that_the_broker_has_chosen_and_keeps_no_body() {
    let mut rig = producer(send::Config::default().compression(None), &["b1"]);
    let mut chosen = SendReplyHeader::new("7F000001");
    chosen.queue_id = 7;
    rig.script(
        "b1",
        Host::Serves(0, Rc::new(move |request| Envelope::reply(request, OK).to_frame(&chosen, b"").unwrap())),
    );
    let id = rig.try_send(Outgoing::message("orders", &Message::new(vec![b'x'; 1 << 20]))).unwrap();
    assert_eq!(rig.receipt(id).queue, queue("b1", 7));
    assert!(format!("{:?}", rig.receipt(id)).len() < 1000);
}

#[test]
fn a_request_to_a_broker_by_name_carries_the_name_once() {
    let mut rig = cluster(&["b1"]);
    rig.watch("orders");
    let plain = PullHeader::new("g", "orders", 0, 0);
    let mut named = plain.clone();
    named.rpc.broker_name = Some("given".into());
    let send = SendHeader::new("g", "orders", 0);
    rig.input(|client, now| {
        client.request(now, Target::Reader("b1"), Call::<Pull>::new(&plain)).unwrap();
        client.oneway(now, Target::Master("b1"), Call::<Pull>::new(&plain)).unwrap();
        client.request(now, Target::Master("b1"), Call::<Pull>::new(&named)).unwrap();
        client.request(now, Target::Address(&address("b1")), Call::<Pull>::new(&plain)).unwrap();
        client.request(now, Target::Master("b1"), Call::<SendMessage>::with_raw_body(&send, b"x")).unwrap();
    });
    let names = Vec::from_iter(
        rig.frames(RequestCode::PULL_MESSAGE).iter().map(|it| it.field("bname").map(String::from)),
    );
    assert_eq!(names, [Some("b1".into()), Some("b1".into()), Some("given".into()), None]);
    assert_eq!(rig.frames(SEND)[0].field("n").as_deref(), Some("b1"));
}

/// 4.9.7 leaves `_UNIQUE_KEY_QUERY` out of the signature, and later releases do so up to the version 399.
#[cfg(feature = "acl")]
#[test]
fn a_signed_query_by_unique_id_claims_a_version_that_all_releases_check_alike() {
    use rocketmq_wire::protocol::query::{QueryMessages, QueryMessagesHeader, UNIQUE_KEY_QUERY};
    use rocketmq_wire::{acl, transport};

    let transport = transport::Config::default().credentials(Some(acl::Credentials::new("user", "secret")));
    let mut rig = cluster_with(config().transport(transport), route(&["b1"], 1));
    let header = QueryMessagesHeader::new("orders", "id");
    for extra in [&[(UNIQUE_KEY_QUERY, "true")][..], &[]] {
        let call = Call::<QueryMessages>::new(&header).extra_fields(extra);
        rig.input(|client, now| client.request(now, Target::Address(&address("b1")), call)).unwrap();
    }
    let frames = rig.frames(RequestCode::QUERY_MESSAGE);
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.version().0)), [399, 513]);
    assert!(frames.iter().all(|frame| acl::verify(frame, "secret").is_ok()));
}

#[cfg(feature = "acl")]
#[test]
fn no_debug_shows_a_token_or_a_body() {
    use rocketmq_wire::machine::{Machine, Networked, Step};
    use rocketmq_wire::{acl, transport};

    let credentials = acl::Credentials::new("user", "TOPSECRET").security_token("TOPSECRET");
    let transport = transport::Config::default().credentials(Some(credentials));
    let mut rig = cluster_with(config().transport(transport), route(&["b1"], 1));
    rig.script("b1", Host::Silent);
    rig.send();
    let now = rig.now();
    let conn = rig.conn("b1");
    let body = b"TOPSECRET".repeat(100);
    rig.machine.send(now, WALL, Outgoing::message("orders", &Message::new(&body))).unwrap();
    // Half of a peer's frame, and then the client at every step from accepting the send to writing it.
    assert_eq!(rig.machine.handle_bytes(now, conn, b"\0\0\x10\0TOPSECRET"), 13);
    let mut shown = format!("{:?}", rig.machine);
    loop {
        let step = rig.machine.poll();
        shown += &format!("{step:?} {:?}", rig.machine);
        if matches!(step, Step::Idle { .. }) {
            break;
        }
    }
    let as_numbers = format!("{:?}", b"TOPSECRET");
    assert!(!shown.contains("TOPSECRET") && !shown.contains(as_numbers.trim_matches(['[', ']'])), "{shown}");
}
