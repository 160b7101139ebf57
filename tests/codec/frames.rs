//! Streams of frames, in both encodings.

use bytes::BytesMut;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use rocketmq_wire::code::{Language, RequestCode, Version};
use rocketmq_wire::frame::{Decoder, Encoding, Envelope, Flags, Format, Frame, MAX_FRAME_LEN};

use crate::support::*;

fn request(encoding: Encoding) -> Envelope<'static> {
    Envelope::request(RequestCode(105), Format::default().encoding(encoding))
}

#[derive(Debug, PartialEq)]
struct Parts {
    encoding: Encoding,
    /// Code, version, opaque and flags.
    numbers: [i32; 4],
    remark: String,
    fields: Fields,
    body: Vec<u8>,
}

prop_compose! {
    fn parts()(
        encoding in encoding(),
        (code, version, opaque, flags) in any::<(i16, i16, i32, i32)>(),
        remark in text(),
        fields in btree_map(text(), text(), 0..24),
        body in vec(any::<u8>(), 0..40),
    ) -> Parts {
        Parts { encoding, numbers: [code.into(), version.into(), opaque, flags], remark, fields, body }
    }
}

impl Parts {
    fn of(frame: &Frame) -> Self {
        Self {
            encoding: frame.encoding(),
            numbers: [frame.code(), frame.version().0, frame.opaque(), frame.flags().0],
            remark: frame.remark().unwrap_or_default().into(),
            fields: fields_of(frame),
            body: frame.body().into(),
        }
    }

    fn envelope(&self) -> Envelope<'_> {
        let [code, version, opaque, flags] = self.numbers;
        let format = Format::default().encoding(self.encoding).version(Version(version));
        let mut envelope = Envelope::request(RequestCode(code), format).remark(&self.remark);
        (envelope.opaque, envelope.flags) = (opaque, Flags(flags));
        self.fields.iter().fold(envelope, |envelope, (key, value)| envelope.field(key, value))
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_stream_may_be_cut_anywhere(sent in vec(parts(), 1..4), cuts in vec(1..200_usize, 1..8)) {
        let mut stream = BytesMut::new();
        for parts in &sent {
            parts.envelope().encode(&(), &parts.body, &mut stream)?;
        }
        let (mut decoder, mut buffer, mut received) = (Decoder::new(), BytesMut::new(), Vec::new());
        let mut cuts = cuts.into_iter().cycle();
        while !stream.is_empty() {
            buffer.extend_from_slice(&stream.split_to(cuts.next().unwrap().min(stream.len())));
            while let Some(frame) = decoder.decode(&mut buffer)? {
                received.push(Parts::of(&frame));
            }
        }
        prop_assert_eq!(received, sent);
        prop_assert!(buffer.is_empty());
    }

    #[test]
    fn head_and_body_make_the_frame(parts in parts()) {
        let mut out = BytesMut::new();
        parts.envelope().encode_head(&(), parts.body.len(), &mut out)?;
        out.extend_from_slice(&parts.body);
        prop_assert_eq!(Frame::parse(out)?, parts.envelope().to_frame(&(), &parts.body)?);
    }

    #[test]
    fn a_frame_can_be_written_again_from_its_envelope(parts in parts()) {
        let frame = parts.envelope().to_frame(&(), &parts.body)?;
        prop_assert_eq!(Parts::of(&frame.envelope::<()>().to_frame(&(), frame.body())?), parts);
    }
}

#[test]
fn decoding_leaves_the_body_where_it_is() {
    for bytes in [framed(0, b"{}", b"body"), framed(1, &binary_header(0, &[]), b"body")] {
        let mut buffer = BytesMut::from(&bytes[..]);
        let place = buffer[bytes.len() - 4..].as_ptr_range();
        let frame = Decoder::new().decode(&mut buffer).unwrap().unwrap();
        assert_eq!(frame.body().as_ptr_range(), place);
        assert_eq!(frame.body_bytes().as_ptr_range(), place);
    }
}

#[test]
fn a_declared_length_reserves_nothing() {
    let mut buffer = BytesMut::from(&(MAX_FRAME_LEN as u32 - 4).to_be_bytes()[..]);
    assert_eq!(Decoder::new().decode(&mut buffer), Ok(None));
    assert_eq!(buffer.capacity(), 4);
}

#[test]
fn a_decoder_names_the_fault_and_stays_failed() {
    for (bytes, words) in [
        (b"HTTP/1.1 400".to_vec(), &["over the limit", "protocol"][..]),
        (vec![255; 4], &["length -1"]),
        (vec![0, 0, 0, 3, 0, 0, 0], &["length 3"]),
        (framed(2, b"{}", b""), &["encoding 2"]),
        (vec![0, 0, 0, 5, 0, 0, 0, 9, b'{'], &["header of 9 bytes"]),
        (framed(0, br#"{"code":2147483648}"#, b""), &["integer", "byte 8"]),
        (framed(1, &binary_header(0, &[("a", b"1")])[..28], b"1"), &["fields", "byte 21"]),
    ] {
        let mut decoder = Decoder::new();
        let failure = decoder.decode(&mut BytesMut::from(&bytes[..]));
        assert_eq!(decoder.decode(&mut BytesMut::from(&framed(0, b"{}", b"")[..])), failure);
        assert_eq!(decoder.decode(&mut BytesMut::new()), failure);
        assert_fails_with(failure, words);
    }
}

#[test]
fn parsing_takes_exactly_one_frame() {
    let one = framed(0, b"{}", b"body");
    for bytes in [vec![], one[..one.len() - 1].to_vec(), one.repeat(2)] {
        assert_fails_with(Frame::parse(bytes), &["exactly one frame"]);
    }
}

#[test]
fn limits_count_the_length_bytes() {
    // A binary frame without fields has 8 + 21 bytes.
    let envelope = |limit| {
        Envelope::request(RequestCode(1), Format::default().encoding(Encoding::Binary).max_frame_len(limit))
    };
    let frame = envelope(29).to_frame(&(), b"").unwrap();
    assert_fails_with(envelope(28).to_frame(&(), b""), &["29 bytes", "limit of 28"]);

    let decode = |limit| Decoder::with_max_frame_len(limit).decode(&mut frame.as_bytes()[..].into());
    assert_eq!(decode(29), Ok(Some(frame.clone())));
    assert_fails_with(decode(28), &["29 bytes", "limit of 28"]);
}

#[test]
fn what_does_not_fit_is_refused_and_leaves_the_buffer_alone() {
    let binary = Format::default().encoding(Encoding::Binary);
    let with = |format| Envelope::request(RequestCode(105), format);
    for (envelope, body_len, word) in [
        (Envelope::request(RequestCode(200_050), binary.clone()), 0, "code"),
        (with(binary.clone().version(Version(32_768))), 0, "version"),
        (with(binary.language(Language::from_name("ZIG"))), 0, "language"),
        (with(Format::default().language(Language::from_code(99))), 0, "language"),
        (request(Encoding::Binary).field("k".repeat(32_768), "v"), 0, "key"),
        (request(Encoding::Json), MAX_FRAME_LEN, "limit"),
        (request(Encoding::Json), usize::MAX, "limit"),
    ] {
        let mut out = BytesMut::from("earlier");
        assert_fails_with(envelope.encode_head(&(), body_len, &mut out), &[word]);
        assert_eq!(out, "earlier");
    }
}

#[test]
fn the_caller_chooses_language_and_version_for_an_early_peer() {
    let format = Format::default().language(Language::OTHER).version(Version(37));
    let write = |format| Envelope::request(RequestCode(105), format).to_frame(&(), b"").unwrap();
    let json: serde_json::Value = serde_json::from_slice(&write(format.clone()).as_bytes()[8..]).unwrap();
    assert_eq!((&json["language"], &json["version"]), (&"OTHER".into(), &37.into()));
    assert_eq!(write(format.encoding(Encoding::Binary)).as_bytes()[10..13], [7, 0, 37]);
}

#[test]
fn fields_beyond_64_kib_are_found() {
    let long = "x".repeat(70_000);
    for encoding in [Encoding::Json, Encoding::Binary] {
        for envelope in [request(encoding).field("a", &long), request(encoding).remark(&long)] {
            let frame = envelope.field("b", "old").field("c", &long).field("b", "new").to_frame(&(), b"");
            let frame = Frame::parse(frame.unwrap().as_bytes().clone()).unwrap();
            assert_eq!(frame.field("b").as_deref(), Some("new"));
            assert!(frame.fields()["c"] == long);
        }
    }
}

#[test]
fn debug_output_hides_the_values_of_fields() {
    let envelope = request(Encoding::Json).field("SecurityToken", "hunter2");
    for shown in [format!("{envelope:?}"), format!("{:?}", envelope.to_frame(&(), b"").unwrap())] {
        assert!(shown.contains("SecurityToken") && !shown.contains("hunter2"), "{shown}");
    }
}
