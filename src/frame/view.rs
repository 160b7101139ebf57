//! A checked frame, and the ways to look at it.
//!
//! The bytes never change, and every position in `parts` lies within their header.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt;

use bytes::Bytes;

use super::index::Parts;
use super::value::{Place, Values};
use super::walk::Walk;
use super::wire::{Encoding, Flags};
use crate::basics::lossy;
use crate::code::{Language, RequestCode, ResponseCode, Version};
use crate::json::JavaEnum;

/// One request or reply: its bytes exactly as they came, and an index of where its parts are.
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

    /// The language that the sender names itself by, which is `JAVA` if it names none.
    pub fn language(&self) -> Language {
        let name = self.text(self.parts.language_name).map(|name| Language::from_any_spelling(&name));
        name.unwrap_or(Language::from_code(self.parts.language_code))
    }

    /// The release that the sender claims to be, by which servers choose formats.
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

    /// Text for people, mostly on a failure. An empty one is none.
    pub fn remark(&self) -> Option<Cow<'_, str>> {
        self.text(self.parts.remark).filter(|remark| !remark.is_empty())
    }

    /// One field. Of a repeated key the last counts.
    pub fn field(&self, key: &str) -> Option<Cow<'_, str>> {
        let mut walk = self.walk();
        let mut key_buffer = Vec::new();
        let mut last = Place::ABSENT;
        while let Some((found, value)) = walk.next(&mut key_buffer) {
            if found == key.as_bytes() {
                last = value;
            }
        }
        self.text(last)
    }

    /// All fields, as Java would see them: of a repeated key the last counts, and a JSON `null` removes it.
    #[doc(alias = "extFields")]
    pub fn fields(&self) -> BTreeMap<Cow<'_, str>, Cow<'_, str>> {
        let mut walk = self.walk();
        let mut key_buffer = Vec::new();
        let mut fields = BTreeMap::new();
        while let Some((key, value)) = walk.next(&mut key_buffer) {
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

    #[inline]
    pub(crate) fn walk(&self) -> Walk<'_> {
        Walk::new(&self.parts.index, self.head(), self.encoding())
    }

    #[inline(always)]
    pub(crate) fn values(&self) -> Values<'_> {
        Values::new(self.head(), self.parts.index.likely_text())
    }

    /// The frame up to its body.
    #[inline]
    pub(super) fn head(&self) -> &[u8] {
        &self.bytes[..self.parts.body_start as usize]
    }

    fn text(&self, place: Place) -> Option<Cow<'_, str>> {
        (!place.is_absent()).then(|| place.lossy(&self.bytes))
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
