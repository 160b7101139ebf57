//! What a frame is written from, beside its typed header and its body.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;

use super::header::Header;
use super::view::Frame;
use super::wire::{Encoding, Flags, MAX_FRAME_LEN};
use crate::code::{Language, RequestCode, ResponseCode, Version};
use crate::settings::settings;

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
    /// Text for people, mostly on a failure. An empty one is none.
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

    /// Writes the header's fields and then the extra ones, and says how long they are unless a key is too long.
    #[inline]
    pub(super) fn write_fields(
        &self,
        fields: Fields<'_>,
        write_extra: impl FnOnce(&Self, &mut [u8]) -> Option<usize>,
        room: &mut [u8],
    ) -> Option<usize> {
        let len = fields(self.format.encoding, room)?;
        if self.extra.is_empty() {
            return Some(len);
        }
        Some(len + write_extra(self, room.get_mut(len..).unwrap_or_default())?)
    }
}

/// Writes a header's fields if there is room, and says how long they are unless a key is too long. This is the only
/// part of an encoder that is compiled for each header.
pub(crate) type Fields<'a> = &'a dyn Fn(Encoding, &mut [u8]) -> Option<usize>;

/// Shows the keys of the extra fields but not their values, which can be secrets.
impl fmt::Debug for Envelope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, format, opaque, flags, remark, extra } = self;
        let mut out = f.debug_struct("Envelope");
        out.field("code", code).field("format", format).field("opaque", opaque).field("flags", flags);
        out.field("remark", remark).field("extra", &Vec::from_iter(extra.iter().map(|(key, _)| key))).finish()
    }
}

impl Frame {
    /// All that is neither the body nor a field of `H`, for writing the frame again with changes.
    ///
    /// With `()` for `H`, the envelope has every field.
    pub fn envelope<'a, H: Header<'a>>(&'a self) -> Envelope<'a> {
        let mut fields = self.fields();
        for key in H::keys() {
            fields.remove(key);
        }
        let format =
            Format::default().encoding(self.encoding()).language(self.language()).version(self.version());
        let remark = self.remark().unwrap_or_default();
        let extra = fields.into_iter().collect();
        Envelope { code: self.code(), format, opaque: self.opaque(), flags: self.flags(), remark, extra }
    }
}
