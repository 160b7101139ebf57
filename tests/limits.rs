//! Large inputs cost memory in proportion, and declared sizes cost nothing.
//!
//! No test here reads a clock: the inputs are so large that quadratic work stands out in any run.

use bytes::BytesMut;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Decoder, Encoding, Envelope, Format, Frame, MAX_FRAME_LEN};
use rocketmq_wire::json::{self, MAX_MEMORY_AHEAD};
use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
use rocketmq_wire::message::{Batch, Message, Records, StoredMessage, SysFlags};
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::clients::{ConsumerIds, HeartbeatData};
use rocketmq_wire::protocol::groups::GroupConfigs;
use rocketmq_wire::protocol::offsets::ConsumerOffsets;
use rocketmq_wire::protocol::registration::{RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader};
use rocketmq_wire::protocol::routes::{ClusterInfo, GetRouteHeader, TopicRouteData};
use rocketmq_wire::protocol::topics::{TopicConfig, TopicConfigs};
use rocketmq_wire::protocol::{BrokerId, Call};
use rocketmq_wire::transport::{self, Pool};
use serde::de::DeserializeOwned;
use support::bench::allocations;

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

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
    let frame = largest_frame();
    let mut decoder = Decoder::new();
    let mut buffer = BytesMut::new();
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
    let frame = largest_frame();
    let mut pool = Pool::new(transport::Config::default(), NOW).unwrap();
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

/// Entries with commas between them, up to a length. `#` in `entry` stands for its number.
fn repeated(around: &str, entry: &str, len: usize) -> String {
    let mut entries = String::new();
    for number in 0.. {
        if entries.len() + around.len() + 2 * entry.len() + 20 > len {
            break;
        }
        entries += &entry.replace('#', &number.to_string());
        entries.push(',');
    }
    around.replace('…', entries.trim_end_matches(','))
}

#[track_caller]
fn assert_refused_early<T: DeserializeOwned>(around: &str, entry: &str) {
    let text = repeated(around, entry, 3 << 20);
    let (read, bytes) = measure(|| json::from_slice::<T>(text.as_bytes()).map(drop));
    let message = read.unwrap_err().to_string();
    assert!(
        message.contains("more memory than the limit of 33554432 bytes and 16 for each byte"),
        "{message}"
    );
    // This adds up every size that a growing list has had.
    assert!(bytes <= 4 * MAX_MEMORY_AHEAD, "{bytes}");
}

#[test]
fn tiny_entries_of_large_values_are_refused_early() {
    assert_refused_early::<TopicRouteData>(r#"{"brokerDatas":[…]}"#, "{}");
    assert_refused_early::<TopicRouteData>(r#"{"brokerDatas":[…]}"#, r#"{"brokerAddrs":{0:""}}"#);
    assert_refused_early::<HeartbeatData>(r#"{"consumerDataSet":[…]}"#, "{}");
    assert_refused_early::<TopicConfigs>(r#"{"topicConfigTable":{…}}"#, r#""":{}"#);
    assert_refused_early::<GroupConfigs>(r#"{"subscriptionGroupTable":{…}}"#, r##""#":{}"##);
    assert_refused_early::<ClusterInfo>(r#"{"clusterAddrTable":{…}}"#, r##""#":[""]"##);
    assert_refused_early::<ConsumerIds>(r#"{"consumerIdList":[…]}"#, "1");
    assert_refused_early::<serde_json::Value>("[…]", "[0]");
}

#[test]
fn a_reference_is_no_way_around_that() {
    let first = repeated("[…]", "{}", 10_000);
    let around = format!(r#"[{{"brokerDatas":{first}}},…]"#);
    assert_refused_early::<Vec<TopicRouteData>>(&around, r#"{"$ref":"$[0]"}"#);
}

/// A table that needs no more than its own text allows can have any length, such as the 256 MiB of merged pages.
#[test]
fn the_densest_real_tables_pay_their_way() {
    #[track_caller]
    fn assert_pays<T: DeserializeOwned>(around: &str, entry: &str) {
        let text = repeated(around, entry, 1 << 20);
        let read = json::from_slice_within::<T>(text.as_bytes(), text.len() * json::MAX_MEMORY_PER_BYTE);
        assert_eq!(read.map(drop), Ok(()));
    }
    let topic =
        r##""t#":{"attributes":{"a":"b"},"order":false,"perm":6,"readQueueNums":1,"topicName":"t#"}"##;
    assert_pays::<TopicConfigs>(r#"{"topicConfigTable":{…}}"#, topic);
    assert_pays::<ConsumerOffsets>(r#"{"offsetTable":{…}}"#, r##""t#@g":{0:0}"##);
    assert_pays::<ConsumerOffsets>(r#"{"offsetTable":{…}}"#, r##""t#@g":{0:0,1:0,2:0,3:0,4:0,5:0,6:0,7:0}"##);
    assert_pays::<GroupConfigs>(
        r#"{"subscriptionGroupTable":{…}}"#,
        r##""g#":{"groupName":"g#","retryQueueNums":1}"##,
    );
    assert_pays::<ConsumerIds>(r#"{"consumerIdList":[…]}"#, r##""c#""##);
}

#[test]
fn a_registration_of_16_mib_is_read_in_both_forms() {
    let topic = r##""t#":{"attributes":{"message.type":"FIFO"},"order":false,"perm":6,"readQueueNums":8,"##
        .to_owned()
        + r##""topicFilterType":"SINGLE_TAG","topicName":"t#","topicSysFlag":0,"writeQueueNums":8}"##;
    let text = repeated(r#"{"topicConfigSerializeWrapper":{"topicConfigTable":{…}}}"#, &topic, MAX_FRAME_LEN);
    let body: RegisterBrokerBody = json::from_slice(text.as_bytes()).unwrap();
    assert_eq!(body.configs.topics.len(), text.matches("topicName").count());
    #[cfg(feature = "zlib")]
    {
        let version = rocketmq_wire::code::Version::V5_5_0;
        let read = RegisterBrokerBody::from_compressed(&body.to_compressed(version).unwrap(), version);
        assert!(read.unwrap() == body);
    }
}

#[test]
#[cfg(feature = "zlib")]
fn a_compressed_registration_is_refused_past_128_mib_of_values() {
    use std::io::Write;

    use rocketmq_wire::code::Version;
    use rocketmq_wire::protocol::registration::MAX_COMPRESSED_MEMORY;

    let block = |text: &str| [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let blocks =
        |count: usize, text: &str| [&(count as u32).to_be_bytes()[..], &block(text).repeat(count)].concat();
    let filter_servers = format!("[{}1]", "1,".repeat(2_200_000));
    for (topics, filter_servers, mappings) in [
        (blocks(200_000, r#"t 1 1 6 MULTI_TAG {"a":"b"}"#), "[]", blocks(0, "")),
        (blocks(1_500_000, ""), "[]", blocks(0, "")),
        (blocks(0, ""), &filter_servers, blocks(0, "")),
        (blocks(0, ""), "[]", blocks(500_000, "{}")),
    ] {
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        zlib.write_all(&[block("{}"), topics, block(filter_servers), mappings].concat()).unwrap();
        let body = zlib.finish().unwrap();
        let (read, bytes) = measure(|| RegisterBrokerBody::from_compressed(&body, Version::V5_5_0).map(drop));
        let message = read.unwrap_err().to_string();
        assert!(message.contains("more memory than the limit of 134217728 bytes"), "{message}");
        // This adds up every size that a growing list has had.
        assert!(bytes <= 2 * MAX_COMPRESSED_MEMORY + (32 << 20), "{bytes}");
    }
}

#[test]
fn a_long_list_of_numbers_is_read_as_text_in_one_pass() {
    let text = format!("[{}12345]", "12345,".repeat(1_000_000));
    assert_eq!(json::from_slice::<Vec<rocketmq_wire::Text>>(text.as_bytes()).unwrap().len(), 1_000_001);
}
