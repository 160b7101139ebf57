use std::any::Any;

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format, Frame, Header};
use rocketmq_wire::json::{from_slice, to_vec};
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use rocketmq_wire::protocol::{self, Body, ReadError, Received, Reply, Request, Visitor, dledger};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::classes::{self, BodyVisitor, HeaderVisitor};
use super::frames::with_fields;
use super::{Result, bytes, get};

pub fn header(input: &Value) -> Result {
    let frame = with_fields(input, RequestCode(0), Format::default())?.to_frame(&(), b"")?;
    let written = classes::header(get(input, "class")?, Rewrite(&frame)).ok_or("unknown class")??;
    Ok(json!({ "fields": written.fields() }))
}

pub fn body(input: &Value) -> Result {
    let data = match get::<Option<&str>>(input, "text")? {
        Some(text) => text.into(),
        None => bytes(input, "data")?,
    };
    let written = classes::body(get(input, "class")?, Rewrite(&data[..])).ok_or("unknown class")??;
    Ok(json!({ "text": String::from_utf8(written)? }))
}

pub fn exchange(input: &Value) -> Result {
    let frame = |member| -> Result<Frame> { Ok(Frame::parse(bytes(input, member)?)?) };
    let request = frame("request")?;
    let reply = (!input["response"].is_null()).then(|| frame("response")).transpose()?;
    let code = RequestCode(request.code());
    let exchange = || Rewrite((&request, reply.as_ref()));
    let rewritten = protocol::visit(code, exchange()).or_else(|| dledger::visit(code, exchange()));
    let (request, reply) = rewritten.ok_or("unknown code")??;
    let hex = |frame: Frame| hex::encode(frame.as_bytes());
    Ok(json!({ "request": hex(request), "response": reply.map(hex) }))
}

/// Reads its content as the visited type, and writes that.
struct Rewrite<T>(T);

impl<'a> HeaderVisitor<'a> for Rewrite<&'a Frame> {
    type Output = Result<Frame>;

    fn visit<H: Header<'a>>(self) -> Self::Output {
        Ok(Envelope::request(RequestCode(0), Format::default()).to_frame(&self.0.header::<H>()?, b"")?)
    }
}

impl BodyVisitor for Rewrite<&[u8]> {
    type Output = Result<Vec<u8>>;

    fn visit<B: Serialize + DeserializeOwned>(self) -> Self::Output {
        Ok(to_vec(&from_slice::<B>(self.0)?)?)
    }
}

impl Visitor for Rewrite<(&Frame, Option<&Frame>)> {
    type Output = Result<(Frame, Option<Frame>)>;

    fn visit<R: Request>(self) -> Self::Output {
        let (request, reply) = self.0;
        Ok((rewrite_request::<R>(request)?, reply.map(rewrite_reply::<R>).transpose()?))
    }
}

fn rewrite_request<R: Request>(frame: &Frame) -> Result<Frame> {
    let request = Received::<R>::read(frame)?;
    let body = request.body()?;
    let written = match (&body as &dyn Any).downcast_ref::<RegisterBrokerBody>() {
        Some(body) if frame.body().starts_with(&[ZLIB]) => body.to_compressed(frame.version())?.into(),
        _ => body.to_bytes()?,
    };
    Ok(request.envelope().to_frame(&request.header, &written)?)
}

/// The first byte of a zlib stream.
const ZLIB: u8 = 0x78;

fn rewrite_reply<R: Request>(frame: &Frame) -> Result<Frame> {
    Ok(match Reply::<R>::read(frame) {
        Ok(reply) => reply.envelope().to_frame(&reply.header, &reply.body()?.to_bytes()?)?,
        Err(ReadError::Failed { .. }) => frame.envelope::<()>().to_frame(&(), b"")?,
        Err(error) => return Err(error.into()),
    })
}
