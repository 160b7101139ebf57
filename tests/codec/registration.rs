//! A broker's registration, plain and compressed.
#![cfg(feature = "zlib")]

use std::io::{Read, Write};

use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use rocketmq_wire::Text;
use rocketmq_wire::code::Version;
use rocketmq_wire::frame::Format;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::registration::{RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader};
use rocketmq_wire::protocol::routes::TopicQueueMappingInfo;
use rocketmq_wire::protocol::topics::{TopicConfig, TopicFilterType};
use rocketmq_wire::protocol::{Body, BrokerId, Call, DataVersion, Received};

use crate::support::*;

prop_compose! {
    fn topic()(
        name in "[a-c%é]{1,3}",
        attributes in btree_map(text().prop_map(Text::from), "[a \"]{0,4}".prop_map(Text::from), 0..3),
        (numbers, ordered, multi_tag) in any::<([i32; 4], bool, bool)>(),
    ) -> TopicConfig {
        let mut topic = TopicConfig::new(name);
        [topic.read_queues, topic.write_queues, topic.perm.0, topic.sys_flags.0] = numbers;
        (topic.attributes, topic.ordered) = (attributes, ordered);
        topic.filter_type = if multi_tag { TopicFilterType::MultiTag } else { TopicFilterType::SingleTag };
        topic
    }
}

prop_compose! {
    fn body()(topics in vec(topic(), 0..5), servers in vec(text(), 0..2), mapped in vec(text(), 0..3), now: i64)
    -> RegisterBrokerBody {
        let mut body = RegisterBrokerBody::default();
        body.filter_servers = servers.into_iter().map(Text::from).collect();
        body.configs.topics = topics.into_iter().collect();
        body.configs.data_version = DataVersion::default().next(UnixMillis(now));
        body.configs.mappings = mapped.iter().map(|it| (it.into(), TopicQueueMappingInfo::new(it, "b"))).collect();
        body
    }
}

/// What a name server makes of a body.
fn received(bytes: &[u8], sender: Version, compressed: bool) -> RegisterBrokerBody {
    let mut header = RegisterBrokerHeader::new("cluster", "b", BrokerId::MASTER, "127.0.0.1:10911");
    header.describe(bytes);
    let call = Call::<RegisterBroker>::with_raw_body(&header, bytes);
    let frame = call.to_frame(&Format::default().version(sender)).unwrap();
    assert_eq!(frame.field("compressed").unwrap(), compressed.to_string());
    assert_eq!(frame.field("bodyCrc32").unwrap(), (crc32fast::hash(bytes) & 0x7FFF_FFFF).to_string());
    let received = Received::<RegisterBroker>::read(&frame).unwrap();
    assert!(received.header.vouches_for(bytes) && !received.header.vouches_for(&bytes[1..]));
    received.body().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn the_plain_form_carries_everything(body in body()) {
        prop_assert_eq!(received(&body.to_bytes()?, Version::V4_9_7, false), body);
    }

    #[test]
    fn the_compressed_form_carries_what_its_release_does(mut body in body(), old: bool) {
        let sender = if old { Version::V4_9_7 } else { Version::V5_0_0 };
        let read = received(&body.to_compressed(sender)?, sender, true);
        let carried = body.configs.topics.iter().map(|(_, topic)| {
            let mut topic = topic.clone();
            (topic.ordered, topic.sys_flags.0) = (false, 0);
            topic.attributes.retain(|_, _| !old);
            topic
        });
        body.configs.topics = carried.collect();
        body.configs.mappings.retain(|_, _| !old);
        prop_assert_eq!(read, body);
    }
}

#[test]
fn sections_that_are_cut_anywhere_are_an_error() {
    let mut body = RegisterBrokerBody::default();
    body.configs.topics.insert(TopicConfig::new("orders"));
    body.configs.mappings.insert("orders".into(), TopicQueueMappingInfo::new("orders", "b"));
    let mut sections = Vec::new();
    ZlibDecoder::new(&*body.to_compressed(Version::V5_5_0).unwrap()).read_to_end(&mut sections).unwrap();
    for len in 0..=sections.len() {
        let mut packed = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(&sections[..len]).unwrap();
        let read = RegisterBrokerBody::from_compressed(&packed.finish().unwrap(), Version::V5_5_0);
        assert_eq!(read.ok().as_ref(), (len == sections.len()).then_some(&body), "{len}");
    }
}

#[test]
fn a_name_with_a_space_has_no_compressed_form() {
    let mut body = RegisterBrokerBody::default();
    body.configs.topics.insert(TopicConfig::new("two words"));
    assert_fails_with(body.to_compressed(Version::V5_5_0), &["two words", "space"]);
}

#[test]
fn a_checksum_of_zero_asks_for_no_check() {
    let mut header = RegisterBrokerHeader::new("cluster", "b", BrokerId::MASTER, "127.0.0.1:10911");
    assert!(header.vouches_for(b"anything"));
    header.describe(b"123456789");
    assert_eq!(header.body_checksum, 0x4BF4_3926);
}
