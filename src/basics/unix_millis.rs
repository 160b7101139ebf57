use crate::serial::serde_integers;

/// Wall-clock time as it goes on the wire: milliseconds since 1970. It never sets a deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnixMillis(pub i64);

serde_integers!(UnixMillis);

#[cfg(feature = "std")]
impl From<std::time::SystemTime> for UnixMillis {
    fn from(time: std::time::SystemTime) -> Self {
        let millis = |duration: core::time::Duration| duration.as_millis().try_into().unwrap_or(i64::MAX);
        Self(
            time.duration_since(std::time::UNIX_EPOCH)
                .map_or_else(|before| -millis(before.duration()), millis),
        )
    }
}
