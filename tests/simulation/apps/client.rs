//! A client that sends and asks, and keeps book of every outcome.

use std::collections::BTreeMap;
use std::time::Duration;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::client::send::{self, Outgoing, Receipt, SendError, SendId, Status};
use rocketmq_wire::client::{Action, Client, Config, Event, Target};
use rocketmq_wire::discovery::{AddressServerConfig, Fetch};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::lookup;
use rocketmq_wire::machine::{Machine, Step, Time};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::offsets::{GetMaxOffset, GetMaxOffsetHeader};
use rocketmq_wire::protocol::registration::{GetBrokerGroup, GetBrokerGroupHeader};
use rocketmq_wire::protocol::{Call, MessageQueue, Reply};
use rocketmq_wire::transport::RequestId;

use super::{
    App, Context, Disks, Facts, GROUPS, Polled, Role, Routes, Settings, TOPICS, Weather, check_routes,
};

use crate::world::STARTED;

const TIMEOUT: Duration = Duration::from_secs(3);

pub struct User {
    machine: Client,
    is_given_list: bool,
    /// The latest list that it was told, kept apart from the machine.
    listed: AddressList,
    max_sends: usize,
    max_requests: usize,
    weather: Weather,
    sends: BTreeMap<SendId, Open>,
    /// The deadline of each open request, whether it is for a name server, and the number that its reply must have.
    requests: BTreeMap<RequestId, (Time, bool, i32)>,
    /// Set when no fault can have an effect any more.
    must_succeed: bool,
    has_stopped: bool,
}

struct Open {
    deadline: Time,
    body: Vec<u8>,
    is_oneway: bool,
    /// Whether the cluster was up when it was made, and its topic is one that stays.
    has_a_home: bool,
}

impl User {
    pub fn new(settings: &Settings, list: Option<&AddressList>, now: Time, seed: u64) -> Self {
        let send = send::Config::default()
            .max_sends(settings.max_sends)
            .avoid_slow_brokers(settings.avoid_slow_brokers);
        let lookup = lookup::Config::default().max_lookups(settings.max_requests);
        let config = Config::default().lookup(lookup).transport(settings.transport()).send(send);
        let fetched =
            AddressServerConfig::default().url("http://addresses/").interval(Duration::from_secs(20));
        let config = match list {
            Some(list) => config.name_servers(list.clone()),
            None => config.address_server(Some(fetched)),
        };
        let mut machine = Client::new(config, now, seed).unwrap();
        TOPICS.iter().for_each(|topic| machine.watch(now, topic).unwrap());
        Self {
            machine,
            is_given_list: list.is_some(),
            listed: list.cloned().unwrap_or_default(),
            max_sends: settings.max_sends,
            max_requests: settings.max_requests,
            weather: settings.weather,
            sends: BTreeMap::new(),
            requests: BTreeMap::new(),
            must_succeed: false,
            has_stopped: false,
        }
    }

    fn note_list(&mut self, list: &AddressList) {
        if !list.is_empty() {
            self.listed = list.clone();
        }
    }

    fn send(&mut self, context: &mut Context, topic: &str) {
        let body =
            format!("{:x}{}", context.random.u64(..), ".".repeat(context.random.usize(..600))).into_bytes();
        let message = Message::new(&body);
        let outgoing = Outgoing::message(topic, &message);
        let queue = MessageQueue::new(topic, Role::Master(0).broker_name(), 0);
        let ways = [outgoing.oneway(), outgoing, outgoing, outgoing.by_key(7), outgoing.to_queue(&queue)];
        let way = context.random.usize(..ways.len());
        if let Ok(id) = self.machine.send(context.now, context.wall(), ways[way]) {
            let has_a_home = context.true_millis >= STARTED && TOPICS[..2].contains(&topic);
            let send = Open {
                deadline: context.seen + TIMEOUT,
                body: body.clone(),
                is_oneway: way == 0,
                has_a_home,
            };
            assert!(self.sends.insert(id, send).is_none(), "{id:?} is used again");
            assert!(self.sends.len() <= self.max_sends, "more sends are open than the cap");
        }
    }

    fn ask(&mut self, context: &mut Context, name_server: bool) {
        let now = context.now;
        let number = context.random.i32(..);
        let master = Role::Master(context.random.usize(..GROUPS)).broker_name();
        let id = if name_server {
            let header = GetBrokerGroupHeader::new("C", number.to_string());
            self.machine
                .request(now, Target::NameServer, Call::<GetBrokerGroup>::new(&header))
                .map(|ticket| ticket.id())
        } else {
            let header = GetMaxOffsetHeader::new("orders", number);
            self.machine
                .request(now, Target::Reader(&master), Call::<GetMaxOffset>::new(&header))
                .map(|ticket| ticket.id())
        };
        if let Ok(id) = id {
            assert!(
                self.requests.insert(id, (context.seen + TIMEOUT, name_server, number)).is_none(),
                "{id:?} is used again"
            );
            let open = self.requests.values().filter(|request| request.1 == name_server).count();
            assert!(open <= self.max_requests, "more requests are open than the cap");
            if context.is_stormy && context.random.u32(..10) == 0 {
                self.machine.cancel(now, id);
            }
        }
    }

    fn fetch(&mut self, context: &mut Context, fetch: Fetch) {
        match (context.address_server, context.random.u32(..3)) {
            (Some(list), _) => {
                self.note_list(list);
                self.machine.handle_fetched(
                    context.now,
                    fetch.id,
                    Ok((200, format!("{list}\r\n").as_bytes())),
                );
            }
            (None, 0) => {
                self.machine.handle_fetched(context.now, fetch.id, Ok((502, b"<html>Bad Gateway</html>")))
            }
            (None, 1) => self.machine.handle_fetched(context.now, fetch.id, Err("refused")),
            (None, _) => {}
        }
    }
}

fn check_reply(frame: &Frame, from_name_server: bool, number: i32) {
    let answered = if from_name_server {
        Reply::<GetBrokerGroup>::read(frame)
            .unwrap()
            .body()
            .unwrap()
            .group
            .unwrap()
            .broker_name
            .parse()
            .unwrap()
    } else {
        Reply::<GetMaxOffset>::read(frame).unwrap().header.offset
    };
    assert_eq!(answered, i64::from(number), "a reply has reached the wrong caller");
}

fn check_weather(weather: Weather, send: &Open, outcome: &Result<Receipt, SendError>) {
    match (weather, outcome) {
        (Weather::Slow, Ok(receipt)) => {
            assert!(!receipt.may_be_duplicated, "a slow broker has a send doubled")
        }
        // A name server that has just restarted may know only the slaves, and a oneway send does not wait.
        (Weather::Slow, Err(error)) if send.is_oneway && error.cause == send::Cause::NoQueue => {}
        (Weather::Slow, Err(error)) => panic!("a send fails though every broker answers in time: {error}"),
        (Weather::Failovers, Err(error)) => {
            assert!(
                send.is_oneway || error.may_be_stored,
                "a send does not live through a failover: {error}"
            );
        }
        _ => {}
    }
}

fn check_send(outcome: Result<Receipt, SendError>, body: &[u8], disks: &mut Disks) {
    match outcome {
        Ok(receipt) => {
            disks.allowed_copies.insert(body.into(), if receipt.may_be_duplicated { 3 } else { 1 });
            if receipt.status == Status::Unconfirmed {
                return;
            }
            let stored = receipt.stored().expect("the reply has a header");
            let disk = &disks.groups
                [(0..GROUPS).find(|&n| receipt.queue.broker_name == Role::Master(n).broker_name()).unwrap()];
            let offset = stored.queue_offset as usize;
            assert!(
                disk.master_log.has_held(offset, body),
                "an acknowledged send is not in its master's log"
            );
            assert!(
                disk.slave_log.has_held(offset, body) || receipt.status != Status::Stored,
                "a replicated send is not in the slave's log"
            );
        }
        Err(error) => _ = disks.allowed_copies.insert(body.into(), if error.may_be_stored { 3 } else { 0 }),
    }
}

impl App for User {
    fn machine(&mut self) -> &mut dyn Facts {
        &mut self.machine
    }

    fn poll(&mut self, context: &mut Context) -> Polled {
        match context.sort(self.machine.poll()) {
            Err(idle @ Polled::Idle(wake)) => {
                let mut deadlines = self
                    .sends
                    .values()
                    .map(|send| send.deadline)
                    .chain(self.requests.values().map(|request| request.0));
                assert!(
                    deadlines
                        .all(|deadline| deadline > context.seen && wake.is_some_and(|wake| wake <= deadline)),
                    "a send or request outlives its deadline"
                );
                return idle;
            }
            Err(polled) => return polled,
            Ok(Step::Do(Action::Fetch(fetch))) => self.fetch(context, fetch),
            Ok(Step::Note(Event::Sent { id, outcome, .. })) => {
                assert!(
                    outcome.is_ok() || !self.must_succeed,
                    "a send fails in a healthy cluster: {outcome:?}"
                );
                let send = self.sends.remove(&id).expect("a send ends twice");
                if send.has_a_home {
                    check_weather(self.weather, &send, &outcome);
                }
                check_send(outcome, &send.body, context.disks);
            }
            Ok(Step::Note(Event::Ended { id, outcome, .. })) => {
                let (_, from_name_server, number) = self.requests.remove(&id).expect("a request ends twice");
                assert!(
                    outcome.is_ok() || !self.must_succeed,
                    "a request fails in a healthy cluster: {outcome:?}"
                );
                outcome.iter().for_each(|frame| check_reply(frame, from_name_server, number));
            }
            Ok(step) => self.has_stopped |= matches!(step, Step::Note(Event::Stopped)),
        }
        Polled::Handled
    }

    fn work(&mut self, context: &mut Context) {
        let topic = TOPICS[context.random.usize(..TOPICS.len())];
        match context.random.u32(..12) {
            0 => (0..8).for_each(|_| self.send(context, topic)),
            // That cancels the sends that wait, which mild weather does not allow.
            1 if self.weather == Weather::Storm || self.sends.is_empty() => {
                self.machine.forget(context.now, topic);
                self.machine.watch(context.now, topic).unwrap();
            }
            kind @ 2..4 => self.ask(context, kind == 2),
            kind @ 4..6 => (0..8).for_each(|_| self.ask(context, kind == 4)),
            _ => self.send(context, topic),
        }
    }

    fn prove_health(&mut self, context: &mut Context) {
        self.must_succeed = true;
        self.send(context, TOPICS[0]);
        [true, false].into_iter().for_each(|name_server| self.ask(context, name_server));
        assert_eq!(
            (self.sends.len(), self.requests.len()),
            (1, 2),
            "something is refused in a healthy cluster"
        );
    }

    fn check(&self, routes: &Routes, _: &Disks) -> Result<(), String> {
        if !(self.sends.is_empty() && self.requests.is_empty()) {
            return Err("has open sends or requests".into());
        }
        check_routes(routes, |topic| self.machine.route(topic).map(|route| route.data().clone()))
    }

    fn shut_down(&mut self, now: Time) {
        self.machine.shutdown(now);
    }

    fn has_stopped(&self) -> bool {
        self.has_stopped
    }

    fn set_name_servers(&mut self, now: Time, list: AddressList) {
        if self.is_given_list {
            self.note_list(&list);
            self.machine.set_name_servers(now, list);
        }
    }

    fn lists(&self, name_server: &Address) -> bool {
        self.listed.contains(name_server)
    }
}
