//! The wall clock's time, which the caller supplies: the library reads no clock.

use super::serde_integers;

/// Wall-clock time as it goes on the wire: milliseconds since 1970. It never sets a deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnixMillis(pub i64);

serde_integers!(UnixMillis);

#[cfg(feature = "std")]
impl From<std::time::SystemTime> for UnixMillis {
    fn from(time: std::time::SystemTime) -> Self {
        let millis = |duration: core::time::Duration| duration.as_millis().try_into().unwrap_or(i64::MAX);
        match time.duration_since(std::time::UNIX_EPOCH) {
            Ok(since) => Self(millis(since)),
            Err(before) => Self(-millis(before.duration())),
        }
    }
}
