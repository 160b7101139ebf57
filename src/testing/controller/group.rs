//! One group of brokers as a controller keeps it, with Apache's rules for elections and for changing the set.

use alloc::collections::{BTreeMap, BTreeSet};
use core::cmp::Reverse;

use crate::basics::Text;
use crate::code::ResponseCode;
use crate::machine::{ConnId, Time};
use crate::protocol::BrokerId;
use crate::protocol::controller::{ReplicaName, SyncStateSet};

#[derive(Debug, Default)]
pub(super) struct Group {
    pub members: BTreeMap<BrokerId, Member>,
    pub master: Option<BrokerId>,
    pub master_epoch: i32,
    pub in_sync: BTreeSet<BrokerId>,
    pub set_epoch: i32,
    /// Until then a master is left alone that has sent no heartbeat yet.
    pub grace_until: Time,
}

#[derive(Debug)]
pub(super) struct Member {
    pub address: Text,
    pub check_code: Text,
    pub life: Option<Life>,
}

/// A member's latest heartbeat.
#[derive(Clone, Copy, Debug)]
pub(super) struct Life {
    /// The end of an older connection means nothing.
    pub conn: ConnId,
    pub expires_at: Time,
    pub epoch: i32,
    pub log_end: i64,
    pub priority: i32,
}

impl Group {
    pub fn life(&self, id: BrokerId) -> Option<Life> {
        self.members.get(&id)?.life
    }

    pub fn master_address(&self) -> Option<&Text> {
        Some(&self.members.get(&self.master?)?.address)
    }

    pub fn set(&self) -> SyncStateSet {
        SyncStateSet {
            replicas: self.in_sync.iter().copied().map(ReplicaName::Id).collect(),
            epoch: self.set_epoch,
        }
    }

    /// The one who is to be master: the present one if it lives, unless another is wanted.
    pub fn candidate(&self, wanted: Option<BrokerId>, is_unclean: bool) -> Option<BrokerId> {
        let rank = |&id: &BrokerId| {
            let life = self.life(id).filter(|_| wanted.is_none_or(|wanted| wanted == id))?;
            let is_in_sync = self.in_sync.contains(&id);
            let rank =
                (is_in_sync, self.master == Some(id), life.epoch, life.log_end, Reverse(life.priority));
            (is_in_sync || is_unclean).then_some((rank, Reverse(id)))
        };
        self.members.keys().filter_map(rank).max().map(|(_, Reverse(id))| id)
    }

    /// Without a winner the set stays, so that only its members can be elected later.
    pub fn elect(&mut self, winner: Option<BrokerId>) {
        self.master = winner;
        self.master_epoch = self.master_epoch.saturating_add(1);
        if let Some(winner) = winner {
            self.in_sync = BTreeSet::from([winner]);
            self.set_epoch = self.set_epoch.saturating_add(1);
        }
    }

    /// The checks are in Apache's order.
    pub fn alter(
        &mut self,
        master: Option<BrokerId>,
        master_epoch: Option<i32>,
        set: SyncStateSet,
    ) -> Result<(), ResponseCode> {
        let id_of = |name| if let ReplicaName::Id(id) = name { id } else { BrokerId(-1) };
        let members = BTreeSet::from_iter(set.replicas.into_iter().map(id_of));
        let refusal = if members == self.in_sync {
            ResponseCode::CONTROLLER_ALTER_SYNC_STATE_SET_FAILED
        } else if self.master.is_none() || master != self.master {
            ResponseCode::CONTROLLER_INVALID_MASTER
        } else if master_epoch != Some(self.master_epoch) {
            ResponseCode::CONTROLLER_FENCED_MASTER_EPOCH
        } else if set.epoch != self.set_epoch {
            ResponseCode::CONTROLLER_FENCED_SYNC_STATE_SET_EPOCH
        } else if !members.iter().all(|id| self.members.contains_key(id)) {
            ResponseCode::CONTROLLER_INVALID_REPLICAS
        } else if members.iter().any(|&id| self.life(id).is_none()) {
            ResponseCode::CONTROLLER_BROKER_NOT_ALIVE
        } else if !master.is_some_and(|master| members.contains(&master)) {
            ResponseCode::CONTROLLER_ALTER_SYNC_STATE_SET_FAILED
        } else {
            self.in_sync = members;
            self.set_epoch = self.set_epoch.saturating_add(1);
            return Ok(());
        };
        Err(refusal)
    }
}
