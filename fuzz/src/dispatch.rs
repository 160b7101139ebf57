//! Any bytes as a request and its reply, typed by the request's code. A name server gets the request too.
//!
//! The input is `i32 code | request | 0xFF | reply`. Each of the two is lines of `key=value`, 0xFE, and a body.
//! No lengths have to be right, so most mutations reach the typed readers.

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Encoding, Envelope, Format, Frame, Header};
use rocketmq_wire::machine::{ConnId, Machine, Step, Time};
use rocketmq_wire::namesrv::registry::{Action, Config, Registry};
use rocketmq_wire::protocol::{self, AnyReply, AnyRequest, Body, Received, Reply, Request, Visitor};

/// Inline, so that only its own target compiles every header and body.
#[inline]
pub fn check(data: &[u8]) {
    let Some((code, rest)) = data.split_first_chunk() else { return };
    let code = RequestCode(i32::from_be_bytes(*code));
    let (request, reply) = split(rest, 0xFF);
    for encoding in [Encoding::Json, Encoding::Binary] {
        let envelope = Envelope::request(code, Format::default().encoding(encoding));
        let Some(request) = &frame(envelope, request) else { return };
        let Some(reply) = &frame(Envelope::reply(request, ResponseCode::SUCCESS), reply) else { return };
        let typed = protocol::visit(code, Exchange { request, reply }).unwrap_or_default();
        assert_eq!((AnyRequest::read(request).is_ok(), AnyReply::read(code, reply).is_ok()), typed);
        serve(request);
    }
}

/// A request gets exactly one reply, also when it comes again and meets what it has changed.
fn serve(request: &Frame) {
    let now = Time::ZERO;
    let conn = ConnId::from_u64(1);
    let mut registry = Registry::new(Config::default(), Default::default(), now).unwrap();
    for _ in 0..2 {
        registry.handle_request(now, conn, request);
        let mut replies = 0;
        loop {
            match registry.poll() {
                Step::Do(Action::Reply { .. }) => replies += 1,
                Step::Do(Action::Save(_)) => registry.handle_saved(now, Ok(())),
                Step::Idle { .. } => break assert_eq!(replies, 1),
                _ => {}
            }
        }
    }
    registry.handle_closed(now, conn);
    assert!(registry.cluster_info().brokers.is_empty());
}

fn split(bytes: &[u8], mark: u8) -> (&[u8], &[u8]) {
    bytes.iter().position(|&byte| byte == mark).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

fn frame<'a>(mut envelope: Envelope<'a>, data: &'a [u8]) -> Option<Frame> {
    let (fields, body) = split(data, 0xFE);
    for (key, value) in str::from_utf8(fields).ok()?.lines().filter_map(|line| line.split_once('=')) {
        envelope = envelope.field(key, value);
    }
    envelope.to_frame(&(), body).ok()
}

struct Exchange<'a> {
    request: &'a Frame,
    reply: &'a Frame,
}

impl Visitor for Exchange<'_> {
    /// Whether each of the two has its header.
    type Output = (bool, bool);

    fn visit<R: Request>(self) -> (bool, bool) {
        let request = |frame: &Frame| {
            Received::<R>::read(frame).ok().map(|it| rewrite(frame, &it.header, it.body().ok()))
        };
        let reply =
            |frame: &Frame| Reply::<R>::read(frame).ok().map(|it| rewrite(frame, &it.header, it.body().ok()));
        (settles(self.request, &request), settles(self.reply, &reply))
    }
}

/// The frame as its typed parts write it, and whether its body has parsed. One that has not is kept as it is.
fn rewrite<'a, H: Header<'a>>(frame: &'a Frame, header: &H, body: Option<impl Body>) -> (Frame, bool) {
    let bytes = body.as_ref().map_or(frame.body().into(), |body| body.to_bytes().unwrap());
    (frame.envelope::<H>().to_frame(header, &bytes).unwrap(), body.is_some())
}

/// What the typed forms have written, they must read, and write the same again.
fn settles(frame: &Frame, rewrite: &dyn Fn(&Frame) -> Option<(Frame, bool)>) -> bool {
    let Some((first, parsed)) = rewrite(frame) else { return false };
    let again = |frame: &Frame| {
        let (copy, parsed_again) = rewrite(&Frame::parse(frame.as_bytes().clone()).unwrap()).unwrap();
        assert_eq!((copy.fields(), parsed_again), (frame.fields(), parsed));
        copy
    };
    // An empty name of an enum is left out, and the member then reads as its default.
    let second = again(&first);
    assert_eq!(again(&second).body_bytes(), second.body_bytes());
    true
}
