//! A broker under Apache's controllers (5.1.1 and later), which elect its group's master.
//!
//! [`ControlledBroker`] claims an id, takes the roles that it is given, copies or feeds the log, and says when a write is
//! safe. The disk is the caller's: see [`Action`]. The repository's `docs/failover.md` has a whole group, and the guarantees.
//!
//! ```
//! use rocketmq_wire::broker::{Identity, Topics};
//! use rocketmq_wire::controlled::{Config, ControlledBroker, Role, Saved};
//! use rocketmq_wire::machine::{Time, UnixMillis};
//! use rocketmq_wire::protocol::BrokerId;
//!
//! let wall = UnixMillis(1_800_000_000_000);
//! let config = Config::default().controllers("127.0.0.1:9878".parse()?).name_servers("127.0.0.1:9876".parse()?);
//! let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, "127.0.0.1:10911".parse()?);
//! let broker = ControlledBroker::new(config, identity, Saved::new(Topics::new(wall, [])), Time::ZERO, wall)?;
//! assert_eq!((broker.role(), broker.id()), (Role::Fenced, None));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answers;
mod config;
mod context;
mod controllers;
mod epochs;
mod event;
mod master;
mod membership;
mod roles;
mod saved;
mod slave;
mod sockets;
pub mod stream;
mod wiring;

use alloc::collections::BTreeSet;
use core::ops::Range;

pub use config::Config;
use context::{Context, Disk, Task};
use controllers::Controllers;
pub use epochs::{EpochList, EpochStart};
pub use event::{Action, Event, Role};
use membership::{Membership, Term};
use roles::Duty;
pub use saved::{FileError, Saved, SavedId};

use crate::address::{Address, AddressList, ListChange};
use crate::basics::UnixMillis;
use crate::broker::registrar::Registrar;
use crate::broker::sync::SlaveSync;
use crate::broker::{Identity, Metadata, Topics};
use crate::ha::leader::{Read, WaitId};
use crate::lookup::Lookup;
use crate::machine::{Refused, Time};
use crate::protocol::topics::{TopicConfig, TopicQueueMappingDetail};
use crate::protocol::{BrokerId, Perm};
use crate::role::{Hub, Phase};
use crate::settings::ConfigError;
use crate::transport::Pool;

/// A member of a group whose master is elected, less the storage.
///
/// To take a write: see that the [`role`](Self::role) is `Master`, store the record, call [`set_log`](Self::set_log) and
/// [`wait_for`](Self::wait_for), and answer the client on the [`Event::Replicated`].
#[doc(alias = "ReplicasManager", alias = "AutoSwitchHAService")]
#[derive(Debug)]
pub struct ControlledBroker {
    // This file has the commands, `sockets` the inputs, `wiring` the polling and `roles` the changes of `duty`.
    cx: Context,
    controllers: Controllers,
    membership: Membership,
    /// What `duty` is for.
    term: Option<Term>,
    /// A view from before this master epoch is stale.
    lowest_epoch: i32,
    /// When the controller first named this broker master of an epoch that an earlier run has begun.
    resuming_since: Option<Time>,
    duty: Duty,
    /// The registrar is given the name servers only from then on.
    has_had_role: bool,
    /// It also keeps the topics.
    registrar: Registrar,
    sync: SlaveSync,
    metadata: Metadata,
}

impl ControlledBroker {
    /// Starts fenced. The identity's `id` is ignored, since the controller gives one. `wall` is the wall-clock time at `now`.
    ///
    /// # Errors
    ///
    /// If a setting cannot work, or the saved id is of another group.
    pub fn new(
        mut config: Config,
        identity: Identity,
        saved: Saved,
        now: Time,
        wall: UnixMillis,
    ) -> Result<Self, ConfigError> {
        config.check()?;
        for (setting, name) in [("cluster", &identity.cluster), ("broker_name", &identity.broker_name)] {
            let is_plain = !name.is_empty() && !name.contains('#') && name.trim() == name.as_str();
            ConfigError::unless(is_plain, setting, "must not be empty, hold # or have spaces around it")?;
        }
        let is_own = |id: &SavedId| id.cluster == identity.cluster && id.broker_name == identity.broker_name;
        let rule = "and the cluster must be those of the saved id";
        ConfigError::unless(saved.id.as_ref().is_none_or(is_own), "broker_name", rule)?;
        config.transport.silence_limit = config.transport.silence_limit.max(config.heartbeat_timeout);

        let name_servers = config.name_servers.clone();
        let mut lookup = Lookup::new(config.lookup.clone(), config.transport.clone(), name_servers, now, 0)?;
        lookup.pool_mut().set_conn_ids(sockets::POOL);
        let registering = config.registrar.clone().fitted_to(&config.transport.format)?;
        let registrar =
            Registrar::new(registering, identity.clone(), saved.topics, &AddressList::default(), now)?;
        let mut sync = SlaveSync::new(config.sync.clone(), now)?;
        sync.pause();
        let disk = Disk {
            id: saved.id.clone(),
            epochs: saved.epochs,
            log: saved.log,
            confirm_offset: 0,
            is_settled: false,
            open: None,
        };
        Ok(Self {
            cx: Context {
                config,
                hub: Hub::new(lookup),
                cluster: identity.cluster,
                broker_name: identity.broker_name,
                address: identity.address,
                started: (now, wall),
                stream_ids: sockets::STREAMS,
                waits: Default::default(),
                listeners: Default::default(),
                disk,
            },
            controllers: Controllers::default(),
            membership: Membership::new(saved.id),
            term: None,
            lowest_epoch: 0,
            resuming_since: None,
            duty: Duty::None,
            has_had_role: false,
            registrar,
            sync,
            metadata: Metadata::default(),
        })
    }

    /// The open [`Action`] that saves, settles or cuts is done, and the log now holds these offsets.
    pub fn handle_done(&mut self, now: Time, log: Range<u64>) {
        self.cx.disk.open = None;
        self.set_log(now, log);
    }

    /// The log now holds these offsets, and would after a power cut. A master's must end with a whole record. Call it also
    /// after deleting old files, and never delete the newest.
    pub fn set_log(&mut self, now: Time, log: Range<u64>) {
        self.cx.hub.advance(now);
        if self.cx.disk.open == Some(Task::ChangeLog) {
            return;
        }
        let has_grown = log.end > self.cx.disk.log.end;
        self.cx.disk.set_log(log);
        if let (Duty::Master(master), true) = (&mut self.duty, has_grown) {
            master.on_log_grown(&self.cx);
        }
    }

    /// The bytes of an [`Action::Read`]. Fewer than it wanted will do; none means that the log cannot be read there.
    pub fn handle_read(&mut self, now: Time, read: Read, bytes: &[u8]) {
        self.cx.hub.advance(now);
        if let Duty::Master(master) = &mut self.duty {
            master.handle_read(&mut self.cx, read, bytes);
        }
    }

    /// Waits until the whole sync-state set holds the log up to `end`, the offset after a write. The outcome is an
    /// [`Event::Replicated`]. A write that is answered without this is lost if the master fails, as it is in Java by default.
    ///
    /// # Errors
    ///
    /// If this is no master, at the cap on waits, or after a shutdown.
    #[doc(alias = "allAckInSyncStateSet")]
    pub fn wait_for(&mut self, now: Time, end: u64) -> Result<WaitId, Refused> {
        self.cx.hub.begin(now)?;
        let Duty::Master(master) = &mut self.duty else { return Err(Refused::NotMaster) };
        master.wait_for(&mut self.cx, end)
    }

    /// Adds or changes a topic, registers that, and has this crate's slaves copy it at once.
    pub fn put_topic(&mut self, now: Time, topic: TopicConfig) {
        let now = self.cx.hub.advance(now);
        self.registrar.put_topic(now, self.cx.wall(), topic);
        self.sync_tables(now);
    }

    /// Like [`put_topic`](Self::put_topic), for the mapping of a static topic.
    pub fn put_mapping(&mut self, now: Time, mapping: TopicQueueMappingDetail) {
        let now = self.cx.hub.advance(now);
        self.registrar.put_mapping(now, self.cx.wall(), mapping);
        self.sync_tables(now);
    }

    /// Removes a topic. Name servers keep its route until they are sent `UnregisterTopic`, as mqadmin does.
    pub fn remove_topic(&mut self, now: Time, name: &str) {
        let now = self.cx.hub.advance(now);
        self.registrar.remove_topic(now, self.cx.wall(), name);
        self.sync_tables(now);
    }

    /// Sets what the broker as a whole allows, and registers that.
    pub fn set_perm(&mut self, now: Time, perm: Perm) {
        let now = self.cx.hub.advance(now);
        self.registrar.set_perm(now, self.cx.wall(), perm);
    }

    /// Has the tables copied before their next round. A master calls it after changing its [`metadata`](Self::metadata).
    /// A slave calls it when the log names a topic that it lacks, since a master of Java's tells of no change.
    pub fn sync_tables(&mut self, now: Time) {
        let now = self.cx.hub.advance(now);
        match &self.duty {
            Duty::Master(master) => master.announce_tables(&mut self.cx),
            _ => self.sync.hurry(now),
        }
    }

    /// Replaces the list of name servers, unless the new one is empty.
    pub fn set_name_servers(&mut self, now: Time, list: AddressList) -> ListChange {
        let change = self.cx.hub.lookup.set_servers(now, list);
        if self.has_had_role {
            self.registrar.set_servers(self.now(), self.cx.hub.lookup.servers().list());
        }
        change
    }

    /// Replaces the list of controllers, unless the new one is empty.
    pub fn set_controllers(&mut self, list: AddressList) {
        if !list.is_empty() {
            self.cx.config.controllers = list;
        }
    }

    /// Gives up its role, unregisters, and then closes every connection, on which the controller replaces a master. Drive
    /// it until [`Event::Stopped`].
    pub fn shutdown(&mut self, now: Time) {
        if let Ok(now) = self.cx.hub.begin(now) {
            self.cx.hub.phase = Phase::Leaving;
            self.lay_down_duty();
            self.registrar.shutdown(now);
        }
    }

    /// What the broker is now.
    pub fn role(&self) -> Role {
        match self.duty {
            Duty::None | Duty::TakingOffice(_) => Role::Fenced,
            Duty::Master(_) => Role::Master,
            Duty::Slave(_) if self.cx.config.learner => Role::Learner,
            Duty::Slave(_) => Role::Slave,
        }
    }

    /// Whether a write could be acknowledged: it is the master, and the set has `min_in_sync` members. Ask before storing
    /// one, since consumers will see what is stored even if its wait fails.
    pub fn takes_writes(&self) -> bool {
        self.sync_state_set().is_some_and(|set| set.len() >= self.cx.config.min_in_sync)
    }

    /// Its id in the group, once the controller has granted one.
    pub fn id(&self) -> Option<BrokerId> {
        self.membership.granted_id()
    }

    /// Whom a slave or a learner follows.
    pub fn master(&self) -> Option<&Address> {
        match &self.duty {
            Duty::Slave(slave) => Some(&slave.master),
            _ => None,
        }
    }

    /// Whether a slave or a learner is connected to its master, and its log is a part of that one's.
    pub fn is_copying(&self) -> bool {
        matches!(&self.duty, Duty::Slave(slave) if slave.is_copying())
    }

    /// As a master: the set that the controller has agreed to, with this broker in it.
    pub fn sync_state_set(&self) -> Option<&BTreeSet<BrokerId>> {
        match &self.duty {
            Duty::Master(master) => Some(master.in_sync()),
            _ => None,
        }
    }

    /// Up to where the log will outlast any election. Show consumers nothing past it. It starts at 0 in each run.
    pub fn confirm_offset(&self) -> u64 {
        self.cx.disk.confirm_offset
    }

    /// Which master wrote which part of the log.
    pub fn epochs(&self) -> &EpochList {
        &self.cx.disk.epochs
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
        self.cx.hub.pool()
    }

    /// The connections, to answer clients and to call them. Poll the broker, never its pool.
    pub fn pool_mut(&mut self) -> &mut Pool {
        self.cx.hub.pool_mut()
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.cx.now()
    }
}
