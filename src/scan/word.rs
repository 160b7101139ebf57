//! Reading digits eight at a time, in an ordinary `u64`, and other work on a few bytes.
//!
//! A *word* is eight bytes loaded little-endian, so the first byte in memory is the lowest. The examples show bytes in
//! hexadecimal and in memory order, the lowest on the left.

use core::ops::Range;

/// 0x01 in each byte. Multiplying it by a byte repeats that byte eight times.
const ONES: u64 = u64::from_le_bytes([1; 8]);
/// The digit `0` in each byte. XOR with it turns the digits `0` to `9` into the values 0 to 9.
const ZEROS: u64 = ONES * b'0' as u64;
/// 0x80 in each byte.
pub(crate) const HIGH_BITS: u64 = ONES << 7;

/// The `N` bytes from `at`, if there are so many.
#[inline]
pub(crate) fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    bytes.get(at..at.wrapping_add(N))?.first_chunk()
}

/// The eight bytes from `at`, with the first as the lowest.
#[inline]
pub(crate) fn load(bytes: &[u8], at: usize) -> Option<u64> {
    window(bytes, at).copied().map(u64::from_le_bytes)
}

/// Whether a word starts with `prefix`, which is shorter than it.
///
/// For the prefix `,"` this is `word & 0xFFFF == 0x222C`: the compiler works out both constants.
#[inline]
pub(crate) fn starts_with(word: u64, prefix: &[u8]) -> bool {
    let mask = (1 << (8 * prefix.len())) - 1;
    let expected = prefix.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    word & mask == expected
}

/// The fewer than eight bytes from `at` to the end, filled up with 0xFF, which is no digit.
///
/// It loads the last whole word, and shifts out what lies before `at`. A shift brings in zeros, so the word is
/// inverted before and after.
///
/// ```text
/// last word  61 62 63 64 65 66 67 68    with a tail of 3
/// result     66 67 68 FF FF FF FF FF
/// ```
#[inline(always)]
fn load_tail(bytes: &[u8], at: usize) -> Option<u64> {
    let tail = bytes.get(at..).filter(|tail| !tail.is_empty())?;
    Some(match bytes.last_chunk() {
        Some(last) => !(!u64::from_le_bytes(*last) >> (64 - 8 * tail.len())),
        None => tail.iter().rev().fold(u64::MAX, |word, &byte| word << 8 | u64::from(byte)),
    })
}

/// The number that up to 16 digits spell, without a branch for each.
///
/// It loads the words that *end* with the range, so it gives up if they would start before `bytes`.
///
/// ```text
/// text   "g":"1700000000123
/// words    ":"17000            its last 5 digits:      17000 * 100_000_000
///                  00000123    its last 8 digits:  +     123
/// ```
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
///
/// Shifting the digits to the end of their word drops what follows them, and brings in leading zeros.
///
/// ```text
/// text     4  7  9  ,  "  f  l  a
/// ^ ZEROS  04 07 09 1C 12 56 5C 51    the first value over 9 is byte 3
/// shifted  00 00 00 00 00 04 07 09    which is 479
/// ```
#[inline(always)]
pub(crate) fn leading_digits(bytes: &[u8], at: usize) -> Option<(i64, usize)> {
    let count_digits = |word: u64| not_digits(word ^ ZEROS).trailing_zeros() as usize / 8;
    let front = match load(bytes, at) {
        Some(word) => word,
        None => load_tail(bytes, at)?,
    };
    match count_digits(front) {
        0 => None,
        count @ 1..8 => Some((value_of((front ^ ZEROS) << (64 - 8 * count)), count)),
        _ => {
            let count = 8 + count_digits(load(bytes, at + 8)?);
            if count >= 16 {
                return None;
            }
            // The last eight digits fill a word, and the `count - 8` before them are in `front`. If those are none,
            // one shift would be by 64, which overflows; so there are two.
            let low = load(bytes, at + count - 8)? ^ ZEROS;
            let high = (front ^ ZEROS) << 8 << (120 - 8 * count);
            Some((value_of(high) * 100_000_000 + value_of(low), count))
        }
    }
}

/// The number in the last `count` bytes of a word, if they are digits. The bytes before become leading zeros.
#[inline]
fn last_digits(word: u64, count: usize) -> Option<i64> {
    let ones = (word ^ ZEROS) & u64::MAX << (64 - 8 * count);
    (not_digits(ones) == 0).then(|| value_of(ones))
}

/// Has 0x80 in the first byte that is over 9, and 0 in those before it.
///
/// Adding 0x76 takes 09 to 7F and 0A to 80. The OR keeps the top bit of a byte so large that the sum wraps around.
#[inline]
fn not_digits(ones: u64) -> u64 {
    (ones | ones.wrapping_add(ONES * (0x80 - 10))) & HIGH_BITS
}

/// The number whose digits are the bytes of a word, with the lowest as the first.
///
/// Each step joins neighbours into a number of twice as many digits. Multiplying by `10 << 8 | 1` adds ten times each
/// byte to the next one, and the shift and the mask keep every other sum. In decimal:
///
/// ```text
/// ones   1  2  3  4  5  6  7  8
/// twos   12    34    56    78
/// fours  1234        5678
/// value  12345678
/// ```
#[inline]
fn value_of(ones: u64) -> i64 {
    let twos = ones.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64
}

/// Copies between slices of the same length. Up to 32 bytes this needs no call.
///
/// Two copies of a fixed size cover any length up to twice that size, by overlapping: 11 bytes are `0..8` and `3..11`.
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
