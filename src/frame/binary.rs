//! The binary header:
//! `i16 code | u8 language | i16 version | i32 opaque | i32 flag | i32 n, remark | i32 n, fields`,
//! where a field is `i16 n, key | i32 n, value`.

use bytes::BytesMut;

use super::fields::{Field, Note, Notes, REACH};
use super::view::Parts;
use super::{EncodeError, Encoding, Envelope, FieldWriter, Fields, PREFIX_LEN};
use crate::json::scan::{Fault, Scanner, Span};
use crate::scan::cursor::{Cursor, with_decimal};
use crate::scan::word::load;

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
    scanner.at = note_fields(&scanner.input[..fields.end.min(REACH)], fields.start, &mut parts.notes);
    if scanner.at < fields.end {
        parts.notes.check_rest(scanner, Encoding::Binary)?;
    }
    Ok(())
}

/// Notes as many fields as it can, and says where they end.
#[inline(always)]
fn note_fields(head: &[u8], start: usize, notes: &mut Notes) -> usize {
    let (mut at, mut long) = (start as u32 as usize, 0u32);
    let count = notes.fill(start, || {
        let (start, len) = match load(head, at) {
            // The keys of the most common request have one letter. A CPU that guesses so has a load less to wait for.
            Some(word) if word as u16 == u16::from_le_bytes([0, 1]) => {
                (at + 2 + 1 + 4, ((word >> 24) as u32).swap_bytes())
            }
            _ => {
                let &[0, key_len] = head.get(at..at + 2)? else { return None };
                let start = at + 2 + usize::from(key_len) + 4;
                (start, u32::from_be_bytes(*head.get(start - 4..start)?.first_chunk()?))
            }
        };
        at = Some(start as u64 + u64::from(len)).filter(|&end| end <= head.len() as u64)? as usize;
        long = long << 1 | u32::from(len > 0x7F);
        Some(Note(start as u16, at as i16))
    });
    // The length of a longer value may not pass for ASCII.
    if let Some(start) = long.checked_ilog2().and_then(|bit| notes.value_start(count - 1 - bit as usize)) {
        notes.text_end = start - 4;
    }
    at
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

#[inline(never)]
pub(super) fn write(
    envelope: &Envelope<'_>,
    fields: Fields<'_>,
    room: &mut [u8],
) -> Result<usize, EncodeError> {
    let mut out = Cursor::new(room);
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

    let in_front = out.advance(4);
    let len = envelope.write_fields(fields, out.rest).ok_or_else(|| unfit("a key over 32767 bytes"))?;
    Cursor::new(in_front.unwrap_or_default()).put(&length(len));
    Ok(out.len() + len)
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
    /// Says how long the fields are, if their keys fit.
    #[inline(always)]
    pub fn run(room: &'a mut [u8], write: impl FnOnce(&mut Self)) -> Option<usize> {
        let mut writer = Self { out: Cursor::new(room), keys_fit: true };
        write(&mut writer);
        writer.keys_fit.then_some(writer.out.len())
    }

    #[inline(always)]
    fn bytes(&mut self, key: &str, value: &[u8]) {
        self.keys_fit &= i16::try_from(key.len()).is_ok();
        // Taking the room for all four parts at once spares three checks.
        if let Some(room) = self.out.advance(2 + key.len() + 4 + value.len()) {
            let key_len = (key.len() as u16).to_be_bytes();
            Cursor::new(room).put(&key_len).put(key.as_bytes()).put(&length(value.len())).put(value);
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
