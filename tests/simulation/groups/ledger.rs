//! The truth about every message, kept apart from the consumers, and the checks of offsets and deliveries against it.
//!
//! A record is *finished* for a reader once that has acknowledged it, a broker holds a later copy of it, or the filter
//! does not want it. Nothing becomes unfinished again, not even by a seek.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rocketmq_wire::compress::Compression;
use rocketmq_wire::consumer::Delivery;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::{Properties, StoredMessage};
use rocketmq_wire::protocol::MessageQueue;
use rocketmq_wire::protocol::names::{dead_letter_topic, retry_topic};
use rocketmq_wire::testing::{Cluster, Storage};

use super::plan::{GroupPlan, MAX_QUEUES, Offsets, Plan, Weather};

/// How long a message may wait in fair weather.
const MAX_PAUSE: Duration = Duration::from_millis(500);
/// Where a retry waits for the end of its delay, in a queue for each of the 18 levels.
const SCHEDULE_TOPIC: &str = "SCHEDULE_TOPIC_XXXX";

/// A position in [`Ledger::messages`]. Every copy of a message has it as a property.
pub type Number = usize;

pub struct Message {
    pub queue: MessageQueue,
    pub tag: &'static str,
    /// Whether its body does not inflate.
    pub is_garbled: bool,
    pub stored_at: Time,
}

/// Who is owed every message: a group, or in broadcast one member of it with its disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reader {
    group: &'static str,
    member: Option<usize>,
}

impl Reader {
    pub fn new(group: &GroupPlan, member: usize) -> Self {
        Self { group: group.name, member: group.is_broadcast().then_some(member) }
    }
}

#[derive(Default)]
struct Account {
    delivered: BTreeSet<Number>,
    /// Those that the application has dead-lettered, or has had more often than the limit.
    may_be_dead: BTreeSet<Number>,
    /// Acknowledged, or dropped by a broadcast group.
    consumed: BTreeSet<Number>,
    /// The same, by the place of the record.
    consumed_records: BTreeSet<(MessageQueue, i64)>,
    /// Every record before this offset is known to be finished.
    finished_before: Offsets,
    /// What a broadcast member has on its disk.
    saved: Offsets,
}

pub struct Ledger<'a> {
    plan: &'a Plan,
    messages: Vec<Message>,
    accounts: BTreeMap<Reader, Account>,
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut accounts = BTreeMap::new();
        for group in &plan.groups {
            for member in 0..plan.members {
                accounts.insert(Reader::new(group, member), Account::default());
            }
        }
        Self { plan, messages: Vec::new(), accounts }
    }

    /// Gives its number and its offset.
    pub fn store(&mut self, cluster: &mut Cluster, message: Message) -> (Number, i64) {
        let number = self.messages.len();
        let mut record = StoredMessage::new(&*message.queue.topic);
        record.queue_id = message.queue.queue_id;
        record.properties.set_tags(message.tag).unwrap();
        record.properties.set("number", &number.to_string()).unwrap();
        record.set_plain_body(body(number)).unwrap();
        if message.is_garbled {
            record.sys_flags = record.sys_flags.with_compression(Some(Compression::Zlib));
        }
        let offset = cluster.broker_mut(&message.queue.broker_name).unwrap().append(record).unwrap();
        self.messages.push(message);
        (number, offset)
    }

    pub fn on_delivered(&mut self, cluster: &Cluster, reader: Reader, delivery: &Delivery) -> Number {
        let group = self.plan.group(reader.group);
        let number = number_of(&delivery.properties());
        let message = &self.messages[number];
        assert!(group.wants(message.tag), "message {number} has passed a filter that does not want it");
        assert_eq!((delivery.topic(), delivery.body()), (message.queue.topic.clone(), &body(number)[..]));
        let waited = cluster.now() - message.stored_at;

        let is_first = self.account(reader).delivered.insert(number);
        if self.plan.weather == Weather::Fair {
            assert!(is_first, "message {number} is repeated in fair weather");
            // Nobody stands in for a broadcast member. A pop that a leaver has left waiting at the broker can still
            // borrow messages, which then stay hidden for their time.
            let may_wait = group.is_broadcast() || group.is_popped();
            assert!(
                may_wait || waited <= MAX_PAUSE,
                "message {number} has waited {waited:?} in fair weather"
            );
        }
        if group.is_ordered() {
            self.check_finished(cluster, reader, &delivery.queue(), delivery.offset(), "an ordered delivery");
        }
        if delivery.attempt() > group.max_retries {
            self.on_given_up(reader, number);
        }
        number
    }

    pub fn on_acknowledged(&mut self, reader: Reader, number: Number, queue: &MessageQueue, offset: i64) {
        let account = self.account(reader);
        account.consumed.insert(number);
        account.consumed_records.insert((queue.clone(), offset));
    }

    pub fn on_given_up(&mut self, reader: Reader, number: Number) {
        self.account(reader).may_be_dead.insert(number);
    }

    pub fn on_dropped(&mut self, cluster: &Cluster, reader: Reader, queue: &MessageQueue, offset: i64) {
        let number = number_of(&records(cluster, queue)[offset as usize].properties);
        self.check_may_be_dead(reader, number);
        self.on_acknowledged(reader, number, queue, offset);
    }

    pub fn saved(&self, reader: Reader) -> Offsets {
        self.accounts[&reader].saved.clone()
    }

    pub fn on_saved(&mut self, reader: Reader, offsets: Offsets) {
        self.account(reader).saved = offsets;
    }

    /// Checks the offsets that brokers hold. Those of popped queues pass what is lent, by design.
    pub fn check_commits(&mut self, cluster: &Cluster) {
        let plan = self.plan;
        for group in plan.groups.iter().filter(|group| !group.is_popped()) {
            for queue in queues(plan, group) {
                if let Some(offset) = committed(cluster, group, &queue) {
                    self.check_finished(cluster, Reader::new(group, 0), &queue, offset, "a commit");
                }
            }
        }
    }

    /// Panics unless every record before `offset` is finished.
    pub fn check_finished(
        &mut self,
        cluster: &Cluster,
        reader: Reader,
        queue: &MessageQueue,
        offset: i64,
        what: &str,
    ) {
        let account = &self.accounts[&reader];
        let known = account.finished_before.get(queue).copied().unwrap_or(0);
        if offset <= known {
            return;
        }
        let end = storage(cluster, queue).offsets(&queue.topic, queue.queue_id).end;
        assert!(offset <= end, "{what} at {offset} passes the end of {queue}");
        for passed in known..offset {
            if account.consumed_records.contains(&(queue.clone(), passed)) {
                continue;
            }
            let record = &records(cluster, queue)[passed as usize];
            assert!(
                !self.is_owed(reader, number_of(&record.properties))
                    || self.has_copy(cluster, reader, record),
                "{what} at {offset} passes the unfinished offset {passed} of {queue}, for {reader:?}"
            );
        }
        self.account(reader).finished_before.insert(queue.clone(), offset);
    }

    /// Says what is still to happen before every message is settled and every offset is at its queue's end.
    pub fn check_end(&self, cluster: &Cluster) -> Result<(), String> {
        for broker in self.plan.brokers {
            let storage = cluster.broker(broker).unwrap().storage();
            if storage.delayed() + storage.unacknowledged() > 0 {
                return Err(format!("{broker} has messages that are delayed or lent"));
            }
        }
        for (&reader, account) in &self.accounts {
            let group = self.plan.group(reader.group);
            for queue in queues(self.plan, group) {
                let end = storage(cluster, &queue).offsets(&queue.topic, queue.queue_id).end;
                let saved = account.saved.get(&queue).copied();
                let offset = if group.is_broadcast() { saved } else { committed(cluster, group, &queue) };
                if offset.unwrap_or(0) != end {
                    return Err(format!("{reader:?} is at {offset:?} in {queue}, which ends at {end}"));
                }
            }
            let dead = self.dead_letters(cluster, reader);
            for number in 0..self.messages.len() {
                if dead.contains(&number) {
                    self.check_may_be_dead(reader, number);
                } else if self.is_owed(reader, number) && !account.consumed.contains(&number) {
                    return Err(format!("{reader:?} has not consumed message {number}"));
                }
            }
        }
        Ok(())
    }

    fn account(&mut self, reader: Reader) -> &mut Account {
        self.accounts.get_mut(&reader).unwrap()
    }

    /// A broadcast group drops a garbled message inside a `take`, before its event can be seen.
    fn is_owed(&self, reader: Reader, number: Number) -> bool {
        let group = self.plan.group(reader.group);
        let message = &self.messages[number];
        group.wants(message.tag) && !(message.is_garbled && group.is_broadcast())
    }

    fn check_may_be_dead(&self, reader: Reader, number: Number) {
        let has_cause =
            self.messages[number].is_garbled || self.accounts[&reader].may_be_dead.contains(&number);
        assert!(has_cause, "{reader:?} has given up on message {number} without a cause");
    }

    fn dead_letters(&self, cluster: &Cluster, reader: Reader) -> BTreeSet<Number> {
        let topic = dead_letter_topic(reader.group);
        let mut numbers = BTreeSet::new();
        for broker in self.plan.brokers {
            let records = cluster.broker(broker).unwrap().storage().messages(&topic, 0);
            numbers.extend(records.iter().map(|record| number_of(&record.properties)));
        }
        numbers
    }

    /// Whether some broker has taken a record back: as a dead letter, or as a retry with a higher count.
    fn has_copy(&self, cluster: &Cluster, reader: Reader, record: &StoredMessage) -> bool {
        let number = number_of(&record.properties);
        if self.dead_letters(cluster, reader).contains(&number) {
            return true;
        }
        let retry_topic = retry_topic(reader.group);
        self.plan.brokers.iter().any(|broker| {
            let storage = cluster.broker(broker).unwrap().storage();
            // A copy leaves the schedule topic when it is due.
            let delayed = (0..18).flat_map(|level| storage.messages(SCHEDULE_TOPIC, level));
            let delayed = delayed.filter(|copy| copy.properties.real_topic() == Some(&retry_topic));
            let mut copies = delayed.chain(storage.messages(&retry_topic, 0));
            copies.any(|copy| {
                copy.reconsume_times > record.reconsume_times && number_of(&copy.properties) == number
            })
        })
    }
}

/// Every queue that a group may come to read. Those that do not exist are empty.
pub fn queues(plan: &Plan, group: &GroupPlan) -> Vec<MessageQueue> {
    let mut queues = Vec::new();
    for &broker in plan.brokers {
        for &topic in plan.topics {
            queues.extend((0..MAX_QUEUES).map(|id| MessageQueue::new(topic, broker, i32::from(id))));
            if group.is_popped() {
                queues.push(MessageQueue::new(format!("{}_{topic}", retry_topic(group.name)), broker, 0));
            }
        }
        queues.push(MessageQueue::new(retry_topic(group.name), broker, 0));
    }
    queues
}

pub fn committed(cluster: &Cluster, group: &GroupPlan, queue: &MessageQueue) -> Option<i64> {
    storage(cluster, queue).committed(group.name, &queue.topic, queue.queue_id)
}

fn storage<'a>(cluster: &'a Cluster, queue: &MessageQueue) -> &'a Storage {
    cluster.broker(&queue.broker_name).unwrap().storage()
}

/// No queue that a group reads is trimmed, so a record's position is its offset.
fn records<'a>(cluster: &'a Cluster, queue: &MessageQueue) -> Vec<StoredMessage<'a>> {
    storage(cluster, queue).messages(&queue.topic, queue.queue_id)
}

fn number_of(properties: &Properties) -> Number {
    properties.get("number").expect("a copy has lost a property").parse().unwrap()
}

fn body(number: Number) -> Vec<u8> {
    format!("message {number}").into_bytes()
}
