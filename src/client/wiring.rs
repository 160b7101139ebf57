//! Passing what each part of a client says to the parts that need to hear it.

use super::probes::{Finding, Master};
use super::routes::{self, Query};
use super::send::{self, Attempt, Cause, SendId, TryId};
use super::{Action, Client, Event, Inbound, RequestError, Target, heartbeats};
use crate::address::Address;
use crate::basics::Text;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Frame;
use crate::lookup;
use crate::machine::{ConnId, Machine, Step, Time, earliest};
use crate::protocol::clients::{Heartbeat, UnregisterClient};
use crate::protocol::offsets::{GetMaxOffset, GetMaxOffsetHeader};
use crate::protocol::routes::{GetRoute, GetRouteHeader};
use crate::protocol::send::{SendBatch, SendHeader, SendMessage};
use crate::protocol::{self, BrokerId, Call, ReadError, Received, Reply, Request, Rpc};
use crate::role::{self, Hub, Leaving, Phase, PollPart, Progress, Role};
use crate::transport::{self, Failure, FailureKind, Refused, RequestId};

#[derive(Debug)]
pub(crate) enum Purpose {
    /// With the name of the broker, if it was asked for by name.
    Caller(Option<Text>),
    Route(Query),
    Try(TryId),
    Probe(Master),
    /// With the connection that was open when it was made.
    Heartbeat(Address, Option<ConnId>),
    /// Its outcome changes nothing.
    Ignored,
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

fn is_fault(failure: &Failure) -> bool {
    failure.kind != FailureKind::Cancelled
}

/// Whether a broker says that it does not serve what the route says it does.
fn is_misdirected(reply: &Frame) -> bool {
    use ResponseCode as Code;
    matches!(
        reply.response_code(),
        Some(Code::SERVICE_NOT_AVAILABLE | Code::TOPIC_NOT_EXIST | Code::NOT_LEADER_FOR_QUEUE)
    )
}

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

    /// Heartbeats come first: a broker is to know the client's groups before it gets their messages.
    const PARTS: &[PollPart<Self>] =
        &[Self::poll_heartbeats, Self::poll_sender, Self::poll_routes, Self::poll_address_server];
    const STOPPED: Event = Event::Stopped;

    fn hub(&mut self) -> &mut Hub<Purpose, Action, Event> {
        &mut self.hub
    }

    fn on_lookup(&mut self, event: lookup::Event, purpose: Option<Purpose>) {
        self.on_lookup_event(event, purpose);
    }

    fn run_timers(&mut self, now: Time) {
        self.sender.handle_timeout(now);
        while let Some(finding) = self.check_probes(now) {
            match finding {
                Finding::Probe(to, attempt) => self.probe(to, &attempt),
                Finding::Silent { request, id, to } => self.on_silence(request, id, to),
            }
        }
        self.routes.handle_timeout(now);
        self.heartbeats.handle_timeout(now);
        if let Some(address_server) = &mut self.address_server {
            address_server.handle_timeout(now);
        }
    }

    fn continue_leaving(&mut self) -> Leaving {
        // The cancelled attempts have reached the sender by now, so it knows which sends may have been stored.
        if self.sender.open_sends() > 0 {
            self.sender.cancel_all();
            return Leaving::Worked;
        }
        if self.hub.purposes.is_empty() { Leaving::Done } else { Leaving::Waiting }
    }
}

impl Client {
    /// A part is idle. Its timers no longer run once the client is leaving.
    fn idle(&self, wake: Option<Time>) -> Progress {
        Progress::Idle(wake.filter(|_| self.hub.is_running()))
    }

    fn poll_heartbeats(&mut self) -> Progress {
        match self.heartbeats.poll() {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(action) => self.for_heartbeats(action),
            Step::Idle { wake } => return self.idle(wake),
        }
        Progress::Worked
    }

    fn poll_sender(&mut self) -> Progress {
        match self.sender.poll() {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(action) => self.for_sender(action),
            Step::Note(send::Ended { id, outcome }) => {
                self.give_up_silent_tries(id);
                self.hub.outbox.note(Event::Sent { id, outcome });
            }
            Step::Idle { wake } => return self.idle(earliest([wake, self.probes.next_check()])),
        }
        Progress::Worked
    }

    fn poll_routes(&mut self) -> Progress {
        match self.routes.poll() {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(query) => self.look_up(query),
            Step::Note(event) => self.on_route(event),
            Step::Idle { wake } => return self.idle(wake),
        }
        Progress::Worked
    }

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
            Step::Idle { wake } => return self.idle(wake),
        }
        Progress::Worked
    }

    fn check_probes(&mut self, now: Time) -> Option<Finding> {
        self.probes.check(now, |request, to| {
            let (read_at, drained_at) = self.hub.pool().progress(request)?;
            // What a proxy sends may come from any of its brokers.
            if self.routes.brokers().is_shared(to) { drained_at } else { drained_at.max(Some(read_at)) }
        })
    }

    fn on_silence(&mut self, request: RequestId, id: TryId, to: Address) {
        if self.hub.pool().is_unsent(request) {
            self.withdraw(request, id, Failure::new(to, FailureKind::TimedOut, false));
        } else {
            self.silent_tries.entry(id.send()).or_default().push(request);
            self.sender.handle_silence(self.now(), id);
        }
    }

    /// Ends a try that still waits for its connection. It can then be made elsewhere without a second copy.
    fn withdraw(&mut self, request: RequestId, id: TryId, failure: Failure) {
        self.hub.purposes.insert(request, Purpose::Ignored);
        self.probes.unwatch(self.now(), request, false);
        self.hub.lookup.cancel(self.now(), request);
        self.on_try(id, Err(failure));
    }

    fn for_sender(&mut self, action: send::Action) {
        let now = self.now();
        match action {
            send::Action::Try(attempt) if !self.hub.is_running() => {
                self.sender.handle_try(now, attempt.try_id, Err(Cause::Cancelled));
            }
            send::Action::Try(attempt) => {
                let id = attempt.try_id;
                if let Err(refused) = self.start_try(attempt) {
                    self.sender.handle_try(now, id, Err(refused.into()));
                }
            }
            send::Action::FindRoute(_) if !self.hub.is_running() => {}
            send::Action::FindRoute(topic) => self.find_route(&topic),
        }
    }

    fn find_route(&mut self, topic: &str) {
        let now = self.now();
        if let Some(doubts) = self.sender.doubts(topic) {
            // A name server that has restarted may know only the slaves, and one that is cut off only the old master.
            // So when its answer has helped no send, the others get their turns.
            if let Some(turn) = doubts.checked_sub(1) {
                self.hub.lookup.take_turn(turn);
            }
        } else if let Some(route) = self.routes.route(topic)
            && !route.publish().queues().is_empty()
        {
            return self.sender.handle_route(now, topic, Ok(route.clone()));
        }
        let asked = match self.create_with {
            Some(queues) => self.routes.refresh_for_sending(now, topic, queues),
            None => self.routes.refresh(now, topic),
        };
        if let Err(refused) = asked {
            self.sender.handle_route(now, topic, Err(refused.into()));
        }
    }

    fn start_try(&mut self, attempt: Attempt) -> Result<(), Refused> {
        let now = self.now();
        // A later answer for another topic may have come from a name server that lacks this master.
        let to = self.resolve(Target::Master(&attempt.broker)).or_else(|refused| {
            let group = self
                .routes
                .route(&attempt.header().topic)
                .and_then(|route| route.data().broker(&attempt.broker));
            group.and_then(|group| group.address(BrokerId::MASTER).ok()?).ok_or(refused)
        })?;
        let id = match attempt.is_batch() {
            true => self.submit_try::<SendBatch>(&to, &attempt)?,
            false => self.submit_try::<SendMessage>(&to, &attempt)?,
        };
        self.hub.purposes.insert(id, Purpose::Try(attempt.try_id));
        if !attempt.oneway {
            self.probes.watch(now, id, to, attempt);
        }
        Ok(())
    }

    fn submit_try<R>(&mut self, to: &Address, attempt: &Attempt) -> Result<RequestId, Refused>
    where
        R: for<'a> Request<Header<'a> = SendHeader<'a>>,
    {
        let now = self.now();
        let header = attempt.header();
        let call = Call::<R>::with_raw_body(&header, attempt.body());
        let pool = self.hub.pool_mut();
        if attempt.oneway {
            pool.oneway(now, to, call, attempt.deadline - now)
        } else {
            pool.request(now, to, call, attempt.send_deadline - now).map(|ticket| ticket.id())
        }
    }

    /// Asks where the try's queue ends. A broker answers that from memory and on other threads than a send, and a
    /// proxy passes it on. Any answer will do.
    fn probe(&mut self, to: Address, attempt: &Attempt) {
        let now = self.now();
        let send = attempt.header();
        let mut header = GetMaxOffsetHeader::new(send.topic, send.queue_id);
        header.rpc.broker_name = send.broker_name;
        let master = (attempt.broker.clone(), to);
        match self.hub.pool_mut().request(now, &master.1, Call::<GetMaxOffset>::new(&header), self.timeout) {
            Ok(ticket) => _ = self.hub.purposes.insert(ticket.id(), Purpose::Probe(master)),
            // A cap that keeps the probe back would keep back a second try too, and says nothing of the broker.
            Err(_) => self.probes.heard_from(now, &master),
        }
    }

    fn give_up_silent_tries(&mut self, send: SendId) {
        for request in self.silent_tries.remove(&send).unwrap_or_default() {
            self.hub.lookup.cancel(self.now(), request);
        }
    }

    fn look_up(&mut self, query: Query) {
        if !self.hub.is_running() {
            return;
        }
        let now = self.now();
        match self.hub.lookup.request(now, Call::<GetRoute>::new(&GetRouteHeader::new(query.topic()))) {
            Ok(ticket) => {
                // A send that waits for the answer needs time to go on after it.
                if let Some(deadline) = self.sender.first_deadline(query.topic()) {
                    self.hub.lookup.settle_by(ticket.id(), now + (deadline - now) / 2);
                }
                self.hub.purposes.insert(ticket.id(), Purpose::Route(query));
            }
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
                self.heartbeats.add_broker(now, address.clone(), *is_master);
                // A connection that is open already has had no heartbeat.
                if self.hub.pool().connection_to(address).is_some() {
                    self.heartbeats.handle_connected(now, address);
                }
            }
            routes::Event::BrokerLeft { address } => {
                self.heartbeats.remove_broker(address);
                for (request, id) in self.probes.tries_to(address) {
                    if self.hub.pool().is_unsent(request) {
                        let kind = FailureKind::Closed(transport::CloseReason::Replaced);
                        self.withdraw(request, id, Failure::new(address.clone(), kind, false));
                    }
                }
                self.hub.pool_mut().drain(now, address);
            }
        }
        self.hub.outbox.note(Event::Route(event));
    }

    fn for_heartbeats(&mut self, action: heartbeats::Action) {
        let (now, pool) = (self.now(), self.hub.pool_mut());
        match action {
            heartbeats::Action::Beat(to) => {
                let conn = pool.connection_to(&to);
                match pool.request(
                    now,
                    &to,
                    Call::<Heartbeat>::with_body(&Rpc::default(), self.heartbeats.data()),
                    self.timeout,
                ) {
                    Ok(ticket) => _ = self.hub.purposes.insert(ticket.id(), Purpose::Heartbeat(to, conn)),
                    Err(refused) => self.on_heartbeat(to, None, Err(refused.into())),
                }
            }
            // A broker forgets a client with its connection, so without one there is nothing to tell it.
            heartbeats::Action::Unregister(to, header) => {
                let call = Call::<UnregisterClient>::new(&header);
                if let Some(conn) = pool.connection_to(&to)
                    && let Ok(ticket) = pool.request(now, conn, call, self.timeout)
                {
                    self.hub.purposes.insert(ticket.id(), Purpose::Ignored);
                }
            }
        }
    }

    fn on_heartbeat(&mut self, broker: Address, conn: Option<ConnId>, outcome: Result<Frame, RequestError>) {
        self.heartbeats.handle_ended(self.now(), &broker);
        // A connection that was made meanwhile found a heartbeat open, and so has had none.
        if conn.zip(self.hub.pool().connection_to(&broker)).is_some_and(|(old, new)| old != new) {
            self.heartbeats.handle_connected(self.now(), &broker);
        }
        let outcome = outcome.and_then(|frame| Ok(Reply::<Heartbeat>::read(&frame).map(drop)?));
        if let (Err(error), Phase::Running) = (outcome, self.hub.phase) {
            self.hub.outbox.note(Event::HeartbeatFailed { broker, error });
        }
    }

    fn on_lookup_event(&mut self, event: lookup::Event, purpose: Option<Purpose>) {
        use transport::Event as Transport;
        match event {
            lookup::Event::Ended { id, outcome } => match purpose {
                Some(Purpose::Route(_)) if !self.hub.is_running() => {}
                Some(Purpose::Route(query)) => {
                    self.routes.handle_answer(
                        self.now(),
                        query,
                        outcome.as_ref().map_err(|error| error.clone().into()),
                    );
                }
                _ => self.hub.outbox.note(Event::Ended { id, outcome: outcome.map_err(Into::into) }),
            },
            lookup::Event::Transport(Transport::Ended { id, outcome }) => match purpose {
                Some(Purpose::Try(try_id)) => {
                    self.probes.unwatch(self.now(), id, outcome.is_ok());
                    self.on_try(try_id, outcome.map(Some));
                }
                Some(Purpose::Probe(master)) => {
                    if outcome.is_ok() {
                        self.probes.heard_from(self.now(), &master);
                    }
                }
                Some(Purpose::Caller(Some(broker))) => {
                    if outcome.as_ref().map_or_else(is_fault, is_misdirected) {
                        self.doubt(&broker);
                    }
                    self.hub.outbox.note(Event::Ended { id, outcome: outcome.map_err(Into::into) });
                }
                Some(Purpose::Heartbeat(broker, conn)) => {
                    self.on_heartbeat(broker, conn, outcome.map_err(Into::into))
                }
                Some(Purpose::Ignored) => {}
                _ => self.hub.outbox.note(Event::Ended { id, outcome: outcome.map_err(Into::into) }),
            },
            lookup::Event::Transport(Transport::Written { id, outcome }) => match purpose {
                Some(Purpose::Try(try_id)) => self.on_try(try_id, outcome.map(|()| None)),
                Some(Purpose::Caller(Some(broker))) => {
                    if outcome.as_ref().is_err_and(is_fault) {
                        self.doubt(&broker);
                    }
                    self.hub.outbox.note(Event::Written { id, outcome });
                }
                _ => self.hub.outbox.note(Event::Written { id, outcome }),
            },
            lookup::Event::Transport(Transport::Request { conn, frame }) => self.on_request(conn, frame),
            lookup::Event::Transport(event) => {
                if let Transport::Connected { peer, .. } = &event {
                    self.heartbeats.handle_connected(self.now(), peer);
                }
                self.hub.outbox.note(Event::Transport(event));
            }
        }
    }

    fn on_try(&mut self, id: TryId, outcome: Result<Option<Frame>, Failure>) {
        self.sender.handle_try(self.now(), id, outcome.map_err(Cause::NoReply));
    }

    fn doubt(&mut self, broker_name: &str) {
        if self.hub.is_running() {
            self.routes.doubt(self.now(), broker_name);
        }
    }

    fn on_request(&mut self, conn: ConnId, frame: Frame) {
        let now = self.now();
        match check_inbound(&frame) {
            Some(Ok(())) => self.hub.outbox.note(Event::Request(Inbound { conn, frame })),
            Some(Err(error)) => {
                self.hub.pool_mut().refuse(now, conn, &frame, ResponseCode::SYSTEM_ERROR, error)
            }
            None => self.hub.pool_mut().refuse_code(now, conn, &frame),
        }
    }
}
