//! One life of an application. It follows `docs/sending.md`, and checks that each outcome comes once and in time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use rocketmq_wire::client::send::{Delay, Outgoing, Receipt, SendError, SendId};
use rocketmq_wire::client::{Client, Config, Event, NotEnded, RecallId, TransactionToken};
use rocketmq_wire::machine::{Time, UnixMillis};
use rocketmq_wire::message::Message;
use rocketmq_wire::testing::{Cluster, Node};

use super::ledger::{Entry, Ledger, Recall, number_of};
use crate::trace::Trace;

const TIMEOUT: Duration = Duration::from_secs(3);
/// From what age a check gives local work up.
const FENCE_MILLIS: i64 = 9000;

pub struct Process {
    pub node: Node<Client>,
    seed: u64,
    /// The number and the deadline of each.
    sends: BTreeMap<SendId, (usize, Time)>,
    recalls: BTreeMap<RecallId, usize>,
    /// Local work, by when it ends.
    work: BTreeSet<(Time, usize, TransactionToken)>,
    ending: BTreeSet<TransactionToken>,
}

impl Process {
    pub fn start(cluster: &mut Cluster, config: &Config, random: &mut Rng) -> Self {
        let seed = random.u64(..);
        let node = cluster.attach(Client::new(config.clone(), cluster.now(), seed).unwrap());
        Self {
            node,
            seed,
            sends: BTreeMap::new(),
            recalls: BTreeMap::new(),
            work: BTreeSet::new(),
            ending: BTreeSet::new(),
        }
    }

    pub fn start_work(&mut self, cluster: &Cluster, ledger: &mut Ledger, random: &mut Rng) {
        let now = cluster.now();
        let wall = cluster.wall();
        let kind = random.u8(..6);
        for _ in 0..if kind >= 4 { random.u8(1..12) } else { 1 } {
            let number = ledger.entries.len();
            let message = Message::from_text(number.to_string());
            let outgoing = Outgoing::message("orders", &message);
            let due_at = UnixMillis(wall.0 + random.i64(1..8000));
            let (id, entry) = match kind {
                0 | 1 => {
                    (self.node.begin_transaction(now, wall, outgoing), Entry::Transaction { is_done: None })
                }
                2 => (self.node.ask(now, wall, Outgoing::message("questions", &message)), Entry::Ask),
                3 => {
                    let entry = Entry::Timer { due_at, outcome: None, recall: Recall::Never };
                    (self.node.send(now, wall, outgoing.delay(Delay::Until(due_at))), entry)
                }
                _ => {
                    let entry = Entry::Keyed { process: self.seed, outcome: None };
                    (self.node.send(now, wall, outgoing.by_key(["a", "b", "c"][random.usize(..3)])), entry)
                }
            };
            self.sends.insert(id.unwrap(), (number, now + TIMEOUT));
            ledger.entries.push(entry);
        }
        if random.u8(..4) == 0
            && let Some(&id) = random.choice(self.sends.keys())
        {
            self.node.cancel_send(now, id);
        }
    }

    pub fn next_work_end(&self) -> Option<Time> {
        self.work.first().map(|(at, ..)| *at)
    }

    pub fn attend(&mut self, cluster: &Cluster, ledger: &mut Ledger, random: &mut Rng, trace: &mut Trace) {
        let now = cluster.now();
        while let Some(event) = self.node.next_event() {
            trace.note(
                now.as_nanos() / 1_000_000,
                "producer",
                format_args!("{:x}: {event:?}", self.seed as u8),
            );
            match event {
                Event::Sent { id, outcome, .. } => self.on_sent(now, id, outcome, ledger, random),
                Event::Prepared { id, outcome, .. } => {
                    let number = self.take_send(now, id);
                    if let Ok(prepared) = outcome {
                        let millis = if random.bool() { 0 } else { random.u64(..12_000) };
                        self.work.insert((now + Duration::from_millis(millis), number, prepared.token));
                    }
                }
                Event::TransactionCheck { token, message, .. } => {
                    let is_old = cluster.wall().0 - message.born_at.0 > FENCE_MILLIS;
                    if let Some(is_done) = ledger.decide(number_of(&message.body), is_old.then_some(false)) {
                        self.end(now, token, is_done);
                    }
                }
                Event::TransactionEnded { token, .. } => {
                    assert!(self.ending.remove(&token), "an end too many")
                }
                Event::Replied { id, outcome, .. } => {
                    let number = self.take_send(now, id);
                    assert!(
                        outcome.is_err() || number_of(&outcome.unwrap().body) == number,
                        "another's reply"
                    );
                }
                Event::Recalled { id, outcome, .. } => {
                    let number = self.recalls.remove(&id).expect("a recall has ended twice");
                    if let (Ok(()), Entry::Timer { recall, .. }) = (outcome, &mut ledger.entries[number]) {
                        *recall = Recall::Confirmed;
                    }
                }
                _ => {}
            }
        }
        while self.next_work_end().is_some_and(|at| at <= now) {
            let (_, number, token) = self.work.pop_first().unwrap();
            let is_done = ledger.decide(number, Some(random.u8(..3) > 0)).unwrap();
            self.end(now, token, is_done);
        }
    }

    pub fn check_idle(&self) {
        assert!(
            self.sends.is_empty() && self.recalls.is_empty() && self.ending.is_empty(),
            "an outcome is missing"
        );
    }

    fn on_sent(
        &mut self,
        now: Time,
        id: SendId,
        result: Result<Receipt, SendError>,
        ledger: &mut Ledger,
        random: &mut Rng,
    ) {
        let number = self.take_send(now, id);
        match &mut ledger.entries[number] {
            Entry::Keyed { outcome, .. } => *outcome = Some(result),
            Entry::Timer { outcome, recall, .. } => {
                if let Some(handle) =
                    result.as_ref().ok().and_then(Receipt::recall_handle).filter(|_| random.bool())
                {
                    self.recalls.insert(self.node.recall(now, &handle).unwrap(), number);
                    *recall = Recall::Tried;
                }
                *outcome = Some(result);
            }
            entry => panic!("{entry:?} has the outcome of a plain send"),
        }
    }

    fn take_send(&mut self, now: Time, id: SendId) -> usize {
        let (number, deadline) = self.sends.remove(&id).expect("a send has ended twice");
        assert!(now <= deadline, "{number} has ended late");
        number
    }

    fn end(&mut self, now: Time, token: TransactionToken, is_done: bool) {
        match if is_done { self.node.commit(now, token) } else { self.node.roll_back(now, token) } {
            Ok(()) => assert!(self.ending.insert(token), "a token has counted twice"),
            // A check has been answered with it.
            Err(error) => assert_eq!(error, NotEnded::Stale),
        }
    }
}
