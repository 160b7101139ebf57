//! Searching eight bytes at a time.
//!
//! Most text here ends within a few words, sooner than a call to a vectorised search pays.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Sets the top bit of the first byte of `word` that is under `limit`. Later bytes may be marked wrongly.
#[inline(always)]
pub(crate) const fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * limit as u64) & !word & (ONES << 7)
}

/// Like [`below`], for the first byte that equals `byte`.
#[inline(always)]
pub(crate) const fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * byte as u64), 1)
}

/// The first position from `at` whose byte `mark` marks.
#[inline(always)]
pub(crate) fn find(bytes: &[u8], mut at: usize, mark: impl Fn(u64) -> u64) -> Option<usize> {
    while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let marks = mark(u64::from_le_bytes(*word));
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    bytes.get(at..)?.iter().position(|&byte| mark(byte.into()) & 0x80 != 0).map(|found| at + found)
}
