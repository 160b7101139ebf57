//! From a typed call to the bytes of its frame, as a pool's settings say.

use bytes::Bytes;

use super::Config;
use crate::frame::{EncodeError, Encoding, Envelope, Flags};
use crate::protocol::Untyped;

pub(super) fn encode(
    config: &Config,
    call: &Untyped<'_>,
    flags: Flags,
    opaque: i32,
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
    envelope.to_bytes(call.fields, body)
}
