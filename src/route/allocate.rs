//! Sharing a topic's queues among the consumers of a group.
//!
//! Every strategy sees sorted queues and clients, and must give exactly Java's share: a group may have members in both.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use crate::basics::{Text, java_order};
use crate::protocol::MessageQueue;

/// A way to share queues. Each consumer works out its own share, so all of a group must use the same.
///
/// ```
/// use rocketmq_wire::protocol::MessageQueue;
/// use rocketmq_wire::route::Strategy;
///
/// let queues = [0, 1, 2].map(|id| MessageQueue::new("orders", "broker-a", id));
/// assert_eq!(Strategy::Average.allocate("client-1", &queues, &["client-2", "client-1"])?, queues[..2]);
/// # Ok::<(), rocketmq_wire::route::AllocateError>(())
/// ```
#[doc(alias = "AllocateMessageQueueStrategy")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Consecutive blocks; the first clients get one more if it does not come out even. Java's `AVG`.
    #[doc(alias = "AllocateMessageQueueAveragely")]
    #[default]
    Average,
    /// Dealt out in turn. Java's `AVG_BY_CIRCLE`.
    #[doc(alias = "AllocateMessageQueueAveragelyByCircle")]
    Circle,
    /// By a hash ring with so many points for each client (Java's default is 10), so that few queues move when a
    /// client comes or goes. Java's `CONSISTENT_HASH`. Needs the feature `consistent-hash`.
    #[doc(alias = "AllocateMessageQueueConsistentHash")]
    #[cfg(feature = "consistent-hash")]
    ConsistentHash(u16),
    /// These queues, whatever the others do. Java's `CONFIG`.
    #[doc(alias = "AllocateMessageQueueByConfig")]
    Fixed(Vec<MessageQueue>),
    /// Only the queues of brokers named `room@name` in these rooms. Java's `MACHINE_ROOM`.
    #[doc(alias = "AllocateMessageQueueByMachineRoom")]
    Rooms(BTreeSet<Text>),
    /// A room's queues go to that room's clients, or to all if it has none. Java's `MACHINE_ROOM_NEARBY`.
    #[doc(alias = "AllocateMachineRoomNearby")]
    Nearby {
        /// How the queues of one room are shared.
        inner: Box<Strategy>,
        /// The room of each broker name.
        broker_rooms: BTreeMap<Text, Text>,
        /// The room of each client id.
        client_rooms: BTreeMap<Text, Text>,
    },
}

impl Strategy {
    /// The sorted share of the client `me`. The inputs may come in any order. A client that is not listed gets
    /// nothing, except by [`Fixed`](Self::Fixed).
    ///
    /// # Errors
    ///
    /// If there are no queues or no clients, or a broker or client has no room. Keep the last share, as Java does.
    pub fn allocate(
        &self,
        me: &str,
        queues: &[MessageQueue],
        clients: &[impl AsRef<str>],
    ) -> Result<Vec<MessageQueue>, AllocateError> {
        let mut queues = Vec::from_iter(queues);
        queues.sort();
        let mut clients = Vec::from_iter(clients.iter().map(AsRef::as_ref));
        clients.sort_by(|a, b| java_order(a, b));
        let mut share = Vec::from_iter(self.share(me, &queues, &clients)?.into_iter().cloned());
        share.sort();
        Ok(share)
    }

    #[inline]
    fn share<'a>(
        &'a self,
        me: &str,
        queues: &[&'a MessageQueue],
        clients: &[&str],
    ) -> Result<Vec<&'a MessageQueue>, AllocateError> {
        let count = clients.len();
        let index = clients.iter().position(|client| *client == me);
        Ok(match (self, index) {
            (Self::Fixed(fixed), _) => fixed.iter().collect(),
            _ if queues.is_empty() || clients.is_empty() => return Err(AllocateError::NothingToShare),
            (_, None) => Vec::new(),
            (Self::Average, Some(index)) => {
                let start = |index: usize| index * (queues.len() / count) + index.min(queues.len() % count);
                queues[start(index)..start(index + 1)].to_vec()
            }
            (Self::Circle, Some(index)) => queues.iter().copied().skip(index).step_by(count).collect(),
            #[cfg(feature = "consistent-hash")]
            (Self::ConsistentHash(points), _) => by_ring(me, queues, clients, *points),
            (Self::Rooms(rooms), Some(index)) => {
                let is_ours = |queue: &&MessageQueue| {
                    let parts = queue.broker_name.trim_end_matches('@').split_once('@');
                    parts.is_some_and(|(room, name)| rooms.contains(room) && !name.contains('@'))
                };
                let ours = Vec::from_iter(queues.iter().copied().filter(is_ours));
                let block = ours.len() / count;
                let own_block = &ours[index * block..][..block];
                // What is left after the blocks goes to the first clients, one each.
                let leftover = ours.get(count * block + index);
                own_block.iter().chain(leftover).copied().collect()
            }
            (Self::Nearby { inner, broker_rooms, client_rooms }, _) => {
                let neighbours = by_room(clients, client_rooms, |client| client)?;
                let mut share = Vec::new();
                for (room, queues) in by_room(queues, broker_rooms, |queue| &queue.broker_name)? {
                    let clients = neighbours.get(room).map_or(clients, Vec::as_slice);
                    if clients.contains(&me) {
                        share.append(&mut inner.share(me, &queues, clients)?);
                    }
                }
                share
            }
        })
    }
}

/// Groups items by the room of their `name`, and keeps their order within each.
fn by_room<'r, T: Copy>(
    items: &[T],
    rooms: &'r BTreeMap<Text, Text>,
    name: impl Fn(&T) -> &str,
) -> Result<BTreeMap<&'r Text, Vec<T>>, AllocateError> {
    let mut sorted = BTreeMap::<_, Vec<T>>::new();
    for item in items {
        let room = rooms.get(name(item)).filter(|room| !room.is_empty());
        let room = room.ok_or_else(|| AllocateError::NoRoom { name: name(item).into() })?;
        sorted.entry(room).or_default().push(*item);
    }
    Ok(sorted)
}

/// A queue belongs to the client with the next point on the ring, from the hash of the queue as Java prints it.
#[cfg(feature = "consistent-hash")]
#[inline]
fn by_ring<'a>(
    me: &str,
    queues: &[&'a MessageQueue],
    clients: &[&str],
    points: u16,
) -> Vec<&'a MessageQueue> {
    use alloc::format;
    use md5::{Digest, Md5};

    let hash = |key: &str| Md5::digest(key)[..4].iter().fold(0, |hash, &byte| hash << 8 | u32::from(byte));
    let mut ring = BTreeMap::new();
    // A client that is listed twice gets twice the points. Of two on one point, the later wins.
    for same in clients.chunk_by(|a, b| a == b) {
        let client = same[0];
        for n in 0..same.len() * usize::from(points) {
            ring.insert(hash(&format!("{client}-{n}")), client);
        }
    }
    let is_mine = |MessageQueue { topic, broker_name, queue_id }: &&MessageQueue| {
        let point =
            hash(&format!("MessageQueue [topic={topic}, brokerName={broker_name}, queueId={queue_id}]"));
        ring.range(point..).chain(&ring).next().is_some_and(|(_, owner)| *owner == me)
    };
    queues.iter().copied().filter(is_mine).collect()
}

/// Why queues cannot be shared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AllocateError {
    /// There are no queues, or no clients.
    #[error("there are no queues to share, or no clients to share them among")]
    NothingToShare,
    /// [`Strategy::Nearby`] has no room for a broker or a client.
    #[error("{name:?} is in no machine room")]
    #[non_exhaustive]
    NoRoom {
        /// The broker's name or the client's id.
        name: Text,
    },
}
