//! What is special about DLedger's frames: their names, the result in a reply's body, and the messages in entries.

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::json;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::dledger::{Code, Entry, PlainReply, REPLY_CODE, request_name};
use serde::Deserialize;
use serde_json::Value;

pub fn name(code: RequestCode) -> Option<String> {
    Some(format!("DLEDGER_{}", request_name(code)?))
}

/// A reply whose request was not seen is known by its members, since its code is also one of RocketMQ's.
pub fn result(frame: &Frame, request: Option<RequestCode>) -> Option<Code> {
    if frame.response_code() != Some(REPLY_CODE) || request.is_some_and(|code| request_name(code).is_none()) {
        return None;
    }
    let reply: PlainReply = json::from_slice(frame.body()).ok()?;
    (request.is_some() || reply.group.is_some()).then_some(reply.code)
}

/// Replaces the base64 of each entry that holds a message.
pub fn open_entries(body: &mut Value, show: impl Fn(&StoredMessage) -> Value) {
    for key in ["entry", "batchEntry", "entries"] {
        let entries = match body.get_mut(key) {
            Some(Value::Array(entries)) => &mut entries[..],
            Some(entry) => std::slice::from_mut(entry),
            None => continue,
        };
        for entry in entries.iter_mut().filter(|entry| entry.is_object()) {
            if let Ok(typed) = Entry::deserialize(&*entry)
                && let Ok(message) = typed.message()
            {
                entry["body"] = show(&message);
            }
        }
    }
}
