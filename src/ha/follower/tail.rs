//! The last bytes of a slave's log, by which it knows its master.

use alloc::collections::VecDeque;
use core::fmt;

/// The bytes before `end`: at most `limit`, and none if they are not known.
pub(super) struct Tail {
    bytes: VecDeque<u8>,
    end: u64,
    limit: usize,
}

impl Tail {
    pub fn new(end: u64, limit: usize) -> Self {
        Self { bytes: VecDeque::new(), end, limit }
    }

    pub fn start(&self) -> u64 {
        self.end - self.bytes.len() as u64
    }

    /// The end of the log, or 0 if it is empty.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Adds the bytes at `offset`, which is the end unless the log is empty.
    pub fn push(&mut self, offset: u64, bytes: &[u8]) {
        debug_assert!(offset == self.end || self.bytes.is_empty());
        let kept = &bytes[bytes.len().saturating_sub(self.limit)..];
        let excess = (self.bytes.len() + kept.len()).saturating_sub(self.limit);
        self.bytes.drain(..excess);
        self.bytes.extend(kept);
        self.end = offset + bytes.len() as u64;
    }

    /// Takes these as the bytes before the end.
    pub fn replace(&mut self, bytes: &[u8]) {
        let len = usize::try_from(self.end).map_or(bytes.len(), |end| end.min(bytes.len()));
        self.bytes.clear();
        self.push(self.end - len as u64, &bytes[bytes.len() - len..]);
    }

    /// Moves the end. What is left stays known if the log has been cut back.
    pub fn set_end(&mut self, end: u64) {
        let known = if (self.start()..=self.end).contains(&end) { end - self.start() } else { 0 };
        self.bytes.truncate(known as usize);
        self.end = end;
    }

    pub fn forget_before(&mut self, offset: u64) {
        debug_assert!((self.start()..=self.end).contains(&offset));
        self.bytes.drain(..(offset - self.start()) as usize);
    }

    /// Where bytes that lie within the tail first differ from it.
    pub fn first_difference(&self, offset: u64, bytes: &[u8]) -> Option<u64> {
        debug_assert!(self.start() <= offset && offset + bytes.len() as u64 <= self.end);
        let own = self.bytes.iter().skip((offset - self.start()) as usize);
        own.zip(bytes).position(|(own, other)| own != other).map(|at| offset + at as u64)
    }
}

impl fmt::Debug for Tail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.start()..self.end).fmt(f)
    }
}
