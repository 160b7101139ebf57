//! A checked frame, and the ways to look at it.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt;

use bytes::{BufMut, Bytes, BytesMut};

use super::fields::{Notes, Walk};
use super::value::{Place, Values};
use super::{
    EncodeError, Encoding, Envelope, Flags, Format, Header, HeaderError, PREFIX_LEN, binary, encode, json,
};
use crate::basics::lossy;
use crate::code::{Language, RequestCode, ResponseCode, Version};
use crate::json::JavaEnum;

/// One request or reply: its bytes exactly as they came, and notes on where its parts are.
///
/// Cloning shares the bytes. Text that is not UTF-8 is kept in them; as in Java, accessors and typed
/// headers show it with U+FFFD.
#[doc(alias = "RemotingCommand")]
#[derive(Clone)]
pub struct Frame {
    pub(super) bytes: Bytes,
    /// Apart from the rest, since an `Option` would keep its tag here and copy the parts in pieces.
    pub(super) encoding: Encoding,
    pub(super) parts: Parts,
}

/// What the decoder has found in a header. Positions count from the start of the frame.
#[derive(Clone, Default)]
pub(super) struct Parts {
    pub code: i32,
    pub version: i32,
    pub opaque: i32,
    pub flags: i32,
    pub language_code: u8,
    /// Empty unless the language came as a name other than `JAVA`.
    pub language_name: Place,
    pub remark: Place,
    /// The opaque's text in a JSON header. None if there is none, or if names have other spellings than Java's.
    pub opaque_text: Place,
    pub body_start: u32,
    pub notes: Notes,
}

impl Frame {
    /// How the header is written.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The code, whether of a request or of a reply.
    #[inline]
    pub fn code(&self) -> i32 {
        self.parts.code
    }

    /// The code, if this is a request.
    #[inline]
    pub fn request_code(&self) -> Option<RequestCode> {
        (!self.flags().is_response()).then_some(RequestCode(self.code()))
    }

    /// The code, if this is a reply.
    #[inline]
    pub fn response_code(&self) -> Option<ResponseCode> {
        self.flags().is_response().then_some(ResponseCode(self.code()))
    }

    /// The sender's language.
    pub fn language(&self) -> Language {
        let name = self.text(self.parts.language_name).map(|name| Language::from_any_spelling(&name));
        name.unwrap_or(Language::from_code(self.parts.language_code))
    }

    /// The sender's version.
    #[inline]
    pub fn version(&self) -> Version {
        Version(self.parts.version)
    }

    /// The number that pairs a reply with its request.
    #[inline]
    pub fn opaque(&self) -> i32 {
        self.parts.opaque
    }

    /// Whether this is a request, a oneway request or a reply.
    #[inline]
    pub fn flags(&self) -> Flags {
        Flags(self.parts.flags)
    }

    /// A note for people, mostly on a failure. An empty one is none.
    pub fn remark(&self) -> Option<Cow<'_, str>> {
        self.text(self.parts.remark).filter(|remark| !remark.is_empty())
    }

    /// The fields as a typed header. This builds no map, and allocates only to undo JSON escapes.
    ///
    /// # Errors
    ///
    /// If a required field is missing, or a value is not of its type.
    #[doc(alias = "decodeCommandCustomHeader")]
    #[inline(always)]
    pub fn header<'a, H: Header<'a>>(&'a self) -> Result<H, HeaderError> {
        H::read(self)
    }

    /// One field. Of a repeated key the last counts.
    pub fn field(&self, key: &str) -> Option<Cow<'_, str>> {
        let (mut walk, mut spare, mut last) = (self.walk(), Vec::new(), Place::default());
        while let Some((found, value)) = walk.next(&mut spare) {
            if found == key.as_bytes() {
                last = value;
            }
        }
        self.text(last)
    }

    /// All fields.
    #[doc(alias = "extFields")]
    pub fn fields(&self) -> BTreeMap<Cow<'_, str>, Cow<'_, str>> {
        let (mut walk, mut spare, mut fields) = (self.walk(), Vec::new(), BTreeMap::new());
        while let Some((key, value)) = walk.next(&mut spare) {
            let key = Cow::Owned(lossy(key).into_owned());
            match self.text(value) {
                Some(value) => fields.insert(key, value),
                None => fields.remove(&key),
            };
        }
        fields
    }

    /// The body. No body is an empty one.
    #[inline]
    pub fn body(&self) -> &[u8] {
        &self.bytes[self.parts.body_start as usize..]
    }

    /// The body, sharing the frame's memory.
    #[inline]
    pub fn body_bytes(&self) -> Bytes {
        self.bytes.slice(self.parts.body_start as usize..)
    }

    /// The whole frame as it goes on the wire.
    #[inline]
    pub fn as_bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// All that is neither the body nor a field of `H`, for writing the frame again with changes.
    ///
    /// With `()` for `H`, the envelope has every field.
    pub fn envelope<'a, H: Header<'a>>(&'a self) -> Envelope<'a> {
        let mut fields = self.fields();
        H::keys().for_each(|key| _ = fields.remove(key));
        let format =
            Format::default().encoding(self.encoding()).language(self.language()).version(self.version());
        let (remark, extra) = (self.remark().unwrap_or_default(), fields.into_iter().collect());
        Envelope { code: self.code(), format, opaque: self.opaque(), flags: self.flags(), remark, extra }
    }

    /// Appends the frame up to its body to `out`, with another opaque and every other byte as it came.
    ///
    /// [`body_bytes`](Self::body_bytes) completes it, so a proxy need not copy the body. More digits make a JSON
    /// frame a few bytes longer, which may take it past the next reader's limit.
    ///
    /// # Errors
    ///
    /// If the digits of the opaque take a JSON header past its 16 MiB. `out` is then as it was.
    pub fn encode_head(&self, opaque: i32, out: &mut BytesMut) -> Result<(), EncodeError> {
        let start = out.len();
        out.put_slice(&self.bytes[..PREFIX_LEN]);
        match self.encoding() {
            Encoding::Json => json::replace_opaque(self.head(), self.parts.opaque_text, opaque, out),
            Encoding::Binary => binary::replace_opaque(self.head(), opaque, out),
        }
        encode::fill_prefix(out, start, self.encoding(), self.body().len(), usize::MAX)
    }

    /// A copy with another opaque and every other byte as it came, unknown members and all. A JSON header that
    /// spells it otherwise, as .NET's `Opaque`, keeps that spelling.
    ///
    /// # Errors
    ///
    /// As [`encode_head`](Self::encode_head).
    pub fn with_opaque(&self, opaque: i32) -> Result<Self, EncodeError> {
        self.bytes_with_opaque(opaque).map(Self::from_encoded)
    }

    pub(crate) fn bytes_with_opaque(&self, opaque: i32) -> Result<Bytes, EncodeError> {
        let mut out = BytesMut::with_capacity(self.bytes.len() + r#","opaque":-2147483648"#.len());
        self.encode_head(opaque, &mut out)?;
        out.put_slice(self.body());
        Ok(out.freeze())
    }

    #[inline(always)]
    pub(crate) fn walk(&self) -> Walk<'_> {
        self.parts.notes.walk(self.head(), self.encoding())
    }

    #[inline(always)]
    pub(crate) fn values(&self) -> Values<'_> {
        Values::new(self.head(), self.parts.notes.likely_text(self.head()))
    }

    /// The frame up to its body.
    #[inline(always)]
    fn head(&self) -> &[u8] {
        &self.bytes[..self.parts.body_start as usize]
    }

    fn text(&self, place: Place) -> Option<Cow<'_, str>> {
        (!place.is_none()).then(|| place.lossy(&self.bytes))
    }
}

/// Frames are equal if their bytes are.
impl PartialEq for Frame {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Frame {}

/// Shows the keys of the fields but not their values, which can be secrets.
impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Frame");
        match self.response_code() {
            Some(code) => out.field("reply", &code),
            None => out.field("request", &RequestCode(self.code())),
        };
        out.field("opaque", &self.opaque()).field("remark", &self.remark());
        out.field("keys", &self.fields().keys()).field("body_len", &self.body().len()).finish_non_exhaustive()
    }
}
