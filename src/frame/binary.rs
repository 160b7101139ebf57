//! The binary header:
//! `i16 code | u8 language | i16 version | i32 opaque | i32 flag | i32 n, remark | i32 n, fields`,
//! where a field is `i16 n, key | i32 n, value`.

use bytes::BytesMut;

use super::fields::Field;
use super::view::Parts;
use super::{EncodeError, Encoding, Envelope, FieldWriter, Header, PREFIX_LEN};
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
    parts.remark = long_block(&mut scanner, "a remark that fits in the header")?.into();

    const FIELDS: &str = "fields that end where the header does";
    let fields = long_block(&mut scanner, FIELDS)?;
    if fields.end != scanner.input.len() {
        return Err(scanner.fault(FIELDS));
    }
    scanner.at = fields.start;
    while scanner.at < scanner.input.len() {
        parts.notes.push(scanner.at, read_field(&mut scanner)?);
    }
    Ok(())
}

#[inline(always)]
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<Field, Fault> {
    const KEY: &str = "a key that fits in the header";
    let key_len = i16::from_be_bytes(take(scanner, KEY)?);
    let key = block(scanner, key_len.into(), KEY)?;
    Ok(Field { key, value: Some(long_block(scanner, "a value that fits in the header")?) })
}

#[inline(always)]
fn take<const N: usize>(scanner: &mut Scanner<'_>, expected: &'static str) -> Result<[u8; N], Fault> {
    let bytes =
        scanner.input.get(scanner.at..).and_then(<[u8]>::first_chunk).ok_or(scanner.fault(expected))?;
    scanner.at += N;
    Ok(*bytes)
}

#[inline(always)]
fn long_block(scanner: &mut Scanner<'_>, expected: &'static str) -> Result<Span, Fault> {
    let len = i32::from_be_bytes(take(scanner, expected)?);
    block(scanner, len, expected)
}

#[inline(always)]
fn block(scanner: &mut Scanner<'_>, len: i32, expected: &'static str) -> Result<Span, Fault> {
    // A negative length turns into one that is far too large.
    let (start, len) = (scanner.at, len as usize);
    if len > scanner.input.len() - start {
        return Err(scanner.fault(expected));
    }
    scanner.at += len;
    Ok(Span::plain(start..scanner.at))
}

#[inline]
pub(super) fn write<'h>(
    envelope: &Envelope<'_>,
    header: &impl Header<'h>,
    out: &mut BytesMut,
) -> Result<(), EncodeError> {
    let unfit = |what| EncodeError::Unfit { what, encoding: Encoding::Binary };
    let code = i16::try_from(envelope.code).map_err(|_| unfit("a code beyond 16 bits"))?;
    let version = i16::try_from(envelope.format.version.0).map_err(|_| unfit("a version beyond 16 bits"))?;
    let language = envelope.format.language.code().ok_or_else(|| unfit("a language without a number"))?;
    let mut fixed = [language; 17];
    fixed[..2].copy_from_slice(&code.to_be_bytes());
    fixed[3..5].copy_from_slice(&version.to_be_bytes());
    fixed[5..9].copy_from_slice(&envelope.opaque.to_be_bytes());
    fixed[9..13].copy_from_slice(&envelope.flags.0.to_be_bytes());
    fixed[13..].copy_from_slice(&length(envelope.remark.len()));
    out.extend_from_slice(&fixed);
    if !envelope.remark.is_empty() {
        out.extend_from_slice(envelope.remark.as_bytes());
    }

    out.extend_from_slice(&[0; 4]);
    let start = out.len();
    let mut writer = Writer { out, keys_fit: true };
    envelope.write_fields(header, &mut writer);
    if !writer.keys_fit {
        return Err(unfit("a key over 32767 bytes"));
    }
    let fields_len = length(out.len() - start);
    out[start - 4..start].copy_from_slice(&fields_len);
    Ok(())
}

/// A length that this cuts short makes the header too long, which is refused afterwards.
#[inline(always)]
fn length(len: usize) -> [u8; 4] {
    (len as u32).to_be_bytes()
}

struct Writer<'a> {
    out: &'a mut BytesMut,
    keys_fit: bool,
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        self.keys_fit &= i16::try_from(key.len()).is_ok();
        self.out.extend_from_slice(&(key.len() as u16).to_be_bytes());
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(&length(value.len()));
        self.out.extend_from_slice(value.as_bytes());
    }
}

/// Appends the header in `head` with another opaque.
pub(super) fn replace_opaque(head: &[u8], opaque: i32, out: &mut BytesMut) {
    out.extend_from_slice(&head[PREFIX_LEN..OPAQUE.start]);
    out.extend_from_slice(&opaque.to_be_bytes());
    out.extend_from_slice(&head[OPAQUE.end..]);
}
