use core::time::Duration;

use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`SlaveSync`](super::SlaveSync). None may be zero.
    Config {
        /// How often to fetch each table. Default: 10 s.
        interval: Duration = Duration::from_secs(10),
        /// How long a table may take that does not come in pages. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// How long a page of topics or groups may take. Default: 30 s.
        page_timeout: Duration = Duration::from_secs(30),
        /// How long all pages of a table may take, with any starting over. Default: 60 s.
        paging_timeout: Duration = Duration::from_secs(60),
        /// The most bytes in all pages of a table. Default: 256 MiB.
        max_table_len: usize = 256 << 20,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => interval, timeout, page_timeout, paging_timeout, max_table_len);
        Ok(())
    }
}
