//! The rocketmq-protocol crate.

use crate::harness::{Harness, Sink, cloned};
use bytes::{Bytes, BytesMut};
use rocketmq_model::message::MessageQueue;
use rocketmq_protocol::RemotingCommand;
use rocketmq_protocol::protocol::SerializeType;
use rocketmq_protocol::protocol::body::broker_body::register_broker_body::RegisterBrokerBody;
use rocketmq_protocol::protocol::body::message_codec::decode_message_frame;
use rocketmq_protocol::protocol::body::response::reset_offset_body::ResetOffsetBody;
use rocketmq_protocol::protocol::header::message_operation_header::send_message_request_header_v2::SendMessageRequestHeaderV2;
use rocketmq_protocol::protocol::header::message_operation_header::send_message_response_header::SendMessageResponseHeader;
use rocketmq_protocol::protocol::route::topic_route_data::TopicRouteData;
use rocketmq_protocol::version::RocketMqVersion;

pub fn sends(stream: &mut BytesMut, sink: &mut Sink) {
    while let Some(c) = RemotingCommand::decode(stream).unwrap() {
        let h: SendMessageRequestHeaderV2 = c.decode_command_custom_header_fast().unwrap();
        sink.num(c.code()).num(c.opaque()).num(c.flag());
        sink.text(&h.a)
            .text(&h.b)
            .text(&h.c)
            .num(h.d)
            .num(h.e)
            .num(h.f)
            .num(h.g)
            .num(h.h)
            .text(h.i.as_ref().unwrap());
        sink.num(h.j.unwrap())
            .num(h.k.unwrap())
            .num(h.l.unwrap())
            .num(h.m.unwrap())
            .text(h.n.as_ref().unwrap());
        sink.bytes(c.body().unwrap());
    }
}

fn replies(stream: &mut BytesMut, sink: &mut Sink) {
    while let Some(c) = RemotingCommand::decode(stream).unwrap() {
        let h: SendMessageResponseHeader = c.decode_command_custom_header_fast().unwrap();
        sink.num(c.code()).num(c.opaque()).num(c.flag());
        sink.text(h.msg_id()).num(h.queue_id()).num(h.queue_offset()).text(h.transaction_id().unwrap());
    }
}

/// The crate stops at the route body; the rules for the queue list are its user's to write.
fn publish(route: &mut TopicRouteData) -> Vec<MessageQueue> {
    let mut queues = Vec::new();
    route.queue_datas.sort_by(|a, b| a.broker_name.cmp(&b.broker_name));
    for q in route.queue_datas.iter().filter(|q| q.perm & 2 != 0) {
        if route
            .broker_datas
            .iter()
            .any(|b| *b.broker_name() == q.broker_name && b.broker_addrs().contains_key(&0))
        {
            queues.extend(
                (0..q.write_queue_nums)
                    .map(|id| MessageQueue::from_parts("T", q.broker_name.clone(), id as i32)),
            );
        }
    }
    queues
}

fn register(bytes: &Bytes, sink: &mut Sink) {
    let body = RegisterBrokerBody::decode(bytes, false, RocketMqVersion::V5_0_0).unwrap();
    let wrapper = &body.topic_config_serialize_wrapper.topic_config_serialize_wrapper;
    let mut sum = 0u64;
    for t in wrapper.topic_config_table.values() {
        sink.digest = 0;
        sink.text(t.topic_name.as_ref().unwrap()).num(t.read_queue_nums).num(t.write_queue_nums).num(t.perm);
        sum = sum.wrapping_add(sink.num(t.topic_sys_flag).num(t.order).num(t.attributes.len() as i64).digest);
    }
    sink.digest = sum;
    sink.num(wrapper.data_version.counter());
}

pub fn run(h: &Harness) {
    let stream = |workload, file, pass: fn(&mut BytesMut, &mut Sink)| {
        let join = |frames: &[&Vec<u8>]| {
            let mut stream = BytesMut::with_capacity(frames.iter().map(|f| f.len()).sum());
            frames.iter().for_each(|f| stream.extend_from_slice(f));
            stream
        };
        h.bench(workload, &h.records(file), join, pass);
    };
    stream("send-decode-json", "send-json.bin", sends);
    stream("send-decode-binary", "send-binary.bin", sends);
    stream("send-decode-signed", "send-signed.bin", sends);

    let mut input = BytesMut::from(&h.file("send-binary.bin")[..]);
    let given: Vec<(i32, SendMessageRequestHeaderV2, Bytes)> =
        std::iter::from_fn(|| RemotingCommand::decode(&mut input).unwrap())
            .map(|c| (c.opaque(), c.decode_command_custom_header_fast().unwrap(), c.body().unwrap().clone()))
            .collect();
    let mut out = BytesMut::new();
    for (workload, format) in
        [("send-encode-json", SerializeType::JSON), ("send-encode-binary", SerializeType::ROCKETMQ)]
    {
        h.bench(workload, &given, cloned, |given, sink| {
            for (opaque, header, body) in given.drain(..) {
                let mut c = RemotingCommand::create_request_command_with_defaults(310, header, 513, format);
                c.set_opaque_mut(opaque);
                c.set_body_mut_ref(body);
                out.clear();
                c.try_fast_header_encode(&mut out).unwrap();
                out.extend_from_slice(c.body().unwrap());
                if sink.check { sends(&mut out.clone(), sink) } else { _ = sink.bytes(&out) }
            }
        });
    }

    stream("reply-decode-json", "reply-json.bin", replies);
    stream("reply-decode-binary", "reply-binary.bin", replies);

    let pulls: Vec<Bytes> = h.records("pull.bin").into_iter().map(|r| Bytes::from(r).slice(4..)).collect();
    h.each("pull-decode", &pulls, |body, sink| {
        let mut rest = body.clone();
        while !rest.is_empty() {
            let m = decode_message_frame(&mut rest).unwrap();
            sink.text(&m.topic).num(m.queue_id).num(m.queue_offset).num(m.commit_log_offset);
            sink.text(&m.properties["TAGS"]).text(&m.properties["KEYS"]).bytes(&m.body);
        }
    });
    h.each("route-publish", &h.records("route.bin"), |record, sink| {
        for q in publish(&mut TopicRouteData::decode(&record[4..]).unwrap()) {
            sink.text(q.broker_name()).num(q.queue_id());
        }
    });

    let big = Bytes::from(h.file("register.json"));
    if h.mode.is_empty() || h.mode == "list" || h.mode == "register-encode" {
        let body = RegisterBrokerBody::decode(&big, false, RocketMqVersion::V5_0_0).unwrap();
        h.each("register-encode", &[body], |body, sink| {
            let out = body.encode(false);
            if sink.check { register(&out.into(), sink) } else { _ = sink.bytes(&out) }
        });
    }
    h.each("register-decode", &[big], register);
}

pub fn read(kind: &str, input: &[u8]) -> Option<String> {
    Some(match kind {
        "frame" | "stream" => {
            let cut = if kind == "stream" { 20 } else { 0 };
            let mut buffer = BytesMut::from(&input[..cut]);
            assert!(RemotingCommand::decode(&mut buffer).ok()?.is_none());
            buffer.extend_from_slice(&input[cut..]);
            let c = RemotingCommand::decode(&mut buffer).ok()?.unwrap();
            let k = c.ext_fields().and_then(|f| f.get("k")).map_or(String::new(), |k| format!("k={k}"));
            format!("{}|{}|{k}", c.code(), c.remark().map_or("", |r| r.as_str()))
        }
        "route" => {
            let mut route = TopicRouteData::decode(input).ok()?;
            if route.order_topic_conf.is_some() {
                return Some("no API".into());
            }
            let queues = publish(&mut route);
            let master = |q: &MessageQueue| {
                &route
                    .broker_datas
                    .iter()
                    .find(|b| b.broker_name() == q.broker_name())
                    .unwrap()
                    .broker_addrs()[&0]
            };
            queues
                .iter()
                .map(|q| format!("{}/{}@{}", q.broker_name(), q.queue_id(), master(q)))
                .collect::<Vec<_>>()
                .join(" ")
        }
        "register" => {
            let body =
                RegisterBrokerBody::decode(&Bytes::copy_from_slice(input), false, RocketMqVersion::V4_9_7)
                    .ok()?;
            format!(
                "[{}]",
                body.topic_config_serialize_wrapper
                    .topic_config_serialize_wrapper
                    .topic_config_table
                    .keys()
                    .next()?
            )
        }
        "offsets" => {
            let (q, offset) = ResetOffsetBody::decode(input)?.offset_table.into_iter().next()?;
            format!("{}/{}/{}={offset}", q.topic(), q.broker_name(), q.queue_id())
        }
        _ => {
            let m = decode_message_frame(&mut Bytes::copy_from_slice(input)).ok()?;
            format!(
                "{}/{}/{}/{}",
                m.topic,
                m.queue_offset,
                m.properties.get("TAGS").map_or("", |t| t.as_str()),
                m.body.len()
            )
        }
    })
}
