//! What each call of a script does.

use std::time::Duration;

use rocketmq_wire::client::Target;
use rocketmq_wire::client::send::{Delay, Outgoing};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::{ConnId, Machine, Networked, Time};
use rocketmq_wire::message::{Message, StoredMessage, SysFlags};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call, Perm};
use rocketmq_wire::testing::Fault;

use super::{CLIENT, Cluster, HOSTS, JOBS, MEMORY, NAME_SERVER, QUEUES, TOPICS, WALL, address};

impl Cluster {
    /// `first` and `second` are its arguments. A few calls also take bytes from the rest of the script.
    pub(super) fn call(&mut self, call: u8, first: usize, second: usize, script: &mut &[u8]) {
        let now = self.now;
        let topic = TOPICS[second % TOPICS.len()];
        let broker = first % 2;
        let list = || (0..HOSTS.len()).filter(|node| second >> node & 1 == 1).map(address).collect();
        let end = self.wires.keys().nth(first % self.wires.len().max(1)).copied();
        let (node, conn) = end.unwrap_or((first % HOSTS.len(), ConnId::from_u64(second as u64)));
        match call % 40 {
            0..3 => (0..=first % 8).for_each(|_| self.exchange()),
            3 => _ = self.step(first % HOSTS.len()),
            4 => self.deliver((node, conn), second),
            5 => self.pass(Duration::from_millis((second as u64) << (first % 12))),
            6 if first == 255 => self.pass(Duration::MAX),
            6 => on!(self, node, |it| it.handle_timeout(Time::from_millis(second as u64))),
            7 => on!(self, node, |it| it.handle_connected(now, conn)),
            8 => on!(self, node, |it| it.handle_written(now, conn, second << (second % 64))),
            9 => on!(self, node, |it| it.handle_closed(now, conn, "reset")),
            10 => {
                let bytes = script.split_off(..second.min(script.len())).unwrap_or_default();
                _ = on!(self, node, |it| it.handle_bytes(now, conn, bytes));
            }
            11 => {
                let unread = self.wires.get_mut(&(node, conn)).map_or(&mut [][..], |wire| &mut wire.1);
                unread.get_mut(second).into_iter().for_each(|byte| *byte ^= 1 << (first / 32));
            }
            12 => {
                let message = Message::new(b"body");
                let plain = Outgoing::message(topic, &message);
                let delayed = plain.delay(Delay::For(Duration::from_secs(second as u64)));
                let outgoing = [plain, plain.by_key(7), plain.oneway(), delayed][first % 4];
                let id = match first / 64 {
                    0 | 1 => self.client.send(now, WALL, outgoing),
                    2 => self.client.begin_transaction(now, WALL, outgoing.group("sellers")),
                    _ => self.client.ask(now, WALL, outgoing),
                };
                assert!(
                    id.into_iter().all(|id| self.sends.insert(id)),
                    "the id of an open send is used again"
                );
            }
            13 => {
                let to = [Target::NameServer, Target::Reader("b")][broker];
                let header = GetRouteHeader::new(topic);
                let ticket = self.client.request(now, to, Call::<GetRoute>::new(&header));
                assert!(ticket.into_iter().all(|it| self.requests.insert(it.id())), "an id is used again");
            }
            14 => self.requests.iter().skip(first % 4).take(1).for_each(|&id| self.client.cancel(now, id)),
            15 if broker == 0 => _ = self.client.watch(now, topic),
            15 => self.client.forget(now, topic),
            16 => _ = self.client.set_name_servers(now, list()),
            17 => _ = self.brokers[broker].set_name_servers(now, list()),
            18 if first < 128 => self.brokers[broker].put_topic(now, WALL, TopicConfig::new(topic)),
            18 => self.brokers[broker].remove_topic(now, WALL, topic),
            19 if first < 128 => self.brokers[broker].set_id(now, WALL, BrokerId(second as i64 % 3)),
            19 => self.brokers[broker].set_perm(now, WALL, Perm(second as i32 % 8)),
            20 => {
                self.log_ends[broker] += second as u64;
                self.brokers[broker].set_log(now, 0..self.log_ends[broker]);
                _ = self.brokers[broker].wait_for(now, self.log_ends[broker]);
            }
            21 => self.brokers[broker].set_log(now, first as u64..second as u64),
            22 if first < 128 => self.brokers[broker].halt_copying(),
            22 => self.brokers[broker].resume_copying(now, 0..self.log_ends[broker]),
            23 if second == 0 => on!(self, first % HOSTS.len(), |it| it.shutdown(now)),
            23 if second == 1 => self.client.finish(now, Duration::from_secs(1)),
            23 => self.exchange(),
            call @ 24..28 => self.call_memory_broker(call - 24, first, second, script),
            call => self.applications[first % 2].call(now, call - 28, first / 2, second),
        }
    }

    fn call_memory_broker(&mut self, call: u8, first: usize, second: usize, script: &mut &[u8]) {
        let broker = &mut self.memory_broker;
        let queue_id = first as i32 % QUEUES;
        match call {
            0 => {
                let mut record = StoredMessage::new(JOBS);
                record.queue_id = queue_id;
                record.properties.set_tags(["paid", "void"][first / 128]).unwrap();
                record.set_plain_body(b"body".to_vec()).unwrap();
                // Flags can say that the body is compressed, or is a batch.
                record.sys_flags = SysFlags(second as i32);
                broker.append(record).unwrap();
            }
            1 => {
                let bytes = script.split_off(..second.min(script.len())).unwrap_or_default();
                _ = broker.append_raw(JOBS, queue_id, bytes);
            }
            2 => {
                let faults = [
                    Fault::answer(ResponseCode(second as i32)),
                    Fault::delay(Duration::from_millis(second as u64 * 20)),
                    Fault::drop_request(),
                    Fault::drop_reply(),
                ];
                broker.inject(faults[first % 4].times(first as u32 / 32 + 1));
            }
            _ if first < 128 => broker.trim(JOBS, queue_id, second as i64 % 8),
            _ => broker.restart(self.now),
        }
    }
}
