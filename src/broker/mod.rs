//! A broker's side of the cluster: registering with every name server, and following or leading.
//!
//! [`Broker`] wires [`Registrar`], [`SlaveSync`](sync::SlaveSync) and both ends of [`ha`](crate::ha), each of which also works alone.
//! Storing and serving messages is the caller's work: it gets the clients' requests, and reads and writes the log.
//!
//! ```
//! use rocketmq_wire::broker::{Broker, Config, Identity, Topics};
//! use rocketmq_wire::machine::{Io, Machine, Step, Time, UnixMillis};
//! use rocketmq_wire::protocol::BrokerId;
//! use rocketmq_wire::protocol::topics::TopicConfig;
//!
//! let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, "127.0.0.1:10911".parse()?);
//! let topics = Topics::new(UnixMillis(1_800_000_000_000), [TopicConfig::new("orders")]);
//! let config = Config::default().name_servers("127.0.0.1:9876".parse()?);
//! let mut broker = Broker::new(config, identity, topics, 0..0, Time::ZERO)?;
//! assert!(matches!(broker.poll(), Step::Io(Io::Connect { to, .. }) if to.port() == 9876));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bounds;
mod config;
mod error;
mod event;
mod identity;
mod metadata;
mod purpose;
pub mod registrar;
mod slave;
mod sockets;
pub mod sync;
mod topics;
mod wiring;

use alloc::collections::BTreeMap;
use core::ops::Range;

pub use config::Config;
pub use error::RequestError;
pub use event::{Action, Event};
pub use identity::Identity;
pub use metadata::Metadata;
use purpose::Purpose;
use registrar::Registrar;
use slave::Slave;
pub use sockets::HaListener;
pub use topics::Topics;

use crate::address::{Address, AddressList, ListChange};
use crate::basics::UnixMillis;
use crate::ha::leader::{Leader, Read, WaitId};
use crate::lookup::Lookup;
use crate::machine::{ConnId, Refused, Time};
use crate::protocol::topics::{TopicConfig, TopicQueueMappingDetail};
use crate::protocol::{BrokerId, Perm};
use crate::role::{Hub, Phase};
use crate::settings::ConfigError;
use crate::transport::Pool;

/// A master or a slave, as its id says, less the storage.
///
/// A slave whose log is not empty acknowledges nothing and takes no table until its master's log has proved to continue
/// its own. If it does not, that is a [`Diverged`](crate::ha::follower::Event::Diverged), and log and tables stay as
/// they are.
#[doc(alias = "BrokerController")]
#[derive(Debug)]
pub struct Broker {
    // This file has the commands, `sockets` the inputs and `wiring` the polling. All keep these true:
    //
    // - Both `slave` and `leader` are always there, and at most one is at work. A master follows no one, and a slave
    //   has no slaves. After a shutdown neither has a peer.
    // - Every input tells its time to the hub, and the parts are given the hub's.
    serve_metadata: bool,
    hub: Hub<Purpose, Action, Event>,
    /// It also keeps the identity and the topics.
    registrar: Registrar,
    slave: Slave,
    leader: Leader,
    metadata: Metadata,
    /// The offsets that the caller last said its log holds.
    log: Range<u64>,
    /// The master that each name server has named in its latest answer.
    named_masters: BTreeMap<Address, Address>,
}

impl Broker {
    /// Starts a broker, and registers it. `log` is the offsets that its log holds: `0..0` if it is empty.
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    pub fn new(
        config: Config,
        identity: Identity,
        topics: Topics,
        log: Range<u64>,
        now: Time,
    ) -> Result<Self, ConfigError> {
        let registering = config.registrar.fitted_to(&config.transport.format)?;
        let registrar = Registrar::new(registering, identity, topics, &config.name_servers, now)?;
        // Every name server is asked, so their order does not matter.
        let mut lookup = Lookup::new(config.lookup, config.transport, config.name_servers, now, 0)?;
        let mut slave = Slave::new(config.follower, config.sync, log.end, now)?;
        let mut leader = Leader::new(config.leader, log.clone(), now)?;
        lookup.pool_mut().set_conn_ids(sockets::POOL);
        slave.follower.set_conn_ids(sockets::FOLLOWER);
        leader.set_conn_ids(sockets::LEADER);
        Ok(Self {
            serve_metadata: config.serve_metadata,
            hub: Hub::new(lookup),
            registrar,
            slave,
            leader,
            metadata: Metadata::default(),
            log,
            named_masters: BTreeMap::new(),
        })
    }

    /// Takes in a connection that the driver has accepted at the broker's address, or at the port two below.
    ///
    /// # Errors
    ///
    /// At the cap on connections, or after a shutdown. The driver then closes it.
    pub fn accept(&mut self, now: Time, peer: Address) -> Result<ConnId, Refused> {
        match self.hub.phase {
            Phase::Running => self.hub.pool_mut().accept(now, peer),
            _ => Err(Refused::ShutDown),
        }
    }

    /// Takes in a connection that the driver has accepted at the HA address.
    ///
    /// # Errors
    ///
    /// If this is no master, at the cap on slaves, or after a shutdown. The driver then closes it.
    pub fn accept_slave(&mut self, now: Time, peer: Address) -> Result<ConnId, Refused> {
        let now = self.begin_as_master(now)?;
        self.leader.accept(now, peer)
    }

    /// The log now holds these offsets. A master pushes what is new, and a slave acknowledges it.
    pub fn set_log(&mut self, now: Time, log: Range<u64>) {
        let now = self.hub.advance(now);
        self.log = log.clone();
        self.slave.follower.handle_stored(now, log.end);
        self.leader.set_log(now, log);
    }

    /// As a slave: gives the log's last bytes, as many as the [`overlap`](crate::ha::follower::Config::overlap), to be
    /// compared with the master's.
    ///
    /// Call it after [`new`](Self::new), after a master has been made a slave, and after
    /// [`resume_copying`](Self::resume_copying). Without the bytes a master whose log is too short is found out, but
    /// not one that has lost its log and has written as much again.
    pub fn set_log_tail(&mut self, now: Time, bytes: &[u8]) {
        let now = self.hub.advance(now);
        self.slave.follower.set_tail(now, bytes);
    }

    /// As a slave: whether it is connected to a master whose log continues its own.
    pub fn is_copying(&self) -> bool {
        self.slave.follower.is_copying()
    }

    /// As a slave: stops copying the log and the tables, as after a failed append, until it is resumed or the role changes.
    pub fn halt_copying(&mut self) {
        self.slave.follower.halt();
    }

    /// As a slave: copies afresh from the end of `log`, as after the caller has cut a diverged log back.
    pub fn resume_copying(&mut self, now: Time, log: Range<u64>) {
        let now = self.hub.advance(now);
        self.slave.follower.resume(now, log.end);
        self.set_log(now, log);
    }

    /// The bytes of an [`Action::Read`], or none if they cannot be read.
    pub fn handle_read(&mut self, now: Time, read: Read, bytes: &[u8]) {
        let now = self.hub.advance(now);
        self.leader.handle_read(now, read, bytes);
    }

    /// Waits until slaves hold the log up to `end`, for a synchronous write. The outcome is an [`Event::Leader`].
    ///
    /// # Errors
    ///
    /// If this is no master, at the cap on waits, or after a shutdown.
    pub fn wait_for(&mut self, now: Time, end: u64) -> Result<WaitId, Refused> {
        let now = self.begin_as_master(now)?;
        self.leader.wait_for(now, end)
    }

    /// As a slave: has a table reported again in the next round, as when the caller could not store it.
    pub fn sync_again(&mut self, item: sync::Item) {
        self.slave.sync.sync_again(item);
    }

    /// Adds or changes a topic, and registers that.
    pub fn put_topic(&mut self, now: Time, wall: UnixMillis, topic: TopicConfig) {
        let now = self.hub.advance(now);
        self.registrar.put_topic(now, wall, topic);
    }

    /// Adds or changes the mapping of a static topic, and registers that.
    pub fn put_mapping(&mut self, now: Time, wall: UnixMillis, mapping: TopicQueueMappingDetail) {
        let now = self.hub.advance(now);
        self.registrar.put_mapping(now, wall, mapping);
    }

    /// Removes a topic. Name servers keep its route until they are sent `UnregisterTopic`, as mqadmin does.
    pub fn remove_topic(&mut self, now: Time, wall: UnixMillis, name: &str) {
        let now = self.hub.advance(now);
        self.registrar.remove_topic(now, wall, name);
    }

    /// Sets what the broker as a whole allows, and registers that.
    pub fn set_perm(&mut self, now: Time, wall: UnixMillis, perm: Perm) {
        let now = self.hub.advance(now);
        self.registrar.set_perm(now, wall, perm);
    }

    /// Changes the broker's id. A slave that becomes the master stops following, and a master drops its slaves.
    ///
    /// A new slave copies from the end that [`set_log`](Self::set_log) last gave, so finish all writes first.
    pub fn set_id(&mut self, now: Time, wall: UnixMillis, id: BrokerId) {
        let now = self.hub.advance(now);
        if self.is_master() != (id == BrokerId::MASTER) {
            self.stop_replicating(now);
            self.slave.follower.resume(now, self.log.end);
        }
        self.registrar.set_id(now, wall, id);
    }

    /// Replaces the list of name servers, unless the new one is empty.
    pub fn set_name_servers(&mut self, now: Time, list: AddressList) -> ListChange {
        let change = self.hub.lookup.set_servers(now, list);
        self.registrar.set_servers(self.now(), self.hub.lookup.servers().list());
        change
    }

    /// Stops replicating, unregisters, and then closes every connection. Drive it until [`Event::Stopped`].
    pub fn shutdown(&mut self, now: Time) {
        let now = self.hub.advance(now);
        if self.hub.phase == Phase::Running {
            self.hub.phase = Phase::Leaving;
            self.stop_replicating(now);
            self.registrar.shutdown(now);
        }
    }

    /// Who the broker is.
    pub fn identity(&self) -> &Identity {
        self.registrar.identity()
    }

    /// As a slave: the master that a name server has last named.
    pub fn master(&self) -> Option<&Address> {
        self.slave.sync.master()
    }

    /// As a master: the slaves that are copying, and the end of what each has acknowledged.
    pub fn slaves(&self) -> impl Iterator<Item = (&Address, u64)> {
        self.leader.slaves()
    }

    /// The topics that it registers: its own as a master, and its master's as a slave.
    pub fn topics(&self) -> &Topics {
        self.registrar.topics()
    }

    /// Groups, offsets and the other tables that a slave copies.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The other tables, for a master to keep and for anyone to load at the start.
    pub fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }

    /// The connections, with their counters.
    pub fn pool(&self) -> &Pool {
        self.hub.pool()
    }

    /// The connections, to answer clients and to call them. Poll the broker, never its pool.
    pub fn pool_mut(&mut self) -> &mut Pool {
        self.hub.pool_mut()
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.hub.now()
    }

    fn is_master(&self) -> bool {
        self.identity().id == BrokerId::MASTER
    }

    /// Takes the time of a command that only a running master can carry out.
    fn begin_as_master(&mut self, now: Time) -> Result<Time, Refused> {
        match self.hub.phase {
            Phase::Running if self.is_master() => Ok(self.hub.advance(now)),
            Phase::Running => Err(Refused::NotMaster),
            _ => Err(Refused::ShutDown),
        }
    }

    /// Stops following, and drops all slaves.
    fn stop_replicating(&mut self, now: Time) {
        self.slave.stop(now);
        self.leader.drop_slaves();
    }
}
