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

// A file uses only those that these comments name before it.

// The layout and the errors.
mod error;
mod wire;

// Reading: `value`, `index`, `json_fields`, the two readers, `key_table`, `walk`, `view`, and then `decode` and `header`.
mod binary_read;
mod decode;
mod header;
mod index;
mod json_fields;
mod json_read;
mod key_table;
mod value;
mod view;
mod walk;

// Writing: `envelope`, the two writers, `encode`, `forward`.
mod binary_write;
mod encode;
mod envelope;
mod forward;
mod json_write;

pub use decode::Decoder;
pub(crate) use decode::frame_len;
pub(crate) use encode::fields_of;
#[cfg(feature = "acl")]
pub(crate) use encode::list_fields;
pub(crate) use envelope::Fields;
pub use envelope::{Envelope, Format};
pub use error::{DecodeError, EncodeError};
pub use header::{FieldWriter, Header, HeaderError};
pub(crate) use key_table::KeyTable;
pub(crate) use value::{Place, Value, Values};
pub use view::Frame;
pub use wire::{Encoding, Flags, MAX_FRAME_LEN};
