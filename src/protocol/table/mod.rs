//! The macros that turn a line of a table into a field, a member or a request.
//!
//! In all tables `name: Type = "key";` gives the Rust name, the type and the exact wire key.
//!
//! - `or(value)` after the key is what an absent one reads as.
//! - `start(value)` is what `new` puts into a header field, where zero or the value of `or` is of no use.
//! - `new(name: Type, …)` after a type's name lists the fields that its constructor takes. An optional one is
//!   listed without its `Option`.

mod body;
mod constructor;
mod enums;
mod field;
mod header;
pub(super) mod in_place;
pub(super) mod members;
pub(super) mod plain;
mod request;
mod text;

pub(super) use body::bodies;
pub(super) use constructor::{constructor, last};
pub(super) use enums::enums;
pub(super) use field::{Field, Parent, Str, read_field, text_fields, wire_integers};
pub(super) use header::headers;
pub(super) use request::requests;
pub(super) use text::wire_texts;
