//! A master that stores what it is sent, or a slave that copies it.

use std::collections::BTreeMap;
use std::time::Duration;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{Action, Broker, Config, Event, Identity, Metadata, Topics, registrar};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::ha::follower;
use rocketmq_wire::ha::leader::{self, NotReplicated, WaitId};
use rocketmq_wire::machine::{ConnId, Machine, Step, Time, UnixMillis};
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::groups::GroupConfig;
use rocketmq_wire::protocol::offsets::GetMaxOffsetReplyHeader;
use rocketmq_wire::protocol::send::{SendMessage, SendReplyHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{AnyRequest, BrokerId, Received};

use super::{App, Context, Facts, GROUPS, Polled, Role, Routes, Settings, TOPICS};

/// What outlives the processes.
pub struct Disks {
    pub groups: [Disk; GROUPS],
    /// The body of each send that has ended, and how many copies of it its outcome allows.
    pub allowed_copies: BTreeMap<Vec<u8>, usize>,
}

pub struct Disk {
    /// The master's tables.
    pub topics: Topics,
    metadata: Metadata,
    pub master_log: Vec<u8>,
    pub slave_log: Vec<u8>,
}

impl Disks {
    pub fn new() -> Self {
        let disk = |_| {
            let topics = Topics::new(UnixMillis(1), TOPICS[..2].iter().copied().map(TopicConfig::new));
            Disk { topics, metadata: Metadata::default(), master_log: Vec::new(), slave_log: Vec::new() }
        };
        Self { groups: std::array::from_fn(disk), allowed_copies: BTreeMap::new() }
    }

    /// For the end of a run, since a try that was given up can be stored long after.
    pub fn check_copies(&mut self) {
        for message in self.groups.iter().flat_map(|disk| StoredMessage::read_all(&disk.master_log)) {
            if let Some(left) = self.allowed_copies.get_mut(&*message.unwrap().body) {
                *left = left.checked_sub(1).expect("a send is stored more often than its outcome owns up to");
            }
        }
    }
}

pub struct Store {
    machine: Broker,
    group: usize,
    is_master: bool,
    synchronous: bool,
    max_waits: usize,
    listed: AddressList,
    /// What a slave has been handed and has not synced. A kill loses it.
    unsynced: Vec<u8>,
    /// The sends that wait for the slave: their deadlines, connections, requests and offsets.
    waits: BTreeMap<WaitId, (Time, ConnId, Frame, u64)>,
    has_stopped: bool,
}

impl Store {
    pub fn new(
        role: Role,
        group: usize,
        settings: &Settings,
        disks: &Disks,
        list: &AddressList,
        now: Time,
    ) -> Self {
        let (disk, is_master) = (&disks.groups[group], role == Role::Master(group));
        let registrar = registrar::Config::default().force(settings.force).max_body_len(if settings.split {
            500
        } else {
            1 << 20
        });
        let leader = leader::Config::default()
            .file_len(1000)
            .chunk_len(300)
            .copy_whole_log(true)
            .max_waits(settings.max_sends)
            .max_backlog(settings.max_backlog);
        let config = Config::default().name_servers(list.clone()).transport(settings.transport());
        let config = config
            .registrar(registrar)
            .leader(leader)
            .follower(follower::Config::default().max_unstored(700));
        let identity = Identity::new("C", role.broker_name(), BrokerId(!is_master as i64), role.address());
        let (topics, log) = if is_master {
            (disk.topics.clone(), &disk.master_log)
        } else {
            (Topics::new(UnixMillis(0), []), &disk.slave_log)
        };
        let mut machine = Broker::new(config, identity, topics, 0..log.len() as u64, now).unwrap();
        if is_master {
            *machine.metadata_mut() = disk.metadata.clone();
        }
        Self {
            machine,
            group,
            is_master,
            synchronous: settings.synchronous,
            max_waits: settings.max_sends,
            listed: list.clone(),
            unsynced: Vec::new(),
            waits: BTreeMap::new(),
            has_stopped: false,
        }
    }

    fn serve(&mut self, context: &mut Context, conn: ConnId, frame: Frame) {
        let now = context.now;
        let reply = match AnyRequest::read(&frame).unwrap() {
            AnyRequest::SendMessage(send) => {
                assert!(self.is_master, "a slave is sent a message");
                let mut message = StoredMessage::new(&*send.header.topic);
                (message.properties, message.body) =
                    (send.header.properties.clone().unwrap(), frame.body().into());
                let log = &mut context.disks.groups[self.group].master_log;
                let offset = log.len() as u64;
                message.encode(log).unwrap();
                self.machine.set_log(now, 0..log.len() as u64);
                return match self.synchronous.then(|| self.machine.wait_for(now, log.len() as u64)) {
                    Some(Ok(id)) => {
                        let deadline = context.seen + Duration::from_secs(3);
                        self.waits.insert(id, (deadline, conn, frame.clone(), offset));
                        assert!(self.waits.len() <= self.max_waits, "more waits are open than the cap");
                    }
                    _ => self.acknowledge(now, conn, &frame, offset, ResponseCode::SLAVE_NOT_AVAILABLE),
                };
            }
            // Clients check that they get the answer to their own question.
            AnyRequest::GetMaxOffset(ask) => {
                ask.answer(&GetMaxOffsetReplyHeader::new(ask.header.queue_id), &())
            }
            AnyRequest::Heartbeat(beat) => beat.answer(&(), &()),
            AnyRequest::UnregisterClient(leave) => leave.answer(&(), &()),
            other => panic!("nobody should ask {other:?}"),
        };
        _ = self.machine.pool_mut().reply(now, conn, &reply.unwrap());
    }

    /// `SUCCESS` means here that the slave has the message too.
    fn acknowledge(&mut self, now: Time, conn: ConnId, request: &Frame, offset: u64, code: ResponseCode) {
        let mut header = SendReplyHeader::new("");
        header.queue_offset = offset as i64;
        let reply = Received::<SendMessage>::read(request).unwrap().answer_with(code, &header, &()).unwrap();
        if !request.flags().is_oneway() {
            _ = self.machine.pool_mut().reply(now, conn, &reply);
        }
    }

    fn sync(&mut self, context: &mut Context) {
        let Disk { master_log, slave_log, .. } = &mut context.disks.groups[self.group];
        slave_log.append(&mut self.unsynced);
        assert!(master_log.starts_with(slave_log), "the slave's log is not the master's");
        self.machine.set_log(context.now, 0..slave_log.len() as u64);
    }
}

impl App for Store {
    fn machine(&mut self) -> &mut dyn Facts {
        &mut self.machine
    }

    fn poll(&mut self, context: &mut Context) -> Polled {
        let disk = &context.disks.groups[self.group];
        match self.machine.poll() {
            Step::Do(Action::Read(read)) => {
                let len = if context.random.bool() { read.len } else { context.random.usize(1..=read.len) };
                self.machine.handle_read(context.now, read, &disk.master_log[read.offset as usize..][..len]);
            }
            Step::Do(Action::Append(append)) => {
                assert_eq!(
                    append.offset as usize,
                    disk.slave_log.len() + self.unsynced.len(),
                    "a gap in the slave's log"
                );
                self.unsynced.extend_from_slice(&append.bytes);
                assert!(self.unsynced.len() <= 700, "the slave is handed more than its cap");
            }
            Step::Idle { .. }
                if !self.unsynced.is_empty() && (!context.is_stormy || context.random.bool()) =>
            {
                self.sync(context)
            }
            step => match context.sort(step) {
                Err(Polled::Idle(wake)) => {
                    assert!(
                        self.waits
                            .values()
                            .all(|wait| wait.0 > context.seen && wake.is_some_and(|wake| wake <= wait.0)),
                        "a wait outlives its deadline"
                    );
                    let sync_at =
                        (!self.unsynced.is_empty()).then(|| context.seen + Duration::from_millis(100));
                    return Polled::Idle(wake.into_iter().chain(sync_at).min());
                }
                Err(polled) => return polled,
                Ok(Step::Note(Event::Request { conn, frame, .. })) => self.serve(context, conn, frame),
                Ok(Step::Note(Event::Leader(leader::Event::Replicated { id, outcome, .. }))) => {
                    let (_, conn, request, offset) = self.waits.remove(&id).expect("a wait ends twice");
                    let code = match outcome {
                        Ok(()) => ResponseCode::SUCCESS,
                        Err(NotReplicated::TimedOut) => ResponseCode::FLUSH_SLAVE_TIMEOUT,
                        Err(_) => ResponseCode::SLAVE_NOT_AVAILABLE,
                    };
                    self.acknowledge(context.now, conn, &request, offset, code);
                }
                Ok(Step::Note(
                    Event::Leader(leader::Event::Diverged { .. })
                    | Event::Follower(follower::Event::Diverged { .. }),
                )) => {
                    panic!("logs that agree are said to diverge");
                }
                Ok(step) => self.has_stopped |= matches!(step, Step::Note(Event::Stopped)),
            },
        }
        Polled::Handled
    }

    /// An operator changes a master's tables.
    fn work(&mut self, context: &mut Context) {
        if !self.is_master {
            return;
        }
        let (wall, number) = (context.wall(), context.random.i32(1..5));
        let mut topic = TopicConfig::new(TOPICS[context.random.usize(..TOPICS.len())]);
        (topic.read_queues, topic.write_queues) = (number, number);
        self.machine.put_topic(context.now, wall, topic);

        let (Metadata { groups, consumer_offsets, .. }, group) =
            (self.machine.metadata_mut(), format!("group-{number}"));
        consumer_offsets.offsets.insert(format!("orders@{group}").into(), [(0, wall.0)].into());
        groups.groups.insert((&group).into(), GroupConfig::new(group));
        groups.data_version = groups.data_version.next(wall);
        let disk = &mut context.disks.groups[self.group];
        (disk.topics, disk.metadata) = (self.machine.topics().clone(), self.machine.metadata().clone());
    }

    fn check(&self, _: &Routes, disks: &Disks) -> Result<(), String> {
        match &disks.groups[self.group] {
            disk if *self.machine.topics() != disk.topics => Err("has other topics than the master".into()),
            disk if *self.machine.metadata() != disk.metadata => {
                Err("has other tables than the master".into())
            }
            disk if disk.slave_log != disk.master_log => {
                Err("has a slave that lacks a part of the log".into())
            }
            _ if !self.waits.is_empty() => Err("has open waits".into()),
            _ => Ok(()),
        }
    }

    fn shut_down(&mut self, now: Time) {
        self.machine.shutdown(now);
    }

    fn has_stopped(&self) -> bool {
        self.has_stopped && self.waits.is_empty()
    }

    fn set_name_servers(&mut self, now: Time, list: AddressList) {
        if !list.is_empty() {
            self.listed = list.clone();
        }
        self.machine.set_name_servers(now, list);
    }

    fn lists(&self, name_server: &Address) -> bool {
        self.listed.contains(name_server)
    }

    fn accept(&mut self, now: Time, port: u16, peer: Address) -> Option<ConnId> {
        let is_ha = port == self.machine.identity().ha_address.port();
        if is_ha { self.machine.accept_slave(now, peer) } else { self.machine.accept(now, peer) }.ok()
    }
}
