//! Polling each part of a client, and giving each outcome to the part that waits for it.
//!
//! The parts have no sockets of their own.
//! Once the client is leaving, their timers stand still, and nothing is asked but to unregister.

use super::purpose::Purpose;
use super::send::{Kind, Receipt, SendError, SendId};
use super::{Action, Client, ClientHub, Event, send};
use crate::frame::Frame;
use crate::lookup;
use crate::machine::{Machine, Step, Time, earliest};
use crate::protocol::Reply;
use crate::protocol::send::SendMessage;
use crate::role::{self, Leaving, Progress, Role};
use crate::transport::{self, Failure, RequestId};

impl Machine for Client {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        role::poll(self)
    }

    fn handle_timeout(&mut self, now: Time) {
        self.hub.advance(now);
    }
}

impl Role for Client {
    type Purpose = Purpose;

    const STOPPED: Event = Event::Stopped;

    fn hub(&mut self) -> &mut ClientHub {
        &mut self.hub
    }

    /// Heartbeats come first, so on an open connection one that is due goes out ahead of the sends.
    #[inline]
    fn poll_parts(&mut self) -> Progress {
        if self.heartbeats.has_news() {
            self.pass_on_heartbeats();
        } else if self.sender.has_news() {
            self.pass_on_sender();
        } else if self.routes.has_news() {
            self.pass_on_routes();
        } else {
            return self.idle().then(|| self.poll_address_server());
        }
        Progress::Worked
    }

    #[inline]
    fn may_have_news(&self) -> bool {
        self.heartbeats.has_news()
            || self.sender.has_news()
            || self.routes.has_news()
            || self.address_server.is_some()
    }

    #[inline]
    fn on_lookup(&mut self, event: lookup::Event, purpose: Option<Purpose>) {
        use lookup::Event::{Ended as Answered, Transport};
        use transport::Event::{Ended, Request, Written};
        match (event, purpose) {
            (Answered { outcome, .. }, Some(Purpose::Route(query))) => {
                if self.hub.is_running() {
                    self.on_answer(query, outcome);
                }
            }
            (Answered { id, outcome }, _) => {
                self.hub.outbox.note(Event::Ended { id, outcome: outcome.map_err(Into::into) });
            }
            (Transport(Ended { id, outcome }), Some(purpose)) => self.on_ended(id, purpose, outcome),
            (Transport(Written { id, outcome }), Some(Purpose::Caller { broker_name })) => {
                self.on_written(id, broker_name, outcome);
            }
            (Transport(Written { outcome, .. }), Some(Purpose::Try(id))) => {
                self.on_try(id, outcome.map(|()| None))
            }
            (Transport(Ended { .. } | Written { .. }), _) => {
                debug_assert!(false, "nobody has made this request")
            }
            (Transport(Request { conn, frame }), _) => self.on_request(conn, frame),
            (Transport(event), _) => {
                if let transport::Event::Connected { peer, .. } = &event {
                    self.heartbeats.handle_connected(self.now(), peer);
                }
                self.hub.outbox.note(Event::Transport(event));
            }
        }
    }

    fn run_timers(&mut self, now: Time) {
        self.sender.handle_timeout(now);
        self.check_tries(now);
        self.expire_asks(now);
        self.review_asks(now);
        self.send_traces(now);
        self.routes.handle_timeout(now);
        self.heartbeats.handle_timeout(now);
        if let Some(address_server) = &mut self.address_server {
            address_server.handle_timeout(now);
        }
        if self.shutdown_at().is_some_and(|at| at <= now) && !self.sender.has_news() {
            self.shutdown(now);
        }
    }

    fn continue_leaving(&mut self) -> Leaving {
        // The cancelled tries have reached the sender by now, so it knows which sends may have been stored.
        if self.sender.open_sends() > 0 {
            self.sender.cancel_all();
            return Leaving::Worked;
        }
        if self.cancel_next_ask() {
            return Leaving::Worked;
        }
        if self.hub.purposes.is_empty() { Leaving::Done } else { Leaving::Waiting }
    }
}

impl Client {
    /// These parts are idle. Their timers no longer run once the client is leaving.
    #[inline]
    fn idle(&self) -> Progress {
        let wakes = [
            self.heartbeats.wake(),
            self.sender.wake(),
            self.probes.next_check(),
            self.routes.wake(),
            self.asks.wake(),
            self.introductions.wake(),
            self.tracer.as_ref().and_then(|tracer| tracer.wake()),
            self.shutdown_at(),
        ];
        Progress::Idle(earliest(wakes).filter(|_| self.hub.is_running()))
    }

    fn pass_on_heartbeats(&mut self) {
        if let Step::Do(action) = self.heartbeats.poll() {
            self.for_heartbeats(action);
        }
    }

    fn pass_on_sender(&mut self) {
        match self.sender.poll() {
            Step::Do(send::Action::Try(attempt)) if attempt.kind() == Kind::Ask && self.hub.is_running() => {
                self.hold_ask(attempt)
            }
            Step::Do(send::Action::Try(attempt)) => self.make_try(attempt),
            Step::Do(send::Action::FindRoute(topic)) if self.hub.is_running() => self.find_route(&topic),
            Step::Note(send::Ended { id, outcome, open_requests }) => {
                self.on_sent(id, outcome);
                for request in open_requests {
                    self.hub.lookup.cancel(self.now(), request);
                }
            }
            Step::Do(send::Action::FindRoute(_)) | Step::Io(_) | Step::Idle { .. } => {}
        }
    }

    #[inline]
    fn on_sent(&mut self, id: SendId, outcome: Result<Receipt, SendError>) {
        if let Some(tracer) = &mut self.tracer {
            tracer.send_ended(self.hub.now(), id, outcome.as_ref().ok());
        }
        if self.transactions.has_send(id) {
            self.on_half_sent(id, outcome);
        } else if self.asks.has(id) {
            self.on_ask_sent(id, outcome);
        } else {
            self.hub.outbox.note(Event::Sent { id, outcome });
        }
    }

    fn pass_on_routes(&mut self) {
        match self.routes.poll() {
            Step::Do(query) if self.hub.is_running() => self.look_up(query),
            Step::Note(event) => self.on_route(event),
            Step::Do(_) | Step::Io(_) | Step::Idle { .. } => {}
        }
    }

    #[inline]
    fn poll_address_server(&mut self) -> Progress {
        let Some(address_server) = &mut self.address_server else { return Progress::Idle(None) };
        match address_server.poll() {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(fetch) => self.hub.outbox.act(Action::Fetch(fetch)),
            Step::Note(Ok(list)) => {
                let change = self.set_name_servers(self.now(), list);
                if change.is_change() {
                    self.hub.outbox.note(Event::NameServers(Ok(change)));
                }
            }
            Step::Note(Err(error)) => self.hub.outbox.note(Event::NameServers(Err(error))),
            Step::Idle { wake } => return Progress::Idle(wake),
        }
        Progress::Worked
    }

    /// A request to a broker has ended.
    #[inline]
    fn on_ended(&mut self, id: RequestId, purpose: Purpose, outcome: Result<Frame, Failure>) {
        let now = self.now();
        match purpose {
            Purpose::Caller { broker_name } => self.on_reply(id, broker_name, outcome),
            Purpose::Try(try_id) => {
                self.probes.unwatch(now, id, outcome.is_ok());
                self.on_try(try_id, outcome.map(Some));
            }
            Purpose::Probe(master) if outcome.is_ok() => self.probes.heard_from(now, &master),
            Purpose::Heartbeat(heartbeat) => self.on_heartbeat(heartbeat, outcome.map_err(Into::into)),
            Purpose::Unregister(broker) => self.on_unregistered(broker),
            Purpose::EndTransaction(token) => self.on_end_answered(token, outcome),
            Purpose::Recall(recall, handle) => self.on_recalled(recall, &handle, outcome),
            Purpose::Trace { records } => {
                if let Some(tracer) = &mut self.tracer {
                    tracer.handle_sent(
                        records,
                        outcome.is_ok_and(|reply| Reply::<SendMessage>::read(&reply).is_ok()),
                    );
                }
            }
            Purpose::Probe(_) | Purpose::Ignored => {}
            Purpose::Route(_) => debug_assert!(false, "a route is asked of the lookup, not of the pool"),
        }
    }
}
