//! What all frames share, whatever their header.
//!
//! A frame is `i32 length of the rest | u8 encoding | u24 length of the header | header | body`, all big-endian.

use crate::serial::{serde_integers, serde_names};
use crate::settings::plain_settings;

/// The size of the largest frame that RocketMQ takes by default, its four length bytes included.
pub const MAX_FRAME_LEN: usize = 16 << 20;

/// The bytes in front of the header: the two lengths and the encoding.
pub(super) const PREFIX_LEN: usize = 8;

/// How a frame's header is written. Servers read both, and may answer in either.
#[doc(alias = "SerializeType")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// A JSON object: Java's default.
    #[default]
    Json = 0,
    /// RocketMQ's own format: smaller and faster, but without room for codes over 32767, such as POP's.
    #[doc(alias = "ROCKETMQ", alias = "RocketMQSerializable")]
    Binary = 1,
}

serde_names!(Encoding { Json = "json", Binary = "binary" });
plain_settings!(Encoding);

/// The flag bits of a frame. Unknown ones are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub i32);

serde_integers!(Flags);

impl Flags {
    /// A request that wants a reply.
    pub const REQUEST: Self = Self(0);
    /// A reply.
    pub const RESPONSE: Self = Self(1);
    /// A request that wants no reply.
    pub const ONEWAY: Self = Self(2);

    /// Whether the frame is a reply.
    #[inline]
    pub const fn is_response(self) -> bool {
        self.0 & Self::RESPONSE.0 != 0
    }

    /// Whether the frame must not be answered.
    #[inline]
    pub const fn is_oneway(self) -> bool {
        self.0 & Self::ONEWAY.0 != 0
    }
}
