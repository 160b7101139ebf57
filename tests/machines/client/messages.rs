//! What a send puts on the wire, and what is refused before that.

use std::collections::BTreeSet;

use rocketmq_wire::client::Client;
use rocketmq_wire::client::send::{self, NotSent, Outgoing};
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::message::{Message, Properties};
use rocketmq_wire::protocol::Received;
use rocketmq_wire::protocol::send::{SendBatch, SendHeader};

use super::cluster::*;

fn with(key: &str, value: &str) -> Message<'static> {
    let mut message = Message::new(b"hello");
    message.properties.set(key, value).unwrap();
    message
}

fn last_send(rig: &Rig<Client>) -> (SendHeader<'_>, &[u8]) {
    let frame = rig.frames(SEND).pop().unwrap();
    (frame.header().unwrap(), frame.body())
}

#[test]
fn a_message_arrives_as_it_was_given_with_an_id() {
    let (mut rig, mut message) = (cluster(&["b1"]), with("TAGS", "red"));
    message.flag = 9;
    let id = rig.try_send(Outgoing::message("orders", &message)).unwrap();
    rig.run_to(5);
    let (receipt, (header, body)) = (rig.receipt(id), last_send(&rig));
    assert_eq!(
        (&*header.producer_group, &*header.topic, body),
        ("DEFAULT_PRODUCER", "orders", &b"hello"[..])
    );
    assert_eq!((header.flag, header.born_at, header.queue_id), (9, WALL, receipt.queue.queue_id));
    let properties = header.properties.unwrap();
    assert_eq!((properties.tags(), properties.unique_id()), (Some("red"), Some(&*receipt.unique_ids()[0])));
    assert_eq!(receipt.stored().unwrap().queue_offset, 42);
}

#[test]
fn ids_are_unique_unless_the_caller_gives_one() {
    let mut rig = cluster(&["b1"]);
    let sends = [(); 100].map(|()| rig.send());
    let own = rig.try_send(Outgoing::message("orders", &with("UNIQ_KEY", "mine"))).unwrap();
    rig.run_to(5);
    assert_eq!(BTreeSet::from(sends.map(|id| rig.receipt(id).unique_ids()[0].clone())).len(), 100);
    assert_eq!(rig.receipt(own).unique_ids(), ["mine"]);
}

#[test]
fn a_batch_is_one_request_with_an_id_for_each_message() {
    let (mut rig, messages) = (cluster(&["b1"]), [Message::new(vec![0; 5000]), with("TAGS", "red")]);
    let id = rig.try_send(Outgoing::batch("orders", &messages)).unwrap();
    rig.run_to(5);
    let frame = only(rig.frames(RequestCode::SEND_BATCH_MESSAGE).into_iter());
    let (request, receipt) = (Received::<SendBatch>::read(frame).unwrap(), rig.receipt(id));
    assert_eq!((request.header.batch, request.header.sys_flags.compression()), (Some(true), Ok(None)));
    let batch = request.body().unwrap();
    let arrived = Vec::from_iter(batch.iter().map(Result::unwrap));
    assert!(arrived.iter().map(|message| &message.body).eq(messages.iter().map(|message| &message.body)));
    assert!(arrived.iter().map(|message| message.properties.unique_id().unwrap()).eq(receipt.unique_ids()));
}

#[cfg(feature = "zlib")]
#[test]
fn a_body_is_compressed_from_four_kibibytes_if_that_shrinks_it() {
    let default = send::Config::default;
    for (config, len, compressed) in [
        (default(), 4095, false),
        (default(), 4096, true),
        (default().compression(None), 4096, false),
        (default().compress_from(1), 2, false),
    ] {
        let (mut rig, plain) = (producer(config, &["b1"]), vec![b'x'; len]);
        rig.try_send(Outgoing::message("orders", &Message::new(&plain[..]))).unwrap();
        let (header, body) = last_send(&rig);
        assert_eq!(header.sys_flags.compression().unwrap().is_some(), compressed);
        let inflated = || std::io::read_to_string(flate2::read::ZlibDecoder::new(body)).unwrap().into_bytes();
        assert_eq!(if compressed { inflated() } else { body.to_vec() }, plain);
    }
}

#[test]
fn a_bad_topic_is_refused_before_anything_is_sent() {
    let (mut rig, message) = (cluster(&["b1"]), Message::new(b"hello"));
    for topic in ["", "two words", "a.b", "é", &"t".repeat(128), "SCHEDULE_TOPIC_XXXX"] {
        let refusal = rig.try_send(Outgoing::message(topic, &message));
        assert!(matches!(refusal, Err(NotSent::BadTopic { .. })), "{topic:?}: {refusal:?}");
    }
    rig.run_to(60_000);
    assert_eq!((rig.sent.len(), rig.machine.stats().sends.accepted), (0, 0));
    for topic in ["%RETRY%a|b_c-9", &"t".repeat(127)] {
        rig.try_send(Outgoing::message(topic, &message)).unwrap();
    }
}

#[test]
fn what_no_broker_would_take_is_refused() {
    let (mut rig, plain) = (cluster(&["b1"]), [Message::new(b"hello")]);
    for outgoing in [
        Outgoing::message("orders", &Message::new(b"")),
        Outgoing::message("other", &plain[0]).to_queue(&queue("b1", 0)),
        Outgoing::batch("orders", &[]),
        Outgoing::batch("%RETRY%g", &plain),
        Outgoing::batch("orders", &[with("DELAY", "3")]),
        Outgoing::batch("orders", &[with("TIMER_DELIVER_MS", "1900000000000")]),
        Outgoing::batch("orders", &[with("WAIT", "true"), with("WAIT", "false")]),
    ] {
        assert!(matches!(rig.try_send(outgoing), Err(NotSent::BadMessage { .. })), "{outgoing:?}");
    }
    assert_eq!(rig.sends(), []);
}

#[test]
fn sizes_are_checked_before_compression() {
    let mut rig = producer(send::Config::default().max_message_len(5000), &["b1"]);
    let sized = |len| Message::new(vec![0; len]);
    let mut wordy = sized(1);
    wordy.properties = Properties::from_wire(format!("k\u{1}{}\u{2}", "v".repeat(32_767)));
    for outgoing in [
        Outgoing::message("orders", &sized(5001)),
        Outgoing::message("orders", &wordy),
        Outgoing::batch("orders", &[sized(2500), sized(2500)]),
    ] {
        assert!(matches!(rig.try_send(outgoing), Err(NotSent::TooLong(_))));
    }
    rig.try_send(Outgoing::message("orders", &sized(5000))).unwrap();
}

#[cfg(feature = "zlib")]
#[test]
fn the_level_of_compression_can_be_set() {
    let body = Vec::from_iter((0..2000).flat_map(|n| format!("order {};", n * n).into_bytes()));
    let [quick, tight] = [1, 9].map(|level| {
        let mut rig = producer(send::Config::default().compression_level(Some(level)), &["b1"]);
        rig.try_send(Outgoing::message("orders", &Message::new(&body))).unwrap();
        rig.run_to(5);
        last_send(&rig).1.to_vec()
    });
    // The second byte of zlib's header tells the level: 0x01 is the quickest, and 0xDA the tightest.
    assert_eq!([quick[1], tight[1]], [0x01, 0xDA]);

    let config = config().send(send::Config::default().compression_level(Some(10)));
    let refusal = Client::new(config, rocketmq_wire::machine::Time::ZERO, 7).unwrap_err();
    assert_eq!(refusal.setting, "compression_level");
}
