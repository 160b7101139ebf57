//! The readers have shortcuts for Java's order of members. Recorded exchanges must read the same in any other.

use std::borrow::Cow;
use std::fmt::Debug;
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::protocol::{self, Body, Received, Reply, Request, Visitor};
use serde_json::Value;

#[test]
fn recorded_exchanges_read_the_same_when_shuffled() {
    let mut rng = fastrand::Rng::with_seed(9876);
    let (mut heads, mut bodies) = (0, 0);
    for release in ["4.9.7", "5.5.0"] {
        let path = format!("{}/spec/vectors/exchanges-{release}.jsonl.gz", env!("CARGO_MANIFEST_DIR"));
        for line in BufReader::new(GzDecoder::new(File::open(path).unwrap())).lines() {
            let vector: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let frames = ["request", "response"].iter().filter_map(|part| vector["in"][part].as_str());
            let frames = Vec::from_iter(frames.map(|text| Frame::parse(hex::decode(text).unwrap()).unwrap()));
            let code = RequestCode(frames[0].code());
            for frame in &frames {
                let Some(expected) = protocol::visit(code, Typed(frame)).flatten() else { continue };
                // A reference must follow what it names, and some JSON is passed on as text.
                let text = String::from_utf8_lossy(frame.body());
                let is_parsed = text.starts_with('{') && !text.contains("$ref") && !expected.is_raw;
                for _ in 0..3 {
                    let other = shuffled(frame, is_parsed, &mut rng);
                    let read = protocol::visit(code, Typed(&other)).flatten();
                    assert!(read.as_ref() == Some(&expected), "{}", vector["name"]);
                    heads += usize::from(frame.fields().len() > 1);
                    bodies += usize::from(other.body() != frame.body());
                }
            }
        }
    }
    assert!(heads > 1000 && bodies > 500, "only {heads} headers and {bodies} bodies were shuffled");
}

/// A frame's typed parts, written out so that those of any request can be compared.
#[derive(PartialEq)]
struct Parts {
    header: String,
    body: Vec<u8>,
    /// Whether the body's type keeps bytes as they came.
    is_raw: bool,
}

impl Parts {
    fn new(header: impl Debug, body: impl Body) -> Self {
        let body = body.to_bytes().unwrap();
        let is_raw = matches!(body, Cow::Borrowed(_));
        // A table of topics is written in the order in which it was read.
        let body =
            if is_raw { body.into() } else { reorder(&mut body.iter().copied(), None, &mut <[_]>::sort) };
        Self { header: format!("{header:?}"), is_raw, body }
    }
}

struct Typed<'a>(&'a Frame);

impl Visitor for Typed<'_> {
    type Output = Option<Parts>;

    fn visit<R: Request>(self) -> Option<Parts> {
        if let Ok(request) = Received::<R>::read(self.0) {
            return Some(Parts::new(&request.header, request.body().ok()?));
        }
        let reply = Reply::<R>::read(self.0).ok()?;
        Some(Parts::new(&reply.header, reply.body().ok()?))
    }
}

fn shuffled(frame: &Frame, shuffle_body: bool, rng: &mut fastrand::Rng) -> Frame {
    let mut envelope = frame.envelope::<()>();
    rng.shuffle(&mut envelope.extra);
    let body = if shuffle_body {
        reorder(&mut frame.body().iter().copied(), None, &mut |members| rng.shuffle(members))
    } else {
        frame.body().into()
    };
    Frame::parse(envelope.to_frame(&(), &body).unwrap().as_bytes().clone()).unwrap()
}

/// Copies the dialect's text up to the bracket `end`, with the members of each object arranged anew.
fn reorder(
    text: &mut impl Iterator<Item = u8>,
    end: Option<u8>,
    arrange: &mut impl FnMut(&mut [Vec<u8>]),
) -> Vec<u8> {
    let (mut items, mut item, mut quoted) = (Vec::new(), Vec::new(), false);
    while let Some(byte) = text.next().filter(|&byte| quoted || Some(byte) != end) {
        if byte == b',' && !quoted {
            items.push(std::mem::take(&mut item));
            continue;
        }
        item.push(byte);
        match byte {
            b'"' => quoted = !quoted,
            b'\\' => item.extend(text.next()),
            b'{' if !quoted => item.extend(reorder(text, Some(b'}'), arrange)),
            b'[' if !quoted => item.extend(reorder(text, Some(b']'), arrange)),
            _ => {}
        }
    }
    items.push(item);
    if end == Some(b'}') {
        arrange(&mut items);
    }
    items.join(&b',').into_iter().chain(end).collect()
}
