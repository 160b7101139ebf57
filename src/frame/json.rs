//! The JSON header:
//! `{"code":10,"extFields":{"a":"1"},"flag":0,"language":"JAVA","opaque":2,"remark":"x","version":479}`.

use core::mem;

use bytes::BytesMut;

use super::fields::{Field, Note, Notes, REACH};
use super::value::Place;
use super::view::Parts;
use super::{EncodeError, Encoding, Envelope, FieldWriter, Fields, PREFIX_LEN};
use crate::json::bare::is_own_text;
use crate::json::escape::{find_closing_quote, is_plain, next_delimiter};
use crate::json::scan::{Fault, Scanner, Span};
use crate::json::spells_member;
use crate::scan::cursor::Cursor;
use crate::scan::word::{load, starts_with};

/// The members that mean something.
const MEMBERS: [&str; 7] = ["code", "extFields", "flag", "language", "opaque", "remark", "version"];

#[inline(always)]
pub(super) fn read(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    scanner.begin();
    scanner.expect(b'{', "an object")?;
    read_in_java_order(&mut scanner, parts)?;
    if !scanner.eat_literal(b"}") {
        scanner.at = read_other_members(scanner, parts)?;
    }
    scanner.expect_end()
}

/// A shortcut past as many members as stand the way that Java writes them.
#[inline(always)]
fn read_in_java_order(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    if !scanner.eat_literal(br#""code":"#) {
        return Ok(());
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
    Ok(())
}

/// Reads the rest of the members, in any order, and says where the object ends.
#[inline(never)]
fn read_other_members(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<usize, Fault> {
    let mut has_other_spellings = false;
    while scanner.next_item(b'}', false)? {
        let name = read_name(&mut scanner)?.text(scanner.input);
        if !read_member(&name, &mut scanner, parts)? {
            has_other_spellings |= name != "serializeTypeCurrentRPC" && member_spelt(&name).is_some();
        }
    }
    if has_other_spellings {
        read_other_spellings(scanner.input, parts)?;
        parts.opaque_text = Place::default();
    }
    Ok(scanner.at)
}

/// Reads a member's value, and says whether the name is exactly one of [`MEMBERS`].
#[inline(always)]
fn read_member(name: &str, scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<bool, Fault> {
    match name {
        "code" => parts.code = read_number(scanner)?,
        "extFields" => read_fields(scanner, parts)?,
        "flag" => parts.flags = read_number(scanner)?,
        "language" => read_language(scanner, parts)?,
        "opaque" => read_opaque(scanner, parts)?,
        "remark" => parts.remark = read_text(scanner)?.unwrap_or_default().into(),
        "version" => parts.version = read_number(scanner)?,
        _ => return scanner.skip(1).map(|()| false),
    }
    Ok(true)
}

/// The position in [`MEMBERS`] of the one that a name is some spelling of. .NET clients write `Code` and `ExtFields`.
fn member_spelt(name: &str) -> Option<usize> {
    MEMBERS.iter().position(|known| spells_member(name, known))
}

/// Reads each member that never has its exact name, from the first of its other spellings.
#[cold]
fn read_other_spellings(head: &[u8], parts: &mut Parts) -> Result<(), Fault> {
    let mut has_exact_name = [false; MEMBERS.len()];
    let mut first_values = [None; MEMBERS.len()];
    walk_members(head, |name, value| {
        if let Some(member) = member_spelt(name) {
            has_exact_name[member] |= name == MEMBERS[member];
            first_values[member].get_or_insert(value.start);
        }
    })?;
    for (member, name) in MEMBERS.into_iter().enumerate() {
        if let Some(at) = first_values[member]
            && !has_exact_name[member]
        {
            read_member(name, &mut Scanner { input: head, at }, parts)?;
        }
    }
    Ok(())
}

/// Shows `visit` each member's name and its whole value, and says where the closing brace is.
fn walk_members(head: &[u8], mut visit: impl FnMut(&str, Span)) -> Result<usize, Fault> {
    let mut scanner = Scanner { input: head, at: PREFIX_LEN };
    scanner.begin();
    scanner.expect(b'{', "an object")?;
    let mut first = true;
    while scanner.next_item(b'}', mem::take(&mut first))? {
        let name = read_name(&mut scanner)?.text(head);
        visit(&name, scanner.bare_value(0)?);
    }
    Ok(scanner.at - 1)
}

/// Reads a name and its colon.
#[inline(always)]
fn read_name(scanner: &mut Scanner<'_>) -> Result<Span, Fault> {
    let name = scanner.name()?;
    scanner.expect(b':', "a colon")?;
    Ok(name)
}

#[inline(always)]
fn read_number(scanner: &mut Scanner<'_>) -> Result<i32, Fault> {
    if scanner.input.get(scanner.at).is_some_and(|byte| !byte.is_ascii_digit())
        && let Some(end) = end_of_blank(*scanner)
    {
        scanner.at = end;
        return Ok(0);
    }
    scanner.integer("an integer of 32 bits")
}

#[inline(never)]
fn end_of_blank(mut scanner: Scanner<'_>) -> Option<usize> {
    scanner.eat_blank().then_some(scanner.at)
}

/// Reads any value as text, unless it is null.
#[inline(always)]
fn read_text(scanner: &mut Scanner<'_>) -> Result<Option<Span>, Fault> {
    // Working on a copy lets the callers keep their scanner in registers.
    let mut copy = *scanner;
    let text = read_any_text(&mut copy)?;
    scanner.at = copy.at;
    Ok(text)
}

#[inline(never)]
fn read_any_text(scanner: &mut Scanner<'_>) -> Result<Option<Span>, Fault> {
    if scanner.at_string() {
        return scanner.string().map(Some);
    }
    if scanner.eat_null() {
        return Ok(None);
    }
    // A field lies two levels down. `walk_members` relies on that to pass all that is read here.
    let span = scanner.bare_value(2)?;
    Ok(Some(Span { escaped: !is_own_text(&scanner.input[span.range()]), ..span }))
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
    let code = (!ahead.at_string()).then(|| ahead.integer("a language").ok()).flatten();
    let name = read_text(scanner)?.filter(|_| code.is_none());
    (parts.language_code, parts.language_name) = (code.unwrap_or(0), name.unwrap_or_default().into());
    Ok(())
}

#[inline(always)]
fn read_fields(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    parts.notes.fill(0, || None);
    if !scanner.eat_literal(b"{") {
        scanner.at = read_unusual_fields(*scanner, &mut parts.notes)?;
    } else if !scanner.eat_literal(b"}") {
        scanner.at = note_fields(*scanner, &mut parts.notes)?;
    }
    Ok(())
}

/// Checks fields that do not start with their brace, and says where they end.
#[inline(never)]
fn read_unusual_fields(mut scanner: Scanner<'_>, notes: &mut Notes) -> Result<usize, Fault> {
    if scanner.eat_blank() {
        return Ok(scanner.at);
    }
    let end_of_list = scanner.enter_list_of_one();
    scanner.expect(b'{', "an object of fields")?;
    let end = note_fields(scanner, notes)?;
    Ok(end_of_list.unwrap_or(end))
}

/// Checks the fields after an opening brace, and says where their object ends.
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
    }
    if scanner.next_item(b'}', false)? { notes.check_rest(scanner, Encoding::Json) } else { Ok(scanner.at) }
}

/// Reads a field, and says whether another follows. If none does, it moves past the closing brace.
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<(Field, bool), Fault> {
    let key = scanner.name()?;
    let value = if scanner.eat_literal(b":\"") {
        Some(scanner.rest_of_string()?)
    } else {
        scanner.expect(b':', "a colon")?;
        read_any_text(scanner)?
    };
    Ok((Field { key, value }, scanner.next_item(b'}', false)?))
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

/// Appends the header in `head` with another opaque. `old` is where it is, if that is known.
pub(super) fn replace_opaque(head: &[u8], old: Place, opaque: i32, out: &mut BytesMut) {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(opaque).as_bytes();
    if old.is_none() {
        return replace_every_opaque(head, digits, out);
    }
    out.extend_from_slice(&head[PREFIX_LEN..old.span().start]);
    out.extend_from_slice(digits);
    out.extend_from_slice(&head[old.span().end..]);
}

/// Releases differ on which of several spellings counts, so all are replaced. If there is none, one is added.
#[cold]
fn replace_every_opaque(head: &[u8], digits: &[u8], out: &mut BytesMut) {
    let mut copied = PREFIX_LEN;
    let mut last_value_end = None;
    let walked = walk_members(head, |name, value| {
        if spells_member(name, "opaque") {
            out.extend_from_slice(&head[copied..value.start]);
            out.extend_from_slice(digits);
            copied = value.end;
        }
        last_value_end = Some(value.end);
    });
    debug_assert!(walked.is_ok(), "the decoder has checked the header");
    if let Ok(brace) = walked
        && copied == PREFIX_LEN
    {
        copied = brace;
        out.extend_from_slice(&head[PREFIX_LEN..brace]);
        // 5.5.0 takes one comma after the last member, but not two.
        if last_value_end.is_some_and(|at| !Scanner { input: head, at }.eat(b',')) {
            out.extend_from_slice(b",");
        }
        out.extend_from_slice(br#""opaque":"#);
        out.extend_from_slice(digits);
    }
    out.extend_from_slice(&head[copied..]);
}
