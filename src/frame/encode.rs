//! Writing frames.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;

use bytes::{Bytes, BytesMut};

use super::{Encoding, FieldWriter, Flags, Frame, Header, MAX_FRAME_LEN, PREFIX_LEN, binary, json};
use crate::code::{Language, RequestCode, ResponseCode, Version};
use crate::settings::settings;

/// A header that is larger than this, as few are, is written a second time.
const FIRST_ROOM: usize = 640;

settings! {
    /// How a sender writes all of its frames.
    Format {
        /// The encoding of headers. Default: JSON.
        encoding: Encoding = Encoding::Json,
        /// The language to name. Default: `RUST`, which every tested release knows. For older peers use `OTHER`.
        language: Language = Language::RUST,
        /// The version to claim. Default: [`Version::V5_5_0`].
        version: Version = Version::V5_5_0,
        /// The size of the largest frame, its length bytes included. Default: [`MAX_FRAME_LEN`].
        max_frame_len: usize = MAX_FRAME_LEN,
    }
}

/// All of a frame that is neither its typed header nor its body.
#[derive(Clone)]
#[non_exhaustive]
pub struct Envelope<'a> {
    /// The code of the request or reply.
    pub code: i32,
    /// The encoding, language and version.
    pub format: Format,
    /// The number that pairs a reply with its request.
    pub opaque: i32,
    /// Whether it is a request, a oneway request or a reply.
    pub flags: Flags,
    /// A note for people. An empty one is none.
    pub remark: Cow<'a, str>,
    /// Fields outside the typed header, such as a signature. They come after it, so they win a clash of keys.
    pub extra: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Envelope<'a> {
    /// For a request that wants a reply, with the opaque 0.
    #[inline]
    pub fn request(code: RequestCode, format: Format) -> Self {
        Self {
            code: code.0,
            format,
            opaque: 0,
            flags: Flags::REQUEST,
            remark: Cow::Borrowed(""),
            extra: Vec::new(),
        }
    }

    /// For the reply to `request`, in the same encoding.
    pub fn reply(request: &Frame, code: ResponseCode) -> Self {
        let blank = Self::request(RequestCode(code.0), Format::default().encoding(request.encoding()));
        Self { opaque: request.opaque(), flags: Flags::RESPONSE, ..blank }
    }

    /// Sets the remark.
    #[must_use]
    pub fn remark(mut self, remark: impl Into<Cow<'a, str>>) -> Self {
        self.remark = remark.into();
        self
    }

    /// Adds an extra field.
    #[must_use]
    pub fn field(mut self, key: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) -> Self {
        self.extra.push((key.into(), value.into()));
        self
    }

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
        let (start, mut room) = (out.len(), FIRST_ROOM);
        loop {
            out.resize(start + room, 0);
            let header = &mut out[start + PREFIX_LEN..];
            let len = match self.format.encoding {
                Encoding::Json => json::write(self, fields, header),
                Encoding::Binary => binary::write(self, fields, header),
            };
            let len = PREFIX_LEN + len.inspect_err(|_| out.truncate(start))?;
            if len <= room {
                break out.truncate(start + len);
            }
            room = len;
        }
        fill_prefix(out, start, self.format.encoding, body_len, self.format.max_frame_len)
    }

    /// Writes the header's fields and the extra ones, and says how long they are.
    #[inline(always)]
    pub(super) fn write_fields(&self, fields: Fields<'_>, room: &mut [u8]) -> Option<usize> {
        let len = fields(self.format.encoding, room)?;
        if self.extra.is_empty() {
            return Some(len);
        }
        Some(len + self.write_extra(room.get_mut(len..).unwrap_or_default())?)
    }

    #[inline(never)]
    fn write_extra(&self, room: &mut [u8]) -> Option<usize> {
        let extra = self.extra.iter();
        match self.format.encoding {
            Encoding::Json => {
                json::Writer::run(room, |out| extra.for_each(|(key, value)| out.text(key, value)))
            }
            Encoding::Binary => {
                binary::Writer::run(room, |out| extra.for_each(|(key, value)| out.text(key, value)))
            }
        }
    }
}

/// Writes a header's fields if there is room, and says how long they are unless a key is too long. This is the only
/// part of an encoder that is compiled for each header.
pub(crate) type Fields<'a> = &'a dyn Fn(Encoding, &mut [u8]) -> Option<usize>;

pub(crate) fn fields_of<'h>(header: &impl Header<'h>) -> impl Fn(Encoding, &mut [u8]) -> Option<usize> {
    move |encoding, room| match encoding {
        Encoding::Json => json::Writer::run(room, |out| header.write(out)),
        Encoding::Binary => binary::Writer::run(room, |out| header.write(out)),
    }
}

/// Shows the keys of the extra fields but not their values, which can be secrets.
impl fmt::Debug for Envelope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, format, opaque, flags, remark, extra } = self;
        let mut out = f.debug_struct("Envelope");
        out.field("code", code).field("format", format).field("opaque", opaque).field("flags", flags);
        out.field("remark", remark).field("extra", &Vec::from_iter(extra.iter().map(|(key, _)| key))).finish()
    }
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
    let (len, limit) = (body_len.saturating_add(PREFIX_LEN + header_len), limit.min(i32::MAX as usize));
    if len > limit || header_len >= 1 << 24 {
        out.truncate(start);
        let header = EncodeError::Unfit { what: "a header of 16 MiB or more", encoding };
        return Err(if len > limit { EncodeError::TooLarge { len, limit } } else { header });
    }
    let prefix = (len as u64 - 4) << 32 | (encoding as u64) << 24 | header_len as u64;
    out[start..start + PREFIX_LEN].copy_from_slice(&prefix.to_be_bytes());
    Ok(())
}

/// Why a frame could not be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The frame is over the [`Format`]'s limit.
    #[error("a frame of {len} bytes is over the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// Its size.
        len: usize,
        /// The limit.
        limit: usize,
    },
    /// The encoding has no room for a value. Java would cut it short without a word.
    #[error("{what} does not fit the {encoding:?} encoding")]
    #[non_exhaustive]
    Unfit {
        /// The value's kind.
        what: &'static str,
        /// The encoding that was asked for.
        encoding: Encoding,
    },
    /// The body's `Serialize` failed.
    #[error("the body cannot be written: {0}")]
    Body(#[from] crate::json::Error),
    /// The body could not be compressed.
    #[error("the body cannot be written: {0}")]
    Compress(#[from] crate::compress::CompressError),
}
