//! What the crate understands of the recorded exchanges.
//!
//! `exchange.roundtrip` compares output with input, so it would pass a codec that only copied. These tests look at
//! the typed values in between.

use std::any::Any;
use std::collections::BTreeSet;

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format, Frame, Header};
use rocketmq_wire::message::{Batch, Records, StoredMessage};
use rocketmq_wire::protocol::{self, Body, ReadError, Received, Reply, Request, Visitor};
use serde_json::{Value, json};
use support::judge;
use support::judge::verdict::bytes;

/// The recorded fields that are in none of Java's header classes for their frame, by the schema.
const LOOSE_FIELDS: [&str; 10] = [
    // Hooks add these to any request.
    "AccessKey",
    "Signature",
    "ReqT",
    // A broker adds these to its reply to a send,
    "MSG_REGION",
    "TRACE_ON",
    // and these to its reply to a heartbeat.
    "IS_SUB_CHANGE",
    "IS_SUPPORT_HEART_BEAT_V2",
    // Each belongs to one of the admin tool's requests.
    "_UNIQUE_KEY_QUERY",
    "E_T",
    "READ_AHEAD_MODE",
];

/// The script that made some requests to a controller gave them this, whether or not their class has it.
const SCRIPTED_FIELDS: [&str; 1] = ["clusterName"];

/// A recorded frame, and what is left of it after reading it as its types.
struct Typed {
    /// The name of its vector.
    name: &'static str,
    recorded: Frame,
    /// A frame that has been written from the typed header alone.
    header: Frame,
    body: Box<dyn Any>,
}

impl Typed {
    fn new<'a>(
        name: &'static str,
        recorded: &Frame,
        header: &impl Header<'a>,
        body: impl Body + 'static,
    ) -> Self {
        let header = Envelope::request(RequestCode(0), Format::default()).to_frame(header, b"").unwrap();
        Self { name, recorded: recorded.clone(), header, body: Box::new(body) }
    }
}

struct Exchange {
    name: &'static str,
    request: Frame,
    reply: Option<Frame>,
}

impl Visitor for Exchange {
    type Output = Result<Vec<Typed>, ReadError>;

    fn visit<R: Request>(self) -> Self::Output {
        let request = Received::<R>::read(&self.request)?;
        let mut typed = vec![Typed::new(self.name, &self.request, &request.header, request.body()?)];
        if let Some(frame) = &self.reply {
            typed.push(match Reply::<R>::read(frame) {
                Ok(reply) => Typed::new(self.name, frame, &reply.header, reply.body()?),
                // A failure seldom has a header. A reply message that was stored but not pushed has one.
                Err(ReadError::Failed { .. }) => match frame.header::<R::ReplyHeader<'_>>() {
                    Ok(header) => Typed::new(self.name, frame, &header, ()),
                    Err(_) => Typed::new(self.name, frame, &(), ()),
                },
                Err(error) => return Err(error),
            });
        }
        Ok(typed)
    }
}

/// Both frames of every exchange whose code a release defines.
fn typed_frames() -> Vec<Typed> {
    let mut all = Vec::new();
    for vector in judge::vectors("exchange.") {
        if judge::must_fail(vector).unwrap() {
            continue;
        }
        let name = vector["name"].as_str().unwrap();
        let frame = |side| Frame::parse(bytes(&vector["in"], side).unwrap()).unwrap();
        let request = frame("request");
        let reply = (!vector["in"]["response"].is_null()).then(|| frame("response"));
        let typed = protocol::visit(RequestCode(request.code()), Exchange { name, request, reply });
        all.extend(typed.expect(name).expect(name));
    }
    all
}

#[test]
#[cfg_attr(not(feature = "zlib"), ignore = "needs --all-features")]
fn typed_headers_hold_every_field_but_the_known_loose_ones() {
    let mut seen_loose = BTreeSet::new();
    for Typed { name, recorded, header, .. } in typed_frames() {
        for (key, value) in recorded.fields() {
            if let Some(loose) = LOOSE_FIELDS.into_iter().find(|loose| *loose == key) {
                seen_loose.insert(loose);
            } else if !(name.contains("/controller/")
                && SCRIPTED_FIELDS.contains(&&*key)
                && header.field(&key).is_none())
            {
                assert_eq!(header.field(&key), Some(value), "the field {key} of {name}");
            }
        }
    }
    assert_eq!(seen_loose, BTreeSet::from(LOOSE_FIELDS), "the list has a field that was never recorded");
}

#[test]
#[cfg_attr(not(feature = "zlib"), ignore = "needs --all-features")]
fn records_are_read_as_the_judge_reads_them_and_are_written_back() {
    let mut count = 0;
    for Typed { name, recorded, body, .. } in typed_frames() {
        let Some(records) = body.downcast_ref::<Records>() else { continue };
        let messages = records.iter().collect::<Result<Vec<_>, _>>().expect(name);
        let mut want = judge::describe_records(recorded.body()).expect(name);
        for record in &mut want {
            // No field has it. The comparison of bytes covers it.
            record.as_object_mut().unwrap().remove("magic");
        }
        assert_eq!(Vec::from_iter(messages.iter().map(describe)), want, "{name}");
        assert!(messages.iter().all(StoredMessage::is_intact), "{name}");
        assert_eq!(Records::new(&messages).unwrap().as_ref(), recorded.body(), "{name}");
        count += messages.len();
    }
    // Those of pulls, pops, queries, views, transaction checks and direct consumption.
    assert_eq!(count, 356);
}

#[test]
#[cfg_attr(not(feature = "zlib"), ignore = "needs --all-features")]
fn batches_are_read_as_the_judge_reads_them_and_are_written_back() {
    let mut count = 0;
    for Typed { name, recorded, body, .. } in typed_frames() {
        let Some(batch) = body.downcast_ref::<Batch>() else { continue };
        let messages = batch.iter().collect::<Result<Vec<_>, _>>().expect(name);
        let got = messages.iter().map(|message| {
            json!({
                "flag": message.flag,
                "properties": message.properties.as_str(),
                "body": hex::encode(&message.body),
            })
        });
        assert_eq!(Vec::from_iter(got), judge::describe_batch(recorded.body()).expect(name), "{name}");
        assert_eq!(Batch::new(&messages).unwrap().as_ref(), recorded.body(), "{name}");
        count += messages.len();
    }
    assert_eq!(count, 26);
}

fn describe(message: &StoredMessage) -> Value {
    json!({
        "topic": message.topic,
        "queueId": message.queue_id,
        "flag": message.flag,
        "queueOffset": message.queue_offset,
        "commitLogOffset": message.commit_log_offset,
        "sysFlag": message.sys_flags.0,
        "bornTimestamp": message.born_at.0,
        "bornHost": message.born_host,
        "storeTimestamp": message.stored_at.0,
        "storeHost": message.store_host,
        "reconsumeTimes": message.reconsume_times,
        "preparedTransactionOffset": message.prepared_offset,
        "properties": message.properties.as_str(),
        "body": hex::encode(&message.body),
    })
}
