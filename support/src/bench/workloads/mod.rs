//! The workloads of `benches/peers/README.md`, through the public API.
//!
//! The comparison with peers, the criterion benchmarks and the test that counts allocations all run this code.

mod sink;

use bytes::{Bytes, BytesMut};
use rocketmq_wire::compress::{Compression, Compressor, MAX_INFLATED_LEN};
use rocketmq_wire::frame::{Decoder, Format, Frame};
use rocketmq_wire::json;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use rocketmq_wire::protocol::send::{SendHeader, SendMessage, SendMessageV1};
use rocketmq_wire::protocol::{Call, Received, Reply};
use rocketmq_wire::route::PublishInfo;
pub use sink::Sink;

pub fn decode_sends(stream: &mut BytesMut, sink: &mut Sink) {
    let mut decoder = Decoder::new();
    while let Some(frame) = &decoder.decode(stream).unwrap() {
        let h = &Received::<SendMessage>::read(frame).unwrap().header;
        sink.num(frame.code()).num(frame.opaque()).num(frame.flags().0);
        sink.text(&h.producer_group)
            .text(&h.topic)
            .text(&h.default_topic)
            .num(h.default_queues)
            .num(h.queue_id);
        sink.num(h.sys_flags.0).num(h.born_at.0).num(h.flag).text(h.properties.as_ref().unwrap().as_str());
        sink.num(h.reconsume_times.unwrap()).num(h.unit_mode.unwrap()).num(h.max_reconsume_times.unwrap());
        sink.num(h.batch.unwrap()).text(h.broker_name.as_ref().unwrap()).bytes(frame.body());
    }
}

/// Sends with long keys, as Go's client writes them.
pub fn decode_long_sends(stream: &mut BytesMut, sink: &mut Sink) {
    let mut decoder = Decoder::new();
    while let Some(frame) = &decoder.decode(stream).unwrap() {
        let h = &Received::<SendMessageV1>::read(frame).unwrap().header;
        sink.num(frame.code()).num(frame.opaque()).num(frame.flags().0);
        sink.text(&h.producer_group)
            .text(&h.topic)
            .text(&h.default_topic)
            .num(h.default_queues)
            .num(h.queue_id);
        sink.num(h.sys_flags.0).num(h.born_at.0).num(h.flag).text(h.properties.as_ref().unwrap().as_str());
        sink.num(h.reconsume_times.unwrap()).num(h.unit_mode.unwrap()).num(h.max_reconsume_times.unwrap());
        sink.num(h.batch.unwrap()).text(h.rpc.broker_name.as_ref().unwrap()).bytes(frame.body());
    }
}

pub fn decode_replies(stream: &mut BytesMut, sink: &mut Sink) {
    let mut decoder = Decoder::new();
    while let Some(frame) = &decoder.decode(stream).unwrap() {
        let h = &Reply::<SendMessage>::read(frame).unwrap().header;
        sink.num(frame.code()).num(frame.opaque()).num(frame.flags().0);
        sink.text(&h.offset_id).num(h.queue_id).num(h.queue_offset).text(h.transaction_id.as_ref().unwrap());
    }
}

/// What the encoders are given.
pub struct Outgoing {
    opaque: i32,
    header: SendHeader<'static>,
    body: Bytes,
}

impl Outgoing {
    pub fn from_record(record: &[u8]) -> Self {
        let frame = Frame::parse(record.to_vec()).unwrap();
        let header = frame.header::<SendHeader>().unwrap().into_owned();
        Self { opaque: frame.opaque(), header, body: frame.body_bytes() }
    }

    pub fn encode(&self, format: &Format, out: &mut BytesMut, sink: &mut Sink) {
        out.clear();
        Call::<SendMessage>::with_body(&self.header, &self.body).encode(format, self.opaque, out).unwrap();
        if sink.check { decode_sends(&mut out.clone(), sink) } else { _ = sink.bytes(out) }
    }
}

pub fn route_publish(body: &[u8], sink: &mut Sink) {
    for queue in PublishInfo::new("T", &json::from_slice(body).unwrap()).unwrap().queues() {
        sink.text(&queue.broker_name).num(queue.queue_id);
    }
}

/// Frames as they would come off a socket.
pub fn join(frames: &[impl AsRef<[u8]>]) -> BytesMut {
    let mut stream = BytesMut::with_capacity(frames.iter().map(|frame| frame.as_ref().len()).sum());
    frames.iter().for_each(|frame| stream.extend_from_slice(frame.as_ref()));
    stream
}

pub fn pull_decode(body: &[u8], sink: &mut Sink) {
    for message in StoredMessage::read_all(body) {
        let m = message.unwrap();
        sink.text(&m.topic).num(m.queue_id).num(m.queue_offset).num(m.commit_log_offset);
        sink.text(m.properties.tags().unwrap()).text(m.properties.keys().unwrap()).bytes(&m.body);
    }
}

pub fn register_encode(body: &RegisterBrokerBody, sink: &mut Sink) {
    let out = json::to_vec(body).unwrap();
    if sink.check { register_decode(&out, sink) } else { _ = sink.bytes(&out) }
}

pub fn register_decode(bytes: &[u8], sink: &mut Sink) {
    let body = json::from_slice::<RegisterBrokerBody>(bytes).unwrap();
    let mut sum = 0u64;
    for (_, t) in body.configs.topics.iter() {
        sink.digest = 0;
        sink.text(&t.name)
            .num(t.read_queues)
            .num(t.write_queues)
            .num(t.perm.0)
            .num(t.sys_flags.0)
            .num(t.ordered);
        sum = sum.wrapping_add(sink.num(t.attributes.len() as i64).digest);
    }
    sink.digest = sum;
    sink.num(body.configs.data_version.counter);
}

pub fn pack(compressor: &mut Compressor, body: &[u8], sink: &mut Sink) {
    let packed = compressor.compress(body).unwrap();
    if sink.check { unpack(compressor.codec(), &packed, sink) } else { _ = sink.bytes(&packed) }
}

pub fn unpack(codec: Compression, packed: &[u8], sink: &mut Sink) {
    sink.bytes(&codec.decompress(packed, MAX_INFLATED_LEN).unwrap());
}
