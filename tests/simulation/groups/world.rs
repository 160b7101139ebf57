//! The course of one seed: weather, calm, quiet, and a shutdown of all.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use rocketmq_wire::client::{self, Client, Target};
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::machine::{Time, earliest};
use rocketmq_wire::protocol::assignment::{RequestMode, RequestModeSetting, SetRequestMode};
use rocketmq_wire::protocol::{Call, MessageQueue};
use rocketmq_wire::testing::Cluster;

use super::faults::Repair;
use super::ledger::{self, Ledger, Message};
use super::member::{Life, Member};
use super::plan::{Kind, Plan, TAGS, Weather, pick};
use super::scene::Scene;
use crate::trace::Trace;

const FAIR: Duration = Duration::from_secs(6);
const STORM: Duration = Duration::from_secs(40);
/// A member that has vanished is listed for 120 s, and a fifth attempt comes 120 s after the fourth.
const CALM: Duration = Duration::from_secs(400);
const QUIET: Duration = Duration::from_secs(60);

pub struct World<'a> {
    pub(super) scene: Scene<'a>,
    /// `None` while no process is in that place.
    pub(super) members: Vec<Option<Member<'a>>>,
    /// Those of the present or the next process in each place.
    pub(super) client_ids: Vec<String>,
    /// Of each topic on each broker.
    pub(super) queues: u16,
    pub(super) repairs: BTreeSet<(Time, Repair)>,
    /// When each broker last forgot its locks.
    pub(super) stopped_at: BTreeMap<&'static str, Time>,
    /// How many requests that can commit the brokers had got when their offsets were last checked.
    checked_commits: u64,
}

impl<'a> World<'a> {
    pub fn new(plan: &'a Plan, mut random: Rng, trace: Trace) -> Self {
        let mut cluster = Cluster::new(plan.cluster()).unwrap();
        for topic in plan.topics {
            cluster.create_topic(topic, plan.queues).unwrap();
        }
        set_request_modes(plan, &mut cluster);
        let client_ids = Vec::from_iter((0..plan.members).map(|index| client_id(index, &mut random)));
        Self {
            scene: Scene { plan, cluster, ledger: Ledger::new(plan), random, trace, is_stormy: false },
            members: Vec::from_iter((0..plan.members).map(|_| None)),
            client_ids,
            queues: plan.queues,
            repairs: BTreeSet::new(),
            stopped_at: BTreeMap::new(),
            checked_commits: 0,
        }
    }

    /// Gives a digest of all that happened.
    pub fn run(mut self) -> u64 {
        let plan = self.scene.plan;
        self.scene.note("plan", format_args!("{:?}", plan.consumer));
        for group in &plan.groups {
            self.scene.note("plan", format_args!("{group:?}"));
        }
        for index in 0..self.scene.random.usize(1..=plan.members) {
            self.start_process(index);
        }
        match plan.weather {
            Weather::Fair => self.fair_weather(),
            Weather::Storm => self.storm(),
        }
        self.calm();
        if self.scene.random.u8(..8) == 0 {
            self.quiet();
        }
        self.shut_down();
        self.scene.trace.digest()
    }

    fn fair_weather(&mut self) {
        self.run_for(Duration::from_secs(1));
        let end = self.scene.now() + FAIR;
        while self.scene.now() < end {
            self.change_members();
            // Messages come thickest while the queues change hands.
            for millis in [2, 4, 8, 16, 32, 64, 128, 256, 512, 1024] {
                self.feed();
                let pause = Duration::from_millis(self.scene.random.u64(millis / 2..=millis));
                self.run_for(pause);
            }
        }
    }

    fn storm(&mut self) {
        self.scene.is_stormy = true;
        let end = self.scene.now() + STORM;
        while self.scene.now() < end {
            if self.scene.random.bool() {
                for _ in 0..self.scene.random.u8(1..5) {
                    self.feed();
                }
            } else {
                self.strike();
            }
            // Some faults must come while the last is still being dealt with.
            let millis = pick(&mut self.scene.random, [10, 400, 6000]);
            let pause = Duration::from_millis(self.scene.random.u64(..millis));
            self.run_for(pause);
        }
        self.scene.is_stormy = false;
    }

    /// Ends every fault, and waits until all is consumed.
    fn calm(&mut self) {
        while let Some((_, repair)) = self.repairs.pop_first() {
            self.repair(repair);
        }
        let deadline = self.scene.now() + CALM;
        let mut is_restored = vec![false; self.members.len()];
        loop {
            // One that is still leaving can come back only afterwards.
            for (index, is_restored) in is_restored.iter_mut().enumerate().filter(|(_, it)| !**it) {
                self.repair(Repair::Restore(index));
                *is_restored =
                    self.members[index].as_ref().is_some_and(|it| it.is_in_all_groups(&self.scene));
            }
            self.run_for(Duration::from_secs(3));
            match self.scene.ledger.check_end(&self.scene.cluster) {
                Ok(()) if is_restored.iter().all(|&it| it) => return,
                result => assert!(self.scene.now() < deadline, "the calm does not help: {result:?}"),
            }
        }
    }

    /// With nothing to consume, a member asks only as often as its periods say.
    fn quiet(&mut self) {
        let plan = self.scene.plan;
        self.run_for(QUIET);
        let before = Vec::from_iter(self.members.iter().flatten().map(|member| member.node.requests));
        self.run_for(QUIET);
        let rounds = |period: Duration| QUIET.as_secs() / period.as_secs() + 1;
        let usual = rounds(Duration::from_secs(30));
        let brokers = plan.brokers.len() as u64;
        let subscriptions = (plan.groups.len() * (plan.topics.len() + 1)) as u64;
        // Besides its own timer, each accepted heartbeat starts a rebalance.
        let per_subscription = usual + rounds(plan.consumer.rebalance_interval) + usual * brokers;
        let per_queue = rounds(plan.consumer.hold_time) + rounds(plan.consumer.lock_interval);
        for (member, before) in self.members.iter().flatten().zip(before) {
            let queues = member.node.consumer.queues().count() as u64;
            let budget = usual * brokers + subscriptions * per_subscription + queues * per_queue;
            let requests = member.node.requests - before;
            assert!(requests <= budget, "an idle member makes {requests} requests, not {budget}");
        }
    }

    /// Nothing that these members had may be left at the brokers.
    fn shut_down(&mut self) {
        for member in self.members.iter_mut().flatten() {
            member.shut_down(&self.scene);
        }
        while self.members.iter().any(Option::is_some) {
            self.run_for(Duration::from_secs(1));
        }
        if self.scene.plan.weather == Weather::Storm {
            // A lock whose release was lost stays for its lease.
            return;
        }
        let Scene { plan, cluster, .. } = &self.scene;
        for group in &plan.groups {
            for queue in ledger::queues(plan, group) {
                let broker = cluster.broker(&queue.broker_name).unwrap();
                assert_eq!(broker.lock_holder(group.name, &queue.topic, queue.queue_id), None, "{queue}");
            }
        }
    }

    fn feed(&mut self) {
        let Scene { plan, cluster, ledger, random, is_stormy, .. } = &mut self.scene;
        let topic = *pick(random, plan.topics);
        let broker = *pick(random, plan.brokers);
        let queue = MessageQueue::new(topic, broker, i32::from(random.u16(..self.queues)));
        let tag = pick(random, TAGS);
        let is_garbled = *is_stormy && random.u8(..30) == 0;
        let message = Message { queue: queue.clone(), tag, is_garbled, stored_at: cluster.now() };
        let (number, offset) = ledger.store(cluster, message);
        self.scene.note("feed", format_args!("message {number} ({tag}) is at {offset} of {queue}"));
    }

    pub(super) fn start_process(&mut self, index: usize) {
        self.members[index] = Some(Member::start(&mut self.scene, index, &self.client_ids[index]));
    }

    pub(super) fn end_process(&mut self, index: usize) {
        let Some(member) = self.members[index].take() else { return };
        // The id of one that is cut off stays listed, and no two members may have the same.
        if member.is_cut_off || self.scene.random.bool() {
            self.client_ids[index] = client_id(index, &mut self.scene.random);
        }
        self.scene.cluster.kill(member.node);
    }

    fn run_for(&mut self, period: Duration) {
        let end = self.scene.now() + period;
        // The first round only polls, since the last commands may have caused events.
        let mut wake = self.scene.now();
        loop {
            self.run_machines(wake);
            self.run_applications();
            while self.repairs.first().is_some_and(|(at, _)| *at <= self.scene.now())
                && let Some((_, repair)) = self.repairs.pop_first()
            {
                self.repair(repair);
            }
            if self.scene.now() >= end {
                return;
            }
            let members = self.members.iter().flatten().filter(|member| !member.is_frozen);
            let next = members.map(|member| member.wake(&self.scene));
            let next = earliest(next.chain([self.repairs.first().map(|(at, _)| *at)]));
            wake = next.map_or(end, |next| next.min(end));
        }
    }

    /// Runs until `wake`, or until a consumer has news. The brokers' offsets are checked at every step.
    fn run_machines(&mut self, wake: Time) {
        let Scene { plan, cluster, ledger, .. } = &mut self.scene;
        let members = self.members.iter_mut().flatten().filter(|member| !member.is_frozen);
        let mut nodes = Vec::from_iter(members.map(|member| &mut member.node));
        cluster.run_until(&mut nodes, wake - cluster.now(), |cluster, nodes| {
            let mut commits = 0;
            for name in plan.brokers {
                let broker = cluster.broker(name).unwrap();
                commits += broker.requests(RequestCode::PULL_MESSAGE);
                commits += broker.requests(RequestCode::UPDATE_CONSUMER_OFFSET);
            }
            if commits > self.checked_commits {
                self.checked_commits = commits;
                ledger.check_commits(cluster);
            }
            nodes.iter().any(|node| node.has_news).then_some(())
        });
    }

    fn run_applications(&mut self) {
        // All news comes first, since one member's bears on what another may take.
        for member in self.members.iter_mut().flatten().filter(|member| !member.is_frozen) {
            member.read_news(&mut self.scene);
        }
        for index in 0..self.members.len() {
            match &self.members[index] {
                Some(member) if member.life == Life::Stopped => self.end_process(index),
                Some(member) if !member.is_frozen => self.run_application(index),
                _ => {}
            }
        }
    }

    fn run_application(&mut self, index: usize) {
        while let Some(job) = self.members[index].as_mut().unwrap().take(&mut self.scene) {
            self.check_exclusive(index, &job);
            self.members[index].as_mut().unwrap().jobs.push(job);
        }
        self.members[index].as_mut().unwrap().work(&mut self.scene);
    }
}

/// Members sort by it, so a new one can take any place in the order.
fn client_id(index: usize, random: &mut Rng) -> String {
    format!("{:08x}@member-{index}", random.u32(..))
}

/// Does what `mqadmin setConsumeMode` would.
fn set_request_modes(plan: &Plan, cluster: &mut Cluster) {
    for group in plan.groups.iter().filter(|group| group.kind == Kind::PoppedAsAssigned) {
        let mut admin = cluster.attach(Client::new(client::Config::default(), cluster.now(), 0).unwrap());
        for broker in plan.brokers {
            let address = &cluster.broker(broker).unwrap().identity().address;
            for &topic in plan.topics {
                let setting = RequestModeSetting::new(topic, group.name, RequestMode::Pop);
                let call = Call::<SetRequestMode>::with_body(&(), &setting);
                admin.request(cluster.now(), Target::Address(address), call).unwrap();
            }
        }
        cluster.run_for(&mut admin, Duration::from_millis(200));
        let successes =
            admin.events().filter(|event| matches!(event, client::Event::Ended { outcome: Ok(_), .. }));
        assert_eq!(successes.count(), plan.brokers.len() * plan.topics.len());
        cluster.kill(admin);
    }
}
