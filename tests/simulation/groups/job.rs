//! A delivery in an application's hands, and what that does with it.

use std::time::Duration;

use fastrand::Rng;
use rocketmq_wire::consumer::{Delivery, Token};
use rocketmq_wire::machine::Time;
use rocketmq_wire::protocol::MessageQueue;

use super::ledger::Number;
use super::plan::{GroupPlan, pick};

pub struct Job<'a> {
    pub token: Token,
    pub group: &'a GroupPlan,
    pub number: Number,
    pub queue: MessageQueue,
    pub offset: i64,
    pub taken_at: Time,
    pub deadline: Time,
    pub step: Step,
    pub step_at: Time,
    /// Whether the application knows that the token no longer counts.
    pub is_void: bool,
    /// Whether its queue has been sought or reset since.
    pub is_overtaken: bool,
    /// When its time runs out because its group is being left.
    pub drained_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Acknowledge,
    AcknowledgeTwice,
    Retry,
    RetryAfter(Duration),
    DeadLetter,
    /// By so long. It is acknowledged just before the new deadline.
    Extend(Duration),
    /// No worker has it, and it is acknowledged only after its deadline.
    Forget,
}

impl<'a> Job<'a> {
    /// One that is acknowledged within a few milliseconds.
    pub fn quick(
        delivery: &Delivery,
        group: &'a GroupPlan,
        number: Number,
        now: Time,
        random: &mut Rng,
    ) -> Self {
        Self {
            token: delivery.token(),
            group,
            number,
            queue: delivery.queue(),
            offset: delivery.offset(),
            taken_at: now,
            deadline: delivery.deadline(),
            step: Step::Acknowledge,
            step_at: now + Duration::from_millis(pick(random, [0, 0, 5])),
            is_void: false,
            is_overtaken: false,
            drained_at: None,
        }
    }

    /// Makes it slow, or makes it fail, or neither.
    pub fn spoil(&mut self, random: &mut Rng) {
        let millis = pick(random, [0, 0, 0, 30, 300, 3000]);
        self.step_at += Duration::from_millis(random.u64(..=millis));
        self.step = match random.u8(..24) {
            0..2 => Step::Retry,
            2..5 => Step::RetryAfter(Duration::from_millis(pick(random, [0, 500, 4000]))),
            5 => Step::DeadLetter,
            6 => Step::Extend(Duration::from_secs(random.u64(1..12))),
            7 => Step::Forget,
            8 => Step::AcknowledgeTwice,
            _ => Step::Acknowledge,
        };
        if self.step == Step::Forget {
            self.step_at = self.deadline + Duration::from_millis(random.u64(1..2000));
        }
    }

    /// `queue` is as it was assigned, so it may stand for all of a broker's.
    pub fn is_from(&self, group: &str, queue: &MessageQueue) -> bool {
        self.group.name == group
            && self.queue.topic == queue.topic
            && self.queue.broker_name == queue.broker_name
            && (queue.queue_id < 0 || queue.queue_id == self.queue.queue_id)
    }
}
