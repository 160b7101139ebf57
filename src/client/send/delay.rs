//! Delayed and timer messages.

use core::time::Duration;

use super::NotSent;
use crate::basics::UnixMillis;
use crate::message::Properties;

/// September 2001. A time in seconds is far below this.
const EARLIEST: UnixMillis = UnixMillis(1_000_000_000_000);

/// How long a broker keeps a message back. See [`Outgoing::delay`](super::Outgoing::delay).
///
/// `For` and `Until` make timer messages, which can be [recalled](crate::client::Client::recall). By default brokers
/// take them up to three days ahead, and round their time down to a second. Before 5.0 they deliver them at once, and the
/// receipt says [so](super::Status::NotDelayed).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Delay {
    /// One of the broker's fixed steps, from 1. By default they are 1, 5, 10 and 30 s; 1 to 10, 20 and 30 minutes; and 1
    /// and 2 hours. A level beyond the last counts as the last.
    #[doc(alias = "setDelayTimeLevel")]
    Level(u8),
    /// So long from when the broker gets it.
    #[doc(alias = "setDelayTimeMs", alias = "setDelayTimeSec")]
    For(Duration),
    /// Until this time on the broker's clock. If that has passed, it is delivered at once.
    #[doc(alias = "setDeliverTimeMs")]
    Until(UnixMillis),
}

impl Delay {
    pub(super) fn is_timer(self) -> bool {
        !matches!(self, Self::Level(_) | Self::For(Duration::ZERO))
    }

    pub(super) fn write(self, properties: &mut Properties<'_>) -> Result<(), NotSent> {
        NotSent::unless(!properties.is_delayed(), "the message's properties delay it already")?;
        match self {
            Self::Level(level) => {
                NotSent::unless(level > 0, "delay levels count from 1")?;
                properties.set_delay_level(level.into());
            }
            Self::For(Duration::ZERO) => {}
            Self::For(delay) => {
                // The broker adds its time, and would take a sum that overflows for the past.
                let millis = delay.as_nanos().div_ceil(1_000_000);
                NotSent::unless(millis < 1 << 62, "the delay is too long for any broker")?;
                properties.set_delay_millis(millis as i64);
            }
            Self::Until(time) => {
                NotSent::unless(time >= EARLIEST, "the time of delivery is before 2001: is it in seconds?")?;
                properties.set_deliver_at(time);
            }
        }
        Ok(())
    }
}
