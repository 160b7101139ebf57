//! Searching eight bytes at a time.
//!
//! Most text here ends within a few words, sooner than a call to a vectorised search pays.

use core::ops::Range;

const ONES: u64 = u64::from_le_bytes([1; 8]);
pub(crate) const HIGH_BITS: u64 = ONES << 7;

/// Sets the top bit of every byte of `word` that is under `limit`. Bytes after the first may be marked wrongly.
#[inline(always)]
pub(crate) const fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * limit as u64) & !word & HIGH_BITS
}

/// Like [`below`], for the bytes that equal an ASCII `byte`.
#[inline(always)]
pub(crate) const fn equal(word: u64, byte: u8) -> u64 {
    (word ^ (ONES * byte as u64)).wrapping_sub(ONES) & !word & HIGH_BITS
}

/// The eight bytes from `at`, with the first as the lowest.
#[inline(always)]
pub(crate) fn load(bytes: &[u8], at: usize) -> Option<u64> {
    // Put so, a loop needs one comparison for each word.
    if at > bytes.len().checked_sub(8)? {
        return None;
    }
    Some(u64::from_le_bytes(*bytes[at..].first_chunk()?))
}

/// Whether a word starts with `prefix`, which is shorter than it.
#[inline(always)]
pub(crate) fn starts_with(word: u64, prefix: &[u8]) -> bool {
    word & ((1 << (8 * prefix.len())) - 1)
        == prefix.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The fewer than eight bytes from `at` to the end, filled up with 0xFF, which no search marks.
#[inline(always)]
fn load_tail(bytes: &[u8], at: usize) -> Option<u64> {
    let tail = bytes.get(at..).filter(|tail| !tail.is_empty())?;
    Some(match bytes.last_chunk() {
        Some(last) => !(!u64::from_le_bytes(*last) >> (64 - 8 * tail.len())),
        None => tail.iter().rev().fold(u64::MAX, |word, &byte| word << 8 | u64::from(byte)),
    })
}

/// The first position from `at` whose byte `mark` marks.
#[inline(always)]
pub(crate) fn find(bytes: &[u8], at: usize, mark: impl Fn(u64) -> u64) -> Option<usize> {
    match find_in_words(bytes, at, &mark) {
        Ok(found) => Some(found),
        Err(tail) => first(tail, mark(load_tail(bytes, tail)?)),
    }
}

/// Like [`find`], but stops at the last whole word, and then says where that ends.
#[inline(always)]
pub(crate) fn find_in_words(bytes: &[u8], mut at: usize, mark: impl Fn(u64) -> u64) -> Result<usize, usize> {
    loop {
        match first(at, mark(load(bytes, at).ok_or(at)?)) {
            Some(found) => return Ok(found),
            None => at += 8,
        }
    }
}

/// The position of the first marked byte of the word from `at`.
#[inline(always)]
pub(crate) fn first(at: usize, marks: u64) -> Option<usize> {
    (marks != 0).then(|| at + marks.trailing_zeros() as usize / 8)
}

/// The number that up to 16 digits spell, without a branch for each. Gives up on any in the first word of `bytes`.
#[inline(always)]
pub(crate) fn digits(bytes: &[u8], range: Range<usize>) -> Option<i64> {
    let before = |end: usize, count| last_digits(load(bytes, end.checked_sub(8)?)?, count);
    match range.end - range.start {
        count @ 1..=8 => before(range.end, count),
        count @ 9..=16 => Some(before(range.end - 8, count - 8)? * 100_000_000 + before(range.end, 8)?),
        _ => None,
    }
}

/// The number in the last `count` bytes of a word, if they are digits.
#[inline(always)]
fn last_digits(word: u64, count: usize) -> Option<i64> {
    let ones = (word ^ (ONES * b'0' as u64)) & u64::MAX << (64 - 8 * count);
    if (ones | ones.wrapping_add(ONES * (0x80 - 10))) & HIGH_BITS != 0 {
        return None;
    }
    // Each step joins neighbours into a number of twice as many digits.
    let twos = ones.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64)
}

/// Compares slices of the same length. From 4 to 32 bytes this needs no call.
#[inline(always)]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    match b.len() {
        8..=16 => ends::<8>(a, b),
        4..8 => ends::<4>(a, b),
        17..=32 => ends::<16>(a, b),
        _ => a == b,
    }
}

/// Copies between slices of the same length. Up to 32 bytes this needs no call.
#[inline(always)]
pub(crate) fn copy(to: &mut [u8], from: &[u8]) {
    #[inline(always)]
    fn ends<const N: usize>(to: &mut [u8], from: &[u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..from.len()].copy_from_slice(&from[last..]);
    }
    match from.len() {
        4..8 => ends::<4>(to, from),
        8..16 => ends::<8>(to, from),
        16..=32 => ends::<16>(to, from),
        _ => to.copy_from_slice(from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_read_as_the_standard_library_reads_them() {
        let text = "99999999_9081726354091827_99";
        for range in (8..text.len()).flat_map(|start| (start..text.len()).map(move |end| start..end)) {
            assert_eq!(digits(text.as_bytes(), range.clone()), text[range].parse().ok());
        }
        for byte in 0..=u8::MAX {
            let bytes = [b'1', b'1', b'1', b'1', b'1', b'1', byte, b'1'];
            assert_eq!(digits(&bytes, 5..8).is_some(), byte.is_ascii_digit());
        }
    }

    #[test]
    fn same_sees_a_difference_at_any_place() {
        for len in 0..40 {
            assert!(same(&[0; 40][..len], &[0; 40][..len]));
            for at in 0..len {
                let mut other = [0; 40];
                other[at] = 1;
                assert!(!same(&[0; 40][..len], &other[..len]), "{at} of {len}");
            }
        }
    }
}
