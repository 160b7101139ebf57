//! Finds the frames in bytes that may start anywhere, have holes, or be of another protocol.

use rocketmq_wire::bytes::{Buf, BytesMut};
use rocketmq_wire::frame::{Frame, MAX_FRAME_LEN};

use crate::drivers::proxy_header;

/// Servers can be set to take more than the usual limit.
const MAX_LEN: usize = 4 * MAX_FRAME_LEN;
/// A search does not wait for a longer header, which is more likely to be chance.
const MAX_SOUGHT_HEADER_LEN: usize = 64 << 10;

#[derive(Default)]
pub struct Framer {
    buffer: BytesMut,
    /// The length of the frame that starts the buffer, once its header has been checked.
    awaited: usize,
    place: Place,
    /// How many bytes have been passed over since this was last taken.
    pub skipped: u64,
    /// Whether there has been a header at all.
    pub has_seen_header: bool,
}

/// Where in its stream the buffer starts.
#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    /// At the very start, where a PROXY header may be.
    #[default]
    Beginning,
    /// Where a frame is due.
    Boundary,
    /// After bytes that were no frame. What looks like a header may be chance, so it must pass stricter tests.
    Searching,
}

pub enum Found {
    Whole(Frame),
    /// The header of a frame that lacks some of its body. Its bytes will count as skipped.
    Cut(Frame),
}

enum Start {
    /// The frame without its body, and its whole length.
    Header(Frame, usize),
    Other,
    TooEarly,
}

impl Framer {
    pub fn add(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    pub fn unread(&self) -> usize {
        self.buffer.len()
    }

    /// With `is_end`, no more bytes are awaited.
    pub fn next(&mut self, is_end: bool) -> Option<Found> {
        if self.place == Place::Beginning && !self.buffer.is_empty() {
            match proxy_header::len(&self.buffer) {
                Some(len) => self.buffer.advance(len),
                None if !is_end => return None,
                None => {}
            }
            self.place = Place::Boundary;
        }
        while !self.buffer.is_empty() {
            if self.buffer.len() < self.awaited && !is_end {
                return None;
            }
            match start(&self.buffer, self.place == Place::Searching) {
                Start::Header(_, len) if len > self.buffer.len() && !is_end => {
                    self.awaited = len;
                    self.has_seen_header = true;
                }
                Start::Header(header, len) => return self.take(header, len),
                Start::TooEarly if !is_end => return None,
                _ => self.skip_a_byte(),
            }
        }
        // A quiet connection keeps no memory.
        self.buffer = BytesMut::new();
        None
    }

    fn take(&mut self, header: Frame, len: usize) -> Option<Found> {
        self.awaited = 0;
        self.has_seen_header = true;
        // A frame whose length is wrong, or that has lost bytes, ends in the middle of a later one.
        let has_swallowed = |after| {
            let is_header = |at| matches!(start(&self.buffer[at..], true), Start::Header(..));
            matches!(start(after, true), Start::Other) && (header.as_bytes().len()..len).any(is_header)
        };
        if self.buffer.get(len..).is_none_or(has_swallowed) {
            self.skip_a_byte();
            return Some(Found::Cut(header));
        }
        self.place = Place::Boundary;
        Frame::parse(self.buffer.split_to(len)).ok().map(Found::Whole)
    }

    fn skip_a_byte(&mut self) {
        self.buffer.advance(1);
        self.skipped += 1;
        self.place = Place::Searching;
    }
}

fn start(bytes: &[u8], is_search: bool) -> Start {
    let &[l0, l1, l2, l3, encoding, h0, h1, h2, ref rest @ ..] = bytes else { return Start::TooEarly };
    let len = u32::from_be_bytes([l0, l1, l2, l3]) as usize;
    let header_len = u32::from_be_bytes([0, h0, h1, h2]) as usize;
    if encoding > 1 || !(header_len + 4..MAX_LEN).contains(&len) || header_len == 0 {
        return Start::Other;
    }
    if is_search && (header_len > MAX_SOUGHT_HEADER_LEN || !may_be_header(encoding, rest)) {
        return Start::Other;
    }
    let Some(header) = rest.get(..header_len) else { return Start::TooEarly };
    // Any JSON object passes for a header, and other protocols put lengths in front of those too.
    let has_code = encoding == 1 || header.windows(6).any(|window| window == b"\"code\"");
    match Frame::parse([&(header_len as u32 + 4).to_be_bytes(), &bytes[4..8 + header_len]].concat()) {
        Ok(header) if has_code => Start::Header(header, 4 + len),
        _ => Start::Other,
    }
}

/// A quick look at as much as there is: a JSON object, or the flags and the length of a binary header's remark.
fn may_be_header(encoding: u8, start: &[u8]) -> bool {
    match encoding {
        0 => start.first().is_none_or(|&byte| byte == b'{'),
        _ => start.get(9..15).is_none_or(|bytes| matches!(bytes, [0, 0, 0, 0..=3, 0, 0])),
    }
}
