//! Writing the JSON header, with its members in Java's order.
//!
//! ```text
//! {"code":105,"extFields":{"topic":"T"},"flag":0,"language":"RUST","opaque":1,"serializeTypeCurrentRPC":"JSON","version":0}
//! ```

use super::envelope::{Envelope, Fields};
use super::error::EncodeError;
use super::header::FieldWriter;
use super::wire::Encoding;
use crate::json::escape::is_plain;
use crate::scan::cursor::Cursor;

/// Writes a header, and says how long it is. If that is more than `room`, it must be written again.
#[inline(never)]
pub(super) fn write(
    envelope: &Envelope<'_>,
    fields: Fields<'_>,
    room: &mut [u8],
) -> Result<usize, EncodeError> {
    let mut out = Cursor::new(room);
    let unfit = || EncodeError::Unfit { what: "a language without a name", encoding: Encoding::Json };
    let language = envelope.format.language.name().ok_or_else(unfit)?;
    out.put(br#"{"code":"#).put_integer(envelope.code.into()).put(br#","extFields":"#);
    // Only a binary header has a limit on keys, so there always is a length.
    let len = envelope.write_fields(fields, write_extra, out.rest).unwrap_or_default();
    // The brace takes the place of the first field's comma. Without fields it needs a byte of its own.
    Cursor::new(out.advance(len.max(1)).unwrap_or_default()).put(b"{");
    out.put(br#"},"flag":"#).put_integer(envelope.flags.0.into());
    out.put(br#","language":""#)
        .put_escaped(language)
        .put(br#"","opaque":"#)
        .put_integer(envelope.opaque.into());
    if !envelope.remark.is_empty() {
        out.put(br#","remark":""#).put_escaped(&envelope.remark).put(b"\"");
    }
    out.put(br#","serializeTypeCurrentRPC":"JSON","version":"#).put_integer(envelope.format.version.0.into());
    Ok(out.put(b"}").len())
}

/// Writes the envelope's own fields, which follow those of the typed header.
#[inline(never)]
fn write_extra(envelope: &Envelope<'_>, room: &mut [u8]) -> Option<usize> {
    Writer::run(room, |out| {
        for (key, value) in &envelope.extra {
            out.text(key, value);
        }
    })
}

/// Writes each field as `,"key":"value"`. A number is quoted too, since Java reads the fields as a map of strings.
pub(super) struct Writer<'a>(Cursor<'a>);

impl<'a> Writer<'a> {
    /// Has `write` write fields, and says how long they are, even if they do not fit. It never gives `None`.
    #[inline]
    pub fn run(room: &'a mut [u8], write: impl FnOnce(&mut Self)) -> Option<usize> {
        let mut writer = Self(Cursor::new(room));
        write(&mut writer);
        Some(writer.0.len())
    }

    /// Writes a field that needs no escapes. Taking the room for all five parts at once spares four checks.
    #[inline(always)]
    fn plain(&mut self, key: &str, value: &[u8]) {
        // A comma, a colon and four quotes.
        if let Some(buffer) = self.0.advance(key.len() + value.len() + 6) {
            Cursor::new(buffer).put(b",\"").put(key.as_bytes()).put(b"\":\"").put(value).put(b"\"");
        }
    }
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        if is_plain(key) && is_plain(value) {
            self.plain(key, value.as_bytes());
        } else {
            self.0.put(b",\"").put_key(key).put(b"\":\"").put_with_escapes(value).put(b"\"");
        }
    }

    #[inline(always)]
    fn integer(&mut self, key: &str, value: i64) {
        match value {
            // Most numbers in headers have one digit.
            0..10 if is_plain(key) => self.plain(key, &[b'0' + value as u8]),
            _ => {
                self.0.put(b",\"").put_key(key).put(b"\":\"").put_integer(value).put(b"\"");
            }
        }
    }
}
