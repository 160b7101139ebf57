//! Telling which of a header's keys a field has, with no branch that depends on the key.
//!
//! Go's client shuffles its fields for each request, so a CPU could not guess its way through a chain of comparisons.

use crate::scan::block::{self, Block, LEN};

/// The length of the longest key.
const MAX_KEY_LEN: usize = 2 * LEN;
/// The most keys in a table, with the blank one.
const MAX_KEYS: usize = 32;
const SLOT_BITS: u32 = 7;

/// A perfect hash of some keys, which the compiler works out. They are numbered in the order that they are given.
pub(crate) struct KeyTable {
    /// It gives each key a slot of its own.
    multiplier: u32,
    /// The number of the only key that can be in each slot. The last key is blank, and is in all unused ones.
    slots: [u8; 1 << SLOT_BITS],
    lens: [u8; MAX_KEYS],
    /// Filled up with zeros.
    keys: [[u8; MAX_KEY_LEN]; MAX_KEYS],
}

impl KeyTable {
    const BLANK: u8 = MAX_KEYS as u8 - 1;

    /// Fails to compile if two keys agree in all that [`slot`](Self::slot) looks at.
    pub const fn new(own: &[&str], inherited: &[&str]) -> Self {
        assert!(own.len() + inherited.len() < MAX_KEYS);
        let mut table = Self {
            multiplier: 1,
            slots: [Self::BLANK; 1 << SLOT_BITS],
            lens: [0; MAX_KEYS],
            keys: [[0; MAX_KEY_LEN]; MAX_KEYS],
        };
        let mut number = 0;
        while number < own.len() + inherited.len() {
            let key = if number < own.len() { own[number] } else { inherited[number - own.len()] }.as_bytes();
            let slot = table.slot(key);
            if table.slots[slot] != Self::BLANK {
                // Start again, with the next of some odd numbers that look random.
                table.multiplier = table.multiplier.wrapping_mul(0x9E37_79B1);
                table.slots = [Self::BLANK; 1 << SLOT_BITS];
                number = 0;
                continue;
            }
            table.slots[slot] = number as u8;
            table.lens[number] = key.len() as u8;
            table.keys[number].split_at_mut(key.len()).0.copy_from_slice(key);
            number += 1;
        }
        table
    }

    /// The number of the key that is the first `len` of some bytes. It is quicker if more follow.
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], len: usize) -> Option<usize> {
        if !(1..=MAX_KEY_LEN).contains(&len) {
            return None;
        }
        let Some(window) = bytes.first_chunk::<MAX_KEY_LEN>() else {
            return self.find_last(bytes.get(..len)?);
        };
        let number = usize::from(self.slots[self.slot(&window[..len])]) % MAX_KEYS;
        let known = &self.keys[number];
        // A header has short keys or long ones, so the first test is easy to guess.
        let agrees = if len == 1 { window[0] == known[0] } else { common_len(window, known) >= len };
        (agrees && usize::from(self.lens[number]) == len).then_some(number)
    }

    /// Like [`find`](Self::find), for a key with little after it.
    #[inline(never)]
    fn find_last(&self, key: &[u8]) -> Option<usize> {
        let number = usize::from(self.slots[self.slot(key)]);
        (self.keys[number][..self.lens[number].into()] == *key).then_some(number)
    }

    /// Hashes a key's length, its last byte and an early one, which tells `minOffset` from `maxOffset`.
    #[inline(always)]
    const fn slot(&self, key: &[u8]) -> usize {
        let len = key.len();
        let features = (len as u32) << 16 | (key[len / 4] as u32) << 8 | key[len - 1] as u32;
        (features.wrapping_mul(self.multiplier) >> (u32::BITS - SLOT_BITS)) as usize
    }
}

/// How many bytes at the front are equal.
#[inline(always)]
fn common_len(a: &[u8; MAX_KEY_LEN], b: &[u8; MAX_KEY_LEN]) -> usize {
    let (a, _) = a.as_chunks();
    let (b, _) = b.as_chunks();
    let marks = |index: usize| block::to_marks(Block::new(a[index]).cmp_eq(Block::new(b[index])));
    (marks(0) | marks(1) << LEN).trailing_ones() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_keys_are_found() {
        const KEYS: [&str; 5] = ["a", "topic", "batch", "defaultTopicQueueNums", "bname"];
        let table = KeyTable::new(&KEYS[..4], &KEYS[4..]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut bytes = KEYS[random.usize(..KEYS.len())].as_bytes().to_vec();
            let at = random.usize(..bytes.len());
            match random.u8(..4) {
                0 => bytes[at] ^= 1 << random.u8(..8),
                1 => _ = bytes.remove(at),
                2 => bytes.insert(at + 1, 0),
                _ => {}
            }
            let len = bytes.len();
            let expected = KEYS.iter().position(|key| key.as_bytes() == bytes);
            bytes.resize(len + random.usize(..40), 0);
            assert_eq!(table.find(&bytes, len), expected, "{bytes:?}");
        }
    }
}
