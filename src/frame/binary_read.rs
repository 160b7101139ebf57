//! Checking and indexing the binary header:
//! `i16 code | u8 language | i16 version | i32 opaque | i32 flag | i32 n, remark | i32 n, fields`,
//! where a field is `i16 n, key | i32 n, value`.

use core::num::NonZeroU32;

use super::index::{Entry, Field, FieldIndex, MAX_INDEXED_LEN, Parts};
use super::wire::PREFIX_LEN;
use crate::json::scan::{Fault, Scanner, Span};
use crate::scan::word::load;

/// Reads the header in `head`, which is a frame up to its body.
#[inline]
pub(super) fn read(head: &[u8], parts: &mut Parts) -> Result<(), Fault> {
    let mut scanner = Scanner { input: head, at: PREFIX_LEN };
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
    scanner.at =
        index_fields(&scanner.input[..fields.end.min(MAX_INDEXED_LEN)], fields.start, &mut parts.index);
    if scanner.at < fields.end {
        check_unindexed(scanner, &mut parts.index)?;
    }
    Ok(())
}

/// Indexes as many fields as it can, and says where they end.
#[inline]
fn index_fields(head: &[u8], start: usize, index: &mut FieldIndex) -> usize {
    // Through `u32`, the compiler knows that the sums below cannot overflow.
    let mut at = start as u32 as usize;
    // A bit for each value, the latest lowest. It is set if the value is over 127 bytes.
    let mut long_values = 0u32;
    let count = index.fill(start, || {
        let (start, len) = match load(head, at) {
            // The keys of the most common request have one letter. A CPU that guesses so has a load less to wait for,
            // as one word has it all: in `00 01 61 00 00 00 05 …`, bytes 3 to 6 are the length of the value of `a`.
            Some(word) if word as u16 == u16::from_le_bytes([0, 1]) => {
                (at + 2 + 1 + 4, ((word >> 24) as u32).swap_bytes())
            }
            _ => {
                let &[0, key_len] = head.get(at..at + 2)? else { return None };
                let start = at + 2 + usize::from(key_len) + 4;
                (start, u32::from_be_bytes(*head.get(start - 4..start)?.first_chunk()?))
            }
        };
        let end = start as u64 + u64::from(len);
        if end > head.len() as u64 {
            return None;
        }
        at = end as usize;
        long_values = long_values << 1 | u32::from(len > 0x7F);
        Some(Entry { start: start as u16, end: at as i16 })
    });
    // The length of a long value may not pass for ASCII, so the text ends before the first. That is the highest bit:
    // of five values, `0b00101` says that those at 2 and 4 are long.
    let mut text_end = head.len();
    if let Some(bit) = long_values.checked_ilog2()
        && let Some(start) = index.value_start(count - 1 - bit as usize)
    {
        text_end = usize::from(start) - 4;
    }
    if count > 0 {
        index.set_text_up_to(text_end);
    }
    at
}

/// Checks the one or more fields that the index has not taken.
#[inline(never)]
fn check_unindexed(mut scanner: Scanner<'_>, index: &mut FieldIndex) -> Result<(), Fault> {
    index.unindexed = NonZeroU32::new(scanner.at as u32);
    while !read_field(&mut scanner)?.is_last {}
    Ok(())
}

/// Reads a field with a key and a value of any length.
pub(super) fn read_field(scanner: &mut Scanner<'_>) -> Result<Field, Fault> {
    let key = block::<2>(scanner, "a key that fits in the header")?;
    let value = Some(block::<4>(scanner, "a value that fits in the header")?);
    Ok(Field { key, value, is_last: scanner.at == scanner.input.len() })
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
    // A negative length is refused as too long.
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
