//! Names by which the crate's own types ask more of the dialect than serde's model has.
//!
//! To any other format they are ordinary names of structs, so the same types go through serde_json.

/// A struct that takes its members as a sequence, so that their names are compared as constants.
///
/// Each element is the next member if that has the right name, and is otherwise missing. One more element is a map
/// of the members that are left.
pub(crate) const IN_ORDER: &str = "members in order";

/// A newtype that is read as a sequence of its value, which is missing if it is blank and its type refuses it.
/// Java takes `""` for null where it wants no text.
pub(crate) const UNLESS_BLANK: &str = "unless blank";

/// A newtype that is written as null, and so is left out of an object.
pub(crate) const NOT_FOR_JAVA: &str = "not for Java";

/// A newtype around a string of JSON, which is written without the quotes. Only the dialect has objects as keys.
pub(crate) const OBJECT_KEY: &str = "object as a key";
