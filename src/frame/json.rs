//! The JSON header:
//! `{"code":10,"extFields":{"a":"1"},"flag":0,"language":"JAVA","opaque":2,"remark":"x","version":479}`.

use super::fields::{Field, Note, Notes, REACH};
use super::value::Place;
use super::view::Parts;
use super::{EncodeError, Encoding, Envelope, FieldWriter, Fields, PREFIX_LEN};
use crate::cursor::Cursor;
use crate::json::escape::{find_closing_quote, is_plain, next_delimiter};
use crate::json::scan::{Fault, Scanner, Span};
use crate::word::{load, starts_with};

#[inline(always)]
pub(super) fn read(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    scanner.expect(b'{', "an object")?;
    let mut first = !read_in_java_order(&mut scanner, parts)?;
    while scanner.next_item(b'}', core::mem::take(&mut first))? {
        scanner.at = read_member(scanner, parts)?;
    }
    if parts.opaque_text.is_none() {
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
    let name = scanner.string()?;
    scanner.expect(b':', "a colon")?;
    match &*Place::from(name).lossy(scanner.input) {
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
    let is_null =
        scanner.input.get(scanner.at).is_some_and(|byte| !byte.is_ascii_digit()) && scanner.eat_null();
    if is_null { Ok(0) } else { scanner.integer("an integer of 32 bits") }
}

#[inline(always)]
fn read_text(scanner: &mut Scanner<'_>) -> Result<Option<Span>, Fault> {
    if scanner.eat_null() { Ok(None) } else { scanner.text().map(Some) }
}

#[inline(always)]
fn read_opaque(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    scanner.peek();
    let start = scanner.at;
    parts.opaque = read_number(scanner)?;
    parts.opaque_text = Span::plain(start..scanner.at).into();
    Ok(())
}

#[inline(always)]
fn read_language(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    let mut ahead = *scanner;
    let code = (ahead.peek() != Some(b'"')).then(|| ahead.integer("a language").ok()).flatten();
    let name = read_text(scanner)?.filter(|_| code.is_none());
    (parts.language_code, parts.language_name) = (code.unwrap_or(0), name.unwrap_or_default().into());
    Ok(())
}

#[inline(always)]
fn read_fields(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    parts.notes.fill(0, || None);
    if !scanner.eat_null() {
        scanner.expect(b'{', "an object of fields")?;
        if !scanner.eat(b'}') {
            scanner.at = note_fields(*scanner, &mut parts.notes)?;
            scanner.expect(b'}', "a comma or a closing bracket")?;
        }
    }
    Ok(())
}

/// Checks one or more fields, and says where they end.
#[inline(never)]
fn note_fields(mut scanner: Scanner<'_>, notes: &mut Notes) -> Result<usize, Fault> {
    let head = &scanner.input[..scanner.input.len().min(REACH)];
    let (mut at, mut before) = (scanner.at as u32 as usize - 1, b'{');
    // Takes `,"key":"value"` without spaces.
    let count = notes.fill(scanner.at, || {
        let front = load(head, at).filter(|&word| word as u16 == u16::from_le_bytes([before, b'"']))?;
        // The keys of the most common request have one letter.
        let start = if (front >> 16) as u8 >= b'a' && starts_with(front >> 24, b"\":\"") {
            at + 6
        } else {
            let key_end = next_delimiter(head, at + 2)?;
            starts_with(load(head, key_end)?, b"\":\"").then_some(key_end + 3)?
        };
        let mut end = next_delimiter(head, start)?;
        let mut note = Note(start as u16, end as i16);
        if head[end] != b'"' {
            end = find_closing_quote(head, end)?;
            note.1 = !(end as i16);
        }
        (at, before) = (end + 1, b',');
        Some(note)
    });
    if count > 0 {
        scanner.at = at;
        if !scanner.eat(b',') {
            return Ok(scanner.at);
        }
    }
    notes.check_rest(scanner, Encoding::Json)
}

/// Reads a field, and says whether another follows.
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<(Field, bool), Fault> {
    let key = scanner.string()?;
    let value = if scanner.eat_literal(b":\"") {
        Some(scanner.rest_of_string()?)
    } else {
        scanner.expect(b':', "a colon")?;
        read_text(scanner)?
    };
    Ok((Field { key, value }, scanner.eat(b',')))
}

#[inline(never)]
pub(super) fn write(
    envelope: &Envelope<'_>,
    fields: Fields<'_>,
    room: &mut [u8],
) -> Result<usize, EncodeError> {
    let mut out = Cursor::new(room);
    let unfit = || EncodeError::Unfit { what: "a language without a name", encoding: Encoding::Json };
    let language = envelope.format.language.name().ok_or_else(unfit)?;
    out.put(br#"{"code":"#).put_integer(envelope.code.into()).put(br#","extFields":"#);
    let len = envelope.write_fields(fields, out.rest).unwrap_or_default();
    // The brace takes the place of the first field's comma.
    Cursor::new(out.advance(len.max(1)).unwrap_or_default()).put(b"{");
    out.put(br#"},"flag":"#).put_integer(envelope.flags.0.into());
    out.put(br#","language":""#)
        .put_escaped(language)
        .put(br#"","opaque":"#)
        .put_integer(envelope.opaque.into());
    if !envelope.remark.is_empty() {
        out.put(br#","remark":""#).put_escaped(&envelope.remark).put(b"\"");
    }
    out.put(br#","serializeTypeCurrentRPC":"JSON","version":"#).put_integer(envelope.format.version.0.into());
    Ok(out.put(b"}").len())
}

pub(super) struct Writer<'a>(Cursor<'a>);

impl<'a> Writer<'a> {
    /// Says how long the fields are. Each has a comma in front.
    #[inline(always)]
    pub fn run(room: &'a mut [u8], write: impl FnOnce(&mut Self)) -> Option<usize> {
        let mut writer = Self(Cursor::new(room));
        write(&mut writer);
        Some(writer.0.len())
    }

    /// Writes a field that needs no escapes. Taking the room for all five parts at once spares four checks.
    #[inline(always)]
    fn plain(&mut self, key: &str, value: &[u8]) {
        if let Some(buffer) = self.0.advance(key.len() + value.len() + 6) {
            Cursor::new(buffer).put(b",\"").put(key.as_bytes()).put(b"\":\"").put(value).put(b"\"");
        }
    }
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        if is_plain(key) && is_plain(value) {
            self.plain(key, value.as_bytes());
        } else {
            self.0.put(b",\"").put_key(key).put(b"\":\"").put_with_escapes(value).put(b"\"");
        }
    }

    #[inline(always)]
    fn integer(&mut self, key: &str, value: i64) {
        match value {
            0..10 if is_plain(key) => self.plain(key, &[b'0' + value as u8]),
            _ => _ = self.0.put(b",\"").put_key(key).put(b"\":\"").put_integer(value).put(b"\""),
        }
    }
}

/// Appends the header in `head` with another opaque in the place of `old`.
pub(super) fn replace_opaque(head: &[u8], old: Span, opaque: i32, out: &mut bytes::BytesMut) {
    let before = &head[PREFIX_LEN..old.start];
    let name = match old.range().is_empty() {
        false => "",
        true if before.trim_ascii() == b"{" => r#""opaque":"#,
        true => r#","opaque":"#,
    };
    for piece in [before, name.as_bytes(), itoa::Buffer::new().format(opaque).as_bytes(), &head[old.end..]] {
        out.extend_from_slice(piece);
    }
}
