use super::prelude::{UnixMillis, bodies};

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
