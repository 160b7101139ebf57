//! The stream's reports and chunk headers have fixed lengths, and a read may end anywhere in one.

/// Collects a record of `N` bytes from pieces.
#[derive(Debug)]
pub(super) struct Partial<const N: usize> {
    bytes: [u8; N],
    /// How many of them have come. It is less than `N`.
    len: usize,
}

impl<const N: usize> Default for Partial<N> {
    fn default() -> Self {
        Self { bytes: [0; N], len: 0 }
    }
}

impl<const N: usize> Partial<N> {
    /// Takes bytes off `input`, and gives the record if they complete it.
    pub fn fill(&mut self, input: &mut &[u8]) -> Option<[u8; N]> {
        let piece = input.split_off(..input.len().min(N - self.len))?;
        self.bytes[self.len..][..piece.len()].copy_from_slice(piece);
        self.len += piece.len();
        if self.len < N {
            return None;
        }
        self.len = 0;
        Some(self.bytes)
    }
}
