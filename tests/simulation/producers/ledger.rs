//! The applications' database, which outlives them, and what they have been told. Each message's body is its number.

use std::collections::BTreeMap;

use rocketmq_wire::client::send::{Receipt, SendError};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::testing::Cluster;

use super::{BROKERS, QUEUES};

#[derive(Debug)]
pub enum Entry {
    /// Whether its local work has been done or given up, if either.
    Transaction {
        is_done: Option<bool>,
    },
    Timer {
        due_at: UnixMillis,
        outcome: Option<Result<Receipt, SendError>>,
        recall: Recall,
    },
    /// Only the sends of one process have an order.
    Keyed {
        process: u64,
        outcome: Option<Result<Receipt, SendError>>,
    },
    Ask,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recall {
    Never,
    Tried,
    Confirmed,
}

#[derive(Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
}

impl Ledger {
    /// The first decision stands, as a database's unique key would see to.
    pub fn decide(&mut self, number: usize, wish: Option<bool>) -> Option<bool> {
        let Entry::Transaction { is_done } = &mut self.entries[number] else {
            panic!("{number} is no transaction")
        };
        *is_done = is_done.or(wish);
        *is_done
    }

    pub fn check(&self, cluster: &Cluster, is_calm: bool) {
        let mut copies = BTreeMap::<usize, Vec<StoredMessage<'_>>>::new();
        for broker in BROKERS {
            let storage = cluster.broker(broker).unwrap().storage();
            assert_eq!((storage.open_transactions(), storage.delayed()), (0, 0), "{broker} is still waiting");
            for queue in 0..QUEUES {
                let messages = storage.messages("orders", queue.into());
                self.check_order(&messages);
                for message in messages {
                    copies.entry(number_of(&message.body)).or_default().push(message);
                }
            }
        }
        for (number, entry) in self.entries.iter().enumerate() {
            let copies = copies.get(&number).map_or(&[][..], Vec::as_slice);
            assert!(holds(entry, copies, is_calm), "{number} is {entry:?}, and is stored as {copies:?}");
        }
    }

    fn check_order(&self, queue: &[StoredMessage<'_>]) {
        let mut latest = BTreeMap::new();
        for number in queue.iter().map(|message| number_of(&message.body)) {
            if let Entry::Keyed { process, outcome: Some(Ok(_)) } = &self.entries[number] {
                let earlier = latest.insert(process, number);
                assert!(earlier < Some(number), "{number} is stored after {earlier:?}");
            }
        }
    }
}

fn holds(entry: &Entry, copies: &[StoredMessage<'_>], is_calm: bool) -> bool {
    match entry {
        Entry::Transaction { is_done: Some(true) } => copies.len() == 1 || !is_calm && !copies.is_empty(),
        Entry::Transaction { .. } | Entry::Ask => copies.is_empty(),
        Entry::Timer { due_at, .. } if copies.iter().any(|copy| copy.stored_at < *due_at) => false,
        Entry::Timer { outcome: Some(Ok(receipt)), recall, .. } => match recall {
            Recall::Never => copies.len() == 1 || receipt.may_be_duplicated && !copies.is_empty(),
            Recall::Tried => true,
            Recall::Confirmed => copies.is_empty() || receipt.may_be_duplicated,
        },
        Entry::Keyed { outcome: Some(Ok(receipt)), .. } => {
            let [copy] = copies else { return false };
            let stored = receipt.stored().unwrap();
            copy.properties.unique_id() == Some(&receipt.unique_ids()[0])
                && copy.queue_offset == stored.queue_offset
                && copy.offset_id().to_string() == *stored.offset_id
        }
        Entry::Timer { outcome: Some(Err(error)), .. } | Entry::Keyed { outcome: Some(Err(error)), .. } => {
            error.may_be_stored || copies.is_empty()
        }
        // Its process has crashed.
        Entry::Keyed { outcome: None, .. } => copies.len() <= 1,
        Entry::Timer { outcome: None, .. } => true,
    }
}

pub fn number_of(body: &[u8]) -> usize {
    str::from_utf8(body).unwrap().parse().unwrap()
}
