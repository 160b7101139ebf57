//! What another crate can build from the public API alone.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc;
use std::time::Duration;

use rocketmq_wire::address::Address;
use rocketmq_wire::broker::{self, Broker, HaListener, Identity, Topics};
use rocketmq_wire::bytes::Bytes;
use rocketmq_wire::client::{self, Client, OwnedTarget, RequestError, Target};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::{
    Accepting, ConfigError, ConnId, Either, First, Io, Machine, Networked, Pair, Refused, Second, Step, Time,
    Timers, UnixMillis, earliest, forward_networked,
};
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::kv::{GetKv, GetKvHeader, PutKv, PutKvHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Reply, Request};
use rocketmq_wire::transport::{RequestId, Ticket};

use crate::fixtures::list;
use crate::rig::address;

/// Makes each request after a delay.
struct Later {
    client: Client,
    delay: Duration,
    last_id: u64,
    waiting: BTreeMap<RequestId, (OwnedTarget, Frame)>,
    timers: Timers<RequestId>,
    /// Our id for each of the client's.
    open: BTreeMap<RequestId, RequestId>,
}

#[derive(Debug)]
enum Event {
    Ended(RequestId, Result<Frame, RequestError>),
    Client(client::Event),
}

impl Later {
    fn new(delay: Duration) -> Result<Self, ConfigError> {
        ConfigError::unless(!delay.is_zero(), "delay", "must not be zero")?;
        Ok(Self {
            client: Client::new(client::Config::default().name_servers(list(&["ns"])), Time::ZERO, 7)?,
            delay,
            last_id: 0,
            waiting: BTreeMap::new(),
            timers: Timers::default(),
            open: BTreeMap::new(),
        })
    }

    fn request(&mut self, now: Time, to: OwnedTarget, frame: Frame) -> Result<RequestId, Refused> {
        self.client.handle_timeout(now);
        Refused::at_cap(self.waiting.len(), 1, "max_waiting")?;
        self.last_id += 1;
        let id = RequestId::from_u64(self.last_id);
        self.waiting.insert(id, (to, frame));
        self.timers.insert(self.client.now() + self.delay, id);
        Ok(id)
    }
}

impl Machine for Later {
    type Action = client::Action;
    type Event = Event;

    fn poll(&mut self) -> Step<client::Action, Event> {
        loop {
            let wake = match self.client.poll() {
                Step::Note(client::Event::Ended { id, outcome, .. }) => {
                    return Step::Note(Event::Ended(self.open.remove(&id).unwrap(), outcome));
                }
                Step::Idle { wake } => wake,
                step => return step.map(|action| action, Event::Client),
            };
            let now = self.client.now();
            let Some(id) = self.timers.pop_due(now) else {
                return Step::Idle { wake: earliest([wake, self.timers.next()]) };
            };
            let (to, frame) = self.waiting.remove(&id).unwrap();
            let inner = self.client.request_frame(now, to.borrowed(), &frame, None).unwrap();
            self.open.insert(inner, id);
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.client.handle_timeout(now);
    }
}

forward_networked!(Later, client);

type Accept<M> = Box<dyn Fn(&mut M, Time) -> Result<ConnId, Refused>>;

/// One driver whose every connection has both ends in its machine.
struct Loopback<M: Networked> {
    machine: M,
    now: Time,
    listeners: BTreeMap<Address, Accept<M>>,
    other_ends: BTreeMap<ConnId, ConnId>,
    actions: VecDeque<M::Action>,
    events: Vec<(Time, M::Event)>,
}

impl<M: Networked> Loopback<M> {
    fn new(machine: M) -> Self {
        Self {
            machine,
            now: Time::ZERO,
            listeners: BTreeMap::new(),
            other_ends: BTreeMap::new(),
            actions: VecDeque::new(),
            events: Vec::new(),
        }
    }

    fn listen<L: Copy + 'static>(&mut self, at: Address, listener: L)
    where
        M: Accepting<L>,
    {
        let accept = move |machine: &mut M, now| machine.handle_accepted(now, listener, address("peer"));
        self.listeners.insert(at, Box::new(accept));
    }

    fn run_to(&mut self, end: u64) {
        let end = Time::from_millis(end);
        loop {
            match self.machine.poll() {
                Step::Io(Io::Connect { conn, to }) => self.connect(conn, &to),
                Step::Io(Io::Send { conn, bytes }) => self.send(conn, &bytes),
                Step::Io(Io::Close { conn }) => {
                    self.machine.handle_closed(self.now, self.other_ends[&conn], "closed")
                }
                Step::Do(action) => self.actions.push_back(action),
                Step::Note(event) => self.events.push((self.now, event)),
                Step::Idle { .. } if self.now == end => return,
                Step::Idle { wake } => {
                    assert!(wake.is_none_or(|wake| wake > self.now));
                    self.now = wake.map_or(end, |wake| wake.min(end));
                    self.machine.handle_timeout(self.now);
                }
            }
        }
    }

    fn connect(&mut self, conn: ConnId, to: &Address) {
        let accepted = self.listeners[to](&mut self.machine, self.now).unwrap();
        assert!(self.other_ends.insert(conn, accepted).is_none(), "{conn} is used twice");
        assert!(self.other_ends.insert(accepted, conn).is_none(), "{accepted} is used twice");
        self.machine.handle_connected(self.now, conn);
    }

    fn send(&mut self, conn: ConnId, bytes: &Bytes) {
        self.machine.handle_written(self.now, conn, bytes.len());
        assert_eq!(self.machine.handle_bytes(self.now, self.other_ends[&conn], bytes), bytes.len());
    }
}

fn name_server() -> NameServer {
    NameServer::new(Default::default(), Default::default(), Time::ZERO).unwrap()
}

/// Generic, and with nothing borrowed, as a handle on another thread would be.
fn call<R: Request>(channel: &mpsc::Sender<(OwnedTarget, Frame)>, header: R::Header<'static>, body: R::Body) {
    channel.send((Target::NameServer.into_owned(), R::to_frame(&header, &body).unwrap())).unwrap();
}

#[test]
fn a_machine_on_a_client_runs_beside_a_name_server() {
    let (channel, calls) = mpsc::channel();
    std::thread::spawn(move || {
        call::<PutKv>(&channel, PutKvHeader::new("colours", "sky", "blue"), ());
        call::<GetKv>(&channel, GetKvHeader::new("colours", "sky"), ());
    });
    let mut driver = Loopback::new(Pair::new(Later::new(Duration::from_millis(100)).unwrap(), name_server()));
    driver.listen(address("ns"), Second(()));

    let (to, put) = calls.recv().unwrap();
    driver.machine.first_mut().request(driver.now, to, put).unwrap();
    let (to, get) = calls.recv().unwrap();
    let full = driver.machine.first_mut().request(driver.now, to.clone(), get.clone());
    assert_eq!(full.unwrap_err().to_string(), "the limit max_waiting (1) has been reached");
    driver.run_to(150);

    assert!(matches!(driver.actions.pop_front(), Some(Either::Second(namesrv::Action::Save(_)))));
    driver.machine.second_mut().handle_saved(driver.now, Ok(()));
    let ticket = Ticket::<GetKv>::new(driver.machine.first_mut().request(driver.now, to, get).unwrap());
    driver.run_to(1000);

    let mut ends = Vec::new();
    let mut connects = 0;
    for (at, event) in &driver.events {
        match event {
            Either::First(Event::Ended(id, outcome)) => ends.push((*at, *id, outcome.as_ref().unwrap())),
            Either::First(Event::Client(client::Event::Transport(_))) => connects += 1,
            other => panic!("{other:?}"),
        }
    }
    let [(put_at, _, put), (get_at, id, got)] = ends[..] else { panic!("{ends:?}") };
    assert_eq!(
        (put_at, get_at, id, connects),
        (Time::from_millis(150), Time::from_millis(250), ticket.id(), 1)
    );
    Reply::<PutKv>::read(put).unwrap();
    assert_eq!(ticket.reply(got).unwrap().header.value.unwrap(), "blue");
    assert_eq!(Later::new(Duration::ZERO).err().unwrap().to_string(), "the setting delay must not be zero");
}

#[test]
fn pairs_nest_and_each_listener_reaches_its_machine() {
    let broker = |host, id| {
        let identity = Identity::new("cluster", "broker-a", id, address(host));
        let topics = Topics::new(UnixMillis(1), [TopicConfig::new("orders")]);
        Broker::new(broker::Config::default().name_servers(list(&["ns"])), identity, topics, 0..0, Time::ZERO)
            .unwrap()
    };
    let brokers = Pair::new(broker("master", BrokerId::MASTER), broker("slave", BrokerId(1)));
    let ha_address = brokers.first().identity().ha_address.clone();
    let mut driver = Loopback::new(Pair::new(name_server(), brokers));
    driver.listen(address("ns"), First(()));
    driver.listen(address("master"), Second(First(())));
    driver.listen(ha_address, Second(First(HaListener)));
    driver.run_to(40_000);

    let brokers = driver.machine.second();
    assert!(brokers.second().is_copying());
    assert_eq!(brokers.first().slaves().count(), 1);
}

#[test]
fn an_input_for_one_machine_leaves_no_timer_of_the_other_overdue() {
    let mut both = Pair::new(Later::new(Duration::from_millis(100)).unwrap(), name_server());
    while !matches!(both.poll(), Step::Idle { .. }) {}
    let late = Time::from_millis(60_000);
    both.handle_accepted(late, Second(()), address("peer")).unwrap();
    let wake = loop {
        if let Step::Idle { wake } = both.poll() {
            break wake;
        }
    };
    assert!(wake > Some(late), "{wake:?}");
}
