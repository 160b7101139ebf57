//! Cutting a stream into frames.
//!
//! A header is checked whole here, once. Code that reads a [`Frame`] later relies on that, and meets no bad syntax.

use bytes::{Bytes, BytesMut};

use super::error::DecodeError;
use super::index::Parts;
use super::view::Frame;
use super::wire::{Encoding, MAX_FRAME_LEN, PREFIX_LEN};
use super::{binary_read, json_read};

/// Takes frames off the front of a buffer, which may end anywhere.
///
/// It keeps no bytes of its own, and reserves nothing for a length that a peer has only declared.
#[doc(alias = "NettyDecoder")]
#[derive(Clone, Debug)]
pub struct Decoder {
    max_frame_len: usize,
    /// The first error. It is never cleared, since the stream has lost its place.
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
            Err(error) => return Err(self.fail(error)),
        };
        let mut parts = Parts::default();
        match read_parts(&buffer[..len], &mut parts) {
            Ok(encoding) => Ok(Some(Frame { bytes: buffer.split_to(len).freeze(), encoding, parts })),
            Err(error) => Err(self.fail(error)),
        }
    }

    #[inline]
    fn fail(&mut self, error: DecodeError) -> DecodeError {
        self.failure = Some(error.clone());
        error
    }
}

impl Frame {
    /// Checks bytes that hold exactly one frame, of any size, with its length in front.
    ///
    /// # Errors
    ///
    /// If they hold anything else.
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self, DecodeError> {
        let bytes = bytes.into();
        if frame_len(&bytes, usize::MAX)? != Some(bytes.len()) {
            return Err(DecodeError::NotOneFrame { len: bytes.len() });
        }
        let mut parts = Parts::default();
        let encoding = read_parts(&bytes, &mut parts)?;
        Ok(Self { bytes, encoding, parts })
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

/// Checks the header of a whole frame, and records what it has in `parts`.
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
    let head = frame.get(..PREFIX_LEN + header_len).ok_or(too_long)?;
    parts.body_start = head.len() as u32;
    let read = match encoding {
        Encoding::Json => json_read::read(head, parts),
        Encoding::Binary => binary_read::read(head, parts),
    };
    read.map(|()| encoding)
        .map_err(|fault| DecodeError::BadHeader { expected: fault.expected, offset: fault.at - PREFIX_LEN })
}
