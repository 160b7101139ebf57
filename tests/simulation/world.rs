//! The nodes, their clocks, and the driver that runs them.

use std::collections::BTreeMap;

use fastrand::Rng;
use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::machine::{ConnId, Io, Time};

use crate::apps::{self, App, Context, Disks, FEW_CONNECTIONS, Polled, Role, Settings, Weather};
use crate::net::Link;
use crate::trace::Trace;

/// For so long faults come, and clients work.
pub const STORM: u64 = 40_000;
/// By then every node has started, and has found the others.
pub const STARTED: u64 = 8000;
/// So long after the storm, at most, all must be right again.
pub const HEALING: u64 = 150_000;

pub struct World {
    /// The true time, in milliseconds.
    pub now: u64,
    pub random: Rng,
    pub trace: Trace,
    pub settings: Settings,
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    pub disks: Disks,
    /// The name servers that operators have put in use, and whether the address server tells of them.
    pub listed: AddressList,
    pub address_server_is_up: bool,
    /// Until when two nodes cannot reach each other.
    pub partitions: BTreeMap<(usize, usize), u64>,
    agenda: BTreeMap<(u64, u64), Due>,
    scheduled: u64,
}

pub struct Node {
    pub role: Role,
    pub name: String,
    /// None while it is down.
    pub app: Option<Box<dyn App>>,
    pub frozen_until: u64,
    /// How far its clock is ahead of the true one. It starts far enough ahead to step back.
    pub skew: u64,
    /// The latest time that its machine has been told.
    pub seen: u64,
    wake: Option<u64>,
    /// Its connections, and the link and side of those that have one.
    pub sockets: BTreeMap<ConnId, Option<(usize, usize)>>,
    pub starts: u64,
}

#[derive(Debug)]
pub enum Due {
    Wake(usize),
    Poll(usize),
    /// The node's own program does something.
    Work(usize),
    Start(usize),
    /// A connect of a node in its nth life reaches the address that it is for.
    Connect {
        node: usize,
        life: u64,
        conn: ConnId,
        to: Address,
    },
    /// Bytes may move from one side of a link to the other.
    Flow {
        link: usize,
        from: usize,
    },
    Fault,
}

impl World {
    pub fn new(seed: u64, trace: Trace) -> Self {
        let mut random = Rng::with_seed(seed);
        let node = |role: Role| {
            let name = role.name();
            let skew = 100_000;
            Node {
                role,
                name,
                app: None,
                frozen_until: 0,
                skew,
                seen: 0,
                wake: None,
                sockets: BTreeMap::new(),
                starts: 0,
            }
        };
        let settings = Settings::draw(&mut random);
        let nodes = Role::all().map(node).collect();
        let listed = apps::all_name_servers();
        let disks = Disks::new();
        let (now, links, partitions, agenda, scheduled) = Default::default();
        Self {
            now,
            random,
            trace,
            settings,
            nodes,
            links,
            disks,
            listed,
            address_server_is_up: true,
            partitions,
            agenda,
            scheduled,
        }
    }

    pub fn run(mut self) -> u64 {
        for node in 0..self.nodes.len() {
            let after = self.random.u64(..2000);
            self.schedule(after, Due::Start(node));
            self.schedule(after, Due::Work(node));
        }
        self.schedule(if self.settings.weather == Weather::Storm { 2000 } else { STARTED }, Due::Fault);
        self.run_to(STORM);
        self.calm_down();
        // Half-open connections may fill a small table until they are idle.
        let mut healing =
            HEALING + if self.settings.max_connections == FEW_CONNECTIONS { 120_000 } else { 0 };
        // A client keeps a route for 90 s after it has noticed that the topic is gone.
        if self.disks.is_topic_removed {
            healing += 120_000;
        }
        while let Err(wrong) = self.check_truth() {
            assert!(self.now < STORM + healing, "{healing} ms after the last fault, {wrong}");
            self.remove_topic_again();
            self.run_to(self.now + 2000);
        }
        // What is right must stay so when the connections that the storm left half open are given up.
        if self.settings.lingers {
            self.run_to(self.now + 130_000);
            (0..self.nodes.len())
                .for_each(|node| self.prompt(node, |app, context| app.prove_health(context)));
            self.run_to(self.now + 4000);
            self.check_truth().unwrap_or_else(|wrong| panic!("all was right, and later {wrong}"));
        }
        self.shut_down();
        self.disks.check_copies();
        self.trace.digest()
    }

    pub fn is_stormy(&self) -> bool {
        self.now < STORM
    }

    pub fn schedule(&mut self, after: u64, due: Due) {
        self.scheduled += 1;
        self.agenda.insert((self.now + after, self.scheduled), due);
    }

    /// Gives a node an input. Its driver polls at once, or sometimes late.
    pub fn input<T>(
        &mut self,
        node: usize,
        input: impl FnOnce(&mut dyn App, &mut Context) -> T,
    ) -> Option<T> {
        let Node { seen, skew, .. } = &mut self.nodes[node];
        *seen = (*seen).max(self.now + *skew);
        let result = self.with_app(node, input)?;
        let is_late = self.is_stormy() && self.random.u32(..100) < self.settings.late_polls;
        let after = if is_late { self.random.u64(..400) } else { 0 };
        self.schedule(after, Due::Poll(node));
        Some(result)
    }

    /// Like [`input`](Self::input), for what a program may keep from its machine.
    pub fn prompt(&mut self, node: usize, prompt: impl FnOnce(&mut dyn App, &mut Context)) {
        self.input(node, |app, context| {
            prompt(app, context);
            app.machine().timeout(context.now);
        });
    }

    fn run_to(&mut self, end: u64) {
        while let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 < end) {
            let due;
            ((self.now, _), due) = next.remove_entry();
            match due {
                Due::Wake(node) | Due::Poll(node) | Due::Work(node) | Due::Connect { node, .. }
                    if self.is_frozen(node) =>
                {
                    self.schedule(self.nodes[node].frozen_until - self.now, due);
                }
                Due::Wake(node) if self.nodes[node].wake.is_some_and(|wake| wake <= self.now) => {
                    self.wake(node)
                }
                Due::Wake(_) => {}
                Due::Poll(node) => self.poll(node),
                Due::Work(node) if self.is_stormy() => {
                    self.prompt(node, |app, context| app.work(context));
                    let pause = self.random.u64(..self.nodes[node].role.pause());
                    self.schedule(pause, due);
                }
                Due::Work(_) => {}
                Due::Start(node) => self.start(node),
                Due::Connect { node, life, conn, to } => self.connect(node, life, conn, to),
                Due::Flow { link, from } => self.flow(link, from),
                Due::Fault => self.strike(),
            }
        }
        self.now = end;
    }

    pub fn is_frozen(&self, node: usize) -> bool {
        self.now < self.nodes[node].frozen_until
    }

    pub fn wake(&mut self, node: usize) {
        self.nodes[node].wake = None;
        self.input(node, |app, context| app.machine().timeout(context.now));
    }

    pub fn start(&mut self, node: usize) {
        let Node { role, app: app @ None, skew, seen, starts, .. } = &mut self.nodes[node] else { return };
        (*seen, *starts) = (self.now + *skew, *starts + 1);
        *app = Some(role.start(
            &self.settings,
            &self.disks,
            &self.listed,
            Time::from_millis(*seen),
            self.random.u64(..),
        ));
        self.note(node, format_args!("starts"));
        self.schedule(0, Due::Poll(node));
    }

    pub fn note(&mut self, node: usize, what: std::fmt::Arguments) {
        self.trace.note(self.now, &self.nodes[node].name, what);
    }

    fn with_app<T>(&mut self, node: usize, run: impl FnOnce(&mut dyn App, &mut Context) -> T) -> Option<T> {
        let is_stormy = self.is_stormy();
        let Node { app, name, skew, seen, .. } = &mut self.nodes[node];
        let mut context = Context {
            now: Time::from_millis((self.now + *skew).min(*seen)),
            seen: Time::from_millis(*seen),
            true_millis: self.now,
            name,
            is_stormy,
            random: &mut self.random,
            trace: &mut self.trace,
            disks: &mut self.disks,
            address_server: self.address_server_is_up.then_some(&self.listed),
        };
        Some(run(&mut **app.as_mut()?, &mut context))
    }

    fn poll(&mut self, node: usize) {
        for _ in 0..100_000 {
            match self.with_app(node, |app, context| app.poll(context)) {
                Some(Polled::Io(io)) => self.perform(node, io),
                Some(Polled::Handled) => {}
                Some(Polled::Idle(wake)) => {
                    self.check_connections(node);
                    return self.sleep(node, wake);
                }
                None => return,
            }
        }
        panic!("{} does not come to rest", self.nodes[node].name);
    }

    fn sleep(&mut self, node: usize, wake: Option<Time>) {
        let Node { name, seen, skew, wake: slot, .. } = &mut self.nodes[node];
        assert!(
            wake.is_none_or(|wake| wake > Time::from_millis(*seen)),
            "{name} asks to be woken at {wake:?}, which is past"
        );
        let wake = wake.map(|wake| wake.as_nanos().div_ceil(1_000_000).saturating_sub(*skew).max(self.now));
        if let (true, Some(wake)) = (std::mem::replace(slot, wake) != wake, wake) {
            self.schedule(wake - self.now, Due::Wake(node));
        }
    }

    fn perform(&mut self, node: usize, io: Io) {
        match io {
            Io::Connect { conn, to } => {
                self.note(node, format_args!("connects {conn:?} to {to}"));
                self.check_listed(node, self.host_of(&to));
                assert!(self.nodes[node].sockets.insert(conn, None).is_none(), "{conn:?} is used again");
                let after = self.delay();
                let life = self.nodes[node].starts;
                self.schedule(after, Due::Connect { node, life, conn, to });
            }
            Io::Send { conn, bytes } => self.send(node, conn, &bytes),
            Io::Close { conn } => self.close(node, conn),
        }
    }

    /// The node that has this address, or has had it.
    pub fn host_of(&self, address: &Address) -> usize {
        let name = address.host().trim_end_matches("-moved");
        self.nodes.iter().position(|node| node.name == name).expect("an address that nobody has")
    }

    /// Nothing goes to a name server that has left the node's list.
    pub fn check_listed(&self, node: usize, host: usize) {
        let Node { name, app, .. } = &self.nodes[node];
        let host = &self.nodes[host];
        let is_listed = app.as_ref().is_some_and(|app| app.lists(&host.role.address()));
        assert!(
            is_listed || !matches!(host.role, Role::NameServer(_)),
            "{name} uses {}, which has left its list",
            host.name
        );
    }

    fn shut_down(&mut self) {
        for node in (0..self.nodes.len()).rev() {
            self.input(node, |app, context| app.shut_down(context.now));
        }
        self.run_to(self.now + 3001);
        for Node { name, app, sockets, .. } in &self.nodes {
            assert!(app.as_ref().is_some_and(|app| app.has_stopped()), "{name} does not stop");
            assert!(sockets.is_empty(), "{name} has stopped and left {sockets:?} open");
        }
    }
}
