//! The releases at which something on the wire changes. The numbers rise with the releases.

use crate::serial::serde_integers;
use crate::settings::plain_settings;

/// A RocketMQ release, as the number that every frame carries. Servers choose formats by it.
#[doc(alias = "MQVersion")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub i32);

serde_integers!(Version);
plain_settings!(Version);

impl Version {
    /// The first whose registrations have a wrapper around the topic table.
    pub const V3_0_11: Self = Self(37);
    /// The last whose signatures leave out `_UNIQUE_KEY_QUERY`.
    pub const V4_9_3: Self = Self(399);
    /// The first that gets routes in standard JSON.
    pub const V4_9_4: Self = Self(401);
    /// The oldest that this crate is tested against.
    pub const V4_9_7: Self = Self(407);
    /// The first whose compressed registrations carry attributes and static topics.
    pub const V5_0_0: Self = Self(413);
    /// Release 5.3.3.
    pub const V5_3_3: Self = Self(479);
    /// The newest that this crate is tested against, and the one that it sends by default.
    pub const V5_5_0: Self = Self(513);
}
