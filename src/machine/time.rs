use core::fmt;
use core::ops::{Add, AddAssign, Sub};
use core::time::Duration;

use crate::basics::UnixMillis;

/// A moment on the caller's monotonic clock, counted from an origin that the caller picks.
///
/// Arithmetic saturates, 584 years after the origin, and a deadline that lies there never comes.
/// A machine treats a time before one that it has seen as that later time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(
    /// Nanoseconds since the origin.
    u64,
);

impl Time {
    /// The origin, which no time is before.
    pub const ZERO: Self = Self(0);

    /// So many nanoseconds after the origin.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// So many milliseconds after the origin.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// Nanoseconds since the origin.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// The time of `now`, counted from `origin`.
    #[cfg(feature = "std")]
    pub fn between(origin: std::time::Instant, now: std::time::Instant) -> Self {
        Self::ZERO + now.saturating_duration_since(origin)
    }

    /// What the wall clock shows at this time, given one moment by both clocks.
    pub(crate) fn on_wall(self, (then, wall): (Time, UnixMillis)) -> UnixMillis {
        // A difference of times is never negative, so one of these is zero.
        let later = (self - then).as_millis() as i64;
        let earlier = (then - self).as_millis() as i64;
        UnixMillis(wall.0.saturating_add(later).saturating_sub(earlier))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl AddAssign<Duration> for Time {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

/// Zero if the right side is the later one.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self - Self::ZERO).fmt(f)
    }
}
