//! Byte streams to frames and back, with JSON and binary headers.
//!
//! A [`Frame`] is the bytes as they came, checked once. [`Frame::header`] types its fields, borrowing from it.
//! To write one, give an [`Envelope`] a header and a body; [`protocol`](crate::protocol) does that for each request.
//!
//! ```
//! use bytes::BytesMut;
//! use rocketmq_wire::code::RequestCode;
//! use rocketmq_wire::frame::{Decoder, Envelope, Format};
//!
//! let mut stream = BytesMut::new();
//! let envelope = Envelope::request(RequestCode(105), Format::default()).field("topic", "orders");
//! envelope.encode(&(), b"", &mut stream)?;
//!
//! let mut decoder = Decoder::new();
//! while let Some(frame) = decoder.decode(&mut stream)? {
//!     assert_eq!(frame.field("topic").as_deref(), Some("orders"));
//!     // A proxy passes it on under an opaque of its own.
//!     assert_eq!(frame.with_opaque(7)?.opaque(), 7);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod decode;
mod encode;
mod fields;
mod header;
mod json;
mod value;
mod view;

pub(crate) use decode::frame_len;
pub use decode::{DecodeError, Decoder};
pub use encode::{EncodeError, Envelope, Format};
pub(crate) use encode::{Fields, fields_of};
pub use header::{FieldWriter, Header, HeaderError};
pub(crate) use value::{Place, Value, Values};
pub use view::Frame;

use crate::serial::{serde_integers, serde_names};
use crate::settings::plain_settings;

/// The size of the largest frame that RocketMQ takes by default, its four length bytes included.
pub const MAX_FRAME_LEN: usize = 16 << 20;

/// The length of the rest, the encoding, and the length of the header.
const PREFIX_LEN: usize = 8;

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
