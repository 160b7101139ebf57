//! The JSON header:
//! `{"code":10,"extFields":{"a":"1"},"flag":0,"language":"JAVA","opaque":2,"remark":"x","version":479}`.

use super::fields::{Field, Notes};
use super::value::Place;
use super::view::Parts;
use super::{EncodeError, Encoding, Envelope, FieldWriter, Fields, PREFIX_LEN};
use crate::cursor::{Cursor, with_decimal};
use crate::json::escape::{is_plain, next_delimiter, read_escape, read_low_escape};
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
    parts.notes.clear();
    if !scanner.eat_null() {
        scanner.expect(b'{', "an object of fields")?;
        if !scanner.eat(b'}') {
            scanner.at = note_fields(*scanner, &mut parts.notes)?;
            scanner.expect(b'}', "a comma or a closing bracket")?;
        }
    }
    Ok(())
}

#[inline(never)]
fn note_fields(scanner: Scanner<'_>, notes: &mut Notes) -> Result<usize, Fault> {
    notes.fill(scanner, note_field, read_field)
}

/// Takes `"key":"value"` without spaces, and the comma or the brace after it.
#[inline(always)]
fn note_field(head: &[u8], at: usize) -> Option<(Place, usize, bool)> {
    let front = load(head, at).filter(|&word| starts_with(word, b"\""))?;
    // The keys of the most common request have one letter.
    let is_letter = (front >> 8) as u8 >= b'a' && starts_with(front >> 16, b"\":\"");
    let key_end = if is_letter {
        at + 2
    } else {
        next_delimiter(head, at + 1)
            .filter(|&end| load(head, end).is_some_and(|word| starts_with(word, b"\":\"")))?
    };
    let (key_len, start) = (u8::try_from(key_end - at - 1).ok()?, key_end + 3);
    let (mut end, mut escaped) = (start, false);
    loop {
        end = next_delimiter(head, end)?;
        let note = Place::from(Span { start, end, escaped }).after_key(key_len);
        match load(head, end)? {
            word if starts_with(word, b"\",") => return Some((note, end + 2, true)),
            word if starts_with(word, b"\"}") => return Some((note, end + 1, false)),
            word if read_low_escape(word).is_some() => end += 6,
            _ => end += read_escape(&head[end..])?.1,
        }
        escaped = true;
    }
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

#[inline]
pub(super) fn write(
    envelope: &Envelope<'_>,
    fields: Fields<'_>,
    mut out: Cursor<'_>,
) -> Result<usize, EncodeError> {
    let unfit = || EncodeError::Unfit { what: "a language without a name", encoding: Encoding::Json };
    let language = envelope.format.language.name().ok_or_else(unfit)?;
    let fields_start = out.put(br#"{"code":"#).put_integer(envelope.code.into()).put(br#","extFields":{"#).at;
    envelope.write_fields(fields, &mut out)?;
    // Takes back the comma after the last field.
    out.at -= usize::from(out.at > fields_start);
    out.put(br#"},"flag":"#).put_integer(envelope.flags.0.into());
    out.put(br#","language":""#)
        .put_escaped(language)
        .put(br#"","opaque":"#)
        .put_integer(envelope.opaque.into());
    if !envelope.remark.is_empty() {
        out.put(br#","remark":""#).put_escaped(&envelope.remark).put(b"\"");
    }
    out.put(br#","serializeTypeCurrentRPC":"JSON","version":"#).put_integer(envelope.format.version.0.into());
    Ok(out.put(b"}").at)
}

pub(super) struct Writer<'a>(Cursor<'a>);

impl<'a> Writer<'a> {
    /// Says where the fields end. Any key fits.
    #[inline(always)]
    pub fn run(out: Cursor<'a>, write: impl FnOnce(&mut Self)) -> Option<usize> {
        let mut writer = Self(out);
        write(&mut writer);
        Some(writer.0.at)
    }

    /// Writes a field that needs no escapes. Taking the room for all five parts at once spares four checks.
    #[inline(always)]
    fn plain(&mut self, key: &str, value: &[u8]) {
        if let Some(buffer) = self.0.advance(key.len() + value.len() + 6) {
            Cursor { buffer, at: 0 }.put(b"\"").put(key.as_bytes()).put(b"\":\"").put(value).put(b"\",");
        }
    }
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        if is_plain(key) && is_plain(value) {
            self.plain(key, value.as_bytes());
        } else {
            self.0.put(b"\"").put_key(key).put(b"\":\"").put_with_escapes(value).put(b"\",");
        }
    }

    #[inline(always)]
    fn integer(&mut self, key: &str, value: i64) {
        if is_plain(key) {
            with_decimal(
                value,
                #[inline(always)]
                |digits| self.plain(key, digits),
            );
        } else {
            self.text(key, itoa::Buffer::new().format(value));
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
