//! Finds the frames in bytes that may start anywhere, have holes, or be of another protocol.

use bytes::{Buf, BytesMut};
use rocketmq_wire::frame::{Frame, MAX_FRAME_LEN};

/// Servers can be set to take more than the usual limit.
const MAX_LEN: usize = 4 * MAX_FRAME_LEN;
/// A search does not wait for a longer header, which is more likely to be chance.
const MAX_SOUGHT_HEADER_LEN: usize = 64 << 10;

#[derive(Default)]
pub struct Framer {
    buffer: BytesMut,
    /// The length of the frame that starts the buffer, once its header has been checked.
    awaited: Option<usize>,
    /// How many bytes have been passed over since this was last taken.
    pub skipped: u64,
    /// Whether there has been a header at all.
    pub has_seen_header: bool,
}

enum Start {
    Frame(usize),
    Other,
    TooEarly,
}

impl Framer {
    pub fn add(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next frame. With `is_end`, one that is not whole is skipped: its length may be what is damaged.
    pub fn next(&mut self, is_end: bool) -> Option<Frame> {
        while !self.buffer.is_empty() {
            match self.awaited.take().map_or_else(|| self.start(), Start::Frame) {
                Start::Frame(len) if len <= self.buffer.len() => {
                    self.has_seen_header = true;
                    return Frame::parse(self.buffer.split_to(len)).ok();
                }
                Start::Frame(len) if !is_end => {
                    (self.awaited, self.has_seen_header) = (Some(len), true);
                    return None;
                }
                Start::TooEarly if !is_end => return None,
                _ => {
                    self.buffer.advance(1);
                    self.skipped += 1;
                }
            }
        }
        // A quiet connection keeps no memory.
        self.buffer = BytesMut::new();
        None
    }

    fn start(&self) -> Start {
        let &[l0, l1, l2, l3, encoding, h0, h1, h2, ref rest @ ..] = &self.buffer[..] else {
            return Start::TooEarly;
        };
        let len = u32::from_be_bytes([l0, l1, l2, l3]) as usize;
        let header_len = u32::from_be_bytes([0, h0, h1, h2]) as usize;
        let is_search = self.skipped > 0;
        if encoding > 1 || !(header_len + 4..MAX_LEN).contains(&len) || header_len == 0 {
            return Start::Other;
        }
        if is_search && (header_len > MAX_SOUGHT_HEADER_LEN || !may_be_header(encoding, rest)) {
            return Start::Other;
        }
        let Some(header) = rest.get(..header_len) else { return Start::TooEarly };
        // Any JSON object passes for a header, and other protocols put lengths in front of those too.
        let has_code = encoding == 1 || header.windows(6).any(|window| window == b"\"code\"");
        let bare = [&(header_len as u32 + 4).to_be_bytes(), &self.buffer[4..8 + header_len]].concat();
        if has_code && Frame::parse(bare).is_ok() { Start::Frame(4 + len) } else { Start::Other }
    }
}

/// A quick look at as much as there is: a JSON object, or the flags and the length of a binary header's remark.
fn may_be_header(encoding: u8, start: &[u8]) -> bool {
    match encoding {
        0 => start.first().is_none_or(|&byte| byte == b'{'),
        _ => start.get(9..15).is_none_or(|bytes| matches!(bytes, [0, 0, 0, 0..=3, 0, 0])),
    }
}
