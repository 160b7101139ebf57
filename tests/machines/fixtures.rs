//! Rigs with a [`Pool`] or a [`Lookup`] in them, and short ways to ask and to see what came of it.

use std::fmt::Debug;
use std::time::Duration;

use rocketmq_wire::address::AddressList;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Flags, Format, Frame};
use rocketmq_wire::lookup::{self, Lookup};
use rocketmq_wire::machine::{ConnId, Time};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::protocol::{Call, Request};
use rocketmq_wire::transport::{self, CloseReason, Event, Failure, FailureKind, Pool, Refused, RequestId};

use crate::rig::{Host, Rig, address};

pub const OK: ResponseCode = ResponseCode::SUCCESS;

/// A request that must not run twice.
pub enum Change {}

impl Request for Change {
    const CODE: RequestCode = RequestCode(9000);
    type Header<'a> = ();
    type Body = ();
    type ReplyHeader<'a> = ();
    type ReplyBody = ();
}

pub fn change() -> Call<'static, Change> {
    Call::new(&())
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A request as a peer would send it.
pub fn request(opaque: i32, flags: Flags) -> Frame {
    let mut envelope = Envelope::request(Change::CODE, Format::default());
    (envelope.opaque, envelope.flags) = (opaque, flags);
    envelope.to_frame(&(), b"").unwrap()
}

pub fn list(hosts: &[&str]) -> AddressList {
    hosts.iter().map(|host| address(host)).collect()
}

/// A request's code if it was answered, or else why not and whether it was sent.
pub type Outcome = Result<ResponseCode, (FailureKind, bool)>;

pub fn timed_out(sent: bool) -> Outcome {
    Err((FailureKind::TimedOut, sent))
}

pub fn cancelled(sent: bool) -> Outcome {
    Err((FailureKind::Cancelled, sent))
}

pub fn closed(reason: CloseReason, sent: bool) -> Outcome {
    Err((FailureKind::Closed(reason), sent))
}

/// The request that an event ends, and how. A oneway request that was written counts as `OK`.
pub fn ending(event: &Event) -> Option<(RequestId, Outcome)> {
    let (id, outcome) = match event {
        Event::Ended { id, outcome, .. } => (id, outcome.as_ref().map(|reply| ResponseCode(reply.code()))),
        Event::Written { id, outcome, .. } => (id, outcome.as_ref().map(|()| OK)),
        _ => return None,
    };
    Some((*id, outcome.map_err(|failure| (failure.kind.clone(), failure.sent))))
}

#[track_caller]
pub fn only<T: Debug>(outcomes: impl Iterator<Item = T>) -> T {
    let [outcome] = Vec::from_iter(outcomes).try_into().expect("not exactly one outcome");
    outcome
}

pub fn pool() -> Rig<Pool> {
    pool_with(transport::Config::default())
}

pub fn pool_with(config: transport::Config) -> Rig<Pool> {
    Rig::new(Pool::new(config, Time::ZERO).unwrap())
}

impl Rig<Pool> {
    pub fn try_ask(&mut self, host: &str, timeout: u64) -> Result<RequestId, Refused> {
        Ok(self.input(|pool, now| pool.request(now, &address(host), change(), ms(timeout)))?.id())
    }

    pub fn ask(&mut self, host: &str, timeout: u64) -> RequestId {
        self.try_ask(host, timeout).unwrap()
    }

    /// Sends a oneway request.
    pub fn tell(&mut self, host: &str, timeout: u64) -> RequestId {
        self.input(|pool, now| pool.oneway(now, &address(host), change(), ms(timeout))).unwrap()
    }

    pub fn accept(&mut self, host: &str) -> ConnId {
        let conn = self.machine.accept(self.now(), address(host)).unwrap();
        self.adopt(conn, host);
        conn
    }

    /// When and how a request ended. It must have, exactly once.
    #[track_caller]
    pub fn end_of(&self, id: RequestId) -> (u64, Outcome) {
        only(self.events.iter().filter_map(|(at, event)| Some((*at, ending(event).filter(|e| e.0 == id)?.1))))
    }

    /// When and why connections were reported closed.
    pub fn closes(&self) -> Vec<(u64, CloseReason)> {
        Vec::from_iter(self.events.iter().filter_map(|(at, event)| match event {
            Event::Closed { reason, .. } => Some((*at, reason.clone())),
            _ => None,
        }))
    }

    /// The requests that peers have made.
    pub fn inbound(&self) -> Vec<(ConnId, Frame)> {
        Vec::from_iter(self.events.iter().filter_map(|(_, event)| match event {
            Event::Request { conn, frame, .. } => Some((*conn, frame.clone())),
            _ => None,
        }))
    }
}

/// Servers "a", "b" and so on that behave like `hosts`, with a seed that has them tried in this order.
pub fn lookup_with(config: lookup::Config, hosts: &[Host]) -> Rig<Lookup> {
    lookup_over(config, Default::default(), hosts)
}

pub fn lookup_over(
    config: lookup::Config,
    transport: rocketmq_wire::transport::Config,
    hosts: &[Host],
) -> Rig<Lookup> {
    let names = &["a", "b", "c", "d", "e", "f", "g"][..hosts.len()];
    let in_order = |lookup: &Lookup| *lookup.servers().list() == list(names);
    let mut lookups = (0..)
        .map(|seed| Lookup::new(config.clone(), transport.clone(), list(names), Time::ZERO, seed).unwrap());
    let mut rig = Rig::new(lookups.find(in_order).unwrap());
    names.iter().zip(hosts).for_each(|(name, host)| rig.script(name, host.clone()));
    rig
}

/// Like [`lookup_with`], and without the scan, so that only requests find out who is up.
pub fn lookup(hosts: &[Host]) -> Rig<Lookup> {
    lookup_with(lookup::Config::default().scan_interval(None), hosts)
}

impl Rig<Lookup> {
    /// Asks for a route, which is read-only.
    pub fn look(&mut self) -> RequestId {
        let header = GetRouteHeader::new("orders");
        self.input(|lookup, now| lookup.request(now, Call::<GetRoute>::new(&header))).unwrap().id()
    }

    pub fn change(&mut self) -> RequestId {
        self.input(|lookup, now| lookup.request(now, change())).unwrap().id()
    }

    pub fn set_servers(&mut self, hosts: &[&str]) {
        self.input(|lookup, now| lookup.set_servers(now, list(hosts)));
    }

    pub fn chosen(&self) -> Option<&str> {
        self.machine.servers().chosen().map(|server| server.host())
    }

    pub fn available(&self) -> Vec<&str> {
        self.machine.servers().available().map(|server| server.host()).collect()
    }

    /// When and how a request ended. It must have, exactly once.
    #[track_caller]
    pub fn end_of(&self, wanted: RequestId) -> (u64, Result<ResponseCode, Vec<Failure>>) {
        only(self.events.iter().filter_map(|(at, event)| match event {
            lookup::Event::Ended { id, outcome, .. } if *id == wanted => {
                Some((*at, outcome.clone().map(|reply| ResponseCode(reply.code())).map_err(|no| no.failures)))
            }
            _ => None,
        }))
    }

    /// When a request ended with no answer, and what each try says.
    #[track_caller]
    pub fn failure_of(&self, id: RequestId) -> (u64, String) {
        let (at, outcome) = self.end_of(id);
        let tries = outcome.unwrap_err().into_iter().map(|one| format!("{}: {}", one.peer.host(), one.kind));
        (at, Vec::from_iter(tries).join("; "))
    }
}
