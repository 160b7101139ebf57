//! What all parts of a controlled broker work with: its connections, its outbox and the state of the caller's disk.
//!
//! The parts get their storage by asking again on every poll: `has_…` is true once the disk is as wanted, and until
//! then starts what is missing. So a role can change between any two actions, and the next finds the disk as it is.

use alloc::collections::VecDeque;
use core::ops::Range;

use super::{Action, Config, EpochList, Event, SavedId};
use crate::address::Address;
use crate::basics::{Text, UnixMillis};
use crate::broker::registrar::TaskId;
use crate::broker::sync::Fetch;
use crate::ha::leader::Waits;
use crate::machine::{ConnId, ConnIds, Refused, Time};
use crate::protocol::{Call, Request};
use crate::role::Hub;
use crate::transport::{Peer, RequestId};

/// Which part is to hear the outcome of a request.
#[derive(Debug)]
pub(crate) enum Purpose {
    Registrar(TaskId),
    Table(Fetch),
    FindLeader,
    Membership,
    Proposal,
    FindStream,
    /// A heartbeat or a notice, whose loss a later round makes up for.
    Ignored,
}

#[derive(Debug)]
pub(super) struct Context {
    pub config: Config,
    pub hub: Hub<Purpose, Action, Event>,
    pub cluster: Text,
    pub broker_name: Text,
    pub address: Address,
    /// One moment by both clocks.
    pub started: (Time, UnixMillis),
    pub stream_ids: ConnIds,
    /// They outlive a term, so that no id is used twice.
    pub waits: Waits,
    /// The connections on which slaves have asked for the stream, and so also copy the tables. They outlast a term, since
    /// a slave may ask in one and connect in the next.
    pub listeners: VecDeque<ConnId>,
    pub disk: Disk,
}

/// The caller's storage, as it will be when the open action is done.
#[derive(Debug)]
pub(super) struct Disk {
    pub id: Option<SavedId>,
    pub epochs: EpochList,
    pub log: Range<u64>,
    /// It never passes the log's end.
    pub confirm_offset: u64,
    /// Whether no write is under way, and the log ends with a whole record.
    pub is_settled: bool,
    pub open: Option<Task>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Task {
    Save,
    /// The log's end is unknown until it is done.
    ChangeLog,
}

impl Context {
    pub fn now(&self) -> Time {
        self.hub.now()
    }

    pub fn wall(&self) -> UnixMillis {
        self.now().on_wall(self.started)
    }

    pub fn note(&mut self, event: Event) {
        self.hub.outbox.note(event);
    }

    pub fn request<R: Request>(
        &mut self,
        to: &Address,
        call: Call<'_, R>,
        purpose: Purpose,
    ) -> Result<RequestId, Refused> {
        let now = self.now();
        let id = self.hub.pool_mut().request(now, to, call, self.config.timeout)?.id();
        self.hub.purposes.insert(id, purpose);
        Ok(id)
    }

    pub fn add_listener(&mut self, conn: ConnId) {
        self.listeners.retain(|known| *known != conn && self.hub.pool().peer(*known).is_some());
        if self.listeners.len() >= self.config.max_slaves {
            self.listeners.pop_front();
        }
        self.listeners.push_back(conn);
    }

    pub fn tell<'a, R: Request>(&mut self, to: impl Into<Peer<'a>>, call: Call<'_, R>) {
        let now = self.now();
        if let Ok(id) = self.hub.pool_mut().oneway(now, to, call, self.config.heartbeat_interval) {
            self.hub.purposes.insert(id, Purpose::Ignored);
        }
    }

    pub fn has_id(&mut self, id: &SavedId) -> bool {
        if self.disk.open.is_none() && self.disk.id.as_ref() != Some(id) {
            self.disk.id = Some(id.clone());
            self.start(Task::Save, Action::SaveId(id.clone()));
        }
        self.disk.open.is_none()
    }

    pub fn has_epochs(&mut self, epochs: &EpochList) -> bool {
        if self.disk.open.is_none() && self.disk.epochs != *epochs {
            self.disk.epochs = epochs.clone();
            self.start(Task::Save, Action::SaveEpochs(epochs.clone()));
        }
        self.disk.open.is_none()
    }

    pub fn has_settled_log(&mut self) -> bool {
        if self.disk.open.is_none() && !self.disk.is_settled {
            self.disk.is_settled = true;
            self.start(Task::ChangeLog, Action::Settle);
        }
        self.disk.open.is_none()
    }

    pub fn has_nothing_from(&mut self, offset: u64) -> bool {
        if self.disk.open.is_none() && !self.disk.log.is_empty() && self.disk.log.end > offset {
            self.disk.confirm_offset = self.disk.confirm_offset.min(offset);
            self.start(Task::ChangeLog, Action::Cut(offset));
        }
        self.disk.open.is_none()
    }

    fn start(&mut self, task: Task, action: Action) {
        self.disk.open = Some(task);
        self.hub.outbox.act(action);
    }
}

impl Disk {
    pub fn set_log(&mut self, log: Range<u64>) {
        self.confirm_offset = self.confirm_offset.min(log.end);
        self.log = log;
    }

    pub fn confirm(&mut self, offset: u64) {
        self.confirm_offset = self.confirm_offset.max(offset.min(self.log.end));
    }
}
