//! The error for handles and lists of offsets.

use crate::basics::{Text, excerpt};

/// One of POP's strings does not parse, or cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
#[non_exhaustive]
pub struct PopTextError {
    /// The text or its bad item, shortened if it is long.
    pub text: Text,
    /// What it should be.
    pub expected: &'static str,
}

impl PopTextError {
    pub(crate) fn new(text: &str, expected: &'static str) -> Self {
        Self { text: excerpt(text), expected }
    }
}
