//! The JSON frame workloads as a competent user would write them: serde derives, borrowing where easy.

use crate::harness::{Harness, Sink};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// Every extension field travels as a string.
mod quoted {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use std::{fmt::Display, str::FromStr};

    pub fn serialize<S: Serializer>(value: &impl Display, s: S) -> Result<S::Ok, S::Error> {
        s.collect_str(value)
    }

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(d: D) -> Result<T, D::Error> {
        <&str>::deserialize(d)?.parse().map_err(D::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a, H> {
    code: i32,
    ext_fields: H,
    flag: i32,
    language: &'a str,
    opaque: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    #[serde(rename = "serializeTypeCurrentRPC", default)]
    format: &'a str,
    version: i32,
}

#[derive(Serialize, Deserialize)]
#[rustfmt::skip]
pub struct Send<'a> {
    #[serde(borrow)] pub a: Cow<'a, str>,
    #[serde(borrow)] pub b: Cow<'a, str>,
    #[serde(borrow)] pub c: Cow<'a, str>,
    #[serde(with = "quoted")] pub d: i32,
    #[serde(with = "quoted")] pub e: i32,
    #[serde(with = "quoted")] pub f: i32,
    #[serde(with = "quoted")] pub g: i64,
    #[serde(with = "quoted")] pub h: i32,
    #[serde(borrow)] pub i: Cow<'a, str>,
    #[serde(with = "quoted")] pub j: i32,
    #[serde(with = "quoted")] pub k: bool,
    #[serde(with = "quoted")] pub l: i32,
    #[serde(with = "quoted")] pub m: bool,
    #[serde(borrow)] pub n: Cow<'a, str>,
}

impl Send<'_> {
    #[inline(always)]
    pub fn consume(&self, sink: &mut Sink) {
        sink.text(&self.a).text(&self.b).text(&self.c).num(self.d).num(self.e).num(self.f).num(self.g);
        sink.num(self.h).text(&self.i).num(self.j).num(self.k).num(self.l).num(self.m).text(&self.n);
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[rustfmt::skip]
struct LongSend<'a> {
    #[serde(borrow)] producer_group: Cow<'a, str>,
    #[serde(borrow)] topic: Cow<'a, str>,
    #[serde(borrow)] default_topic: Cow<'a, str>,
    #[serde(with = "quoted")] default_topic_queue_nums: i32,
    #[serde(with = "quoted")] queue_id: i32,
    #[serde(with = "quoted")] sys_flag: i32,
    #[serde(with = "quoted")] born_timestamp: i64,
    #[serde(with = "quoted")] flag: i32,
    #[serde(borrow)] properties: Cow<'a, str>,
    #[serde(with = "quoted")] reconsume_times: i32,
    #[serde(with = "quoted")] unit_mode: bool,
    #[serde(with = "quoted")] max_reconsume_times: i32,
    #[serde(with = "quoted")] batch: bool,
    #[serde(borrow)] bname: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[rustfmt::skip]
pub struct Reply<'a> {
    #[serde(borrow)] pub msg_id: Cow<'a, str>,
    #[serde(with = "quoted")] pub queue_id: i32,
    #[serde(with = "quoted")] pub queue_offset: i64,
    #[serde(borrow)] pub transaction_id: Cow<'a, str>,
}

impl Reply<'_> {
    #[inline(always)]
    pub fn consume(&self, sink: &mut Sink) {
        sink.text(&self.msg_id).num(self.queue_id).num(self.queue_offset).text(&self.transaction_id);
    }
}

fn decode<'a, H: Deserialize<'a>>(frame: &'a [u8]) -> (Envelope<'a, H>, &'a [u8]) {
    let word = |at: usize| u32::from_be_bytes(frame[at..at + 4].try_into().unwrap()) as usize;
    let (header, body) = frame[8..4 + word(0)].split_at(word(4));
    (serde_json::from_str(std::str::from_utf8(header).unwrap()).unwrap(), body)
}

/// The given values of the encode workloads: opaque, header and body.
pub fn given(frames: &[Vec<u8>]) -> Vec<(i32, Send<'_>, &[u8])> {
    frames.iter().map(|f| decode::<Send>(f)).map(|(e, body)| (e.opaque, e.ext_fields, body)).collect()
}

pub fn send(frame: &[u8], sink: &mut Sink) {
    let (e, body) = decode::<Send>(frame);
    e.ext_fields.consume(sink.num(e.code).num(e.opaque).num(e.flag));
    sink.bytes(body);
}

fn long_send(frame: &[u8], sink: &mut Sink) {
    let (e, body) = decode::<LongSend>(frame);
    let h = &e.ext_fields;
    sink.num(e.code).num(e.opaque).num(e.flag);
    sink.text(&h.producer_group).text(&h.topic).text(&h.default_topic).num(h.default_topic_queue_nums);
    sink.num(h.queue_id).num(h.sys_flag).num(h.born_timestamp).num(h.flag).text(&h.properties);
    sink.num(h.reconsume_times).num(h.unit_mode).num(h.max_reconsume_times).num(h.batch).text(&h.bname);
    sink.bytes(body);
}

pub fn run(h: &Harness) {
    let frames = h.records("send-json.bin");
    h.each("send-decode-json", &frames, |frame, sink| send(frame, sink));
    h.each("send-decode-go", &h.records("send-go.bin"), |frame, sink| long_send(frame, sink));
    h.each("send-decode-signed", &h.records("send-signed.bin"), |frame, sink| send(frame, sink));
    let mut out = Vec::new();
    h.each("send-encode-json", &given(&frames), |(opaque, header, body), sink| {
        out.clear();
        out.extend([0; 8]);
        let language = "RUST";
        let format = "JSON";
        let e = Envelope {
            code: 310,
            ext_fields: header,
            flag: 0,
            language,
            opaque: *opaque,
            remark: None,
            format,
            version: 513,
        };
        serde_json::to_writer(&mut out, &e).unwrap();
        let header_len = out.len() as u32 - 8;
        out.extend_from_slice(body);
        let frame_len = out.len() as u32 - 4;
        out[..4].copy_from_slice(&frame_len.to_be_bytes());
        out[4..8].copy_from_slice(&header_len.to_be_bytes());
        if sink.check { send(&out, sink) } else { _ = sink.bytes(&out) }
    });
    h.each("reply-decode-json", &h.records("reply-json.bin"), |frame, sink| {
        let (e, _) = decode::<Reply>(frame);
        e.ext_fields.consume(sink.num(e.code).num(e.opaque).num(e.flag));
    });
}
