//! Searching eight bytes at a time.
//!
//! Most text here ends within a few words, sooner than a call to a vectorised search pays.

use core::ops::Range;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const ZEROS: u64 = ONES * b'0' as u64;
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

/// The `N` bytes from `at`.
#[inline(always)]
pub(crate) fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    // Put so, a loop needs one comparison for each.
    if at > bytes.len().checked_sub(N)? {
        return None;
    }
    bytes[at..].first_chunk()
}

/// The eight bytes from `at`, with the first as the lowest.
#[inline(always)]
pub(crate) fn load(bytes: &[u8], at: usize) -> Option<u64> {
    window(bytes, at).copied().map(u64::from_le_bytes)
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

/// The first of sixteen places whose byte `mark` marks, or else 16. It has no branch for a CPU to guess.
#[inline(always)]
pub(crate) fn first_of_two(bytes: &[u8; 16], mark: impl Fn(u64) -> u64) -> usize {
    let words = u128::from_le_bytes(*bytes);
    (u128::from(mark(words as u64)) | u128::from(mark((words >> 64) as u64)) << 64).trailing_zeros() as usize
        / 8
}

/// The number that up to 16 digits spell, without a branch for each. Gives up on any in the first word of `bytes`.
#[inline(always)]
pub(crate) fn digits(bytes: &[u8], range: Range<usize>) -> Option<i64> {
    let last = load(bytes, range.end.checked_sub(8)?)?;
    match range.end - range.start {
        count @ 1..=8 => last_digits(last, count),
        count @ 9..=16 => {
            let front = last_digits(load(bytes, range.end.checked_sub(16)?)?, count - 8)?;
            Some(front * 100_000_000 + last_digits(last, 8)?)
        }
        _ => None,
    }
}

/// The number that up to 15 digits from `at` spell, and how many they are. Gives up on more than seven
/// near the end of `bytes`.
#[inline(always)]
pub(crate) fn leading_digits(bytes: &[u8], at: usize) -> Option<(i64, usize)> {
    let count = |word: u64| not_digits(word ^ ZEROS).trailing_zeros() as usize / 8;
    let front = match load(bytes, at) {
        Some(word) => word,
        None => load_tail(bytes, at)?,
    };
    match count(front) {
        0 => None,
        count @ 1..8 => Some((value_of((front ^ ZEROS) << (64 - 8 * count)), count)),
        _ => {
            let count = Some(8 + count(load(bytes, at + 8)?)).filter(|&count| count < 16)?;
            let last = load(bytes, at + count - 8)? ^ ZEROS;
            Some((value_of((front ^ ZEROS) << 8 << (120 - 8 * count)) * 100_000_000 + value_of(last), count))
        }
    }
}

/// The number in the last `count` bytes of a word, if they are digits.
#[inline(always)]
fn last_digits(word: u64, count: usize) -> Option<i64> {
    let ones = (word ^ ZEROS) & u64::MAX << (64 - 8 * count);
    (not_digits(ones) == 0).then(|| value_of(ones))
}

/// Sets the top bit of each byte that is over 9. Bytes after the first may be marked wrongly.
#[inline(always)]
fn not_digits(ones: u64) -> u64 {
    (ones | ones.wrapping_add(ONES * (0x80 - 10))) & HIGH_BITS
}

/// The number whose digits are the bytes of a word, with the lowest as the first.
#[inline(always)]
fn value_of(ones: u64) -> i64 {
    // Each step joins neighbours into a number of twice as many digits.
    let twos = ones.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64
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
    fn leading_digits_end_at_the_first_other_byte() {
        for len in 0..20 {
            let text = alloc::format!("{},1234567890123456", &"90817263540918273645"[..len]);
            let expected = text[..len].parse().ok().filter(|_| len < 16).map(|value| (value, len));
            assert_eq!(leading_digits(text.as_bytes(), 0), expected);
        }
    }
}
