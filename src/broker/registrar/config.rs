use core::time::Duration;

use crate::code::Version;
use crate::compress::Compression;
use crate::frame::{Format, MAX_FRAME_LEN};
use crate::settings::{ConfigError, refuse_zero, settings};

/// What a frame keeps for a registration's header.
const HEADER_ROOM: usize = 4 << 10;

settings! {
    /// The settings of a [`Registrar`](super::Registrar).
    Config {
        /// From the first registration to the second. Default: 10 s.
        first_interval: Duration = Duration::from_secs(10),
        /// Between later ones. It is held to between 10 and 60 s. Default: 30 s.
        interval: Duration = Duration::from_secs(30),
        /// Whether each round sends the whole table. If not, it first compares versions with each name server, and
        /// registers with all if one differs or fails. Default: yes.
        #[doc(alias = "forceRegister")]
        force: bool = true,
        /// Whether registrations go without waiting for replies. A slave then learns no master. Default: no.
        oneway: bool = false,
        /// Compresses bodies in the form of this version, which must be the one that frames carry. No form suits
        /// both 4.9.7 and 5.x name servers. Default: plain.
        compressed: Option<Version> = None,
        /// From what size a body is split. Default: what fits a frame of 16 MiB.
        max_body_len: usize = MAX_FRAME_LEN - HEADER_ROOM,
        /// How long a registration or a comparison may take. Default: 24 s.
        timeout: Duration = Duration::from_secs(24),
        /// How long unregistering may take. Default: 3 s.
        unregister_timeout: Duration = Duration::from_secs(3),
        /// How often to send a light heartbeat to each connected name server. Default: never.
        heartbeat_interval: Option<Duration> = None,
        /// Whether that is `BrokerHeartbeat`, which needs 5.0, and not a oneway `QueryDataVersion`. Default: no.
        broker_heartbeat: bool = false,
        /// After how much silence name servers from 5.0 are to forget this broker. Default: their 120 s.
        expiry: Option<Duration> = None,
        /// Whether a slave stands in for a missing master. Default: no.
        acting_master: bool = false,
    }
}

impl Config {
    /// For a broker whose frames have this format.
    pub(crate) fn fitted_to(mut self, format: &Format) -> Result<Self, ConfigError> {
        // A body must leave room in its frame for the header, which gets at most half.
        let room = format.max_frame_len.saturating_sub(HEADER_ROOM).max(format.max_frame_len / 2);
        self.max_body_len = self.max_body_len.min(room);
        let is_same_version = self.compressed.is_none_or(|version| version == format.version);
        ConfigError::unless(is_same_version, "compressed", "must name the version that frames carry")?;
        Ok(self)
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => first_interval, max_body_len, timeout, unregister_timeout);
        let has_period = self.heartbeat_interval != Some(Duration::ZERO);
        ConfigError::unless(has_period, "heartbeat_interval", "must not be zero")?;
        let can_compress = self.compressed.is_none() || Compression::Zlib.is_built_in();
        ConfigError::unless(can_compress, "compressed", "needs the feature zlib")
    }
}
