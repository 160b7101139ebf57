//! Writing frames. Frames are appended to a buffer, and an error leaves that as it was.

use bytes::{Bytes, BytesMut};

use super::envelope::{Envelope, Fields};
use super::error::EncodeError;
use super::header::Header;
use super::view::Frame;
use super::wire::{Encoding, PREFIX_LEN};
use super::{binary_write, json_write};

/// A header that is larger than this, as few are, is written a second time.
const FIRST_ROOM: usize = 640;

impl Envelope<'_> {
    /// Appends a whole frame to `out`.
    ///
    /// # Errors
    ///
    /// If a value does not fit the encoding, or the frame is over the format's limit. `out` is then as it was.
    #[doc(alias = "NettyEncoder")]
    #[inline]
    pub fn encode<'h>(
        &self,
        header: &impl Header<'h>,
        body: &[u8],
        out: &mut BytesMut,
    ) -> Result<(), EncodeError> {
        self.encode_head(header, body.len(), out)?;
        out.extend_from_slice(body);
        Ok(())
    }

    /// Appends a frame up to its body, for a vectored write that sends the body from where it is.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode).
    #[inline]
    pub fn encode_head<'h>(
        &self,
        header: &impl Header<'h>,
        body_len: usize,
        out: &mut BytesMut,
    ) -> Result<(), EncodeError> {
        self.write_head(&fields_of(header), body_len, out)
    }

    /// Makes a frame of its own.
    ///
    /// # Errors
    ///
    /// As [`encode`](Self::encode).
    pub fn to_frame<'h>(&self, header: &impl Header<'h>, body: &[u8]) -> Result<Frame, EncodeError> {
        self.to_bytes(&fields_of(header), body).map(Frame::from_encoded)
    }

    pub(crate) fn to_bytes(&self, fields: Fields<'_>, body: &[u8]) -> Result<Bytes, EncodeError> {
        // A body that is too large is refused before it needs room.
        let mut out = BytesMut::with_capacity(FIRST_ROOM + body.len().min(self.format.max_frame_len));
        self.write_head(fields, body.len(), &mut out)?;
        out.extend_from_slice(body);
        Ok(out.freeze())
    }

    fn write_head(&self, fields: Fields<'_>, body_len: usize, out: &mut BytesMut) -> Result<(), EncodeError> {
        let start = out.len();
        let mut room = FIRST_ROOM;
        // A first round that does not fit gives the room for the second.
        loop {
            out.resize(start + room, 0);
            let header = &mut out[start + PREFIX_LEN..];
            let written = match self.format.encoding {
                Encoding::Json => json_write::write(self, fields, header),
                Encoding::Binary => binary_write::write(self, fields, header),
            };
            let len = match written {
                Ok(header_len) => PREFIX_LEN + header_len,
                Err(error) => {
                    out.truncate(start);
                    return Err(error);
                }
            };
            if len <= room {
                out.truncate(start + len);
                break;
            }
            room = len;
        }
        fill_prefix(out, start, self.format.encoding, body_len, self.format.max_frame_len)
    }
}

/// Hides the type of a header, as [`Fields`].
pub(crate) fn fields_of<'h>(header: &impl Header<'h>) -> impl Fn(Encoding, &mut [u8]) -> Option<usize> {
    move |encoding, room| match encoding {
        Encoding::Json => json_write::Writer::run(room, |out| header.write(out)),
        Encoding::Binary => binary_write::Writer::run(room, |out| header.write(out)),
    }
}

/// The keys and values that a header writes. They are kept in `buffer`, in the binary encoding.
#[cfg(feature = "acl")]
pub(crate) fn list_fields<'b>(
    fields: Fields<'_>,
    buffer: &'b mut alloc::vec::Vec<u8>,
) -> Result<impl Iterator<Item = (&'b [u8], &'b [u8])>, EncodeError> {
    let too_long = || EncodeError::Unfit { what: "a key over 32767 bytes", encoding: Encoding::Binary };
    buffer.resize(FIRST_ROOM, 0);
    let len = fields(Encoding::Binary, buffer).ok_or_else(too_long)?;
    let has_fitted = len <= buffer.len();
    buffer.resize(len, 0);
    if !has_fitted {
        fields(Encoding::Binary, buffer);
    }
    let mut rest = &buffer[..];
    Ok(core::iter::from_fn(move || {
        let key_len = u16::from_be_bytes(*rest.split_off(..2)?.first_chunk()?);
        let key = rest.split_off(..key_len.into())?;
        let value_len = u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?);
        Some((key, rest.split_off(..value_len as usize)?))
    }))
}

/// Fills in the lengths of the frame that starts at `start` and whose header ends `out`, or takes the frame back.
#[inline]
pub(super) fn fill_prefix(
    out: &mut BytesMut,
    start: usize,
    encoding: Encoding,
    body_len: usize,
    limit: usize,
) -> Result<(), EncodeError> {
    let header_len = out.len() - start - PREFIX_LEN;
    let len = body_len.saturating_add(PREFIX_LEN + header_len);
    let limit = limit.min(i32::MAX as usize);
    if len > limit {
        out.truncate(start);
        return Err(EncodeError::TooLarge { len, limit });
    }
    if header_len >= 1 << 24 {
        out.truncate(start);
        return Err(EncodeError::Unfit { what: "a header of 16 MiB or more", encoding });
    }
    // A binary frame of 0x120 bytes with a header of 0x18 starts `00 00 01 1C | 01 | 00 00 18`.
    let prefix = (len as u64 - 4) << 32 | (encoding as u64) << 24 | header_len as u64;
    out[start..start + PREFIX_LEN].copy_from_slice(&prefix.to_be_bytes());
    Ok(())
}
