//! What a frame says, as a JSON object: typed by its request where that is known.

use std::any::TypeId;

use rocketmq_wire::bytes::Bytes;
use rocketmq_wire::compress::{CompressError, Compression};
use rocketmq_wire::frame::{FieldWriter, Frame, Header, HeaderError};
use rocketmq_wire::json as dialect;
use rocketmq_wire::message::{Batch, Properties, RecordError, Records, StoredMessage, SysFlags};
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use rocketmq_wire::protocol::replication::TimerCheckpoint;
use rocketmq_wire::protocol::{self, Body, ConfigText, ReadError, Request, Secret, Visitor};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::conversation::Seen;
use super::dledger;
use super::safe::MASK;
use super::weight::{self, MAX_WEIGHT, Weight};
use crate::drivers::Result;

/// Four times the largest message that brokers take by default.
const MAX_INFLATED_LEN: usize = 16 << 20;
/// How much of a message's body is shown, and of all those in a frame, which may inflate to far more than it has.
const MAX_BODY_LEN: usize = 64 << 10;
const MAX_BODIES_LEN: usize = 4 << 20;
/// A header, or a body of settings, can hold a pair in every four bytes, and each pair takes some 200.
const MAX_PAIRS_LEN: usize = 256 << 10;
/// What a compressed registration may inflate to. Its topics take twenty times as much once they are read.
const MAX_REGISTRATION_LEN: usize = 2 << 20;
const TOO_LARGE: &str = "the body is too large to show";
/// The first byte of a zlib stream, and of no JSON.
const ZLIB_START: u8 = 0x78;

pub type Object = Map<String, Value>;

/// Members that do not apply are left out.
pub fn describe(&Seen { ref frame, ends, time, request, latency }: &Seen) -> Object {
    let untyped = || Typed { fields: Ok(Fields::of(frame)), body: None, is_failure: frame.code() != 0 };
    let typed =
        |code| protocol::visit(code, Typing(frame)).or_else(|| protocol::dledger::visit(code, Typing(frame)));
    let Typed { fields, body, is_failure } = request.and_then(typed).unwrap_or_else(untyped);
    let dledger_name = request.and_then(dledger::name);
    let request_name = dledger_name.as_deref().or_else(|| request?.name());
    let result = dledger::result(frame, request);
    let is_failure = result.map_or(is_failure, |result| result != protocol::dledger::Code::SUCCESS);
    let name = match frame.response_code() {
        Some(code) => result.map_or(code.name(), |result| result.name()),
        None => request_name,
    };
    let mut errors = Vec::new();
    if !is_header_shown(frame) {
        errors.push("the header is too large to show".to_owned());
    }
    let Fields { typed, others, .. } = fields.unwrap_or_else(|error| {
        errors.push(error.to_string());
        Fields::of(frame)
    });
    let content =
        if frame.body().is_empty() { Ok(("body", Value::Null)) } else { content(frame, body, &typed) };
    let (kind, mut content) = content.unwrap_or_else(|error| {
        errors.push(error.to_string());
        ("body", Value::Null)
    });
    if dledger_name.is_some() {
        // Each may inflate to far more than it has.
        let shown_len = MAX_BODY_LEN.min(MAX_BODIES_LEN / (1 + frame.body().len() / 128));
        dledger::open_entries(&mut content, |message| stored(message, shown_len));
    }
    let mut description = object(json!({
        "code": frame.code(),
        "name": name,
        "response": frame.flags().is_response(),
        "oneway": frame.flags().is_oneway(),
        "failed": frame.flags().is_response().then_some(is_failure),
        "opaque": frame.opaque(),
        "request_code": request.map(|code| code.0),
        "request": request_name,
        "time": time.map(|time| time.as_micros() as f64 / 1e6),
        "latency_ms": latency.map(|latency| latency.as_micros() as f64 / 1e3),
        "from": ends.map(|[from, _]| from),
        "to": ends.map(|[_, to]| to),
        "encoding": format!("{:?}", frame.encoding()).to_lowercase(),
        "language": frame.language().to_string(),
        "version": frame.version().0,
        "remark": if is_header_shown(frame) { frame.remark() } else { None },
        "body_len": frame.body().len(),
        "error": (!errors.is_empty()).then(|| errors.join("; ")),
    }));
    // `json!` would copy these, and they can be large.
    description.insert("fields".into(), typed.into());
    description.insert("other_fields".into(), others.into());
    if !content.is_null() {
        description.insert(kind.into(), content);
    }
    description
}

fn is_header_shown(frame: &Frame) -> bool {
    frame.as_bytes().len() - frame.body().len() <= MAX_PAIRS_LEN
}

fn object(value: Value) -> Object {
    let Value::Object(mut members) = value else { unreachable!("only objects are given") };
    members.retain(|_, value| !value.is_null());
    members
}

struct Typed {
    fields: std::result::Result<Fields, HeaderError>,
    /// The type of the body. Naming it, and not reading it, spares compiling every body's reader.
    body: Option<TypeId>,
    is_failure: bool,
}

struct Typing<'a>(&'a Frame);

impl Visitor for Typing<'_> {
    type Output = Typed;

    fn visit<R: Request>(self) -> Typed {
        let (fields, body) = match self.0.response_code() {
            None => (Fields::typed::<R::Header<'_>>(self.0), TypeId::of::<R::Body>()),
            Some(code) if R::accepts(code) => {
                (Fields::typed::<R::ReplyHeader<'_>>(self.0), TypeId::of::<R::ReplyBody>())
            }
            Some(_) => return Typed { fields: Ok(Fields::of(self.0)), body: None, is_failure: true },
        };
        Typed { fields, body: Some(body), is_failure: false }
    }
}

/// A frame's fields. Writing a header to this moves its fields from `others` to `typed`, under their Rust names.
#[derive(Default)]
struct Fields {
    typed: Object,
    others: Object,
    names: Vec<(&'static str, &'static str)>,
}

impl Fields {
    fn of(frame: &Frame) -> Self {
        if !is_header_shown(frame) {
            return Self::default();
        }
        let others = frame.fields().into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self { typed: Object::new(), others, names: Vec::new() }
    }

    fn typed<'a, H: Header<'a>>(frame: &'a Frame) -> std::result::Result<Self, HeaderError> {
        if !is_header_shown(frame) {
            return Ok(Self::default());
        }
        let mut fields = Self { names: H::keys().zip(H::names()).collect(), ..Self::of(frame) };
        frame.header::<H>()?.write(&mut fields);
        Ok(fields)
    }

    fn put(&mut self, key: &str, value: Value) {
        let name = self.names.iter().find(|(known, _)| *known == key).map_or(key, |(_, name)| name);
        // A header also writes the defaults of fields that were not sent.
        if !self.typed.contains_key(name) && self.others.remove(key).is_some() {
            let properties = value
                .as_str()
                .filter(|_| name == "properties")
                .map(|text| json!(Properties::from_wire(text).to_map()));
            self.typed.insert(name.into(), properties.unwrap_or(value));
        }
    }
}

impl FieldWriter for Fields {
    fn text(&mut self, key: &str, value: &str) {
        self.put(key, value.into());
    }

    fn integer(&mut self, key: &str, value: i64) {
        self.put(key, value.into());
    }

    fn boolean(&mut self, key: &str, value: bool) {
        self.put(key, value.into());
    }
}

/// The member `messages` or `body`. What cannot be decoded is not shown, since secrets in it could not be masked.
fn content(frame: &Frame, body: Option<TypeId>, fields: &Object) -> Result<(&'static str, Value)> {
    let is = |other| body == Some(other);
    let bytes = frame.body();
    let sys_flags = fields.get("sys_flags").and_then(Value::as_i64).map(|bits| SysFlags(bits as i32));
    let sent = sys_flags.filter(|_| is(TypeId::of::<Bytes>()) || is(TypeId::of::<Batch>()));
    if let Some(sys_flags) = sent {
        let mut message = StoredMessage::new("");
        message.sys_flags = sys_flags;
        message.body = bytes.into();
        let is_batch = is(TypeId::of::<Batch>()) || fields.get("batch") == Some(&Value::Bool(true));
        let plain = message.plain_body_within(MAX_INFLATED_LEN)?;
        return Ok((
            "messages",
            if is_batch {
                batch(plain.into_owned().into())
            } else {
                json!([message_body(&plain, MAX_BODY_LEN)])
            },
        ));
    }
    // The request of a reply may have gone before the capture began.
    let has_records = || StoredMessage::read_all(bytes).next().is_some_and(|first| first.is_ok());
    if is(TypeId::of::<Records>()) || body.is_none() && has_records() {
        let shown_len = MAX_BODY_LEN.min(MAX_BODIES_LEN / StoredMessage::read_all(bytes).count());
        let messages = StoredMessage::read_all(bytes).flat_map(|record| messages_of(record, shown_len));
        return Ok(("messages", list_within_limit(messages)));
    }
    let value = if is(TypeId::of::<Secret>()) {
        MASK.into()
    } else if is(TypeId::of::<ConfigText>()) {
        check_size(bytes.len(), MAX_PAIRS_LEN)?;
        ConfigText::read(frame)?.iter().collect()
    } else if is(TypeId::of::<TimerCheckpoint>()) {
        format!("{:?}", TimerCheckpoint::read(frame)?).into()
    } else if is(TypeId::of::<RegisterBrokerBody>()) {
        registration(frame)?
    } else if is(TypeId::of::<rocketmq_wire::Text>()) {
        // A bad byte is replaced with three.
        check_size(weight::of_text(3 * bytes.len()), MAX_WEIGHT)?;
        String::from_utf8_lossy(bytes).into()
    } else {
        let is_json = body.is_some() && !is(TypeId::of::<Bytes>()) && !is(TypeId::of::<()>());
        match json_within_limit(bytes) {
            Err(error) if !is_json && error.is::<ReadError>() => Value::Null,
            value => value?,
        }
    };
    Ok(("body", value))
}

fn check_size(size: usize, limit: usize) -> Result {
    if size <= limit { Ok(()) } else { Err(TOO_LARGE.into()) }
}

fn check_weight(json: &[u8]) -> Result {
    // Weighing builds nothing, so the dialect's own limit on memory has no part in it.
    let Weight(weight) = dialect::from_slice_within(json, usize::MAX).map_err(ReadError::from)?;
    check_size(weight, MAX_WEIGHT)
}

fn json_within_limit(json: &[u8]) -> Result<Value> {
    check_weight(json)?;
    Ok(dialect::from_slice_within(json, usize::MAX).map_err(ReadError::from)?)
}

/// Either form of a registration, shown as the plain one.
fn registration(frame: &Frame) -> Result<Value> {
    let body = frame.body();
    if !body.starts_with(&[ZLIB_START]) {
        check_weight(body)?;
    } else if let Err(CompressError::TooLarge { .. }) =
        Compression::Zlib.decompress(body, MAX_REGISTRATION_LEN)
    {
        return Err(TOO_LARGE.into());
    }
    let plain = RegisterBrokerBody::read(frame)?.to_bytes()?.into_owned();
    json_within_limit(&plain)
}

fn batch(bytes: Bytes) -> Value {
    let batch = Batch::from(bytes);
    let items = batch.iter().map(|item| {
        or_error(item.map(|it| {
            with(
                message_body(&it.body, MAX_BODY_LEN),
                json!({"flag": it.flag, "properties": it.properties.to_map()}),
            )
        }))
    });
    list_within_limit(items)
}

/// Lists messages until they weigh too much.
fn list_within_limit(messages: impl Iterator<Item = Value>) -> Value {
    let mut list = Vec::new();
    let mut weight = 0;
    for message in messages {
        weight += Weight::deserialize(&message).map_or(0, |Weight(weight)| weight);
        if weight > MAX_WEIGHT {
            list.push(json!({"error": format!("too many to show: only the first {} are", list.len())}));
            break;
        }
        list.push(message);
    }
    list.into()
}

/// A record is one message, unless the broker has stored a batch whole.
fn messages_of(
    record: std::result::Result<StoredMessage, RecordError>,
    shown_len: usize,
) -> impl Iterator<Item = Value> {
    let error = record.as_ref().err().map(|error| json!({"error": error.to_string()}));
    let messages = record.into_iter().flat_map(|record| record.into_messages_within(MAX_INFLATED_LEN));
    messages.map(move |message| or_error(message.map(|it| stored(&it, shown_len)))).chain(error)
}

fn stored(message: &StoredMessage, shown_len: usize) -> Value {
    let place = json!({
        "topic": message.topic,
        "queue_id": message.queue_id,
        "queue_offset": message.queue_offset,
        "offset_id": message.offset_id().to_string(),
        "stored_at": message.stored_at.0,
        "reconsume_times": message.reconsume_times,
        "properties": message.properties.to_map(),
    });
    with(
        or_error(message.plain_body_within(MAX_INFLATED_LEN).map(|body| message_body(&body, shown_len))),
        place,
    )
}

fn message_body(body: &[u8], shown_len: usize) -> Value {
    match str::from_utf8(body) {
        Ok(text) => {
            let end = (0..=shown_len.min(text.len())).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
            json!({"body_len": body.len(), "body": &text[..end]})
        }
        Err(_) => {
            json!({"body_len": body.len(), "body_hex": ::hex::encode(&body[..shown_len.min(body.len())])})
        }
    }
}

fn or_error(result: std::result::Result<Value, impl ToString>) -> Value {
    result.unwrap_or_else(|error| json!({"error": error.to_string()}))
}

fn with(first: Value, second: Value) -> Value {
    object(first).into_iter().chain(object(second)).collect()
}
