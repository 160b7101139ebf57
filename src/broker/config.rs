use super::{registrar, sync};
use crate::address::AddressList;
use crate::ha::{follower, leader};
use crate::settings::settings;
use crate::{lookup, transport};

settings! {
    /// The settings of a [`Broker`](super::Broker).
    Config {
        /// The name servers. The broker registers with every one. Default: none.
        name_servers: AddressList = AddressList::default(),
        /// The connections, other than those of the HA stream.
        transport: transport::Config = transport::Config::default(),
        /// Keeping connections to the name servers. Its periodic scan is what finds one that has restarted.
        lookup: lookup::Config = lookup::Config::default(),
        /// How often to register, and in what form.
        registrar: registrar::Config = registrar::Config::default(),
        /// Copying the master's tables, as a slave.
        sync: sync::Config = sync::Config::default(),
        /// Copying the master's log, as a slave.
        follower: follower::Config = follower::Config::default(),
        /// Pushing the log, as a master.
        leader: leader::Config = leader::Config::default(),
        /// Whether to answer anyone's requests for the tables that slaves copy, such as topics and groups. If not they
        /// reach the caller, who can check a signature and then call [`Metadata::answer`](super::Metadata::answer).
        /// Default: yes.
        serve_metadata: bool = true,
    }
}
