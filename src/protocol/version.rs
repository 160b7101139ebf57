//! The version that a broker gives each of its tables, in a body and in a header.

use alloc::string::String;

use super::table::{bodies, wire_texts};
use crate::basics::UnixMillis;
use crate::json;

bodies! {
    /// The version of a table. Servers only ask whether two are equal, never which is newer.
    #[derive(Copy, Eq, Hash)]
    DataVersion, new(timestamp: UnixMillis) {
        /// How often the table has changed.
        counter: i64 = "counter";
        /// The term of the master that changed it, where masters are elected. 4.9.7 has none.
        state_version: i64 = "stateVersion";
        /// When it changed.
        timestamp: UnixMillis = "timestamp";
    }
}

impl DataVersion {
    /// The version after one more change, made at `now`.
    #[doc(alias = "nextVersion")]
    #[must_use]
    pub fn next(self, now: UnixMillis) -> Self {
        Self { counter: self.counter.wrapping_add(1), timestamp: now, ..self }
    }
}

wire_texts! {
    /// A [`DataVersion`] in a header, where it is JSON within the field's text. It may be empty.
    VersionText;
}

impl VersionText<'_> {
    /// Writes a version.
    pub fn new(version: DataVersion) -> Self {
        Self::from_wire(
            json::to_vec(&version).ok().and_then(|text| String::from_utf8(text).ok()).unwrap_or_default(),
        )
    }

    /// Reads the JSON in the text.
    ///
    /// # Errors
    ///
    /// If the text is empty, or is no version.
    pub fn parse(&self) -> Result<DataVersion, json::Error> {
        json::from_slice(self.0.as_bytes())
    }
}
