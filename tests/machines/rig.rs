//! A scripted network and a virtual clock, for any [`Networked`] machine.
//!
//! Times are milliseconds. A host is a name such as "a", and listens on [`address`]`("a")`.
//! One whose name starts with "ha" speaks the HA stream, and any other frames.
//! The rig also checks the calling convention on every step.

use std::collections::BTreeMap;
use std::rc::Rc;

use bytes::{Buf, Bytes, BytesMut};
use rocketmq_wire::address::Address;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Decoder, Envelope, Frame};
use rocketmq_wire::machine::{ConnId, Io, Networked, Step, Time};

/// How a host behaves. One that has no script is `Silent`.
#[derive(Clone)]
pub enum Host {
    /// Refuses connects.
    Dead,
    /// Leaves connects pending.
    Unreachable,
    /// Accepts, and reads nothing.
    Clogged,
    /// Accepts and reads.
    Silent,
    /// Answers each request after so many milliseconds.
    Serves(u64, Rc<dyn Fn(&Frame) -> Frame>),
    /// Answers each request after a time of its own.
    Varies(Rc<Respond>),
}

type Respond = dyn Fn(&Frame) -> (u64, Frame);

impl Host {
    pub fn says(code: ResponseCode, after: u64) -> Self {
        Self::Serves(after, Rc::new(move |request| reply(request, code)))
    }

    pub fn healthy(after: u64) -> Self {
        Self::says(ResponseCode::SUCCESS, after)
    }
}

pub fn address(host: &str) -> Address {
    format!("{host}:9876").parse().unwrap()
}

/// A reply that has the fields of its request, so that the two can be paired.
pub fn reply(request: &Frame, code: ResponseCode) -> Frame {
    let mut envelope = Envelope::reply(request, code);
    envelope.extra.extend(request.fields());
    envelope.to_frame(&(), b"").unwrap()
}

/// A frame that the machine has sent.
#[derive(Clone, Debug)]
pub struct Sent {
    pub at: u64,
    pub conn: ConnId,
    pub frame: Frame,
}

#[derive(Debug)]
pub struct Link {
    pub host: String,
    pub begun: u64,
    pub ended: Option<u64>,
    /// What the machine has sent on an HA stream, and when.
    pub stream: Vec<(u64, Bytes)>,
    untaken: BytesMut,
}

pub struct Rig<M: Networked> {
    pub machine: M,
    /// Every connection that there has been.
    pub links: BTreeMap<ConnId, Link>,
    pub sent: Vec<Sent>,
    pub events: Vec<(u64, M::Event)>,
    pub actions: Vec<(u64, M::Action)>,
    now: u64,
    hosts: BTreeMap<String, Host>,
    replies: BTreeMap<u64, Vec<(ConnId, Frame)>>,
}

impl<M: Networked> Rig<M> {
    /// Takes over a machine that was made at [`Time::ZERO`].
    pub fn new(machine: M) -> Self {
        let (links, sent, events, actions, now, hosts, replies) = Default::default();
        Self { machine, links, sent, events, actions, now, hosts, replies }
    }

    /// Decides what a host does with later connects and frames.
    pub fn script(&mut self, name: &str, host: Host) {
        self.hosts.insert(name.into(), host);
    }

    pub fn now(&self) -> Time {
        Time::from_millis(self.now)
    }

    /// Gives the machine an input, and runs it until it is idle.
    pub fn input<T>(&mut self, input: impl FnOnce(&mut M, Time) -> T) -> T {
        let result = input(&mut self.machine, Time::from_millis(self.now));
        self.settle();
        result
    }

    /// Jumps from deadline to deadline until the time is `end`.
    pub fn run_to(&mut self, end: u64) {
        assert!(end >= self.now);
        while let wake = self.settle()
            && self.now < end
        {
            let arrival = self.replies.keys().next().copied();
            self.now = [wake, arrival].into_iter().flatten().fold(end, u64::min);
            self.deliver();
            if wake == Some(self.now) {
                self.machine.handle_timeout(self.now());
            }
        }
    }

    /// Lets time pass without the machine, as when its process is stopped.
    pub fn jump_to(&mut self, time: u64) {
        assert!(self.replies.keys().all(|&at| at > time));
        self.now = time;
        self.input(M::handle_timeout);
    }

    /// Runs the machine until it is idle, and says when it wants to be woken.
    pub fn settle(&mut self) -> Option<u64> {
        for _ in 0..1_000_000 {
            match self.machine.poll() {
                Step::Io(io) => self.perform(io),
                Step::Do(action) => self.actions.push((self.now, action)),
                Step::Note(event) => self.events.push((self.now, event)),
                Step::Idle { .. } if self.deliver() => {}
                Step::Idle { wake } => {
                    assert!(wake.is_none_or(|wake| wake > self.now()), "wake {wake:?} at {} ms", self.now);
                    return wake.map(|wake| wake.as_nanos().div_ceil(1_000_000));
                }
            }
        }
        panic!("the machine does not come to rest at {} ms", self.now)
    }

    /// Takes in a connection that the machine has accepted.
    pub fn adopt(&mut self, conn: ConnId, host: &str) {
        let (ended, stream, untaken) = Default::default();
        let link = Link { host: host.into(), begun: self.now, ended, stream, untaken };
        assert!(self.links.insert(conn, link).is_none(), "{conn:?} is used again");
    }

    /// The other end sends bytes.
    pub fn receive(&mut self, conn: ConnId, bytes: &[u8]) {
        self.link(conn).untaken.extend_from_slice(bytes);
        self.settle();
    }

    /// The other end answers the `n`th frame that was sent.
    pub fn answer(&mut self, n: usize, code: ResponseCode) {
        let Sent { conn, frame, .. } = &self.sent[n];
        self.receive(*conn, reply(frame, code).as_bytes());
    }

    /// The other end closes a connection.
    pub fn reset(&mut self, conn: ConnId) {
        self.end(conn, "reset");
        self.settle();
    }

    /// The latest connection with a host.
    pub fn conn(&self, host: &str) -> ConnId {
        *self.links.iter().rfind(|(_, link)| link.host == host).expect("no connection with this host").0
    }

    /// When each connection with a host began and ended.
    pub fn spans(&self, host: &str) -> Vec<(u64, Option<u64>)> {
        self.links.values().filter(|link| link.host == host).map(|link| (link.begun, link.ended)).collect()
    }

    /// When each frame was sent, and to which host.
    pub fn sends(&self) -> Vec<(u64, &str)> {
        self.sent.iter().map(|sent| (sent.at, &*self.links[&sent.conn].host)).collect()
    }

    /// When each request with this code was sent, and to which host.
    pub fn asked(&self, code: RequestCode) -> Vec<(u64, &str)> {
        let all = self.sends().into_iter().zip(&self.sent);
        all.filter(|(_, sent)| sent.frame.request_code() == Some(code)).map(|(send, _)| send).collect()
    }

    /// The requests with this code.
    pub fn frames(&self, code: RequestCode) -> Vec<&Frame> {
        self.sent.iter().map(|sent| &sent.frame).filter(|frame| frame.request_code() == Some(code)).collect()
    }

    /// The events that `pick` wants, with their times.
    pub fn noted<T>(&self, pick: impl Fn(&M::Event) -> Option<T>) -> impl Iterator<Item = (u64, T)> {
        self.events.iter().filter_map(move |(at, event)| Some((*at, pick(event)?)))
    }

    fn perform(&mut self, io: Io) {
        match io {
            Io::Connect { conn, to } => {
                self.adopt(conn, to.host());
                match self.host(conn) {
                    Host::Dead => self.end(conn, "refused"),
                    Host::Unreachable => {}
                    _ => self.machine.handle_connected(self.now(), conn),
                }
            }
            Io::Send { conn, bytes } => {
                assert_eq!(self.links[&conn].ended, None, "a send on {conn:?}, which has ended");
                let (host, mut stream) = (self.host(conn), BytesMut::from(&bytes[..]));
                if self.links[&conn].host.starts_with("ha") {
                    let sent = (self.now, stream.split().freeze());
                    self.link(conn).stream.push(sent);
                }
                while !stream.is_empty() {
                    let frame = Decoder::new().decode(&mut stream).unwrap().expect("a part of a frame");
                    let answer = match &host {
                        _ if frame.flags().is_response() || frame.flags().is_oneway() => None,
                        Host::Serves(after, serve) => Some((*after, serve(&frame))),
                        Host::Varies(respond) => Some(respond(&frame)),
                        _ => None,
                    };
                    if let Some((after, reply)) = answer {
                        self.replies.entry(self.now + after).or_default().push((conn, reply));
                    }
                    self.sent.push(Sent { at: self.now, conn, frame });
                }
                if !matches!(host, Host::Clogged) {
                    self.machine.handle_written(self.now(), conn, bytes.len());
                }
            }
            Io::Close { conn } => _ = self.links.get_mut(&conn).unwrap().ended.get_or_insert(self.now),
        }
    }

    /// Offers the machine all bytes that have arrived, and says whether it took any.
    fn deliver(&mut self) -> bool {
        for (conn, frame) in self.replies.remove(&self.now).unwrap_or_default() {
            self.link(conn).untaken.extend_from_slice(frame.as_bytes());
        }
        let (now, mut took) = (self.now(), false);
        for (&conn, link) in &mut self.links {
            if link.ended.is_none() && !link.untaken.is_empty() && self.machine.wants_read(conn) {
                let taken = self.machine.handle_bytes(now, conn, &link.untaken);
                assert_ne!(taken, 0, "{conn:?} wants to read, and takes nothing");
                link.untaken.advance(taken);
                took = true;
            }
        }
        took
    }

    fn end(&mut self, conn: ConnId, cause: &str) {
        self.links.get_mut(&conn).unwrap().ended.get_or_insert(self.now);
        self.machine.handle_closed(self.now(), conn, cause);
    }

    fn link(&mut self, conn: ConnId) -> &mut Link {
        self.links.get_mut(&conn).expect("an unknown connection")
    }

    fn host(&self, conn: ConnId) -> Host {
        self.hosts.get(&self.links[&conn].host).cloned().unwrap_or(Host::Silent)
    }
}
