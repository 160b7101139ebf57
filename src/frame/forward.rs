//! Passing a frame on under another opaque. Every other byte stays as it came, so what is unknown survives.

use core::ops::Range;

use bytes::{BufMut, Bytes, BytesMut};

use super::encode::fill_prefix;
use super::error::EncodeError;
use super::json_read::walk_members;
use super::value::Place;
use super::view::Frame;
use super::wire::{Encoding, PREFIX_LEN};
use crate::json::scan::Scanner;
use crate::json::spells_member;

/// Where a binary header has its opaque: after the code, the language and the version.
const BINARY_OPAQUE: Range<usize> = PREFIX_LEN + 5..PREFIX_LEN + 9;

impl Frame {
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
            Encoding::Json => replace_json_opaque(self.head(), self.parts.opaque_text, opaque, out),
            Encoding::Binary => replace_binary_opaque(self.head(), opaque, out),
        }
        fill_prefix(out, start, self.encoding(), self.body().len(), usize::MAX)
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
}

/// Appends the header in `head` with another opaque.
fn replace_binary_opaque(head: &[u8], opaque: i32, out: &mut BytesMut) {
    out.extend_from_slice(&head[PREFIX_LEN..BINARY_OPAQUE.start]);
    out.extend_from_slice(&opaque.to_be_bytes());
    out.extend_from_slice(&head[BINARY_OPAQUE.end..]);
}

/// Appends the header in `head` with another opaque. `old` is where it is, if that is known.
fn replace_json_opaque(head: &[u8], old: Place, opaque: i32, out: &mut BytesMut) {
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(opaque).as_bytes();
    if old.is_absent() {
        replace_every_opaque(head, digits, out);
        return;
    }
    out.extend_from_slice(&head[PREFIX_LEN..old.span().start]);
    out.extend_from_slice(digits);
    out.extend_from_slice(&head[old.span().end..]);
}

/// Releases differ on which of several spellings counts, so all are replaced. If there is none, one is added.
#[cold]
fn replace_every_opaque(head: &[u8], digits: &[u8], out: &mut BytesMut) {
    // How much of `head` has been copied or replaced.
    let mut copied = PREFIX_LEN;
    let mut last_value_end = None;
    let walked = walk_members(head, |name, value| {
        if spells_member(name, "opaque") {
            out.extend_from_slice(&head[copied..value.start]);
            out.extend_from_slice(digits);
            copied = value.end;
        }
        last_value_end = Some(value.end);
    });
    debug_assert!(walked.is_ok(), "the decoder has checked the header");
    if let Ok(brace) = walked
        && copied == PREFIX_LEN
    {
        copied = brace;
        out.extend_from_slice(&head[PREFIX_LEN..brace]);
        // 5.5.0 takes one comma after the last member, but not two.
        if last_value_end.is_some_and(|at| !Scanner { input: head, at }.eat(b',')) {
            out.extend_from_slice(b",");
        }
        out.extend_from_slice(br#""opaque":"#);
        out.extend_from_slice(digits);
    }
    out.extend_from_slice(&head[copied..]);
}
