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
use core::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};
use sha1::Sha1;

use crate::basics::{Text, java_order};
use crate::code::Version;
use crate::frame::{EncodeError, Encoding, Frame};
use crate::protocol::query::UNIQUE_KEY_QUERY;
use crate::settings::Setting;

const ACCESS_KEY: &str = "AccessKey";
const TOKEN: &str = "SecurityToken";
const SIGNATURE: &str = "Signature";

/// Who a client is, and the secret that proves it. `Debug` shows only the access key.
///
/// serde can read them and not write them. Equality is not constant-time, so do not check a secret with it.
#[doc(alias = "SessionCredentials", alias = "AclClientRPCHook", alias = "AclUtils")]
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    access_key: Text,
    secret_key: Text,
    token: Option<Text>,
}

impl Credentials {
    /// An access key, which from 5.3 is a user's name, and its secret.
    pub fn new(access_key: impl Into<Text>, secret_key: impl Into<Text>) -> Self {
        Self { access_key: access_key.into(), secret_key: secret_key.into(), token: None }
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
        let fields = &mut envelope.extra;
        fields.retain(|(key, _)| {
            key != SIGNATURE && key != ACCESS_KEY && (key != TOKEN || self.token.is_none())
        });
        fields.push((ACCESS_KEY.into(), (&self.access_key).into()));
        if let Some(token) = &self.token {
            fields.push((TOKEN.into(), token.into()));
        }
        if fields.iter().any(|(_, value)| value.is_empty()) {
            envelope.format.encoding = Encoding::Json;
        }
        let signature = STANDARD.encode(digest(&self.secret_key, fields, request).finalize().into_bytes());
        // The signature makes the frame longer, and the limit is for whoever sends it to check.
        envelope.format.max_frame_len = usize::MAX;
        envelope.field(SIGNATURE, signature).to_frame(&(), request.body())
    }
}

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
        Ok(Self {
            access_key: access_key.ok_or_else(|| D::Error::missing_field("access_key"))?,
            secret_key: secret_key.ok_or_else(|| D::Error::missing_field("secret_key"))?,
            token,
        })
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
    let mut fields = request.fields();
    let signature = fields.remove(SIGNATURE).ok_or(SignatureError::Missing)?;
    let signature = STANDARD.decode(&*signature).map_err(|_| SignatureError::Wrong)?;
    digest(secret_key, &mut Vec::from_iter(fields), request)
        .verify_slice(&signature)
        .map_err(|_| SignatureError::Wrong)
}

/// The HMAC of the fields' values, in Java's order of their keys, and then of the body. It sorts `fields`.
fn digest(secret_key: &str, fields: &mut [(Cow<'_, str>, Cow<'_, str>)], request: &Frame) -> Hmac<Sha1> {
    let mut mac = Hmac::new_from_slice(secret_key.as_bytes()).expect("HMAC takes a key of any length");
    fields.sort_by(|a, b| java_order(&a.0, &b.0));
    for (key, value) in fields {
        if key != UNIQUE_KEY_QUERY || request.version() > Version::V4_9_3 {
            mac.update(value.as_bytes());
        }
    }
    mac.chain_update(request.body())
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
