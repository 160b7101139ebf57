use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, io};

use rocketmq_wire::client::{self, trace};
use rocketmq_wire::consumer;
use rocketmq_wire::protocol::MessageQueue;

use crate::Result;

pub(crate) type SaveOffsets = Arc<dyn Fn(&str, &BTreeMap<MessageQueue, i64>) -> io::Result<()> + Send + Sync>;

/// The settings of a [`Client`](crate::Client). The methods set what most programs need, and the fields have all the rest.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    /// Name servers, timeouts, caps, batches and namespaces. These also load from a file, through serde.
    pub client: client::Config,
    /// Fetching and committing, for all groups. Its `drain_timeout` bounds a shutdown too.
    pub consumer: consumer::Config,
    /// Turns message traces on.
    pub traces: Option<trace::Config>,
    #[cfg(feature = "tls")]
    pub(crate) tls: Option<crate::tls::ClientTls>,
    pub(crate) save_offsets: Option<SaveOffsets>,
}

impl Options {
    /// With name servers, as in `host-a:9876;host-b:9876`, or a 5.x proxy.
    ///
    /// # Errors
    ///
    /// If the list does not parse, or is empty.
    pub fn new(name_servers: &str) -> Result<Self> {
        let client = client::Config::default().name_servers(name_servers.parse()?);
        rocketmq_wire::machine::ConfigError::unless(
            !client.name_servers.is_empty(),
            "name_servers",
            "must not be empty",
        )?;
        Ok(Self { client, ..Self::default() })
    }

    /// Signs every request.
    #[cfg(feature = "acl")]
    pub fn credentials(mut self, access_key: &str, secret_key: &str) -> Self {
        self.client.transport.credentials =
            Some(rocketmq_wire::acl::Credentials::new(access_key, secret_key));
        self
    }

    /// Makes every connection to a name server or a broker with TLS.
    #[cfg(feature = "tls")]
    pub fn tls(self, tls: crate::tls::ClientTls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Sends in this producer group, which must be the application's own, and is asked from the start about its open
    /// transactions in these topics.
    pub fn transactions(mut self, group: &str, topics: &[&str]) -> Self {
        self.client.producer_groups.push(group.into());
        self.client.topics.extend(topics.iter().map(|&topic| topic.into()));
        self
    }

    /// Keeps the offsets of [broadcast](crate::Group::broadcast) groups. It is given the group's name, and may block.
    pub fn save_offsets(
        self,
        save: impl Fn(&str, &BTreeMap<MessageQueue, i64>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { save_offsets: Some(Arc::new(save)), ..self }
    }
}

/// Shows no secret.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("client", &self.client)
            .field("consumer", &self.consumer)
            .field("traces", &self.traces)
            .finish_non_exhaustive()
    }
}
