//! Messages through a real broker: typed sends and pulls, and Java's clients at the other end.

use std::net::Ipv4Addr;
use std::time::Duration;

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::compress::Compression;
use rocketmq_wire::frame::{Encoding, Format, Frame};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Batch, Message, OffsetId, StoredMessage, UniqueIds};
use rocketmq_wire::protocol::kv::{ORDER_TOPIC_NAMESPACE, PutKv, PutKvHeader};
use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullHeader};
use rocketmq_wire::protocol::send::{SendBatch, SendHeader, SendMessage};
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use rocketmq_wire::protocol::{Call, Perm, Reply};
use support::apache::{Broker, Connection, NameServer, java_body, java_consume, java_produce};
use support::wait::wait_until;

const TOPIC: &str = "Orders";
const BORN_AT: UnixMillis = UnixMillis(1_700_000_000_000);
const CODECS: [Option<Compression>; 4] =
    [None, Some(Compression::Zlib), Some(Compression::Lz4), Some(Compression::Zstd)];

#[test]
#[ignore = "needs Java and Maven"]
fn we_and_java_read_what_we_sent() {
    let name_server = NameServer::start();
    let broker = Broker::start(&name_server.address(), &[]);
    let mut connection = Connection::to(&broker);
    put_topic(&mut connection, TOPIC, Perm::READ_WRITE);

    let mut ids = UniqueIds::new(Ipv4Addr::LOCALHOST.into(), 1, 2);
    let mut sent = Vec::new();
    let mut offset_ids = Vec::<OffsetId>::new();
    for encoding in [Encoding::Json, Encoding::Binary] {
        let format = Format::default().encoding(encoding);
        let mut send = |request: Frame| {
            let reply = connection.ask(&request);
            let header = Reply::<SendMessage>::read(&reply).unwrap().header;
            assert_eq!(header.queue_offset, offset_ids.len() as i64);
            offset_ids.extend(header.offset_id.split(',').map(|id| id.parse::<OffsetId>().unwrap()));
        };
        // The long body takes several blocks of LZ4 and of zstd.
        for (codec, len) in CODECS.into_iter().flat_map(|codec| [(codec, 10), (codec, 300_000)]) {
            let message = message(sent.len(), len, &mut ids);
            send(single(TOPIC, &message, codec, &format));
            sent.push((message, codec));
        }
        let messages = [0, 1, 2].map(|n| message(sent.len() + n, 20, &mut ids));
        send(batch(&messages, &format));
        sent.extend(messages.map(|message| (message, None)));
    }

    let pulled = pull(&mut connection, sent.len());
    assert_eq!(Vec::from_iter(pulled.iter().map(StoredMessage::offset_id)), offset_ids);
    for (stored, (message, codec)) in pulled.iter().zip(&sent) {
        assert_eq!((&*stored.topic, stored.flag, stored.born_at), (TOPIC, message.flag, BORN_AT));
        assert_eq!(stored.store_host.to_string(), broker.address());
        assert_eq!(stored.sys_flags.compression(), Ok(*codec));
        assert!(stored.plain_body().unwrap() == message.body, "{codec:?}");
        assert!(message.properties.iter().all(|(key, value)| stored.properties.get(key) == Some(value)));
        assert!(stored.is_intact());
    }

    let consumed = java_consume(&name_server.address(), TOPIC, sent.len());
    assert_eq!(consumed.len(), sent.len());
    for (java, (Message { body, properties, .. }, codec)) in consumed.iter().zip(&sent) {
        assert!(java.body == **body, "{codec:?}");
        assert_eq!(
            [&java.tags, &java.keys, &java.unique_id].map(Option::as_deref),
            [properties.tags(), properties.keys(), properties.unique_id()]
        );
    }
}

#[test]
#[ignore = "needs Java and Maven"]
fn we_read_what_java_sent() {
    let name_server = NameServer::start();
    let broker = Broker::start(&name_server.address(), &[]);
    let mut connection = Connection::to(&broker);
    put_topic(&mut connection, TOPIC, Perm::READ_WRITE);

    java_produce(&name_server.address(), TOPIC, 11);
    for (n, stored) in pull(&mut connection, 11).iter().enumerate() {
        assert_eq!(stored.sys_flags.compression(), Ok((n % 10 == 0).then_some(Compression::Zlib)));
        assert_eq!(stored.plain_body().unwrap(), java_body(n));
        assert_eq!(stored.properties.tags().unwrap(), format!("tag-{n}"));
        assert!(stored.is_intact());
    }
}

#[test]
#[ignore = "needs Java and Maven"]
fn a_read_only_broker_refuses_sends_only_to_ordered_topics() {
    let name_server = NameServer::start();
    let settings = [("brokerPermission", "4"), ("registerNameServerPeriod", "10000")];
    let broker = Broker::start(&name_server.address(), &settings);
    let mut connection = Connection::to(&broker);
    put_topic(&mut connection, "ReadOnly", Perm::READ);
    put_topic(&mut connection, "Ordered", Perm::READ_WRITE);
    // Up to 5.0, a broker learns that a topic is ordered only by registering.
    let order = PutKvHeader::new(ORDER_TOPIC_NAMESPACE, "Ordered", "broker-a:1");
    let request = Call::<PutKv>::new(&order).to_frame(&Format::default()).unwrap();
    Reply::<PutKv>::read(&Connection::to(&name_server).ask(&request)).unwrap();

    let mut send = |topic| {
        let reply = connection.ask(&single(topic, &Message::new(b"body"), None, &Format::default()));
        (ResponseCode(reply.code()), reply.remark().unwrap_or_default().into_owned())
    };
    assert_eq!(send("ReadOnly").0, ResponseCode::SUCCESS);
    wait_until("a refusal", Duration::from_secs(60), || send("Ordered").0 != ResponseCode::SUCCESS);
    for (topic, remark) in [
        ("Ordered", "the broker[127.0.0.1] sending message is forbidden"),
        ("SCHEDULE_TOPIC_XXXX", "Sending message to topic[SCHEDULE_TOPIC_XXXX] is forbidden."),
    ] {
        assert_eq!(send(topic), (ResponseCode::NO_PERMISSION, remark.into()));
    }
}

fn put_topic(connection: &mut Connection, topic: &str, perm: Perm) {
    let mut header = PutTopicHeader::new(topic);
    (header.read_queues, header.write_queues, header.perm) = (1, 1, perm);
    let request = Call::<PutTopic>::new(&header).to_frame(&Format::default()).unwrap();
    Reply::<PutTopic>::read(&connection.ask(&request)).unwrap();
}

fn message(n: usize, len: usize, ids: &mut UniqueIds) -> Message<'static> {
    let mut message = Message::new(Vec::from_iter((n..n + len).map(|i| (i * (i / 999 + 1) % 251) as u8)));
    message.flag = n as i32;
    message.properties.set_tags(&format!("标签-{n}")).unwrap();
    message.properties.set_keys(&format!("key-{n} other")).unwrap();
    message.properties.set_unique_id(&ids.next(BORN_AT)).unwrap();
    message
}

fn single(topic: &str, message: &Message, codec: Option<Compression>, format: &Format) -> Frame {
    let mut header = SendHeader::new("producers", topic, 0);
    (header.flag, header.born_at) = (message.flag, BORN_AT);
    header.properties = Some(message.properties.borrowed());
    header.sys_flags = header.sys_flags.with_compression(codec);
    let body = codec.map_or(message.body.to_vec(), |codec| codec.compress(&message.body).unwrap());
    Call::<SendMessage>::with_raw_body(&header, &body).to_frame(format).unwrap()
}

fn batch(messages: &[Message], format: &Format) -> Frame {
    let mut header = SendHeader::new("producers", TOPIC, 0);
    (header.batch, header.born_at) = (Some(true), BORN_AT);
    Call::<SendBatch>::with_body(&header, &Batch::new(messages).unwrap()).to_frame(format).unwrap()
}

/// A broker limits the size of a reply, and puts a message into its queue only after it has answered the send.
fn pull(connection: &mut Connection, count: usize) -> Vec<StoredMessage<'static>> {
    let mut header = PullHeader::new("consumers", TOPIC, 0, 0);
    (header.flags, header.expression) = (PullFlags::SUBSCRIPTION, Some("*".into()));
    let mut pulled = Vec::new();
    wait_until("the messages", Duration::from_secs(30), || {
        let frame = connection.ask(&Call::<Pull>::new(&header).to_frame(&Format::default()).unwrap());
        let reply = Reply::<Pull>::read(&frame).unwrap();
        pulled.extend(reply.body().unwrap().iter().map(|stored| stored.unwrap().into_owned()));
        header.offset = reply.header.next_offset;
        pulled.len() >= count
    });
    assert!(pulled.iter().map(|stored| stored.queue_offset).eq(0..count as i64));
    pulled
}
