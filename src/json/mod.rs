//! fastjson's dialect of JSON, for serde types.
//!
//! RocketMQ's bodies are not quite JSON. Where they differ, this module does as Java does:
//!
//! | Thing | Read | Written |
//! |---|---|---|
//! | integer key | bare or quoted | bare: `{0:"a"}`; quoted by [`to_vec_standard`] |
//! | object as a key | `{{"queueId":1}:5}` | the same |
//! | `null` member or map value | as if absent | left out |
//! | number, boolean | bare or quoted | bare; NaN and infinities as `null` |
//! | `{"$ref":"$.list[0].member"}` | as the earlier value that it names | never |
//!
//! ```
//! use std::collections::BTreeMap;
//! use rocketmq_wire::json;
//!
//! let addresses: BTreeMap<i64, String> = json::from_slice(br#"{0:"a:1","1":"b:1",2:null}"#)?;
//! assert_eq!(json::to_vec(&addresses)?, br#"{0:"a:1",1:"b:1"}"#);
//! # Ok::<(), json::Error>(())
//! ```

mod de;
mod error;
pub(crate) mod escape;
mod key;
mod merge;
mod reference;
pub(crate) mod scan;
mod ser;

pub use de::from_slice;
pub use error::Error;
pub(crate) use merge::merge_pages;
pub use ser::{to_vec, to_vec_standard};

/// The name of a struct that takes its members as a sequence, so that their names are compared as constants.
///
/// Each element is the next member if that has the right name, and is otherwise missing. One more element is a map
/// of the members that are left.
pub(crate) const IN_ORDER: &str = "members in order";

/// How deep objects and lists may nest.
pub const MAX_DEPTH: usize = 64;

/// How many bytes all the `$ref`s of one text may stand for.
pub const MAX_EXPANSION: usize = 16 << 20;
