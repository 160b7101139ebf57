//! Drawing faults, and ending them.

use std::time::Duration;

use rocketmq_wire::client::Target;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::consumer::QueueStatus;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::offsets::{ResetOffsets, ResetOffsetsHeader};
use rocketmq_wire::testing::Fault;

use super::ledger::committed;
use super::member::Member;
use super::plan::{MAX_QUEUES, pick};
use super::scene::Scene;
use super::world::World;

/// The requests that a fault can be narrowed to.
const CODES: [RequestCode; 14] = [
    RequestCode::PULL_MESSAGE,
    RequestCode::QUERY_CONSUMER_OFFSET,
    RequestCode::UPDATE_CONSUMER_OFFSET,
    RequestCode::HEART_BEAT,
    RequestCode::UNREGISTER_CLIENT,
    RequestCode::CONSUMER_SEND_MSG_BACK,
    RequestCode::GET_CONSUMER_LIST_BY_GROUP,
    RequestCode::LOCK_BATCH_MQ,
    RequestCode::UNLOCK_BATCH_MQ,
    RequestCode::QUERY_ASSIGNMENT,
    RequestCode::POP_MESSAGE,
    RequestCode::ACK_MESSAGE,
    RequestCode::BATCH_ACK_MESSAGE,
    RequestCode::CHANGE_MESSAGE_INVISIBLETIME,
];

const REFUSALS: [ResponseCode; 5] = [
    ResponseCode::SYSTEM_ERROR,
    ResponseCode::SYSTEM_BUSY,
    ResponseCode::NO_PERMISSION,
    ResponseCode::REQUEST_CODE_NOT_SUPPORTED,
    ResponseCode::SUBSCRIPTION_NOT_LATEST,
];

/// The end of a fault. One whose fault is over already does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repair {
    /// Starts a member that is gone, or undoes its leaving, unsubscribing and pausing.
    Restore(usize),
    Reconnect(usize),
    Thaw(usize),
    Heal(&'static str),
    Resume(&'static str),
}

impl World<'_> {
    /// A member other than the first joins or leaves, cleanly.
    pub(super) fn change_members(&mut self) {
        let scene = &mut self.scene;
        let index = scene.random.usize(1..scene.plan.members);
        match &mut self.members[index] {
            Some(member) if member.is_running() && member.is_in_all_groups(scene) => {
                scene.note("weather", format_args!("member-{index} leaves"));
                if scene.random.bool() {
                    member.shut_down(scene);
                } else {
                    let group = pick(&mut scene.random, &scene.plan.groups);
                    member.leave(scene, group);
                }
            }
            _ => self.repair(Repair::Restore(index)),
        }
    }

    pub(super) fn strike(&mut self) {
        let repair = match self.scene.random.u8(..10) {
            0..3 => self.strike_broker(),
            3..6 => self.strike_process(),
            _ => self.meddle(),
        };
        if let Some(repair) = repair {
            let millis = pick(&mut self.scene.random, [100, 2000, 8000, 40_000]);
            let delay = Duration::from_millis(self.scene.random.u64(..millis));
            self.repairs.insert((self.scene.now() + delay, repair));
        }
    }

    fn strike_broker(&mut self) -> Option<Repair> {
        let Scene { plan, cluster, random, .. } = &mut self.scene;
        let broker = *pick(random, plan.brokers);
        let faults = match random.u8(..12) {
            0..2 => {
                cluster.stop_broker(broker).unwrap();
                self.stopped_at.insert(broker, cluster.now());
                self.scene.note("weather", format_args!("{broker} stops"));
                return Some(Repair::Resume(broker));
            }
            2 => {
                cluster.freeze_broker(broker).unwrap();
                self.scene.note("weather", format_args!("{broker} freezes"));
                return Some(Repair::Resume(broker));
            }
            3 => {
                self.queues = MAX_QUEUES.min(self.queues + 1);
                for topic in plan.topics {
                    cluster.create_topic(topic, self.queues).unwrap();
                }
                self.scene.note("weather", format_args!("topics have {} queues", self.queues));
                return None;
            }
            // Its disk is full, so it takes no message back in either way.
            4..6 => [RequestCode::CONSUMER_SEND_MSG_BACK, RequestCode::SEND_MESSAGE_V2]
                .map(|code| Fault::answer(ResponseCode::SERVICE_NOT_AVAILABLE).on(code))
                .to_vec(),
            6 => vec![Fault::answer(ResponseCode::FLOW_CONTROL).on(RequestCode::PULL_MESSAGE).times(5)],
            _ => {
                let delay = Fault::delay(Duration::from_millis(random.u64(..5000)));
                let refusal = Fault::answer(pick(random, REFUSALS));
                let fault = pick(random, [delay, refusal, Fault::drop_request(), Fault::drop_reply()]);
                let mut narrowed = Vec::new();
                for code in CODES {
                    if random.u8(..3) == 0 {
                        narrowed.push(fault.on(code));
                    }
                }
                if random.bool() { narrowed } else { vec![fault] }
            }
        };
        for fault in faults {
            self.scene.note("weather", format_args!("{broker} has {fault:?}"));
            self.scene.cluster.broker_mut(broker).unwrap().inject(fault);
        }
        Some(Repair::Heal(broker))
    }

    fn strike_process(&mut self) -> Option<Repair> {
        let scene = &mut self.scene;
        let index = scene.random.usize(..scene.plan.members);
        let member = self.members[index].as_mut()?;
        match scene.random.u8(..4) {
            0 => {
                scene.note("weather", format_args!("member-{index} is killed"));
                self.end_process(index);
                Some(Repair::Restore(index))
            }
            1 => {
                scene.note("weather", format_args!("member-{index} is cut off"));
                scene.cluster.cut_off(&member.node);
                member.is_cut_off = true;
                Some(Repair::Reconnect(index))
            }
            2 => {
                scene.note("weather", format_args!("member-{index} freezes"));
                member.is_frozen = true;
                Some(Repair::Thaw(index))
            }
            _ if member.is_running() => {
                scene.note("weather", format_args!("member-{index} shuts down"));
                member.shut_down(scene);
                Some(Repair::Restore(index))
            }
            _ => None,
        }
    }

    /// An application gives its consumer a command.
    fn meddle(&mut self) -> Option<Repair> {
        let scene = &mut self.scene;
        let index = scene.random.usize(..scene.plan.members);
        let group = pick(&mut scene.random, &scene.plan.groups);
        let member =
            self.members[index].as_mut().filter(|member| member.is_running() && member.is_in(group))?;
        let queues = member.node.consumer.queues();
        let queues = Vec::from_iter(queues.filter(|status| status.group == group.name && !status.is_leaving));
        match (scene.random.u8(..6), scene.random.choice(queues)) {
            (0, _) => {
                scene.note("weather", format_args!("member-{index} leaves {}", group.name));
                member.leave(scene, group);
            }
            (1, _) => {
                let topic = pick(&mut scene.random, scene.plan.topics);
                scene
                    .note("weather", format_args!("member-{index} unsubscribes {} from {topic}", group.name));
                member.node.consumer.unsubscribe(scene.now(), group.name, topic).unwrap();
            }
            (2, Some(status)) => {
                scene.note("weather", format_args!("member-{index} pauses {}", status.queue));
                member.pause(scene, group, status.queue);
            }
            (3, Some(QueueStatus { queue, position: Some(position), .. })) => {
                member.seek_back(scene, group, &queue, position);
                return None;
            }
            (4, Some(status)) => {
                reset_back(scene, member, &status);
                return None;
            }
            _ => {}
        }
        Some(Repair::Restore(index))
    }

    pub(super) fn repair(&mut self, repair: Repair) {
        let scene = &mut self.scene;
        scene.note("weather", format_args!("{repair:?}"));
        match repair {
            Repair::Restore(index) => match &mut self.members[index] {
                Some(member) if member.is_running() => member.restore(scene),
                Some(_) => {}
                None => self.start_process(index),
            },
            Repair::Reconnect(index) => {
                if let Some(member) = &mut self.members[index] {
                    scene.cluster.reconnect(&member.node);
                    member.is_cut_off = false;
                }
            }
            Repair::Thaw(index) => {
                if let Some(member) = self.members[index].as_mut().filter(|member| member.is_frozen) {
                    member.thaw(scene);
                }
            }
            Repair::Heal(broker) => scene.cluster.broker_mut(broker).unwrap().heal(),
            Repair::Resume(broker) => scene.cluster.resume_broker(broker).unwrap(),
        }
    }
}

/// Asks a broker what `mqadmin resetOffsetByTime` would, through a member's own client. It may come to nothing.
fn reset_back(scene: &mut Scene, member: &mut Member, status: &QueueStatus) {
    let queue = &status.queue;
    let group = scene.plan.group(&status.group);
    let mut header = ResetOffsetsHeader::new(group.name, &*queue.topic, UnixMillis(1));
    // Only a broker that resets by itself can do that for one queue. A broadcast member may be behind its offset.
    if scene.plan.server_side_reset
        && !group.is_broadcast()
        && let Some(offset) = committed(&scene.cluster, group, queue)
    {
        header.queue_id = queue.queue_id;
        header.offset = Some(scene.random.i64(0..=offset));
    }
    scene.note("weather", format_args!("{} is asked for {header:?}", queue.broker_name));
    let client = member.node.consumer.client_mut();
    _ = client.request(scene.now(), Target::Master(&queue.broker_name), Call::<ResetOffsets>::new(&header));
}
