//! Checking and indexing the JSON header:
//! `{"code":10,"extFields":{"a":"1"},"flag":0,"language":"JAVA","opaque":2,"remark":"x","version":479}`.

use core::num::NonZeroU32;

use super::index::{Field, FieldIndex, MAX_INDEXED_LEN, Parts};
use super::json_fields::UsualFields;
use super::value::Place;
use super::wire::PREFIX_LEN;
use crate::json::bare::is_own_text;
use crate::json::escape::find_delimiter;
use crate::json::scan::{Fault, Item, Scanner, Span};
use crate::json::spells_member;

/// The members that mean something.
const MEMBERS: [&str; 7] = ["code", "extFields", "flag", "language", "opaque", "remark", "version"];

/// Reads the header in `head`, which is a frame up to its body.
#[inline(always)]
pub(super) fn read(head: &[u8], parts: &mut Parts) -> Result<(), Fault> {
    let mut scanner = Scanner { input: head, at: PREFIX_LEN };
    scanner.begin();
    scanner.expect(b'{', "an object")?;
    while read_usual_member(&mut scanner, parts)? {}
    if !scanner.eat_literal(b"}") {
        scanner.at = read_other_members(scanner, parts)?;
    }
    scanner.expect_end()
}

/// A shortcut past the next member, if it is a known one, in double quotes and without spaces. Says whether it was.
#[inline(always)]
fn read_usual_member(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<bool, Fault> {
    let mut ahead = *scanner;
    ahead.eat_literal(b",");
    // The first letter leaves one name that it can be.
    let Some(initial) = ahead.input.get(ahead.at + 1) else { return Ok(false) };
    match initial {
        b'c' if ahead.eat_literal(br#""code":"#) => parts.code = read_number(&mut ahead)?,
        b'e' if ahead.eat_literal(br#""extFields":"#) => read_fields(&mut ahead, parts)?,
        b'f' if ahead.eat_literal(br#""flag":"#) => parts.flags = read_digit(&mut ahead)?,
        b'l' if ahead.eat_literal(br#""language":"#) => read_language(&mut ahead, parts)?,
        b'o' if ahead.eat_literal(br#""opaque":"#) => read_opaque(&mut ahead, parts)?,
        b'r' if ahead.eat_literal(br#""remark":"#) => read_remark(&mut ahead, parts)?,
        b's' if ahead.eat_literal(br#""serializeTypeCurrentRPC":"JSON""#) => {}
        b'v' if ahead.eat_literal(br#""version":"#) => parts.version = read_number(&mut ahead)?,
        _ => return Ok(false),
    }
    *scanner = ahead;
    Ok(true)
}

/// Reads the rest of the members, in any order, and says where the object ends.
#[inline(never)]
fn read_other_members(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<usize, Fault> {
    let mut has_other_spellings = false;
    while scanner.next_item(b'}', Item::Later)? {
        let name = read_name(&mut scanner)?.text(scanner.input);
        let is_exact = read_member(&name, &mut scanner, parts)?;
        if !is_exact && name != "serializeTypeCurrentRPC" && member_spelt(&name).is_some() {
            has_other_spellings = true;
        }
    }
    if has_other_spellings {
        read_other_spellings(scanner.input, parts)?;
        parts.opaque_text = Place::ABSENT;
    }
    Ok(scanner.at)
}

/// Reads a member's value, and says whether the name is exactly one of [`MEMBERS`].
#[inline]
fn read_member(name: &str, scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<bool, Fault> {
    match name {
        "code" => parts.code = read_number(scanner)?,
        "extFields" => read_fields(scanner, parts)?,
        "flag" => parts.flags = read_number(scanner)?,
        "language" => read_language(scanner, parts)?,
        "opaque" => read_opaque(scanner, parts)?,
        "remark" => read_remark(scanner, parts)?,
        "version" => parts.version = read_number(scanner)?,
        _ => {
            scanner.skip(1)?;
            return Ok(false);
        }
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
pub(super) fn walk_members(head: &[u8], mut visit: impl FnMut(&str, Span)) -> Result<usize, Fault> {
    let mut scanner = Scanner { input: head, at: PREFIX_LEN };
    scanner.begin();
    scanner.expect(b'{', "an object")?;
    let mut item = Item::First;
    while scanner.next_item(b'}', item)? {
        item = Item::Later;
        let name = read_name(&mut scanner)?.text(head);
        visit(&name, scanner.bare_value(0)?);
    }
    Ok(scanner.at - 1)
}

/// Reads a name and its colon.
#[inline]
fn read_name(scanner: &mut Scanner<'_>) -> Result<Span, Fault> {
    let name = scanner.name()?;
    scanner.expect(b':', "a colon")?;
    Ok(name)
}

/// Like [`read_number`], for one that mostly has a single digit.
#[inline(always)]
fn read_digit(scanner: &mut Scanner<'_>) -> Result<i32, Fault> {
    match scanner.lone_digit() {
        Some(digit) => Ok(digit.into()),
        None => read_number(scanner),
    }
}

/// Reads an integer. As in Java, null and `""` are 0.
#[inline(always)]
fn read_number(scanner: &mut Scanner<'_>) -> Result<i32, Fault> {
    if let Some(number) = scanner.usual_integer() {
        return Ok(number);
    }
    let (number, end) = read_unusual_number(*scanner)?;
    scanner.at = end;
    Ok(number)
}

/// Gives the number, and where it ends.
#[inline(never)]
fn read_unusual_number(mut scanner: Scanner<'_>) -> Result<(i32, usize), Fault> {
    let mut ahead = scanner;
    if ahead.eat_blank() {
        return Ok((0, ahead.at));
    }
    let number = scanner.integer("an integer of 32 bits")?;
    Ok((number, scanner.at))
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
    if let Some(name) = plain_string(scanner) {
        parts.language_code = 0;
        parts.language_name = name.into();
        return Ok(());
    }
    let mut ahead = *scanner;
    let code = if ahead.at_string() { None } else { ahead.integer("a language").ok() };
    let name = read_text(scanner)?;
    parts.language_code = code.unwrap_or(0);
    parts.language_name = if code.is_some() { Place::ABSENT } else { name.unwrap_or_default().into() };
    Ok(())
}

#[inline(always)]
fn read_remark(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    let text = match plain_string(scanner) {
        Some(text) => text,
        None => read_text(scanner)?.unwrap_or_default(),
    };
    parts.remark = text.into();
    Ok(())
}

/// A shortcut for [`read_text`]: takes a string without escapes.
#[inline(always)]
fn plain_string(scanner: &mut Scanner<'_>) -> Option<Span> {
    if scanner.input.get(scanner.at) != Some(&b'"') {
        return None;
    }
    let start = scanner.at + 1;
    let end = find_delimiter(scanner.input, start).filter(|&end| scanner.input[end] == b'"')?;
    scanner.at = end + 1;
    Some(Span::plain(start..end))
}

#[inline(always)]
fn read_fields(scanner: &mut Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    // Of a repeated `extFields` the last counts.
    parts.index.clear();
    if !scanner.eat_literal(b"{") {
        scanner.at = read_unusual_fields(*scanner, &mut parts.index)?;
    } else if !scanner.eat_literal(b"}") {
        scanner.at = index_fields(*scanner, &mut parts.index)?;
    }
    Ok(())
}

/// Checks fields that do not start with their brace, and says where they end.
#[inline(never)]
fn read_unusual_fields(mut scanner: Scanner<'_>, index: &mut FieldIndex) -> Result<usize, Fault> {
    if scanner.eat_blank() {
        return Ok(scanner.at);
    }
    let end_of_list = scanner.enter_list_of_one();
    scanner.expect(b'{', "an object of fields")?;
    let end = index_fields(scanner, index)?;
    Ok(end_of_list.unwrap_or(end))
}

/// Checks and indexes the fields after an opening brace, and says where their object ends.
#[inline(never)]
fn index_fields(mut scanner: Scanner<'_>, index: &mut FieldIndex) -> Result<usize, Fault> {
    let head = &scanner.input[..scanner.input.len().min(MAX_INDEXED_LEN)];
    let mut fields = UsualFields::new(head, scanner.at);
    if index.fill(scanner.at, || fields.next()) > 0 {
        scanner.at = fields.end();
        index.set_text_around(PREFIX_LEN..head.len(), scanner.at);
    }
    if scanner.next_item(b'}', Item::Later)? { check_unindexed(scanner, index) } else { Ok(scanner.at) }
}

/// Checks the one or more fields that the index has not taken, and says where their object ends.
#[inline(never)]
fn check_unindexed(mut scanner: Scanner<'_>, index: &mut FieldIndex) -> Result<usize, Fault> {
    index.unindexed = NonZeroU32::new(scanner.at as u32);
    while !read_field(&mut scanner)?.is_last {}
    Ok(scanner.at)
}

/// Reads a field in any form. After the last, it moves past the closing brace.
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<Field, Fault> {
    let key = scanner.name()?;
    let value = if scanner.eat_literal(b":\"") {
        Some(scanner.rest_of_string()?)
    } else {
        scanner.expect(b':', "a colon")?;
        read_any_text(scanner)?
    };
    let is_last = !scanner.next_item(b'}', Item::Later)?;
    Ok(Field { key, value, is_last })
}
