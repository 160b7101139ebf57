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
//! It also reads what Java only tolerates: comments, single quotes, keys without quotes, extra and missing commas,
//! `1.0` for an integer, `1` for a boolean, a number for text, one value for a list, and bytes that are not UTF-8.
//! The bodies of [`protocol`](crate::protocol) take other spellings of names too, numbers for the names of an enum,
//! and `""` for an absent member that is no text. The repository's `spec/bodies.md` lists it all.
//!
//! ```
//! use std::collections::BTreeMap;
//! use rocketmq_wire::json;
//!
//! let addresses: BTreeMap<i64, String> = json::from_slice(br#"{0:"a:1","1":"b:1",2:null}"#)?;
//! assert_eq!(json::to_vec(&addresses)?, br#"{0:"a:1",1:"b:1"}"#);
//! # Ok::<(), json::Error>(())
//! ```

pub(crate) mod bare;
mod budget;
mod de;
mod error;
pub(crate) mod escape;
pub(crate) mod hints;
mod items;
mod key;
mod limits;
mod merge;
mod names;
mod reader;
mod reference;
pub(crate) mod scalar;
pub(crate) mod scan;
mod ser;

pub(crate) use budget::Budget;
pub(crate) use de::read_on_budget;
pub use de::{from_slice, from_slice_within};
pub use error::Error;
pub use limits::{MAX_DEPTH, MAX_EXPANSION, MAX_MEMORY_AHEAD, MAX_MEMORY_PER_BYTE};
pub(crate) use merge::merge_pages;
pub(crate) use names::{JavaEnum, spells_member};
pub use ser::{to_vec, to_vec_standard};
