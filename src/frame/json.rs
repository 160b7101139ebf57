//! The JSON header:
//! `{"code":10,"extFields":{"a":"1"},"flag":0,"language":"JAVA","opaque":2,"remark":"x","version":479}`.

use bytes::BytesMut;

use super::fields::{Field, Value};
use super::view::{Parts, Place};
use super::{EncodeError, Encoding, Envelope, FieldWriter, Header, PREFIX_LEN};
use crate::json::escape::{escape, escape_key};
use crate::json::scan::{Fault, Scanner, Span};

pub(super) fn read(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    scanner.expect(b'{', "an object")?;
    let mut first = !read_in_java_order(&mut scanner, parts)?;
    while scanner.next_item(b'}', core::mem::take(&mut first))? {
        scanner.at = read_member(scanner, parts)?;
    }
    if !parts.opaque_text.is_set() {
        parts.opaque_text = Span::plain(scanner.at - 1..scanner.at - 1).into();
    }
    scanner.expect_end()
}

/// A shortcut past as many members as stand the way that Java writes them. Says whether there were any.
#[inline(always)]
fn read_in_java_order(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<bool, Fault> {
    if !scanner.eat_literal(br#""code":"#) {
        return Ok(false);
    }
    parts.code = read_number(scanner)?;
    if scanner.eat_literal(br#","extFields":"#) {
        read_fields(scanner, parts)?;
    }
    if scanner.eat_literal(br#","flag":"#) {
        parts.flags = read_number(scanner)?;
    }
    if !scanner.eat_literal(br#","language":"JAVA""#) && scanner.eat_literal(br#","language":"#) {
        read_language(scanner, parts)?;
    }
    if scanner.eat_literal(br#","opaque":"#) {
        read_opaque(scanner, parts)?;
    }
    scanner.eat_literal(br#","serializeTypeCurrentRPC":"JSON""#);
    if scanner.eat_literal(br#","version":"#) {
        parts.version = read_number(scanner)?;
    }
    Ok(true)
}

/// Reads any one member, and says where it ends.
#[inline(never)]
fn read_member(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<usize, Fault> {
    let scanner = &mut scanner;
    let name = Value::new(scanner.input, scanner.string()?);
    scanner.expect(b':', "a colon")?;
    match &*name.lossy() {
        "code" => parts.code = read_number(scanner)?,
        "extFields" => read_fields(scanner, parts)?,
        "flag" => parts.flags = read_number(scanner)?,
        "language" => read_language(scanner, parts)?,
        "opaque" => read_opaque(scanner, parts)?,
        "remark" => parts.remark = read_text(scanner)?.unwrap_or_default().into(),
        "version" => parts.version = read_number(scanner)?,
        _ => scanner.skip(1)?,
    }
    Ok(scanner.at)
}

#[inline(always)]
fn read_number(scanner: &mut Scanner<'_>) -> Result<i32, Fault> {
    if scanner.eat_null() { Ok(0) } else { scanner.integer("an integer of 32 bits") }
}

#[inline(always)]
fn read_text(scanner: &mut Scanner<'_>) -> Result<Option<Span>, Fault> {
    if scanner.eat_null() { Ok(None) } else { scanner.text().map(Some) }
}

#[inline(always)]
fn read_opaque(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    let start = scanner.at;
    parts.opaque = read_number(scanner)?;
    parts.opaque_text = Span::plain(start..scanner.at).into();
    Ok(())
}

#[inline(always)]
fn read_language(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    (parts.language_code, parts.language_name) = match scanner.peek() {
        Some(b'0'..=b'9') => (scanner.integer("a language")?, Place::default()),
        _ => (0, read_text(scanner)?.unwrap_or_default().into()),
    };
    Ok(())
}

#[inline(always)]
fn read_fields(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    parts.notes.clear();
    if scanner.eat_null() {
        return Ok(());
    }
    scanner.expect(b'{', "an object of fields")?;
    let mut first = true;
    while scanner.next_item(b'}', core::mem::take(&mut first))? {
        parts.notes.push(scanner.at, read_field(scanner)?);
    }
    Ok(())
}

#[inline(always)]
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<Field, Fault> {
    let key = scanner.string()?;
    if scanner.eat_literal(b":\"") {
        return Ok(Field { key, value: Some(scanner.rest_of_string()?) });
    }
    scanner.expect(b':', "a colon")?;
    Ok(Field { key, value: read_text(scanner)? })
}

#[inline]
pub(super) fn write<'h>(
    envelope: &Envelope<'_>,
    header: &impl Header<'h>,
    out: &mut BytesMut,
) -> Result<(), EncodeError> {
    let unfit = EncodeError::Unfit { what: "a language without a name", encoding: Encoding::Json };
    let language = envelope.format.language.name().ok_or(unfit)?;
    let mut writer = Writer(out);
    writer.put(br#"{"code":"#).number(envelope.code.into()).put(br#","extFields":{"#);

    envelope.write_fields(header, &mut writer);
    if writer.0.ends_with(b",") {
        writer.0.truncate(writer.0.len() - 1);
    }
    writer.put(br#"},"flag":"#).number(envelope.flags.0.into());
    writer.put(br#","language":""#).escaped(language).put(br#"","opaque":"#).number(envelope.opaque.into());
    if !envelope.remark.is_empty() {
        writer.put(br#","remark":""#).escaped(&envelope.remark).put(b"\"");
    }
    writer
        .put(br#","serializeTypeCurrentRPC":"JSON","version":"#)
        .number(envelope.format.version.0.into())
        .put(b"}");
    Ok(())
}

struct Writer<'a>(&'a mut BytesMut);

impl Writer<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline(always)]
    fn number(&mut self, value: i64) -> &mut Self {
        self.put(itoa::Buffer::new().format(value).as_bytes())
    }

    #[inline(always)]
    fn escaped(&mut self, text: &str) -> &mut Self {
        escape(text, |part| self.0.extend_from_slice(part));
        self
    }

    #[inline(always)]
    fn key(&mut self, key: &str) -> &mut Self {
        self.put(b"\"");
        escape_key(key, |part| self.0.extend_from_slice(part));
        self.put(b"\":\"")
    }
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        self.key(key).escaped(value).put(b"\",");
    }

    #[inline(always)]
    fn integer(&mut self, key: &str, value: i64) {
        self.key(key).number(value).put(b"\",");
    }
}

/// Appends the header in `head` with another opaque in the place of `old`.
pub(super) fn replace_opaque(head: &[u8], old: Span, opaque: i32, out: &mut BytesMut) {
    let (before, mut writer) = (&head[PREFIX_LEN..old.start], Writer(out));
    writer.put(before);
    if old.range().is_empty() {
        let comma: &[u8] = if before.trim_ascii() == b"{" { b"" } else { b"," };
        writer.put(comma).put(br#""opaque":"#);
    }
    writer.number(opaque.into()).put(&head[old.end..]);
}
