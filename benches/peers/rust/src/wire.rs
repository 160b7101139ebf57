//! This crate.

use bytes::BytesMut;
use rocketmq_wire::compress::{Compression, Compressor};
use rocketmq_wire::frame::{Decoder, Encoding, Format};
use rocketmq_wire::json;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::offsets::QueueOffsets;
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::route::PublishInfo;

use crate::harness::{Harness, Sink};
use crate::workloads::{self, Outgoing};

pub fn run(h: &Harness) {
    let stream = |workload, file, pass: fn(&mut BytesMut, &mut Sink)| {
        h.bench(workload, &h.records(file), workloads::join, pass);
    };
    stream("send-decode-json", "send-json.bin", workloads::decode_sends);
    stream("send-decode-binary", "send-binary.bin", workloads::decode_sends);
    stream("send-decode-go", "send-go.bin", workloads::decode_long_sends);
    stream("send-decode-signed", "send-signed.bin", workloads::decode_sends);

    let given =
        Vec::from_iter(h.records("send-binary.bin").iter().map(|record| Outgoing::from_record(record)));
    let mut out = BytesMut::new();
    for (workload, encoding) in
        [("send-encode-json", Encoding::Json), ("send-encode-binary", Encoding::Binary)]
    {
        let format = Format::default().encoding(encoding);
        h.each(workload, &given, |send, sink| send.encode(&format, &mut out, sink));
    }

    stream("reply-decode-json", "reply-json.bin", workloads::decode_replies);
    stream("reply-decode-binary", "reply-binary.bin", workloads::decode_replies);
    h.each("pull-decode", &h.records("pull.bin"), |record, sink| workloads::pull_decode(&record[4..], sink));
    h.each("route-publish", &h.records("route.bin"), |record, sink| {
        workloads::route_publish(&record[4..], sink)
    });

    let big = h.file("register.json");
    if ["", "list", "register-encode"].contains(&&*h.mode) {
        h.each("register-encode", &[json::from_slice(&big).unwrap()], workloads::register_encode);
    }
    h.each("register-decode", &[big], |bytes, sink| workloads::register_decode(bytes, sink));

    for codec in [Compression::Zlib, Compression::Zstd] {
        let mut compressor = Compressor::new(codec);
        h.each(&format!("{codec}-pack"), &h.records("orders.bin"), |record, sink| {
            workloads::pack(&mut compressor, &record[4..], sink)
        });
        h.each(&format!("{codec}-unpack"), &h.records(&format!("orders-{codec}.bin")), |record, sink| {
            workloads::unpack(codec, &record[4..], sink)
        });
    }
}

pub fn read(kind: &str, input: &[u8]) -> Option<String> {
    Some(match kind {
        "frame" | "stream" => {
            let (first, second) = input.split_at(if kind == "stream" { 20 } else { 0 });
            let mut decoder = Decoder::new();
            let mut buffer = BytesMut::from(first);
            assert!(decoder.decode(&mut buffer).ok()?.is_none());
            buffer.extend_from_slice(second);
            let frame = decoder.decode(&mut buffer).ok()?.unwrap();
            let k = frame.field("k").map_or(String::new(), |k| format!("k={k}"));
            format!("{}|{}|{k}", frame.code(), frame.remark().unwrap_or_default())
        }
        "route" => {
            let route: TopicRouteData = json::from_slice(input).ok()?;
            let master = |name: &str| &route.broker(name).unwrap().addresses[&BrokerId::MASTER];
            let publish = PublishInfo::new("T", &route).ok()?;
            let queues = publish
                .queues()
                .iter()
                .map(|q| format!("{}/{}@{}", q.broker_name, q.queue_id, master(&q.broker_name)));
            Vec::from_iter(queues).join(" ")
        }
        "register" => {
            let body: RegisterBrokerBody = json::from_slice(input).ok()?;
            format!("[{}]", body.configs.topics.iter().next()?.0)
        }
        "offsets" => {
            let (q, offset) = json::from_slice::<QueueOffsets>(input).ok()?.offsets.pop_first()?;
            format!("{}/{}/{}={offset}", q.topic, q.broker_name, q.queue_id)
        }
        _ => {
            let m = StoredMessage::read_all(input).next()?.ok()?;
            format!("{}/{}/{}/{}", m.topic, m.queue_offset, m.properties.tags().unwrap_or(""), m.body.len())
        }
    })
}
