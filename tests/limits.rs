//! Large inputs cost memory in proportion, and declared sizes cost nothing.
//!
//! No test here reads a clock: the inputs are so large that quadratic work stands out in any run.

#[path = "../benches/workloads/allocations.rs"]
mod allocations;

use bytes::BytesMut;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Decoder, Encoding, Envelope, Format, Frame, MAX_FRAME_LEN};
use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
use rocketmq_wire::message::{Batch, Message, Records, StoredMessage, SysFlags};
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::registration::{RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader};
use rocketmq_wire::protocol::routes::GetRouteHeader;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call};
use rocketmq_wire::transport::{self, Pool};

const NOW: Time = Time::ZERO;

/// The result, and how many bytes were asked of the allocator on the way.
fn measure<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = allocations::allocated_bytes();
    (work(), allocations::allocated_bytes() - before)
}

fn largest_frame() -> Frame {
    let envelope = Envelope::request(RequestCode(10), Format::default());
    let empty = envelope.to_frame(&(), b"").unwrap().as_bytes().len();
    envelope.to_frame(&(), &vec![7; MAX_FRAME_LEN - empty]).unwrap()
}

#[test]
fn a_decoder_takes_the_largest_frame_a_byte_at_a_time() {
    let (frame, mut decoder, mut buffer) = (largest_frame(), Decoder::new(), BytesMut::new());
    let (decoded, bytes) = measure(|| {
        frame.as_bytes().chunks(1).find_map(|byte| {
            buffer.extend_from_slice(byte);
            decoder.decode(&mut buffer).unwrap()
        })
    });
    assert_eq!(decoded, Some(frame));
    // A buffer that doubles asks for at most four times its last size in all.
    assert!(bytes <= 4 * MAX_FRAME_LEN, "{bytes}");
}

#[test]
fn so_does_a_pool() {
    let (frame, mut pool) = (largest_frame(), Pool::new(transport::Config::default(), NOW).unwrap());
    let conn = pool.accept(NOW, "peer:1".parse().unwrap()).unwrap();
    let (taken, bytes) =
        measure(|| frame.as_bytes().chunks(1).map(|byte| pool.handle_bytes(NOW, conn, byte)).sum::<usize>());
    assert_eq!(taken, MAX_FRAME_LEN);
    assert!(bytes <= 4 * MAX_FRAME_LEN, "{bytes}");
    assert!(
        matches!(pool.poll(), Step::Note(transport::Event::Request { frame: read, .. }) if read == frame)
    );
}

#[test]
fn a_header_of_100_000_fields_is_typed_without_memory() {
    for encoding in [Encoding::Json, Encoding::Binary] {
        let blank = Envelope::request(RequestCode(105), Format::default().encoding(encoding));
        let envelope = (0..100_000)
            .fold(blank, |envelope, n| envelope.field(format!("key-{n}"), "value"))
            .field("topic", "last");
        let wire = envelope.to_frame(&(), b"").unwrap().as_bytes().clone();

        let (frame, bytes) = measure(|| Frame::parse(wire.clone()).unwrap());
        assert_eq!(bytes, 0);
        assert_eq!(measure(|| frame.header::<GetRouteHeader>().unwrap().topic == "last"), (true, 0));
        let (fields, bytes) = measure(|| frame.fields().len());
        assert_eq!(fields, 100_001);
        assert!(bytes <= 10 * wire.len(), "{bytes}");
    }
}

#[test]
fn a_name_server_takes_100_000_topics_and_lets_them_go() {
    let header = RegisterBrokerHeader::new("C", "b", BrokerId::MASTER, "b:1");
    let mut body = RegisterBrokerBody::default();
    body.configs.topics = (0..100_000).map(|n| TopicConfig::new(format!("t{n}"))).collect();
    let request = Call::<RegisterBroker>::with_body(&header, &body).to_frame(&Format::default()).unwrap();

    let mut server = NameServer::new(namesrv::Config::default(), Default::default(), NOW).unwrap();
    let conn = server.accept(NOW, "b:2".parse().unwrap()).unwrap();
    let (reply, bytes) = measure(|| {
        assert_eq!(server.handle_bytes(NOW, conn, request.as_bytes()), request.as_bytes().len());
        std::iter::repeat_with(|| server.poll()).take(10).find_map(|step| match step {
            Step::Io(Io::Send { bytes, .. }) => Frame::parse(bytes).ok(),
            _ => None,
        })
    });
    assert_eq!(reply.unwrap().response_code(), Some(ResponseCode::SUCCESS));
    assert!(bytes <= 5 * request.as_bytes().len(), "{bytes}");
    assert!(server.registry().route("t99999").is_some());

    server.handle_closed(NOW, conn, "gone");
    while !matches!(server.poll(), Step::Idle { .. }) {}
    assert!(server.registry().route("t99999").is_none());
}

#[test]
fn the_messages_of_records_and_of_inner_batches_are_read_without_memory() {
    let batch = Batch::new(&vec![Message::new(b"body"); 1000]).unwrap();
    let mut inner = StoredMessage::new("orders");
    inner.sys_flags = SysFlags(0xC0);
    inner.set_stored_body(batch.as_ref());
    let records = Records::new([&StoredMessage::new("orders"), &inner]).unwrap();
    let messages = records.iter().flat_map(|record| record.unwrap().into_messages());
    assert_eq!(measure(|| messages.filter(Result::is_ok).count()), (1001, 0));
}

#[test]
fn a_declared_size_reserves_nothing() {
    let declared = (MAX_FRAME_LEN as u32 - 4).to_be_bytes();
    let mut buffer = BytesMut::from(&declared[..]);
    assert_eq!(measure(|| Decoder::new().decode(&mut buffer)), (Ok(None), 0));

    let mut pool = Pool::new(transport::Config::default(), NOW).unwrap();
    let conn = pool.accept(NOW, "peer:1".parse().unwrap()).unwrap();
    assert!(measure(|| pool.handle_bytes(NOW, conn, &declared)).1 < 100);

    assert_eq!(
        measure(|| StoredMessage::read_all(&i32::MAX.to_be_bytes()).filter(Result::is_err).count()),
        (1, 0)
    );
}

#[test]
#[cfg(feature = "zlib")]
fn nor_does_a_declared_count_of_topics() {
    use rocketmq_wire::code::Version;
    use rocketmq_wire::compress::Compression;

    let sections = [&2i32.to_be_bytes()[..], b"{}", &i32::MAX.to_be_bytes()].concat();
    let body = Compression::Zlib.compress(&sections).unwrap();
    let (read, bytes) = measure(|| RegisterBrokerBody::from_compressed(&body, Version::V5_5_0));
    assert!(read.is_err());
    // The inflater's own state has about 11 KiB.
    assert!(bytes < 64 << 10, "{bytes}");
}

#[test]
#[cfg(feature = "zstd")]
fn a_body_inflates_up_to_64_mib_and_no_further() {
    use rocketmq_wire::compress::Compression;

    // Zstandard's block that repeats one byte, in a frame with a window of 128 KiB.
    let run = |len: u32, is_last: bool| (7 << 24 | len << 3 | 2 | u32::from(is_last)).to_le_bytes();
    let inflate = |more: u32| {
        let mut message = StoredMessage::new("orders");
        message.sys_flags = message.sys_flags.with_compression(Some(Compression::Zstd));
        let blocks = [run(128 << 10, false).repeat(512), run(more, true).into()].concat();
        message.body = [&[0x28, 0xB5, 0x2F, 0xFD, 0, 0x38], &blocks[..]].concat().into();
        message.plain_body().map(|body| body.len()).map_err(|error| error.to_string())
    };
    assert_eq!(inflate(0), Ok(64 << 20));
    assert_eq!(inflate(1), Err("the data inflates past the limit of 67108864 bytes".into()));
}

#[test]
fn a_name_that_every_queue_would_compare_is_refused_past_1024_bytes() {
    use rocketmq_wire::route::{RouteError, SubscribeInfo};

    let queues = |text: String| {
        let route = rocketmq_wire::json::from_slice(text.as_bytes()).unwrap();
        SubscribeInfo::new("T", &route).map(|info| info.queues().len())
    };
    let plain = |len| {
        format!(r#"{{"queueDatas":[{{"brokerName":"{}","perm":6,"readQueueNums":9}}]}}"#, "b".repeat(len))
    };
    let scoped = format!(
        r#"{{"topicQueueMappingByBroker":{{"b":{{"scope":"{}","totalQueues":9}}}}}}"#,
        "s".repeat(1025)
    );
    let owned = scoped.replace("scope", "bname");
    let refused = || Err(RouteError::NameTooLong);
    assert_eq!(
        [plain(1024), plain(1025), scoped, owned].map(queues),
        [Ok(9), refused(), refused(), refused()]
    );
}
