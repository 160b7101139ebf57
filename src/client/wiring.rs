//! Passing what each part of a client says to the parts that need to hear it.

use super::routes::{self, Query};
use super::send::{self, Attempt, Cause, SendId};
use super::{Action, Client, Event, Inbound, RequestError, Target, heartbeats};
use crate::address::{Address, ListChange};
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Frame;
use crate::lookup;
use crate::machine::{ConnId, Machine, Phase, Step, Time, earliest, poll_part};
use crate::protocol::clients::{Heartbeat, UnregisterClient};
use crate::protocol::routes::{GetRoute, GetRouteHeader};
use crate::protocol::send::{SendBatch, SendHeader, SendMessage};
use crate::protocol::{self, Call, ReadError, Received, Reply, Request, Rpc};
use crate::transport::{self, Failure, Refused, RequestId};

#[derive(Debug)]
pub(super) enum Purpose {
    Caller,
    Route(Query),
    Send(SendId),
    /// With the connection that was open when it was made.
    Heartbeat(Address, Option<ConnId>),
    Unregister,
}

/// Whether the header is sound, for the requests that brokers make of clients.
///
/// `AnyRequest` would do, but it would compile a reader for every request into the library.
fn check_inbound(frame: &Frame) -> Option<Result<(), ReadError>> {
    macro_rules! among {
        ($($request:ty),*) => {
            match RequestCode(frame.code()) {
                $(<$request>::CODE => Some(Received::<$request>::read(frame).map(drop)),)*
                _ => None,
            }
        };
    }
    among!(
        protocol::transaction::CheckTransaction,
        protocol::clients::NotifyConsumersChanged,
        protocol::offsets::ResetClientOffsets,
        protocol::clients::GetConsumerStatus,
        protocol::clients::GetConsumerRunningInfo,
        protocol::clients::ConsumeDirectly,
        protocol::send::PushReplyMessage,
        protocol::lite::NotifyLiteUnsubscribed
    )
}

impl Machine for Client {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Step::Note(event);
            }
            let sender = poll_part!(self.sender,
                Step::Do(action) => self.for_sender(action),
                Step::Note(send::Ended { id, outcome }) => return Step::Note(Event::Sent { id, outcome }),
            );
            let routes = poll_part!(self.routes, Step::Do(query) => self.look_up(query), Step::Note(event) => self.on_route(event));
            let heartbeats = poll_part!(self.heartbeats, Step::Do(action) => self.for_heartbeats(action));
            let fetches = match &mut self.address_server {
                Some(address_server) => poll_part!(address_server,
                    Step::Do(fetch) => return Step::Do(Action::Fetch(fetch)),
                    Step::Note(list) => {
                        let change = list.map(|list| self.set_name_servers(self.now(), list));
                        if change.as_ref().map_or(true, ListChange::is_change) {
                            return Step::Note(Event::NameServers(change));
                        }
                    },
                ),
                None => None,
            };
            let lookup = poll_part!(self.lookup, Step::Note(event) => self.on_lookup(event));

            // The parts' timers wait until all that has come in has reached them.
            let (now, parts) = (self.now(), earliest([sender, routes, heartbeats, fetches]));
            match self.phase {
                Phase::Running if parts.is_some_and(|wake| wake <= now) => self.run_timers(now),
                Phase::Running => return Step::Idle { wake: earliest([parts, lookup]) },
                Phase::Leaving if self.sender.open_sends() > 0 => self.sender.cancel_all(),
                Phase::Leaving if self.purposes.is_empty() => {
                    self.lookup.shutdown(now);
                    self.phase = Phase::Closing;
                }
                Phase::Closing => {
                    self.phase = Phase::Stopped;
                    return Step::Note(Event::Stopped);
                }
                Phase::Leaving | Phase::Stopped => return Step::Idle { wake: lookup },
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.lookup.handle_timeout(now);
    }
}

impl Client {
    fn run_timers(&mut self, now: Time) {
        self.sender.handle_timeout(now);
        self.routes.handle_timeout(now);
        self.heartbeats.handle_timeout(now);
        self.address_server.iter_mut().for_each(|address_server| address_server.handle_timeout(now));
    }

    fn for_sender(&mut self, action: send::Action) {
        let now = self.now();
        match action {
            send::Action::Try(attempt) if self.phase != Phase::Running => {
                self.sender.handle_outcome(now, attempt.id, Err(Cause::Cancelled));
            }
            send::Action::Try(attempt) => {
                let made = if attempt.is_batch() {
                    self.attempt::<SendBatch>(&attempt)
                } else {
                    self.attempt::<SendMessage>(&attempt)
                };
                match made {
                    Ok(id) => _ = self.purposes.insert(id, Purpose::Send(attempt.id)),
                    Err(refused) => self.sender.handle_outcome(now, attempt.id, Err(refused.into())),
                }
            }
            send::Action::FindRoute(_) if self.phase != Phase::Running => {}
            send::Action::FindRoute(topic) => match self.routes.route(&topic) {
                Some(route) if !route.publish().queues().is_empty() => {
                    self.sender.handle_route(now, &topic, Ok(route.clone()))
                }
                _ => {
                    let asked = match self.create_with {
                        Some(queues) => self.routes.refresh_for_sending(now, &topic, queues),
                        None => self.routes.refresh(now, &topic),
                    };
                    if let Err(refused) = asked {
                        self.sender.handle_route(now, &topic, Err(refused.into()));
                    }
                }
            },
        }
    }

    fn attempt<R>(&mut self, attempt: &Attempt) -> Result<RequestId, Refused>
    where
        R: for<'a> Request<Header<'a> = SendHeader<'a>>,
    {
        let (now, to, header) =
            (self.now(), self.resolve(Target::Master(&attempt.broker))?, attempt.header());
        let (call, timeout) = (Call::<R>::with_raw_body(&header, attempt.body()), attempt.deadline - now);
        let pool = self.lookup.pool_mut();
        if attempt.oneway {
            pool.oneway(now, &to, call, timeout)
        } else {
            pool.request(now, &to, call, timeout).map(|ticket| ticket.id())
        }
    }

    fn look_up(&mut self, query: Query) {
        if self.phase != Phase::Running {
            return;
        }
        let now = self.now();
        match self.lookup.request(now, Call::<GetRoute>::new(&GetRouteHeader::new(query.topic()))) {
            Ok(ticket) => _ = self.purposes.insert(ticket.id(), Purpose::Route(query)),
            Err(refused) => self.routes.handle_answer(now, query, Err(refused.into())),
        }
    }

    fn on_route(&mut self, event: routes::Event) {
        let now = self.now();
        match &event {
            routes::Event::Changed { topic, route } | routes::Event::Confirmed { topic, route } => {
                self.sender.handle_route(now, topic, Ok(route.clone()));
            }
            routes::Event::Failed { topic, error, kept } => {
                self.sender.handle_route(now, topic, kept.clone().ok_or_else(|| error.clone()));
            }
            routes::Event::BrokerKnown { address, is_master } => {
                self.heartbeats.add_broker(now, address.clone(), *is_master)
            }
            routes::Event::BrokerLeft { address } => {
                self.heartbeats.remove_broker(address);
                self.lookup.pool_mut().drain(now, address);
            }
        }
        self.events.push_back(Event::Route(event));
    }

    fn for_heartbeats(&mut self, action: heartbeats::Action) {
        let (now, pool) = (self.now(), self.lookup.pool_mut());
        match action {
            heartbeats::Action::Beat(to) => {
                let conn = pool.connection_to(&to);
                match pool.request(
                    now,
                    &to,
                    Call::<Heartbeat>::with_body(&Rpc::default(), self.heartbeats.data()),
                    self.timeout,
                ) {
                    Ok(ticket) => _ = self.purposes.insert(ticket.id(), Purpose::Heartbeat(to, conn)),
                    Err(refused) => self.on_heartbeat(to, None, Err(refused.into())),
                }
            }
            // A broker forgets a client with its connection, so without one there is nothing to tell it.
            heartbeats::Action::Unregister(to, header) => {
                let call = Call::<UnregisterClient>::new(&header);
                if let Some(conn) = pool.connection_to(&to)
                    && let Ok(ticket) = pool.request(now, conn, call, self.timeout)
                {
                    self.purposes.insert(ticket.id(), Purpose::Unregister);
                }
            }
        }
    }

    fn on_heartbeat(&mut self, broker: Address, conn: Option<ConnId>, outcome: Result<Frame, RequestError>) {
        self.heartbeats.handle_ended(self.now(), &broker);
        // A connection that was made meanwhile found a heartbeat open, and so has had none.
        if conn.zip(self.lookup.pool().connection_to(&broker)).is_some_and(|(old, new)| old != new) {
            self.heartbeats.handle_connected(self.now(), &broker);
        }
        let outcome = outcome.and_then(|frame| Ok(Reply::<Heartbeat>::read(&frame).map(drop)?));
        if let (Err(error), Phase::Running) = (outcome, self.phase) {
            self.events.push_back(Event::HeartbeatFailed { broker, error });
        }
    }

    fn on_lookup(&mut self, event: lookup::Event) {
        use transport::Event as Transport;
        match event {
            lookup::Event::Ended { id, outcome } => match self.purposes.remove(&id) {
                Some(Purpose::Route(_)) if self.phase != Phase::Running => {}
                Some(Purpose::Route(query)) => {
                    self.routes.handle_answer(
                        self.now(),
                        query,
                        outcome.as_ref().map_err(|error| error.clone().into()),
                    );
                }
                _ => self.events.push_back(Event::Ended { id, outcome: outcome.map_err(Into::into) }),
            },
            lookup::Event::Transport(Transport::Ended { id, outcome }) => match self.purposes.remove(&id) {
                Some(Purpose::Send(send)) => self.on_try(send, outcome.map(Some)),
                Some(Purpose::Heartbeat(broker, conn)) => {
                    self.on_heartbeat(broker, conn, outcome.map_err(Into::into))
                }
                Some(Purpose::Unregister) => {}
                _ => self.events.push_back(Event::Ended { id, outcome: outcome.map_err(Into::into) }),
            },
            lookup::Event::Transport(Transport::Written { id, outcome }) => match self.purposes.remove(&id) {
                Some(Purpose::Send(send)) => self.on_try(send, outcome.map(|()| None)),
                _ => self.events.push_back(Event::Written { id, outcome }),
            },
            lookup::Event::Transport(Transport::Request { conn, frame }) => self.on_request(conn, frame),
            lookup::Event::Transport(event) => {
                if let Transport::Connected { peer, .. } = &event {
                    self.heartbeats.handle_connected(self.now(), peer);
                }
                self.events.push_back(Event::Transport(event));
            }
        }
    }

    fn on_try(&mut self, send: SendId, outcome: Result<Option<Frame>, Failure>) {
        self.sender.handle_outcome(self.now(), send, outcome.map_err(Cause::NoReply));
    }

    fn on_request(&mut self, conn: ConnId, frame: Frame) {
        let now = self.now();
        match check_inbound(&frame) {
            Some(Ok(())) => self.events.push_back(Event::Request(Inbound { conn, frame })),
            Some(Err(error)) => {
                self.lookup.pool_mut().refuse(now, conn, &frame, ResponseCode::SYSTEM_ERROR, error)
            }
            None => self.lookup.pool_mut().refuse_code(now, conn, &frame),
        }
    }
}
