//! Compares frames, typed headers and whole exchanges.

use serde_json::{Map, Value, json};

use super::load::{schema, table};
use super::reader::{Reader, inflate, utf8};
use super::verdict::{Verdict, bytes, ensure, mismatch, same};
use super::{body, dialect, registration};

pub fn compare(want: &[u8], got: &[u8]) -> Verdict {
    let want = Frame::recorded(want)?;
    let got = Frame::parse(got)?;
    same(&want.head, &got.head, "frame")?;
    same(&want.fields.into(), &got.fields.into(), "frame.fields")?;
    same_bytes(want.body, got.body, "frame.body")
}

/// An absent field counts as its default.
pub fn compare_header(class: &str, want: &Value, got: &Value) -> Verdict {
    let (Some(want), Some(got)) = (want.as_object(), got.as_object()) else {
        return Err(mismatch("fields", want, got));
    };
    for key in want.keys().chain(got.keys()) {
        let field = &schema()["headers"][class]["fields"][key];
        if want.contains_key(key) || field["clock"] != true {
            let [want, got] = [want, got].map(|fields| fields.get(key).unwrap_or(&field["default"]));
            same(want, got, &format!("fields.{key}"))?;
        }
    }
    Ok(())
}

pub fn compare_exchange(given: &Value, answer: &Value) -> Verdict {
    let types = &schema()["requests"][code(&bytes(given, "request")?)?.to_string()];
    for side in ["request", "response"] {
        let got = answer.get(side).ok_or_else(|| mismatch(side, "a frame or null", "no such member"))?;
        if given[side].is_null() || got.is_null() {
            same(&given[side], got, side)?;
            continue;
        }
        let want = bytes(given, side)?;
        let got = bytes(answer, side)?;
        let want = Frame::recorded(&want)?;
        let got = Frame::parse(&got)?;
        let kind = |part| types[format!("{side}{part}")].as_str().unwrap_or_default();
        compare_kept_fields(kind("Header"), &want.fields, &got.fields, &format!("{side}.fields"))?;
        same(&want.head, &got.head, side)?;
        compare_bodies(kind("Body"), want.body, got.body, &format!("{side}.body"))?;
    }
    Ok(())
}

pub fn code(frame: &[u8]) -> Verdict<Value> {
    Ok(Frame::recorded(frame)?.head["code"].take())
}

/// Every field must stay. One may be added at its default, or as a zero if it has none.
fn compare_kept_fields(class: &str, want: &Fields, got: &Fields, path: &str) -> Verdict {
    for (key, want) in want {
        same(want, got.get(key).unwrap_or(&Value::Null), &format!("{path}.{key}"))?;
    }
    for (key, added) in got.iter().filter(|(key, _)| !want.contains_key(*key)) {
        let field = &schema()["headers"][class]["fields"][key];
        let zero = field["default"].is_null() && (added == "0" || added == "false");
        if !zero && field["clock"] != true {
            same(&field["default"], added, &format!("{path}.{key}"))?;
        }
    }
    Ok(())
}

fn compare_bodies(kind: &str, want: &[u8], got: &[u8], path: &str) -> Verdict {
    // The schema names classes in upper case, and formats such as `records` in lower case.
    let may_be_json = !kind.starts_with(char::is_lowercase);
    match (want.trim_ascii_start(), want, got) {
        _ if want == got => Ok(()),
        ([b'{' | b'[', ..], ..) if may_be_json => body::compare_text(kind, utf8(want)?, utf8(got)?, path),
        _ if kind == registration::CLASS => registration::compare(want, got, path),
        (_, [ZLIB, ..], [ZLIB, ..]) => same_bytes(&inflate(want)?, &inflate(got)?, path),
        _ => same_bytes(want, got, path),
    }
}

/// The first byte of a zlib stream.
const ZLIB: u8 = 0x78;

fn same_bytes(want: &[u8], got: &[u8], path: &str) -> Verdict {
    if want == got { Ok(()) } else { Err(mismatch(path, hex::encode(want), hex::encode(got))) }
}

type Fields = Map<String, Value>;

struct Frame<'a> {
    /// Encoding, code, language, version, opaque, flag and remark.
    head: Value,
    fields: Fields,
    body: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Takes a frame as it is: what a JSON header leaves out is null, and so equals nothing that is wanted.
    fn parse(frame: &'a [u8]) -> Verdict<Self> {
        let mut frame = Reader(frame);
        let length = frame.number(4)?;
        ensure(length == frame.0.len() as i64, "frame length", frame.0.len(), length)?;
        let (mut head, fields) = match frame.number(1)? {
            0 => json_header(frame.block(3)?)?,
            1 => binary_header(Reader(frame.block(3)?))?,
            other => return Err(mismatch("encoding", "0 or 1", other)),
        };
        if is_blank(&head["remark"]) {
            head["remark"] = Value::Null;
        }
        Ok(Frame { head, fields, body: frame.0 })
    }

    /// Takes a vector's frame as Java would, whose reader fills gaps and turns numbers into text.
    fn recorded(frame: &'a [u8]) -> Verdict<Self> {
        let mut frame = Frame::parse(frame)?;
        for key in ["code", "language", "version", "opaque", "flag"] {
            if frame.head[key].is_null() {
                frame.head[key] = if key == "language" { json!("JAVA") } else { json!(0) };
            }
        }
        for value in frame.fields.values_mut().filter(|value| !value.is_string()) {
            *value = value.to_string().into();
        }
        Ok(frame)
    }
}

fn json_header(header: &[u8]) -> Verdict<(Value, Fields)> {
    let mut given: Value =
        serde_json::from_str(utf8(header)?).map_err(|error| mismatch("header", "standard JSON", error))?;
    let mut fields = match given.get_mut("extFields").map(Value::take) {
        Some(Value::Object(fields)) => fields,
        Some(other) if !is_blank(&other) => return Err(mismatch("extFields", "an object", other)),
        _ => Fields::new(),
    };
    fields.retain(|_, value| !value.is_null());
    let mut head = json!({ "encoding": "json" });
    for key in ["code", "language", "version", "opaque", "flag", "remark"] {
        head[key] = given[key].clone();
    }
    Ok((head, fields))
}

fn binary_header(mut header: Reader) -> Verdict<(Value, Fields)> {
    let head = json!({
        "encoding": "binary",
        "code": header.number(2)?,
        "language": language(header.take(1)?[0]),
        "version": header.number(2)?,
        "opaque": header.number(4)?,
        "flag": header.number(4)?,
        "remark": header.text(4)?,
    });
    let mut block = Reader(header.block(4)?);
    let mut fields = Fields::new();
    ensure(header.is_empty(), "spare bytes in the header", 0, header.0.len())?;
    while !block.is_empty() {
        fields.insert(block.text(2)?.into(), block.text(4)?.into());
    }
    Ok((head, fields))
}

fn language(byte: u8) -> Value {
    table("languages").iter().find(|(_, code)| **code == byte).map_or(json!(byte), |(name, _)| json!(name))
}

/// A blank remark or `extFields` is an absent one.
fn is_blank(value: &Value) -> bool {
    dialect::parse(&value.to_string()).is_ok_and(|node| node.is_blank())
}
