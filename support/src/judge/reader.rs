//! Big-endian numbers, length-prefixed blocks, UTF-8 and zlib.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::verdict::{Verdict, mismatch};

/// The bytes that are left to read.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: i64) -> Verdict<&'a [u8]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.0.split_off(..count));
        taken.ok_or_else(|| mismatch("length", format_args!("0..={}", self.0.len()), count))
    }

    /// A signed number of `size` bytes.
    pub fn number(&mut self, size: i64) -> Verdict<i64> {
        let bytes = self.take(size)?;
        Ok(bytes[1..].iter().fold(i64::from(bytes[0] as i8), |number, &byte| number << 8 | i64::from(byte)))
    }

    /// The bytes behind a length of `size` bytes.
    pub fn block(&mut self, size: i64) -> Verdict<&'a [u8]> {
        let length = self.number(size)?;
        self.take(length)
    }

    pub fn text(&mut self, size: i64) -> Verdict<&'a str> {
        utf8(self.block(size)?)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub fn utf8(bytes: &[u8]) -> Verdict<&str> {
    str::from_utf8(bytes).map_err(|error| mismatch("text", "UTF-8", error))
}

pub fn inflate(data: &[u8]) -> Verdict<Vec<u8>> {
    let mut plain = Vec::new();
    ZlibDecoder::new(data).read_to_end(&mut plain).map_err(|error| mismatch("data", "zlib", error))?;
    Ok(plain)
}
