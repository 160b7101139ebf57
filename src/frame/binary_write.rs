//! Writing the binary header, whose layout is in [`binary_read`](super::binary_read).

use super::envelope::{Envelope, Fields};
use super::error::EncodeError;
use super::header::FieldWriter;
use super::wire::Encoding;
use crate::scan::cursor::{Cursor, with_decimal};

/// Writes a header, and says how long it is. If that is more than `room`, it must be written again.
#[inline(never)]
pub(super) fn write(
    envelope: &Envelope<'_>,
    fields: Fields<'_>,
    room: &mut [u8],
) -> Result<usize, EncodeError> {
    let mut out = Cursor::new(room);
    let unfit = |what| EncodeError::Unfit { what, encoding: Encoding::Binary };
    let code = i16::try_from(envelope.code).map_err(|_| unfit("a code beyond 16 bits"))?;
    let version = i16::try_from(envelope.format.version.0).map_err(|_| unfit("a version beyond 16 bits"))?;
    let language = envelope.format.language.code().ok_or_else(|| unfit("a language without a number"))?;
    out.put(&code.to_be_bytes()).put(&[language]).put(&version.to_be_bytes());
    out.put(&envelope.opaque.to_be_bytes())
        .put(&envelope.flags.0.to_be_bytes())
        .put(&length(envelope.remark.len()));
    if !envelope.remark.is_empty() {
        out.put(envelope.remark.as_bytes());
    }

    // The length of the fields stands before them, and is known only after.
    let length_room = out.advance(4);
    let len = envelope
        .write_fields(fields, write_extra, out.rest)
        .ok_or_else(|| unfit("a key over 32767 bytes"))?;
    Cursor::new(length_room.unwrap_or_default()).put(&length(len));
    Ok(out.len() + len)
}

/// A length that this cuts short makes the header too long, which is refused afterwards.
#[inline]
fn length(len: usize) -> [u8; 4] {
    (len as u32).to_be_bytes()
}

#[inline(never)]
fn write_extra(envelope: &Envelope<'_>, room: &mut [u8]) -> Option<usize> {
    Writer::run(room, |out| {
        for (key, value) in &envelope.extra {
            out.text(key, value);
        }
    })
}

/// Writes fields.
pub(super) struct Writer<'a> {
    out: Cursor<'a>,
    /// False once a key has been too long for its two bytes of length.
    keys_fit: bool,
}

impl<'a> Writer<'a> {
    /// Says how long the fields are, if their keys fit.
    #[inline]
    pub fn run(room: &'a mut [u8], write: impl FnOnce(&mut Self)) -> Option<usize> {
        let mut writer = Self { out: Cursor::new(room), keys_fit: true };
        write(&mut writer);
        writer.keys_fit.then_some(writer.out.len())
    }

    #[inline(always)]
    fn bytes(&mut self, key: &str, value: &[u8]) {
        self.keys_fit &= i16::try_from(key.len()).is_ok();
        // Taking the room for all four parts at once spares three checks.
        if let Some(room) = self.out.advance(2 + key.len() + 4 + value.len()) {
            let key_len = (key.len() as u16).to_be_bytes();
            Cursor::new(room).put(&key_len).put(key.as_bytes()).put(&length(value.len())).put(value);
        }
    }
}

impl FieldWriter for Writer<'_> {
    #[inline(always)]
    fn text(&mut self, key: &str, value: &str) {
        self.bytes(key, value.as_bytes());
    }

    #[inline(always)]
    fn integer(&mut self, key: &str, value: i64) {
        with_decimal(
            value,
            #[inline(always)]
            |digits| self.bytes(key, digits),
        );
    }
}
