use core::net::{IpAddr, Ipv4Addr};
use core::time::Duration;

use crate::basics::Text;
use crate::compress::{Compression, Compressor};
use crate::settings::{ConfigError, refuse_zero, settings};

pub(crate) const DEFAULT_GROUP: &str = "DEFAULT_PRODUCER";

settings! {
    /// The settings of a [`Sender`](super::Sender).
    Config {
        /// The producers' group. Default: `DEFAULT_PRODUCER`.
        producer_group(Text): Text = Text::from_static(DEFAULT_GROUP),
        /// This host's address, for the front of unique ids. The rest is drawn from the seed. Default: 127.0.0.1.
        host: IpAddr = Ipv4Addr::LOCALHOST.into(),
        /// The time for the route and all tries together. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// How long a broker may show no life before another is tried as well. One that is merely slow keeps its
        /// try for the send's whole time. Default: 1 s.
        try_timeout: Duration = Duration::from_secs(1),
        /// While a topic's brokers fail: how often its route is looked up, and a send that has no broker left
        /// connects again. Default: 250 ms.
        outage_interval: Duration = Duration::from_millis(250),
        /// How long keys keep their queues after a master has left the route. Meanwhile sends for its queues wait for
        /// it, so that a restart or a failover does not move a key. Default: 15 s, which is Java's average.
        key_grace: Duration = Duration::from_secs(15),
        /// How many more tries a send gets that is not pinned. It is tried again after no answer, `SYSTEM_ERROR`,
        /// `SYSTEM_BUSY`, `SERVICE_NOT_AVAILABLE`, `TOPIC_NOT_EXIST`, `NO_BUYER_ID`, `NOT_IN_CURRENT_UNIT`, and a
        /// `NO_PERMISSION` that is not about the sender. Default: 2.
        retries: u32 = 2,
        /// Whether to avoid a broker for a while after it has been slow (from 550 ms) or has failed. Default: no.
        #[doc(alias = "sendLatencyFaultEnable", alias = "MQFaultStrategy")]
        avoid_slow_brokers: bool = false,
        /// The codec for large bodies. One that it does not shrink goes as it is. Default: zlib, if it is built in.
        compression: Option<Compression> = Some(Compression::Zlib).filter(|codec| codec.is_built_in()),
        /// The codec's [level](Compressor::with_level), if there is a codec. Default: none, which is the codec's own default.
        #[doc(alias = "compressLevel")]
        compression_level: Option<u8> = None,
        /// From what size a body is compressed. Default: 4 KiB.
        compress_from: usize = 4 << 10,
        /// The size of the largest body or batch, before compression. Default: 4 MiB, as in brokers.
        max_message_len: usize = 4 << 20,
        /// Turns automatic batches on: how long a message may wait for others to share its request. Even at zero, the
        /// messages that are sent between two polls do. Each still has its own outcome. A message goes alone if it is
        /// oneway, compressed, prepared, delayed, a request or a reply, or has a property that brokers overlook in a
        /// batch. This implies [`strict_order`](Self::strict_order()). Default: none.
        #[doc(alias = "autoBatch", alias = "batchMaxDelayMs")]
        linger: Option<Duration> = None,
        /// At what size an automatic batch goes without more lingering. Default: 32 KiB.
        #[doc(alias = "batchMaxBytes")]
        batch_len: usize = 32 << 10,
        /// Whether a queue has at most one request of pinned sends in flight. A broker may store the requests of one
        /// connection in any order, so without this, order is safe only if each send waits for the one before.
        /// Default: no.
        strict_order: bool = false,
        /// How many queues a topic gets on a broker that creates it. Default: 4.
        default_queues: i32 = 4,
        /// How many sends may be open, or ended and not yet polled. Default: 32,768.
        max_sends: usize = 32_768,
        /// From how many bytes in open sends no more are taken. Keep it a message below the transport's
        /// `max_backlog`, or a burst for one broker is accepted here and then refused there. Default: 24 MiB.
        max_send_bytes: usize = 24 << 20,
    }
}

const LEVELS: &str =
    "must be from 1 to 9 for zlib, from 1 to 22 for zstd with the feature libzstd, and otherwise 1";

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => timeout, try_timeout, outage_interval);
        refuse_zero!(self => max_message_len, batch_len, max_sends, max_send_bytes);
        ConfigError::unless(self.default_queues > 0, "default_queues", "must be positive")?;
        ConfigError::unless(!self.producer_group.is_empty(), "producer_group", "must not be empty")?;
        let leaves_time = self.linger.is_none_or(|linger| linger <= self.timeout / 2);
        ConfigError::unless(leaves_time, "linger", "must be at most half of the timeout")?;
        let is_built_in = self.compression.is_none_or(Compression::is_built_in);
        ConfigError::unless(is_built_in, "compression", "names a codec whose feature is off")
    }

    pub(super) fn max_batch_len(&self) -> usize {
        self.batch_len.min(self.max_message_len)
    }

    pub(super) fn compressor(&self) -> Result<Option<Compressor>, ConfigError> {
        let Some(codec) = self.compression else { return Ok(None) };
        let Some(level) = self.compression_level else { return Ok(Some(Compressor::new(codec))) };
        let refusal = ConfigError { setting: "compression_level", rule: LEVELS };
        Compressor::with_level(codec, level).map(Some).map_err(|_| refusal)
    }
}
