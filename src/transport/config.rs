use alloc::vec::Vec;
use core::time::Duration;

use crate::basics::Text;
use crate::frame::{Format, MAX_FRAME_LEN};
use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`Pool`](super::Pool). No period or cap may be zero.
    #[doc(alias = "NettyClientConfig", alias = "NettyServerConfig")]
    Config {
        /// How requests are written. Its size limit also holds for frames that are read.
        ///
        /// A request whose code is too wide for a binary header goes out in JSON.
        format: Format = Format::default(),
        /// Fields to add to every typed request, before it is signed. Those of a [`Call`](crate::protocol::Call) win.
        #[doc(alias = "RPCHook")]
        extra_fields: Vec<(Text, Text)> = Vec::new(),
        /// What to sign every typed request with. Forwarded frames stay as they are. Needs the feature `acl`.
        #[cfg(feature = "acl")]
        credentials: Option<crate::acl::Credentials> = None,
        /// Whether to report every reply as an [`Event::Reply`](super::Event::Reply), also those to a machine's own
        /// requests. Default: no.
        report_replies: bool = false,
        /// How long a connect may take. Default: 3 s.
        connect_timeout: Duration = Duration::from_secs(3),
        /// After how long without reading or writing a connection with no open request is closed. Default: 120 s.
        idle_timeout: Duration = Duration::from_secs(120),
        /// A connection is replaced once requests have timed out on it, and it has read nothing in this long since the
        /// first of them was sent. Requests that are still open on it may finish. Default: 2 s.
        silence_limit: Duration = Duration::from_secs(2),
        /// How many connections there may be. Each can hold an unfinished frame. Default: 10,000.
        max_connections: usize = 10_000,
        /// How many requests may be open, or ended and not yet polled. Each keeps its frame. Lookups have a cap of
        /// their own instead. Default: 65,535.
        max_requests: usize = 65_535,
        /// From how many unwritten bytes a connection takes no more frames. An accepted one also holds back its
        /// peer's requests. Default: 32 MiB.
        max_backlog: usize = 2 * MAX_FRAME_LEN,
        /// From how many unpolled requests of the peer a connection is no longer read. Default: 64.
        max_inbound: usize = 64,
        /// How many bytes peers may make all connections hold together: unfinished frames, requests that have not
        /// been polled, and replies that accepted connections have not read. Past that, of the connections that hold
        /// more than an even share, the one that has been still for longest is closed. Default: 256 MiB, or if that
        /// is more, `max_backlog` and two frames.
        max_buffered(usize): Option<usize> = None,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => connect_timeout, idle_timeout, silence_limit);
        refuse_zero!(self => max_connections, max_requests, max_backlog, max_inbound);
        refuse_zero!(self.format => max_frame_len);
        ConfigError::unless(self.max_buffered != Some(0), "max_buffered", "must not be zero")
    }

    pub(super) fn buffer_cap(&self) -> usize {
        let one_connection = || self.format.max_frame_len.saturating_mul(2).saturating_add(self.max_backlog);
        self.max_buffered.unwrap_or_else(|| one_connection().max(256 << 20))
    }
}
