//! Searching many bytes at once, with the vector instructions of x86-64, ARM64 or WebAssembly.
//!
//! A *test* turns a block into one that has 0xFF for each byte that matches. *Marks* have a bit for each byte, with the
//! first as the lowest: the quotes of `"ab":"c"` are `0b1010_1001`. So `trailing_zeros` is the place of the first match.

use wide::u8x16;

use super::word::window;

/// One vector register of any of those CPUs.
pub(crate) type Block = u8x16;

/// The bytes in a block.
pub(crate) const LEN: usize = 16;

/// The most bytes that one set of marks can cover.
pub(crate) const WINDOW: usize = u64::BITS as usize;

/// Clears the first mark, if there is one: subtracting 1 inverts that bit and the zeros below it.
#[inline(always)]
pub(crate) fn without_first(marks: u64) -> u64 {
    marks & marks.wrapping_sub(1)
}

/// Tests for the bytes that equal `byte`.
#[inline(always)]
pub(crate) fn equal(block: Block, byte: u8) -> Block {
    block.cmp_eq(Block::splat(byte))
}

/// Tests for the bytes that are no greater than `byte`.
#[inline(always)]
pub(crate) fn up_to(block: Block, byte: u8) -> Block {
    block.min(Block::splat(byte)).cmp_eq(block)
}

/// The block from `at`, if there are so many bytes.
#[inline(always)]
pub(crate) fn load(bytes: &[u8], at: usize) -> Option<Block> {
    window(bytes, at).copied().map(Block::new)
}

/// The marks of a test's result.
#[inline(always)]
pub(crate) fn to_marks(matches: Block) -> u64 {
    u64::from(matches.move_mask() as u16)
}

/// The marks of up to four whole blocks.
#[inline(always)]
pub(crate) fn marks_in<const N: usize>(bytes: &[u8; N], test: impl Fn(Block) -> Block) -> u64 {
    const { assert!(N <= WINDOW && N.is_multiple_of(LEN)) };
    let mut marks = 0;
    for (index, block) in bytes.as_chunks::<LEN>().0.iter().enumerate() {
        marks |= to_marks(test(Block::new(*block))) << (index * LEN);
    }
    marks
}

/// The marks of the `N` bytes from `at`, or of as many as there are.
#[inline(always)]
pub(crate) fn marks<const N: usize>(bytes: &[u8], at: usize, test: impl Fn(Block) -> Block) -> u64 {
    match window::<N>(bytes, at) {
        Some(window) => marks_in(window, test),
        None => marks_of_tail::<N>(bytes, at, test),
    }
}

/// Tests the last `N` bytes, and shifts out the marks of those before `at`.
#[inline(never)]
fn marks_of_tail<const N: usize>(bytes: &[u8], at: usize, test: impl Fn(Block) -> Block) -> u64 {
    if at >= bytes.len() {
        return 0;
    }
    let last = bytes.last_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; N];
        padded[N - bytes.len()..].copy_from_slice(bytes);
        padded
    });
    marks_in(&last, test) >> (N - (bytes.len() - at))
}

/// The first position from `at` whose byte passes `test`.
#[inline(always)]
pub(crate) fn find(bytes: &[u8], mut at: usize, test: impl Fn(Block) -> Block + Copy) -> Option<usize> {
    loop {
        let marks = marks::<LEN>(bytes, at, test);
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize);
        }
        at += LEN;
        if at >= bytes.len() {
            return None;
        }
    }
}

/// Whether any byte passes `test`. Up to 32 bytes this needs no loop, and for constant text the compiler works it out.
///
/// A piece from each end covers any length up to twice the piece, by overlapping: 11 bytes are `0..8` and `3..11`.
#[inline(always)]
pub(crate) fn any(bytes: &[u8], test: impl Fn(Block) -> Block + Copy) -> bool {
    let len = bytes.len();
    let of_words =
        |front: u64, back: u64| Block::new((u128::from(front) | u128::from(back) << 64).to_le_bytes());
    // Multiplying by this repeats four bytes in a word.
    let twice = |quarter: [u8; 4]| u64::from(u32::from_le_bytes(quarter)) * 0x1_0000_0001;
    let matches = if len > 2 * LEN {
        return any_long(bytes, test);
    } else if let Some((front, back)) = ends::<LEN>(bytes) {
        test(Block::new(front)) | test(Block::new(back))
    } else if let Some((front, back)) = ends::<8>(bytes) {
        test(of_words(u64::from_le_bytes(front), u64::from_le_bytes(back)))
    } else if let Some((front, back)) = ends::<4>(bytes) {
        test(of_words(twice(front), twice(back)))
    } else if len > 0 {
        let all = twice([bytes[0], bytes[len / 2], bytes[len - 1], bytes[0]]);
        test(of_words(all, all))
    } else {
        return false;
    };
    to_marks(matches) != 0
}

#[inline(always)]
fn ends<const N: usize>(bytes: &[u8]) -> Option<([u8; N], [u8; N])> {
    Some((*bytes.first_chunk()?, *bytes.last_chunk()?))
}

#[inline(never)]
fn any_long(bytes: &[u8], test: impl Fn(Block) -> Block + Copy) -> bool {
    find(bytes, 0, test).is_some()
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn a_byte_is_seen_at_any_place() {
        for (len, place) in (0..70).flat_map(|len| (0..=len).map(move |place| (len, place))) {
            let mut bytes = [0; 70];
            bytes[place] = 1;
            assert_eq!(any(&bytes[..len], |block| equal(block, 1)), place < len, "{place} of {len}");
        }
    }

    #[test]
    fn marks_are_those_of_a_plain_search() {
        let mut random = fastrand::Rng::with_seed(1);
        let test = |block| up_to(block, 1) | equal(block, 200);
        for len in 0..140 {
            let bytes =
                Vec::from_iter((0..len).map(|_| [0, 1, 200, 2, 199, 255][random.usize(..6 * 9).min(5)]));
            for at in 0..len + 3 {
                let matches = (at..len).filter(|&place| matches!(bytes[place], 0 | 1 | 200));
                let near = matches.clone().filter(|place| place - at < 64);
                assert_eq!(marks::<64>(&bytes, at, test), near.map(|place| 1 << (place - at)).sum());
                assert_eq!(find(&bytes, at, test), matches.clone().next());
            }
        }
    }
}
