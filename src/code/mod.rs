//! Request codes, response codes, languages and versions.
//!
//! Each is a number with named constants, so a value that this crate does not know survives.
//!
//! ```
//! use rocketmq_wire::code::RequestCode;
//!
//! assert_eq!(RequestCode(105), RequestCode::GET_ROUTEINFO_BY_TOPIC);
//! assert_eq!(RequestCode(105).to_string(), "GET_ROUTEINFO_BY_TOPIC (105)");
//! assert_eq!(RequestCode(9999).name(), None);
//! ```

mod language;
mod request;
mod response;
mod table;
mod version;

pub use language::Language;
pub use request::RequestCode;
pub use response::ResponseCode;
pub(crate) use table::codes;
pub use version::Version;
