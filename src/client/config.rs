use alloc::vec::Vec;
use core::time::Duration;

use super::{heartbeats, routes, send};
use crate::address::AddressList;
use crate::basics::Text;
use crate::discovery::AddressServerConfig;
use crate::settings::settings;
use crate::{lookup, transport};

settings! {
    /// The settings of a [`Client`](super::Client).
    #[doc(alias = "ClientConfig")]
    Config {
        /// The name servers. Default: none.
        name_servers: AddressList = AddressList::default(),
        /// Where to learn them from if none are given. Default: nowhere.
        address_server: Option<AddressServerConfig> = None,
        /// The name that brokers know this client by. Default: the sender's host, `@`, and a number from the seed.
        client_id(Text): Option<Text> = None,
        /// A namespace of version 1: topics and groups are renamed to `namespace%name`. Methods take plain names, and
        /// routes, queues and typed requests have the full ones. Default: none.
        namespace(Text): Option<Text> = None,
        /// A namespace of version 2: names stay, and every request says whose they are. Default: none.
        #[doc(alias = "namespaceV2")]
        namespace_v2(Text): Option<Text> = None,
        /// Topics to [watch](super::Client::watch) from the start. Their masters are told at once of the client's
        /// producer groups, and so ask it about the transactions that an earlier process has left open. Default: none.
        topics: Vec<Text> = Vec::new(),
        /// The groups of producers to be in from the start, which needs `topics`. Sends are made in the first, unless
        /// they or the [sender's settings](send::Config::producer_group()) name another. Default: none.
        producer_groups: Vec<Text> = Vec::new(),
        /// How many open transactions are remembered, and how many ended ones. At the cap the oldest token stops
        /// counting, and its broker asks again. Default: 16,384.
        max_transactions: usize = 16_384,
        /// How long a request to a broker may take, unless it says otherwise. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// Whether a send to a topic that does not exist goes to the brokers that create topics on demand, as in
        /// Java. If not, it fails. Default: yes.
        create_topics: bool = true,
        /// All connections, with credentials and extra fields.
        transport: transport::Config = transport::Config::default(),
        /// Asking name servers.
        lookup: lookup::Config = lookup::Config::default(),
        /// Keeping routes fresh.
        routes: routes::Config = routes::Config::default(),
        /// When brokers are told of the client's groups.
        heartbeats: heartbeats::Config = heartbeats::Config::default(),
        /// Checks, compression, timeouts and retries of sends.
        send: send::Config = send::Config::default(),
    }
}
