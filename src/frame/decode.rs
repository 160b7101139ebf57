//! Cutting a stream into frames.

use bytes::{Bytes, BytesMut};

use super::view::Parts;
use super::{Encoding, Frame, MAX_FRAME_LEN, PREFIX_LEN, binary, json};
use crate::json::scan::Scanner;

/// Takes frames off the front of a buffer, which may end anywhere.
///
/// It keeps no bytes of its own, and reserves nothing for a length that a peer has only declared.
#[doc(alias = "NettyDecoder")]
#[derive(Clone, Debug)]
pub struct Decoder {
    max_frame_len: usize,
    failure: Option<DecodeError>,
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new()
    }
}

impl Decoder {
    /// A decoder of frames up to [`MAX_FRAME_LEN`].
    pub fn new() -> Self {
        Self::with_max_frame_len(MAX_FRAME_LEN)
    }

    /// A decoder with another limit, which counts the four length bytes too.
    pub fn with_max_frame_len(max_frame_len: usize) -> Self {
        Self { max_frame_len, failure: None }
    }

    /// Takes the first frame out of `buffer` without copying it, or gives `None` if it is not all there yet.
    ///
    /// # Errors
    ///
    /// If the bytes are no frame. A stream has no marks to find the next one by, so the error comes again on every
    /// later call, and the connection must be closed.
    #[inline(always)]
    pub fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Frame>, DecodeError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let len = match frame_len(buffer, self.max_frame_len) {
            Ok(Some(len)) if len <= buffer.len() => len,
            Ok(_) => return Ok(None),
            Err(error) => return Err(self.failure.insert(error).clone()),
        };
        let mut parts = Parts::default();
        match read_parts(&buffer[..len], &mut parts) {
            Ok(encoding) => Ok(Some(Frame { bytes: buffer.split_to(len).freeze(), encoding, parts })),
            Err(error) => Err(self.failure.insert(error).clone()),
        }
    }
}

impl Frame {
    /// Checks bytes that hold exactly one frame, of any size, with its length in front.
    ///
    /// # Errors
    ///
    /// If they hold anything else.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, DecodeError> {
        let (bytes, mut parts) = (bytes.into(), Parts::default());
        if frame_len(&bytes, usize::MAX)? != Some(bytes.len()) {
            return Err(DecodeError::NotOneFrame { len: bytes.len() });
        }
        Ok(Self { encoding: read_parts(&bytes, &mut parts)?, bytes, parts })
    }

    /// Wraps the output of this crate's encoder.
    pub(crate) fn from_encoded(bytes: Bytes) -> Self {
        let mut parts = Parts::default();
        let checked = read_parts(&bytes, &mut parts);
        debug_assert_eq!(checked.as_ref().err(), None);
        Self { bytes, encoding: checked.unwrap_or_default(), parts }
    }
}

/// The size of the frame that `bytes` begin, once its four length bytes are in.
#[inline]
pub(crate) fn frame_len(bytes: &[u8], limit: usize) -> Result<Option<usize>, DecodeError> {
    let Some(&length) = bytes.first_chunk() else { return Ok(None) };
    match i32::from_be_bytes(length) {
        length @ ..4 => Err(DecodeError::BadLength { length }),
        length if length as usize + 4 > limit => {
            Err(DecodeError::TooLarge { len: length as usize + 4, limit })
        }
        length => Ok(Some(length as usize + 4)),
    }
}

fn read_parts(frame: &[u8], parts: &mut Parts) -> Result<Encoding, DecodeError> {
    let &[_, _, _, _, encoding, a, b, c, ref rest @ ..] = frame else {
        return Err(DecodeError::NotOneFrame { len: frame.len() });
    };
    let encoding = match encoding {
        0 => Encoding::Json,
        1 => Encoding::Binary,
        byte => return Err(DecodeError::UnknownEncoding { byte }),
    };
    let header_len = u32::from_be_bytes([0, a, b, c]) as usize;
    let too_long = DecodeError::HeaderTooLong { header_len, room: rest.len() };
    let scanner = Scanner { input: frame.get(..PREFIX_LEN + header_len).ok_or(too_long)?, at: PREFIX_LEN };
    parts.body_start = scanner.input.len() as u32;
    let read = match encoding {
        Encoding::Json => json::read(scanner, parts),
        Encoding::Binary => binary::read(scanner, parts),
    };
    read.map(|()| encoding)
        .map_err(|fault| DecodeError::BadHeader { expected: fault.expected, offset: fault.at - PREFIX_LEN })
}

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
        /// The limit.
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
    /// [`Frame::parse`] was given less or more than one frame.
    #[error("the {len} bytes are not exactly one frame")]
    #[non_exhaustive]
    NotOneFrame {
        /// How many bytes it was given.
        len: usize,
    },
}
