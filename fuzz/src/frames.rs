//! Any bytes as a stream of frames, and as a header.

use bytes::BytesMut;
use rocketmq_wire::acl::{self, Credentials};
use rocketmq_wire::frame::{DecodeError, Decoder, Encoding, Frame};
use rocketmq_wire::protocol::send::{SendHeader, SendHeaderV1};
use rocketmq_wire::tokio_codec::FrameCodec;
use tokio_util::codec::Decoder as _;

pub fn check(data: &[u8]) {
    let whole = decode(data, usize::MAX);
    assert_eq!(decode(data, 1 + data.len() % 7), whole);
    assert_eq!(FrameCodec::default().decode(&mut data.into()).ok().flatten().as_ref(), whole.0.first());
    whole.0.iter().for_each(check_frame);

    // Few mutations keep the lengths right, so also try all that follows them as a header.
    if let Some(([.., encoding, _, _, _], header)) = data.split_first_chunk::<8>() {
        if let Some(frame) = parse_header(encoding & 1, header) {
            check_frame(&frame);
        }
        check_shortcuts(header);
    }
}

fn parse_header(encoding: u8, header: &[u8]) -> Option<Frame> {
    let len = header.len() as u32;
    let lengths = [len + 4, u32::from(encoding) << 24 | len].map(u32::to_be_bytes);
    Frame::parse([lengths.as_flattened(), header].concat()).ok()
}

/// A space before the first member, and one before the first field, leave all to the general reader.
fn check_shortcuts(header: &[u8]) {
    const START: &[u8] = br#"{"code":310,"extFields":{"#;
    let rest = header.strip_prefix(START).unwrap_or(header);
    let [quick, general] =
        [START, br#"{ "code":310,"extFields":{ "#].map(|start| parse_header(0, &[start, rest].concat()));
    assert_eq!(quick.is_some(), general.is_some());
    if let Some((quick, general)) = quick.zip(general) {
        assert_same(&quick, &general, general.opaque());
        assert_eq!(quick.header::<SendHeader>(), general.header());
        assert_eq!(quick.header::<SendHeaderV1>(), general.header());
    }
}

fn decode(stream: &[u8], chunk_len: usize) -> (Vec<Frame>, Option<DecodeError>) {
    let mut decoder = Decoder::new();
    let mut buffer = BytesMut::new();
    let mut frames = Vec::new();
    for chunk in stream.chunks(chunk_len) {
        buffer.extend_from_slice(chunk);
        loop {
            match decoder.decode(&mut buffer) {
                Ok(Some(frame)) => frames.push(frame),
                Ok(None) => break,
                Err(error) => return (frames, Some(error)),
            }
        }
    }
    (frames, None)
}

fn check_frame(frame: &Frame) {
    let opaque = !frame.opaque();
    assert_same(&frame.with_opaque(opaque).unwrap(), frame, opaque);

    // A JSON header may give an unknown language by number, but the encoder writes only names there.
    if frame.encoding() == Encoding::Json && frame.language().name().is_none() {
        return;
    }
    assert_same(&frame.envelope::<()>().to_frame(&(), frame.body()).unwrap(), frame, frame.opaque());

    assert!(acl::verify(frame, "secret").is_err());
    if let Ok(signed) = Credentials::new("alice", "secret").sign(frame) {
        assert_eq!(acl::verify(&Frame::parse(signed.as_bytes().clone()).unwrap(), "secret"), Ok(()));
    }

    if let Ok(header) = frame.header::<SendHeaderV1>() {
        assert_eq!(frame.field("topic").as_ref(), Some(&header.topic));
        assert_eq!(frame.field("bname"), header.rpc.broker_name);
    }
    if let Ok(header) = frame.header::<SendHeader>() {
        assert_eq!(frame.field("b").as_ref(), Some(&header.topic));
        let copy = frame.envelope::<SendHeader>().to_frame(&header, frame.body()).unwrap();
        assert_eq!(copy.header(), Ok(header));
        assert!(copy.fields().keys().eq(frame.fields().keys()));
    }
}

/// Compares the copy both as it is and as a peer would decode it.
fn assert_same(copy: &Frame, original: &Frame, opaque: i32) {
    let envelope = |f: &Frame| (f.encoding(), f.code(), f.language(), f.version(), f.flags());
    for copy in [copy, &Frame::parse(copy.as_bytes().clone()).unwrap()] {
        assert_eq!((envelope(copy), copy.opaque()), (envelope(original), opaque));
        assert_eq!(copy.remark(), original.remark());
        assert_eq!(copy.fields(), original.fields());
        assert_eq!(copy.body(), original.body());
    }
}
