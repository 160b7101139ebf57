use std::hint::black_box;

/// Consumes results: an ordered hash when checking, a plain sum when timing.
pub struct Sink {
    pub check: bool,
    pub digest: u64,
}

impl Sink {
    #[inline(always)]
    pub fn num(&mut self, n: impl Into<i64>) -> &mut Self {
        let before = if self.check { self.digest.wrapping_mul(31) } else { self.digest };
        self.digest = before.wrapping_add(n.into() as u64);
        self
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        if self.check {
            bytes.iter().for_each(|&b| _ = self.num(b));
        }
        self.num(black_box(bytes).len() as i64)
    }

    #[inline(always)]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }
}
