//! The small types that every layer uses; they use only `scan`. The public ones are exported where users look for them.

mod by_id;
mod java_hash;
mod java_text;
mod number;
mod text;
mod unix_millis;

pub(crate) use by_id::ById;
pub use java_hash::JavaHash;
#[cfg(feature = "acl")]
pub(crate) use java_text::java_byte_order;
pub(crate) use java_text::{java_order, java_prefix, lossy};
pub(crate) use number::{flags, named, serde_integers};
pub use text::Text;
pub(crate) use text::{FromText, excerpt};
pub use unix_millis::UnixMillis;
