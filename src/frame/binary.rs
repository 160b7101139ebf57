//! The binary header:
//! `i16 code | u8 language | i16 version | i32 opaque | i32 flag | i32 n, remark | i32 n, fields`,
//! where a field is `i16 n, key | i32 n, value`.

use bytes::BytesMut;

use super::fields::Field;
use super::value::Place;
use super::view::Parts;
use super::{EncodeError, Encoding, Envelope, FieldWriter, Fields, PREFIX_LEN};
use crate::cursor::{Cursor, with_decimal};
use crate::json::scan::{Fault, Scanner, Span};

const OPAQUE: core::ops::Range<usize> = PREFIX_LEN + 5..PREFIX_LEN + 9;

#[inline]
pub(super) fn read(mut scanner: Scanner<'_>, parts: &mut Parts) -> Result<(), Fault> {
    let [c0, c1, language, v0, v1, o0, o1, o2, o3, flags @ ..] = take::<13>(&mut scanner, "13 fixed bytes")?;
    parts.code = i16::from_be_bytes([c0, c1]).into();
    parts.language_code = language;
    parts.version = i16::from_be_bytes([v0, v1]).into();
    parts.opaque = i32::from_be_bytes([o0, o1, o2, o3]);
    parts.flags = i32::from_be_bytes(flags);
    parts.remark = block::<4>(&mut scanner, "a remark that fits in the header")?.into();

    const FIELDS: &str = "fields that end where the header does";
    let fields = block::<4>(&mut scanner, FIELDS)?;
    if fields.end != scanner.input.len() {
        return Err(scanner.fault(FIELDS));
    }
    scanner.at = fields.start;
    if fields.start < fields.end {
        parts.notes.fill(scanner, note_field, read_field)?;
    }
    Ok(())
}

#[inline(always)]
fn note_field(head: &[u8], at: usize) -> Option<(Place, usize, bool)> {
    let key_len = u8::try_from(u16::from_be_bytes(*head.get(at..at + 2)?.first_chunk()?)).ok()?;
    let start = at + 2 + usize::from(key_len) + 4;
    let len = u32::from_be_bytes(*head.get(start - 4..start)?.first_chunk()?);
    let end = start.checked_add(len as usize).filter(|&end| end <= head.len())?;
    Some((Place::from(Span::plain(start..end)).after_key(key_len), end, end < head.len()))
}

/// Reads a field, and says whether another follows.
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<(Field, bool), Fault> {
    let key = block::<2>(scanner, "a key that fits in the header")?;
    let value = Some(block::<4>(scanner, "a value that fits in the header")?);
    Ok((Field { key, value }, scanner.at < scanner.input.len()))
}

#[inline(always)]
fn take<const N: usize>(scanner: &mut Scanner<'_>, expected: &'static str) -> Result<[u8; N], Fault> {
    let bytes =
        scanner.input.get(scanner.at..).and_then(<[u8]>::first_chunk).ok_or(scanner.fault(expected))?;
    scanner.at += N;
    Ok(*bytes)
}

/// Reads a signed length of `N` bytes, and moves past so many.
#[inline(always)]
fn block<const N: usize>(scanner: &mut Scanner<'_>, expected: &'static str) -> Result<Span, Fault> {
    let len: [u8; N] = take(scanner, expected)?;
    let len = if len[0] < 0x80 {
        len.iter().fold(0, |len, &byte| len << 8 | usize::from(byte))
    } else {
        usize::MAX
    };
    let start = scanner.at;
    if len > scanner.input.len() - start {
        return Err(scanner.fault(expected));
    }
    scanner.at += len;
    Ok(Span::plain(start..scanner.at))
}

#[inline]
pub(super) fn write(
    envelope: &Envelope<'_>,
    fields: Fields<'_>,
    mut out: Cursor<'_>,
) -> Result<usize, EncodeError> {
    let unfit = |what| EncodeError::Unfit { what, encoding: Encoding::Binary };
    let code = i16::try_from(envelope.code).map_err(|_| unfit("a code beyond 16 bits"))?;
    let version = i16::try_from(envelope.format.version.0).map_err(|_| unfit("a version beyond 16 bits"))?;
    let language = envelope.format.language.code().ok_or_else(|| unfit("a language without a number"))?;
    out.put(&code.to_be_bytes()).put(&[language]).put(&version.to_be_bytes());
    out.put(&envelope.opaque.to_be_bytes())
        .put(&envelope.flags.0.to_be_bytes())
        .put(&length(envelope.remark.len()));
    if !envelope.remark.is_empty() {
        out.put(envelope.remark.as_bytes());
    }

    let start = out.put(&[0; 4]).at;
    envelope.write_fields(fields, &mut out)?;
    out.patch(start - 4, &length(out.at - start));
    Ok(out.at)
}

/// A length that this cuts short makes the header too long, which is refused afterwards.
#[inline(always)]
fn length(len: usize) -> [u8; 4] {
    (len as u32).to_be_bytes()
}

pub(super) struct Writer<'a> {
    out: Cursor<'a>,
    keys_fit: bool,
}

impl<'a> Writer<'a> {
    /// Says where the fields end, if their keys fit.
    #[inline(always)]
    pub fn run(out: Cursor<'a>, write: impl FnOnce(&mut Self)) -> Option<usize> {
        let mut writer = Self { out, keys_fit: true };
        write(&mut writer);
        writer.keys_fit.then_some(writer.out.at)
    }

    #[inline(always)]
    fn bytes(&mut self, key: &str, value: &[u8]) {
        self.keys_fit &= i16::try_from(key.len()).is_ok();
        // Taking the room for all four parts at once spares three checks.
        if let Some(buffer) = self.out.advance(2 + key.len() + 4 + value.len()) {
            let mut field = Cursor { buffer, at: 0 };
            field
                .put(&(key.len() as u16).to_be_bytes())
                .put(key.as_bytes())
                .put(&length(value.len()))
                .put(value);
        }
    }
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        self.bytes(key, value.as_bytes());
    }

    #[inline(always)]
    fn integer(&mut self, key: &str, value: i64) {
        with_decimal(
            value,
            #[inline(always)]
            |digits| self.bytes(key, digits),
        );
    }
}

/// Appends the header in `head` with another opaque.
pub(super) fn replace_opaque(head: &[u8], opaque: i32, out: &mut BytesMut) {
    out.extend_from_slice(&head[PREFIX_LEN..OPAQUE.start]);
    out.extend_from_slice(&opaque.to_be_bytes());
    out.extend_from_slice(&head[OPAQUE.end..]);
}
