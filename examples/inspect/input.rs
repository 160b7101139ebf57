//! A window on the input, and what kind of input it is.

use std::io::{self, ErrorKind, Read};

use rocketmq_wire::bytes::{Buf, BytesMut};

use super::hex::Hex;

const CHUNK: usize = 64 << 10;

pub enum Kind {
    Capture,
    Bytes,
    Hex(Hex),
}

pub struct Input {
    reader: Box<dyn Read>,
    held: BytesMut,
    /// Where in the input the held bytes start.
    pub offset: u64,
    has_ended: bool,
}

impl Input {
    pub fn new(reader: Box<dyn Read>) -> Self {
        Self { reader, held: BytesMut::new(), offset: 0, has_ended: false }
    }

    pub fn held(&self) -> &[u8] {
        &self.held
    }

    pub fn skip(&mut self, len: usize) {
        self.held.advance(len);
        self.offset += len as u64;
    }

    /// Reads until so many bytes are held, and says whether the input has them.
    pub fn fill(&mut self, len: usize) -> io::Result<bool> {
        while self.held.len() < len && !self.has_ended {
            let mut chunk = [0; CHUNK];
            match self.reader.read(&mut chunk) {
                Ok(0) => self.has_ended = true,
                Ok(count) => self.held.extend_from_slice(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.held.len() >= len)
    }

    pub fn kind(&mut self) -> io::Result<Kind> {
        self.fill(4)?;
        match self.held() {
            [0x0A, 0x0D, 0x0D, 0x0A, ..] | [0xA1, 0xB2, ..] | [_, _, 0xB2, 0xA1, ..] => {
                return Ok(Kind::Capture);
            }
            [0x1F, 0x8B, 8, ..] => return Err(io::Error::other("this is compressed: pipe it through zcat")),
            [0xFF, 0xFE, _, 0, ..] => return Ok(Kind::Hex(Hex::utf16(u16::from_le_bytes))),
            [0xFE, 0xFF, 0, ..] => return Ok(Kind::Hex(Hex::utf16(u16::from_be_bytes))),
            _ => {}
        }
        // Every frame starts with a control byte. A stream that starts in a body of text is not likely to look like hex.
        let mut seen = 0;
        while seen < CHUNK && self.fill(seen + 1)? {
            if self.held[seen..].iter().any(|&byte| byte < b'\t') {
                return Ok(Kind::Bytes);
            }
            seen = self.held.len();
        }
        let is_hex =
            self.has_ended || self.held.iter().filter(|byte| byte.is_ascii_hexdigit()).count() > seen / 4;
        Ok(if is_hex { Kind::Hex(Hex::default()) } else { Kind::Bytes })
    }
}
