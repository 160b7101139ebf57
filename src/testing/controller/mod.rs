//! A controller in memory.

mod group;
mod requests;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::convert::Infallible;
use core::time::Duration;

use group::Group;

use crate::address::Address;
use crate::basics::Text;
use crate::frame::Frame;
use crate::machine::{Accepting, ConnId, Machine, Refused, Step, Time, earliest, forward_networked};
use crate::protocol::controller::{NotifyRoleChanged, NotifyRoleChangedHeader};
use crate::protocol::{BrokerId, Call};
use crate::settings::{ConfigError, settings};
use crate::transport::{self, Pool};

/// How long a master has for its first heartbeat: the period of Apache's scan.
const GRACE: Duration = Duration::from_secs(5);
/// Over all groups.
const MAX_MEMBERS: usize = 1000;

settings! {
    /// The settings of a [`MemoryController`].
    ControllerConfig {
        /// Whether a member outside the sync-state set is elected when none in it lives. That loses messages. Default: no.
        #[doc(alias = "enableElectUncleanMaster")]
        unclean_election: bool = false,
        /// The connections.
        transport: transport::Config = transport::Config::default(),
    }
}

/// A single controller that elects as Apache's does, for up to 1,000 brokers. It serves what brokers ask, and
/// `mqadmin electMaster`.
///
/// A master is replaced when its heartbeats stop, or the latest connection that they came on ends.
#[derive(Debug)]
pub struct MemoryController {
    config: ControllerConfig,
    address: Address,
    pool: Pool,
    groups: BTreeMap<Text, Group>,
}

impl MemoryController {
    /// Starts without groups. `address` is where brokers reach it.
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    pub fn new(config: ControllerConfig, address: Address, now: Time) -> Result<Self, ConfigError> {
        Ok(Self { pool: Pool::new(config.transport.clone(), now)?, config, address, groups: BTreeMap::new() })
    }

    /// As after a crash: it keeps ids, epochs and sets, and forgets its connections and who is alive. In a
    /// [`Cluster`](super::Cluster), kill its node first and attach it again afterwards, so that the peers learn of it.
    pub fn restart(&mut self, now: Time) {
        if let Ok(pool) = Pool::new(self.config.transport.clone(), now) {
            self.pool = pool;
        }
        for group in self.groups.values_mut() {
            group.grace_until = now + GRACE;
            for member in group.members.values_mut() {
                member.life = None;
            }
        }
    }

    /// The master of a group, if it has one.
    pub fn master(&self, broker_name: &str) -> Option<BrokerId> {
        self.groups.get(broker_name)?.master
    }

    /// How many elections the group has had, those without a winner too.
    pub fn master_epoch(&self, broker_name: &str) -> i32 {
        self.groups.get(broker_name).map_or(0, |group| group.master_epoch)
    }

    /// The members of a group that may be elected.
    pub fn sync_state_set(&self, broker_name: &str) -> BTreeSet<BrokerId> {
        self.groups.get(broker_name).map(|group| group.in_sync.clone()).unwrap_or_default()
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.pool.now()
    }

    fn on_request(&mut self, conn: ConnId, frame: &Frame) {
        let now = self.now();
        match self.answer(conn, frame) {
            Ok(_) if frame.flags().is_oneway() => {}
            Ok(reply) => self.pool.reply_or_fail(now, conn, &reply),
            Err(rejection) => self.pool.refuse(now, conn, frame, rejection.code, &*rejection.remark),
        }
    }

    /// Ends the lives that have expired or were on this connection, and replaces dead masters. Says whether it has.
    fn bury(&mut self, closed: Option<ConnId>) -> bool {
        let now = self.now();
        let mut changed = Vec::new();
        for (name, group) in &mut self.groups {
            for member in group.members.values_mut() {
                member.life.take_if(|life| life.expires_at <= now || Some(life.conn) == closed);
            }
            if group.master.is_some_and(|master| group.life(master).is_none()) && group.grace_until <= now {
                group.elect(group.candidate(None, self.config.unclean_election));
                changed.push(name.clone());
            }
        }
        for name in &changed {
            self.announce(name);
        }
        !changed.is_empty()
    }

    /// Tells a group's live members of their new master.
    fn announce(&mut self, name: &str) {
        let now = self.now();
        let Some(group) = self.groups.get(name).filter(|group| group.master.is_some()) else { return };
        let header = NotifyRoleChangedHeader {
            master_address: group.master_address().map(Into::into),
            master_epoch: Some(group.master_epoch),
            sync_state_epoch: Some(group.set_epoch),
            master_id: group.master,
            broker_id: None,
        };
        let set = Some(group.set());
        for member in group.members.values().filter(|member| member.life.is_some()) {
            if let Ok(address) = member.address.parse::<Address>() {
                // One that is not told finds out by its next poll.
                _ = self.pool.oneway(
                    now,
                    &address,
                    Call::<NotifyRoleChanged>::with_body(&header, &set),
                    GRACE,
                );
            }
        }
    }

    fn wake(&self) -> Option<Time> {
        let graces =
            self.groups.values().map(|group| Some(group.grace_until).filter(|until| *until > self.now()));
        let members = self.groups.values().flat_map(|group| group.members.values());
        earliest(members.map(|member| Some(member.life?.expires_at)).chain(graces))
    }
}

impl Machine for MemoryController {
    type Action = Infallible;
    type Event = Infallible;

    fn poll(&mut self) -> Step<Infallible, Infallible> {
        loop {
            match self.pool.poll() {
                Step::Io(io) => return Step::Io(io),
                Step::Note(transport::Event::Request { conn, frame, .. }) => self.on_request(conn, &frame),
                Step::Note(transport::Event::Closed { conn, .. }) => _ = self.bury(Some(conn)),
                Step::Note(_) => {}
                Step::Idle { wake } => {
                    if !self.bury(None) {
                        return Step::Idle { wake: earliest([wake, self.wake()]) };
                    }
                }
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.pool.handle_timeout(now);
    }
}

forward_networked!(MemoryController, pool);

impl Accepting for MemoryController {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        self.pool.accept(now, peer)
    }
}
