//! Asking whether any of many bytes is of some kind, which compilers do with vector instructions.
//!
//! Write tests with `|` and `&`: a branch in one keeps it from being vectorised.

/// The bytes in a block: one vector register of any x86-64 or ARM64 CPU.
pub(crate) const LEN: usize = 16;

/// Whether any of `N` places passes `test`.
#[inline(always)]
pub(crate) fn any_of<const N: usize>(test: impl Fn(usize) -> bool) -> bool {
    // No early return: that lets all `N` tests become one vector comparison.
    let mut found = false;
    let mut at = 0;
    while at < N {
        found |= test(at);
        at += 1;
    }
    found
}

/// Whether any byte passes `test`. From 4 to 32 bytes this needs no loop.
///
/// A block from each end covers any length up to twice the block, by overlapping: 11 bytes are `0..8` and `3..11`.
#[inline(always)]
pub(crate) fn any(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
        let front = &bytes[..N];
        let back = &bytes[bytes.len() - N..];
        any_of::<N>(|at| test(front[at]) | test(back[at]))
    }
    match bytes.len() {
        ..4 => bytes.iter().any(|&byte| test(byte)),
        4..8 => ends::<4>(bytes, test),
        8..LEN => ends::<8>(bytes, test),
        LEN..=32 => ends::<LEN>(bytes, test),
        _ => any_long(bytes, test),
    }
}

/// [`any`] for more than 32 bytes. The last block may overlap the one before it.
#[inline(never)]
fn any_long(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    let (blocks, _) = bytes.as_chunks::<{ 2 * LEN }>();
    let last = &bytes[bytes.len() - 2 * LEN..];
    for block in blocks {
        if any_of::<{ 2 * LEN }>(|at| test(block[at])) {
            return true;
        }
    }
    any_of::<{ 2 * LEN }>(|at| test(last[at]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_byte_is_seen_at_any_place() {
        for (len, place) in (0..70).flat_map(|len| (0..=len).map(move |place| (len, place))) {
            let mut bytes = [0; 70];
            bytes[place] = 1;
            assert_eq!(super::any(&bytes[..len], |byte| byte == 1), place < len, "{place} of {len}");
        }
    }
}
