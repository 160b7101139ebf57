//! Why bytes are no frame, and why a frame could not be written.

use super::wire::Encoding;
use crate::compress::CompressError;
use crate::json;

/// Why bytes are no frame. After any of these the connection cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The length is negative, or too small for a header.
    #[error("a frame cannot have the length {length}; is the peer a RocketMQ server?")]
    #[non_exhaustive]
    BadLength {
        /// The length as sent.
        length: i32,
    },
    /// The frame is over the decoder's limit. Other protocols, such as HTTP and TLS, look like this too.
    #[error("a frame of {len} bytes is over the limit of {limit}; does the peer speak RocketMQ's protocol?")]
    #[non_exhaustive]
    TooLarge {
        /// The declared size.
        len: usize,
        /// The largest frame that the decoder takes, in bytes.
        limit: usize,
    },
    /// The header is neither JSON nor binary.
    #[error("the header encoding {byte} is neither JSON (0) nor binary (1)")]
    #[non_exhaustive]
    UnknownEncoding {
        /// The encoding as sent.
        byte: u8,
    },
    /// The header would end after the frame.
    #[error("a header of {header_len} bytes does not fit in the {room} that its frame has left")]
    #[non_exhaustive]
    HeaderTooLong {
        /// The header's declared size.
        header_len: usize,
        /// The size of header and body together.
        room: usize,
    },
    /// The header does not parse.
    #[error("expected {expected} at byte {offset} of the header")]
    #[non_exhaustive]
    BadHeader {
        /// What should have been there.
        expected: &'static str,
        /// Where, from the start of the header.
        offset: usize,
    },
    /// [`Frame::parse`](super::Frame::parse) was given less or more than one frame.
    #[error("the {len} bytes are not exactly one frame")]
    #[non_exhaustive]
    NotOneFrame {
        /// How many bytes it was given.
        len: usize,
    },
}

/// Why a frame could not be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The frame is over the [`Format`](super::Format)'s limit.
    #[error("a frame of {len} bytes is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size in bytes, with prefix and body.
        len: usize,
        /// The format's `max_frame_len`, or the 2 GiB that a length can say if that is less.
        limit: usize,
    },
    /// The encoding has no room for a value. Java would cut it short without a word.
    #[error("{what} does not fit the {encoding:?} encoding")]
    #[non_exhaustive]
    Unfit {
        /// Which value, such as "a code beyond 16 bits".
        what: &'static str,
        /// The encoding that was asked for.
        encoding: Encoding,
    },
    /// The body's `Serialize` failed.
    #[error("the body cannot be written: {0}")]
    Body(json::Error),
    /// The body could not be compressed.
    #[error("the body cannot be written: {0}")]
    Compress(CompressError),
}

// Not `#[from]`, which would make a `source` of what the message says already.
impl From<json::Error> for EncodeError {
    fn from(cause: json::Error) -> Self {
        Self::Body(cause)
    }
}

impl From<CompressError> for EncodeError {
    fn from(cause: CompressError) -> Self {
        Self::Compress(cause)
    }
}
