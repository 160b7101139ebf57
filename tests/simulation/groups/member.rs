//! One process: a consumer, and the application around it. It uses only what events tell it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rocketmq_wire::client::{self, Client};
use rocketmq_wire::consumer::{Action, Consumer, Event, Position, Task};
use rocketmq_wire::machine::{Time, UnixMillis, earliest};
use rocketmq_wire::protocol::MessageQueue;
use rocketmq_wire::testing::Node;

use super::job::{Job, Step};
use super::ledger::Reader;
use super::plan::{GroupPlan, Offsets, Weather, pick};
use super::scene::Scene;
use super::watched::Watched;

/// What leaving may take beyond the drain: a commit that is open, two more, and the unlock, at 3 s each.
const LEAVE_MARGIN: Duration = Duration::from_secs(12);
/// What a shutdown may take beyond that, to unregister.
const STOP_MARGIN: Duration = Duration::from_secs(3);

pub struct Member<'a> {
    /// Its place among the members. The next process in that place has the same disk.
    pub index: usize,
    pub node: Node<Watched>,
    pub life: Life,
    pub is_frozen: bool,
    pub is_cut_off: bool,
    pub jobs: Vec<Job<'a>>,
    /// The last time at which something happened that can cost it a lock.
    pub lock_trouble_at: Option<Time>,
    name: String,
    /// The groups that it is in.
    groups: BTreeMap<&'static str, Standing>,
    paused: BTreeSet<(&'static str, MessageQueue)>,
    saves: Vec<Save<'a>>,
    /// From a `Ready` until a take finds nothing. So a `Ready` that is missing stalls the member.
    may_take: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Running,
    Stopping { by: Time },
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    Joined,
    Leaving { by: Time },
}

struct Save<'a> {
    group: &'a GroupPlan,
    offsets: Offsets,
    done_at: Time,
}

impl<'a> Member<'a> {
    pub fn start(scene: &mut Scene<'a>, index: usize, id: &str) -> Self {
        let cluster = &mut scene.cluster;
        let config = client::Config::default().name_servers(cluster.name_servers()).client_id(id);
        let client = Client::new(config, cluster.now(), scene.random.u64(..)).unwrap();
        let consumer = Consumer::new(scene.plan.consumer.clone(), client, cluster.wall()).unwrap();
        let mut member = Self {
            index,
            node: cluster.attach(Watched::new(consumer, scene.plan.max_share())),
            life: Life::Running,
            is_frozen: false,
            is_cut_off: false,
            jobs: Vec::new(),
            lock_trouble_at: None,
            name: format!("member-{index}"),
            groups: BTreeMap::new(),
            paused: BTreeSet::new(),
            saves: Vec::new(),
            may_take: false,
        };
        member.restore(scene);
        member
    }

    /// Whether it can be given a command.
    pub fn is_running(&self) -> bool {
        self.life == Life::Running && !self.is_frozen
    }

    pub fn is_in(&self, group: &GroupPlan) -> bool {
        self.groups.get(group.name) == Some(&Standing::Joined)
    }

    pub fn is_in_all_groups(&self, scene: &Scene) -> bool {
        scene.plan.groups.iter().all(|group| self.is_in(group))
    }

    /// Joins the groups that it has left, subscribes to every topic, and resumes every queue.
    pub fn restore(&mut self, scene: &Scene) {
        let now = scene.now();
        for group in &scene.plan.groups {
            if !self.groups.contains_key(group.name) {
                let saved = scene.ledger.saved(Reader::new(group, self.index));
                self.node.consumer.join(now, group.to_join(saved)).unwrap();
                self.groups.insert(group.name, Standing::Joined);
            }
            if self.is_in(group) {
                for topic in scene.plan.topics {
                    self.node.consumer.subscribe(now, group.name, topic, group.filter()).unwrap();
                }
            }
        }
        for (group, queue) in std::mem::take(&mut self.paused) {
            self.node.consumer.resume(now, group, &queue).unwrap();
        }
    }

    pub fn leave(&mut self, scene: &Scene, group: &GroupPlan) {
        self.node.consumer.leave(scene.now(), group.name).unwrap();
        self.on_leaving(scene, group);
    }

    pub fn shut_down(&mut self, scene: &Scene) {
        self.node.consumer.shutdown(scene.now());
        for group in &scene.plan.groups {
            if self.is_in(group) {
                self.on_leaving(scene, group);
            }
        }
        self.life = Life::Stopping { by: leave_deadline(scene) + STOP_MARGIN };
    }

    fn on_leaving(&mut self, scene: &Scene, group: &GroupPlan) {
        let drained_at = scene.now() + scene.plan.consumer.drain_timeout;
        self.groups.insert(group.name, Standing::Leaving { by: leave_deadline(scene) });
        for job in self.jobs.iter_mut().filter(|job| job.group.name == group.name) {
            job.drained_at.get_or_insert(drained_at);
        }
        self.paused.retain(|(name, _)| *name != group.name);
    }

    /// Its bounds start afresh, since it could do nothing meanwhile.
    pub fn thaw(&mut self, scene: &Scene) {
        self.is_frozen = false;
        self.lock_trouble_at = Some(scene.now());
        if let Life::Stopping { by } = &mut self.life {
            *by = leave_deadline(scene) + STOP_MARGIN;
        }
        for standing in self.groups.values_mut() {
            if let Standing::Leaving { by } = standing {
                *by = leave_deadline(scene);
            }
        }
    }

    pub fn pause(&mut self, scene: &Scene, group: &GroupPlan, queue: MessageQueue) {
        self.node.consumer.pause(scene.now(), group.name, &queue).unwrap();
        self.paused.insert((group.name, queue));
    }

    /// Seeks to a place at or before `position`.
    pub fn seek_back(&mut self, scene: &mut Scene, group: &GroupPlan, queue: &MessageQueue, position: i64) {
        let nearby = Position::Offset((position - scene.random.i64(0..4)).max(0));
        let to = pick(&mut scene.random, [nearby, nearby, Position::First, Position::At(UnixMillis(1))]);
        scene.note(&self.name, format_args!("seeks {to:?} in {queue}"));
        self.node.consumer.seek(scene.now(), group.name, queue, to).unwrap();
        self.on_moved(group.name, queue);
    }

    /// When the application next has something to do, or must be done.
    pub fn wake(&self, scene: &Scene) -> Option<Time> {
        let mut times = Vec::from_iter(self.jobs.iter().map(|job| Some(job.step_at)));
        times.extend(self.saves.iter().map(|save| Some(save.done_at)));
        times.push(self.can_take(scene).then(|| scene.now()));
        times.push(self.deadline());
        earliest(times)
    }

    fn deadline(&self) -> Option<Time> {
        if let Life::Stopping { by } = self.life {
            return Some(by);
        }
        earliest(self.groups.values().map(|standing| match standing {
            Standing::Leaving { by } => Some(*by),
            Standing::Joined => None,
        }))
    }

    pub fn read_news(&mut self, scene: &mut Scene<'a>) {
        self.node.has_news = false;
        while let Some(event) = self.node.next_event() {
            scene.note(&self.name, format_args!("{event:?}"));
            self.on_event(scene, event);
        }
        while let Some(action) = self.node.next_action() {
            scene.note(&self.name, format_args!("{action:?}"));
            let Action::SaveOffsets { group, offsets, .. } = action else {
                panic!("there is no address server")
            };
            self.start_save(scene, scene.plan.group(&group), offsets);
        }
        assert!(self.deadline().is_none_or(|by| scene.now() < by), "{} takes too long to leave", self.name);
    }

    fn on_event(&mut self, scene: &mut Scene, event: Event) {
        assert!(self.life != Life::Stopped, "{event:?} comes after the end");
        match event {
            Event::Ready { .. } => self.may_take = true,
            Event::Moved { group, queue, .. } => self.on_moved(&group, &queue),
            Event::Revoked { group, queue, is_committed, .. } => {
                assert!(is_committed || scene.plan.weather == Weather::Storm, "{queue} is left uncommitted");
                for job in self.jobs.iter_mut().filter(|job| job.is_from(&group, &queue)) {
                    job.is_void = true;
                }
            }
            Event::Expired { token, .. } => {
                let job = self.jobs.iter_mut().find(|job| job.token == token).expect("a settled job expires");
                assert!(job.deadline <= scene.now(), "a delivery expires early");
                job.is_void = true;
            }
            Event::Dropped { group, queue, offset, .. } => {
                let reader = Reader::new(scene.plan.group(&group), self.index);
                scene.ledger.on_dropped(&scene.cluster, reader, &queue, offset);
            }
            Event::Failed { task: Task::Lock, .. } => self.lock_trouble_at = Some(scene.now()),
            Event::LockLost { queue, .. } => {
                assert!(scene.plan.weather == Weather::Storm, "{queue} loses its lock in calm weather");
            }
            Event::Left { group, .. } => {
                let standing = self.groups.remove(&*group);
                assert!(matches!(standing, Some(Standing::Leaving { .. })), "{group} is left unasked");
            }
            Event::Stopped => {
                assert!(self.life != Life::Running && self.groups.is_empty(), "{} stops early", self.name);
                self.life = Life::Stopped;
            }
            _ => {}
        }
    }

    fn on_moved(&mut self, group: &str, queue: &MessageQueue) {
        for job in self.jobs.iter_mut().filter(|job| job.is_from(group, queue)) {
            job.is_void = true;
            job.is_overtaken = true;
        }
    }

    fn start_save(&mut self, scene: &mut Scene, group: &'a GroupPlan, offsets: Offsets) {
        assert!(self.saves.iter().all(|save| save.group.name != group.name), "two saves are open");
        for (queue, &offset) in &offsets {
            scene.ledger.check_finished(
                &scene.cluster,
                Reader::new(group, self.index),
                queue,
                offset,
                "a save",
            );
        }
        let millis = if scene.is_stormy { scene.random.u64(..1000) } else { 0 };
        self.saves.push(Save { group, offsets, done_at: scene.now() + Duration::from_millis(millis) });
    }

    fn can_take(&self, scene: &Scene) -> bool {
        self.may_take && self.jobs.iter().filter(|job| job.step != Step::Forget).count() < scene.plan.workers
    }

    /// Takes a delivery, if a worker is free. The caller checks it against other members' jobs, and adds it to `jobs`.
    pub fn take(&mut self, scene: &mut Scene<'a>) -> Option<Job<'a>> {
        if !self.can_take(scene) {
            return None;
        }
        let now = scene.now();
        let Some(delivery) = self.node.consumer.take(now) else {
            self.may_take = false;
            return None;
        };
        scene.note(&self.name, format_args!("takes {delivery:?}"));
        let group = scene.plan.group(delivery.group());
        assert!(!self.paused.contains(&(group.name, delivery.queue())), "a paused queue delivers");
        let number = scene.ledger.on_delivered(&scene.cluster, Reader::new(group, self.index), &delivery);
        let mut job = Job::quick(&delivery, group, number, now, &mut scene.random);
        // Later retries would wait for minutes.
        if scene.is_stormy && delivery.attempt() <= 3 {
            job.spoil(&mut scene.random);
        }
        Some(job)
    }

    /// Ends the jobs and saves whose time has come.
    pub fn work(&mut self, scene: &mut Scene) {
        let now = scene.now();
        for job in Vec::from_iter(self.jobs.extract_if(.., |job| job.step_at <= now)) {
            self.take_step(scene, job);
        }
        for Save { group, offsets, .. } in self.saves.extract_if(.., |save| save.done_at <= now) {
            if scene.is_stormy && scene.random.u8(..5) == 0 {
                self.node.consumer.handle_saved(now, group.name, Err("the disk is full"));
            } else {
                scene.ledger.on_saved(Reader::new(group, self.index), offsets);
                self.node.consumer.handle_saved(now, group.name, Ok(()));
            }
        }
    }

    fn take_step(&mut self, scene: &mut Scene, mut job: Job<'a>) {
        let now = scene.now();
        let consumer = &mut self.node.consumer;
        let result = match job.step {
            Step::Acknowledge | Step::AcknowledgeTwice | Step::Forget => consumer.acknowledge(now, job.token),
            Step::Retry => consumer.retry(now, job.token),
            Step::RetryAfter(delay) => consumer.retry_after(now, job.token, delay),
            Step::DeadLetter => consumer.dead_letter(now, job.token),
            Step::Extend(timeout) => consumer.extend(now, job.token, timeout),
        };
        scene.note(&self.name, format_args!("{:?} {} of {}: {result:?}", job.step, job.offset, job.queue));
        if result.is_err() {
            assert!(scene.plan.weather == Weather::Storm, "a token is stale in fair weather");
            return;
        }
        assert!(!job.is_void && now < job.deadline, "a stale token counts");

        let reader = Reader::new(job.group, self.index);
        match job.step {
            Step::Acknowledge | Step::Forget => {
                scene.ledger.on_acknowledged(reader, job.number, &job.queue, job.offset);
            }
            Step::AcknowledgeTwice => {
                scene.ledger.on_acknowledged(reader, job.number, &job.queue, job.offset);
                assert!(consumer.retry(now, job.token).is_err(), "a token counts twice");
            }
            Step::DeadLetter => scene.ledger.on_given_up(reader, job.number),
            Step::Retry | Step::RetryAfter(_) => {
                assert!(consumer.acknowledge(now, job.token).is_err(), "a token counts twice");
            }
            Step::Extend(timeout) => {
                job.deadline = now + timeout;
                job.step = Step::Acknowledge;
                job.step_at = now + (timeout - Duration::from_millis(1));
                self.jobs.push(job);
            }
        }
    }
}

fn leave_deadline(scene: &Scene) -> Time {
    scene.now() + scene.plan.consumer.drain_timeout + LEAVE_MARGIN
}
