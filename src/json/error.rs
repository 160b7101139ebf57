//! The error of reading and writing. It gains its place on the way out, and the innermost place wins.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use core::fmt;

use super::scan::Fault;
use crate::basics::{Text, excerpt};

/// Why a value could not be read or written. The message names the cause, the member and the byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    cause: String,
    offset: Option<usize>,
    member: Option<Text>,
}

impl Error {
    #[cold]
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { cause: cause.to_string(), offset: None, member: None }))
    }

    /// How far into the text reading had come. Errors from writing have no offset.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    /// Records the place, unless a more exact one is known.
    #[cold]
    pub(super) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    /// Records the member, unless one further in is known.
    #[cold]
    pub(super) fn within(mut self, member: &str) -> Self {
        self.0.member.get_or_insert_with(|| excerpt(member));
        self
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self::new(format_args!("expected {}", fault.expected)).at(fault.at)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.cause)?;
        if let Some(member) = &self.0.member {
            write!(f, " in {member:?}")?;
        }
        if let Some(offset) = self.0.offset {
            write!(f, " at byte {offset}")?;
        }
        Ok(())
    }
}

impl core::error::Error for Error {}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}
