//! Signing requests, and checking their signatures.
//!
//! The signature is an HMAC-SHA1 of the fields' values and the body. It leaves out the code, the keys and the
//! opaque, and has no expiry, so it does not stop a replay by someone who can read the traffic.
//!
//! ```
//! use rocketmq_wire::acl::{self, Credentials};
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//!
//! let request = Call::<GetRoute>::new(&GetRouteHeader::new("orders")).to_frame(&Format::default())?;
//! let signed = Credentials::new("alice", "secret").sign(&request)?;
//!
//! // At the server, which looks the secret up by the access key.
//! assert_eq!(acl::access_key(&signed).as_deref(), Some("alice"));
//! assert!(acl::verify(&signed, "secret").is_ok());
//! assert!(acl::verify(&signed, "guess").is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};
use sha1::Sha1;

use crate::basics::{Text, java_byte_order};
use crate::code::Version;
use crate::frame::{EncodeError, Encoding, Envelope, Fields, Frame, fields_of, list_fields};
use crate::protocol::query::UNIQUE_KEY_QUERY;
use crate::settings::Setting;

const ACCESS_KEY: &str = "AccessKey";
const TOKEN: &str = "SecurityToken";
const SIGNATURE: &str = "Signature";

/// Few requests have more fields.
const USUAL_FIELDS: usize = 24;

/// Who a client is, and the secret that proves it. `Debug` shows only the access key.
///
/// serde can read them and not write them. Equality is not constant-time, so do not check a secret with it.
#[doc(alias = "SessionCredentials", alias = "AclClientRPCHook", alias = "AclUtils")]
#[derive(Clone)]
pub struct Credentials {
    access_key: Text,
    secret_key: Text,
    token: Option<Text>,
    /// It has been given the secret and nothing else. Each signature starts from a copy.
    keyed: Hmac<Sha1>,
}

impl Credentials {
    /// An access key, which from 5.3 is a user's name, and its secret.
    pub fn new(access_key: impl Into<Text>, secret_key: impl Into<Text>) -> Self {
        let secret_key = secret_key.into();
        Self { access_key: access_key.into(), keyed: keyed(&secret_key), secret_key, token: None }
    }

    /// Adds the token that goes with temporary credentials.
    #[must_use]
    pub fn security_token(self, token: impl Into<Text>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// A copy of a request with a signature, in place of any earlier one. Its opaque may still change.
    ///
    /// A binary header with an empty value becomes a JSON one, since Java could not check it otherwise.
    ///
    /// Brokers up to 5.0 refuse a query by unique id unless its format claims [`Version::V4_9_3`] or older:
    /// they leave `_UNIQUE_KEY_QUERY` out of the signature. Later brokers accept either.
    ///
    /// # Errors
    ///
    /// If the header no longer fits its encoding.
    pub fn sign(&self, request: &Frame) -> Result<Frame, EncodeError> {
        let mut envelope = request.envelope::<()>();
        self.sign_envelope(&mut envelope, &fields_of(&()), request.body())?;
        // The signature makes the frame longer, and the limit is for whoever sends it to check.
        envelope.format.max_frame_len = usize::MAX;
        envelope.to_frame(&(), request.body())
    }

    /// Adds the signature to the envelope of a request that is yet to be written with this header and body.
    pub(crate) fn sign_envelope<'a>(
        &'a self,
        envelope: &mut Envelope<'a>,
        header: Fields<'_>,
        body: &[u8],
    ) -> Result<(), EncodeError> {
        let extra = &mut envelope.extra;
        extra.retain(|(key, _)| {
            key != SIGNATURE && key != ACCESS_KEY && (key != TOKEN || self.token.is_none())
        });
        extra.push((ACCESS_KEY.into(), (&self.access_key).into()));
        if let Some(token) = &self.token {
            extra.push((TOKEN.into(), token.into()));
        }

        let mut buffer = Vec::new();
        let mut fields = Vec::with_capacity(USUAL_FIELDS);
        fields.extend(list_fields(header, &mut buffer)?);
        fields.extend(extra.iter().map(|(key, value)| (key.as_bytes(), value.as_bytes())));
        if fields.iter().any(|(_, value)| value.is_empty()) {
            envelope.format.encoding = Encoding::Json;
        }
        let mac = digest(self.keyed.clone(), &mut fields, envelope.format.version, body);
        extra.push((SIGNATURE.into(), STANDARD.encode(mac.finalize().into_bytes()).into()));
        Ok(())
    }
}

impl PartialEq for Credentials {
    fn eq(&self, other: &Self) -> bool {
        self.access_key == other.access_key
            && self.secret_key == other.secret_key
            && self.token == other.token
    }
}

impl Eq for Credentials {}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("access_key", &self.access_key).finish_non_exhaustive()
    }
}

/// From an object with `access_key`, `secret_key` and perhaps `security_token`.
impl<'de> Deserialize<'de> for Credentials {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const KEYS: &[&str] = &["access_key", "secret_key", "security_token"];
        let mut access_key = None;
        let mut secret_key = None;
        let mut token = None;
        for (key, value) in Vec::<(Text, Text)>::read(deserializer)? {
            match key.as_str() {
                "access_key" => access_key = Some(value),
                "secret_key" => secret_key = Some(value),
                "security_token" => token = Some(value),
                _ => return Err(D::Error::unknown_field(&key, KEYS)),
            }
        }
        let access_key = access_key.ok_or_else(|| D::Error::missing_field("access_key"))?;
        let secret_key = secret_key.ok_or_else(|| D::Error::missing_field("secret_key"))?;
        Ok(Self { token, ..Self::new(access_key, secret_key) })
    }
}

impl Setting for Credentials {
    fn is_secret(&self) -> bool {
        true
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_none()
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

/// Who a request claims to come from.
pub fn access_key(request: &Frame) -> Option<Cow<'_, str>> {
    request.field(ACCESS_KEY)
}

/// Checks that a request was signed with this secret. The comparison takes constant time.
///
/// # Errors
///
/// If it has no signature, or a wrong one.
pub fn verify(request: &Frame, secret_key: &str) -> Result<(), SignatureError> {
    let fields = request.fields();
    let signature = fields.get(SIGNATURE).ok_or(SignatureError::Missing)?;
    let signature = STANDARD.decode(&**signature).map_err(|_| SignatureError::Wrong)?;
    let mut fields = Vec::from_iter(fields.iter().map(|(key, value)| (key.as_bytes(), value.as_bytes())));
    digest(keyed(secret_key), &mut fields, request.version(), request.body())
        .verify_slice(&signature)
        .map_err(|_| SignatureError::Wrong)
}

fn keyed(secret_key: &str) -> Hmac<Sha1> {
    Hmac::new_from_slice(secret_key.as_bytes()).expect("HMAC takes a key of any length")
}

/// Gives `mac` the fields' values, in Java's order of their keys, and then the body. It sorts `fields`.
fn digest(mut mac: Hmac<Sha1>, fields: &mut [(&[u8], &[u8])], version: Version, body: &[u8]) -> Hmac<Sha1> {
    fields.sort_by(|a, b| key_order(a.0, b.0));
    for (at, &(key, value)) in fields.iter().enumerate() {
        // Of a repeated key the last counts, and the sort has kept their order.
        let is_hidden = fields.get(at + 1).is_some_and(|next| key_order(key, next.0).is_eq());
        let is_exempt =
            key == SIGNATURE.as_bytes() || key == UNIQUE_KEY_QUERY.as_bytes() && version <= Version::V4_9_3;
        if !is_hidden && !is_exempt {
            mac.update(value);
        }
    }
    mac.chain_update(body)
}

/// The first letter decides for most keys.
#[inline(always)]
fn key_order(a: &[u8], b: &[u8]) -> Ordering {
    match (a, b) {
        ([a @ ..0x80, ..], [b @ ..0x80, ..]) if a != b => a.cmp(b),
        _ => java_byte_order(a, b),
    }
}

/// Why a request is not accepted as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SignatureError {
    /// It has no signature.
    #[error("the request is not signed")]
    Missing,
    /// The secret is another, or the request has been changed.
    #[error("the request's signature is wrong")]
    Wrong,
}
