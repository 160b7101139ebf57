//! Polling the client, and giving what it says to the part that waits for it.
//!
//! Parts that are due come before the client, so that their requests go out with its next write. Timers come last, so that
//! a reply that has come with its deadline counts.

use alloc::format;
use alloc::string::{String, ToString};

use super::admin;
use super::context::{Claim, Outcome, Part, Purpose};
use super::delivery::MemberId;
use super::event::{Action, Event};
use super::group::Position;
use super::machine::{Consumer, Phase};
use super::queue::Mode;
use crate::client::{self, Inbound, routes};
use crate::code::{RequestCode, ResponseCode};
use crate::frame::{Envelope, Frame};
use crate::machine::{Machine, Step, Time, earliest, forward_networked};
use crate::protocol::Received;
use crate::protocol::clients::{GetConsumerRunningInfo, GetConsumerStatus};
use crate::protocol::offsets::{QueueOffsets, ResetClientOffsets};
use crate::transport;

impl Machine for Consumer {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        loop {
            if let Some(step) = self.cx.outbox.pop() {
                return step;
            }
            if let Some((purpose, error)) = self.cx.next_refused() {
                self.on_outcome(purpose, Err(error));
                continue;
            }
            if let Some(part) = self.cx.due.pop_front() {
                self.drive(part);
                continue;
            }
            if !self.cx.is_overloaded()
                && let Some(part) = self.cx.held_back.pop_first()
            {
                self.drive(part);
                continue;
            }
            if self.phase == Phase::Draining && self.members.is_empty() {
                self.phase = Phase::Closing;
                self.cx.finish();
            }
            let wake = match self.cx.client.poll() {
                Step::Io(io) => return Step::Io(io),
                Step::Do(client::Action::Fetch(fetch)) => return Step::Do(Action::Fetch(fetch)),
                Step::Note(event) => {
                    self.on_client(event);
                    continue;
                }
                Step::Idle { wake } => wake,
            };
            let now = self.now();
            if let Some(part) = self.cx.timers.pop_due(now) {
                self.drive(part);
            } else if self.direct.next_deadline().is_some_and(|at| at <= now) {
                self.direct.expire(&mut self.cx);
            } else if self.cx.watchdog.wake().is_some_and(|at| at <= now) {
                self.run_watchdog();
            } else {
                return Step::Idle {
                    wake: earliest([
                        wake,
                        self.cx.timers.next(),
                        self.direct.next_deadline(),
                        self.cx.watchdog.wake(),
                    ]),
                };
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        // The client has run its timers for its own time, and this is on the path of every message.
        if now > self.now() {
            self.cx.client.handle_timeout(now);
        }
    }
}

forward_networked!(Consumer, cx.client);

impl Consumer {
    fn drive(&mut self, part: Part) {
        let (Part::Member(id) | Part::Queue(id, _)) = part;
        // A member may be marked as due several times, and leave with the first.
        let Some(member) = self.members.get_mut(&id) else { return };
        if let Part::Queue(_, queue) = part {
            return member.drive_queue(&mut self.cx, queue);
        }
        member.drive(&mut self.cx);
        if member.has_left() {
            self.cx.outbox.note(Event::Left { group: member.membership.group.name.clone() });
            self.members.remove(&id);
        }
    }

    fn on_client(&mut self, event: client::Event) {
        match event {
            client::Event::Ended { id, outcome } => match self.cx.claim(id) {
                Claim::Part(purpose) => self.on_outcome(purpose, outcome),
                Claim::Nobody => {}
                Claim::Caller => self.pass_on(client::Event::Ended { id, outcome }),
            },
            client::Event::Sent { id, outcome } => match self.cx.claim_copy(id) {
                Some(Purpose::Queue(member, queue, job)) => {
                    if let Some((queue, membership)) =
                        self.members.get_mut(&member).and_then(|it| it.queue_mut(queue))
                    {
                        queue.handle_sent(&mut self.cx, membership, job, outcome);
                    }
                }
                _ => self.pass_on(client::Event::Sent { id, outcome }),
            },
            client::Event::Route(event) => self.on_route(event),
            client::Event::Request(inbound) => self.on_request(inbound),
            client::Event::HeartbeatAccepted { ref data, .. } => {
                for member in self.members.values_mut() {
                    if data.consumers.iter().any(|consumer| consumer.group == member.membership.wire_name) {
                        member.on_heartbeat_accepted(&mut self.cx);
                    }
                }
                self.pass_on(event);
            }
            client::Event::Transport(transport::Event::Closed { ref peer, ref reason, .. })
                if reason.is_fault() =>
            {
                for member in self.members.values_mut() {
                    member.on_disconnected(&mut self.cx, peer);
                }
                self.suspect_master(peer);
                self.pass_on(event);
            }
            client::Event::Stopped => self.cx.outbox.note(Event::Stopped),
            event => self.pass_on(event),
        }
    }

    fn pass_on(&mut self, event: client::Event) {
        self.cx.outbox.note(Event::Client(event));
    }

    fn on_outcome(&mut self, purpose: Purpose, outcome: Outcome) {
        match purpose {
            Purpose::Share(id, topic) => {
                if let Some(member) = self.members.get_mut(&id) {
                    member.on_share(&mut self.cx, &topic, outcome);
                }
            }
            Purpose::Queue(id, queue, job) => {
                if let Some((queue, membership)) =
                    self.members.get_mut(&id).and_then(|it| it.queue_mut(queue))
                    && !queue.has_ended()
                {
                    queue.handle_outcome(&mut self.cx, membership, job, outcome);
                }
            }
            Purpose::Probe(broker) => {
                self.cx.watchdog.on_probed(self.cx.client.now(), &broker, outcome.is_ok())
            }
            Purpose::StrayPop(pop) => {
                // Its group may have been left, so nobody is there to hear of a failure.
                if let Ok(reply) = outcome {
                    _ = pop.give_back(&mut self.cx, &reply);
                }
            }
        }
    }

    fn on_route(&mut self, event: routes::Event) {
        if let routes::Event::Changed { topic, .. } | routes::Event::Failed { topic, kept: None, .. } = &event
        {
            for member in self.members.values_mut() {
                member.on_route(&mut self.cx, topic);
            }
        }
        if let routes::Event::BrokerKnown { address, is_master: true } = &event {
            self.on_new_master(address);
        }
        // It is usual for a retry topic not to exist yet, and nothing that the application has asked about.
        if let routes::Event::Confirmed { topic, .. } | routes::Event::Failed { topic, .. } = &event
            && self.members.values().any(|member| member.membership.retry_topic == *topic)
        {
            return;
        }
        self.pass_on(client::Event::Route(event));
    }

    /// Serves a broker's request about one of this consumer's groups, and passes on all others.
    fn on_request(&mut self, inbound: Inbound) {
        use RequestCode as Code;
        let frame = &inbound.frame;
        let code = RequestCode(frame.code());
        let group = match code {
            Code::NOTIFY_CONSUMER_IDS_CHANGED
            | Code::GET_CONSUMER_RUNNING_INFO
            | Code::CONSUME_MESSAGE_DIRECTLY => frame.field("consumerGroup"),
            Code::RESET_CONSUMER_CLIENT_OFFSET | Code::GET_CONSUMER_STATUS_FROM_CLIENT => {
                frame.field("group")
            }
            _ => return self.pass_on(client::Event::Request(inbound)),
        };
        let group = group.unwrap_or_default();
        let answer = match self.member_id(&group) {
            Some(id) => self.serve(id, code, &inbound),
            None if frame.flags().is_oneway() => return self.pass_on(client::Event::Request(inbound)),
            None => Err(format!("this client is not in the consumer group {group}")),
        };
        let reply = match answer {
            Ok(reply) => reply,
            Err(remark) => {
                Envelope::reply(frame, ResponseCode::SYSTEM_ERROR).remark(remark).to_frame(&(), &[]).ok()
            }
        };
        if let Some(reply) = reply.filter(|_| !frame.flags().is_oneway()) {
            // The broker may have gone meanwhile.
            _ = self.cx.client.reply(self.now(), inbound.conn, &reply);
        }
    }

    /// Gives the reply if there is one now, or the remark of a failure.
    fn serve(&mut self, id: MemberId, code: RequestCode, inbound: &Inbound) -> Result<Option<Frame>, String> {
        let Some(member) = self.members.get_mut(&id) else { return Ok(None) };
        let cx = &mut self.cx;
        let frame = &inbound.frame;
        match code {
            RequestCode::NOTIFY_CONSUMER_IDS_CHANGED => member.rebalance(cx),
            RequestCode::CONSUME_MESSAGE_DIRECTLY => self.direct.add(cx, &mut member.membership, inbound)?,
            RequestCode::RESET_CONSUMER_CLIENT_OFFSET => {
                let reset = Received::<ResetClientOffsets>::read(frame).and_then(|reset| reset.body());
                let QueueOffsets { offsets, .. } = reset.map_err(remark)?;
                for (name, offset) in offsets {
                    if let Some(queue) = member.queue_named(&name)
                        && queue.is_active()
                        && queue.mode() == Mode::Pull
                    {
                        queue.seek(cx, Position::Offset(offset));
                    }
                }
            }
            RequestCode::GET_CONSUMER_STATUS_FROM_CLIENT => {
                let request = Received::<GetConsumerStatus>::read(frame).map_err(remark)?;
                let positions = admin::positions(member, &request.header.topic);
                return request.answer(&(), &positions).map(Some).map_err(remark);
            }
            _ => {
                let request = Received::<GetConsumerRunningInfo>::read(frame).map_err(remark)?;
                let info = admin::running_info(cx, member, self.started_at);
                return request.answer(&(), &info).map(Some).map_err(remark);
            }
        }
        Ok(None)
    }
}

fn remark(error: impl ToString) -> String {
    error.to_string()
}
