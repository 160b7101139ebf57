use core::time::Duration;

use crate::frame::Format;
use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`Registry`](super::Registry).
    #[doc(alias = "NamesrvConfig")]
    Config {
        /// The language, version and size limit of replies. Each has the encoding of its request.
        format: Format = Format::default(),
        /// After how much silence a broker is forgotten, unless its registration names another limit.
        /// It also goes when its connection is closed as idle, so raise the two together. Default: 120 s.
        expiry: Duration = Duration::from_secs(120),
        /// Whether routes carry the ordered-topic settings from the KV store. Default: no.
        #[doc(alias = "orderMessageEnable")]
        ordered_topics: bool = false,
        /// Whether routes show a slave as the master of a read-only group that has asked for that. Default: no.
        #[doc(alias = "supportActingMaster")]
        acting_masters: bool = false,
        /// How many brokers there may be. Default: 10,000.
        max_brokers: usize = 10_000,
        /// How many topics there may be, each counted once for every group that holds it. One with a short name
        /// takes 100 to 250 bytes. Default: 10 million.
        max_routes: usize = 10_000_000,
        /// How large the KV store may grow, as JSON text. Each change copies it. Default: 8 MiB.
        max_kv_len: usize = 8 << 20,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => expiry, max_brokers, max_routes, max_kv_len);
        Ok(())
    }
}
