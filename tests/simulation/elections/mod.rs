//! A group of controlled brokers, with the controller in memory and a name server, on a network of its own.

mod checks;
mod host;
mod net;

use std::collections::BTreeMap;

use fastrand::Rng;
use host::{CONTROLLER, FIRST_BROKER, Host, Job, NAME_SERVER, Process, address};
use net::Link;
use rocketmq_wire::broker::{Identity, Topics};
use rocketmq_wire::controlled::{Config, ControlledBroker, Event, Role};
use rocketmq_wire::machine::{Step, Time, UnixMillis};
use rocketmq_wire::namesrv::NameServer;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::testing::MemoryController;
use support::disk::{Disk, record};

use crate::seeds;
use crate::trace::Trace;

const GROUP: &str = "broker-a";
/// Times are in milliseconds.
const STORM: u64 = 60_000;
/// The longest fault, a stream's silence and the name servers' round.
const HEALING: u64 = 90_000;

enum Due {
    Flow { link: usize, side: usize },
    Disk { host: usize, starts: u64 },
    Start(usize),
    Write,
    Fault,
}

struct World {
    now: u64,
    random: Rng,
    trace: Trace,
    agenda: BTreeMap<(u64, u64), Due>,
    scheduled: u64,
    hosts: Vec<Host>,
    links: Vec<Link>,
    /// Until when two hosts are parted.
    partitions: BTreeMap<(usize, usize), u64>,
    config: Config,
    learner: Option<usize>,
    /// Of a hundred delays, so many are long.
    long_delays: u8,
    /// The longest pause between writes. Long ones make empty epochs.
    write_gap: u64,
    /// The controller while it is down.
    crashed_controller: Option<Box<MemoryController>>,
    /// All that any broker has confirmed, and the end of the latest write that was acknowledged.
    confirmed: Vec<u8>,
    acknowledged: usize,
}

fn simulate(seed: u64, trace: Trace) -> u64 {
    let mut world = World::new(Rng::with_seed(seed), trace);
    world.run_to(STORM + HEALING);
    for host in FIRST_BROKER..world.hosts.len() {
        let now = world.time();
        if let Process::Broker(broker) = world.hosts[host].process()
            && broker.role() == Role::Master
        {
            broker.put_topic(now, TopicConfig::new("last"));
        }
    }
    world.write();
    world.run_to(STORM + HEALING + 1000);
    world.check_healed();
    world.trace.digest()
}

impl World {
    fn new(mut random: Rng, trace: Trace) -> Self {
        let count = FIRST_BROKER + random.usize(2..=4);
        let config = Config::default()
            .controllers([address(CONTROLLER)].into_iter().collect())
            .name_servers([address(NAME_SERVER)].into_iter().collect())
            .min_in_sync(if random.u8(..4) == 0 { 2 } else { 1 })
            .chunk_len(random.u16(10..200))
            .file_len(512)
            .max_unstored(random.usize(1..1000));
        let mut world = Self {
            now: 0,
            agenda: BTreeMap::new(),
            scheduled: 0,
            hosts: Vec::from_iter((0..count).map(|_| Host::default())),
            links: Vec::new(),
            partitions: BTreeMap::new(),
            config,
            learner: (count > FIRST_BROKER + 2 && random.bool()).then_some(FIRST_BROKER),
            long_delays: random.u8(..10),
            write_gap: [50, 500, 30_000][random.usize(..3)],
            crashed_controller: None,
            confirmed: Vec::new(),
            acknowledged: 0,
            random,
            trace,
        };
        for host in 0..count {
            let delay = world.random.u64(..20);
            world.schedule(delay, Due::Start(host));
        }
        world.schedule(0, Due::Write);
        world.schedule(0, Due::Fault);
        world
    }

    fn time(&self) -> Time {
        Time::from_millis(self.now)
    }

    fn is_stormy(&self) -> bool {
        self.now < STORM
    }

    fn is_parted(&self, a: usize, b: usize) -> bool {
        self.partitions.get(&(a.min(b), a.max(b))).is_some_and(|until| self.now < *until)
    }

    fn delay(&mut self) -> u64 {
        let is_long = self.is_stormy() && self.random.u8(..100) < self.long_delays;
        self.random.u64(1..if is_long { 1500 } else { 5 })
    }

    fn schedule(&mut self, after: u64, due: Due) {
        self.scheduled += 1;
        self.agenda.insert((self.now + after, self.scheduled), due);
    }

    fn note(&mut self, host: usize, what: std::fmt::Arguments) {
        self.trace.note(self.now, ["ctrl", "names", "2", "3", "4", "5"][host], what);
    }

    fn controller(&self) -> &MemoryController {
        match (&self.hosts[CONTROLLER].process, &self.crashed_controller) {
            (Some(Process::Controller(controller)), _) | (_, Some(controller)) => controller,
            _ => unreachable!("it has not started"),
        }
    }

    fn run_to(&mut self, end: u64) {
        loop {
            let wakes = self.hosts.iter().enumerate();
            let timer = wakes.filter_map(|(host, it)| Some((it.wake?.max(it.frozen_until), host))).min();
            let next = self.agenda.first_key_value().map_or(u64::MAX, |((at, _), _)| *at);
            match timer {
                Some((at, host)) if at < next && at <= end => {
                    self.now = self.now.max(at);
                    self.run_host(host);
                }
                _ if next <= end => {
                    self.now = next;
                    let (_, due) = self.agenda.pop_first().unwrap();
                    self.handle(due);
                }
                _ => return self.now = end,
            }
        }
    }

    fn handle(&mut self, due: Due) {
        match due {
            Due::Flow { link, side } => self.flow(link, side),
            Due::Disk { host, starts } if starts == self.hosts[host].starts => self.do_job(host),
            Due::Start(host) => self.start(host),
            Due::Write if self.is_stormy() => {
                self.write();
                let gap = self.random.u64(..self.write_gap);
                self.schedule(gap, Due::Write);
            }
            Due::Fault if self.is_stormy() => {
                self.do_harm();
                let gap = self.random.u64(..4000);
                self.schedule(gap, Due::Fault);
            }
            Due::Disk { .. } | Due::Write | Due::Fault => {}
        }
    }

    fn start(&mut self, host: usize) {
        let now = self.time();
        let wall = UnixMillis(1_800_000_000_000 + self.now as i64);
        self.note(host, format_args!("starts"));
        self.hosts[host].process = Some(match host {
            CONTROLLER => {
                let new = || Box::new(MemoryController::new(Default::default(), address(host), now).unwrap());
                let mut controller = self.crashed_controller.take().unwrap_or_else(new);
                controller.restart(now);
                Process::Controller(controller)
            }
            NAME_SERVER => Process::NameServer(
                NameServer::new(Default::default(), Default::default(), now).unwrap().into(),
            ),
            _ => {
                let config = self.config.clone().learner(self.learner == Some(host));
                let identity = Identity::new("C", GROUP, BrokerId::MASTER, address(host));
                let saved = self.hosts[host].disk.load(Topics::new(wall, ["a", "b"].map(TopicConfig::new)));
                Process::Broker(ControlledBroker::new(config, identity, saved, now, wall).unwrap().into())
            }
        });
        self.run_host(host);
    }

    /// After a power cut the peers are told nothing.
    fn crash(&mut self, host: usize) {
        let Some(process) = self.hosts[host].process.take() else { return };
        let is_told = self.random.u8(..3) > 0;
        self.note(host, format_args!("crashes; told: {is_told}"));
        if let Process::Controller(controller) = process {
            self.crashed_controller = Some(controller);
        }
        for conn in Vec::from_iter(self.hosts[host].sockets.keys().copied()) {
            self.close(host, conn, is_told);
        }
        let Host { disk, starts, .. } = std::mem::take(&mut self.hosts[host]);
        self.hosts[host] = Host { disk, starts: starts + 1, ..Host::default() };
        let downtime = [20, 2000, 20_000][self.random.usize(..3)];
        let downtime = self.random.u64(..downtime);
        self.schedule(downtime, Due::Start(host));
    }

    fn do_harm(&mut self) {
        let is_master = |it: &Host| it.broker().is_some_and(|broker| broker.role() == Role::Master);
        let master = self.hosts.iter().position(is_master).filter(|_| self.random.bool());
        let host = master.unwrap_or_else(|| self.random.usize(..self.hosts.len()));
        let other = self.random.usize(..self.hosts.len());
        let until = self.now + self.random.u64(..25_000);
        let harm = self.random.u8(..9);
        self.note(host, format_args!("harm {harm}, with {other}, until {until}"));
        match harm {
            0 => self.crash(host),
            1 | 2 => self.hosts[host].crashes_in = Some(self.random.u32(..6)),
            3 if self.hosts[host].process.is_some() => self.hosts[host].frozen_until = until,
            4 | 5 => _ = self.partitions.insert((host.min(other), host.max(other)), until),
            6 => self
                .partitions
                .extend((0..self.hosts.len()).map(|other| ((host.min(other), host.max(other)), until))),
            7 => {
                if let Some(&(link, _)) =
                    self.random.choice(Vec::from_iter(self.hosts[host].sockets.values()))
                {
                    self.reset(link);
                }
            }
            // A disk is replaced.
            8 if host >= FIRST_BROKER && self.now > 100 && self.hosts[host].process.is_some() => {
                let set = self.controller().sync_state_set(GROUP);
                // The first master is whoever asks, and so may be one that is in no set yet.
                if !set.is_empty() && self.id_on_disk(host).is_some_and(|id| !set.contains(&id)) {
                    self.crash(host);
                    self.hosts[host].disk = Disk::default();
                    // While the controller takes it for alive, a proposal on its way could still make it a member.
                    self.crash(CONTROLLER);
                }
            }
            _ => {}
        }
    }

    /// Everyone who takes itself for the master gets a write of its own.
    fn write(&mut self) {
        for host in FIRST_BROKER..self.hosts.len() {
            let it = &self.hosts[host];
            if it.frozen_until <= self.now && it.broker().is_some_and(|broker| broker.role() == Role::Master)
            {
                let content = format!("{host} at {}{}", self.now, ".".repeat(self.random.usize(..30)));
                self.add_job(host, Job::Write(record(content.as_bytes())));
            }
        }
    }

    fn add_job(&mut self, host: usize, job: Job) {
        self.hosts[host].jobs.push_back(job);
        if self.hosts[host].jobs.len() == 1 {
            self.schedule_disk(host, 0);
        }
    }

    fn schedule_disk(&mut self, host: usize, after: u64) {
        let delay = after + self.delay() / 4;
        self.schedule(delay, Due::Disk { host, starts: self.hosts[host].starts });
    }

    fn do_job(&mut self, host: usize) {
        if self.hosts[host].frozen_until > self.now {
            return self.schedule_disk(host, self.hosts[host].frozen_until - self.now);
        }
        let now = self.time();
        let Host { process: Some(Process::Broker(broker)), disk, jobs, waits, crashes_in, .. } =
            &mut self.hosts[host]
        else {
            unreachable!("a crash drops the jobs");
        };
        match jobs.pop_front().unwrap() {
            Job::Action(action) => disk.perform(broker, now, action),
            Job::Write(record) => {
                disk.log.extend(record);
                broker.set_log(now, disk.range());
                waits.extend(broker.wait_for(now, disk.range().end).map(|id| (id, disk.log.len())));
            }
        }
        let is_doomed = *crashes_in == Some(0);
        *crashes_in = crashes_in.and_then(|count| count.checked_sub(1));
        if is_doomed && self.is_stormy() {
            return self.crash(host);
        }
        if !self.hosts[host].jobs.is_empty() {
            self.schedule_disk(host, 0);
        }
        self.run_host(host);
    }

    fn run_host(&mut self, host: usize) {
        let now = self.time();
        if let Some(process) = &mut self.hosts[host].process {
            process.timeout(now);
        }
        while let Some(process) = &mut self.hosts[host].process {
            match process.poll() {
                Step::Io(io) => self.perform(host, io),
                Step::Do(Some(action)) => {
                    self.note(host, format_args!("{action:?}"));
                    self.add_job(host, Job::Action(action));
                }
                Step::Note(Some(event)) => self.on_event(host, event),
                Step::Do(None) | Step::Note(None) => {}
                Step::Idle { wake } => {
                    assert!(wake.is_none_or(|wake| wake > self.time()), "host {host} would spin");
                    self.hosts[host].wake = wake.map(|wake| wake.as_nanos().div_ceil(1_000_000));
                    break;
                }
            }
        }
        self.check_confirmed(host);
        if self.now > 20 {
            self.check_set();
        }
    }

    fn on_event(&mut self, host: usize, event: Event) {
        if !matches!(event, Event::Transport(_) | Event::Sync(_) | Event::Registration(_)) {
            self.note(host, format_args!("{event:?}"));
        }
        match event {
            Event::Replicated { id, outcome, .. } => {
                let end = self.hosts[host].waits.remove(&id).expect("a wait ends twice");
                if outcome.is_ok() {
                    self.check_confirmed(host);
                    assert!(
                        self.confirmed.starts_with(&self.hosts[host].disk.log[..end]),
                        "an unconfirmed write is acknowledged"
                    );
                    self.acknowledged = self.acknowledged.max(end);
                }
            }
            Event::Diverged { .. } => panic!("host {host} shares no epoch with its master"),
            _ => {}
        }
    }
}

#[test]
fn no_acknowledged_write_is_lost_through_elections() {
    seeds::run_all(simulate, "elections");
}

#[test]
fn the_same_seed_gives_the_same_elections() {
    seeds::check_repeatable(simulate);
}
