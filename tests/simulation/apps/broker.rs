//! A master that stores what it is sent, or a slave that copies it.

use std::collections::BTreeMap;
use std::time::Duration;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{Action, Broker, Config, Event, Identity, Metadata, Topics, registrar, sync};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::ha::follower;
use rocketmq_wire::ha::leader::{self, NotReplicated, WaitId};
use rocketmq_wire::machine::{ConnId, Machine, Step, Time, UnixMillis};
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::groups::GroupConfig;
use rocketmq_wire::protocol::kv::KvTable;
use rocketmq_wire::protocol::offsets::GetMaxOffsetReplyHeader;
use rocketmq_wire::protocol::send::{SendMessage, SendReplyHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{AnyRequest, BrokerId, Received};

use super::{App, Context, Disks, Facts, Polled, Role, Routes, Settings, TOPICS, Weather};

/// More than a record, so that it always has bytes that no other record has.
const OVERLAP: usize = 900;

pub struct Store {
    machine: Broker,
    group: usize,
    is_master: bool,
    synchronous: bool,
    /// In mild weather it does not, since its master must then answer in time.
    syncs_late: bool,
    max_waits: usize,
    listed: AddressList,
    /// What a slave has been handed and has not synced. A kill loses it.
    unsynced: Vec<u8>,
    /// The sends that wait for the slave, with their deadlines.
    waits: BTreeMap<WaitId, (Time, Stored)>,
    /// The replies that a slow master holds back, and until when.
    held: Vec<(Time, ConnId, Frame)>,
    has_stopped: bool,
}

/// A send that is in the log, and has not been answered.
struct Stored {
    conn: ConnId,
    request: Frame,
    offset: u64,
    answer_at: Time,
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
        let disk = &disks.groups[group];
        let is_master = role == Role::Master(group);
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
            .follower(follower::Config::default().max_unstored(700).overlap(OVERLAP));
        let address = if is_master { disk.master_address(group) } else { role.address() };
        let identity = Identity::new("C", role.broker_name(), BrokerId(!is_master as i64), address);
        let (topics, log) = if is_master {
            (disk.topics.clone(), &disk.master_log.bytes)
        } else {
            (Topics::new(UnixMillis(0), []), &disk.slave_log.bytes)
        };
        let mut machine = Broker::new(config, identity, topics, 0..log.len() as u64, now).unwrap();
        if is_master {
            *machine.metadata_mut() = disk.metadata.clone();
        } else {
            machine.set_log_tail(now, log);
        }
        Self {
            machine,
            group,
            is_master,
            synchronous: settings.synchronous,
            syncs_late: settings.weather == Weather::Storm,
            max_waits: settings.max_sends,
            listed: list.clone(),
            unsynced: Vec::new(),
            waits: BTreeMap::new(),
            held: Vec::new(),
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
                let disk = &mut context.disks.groups[self.group];
                let (slow_until, delay) = disk.slowness;
                let delay = Duration::from_millis(if context.true_millis < slow_until { delay } else { 0 });
                let log = &mut disk.master_log.bytes;
                let stored = Stored {
                    conn,
                    request: frame.clone(),
                    offset: log.len() as u64,
                    answer_at: context.seen + delay,
                };
                message.encode(log).unwrap();
                self.machine.set_log(now, 0..log.len() as u64);
                return match self.synchronous.then(|| self.machine.wait_for(now, log.len() as u64)) {
                    Some(Ok(id)) => {
                        self.waits.insert(id, (context.seen + Duration::from_secs(3), stored));
                        assert!(self.waits.len() <= self.max_waits, "more waits are open than the cap");
                    }
                    _ => self.acknowledge(stored, ResponseCode::SLAVE_NOT_AVAILABLE),
                };
            }
            // Clients check that they get the answer to their own question.
            AnyRequest::GetMaxOffset(ask) => {
                ask.answer(&GetMaxOffsetReplyHeader::new(ask.header.queue_id), &())
            }
            AnyRequest::GetRuntimeInfo(ask) => {
                let end = context.disks.groups[self.group].master_log.bytes.len();
                let mut figures = KvTable::default();
                figures.table.insert("commitLogMinOffset".into(), "0".into());
                figures.table.insert("commitLogMaxOffset".into(), end.to_string().into());
                ask.answer(&(), &figures)
            }
            AnyRequest::Heartbeat(beat) => beat.answer(&(), &()),
            AnyRequest::UnregisterClient(leave) => leave.answer(&(), &()),
            other => panic!("nobody should ask {other:?}"),
        };
        _ = self.machine.pool_mut().reply(now, conn, &reply.unwrap());
    }

    /// `SUCCESS` means here that the slave has the message too.
    fn acknowledge(&mut self, stored: Stored, code: ResponseCode) {
        let send = Received::<SendMessage>::read(&stored.request).unwrap();
        let mut header = SendReplyHeader::new("");
        header.queue_id = send.header.queue_id;
        header.queue_offset = stored.offset as i64;
        if !stored.request.flags().is_oneway() {
            self.held.push((stored.answer_at, stored.conn, send.answer_with(code, &header, &()).unwrap()));
        }
    }

    fn sync(&mut self, context: &mut Context) {
        let disk = &mut context.disks.groups[self.group];
        let log = &mut disk.slave_log.bytes;
        log.append(&mut self.unsynced);
        let mut versions = disk.master_log.earlier.iter().chain([&disk.master_log.bytes]);
        assert!(
            versions.any(|version| version.starts_with(log)),
            "the slave's log is none that its master has had"
        );
        self.machine.set_log(context.now, 0..log.len() as u64);
    }

    /// The operator gives up what only the slave has.
    fn cut_back(&mut self, context: &mut Context) {
        let disk = &mut context.disks.groups[self.group];
        assert!(!disk.master_log.earlier.is_empty(), "logs that agree are said to diverge");
        let common =
            disk.slave_log.bytes.iter().zip(&disk.master_log.bytes).take_while(|(a, b)| a == b).count();
        disk.slave_log.cut(common);
        self.unsynced.clear();
        self.machine.resume_copying(context.now, 0..common as u64);
        self.machine.set_log_tail(context.now, &disk.slave_log.bytes);
    }

    fn check_table(&self, context: &Context, table: &sync::Table) {
        let disk = &context.disks.groups[self.group];
        let is_since_the_loss =
            matches!(table, sync::Table::Topics(it) if it.topics.get(&disk.mark()).is_some());
        assert!(
            !is_since_the_loss || disk.master_log.bytes.starts_with(&disk.slave_log.bytes),
            "the slave takes the tables of a master that has lost its log"
        );
    }
}

impl App for Store {
    fn machine(&mut self) -> &mut dyn Facts {
        &mut self.machine
    }

    fn poll(&mut self, context: &mut Context) -> Polled {
        for (_, conn, reply) in self.held.extract_if(.., |held| held.0 <= context.seen) {
            _ = self.machine.pool_mut().reply(context.now, conn, &reply);
        }
        let disk = &context.disks.groups[self.group];
        match self.machine.poll() {
            Step::Do(Action::Read(read)) => {
                let len = if context.random.bool() { read.len } else { context.random.usize(1..=read.len) };
                self.machine.handle_read(
                    context.now,
                    read,
                    &disk.master_log.bytes[read.offset as usize..][..len],
                );
            }
            Step::Do(Action::Append(append)) => {
                assert_eq!(
                    append.offset as usize,
                    disk.slave_log.bytes.len() + self.unsynced.len(),
                    "a gap in the slave's log"
                );
                self.unsynced.extend_from_slice(&append.bytes);
                assert!(self.unsynced.len() <= 700, "the slave is handed more than its cap");
            }
            Step::Idle { .. }
                if !self.unsynced.is_empty()
                    && (!(context.is_stormy && self.syncs_late) || context.random.bool()) =>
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
                    let release_at = self.held.iter().map(|held| held.0);
                    return Polled::Idle(wake.into_iter().chain(sync_at).chain(release_at).min());
                }
                Err(polled) => return polled,
                Ok(Step::Note(Event::Request { conn, frame, .. })) => self.serve(context, conn, frame),
                Ok(Step::Note(Event::Leader(leader::Event::Replicated { id, outcome, .. }))) => {
                    let (_, stored) = self.waits.remove(&id).expect("a wait ends twice");
                    let code = match outcome {
                        Ok(()) => ResponseCode::SUCCESS,
                        Err(NotReplicated::TimedOut) => ResponseCode::FLUSH_SLAVE_TIMEOUT,
                        Err(_) => ResponseCode::SLAVE_NOT_AVAILABLE,
                    };
                    self.acknowledge(stored, code);
                }
                Ok(Step::Note(Event::Leader(leader::Event::Diverged { .. }))) => {
                    let has_lost = !context.disks.groups[self.group].master_log.earlier.is_empty();
                    assert!(has_lost, "logs that agree are said to diverge");
                }
                Ok(Step::Note(Event::Follower(follower::Event::Diverged { .. }))) => self.cut_back(context),
                Ok(Step::Note(Event::Sync(sync::Event::Changed { table, .. }))) => {
                    self.check_table(context, &table)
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
        let wall = context.wall();
        let number = context.random.i32(1..5);
        let count = TOPICS.len() - usize::from(context.disks.is_topic_removed);
        let mut topic = TopicConfig::new(TOPICS[context.random.usize(..count)]);
        (topic.read_queues, topic.write_queues) = (number, number);
        self.machine.put_topic(context.now, wall, topic);

        let Metadata { groups, consumer_offsets, .. } = self.machine.metadata_mut();
        let group = format!("group-{number}");
        consumer_offsets.offsets.insert(format!("orders@{group}").into(), [(0, wall.0)].into());
        groups.groups.insert((&group).into(), GroupConfig::new(group));
        groups.data_version = groups.data_version.next(wall);
        let disk = &mut context.disks.groups[self.group];
        (disk.topics, disk.metadata) = (self.machine.topics().clone(), self.machine.metadata().clone());
    }

    fn remove_topic(&mut self, context: &mut Context, topic: &str) {
        if self.is_master {
            self.machine.remove_topic(context.now, context.wall(), topic);
            context.disks.groups[self.group].topics = self.machine.topics().clone();
        }
    }

    fn check(&self, _: &Routes, disks: &Disks) -> Result<(), String> {
        match &disks.groups[self.group] {
            disk if *self.machine.topics() != disk.topics => Err("has other topics than the master".into()),
            disk if *self.machine.metadata() != disk.metadata => {
                Err("has other tables than the master".into())
            }
            disk if disk.slave_log.bytes != disk.master_log.bytes => {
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
