//! Memory that sends use again, or share with the caller.

use rocketmq_wire::bytes::Bytes;
use rocketmq_wire::client::Client;
use rocketmq_wire::client::send::{self, Outgoing};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::{Machine, Networked, Step, Time};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::send::SendHeader;

use super::cluster::*;

fn with(properties: &[(&str, &str)], body: Vec<u8>) -> Message<'static> {
    let mut message = Message::new(body);
    for (key, value) in [&[("UNIQ_KEY", "same")], properties].concat() {
        message.properties.set(key, value).unwrap();
    }
    message
}

/// Runs a send to its end, and gives its request without the opaque.
fn request_of(rig: &mut Rig<Client>, outgoing: Outgoing<'_>) -> Frame {
    let id = rig.try_send(outgoing).unwrap();
    rig.run_to(rig.now().as_nanos() / 1_000_000 + 20);
    assert_eq!(rig.receipt(id).tries, 1);
    let is_send = |frame: &&Frame| frame.header::<SendHeader>().is_ok();
    rig.sent.iter().map(|sent| &sent.frame).rfind(is_send).unwrap().with_opaque(0).unwrap()
}

#[test]
fn nothing_of_an_earlier_send_gets_into_a_later_one() {
    let plain = with(&[], b"hello".into());
    let mut prepared = with(&[("TRAN_MSG", "true")], vec![1; 6]);
    prepared.flag = 9;
    let retry = with(&[("RECONSUME_TIME", "3"), ("MAX_RECONSUME_TIMES", "5")], vec![2; 7]);
    let large = with(&[("TAGS", "red")], vec![3; 5000]);
    let batch = [plain.clone(), plain.clone()];
    let shared = Bytes::from_static(b"shared");
    let kinds = [
        Outgoing::message("orders", &plain),
        Outgoing::message("orders", &prepared).group("others").by_key(1),
        Outgoing::message("%RETRY%billing", &retry),
        Outgoing::message("orders", &large).oneway(),
        Outgoing::batch("orders", &batch),
        Outgoing::message("orders", &plain).shared_body(&shared),
    ];
    let fresh = || {
        let mut rig = cluster(&["b1"]);
        rig.script(
            "ns",
            name_server(&[("orders", route(&["b1"], 1)), ("%RETRY%billing", route(&["b1"], 1))]),
        );
        rig
    };
    for later in kinds {
        let alone = request_of(&mut fresh(), later);
        for earlier in kinds {
            let mut rig = fresh();
            request_of(&mut rig, earlier);
            assert!(request_of(&mut rig, later) == alone, "{later:?} after {earlier:?}");
        }
    }
}

#[test]
fn a_shared_body_is_not_copied_and_is_let_go_with_the_outcome() {
    let body = Bytes::from(vec![7; 1024]);
    let message = Message::new(b"unused");
    let mut sender = send::Sender::new(send::Config::default(), Time::ZERO, 7).unwrap();
    let id = sender.send(Time::ZERO, WALL, Outgoing::message("orders", &message).shared_body(&body)).unwrap();
    sender.handle_route(Time::ZERO, "orders", Ok(worked_out(route(&["b1"], 1))));
    let Some(send::Action::Try(attempt)) = drain(&mut sender).0.pop() else { panic!("there is no try") };
    assert_eq!(attempt.body().as_ptr_range(), body.as_ptr_range());

    drop(attempt);
    sender.handle_outcome(Time::ZERO, id, Ok(None));
    assert!(body.is_unique());
}

#[test]
fn a_shared_body_has_the_rules_of_any_other() {
    let mut rig = producer(send::Config::default().max_message_len(9), &["b1"]);
    let message = Message::new(b"own");
    let one = Outgoing::message("orders", &message);
    let batch = Outgoing::batch("orders", std::slice::from_ref(&message));
    for (outgoing, body, complaint) in
        [(one, "", "must not be empty"), (one, "0123456789", "a body"), (batch, "x", "a batch cannot")]
    {
        let refusal = rig.try_send(outgoing.shared_body(&body.into())).unwrap_err().to_string();
        assert!(refusal.contains(complaint), "{refusal}");
    }
    assert_eq!(request_of(&mut rig, one.shared_body(&"shared".into())).body(), b"shared");
}

#[test]
fn whole_replies_share_the_drivers_bytes_wherever_a_read_ends() {
    for cut in (0..400).step_by(7) {
        let mut rig = cluster(&["b1"]);
        rig.script("b1", Host::Silent);
        let sends = [rig.send(), rig.send(), rig.send()];
        rig.run_to(10);
        let replies = Vec::from_iter(rig.frames(SEND).into_iter().map(|request| stored(request, OK)));
        let stream = Bytes::from_iter(replies.iter().flat_map(|reply| reply.as_bytes().to_vec()));
        let conn = rig.conn("b1");
        for read in [stream.slice(..cut), stream.slice(cut..)] {
            assert_eq!(rig.input(|client, now| client.handle_shared_bytes(now, conn, &read)), read.len());
        }

        let mut start = 0;
        for (id, sent) in sends.into_iter().zip(replies) {
            let reply = rig.receipt(id).reply.unwrap();
            let end = start + sent.as_bytes().len();
            let is_cut = start < cut && cut < end;
            assert_eq!(reply, sent);
            assert_eq!(reply.as_bytes().as_ptr() == stream[start..].as_ptr(), !is_cut, "cut at {cut}");
            start = end;
        }
        assert!(matches!(rig.machine.poll(), Step::Idle { .. }));
    }
}
