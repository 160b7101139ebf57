//! Inputs, and frames that are made without the crate's encoder.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rocketmq_wire::frame::{Encoding, Frame};

pub type Fields = BTreeMap<String, String>;

/// The same cases on every run, and no files left behind.
pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(9876), failure_persistence: None, ..ProptestConfig::default() }
}

/// Text that is rich in what JSON escapes, and long enough to cross word boundaries.
pub fn text() -> impl Strategy<Value = String> {
    let awkward =
        prop::sample::select(Vec::from_iter("\"\\/\0\u{1}\u{2}\n\u{1f}\u{7f}é\u{2028}机🚀{:,".chars()));
    let letter = prop_oneof![3 => prop::char::range('a', 'z'), 1 => awkward];
    prop::collection::vec(letter, 0..20).prop_map(String::from_iter)
}

pub fn encoding() -> impl Strategy<Value = Encoding> {
    prop_oneof![Just(Encoding::Json), Just(Encoding::Binary)]
}

pub fn framed(encoding: u8, header: &[u8], body: &[u8]) -> Vec<u8> {
    let length = (4 + header.len() + body.len()) as u32;
    let word = u32::from(encoding) << 24 | header.len() as u32;
    [&length.to_be_bytes(), &word.to_be_bytes(), header, body].concat()
}

#[track_caller]
pub fn json_frame(header: &str) -> Frame {
    Frame::parse(framed(0, header.as_bytes(), b"body")).unwrap()
}

/// A binary header with the code 310, the version 479, the opaque 7 and no remark.
pub fn binary_header(language: u8, fields: &[(&str, &[u8])]) -> Vec<u8> {
    let block = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let field = |&(key, value): &(&str, &[u8])| [&block(key.as_bytes())[2..], &block(value)].concat();
    let fixed = [1, 54, language, 1, 223, 0, 0, 0, 7, 0, 0, 0, 0];
    [&fixed[..], &block(b""), &block(&fields.iter().flat_map(field).collect::<Vec<_>>())].concat()
}

pub fn fields_of(frame: &Frame) -> Fields {
    frame.fields().into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

#[track_caller]
pub fn assert_fails_with(result: Result<impl Debug, impl Display>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
