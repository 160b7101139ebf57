//! From a typed call to the bytes of its frame, as a pool's settings say.

use bytes::{Bytes, BytesMut};

use super::Config;
use crate::frame::{EncodeError, Encoding, Envelope, FIRST_ROOM, Flags};
use crate::protocol::Untyped;

/// How many frames share one allocation. Any of them keeps it alive, so this also bounds the waste.
const FRAMES_IN_A_ROOM: usize = 8;
/// A larger body takes longer to copy than to allocate.
const MAX_BODY_IN_A_ROOM: usize = 4 << 10;

/// Where one connection's small requests are written, one after the other. They end at about the same time.
#[derive(Default)]
pub(super) struct Room(BytesMut);

impl Room {
    /// A buffer for a frame with this body, if it should share one.
    fn buffer_for(&mut self, body: &[u8]) -> Option<&mut BytesMut> {
        // A request without a body may be a long poll, which would hold the others' memory for long.
        if !(1..=MAX_BODY_IN_A_ROOM).contains(&body.len()) {
            return None;
        }
        let len = FIRST_ROOM + body.len();
        if self.0.capacity() < len && !self.0.try_reclaim(len) {
            self.0 = BytesMut::with_capacity(FRAMES_IN_A_ROOM * len);
        }
        Some(&mut self.0)
    }
}

impl core::fmt::Debug for Room {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{} bytes", self.0.capacity())
    }
}

pub(super) fn encode(
    config: &Config,
    call: &Untyped<'_>,
    flags: Flags,
    opaque: i32,
    room: Option<&mut Room>,
) -> Result<Bytes, EncodeError> {
    let mut envelope = Envelope::request(call.code, config.format.clone());
    envelope.flags = flags;
    envelope.opaque = opaque;
    if i16::try_from(call.code.0).is_err() {
        envelope.format.encoding = Encoding::Json;
    }
    // Of a repeated key the last counts, so the call's own fields come last.
    for (key, value) in &config.extra_fields {
        envelope.extra.push((key.into(), value.into()));
    }
    for fields in [call.routing.as_slice(), call.implied.as_slice(), call.extra] {
        for &(key, value) in fields {
            envelope.extra.push((key.into(), value.into()));
        }
    }
    let body = call.body.as_ref().map_err(Clone::clone)?;
    #[cfg(feature = "acl")]
    if let Some(credentials) = &config.credentials {
        use crate::code::Version;
        use crate::protocol::query::UNIQUE_KEY_QUERY;

        // Brokers up to 5.0 leave this field out of the signature. Later ones do so too for this version.
        if envelope.extra.iter().any(|(key, _)| key == UNIQUE_KEY_QUERY) {
            envelope.format.version = envelope.format.version.min(Version::V4_9_3);
        }
        credentials.sign_envelope(&mut envelope, call.fields, body)?;
    }
    let Some(buffer) = room.and_then(|room| room.buffer_for(body)) else {
        return envelope.to_bytes(call.fields, body);
    };
    envelope.write(call.fields, body, buffer)?;
    Ok(buffer.split().freeze())
}
