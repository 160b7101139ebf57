//! The commands of a consumer.

use alloc::vec::Vec;
use core::time::Duration;

use super::config::Config;
use super::context::Context;
use super::delivery::{Delivery, MemberId, Token};
use super::direct::Direct;
use super::error::{CommandError, Stale};
use super::group::{Filter, Group, Position};
use super::member::Member;
use super::queue::{Mode, Verdict};
use super::status::{QueueStatus, Stats};
use crate::basics::{ById, Text, UnixMillis, excerpt};
use crate::client::Client;
use crate::client::send::{NotSent, SendId};
use crate::machine::{ConfigError, Machine, Refused, Time};
use crate::message::Message;
use crate::protocol::MessageQueue;
use crate::protocol::clients::ConsumeResult;
use crate::protocol::names::has_legal_characters;

#[cfg(doc)]
use super::Event;

/// A member of any number of consumer groups, which needs only sockets and a clock.
///
/// Topics and groups are named without the client's [namespace](crate::client::Config::namespace), though with it they mean
/// the same.
#[derive(Debug)]
pub struct Consumer {
    pub(super) cx: Context,
    pub(super) phase: Phase,
    pub(super) started_at: UnixMillis,
    /// No two have the same group.
    pub(super) members: ById<MemberId, Member>,
    pub(super) direct: Direct,
    last_member: u32,
    /// The member that [`take`](Self::take) has last served.
    last_served: MemberId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Running,
    /// All members are leaving.
    Draining,
    /// They have left, and the client is finishing.
    Closing,
}

impl Consumer {
    /// Wraps a client, which may be in use. `wall` is the wall-clock time at the client's [`now`](Client::now).
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    pub fn new(config: Config, client: Client, wall: UnixMillis) -> Result<Self, ConfigError> {
        config.check()?;
        Ok(Self {
            cx: Context::new(config, client, wall),
            phase: Phase::Running,
            started_at: wall,
            members: ById::default(),
            direct: Direct::default(),
            last_member: 0,
            last_served: MemberId(0),
        })
    }

    /// Becomes a member of a group. Brokers hear of that with its first subscription.
    ///
    /// # Errors
    ///
    /// If its name or a setting cannot work, it has been joined already, or the consumer is shut down.
    pub fn join(&mut self, now: Time, group: Group) -> Result<(), CommandError> {
        self.begin(now)?;
        group.check()?;
        // The name of its retry topic must fit in 127 characters too.
        let wire_name = self.wire_name(&group.name, 120, "must have 1 to 120 characters")?;
        if self.member_id(&wire_name).is_some() {
            return Err(CommandError::AlreadyJoined(group.name));
        }
        self.last_member += 1;
        let id = MemberId(self.last_member);
        self.members.insert(id, Member::new(id, group, wire_name));
        Ok(())
    }

    /// Reads this member's share of a topic from now on, or changes the filter for what is yet to be fetched.
    ///
    /// # Errors
    ///
    /// If the group has not been joined, the name or the filter cannot work, or the client is at its cap on topics.
    pub fn subscribe(
        &mut self,
        now: Time,
        group: &str,
        topic: &str,
        filter: Filter,
    ) -> Result<(), CommandError> {
        self.add_topic(now, group, topic, &filter, None)
    }

    /// Says whether [`subscribe`](Self::subscribe) would take this name and this filter.
    ///
    /// # Errors
    ///
    /// If either cannot work.
    pub fn check_subscription(&self, topic: &str, filter: &Filter) -> Result<(), CommandError> {
        filter.subscription(&self.wire_topic(topic)?, self.cx.wall())?;
        Ok(())
    }

    /// Like [`subscribe`](Self::subscribe), but reads just these queues of the topic, whatever other members do. Calling
    /// it again replaces them. [`Client::route`] lists a topic's queues.
    ///
    /// # Errors
    ///
    /// As [`subscribe`](Self::subscribe), and if a queue is of another topic.
    pub fn assign(
        &mut self,
        now: Time,
        group: &str,
        topic: &str,
        filter: Filter,
        queues: &[MessageQueue],
    ) -> Result<(), CommandError> {
        let queues = Vec::from_iter(queues.iter().map(|queue| self.wire_queue(queue)));
        let wire_topic = self.cx.client.wire_name(topic);
        let are_of_topic = queues.iter().all(|queue| queue.topic == *wire_topic && queue.queue_id >= 0);
        ConfigError::unless(are_of_topic, "queues", "must be single queues of the topic")?;
        self.add_topic(now, group, topic, &filter, Some(queues))
    }

    /// Gives up a topic's queues, as a rebalance would.
    ///
    /// # Errors
    ///
    /// If the group has not been joined.
    pub fn unsubscribe(&mut self, now: Time, group: &str, topic: &str) -> Result<(), CommandError> {
        let topic = Text::from(self.cx.client.wire_name(topic));
        let (member, cx) = self.member(now, group)?;
        member.unsubscribe(cx, &topic);
        Ok(())
    }

    /// Stops delivering for a group, waits for what is in hand, commits, unlocks and unregisters. That ends in
    /// [`Event::Left`].
    ///
    /// # Errors
    ///
    /// If the group has not been joined.
    pub fn leave(&mut self, now: Time, group: &str) -> Result<(), CommandError> {
        let (member, cx) = self.member(now, group)?;
        member.leave(cx);
        Ok(())
    }

    /// The next delivery, if there is one. Groups take turns, and so do the queues of each.
    ///
    /// After `None`, an [`Event::Ready`] says when to try again. Poll after taking or settling, as after any command.
    pub fn take(&mut self, now: Time) -> Option<Delivery> {
        self.handle_timeout(now);
        for _ in 0..self.members.len() {
            let mut ids = self.members.iter().map(|(id, _)| id);
            let first = self.members.iter().next()?.0;
            self.last_served = ids.find(|&id| id > self.last_served).unwrap_or(first);
            drop(ids);
            if let Some(delivery) = self.take_of(self.last_served) {
                return Some(delivery);
            }
        }
        None
    }

    /// Like [`take`](Self::take), for one group.
    pub fn take_from(&mut self, now: Time, group: &str) -> Option<Delivery> {
        self.handle_timeout(now);
        self.take_of(self.member_id(&self.cx.client.wire_name(group))?)
    }

    /// The message has been consumed, and need not come again.
    ///
    /// # Errors
    ///
    /// If the token no longer counts.
    #[doc(alias = "ack", alias = "CONSUME_SUCCESS")]
    pub fn acknowledge(&mut self, now: Time, token: Token) -> Result<(), Stale> {
        self.settle(now, token, Verdict::Acknowledge)
    }

    /// The message is to come again: after 10 s, 30 s, a minute and so on, or if it is retried in place, after the
    /// group's [delay](Group::retry_delay). Past the group's [limit](Group::max_retries) it is a dead letter.
    ///
    /// # Errors
    ///
    /// If the token no longer counts.
    #[doc(alias = "nack", alias = "RECONSUME_LATER")]
    pub fn retry(&mut self, now: Time, token: Token) -> Result<(), Stale> {
        self.settle(now, token, Verdict::Retry(None))
    }

    /// Like [`retry`](Self::retry), with a delay of its own. For a message that goes through the retry topic, that is
    /// rounded up to one of the broker's levels: 1, 5, 10 or 30 s; 1 to 10, 20 or 30 minutes; 1 or at most 2 hours.
    ///
    /// # Errors
    ///
    /// If the token no longer counts.
    pub fn retry_after(&mut self, now: Time, token: Token, delay: Duration) -> Result<(), Stale> {
        self.settle(now, token, Verdict::Retry(Some(delay)))
    }

    /// The message is to go to the group's [dead-letter topic](crate::protocol::names::dead_letter_topic) now.
    ///
    /// # Errors
    ///
    /// If the token no longer counts.
    pub fn dead_letter(&mut self, now: Time, token: Token) -> Result<(), Stale> {
        self.settle(now, token, Verdict::DeadLetter)
    }

    /// Replies to a message that was sent by [`Client::ask`] or by Java's `request`. The delivery must still be settled.
    ///
    /// The outcome is that of a send, in an [`Event::Client`].
    ///
    /// # Errors
    ///
    /// As [`Client::send_reply`].
    pub fn reply(&mut self, now: Time, to: &Delivery, reply: &Message<'_>) -> Result<SendId, NotSent> {
        self.handle_timeout(now);
        let wall = self.cx.wall();
        self.cx.client.send_reply(now, wall, &to.properties(), reply)
    }

    /// Moves a delivery's deadline to so long from now. The token stays the same.
    ///
    /// # Errors
    ///
    /// If the token no longer counts.
    pub fn extend(&mut self, now: Time, token: Token, timeout: Duration) -> Result<(), Stale> {
        self.handle_timeout(now);
        let Some(id) = token.queue else {
            // The broker that has asked for it waits no longer.
            return if self.direct.has(token) { Ok(()) } else { Err(Stale) };
        };
        let (queue, _) =
            self.members.get_mut(&token.member).and_then(|member| member.queue_mut(id)).ok_or(Stale)?;
        queue.extend(&mut self.cx, token, timeout)
    }

    /// Stops fetching and delivering a queue, also if it is assigned only later. To pause a whole group, stop taking.
    ///
    /// A broker's queues that are popped together are paused together.
    ///
    /// # Errors
    ///
    /// If the group has not been joined.
    pub fn pause(&mut self, now: Time, group: &str, queue: &MessageQueue) -> Result<(), CommandError> {
        self.set_paused(now, group, queue, true)
    }

    /// Undoes [`pause`](Self::pause).
    ///
    /// # Errors
    ///
    /// If the group has not been joined.
    pub fn resume(&mut self, now: Time, group: &str, queue: &MessageQueue) -> Result<(), CommandError> {
        self.set_paused(now, group, queue, false)
    }

    /// Goes on elsewhere in a queue, and commits that. Its tokens are stale from now on. An [`Event::Moved`] follows.
    ///
    /// # Errors
    ///
    /// If the group has not been joined, or this member does not pull the queue.
    pub fn seek(
        &mut self,
        now: Time,
        group: &str,
        queue: &MessageQueue,
        to: Position,
    ) -> Result<(), CommandError> {
        let name = self.wire_queue(queue);
        let (member, cx) = self.member(now, group)?;
        match member.queue_named(&name) {
            Some(queue) if queue.is_active() && queue.mode() == Mode::Pull => queue.seek(cx, to),
            _ => return Err(CommandError::NotPulled(name)),
        }
        Ok(())
    }

    /// An [`Action::SaveOffsets`](super::Action::SaveOffsets) has ended: well, or for this reason not.
    pub fn handle_saved(&mut self, now: Time, group: &str, result: Result<(), &str>) {
        self.handle_timeout(now);
        let id = self.member_id(&self.cx.client.wire_name(group));
        if let Some(member) = id.and_then(|id| self.members.get_mut(&id)) {
            member.on_saved(&mut self.cx, result);
        }
    }

    /// Corrects the wall-clock time, which is otherwise counted on from the start. Brokers give a client that is more
    /// than the [`hold_time`](Config::hold_time) behind them nothing to pop, so call this if the machine may have slept.
    pub fn set_wall_clock(&mut self, now: Time, wall: UnixMillis) {
        self.handle_timeout(now);
        self.cx.wall_clock = (self.cx.now(), wall);
    }

    /// [Leaves](Self::leave) every group, and then has the client [finish](Client::finish) the caller's sends and
    /// replies. Each of the two takes at most about the [`drain_timeout`](Config::drain_timeout()).
    ///
    /// Go on driving it, and settling what is in hand, until [`Event::Stopped`].
    pub fn shutdown(&mut self, now: Time) {
        if self.begin(now).is_err() {
            return;
        }
        self.phase = Phase::Draining;
        for member in self.members.values_mut() {
            member.leave(&mut self.cx);
        }
    }

    /// Whether this member has its share of each of a group's topics, and knows where it starts in each pulled queue of that.
    pub fn is_reading(&self, group: &str) -> bool {
        let id = self.member_id(&self.cx.client.wire_name(group));
        id.and_then(|id| self.members.get(&id)).is_some_and(Member::is_reading)
    }

    /// Each queue that is read, with its position and its lag.
    pub fn queues(&self) -> impl Iterator<Item = QueueStatus> {
        self.members.values().flat_map(Member::queues).map(|queue| queue.status())
    }

    /// Counts of messages and failures since the consumer was made.
    pub fn stats(&self) -> Stats {
        self.cx.stats
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.cx.now()
    }

    /// The client, for its routes, its id and its counters.
    pub fn client(&self) -> &Client {
        &self.cx.client
    }

    /// The client, to send and to make requests on the same connections. Outcomes come as [`Event::Client`].
    ///
    /// Poll the consumer and shut that down, never its client, and leave its groups to it.
    pub fn client_mut(&mut self) -> &mut Client {
        &mut self.cx.client
    }

    fn begin(&mut self, now: Time) -> Result<(), Refused> {
        self.handle_timeout(now);
        if self.phase == Phase::Running { Ok(()) } else { Err(Refused::ShutDown) }
    }

    pub(super) fn member_id(&self, wire_name: &str) -> Option<MemberId> {
        self.members.iter().find(|(_, member)| member.membership.wire_name == wire_name).map(|(id, _)| id)
    }

    /// The start of a command for a group.
    fn member(&mut self, now: Time, group: &str) -> Result<(&mut Member, &mut Context), CommandError> {
        self.begin(now)?;
        let id = self.member_id(&self.cx.client.wire_name(group));
        match id.and_then(|id| self.members.get_mut(&id)) {
            Some(member) if !member.is_leaving() => Ok((member, &mut self.cx)),
            _ => Err(CommandError::NotJoined(excerpt(group))),
        }
    }

    fn wire_name(&self, name: &str, max_len: usize, len_rule: &'static str) -> Result<Text, CommandError> {
        let name = self.cx.client.wire_name(name);
        let rule = if !(1..=max_len).contains(&name.len()) {
            len_rule
        } else if !has_legal_characters(&name) {
            "may have only ASCII letters, digits and % | _ -"
        } else {
            return Ok(name.into());
        };
        Err(CommandError::BadName { name: excerpt(&name), rule })
    }

    fn wire_queue(&self, queue: &MessageQueue) -> MessageQueue {
        MessageQueue::new(self.cx.client.wire_name(&queue.topic), &queue.broker_name, queue.queue_id)
    }

    fn add_topic(
        &mut self,
        now: Time,
        group: &str,
        topic: &str,
        filter: &Filter,
        by_hand: Option<Vec<MessageQueue>>,
    ) -> Result<(), CommandError> {
        let topic = self.wire_topic(topic)?;
        let (member, cx) = self.member(now, group)?;
        member.subscribe(cx, &topic, filter, by_hand)
    }

    fn wire_topic(&self, topic: &str) -> Result<Text, CommandError> {
        self.wire_name(topic, 255, "must have 1 to 255 characters")
    }

    fn set_paused(
        &mut self,
        now: Time,
        group: &str,
        queue: &MessageQueue,
        is_paused: bool,
    ) -> Result<(), CommandError> {
        let name = self.wire_queue(queue);
        let (member, cx) = self.member(now, group)?;
        member.set_paused(cx, name, is_paused);
        Ok(())
    }

    fn take_of(&mut self, id: MemberId) -> Option<Delivery> {
        self.direct.take(id).or_else(|| self.members.get_mut(&id)?.take(&mut self.cx))
    }

    fn settle(&mut self, now: Time, token: Token, verdict: Verdict) -> Result<(), Stale> {
        self.handle_timeout(now);
        let Some(id) = token.queue else {
            let result =
                if verdict == Verdict::Acknowledge { ConsumeResult::Success } else { ConsumeResult::Later };
            return self.direct.settle(&mut self.cx, token, result);
        };
        let member = self.members.get_mut(&token.member).ok_or(Stale)?;
        let (queue, membership) = member.queue_mut(id).ok_or(Stale)?;
        queue.settle(&mut self.cx, membership, token, verdict)?;
        // The next message of an ordered queue can be taken at once.
        member.list(&mut self.cx, id);
        Ok(())
    }
}
