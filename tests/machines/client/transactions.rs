//! Transactions and timers against answers that the broker in memory never gives.

use std::rc::Rc;

use rocketmq_wire::client::send::{Cause, Delay, Outgoing, SendError, Status};
use rocketmq_wire::client::{Client, Config, Event, Prepared};
use rocketmq_wire::code::{RequestCode, ResponseCode, Version};
use rocketmq_wire::frame::{Envelope, Flags, Format, Frame};
use rocketmq_wire::message::{Message, StoredMessage};
use rocketmq_wire::protocol::send::SendReplyHeader;
use rocketmq_wire::protocol::transaction::CheckTransactionHeader;

use super::cluster::*;

const END: RequestCode = RequestCode::END_TRANSACTION;

/// Answers each send with this code and the log offset 0x1234, and all else with a success.
fn storing(code: ResponseCode) -> Host {
    let serve = move |request: &Frame| {
        let code = if request.request_code() == Some(SEND) { code } else { OK };
        let mut header = SendReplyHeader::new("7F00000100002A9F0000000000001234");
        header.queue_offset = 42;
        Envelope::reply(request, code).to_frame(&header, b"").unwrap()
    };
    Host::Serves(5, Rc::new(serve))
}

fn prepare(config: Config, code: ResponseCode) -> (Rig<Client>, Result<Prepared, SendError>) {
    let orders = route(&["b1"], 1);
    let config = config.producer_groups(vec!["sellers".into()]).topics(vec!["orders".into()]);
    let mut rig = cluster_with(config, orders.clone());
    rig.script("ns", name_server(&[("orders", orders.clone()), ("blue%orders", orders)]));
    rig.script("b1", storing(code));
    let message = Message::new(b"hello");
    rig.input(|client, now| client.begin_transaction(now, WALL, Outgoing::message("orders", &message)))
        .unwrap();
    rig.run_to(100);
    let (_, outcome) = only(rig.noted(|event| match event {
        Event::Prepared { outcome, .. } => Some(outcome.clone()),
        _ => None,
    }));
    (rig, outcome)
}

fn fields(frame: &Frame, keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| frame.field(key).unwrap_or_default().into()).collect()
}

#[test]
fn a_half_message_that_is_not_safely_stored_is_rolled_back() {
    for (code, status) in [
        (ResponseCode::FLUSH_DISK_TIMEOUT, Status::NotFlushed),
        (ResponseCode::SLAVE_NOT_AVAILABLE, Status::NoSlave),
        (ResponseCode::FLUSH_SLAVE_TIMEOUT, Status::NotReplicated),
    ] {
        let (rig, outcome) = prepare(config(), code);
        assert_eq!(outcome.unwrap_err().cause, Cause::RolledBack(status));
        let end = only(rig.frames(END).into_iter());
        assert_eq!(
            fields(end, &["commitOrRollback", "tranStateTableOffset", "commitLogOffset"]),
            ["12", "42", "4660"]
        );
        assert_eq!(rig.asked(SEND).len(), 1);
    }
}

#[test]
fn an_end_has_the_namespace_of_either_version() {
    for (config, expected) in [
        (config().namespace("blue"), ["blue%sellers", "blue%orders", ""]),
        (config().namespace_v2("blue"), ["sellers", "orders", "blue"]),
    ] {
        let (mut rig, outcome) = prepare(config, OK);
        rig.input(|client, now| client.commit(now, outcome.unwrap().token)).unwrap();
        assert_eq!(fields(rig.frames(END)[0], &["producerGroup", "topic", "ns"]), expected);
    }
}

/// A proxy confirms an end before the broker has it, so a rollback of the copy could lose the message.
#[test]
fn a_check_through_a_proxy_is_asked_again_although_the_commit_was_confirmed() {
    let (mut rig, outcome) = prepare(config(), OK);
    let prepared = outcome.unwrap();
    rig.input(|client, now| client.commit(now, prepared.token)).unwrap();
    rig.run_to(200);

    let mut half = StoredMessage::new("orders");
    half.born_at = WALL;
    half.store_host = "192.0.2.9:10911".parse().unwrap();
    half.properties.set("UNIQ_KEY", &prepared.receipt.unique_ids()[0]).unwrap();
    half.properties.set("PGROUP", "sellers").unwrap();
    let mut record = Vec::new();
    half.encode(&mut record).unwrap();
    let mut header = CheckTransactionHeader::default();
    header.queue_offset = 43;
    let mut check = Envelope::request(RequestCode::CHECK_TRANSACTION_STATE, Format::default());
    check.flags = Flags::ONEWAY;
    rig.receive(rig.conn("b1"), check.to_frame(&header, &record).unwrap().as_bytes());

    assert_eq!(rig.noted(|event| matches!(event, Event::TransactionCheck { .. }).then_some(())).count(), 1);
    assert_eq!(rig.frames(END).len(), 1);
}

#[test]
fn a_timer_that_a_broker_does_not_know_is_no_plain_success() {
    for (version, expected) in [(Version::V4_9_7, Status::NotDelayed), (Version::V5_0_0, Status::Stored)] {
        let serve = move |request: &Frame| {
            let mut reply = Envelope::reply(request, OK);
            reply.format.version = version;
            reply.to_frame(&SendReplyHeader::new("7F000001"), b"").unwrap()
        };
        let mut rig = cluster(&["b1"]);
        rig.script("b1", Host::Serves(5, Rc::new(serve)));
        let timer = rig.send_as(|outgoing| outgoing.delay(Delay::For(ms(5000))));
        let plain = rig.send();
        rig.run_to(100);
        assert_eq!([timer, plain].map(|id| rig.receipt(id).status), [expected, Status::Stored]);
    }
}
