//! A controlled broker with the id 2, against a scripted controller "ctl", a scripted master "m" and scripted slaves.
//!
//! Many of these are faults of Java's, which `docs/differences.md` lists.

mod following;
mod joining;
mod leading;

use std::cell::RefCell;
use std::rc::Rc;

use rocketmq_wire::broker::{HaListener, Identity, Topics};
use rocketmq_wire::bytes::BytesMut;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::controlled::stream::{Chunk, MasterMessage, SlaveMessage};
use rocketmq_wire::controlled::{Action, Config, ControlledBroker, EpochList, EpochStart, Event, Role};
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::machine::{Accepting, ConnId, Time, UnixMillis};
use rocketmq_wire::protocol::BrokerId;
use support::disk::{Disk, record};

use crate::fixtures::{OK, list, only};
use crate::rig::{Host, Rig, address};

const WALL: UnixMillis = UnixMillis(1_800_000_000_000);
const ALTER: RequestCode = RequestCode::CONTROLLER_ALTER_SYNC_STATE_SET;
const ELECT: RequestCode = RequestCode::CONTROLLER_ELECT_MASTER;
const CLAIM: RequestCode = RequestCode::CONTROLLER_APPLY_BROKER_ID;
const BEAT: RequestCode = RequestCode::BROKER_HEARTBEAT;
const NEVER: u64 = 1_000_000;

/// What the controller says.
struct Script {
    leader: &'static str,
    epoch: i32,
    /// The id 2 is the broker's own, and any other is at "m".
    master: Option<i64>,
    set: &'static str,
    set_epoch: i32,
    /// After how long it answers one kind of request, and with what.
    special: Option<(RequestCode, u64, ResponseCode)>,
}

impl Script {
    fn answer(&self, request: &Frame) -> (u64, Frame) {
        let special = self.special.filter(|(code, ..)| request.request_code() == Some(*code));
        let (after, code) = special.map_or((1, OK), |(_, after, code)| (after, code));
        let mut reply = Envelope::reply(request, code)
            .field("controllerLeaderAddress", address(self.leader).to_string())
            .field("nextBrokerId", "2")
            .field("masterEpoch", self.epoch.to_string());
        if let Some(id) = self.master {
            let host = address(if id == 2 { "self" } else { "m" });
            reply = reply.field("masterBrokerId", id.to_string()).field("masterAddress", host.to_string());
        }
        let set = format!(r#"{{"syncStateSet":[{}],"syncStateSetEpoch":{}}}"#, self.set, self.set_epoch);
        (after, reply.to_frame(&(), set.as_bytes()).unwrap())
    }
}

struct Scene {
    rig: Rig<ControlledBroker>,
    disk: Disk,
    script: Rc<RefCell<Script>>,
}

fn config() -> Config {
    Config::default().controllers(list(&["ctl"])).name_servers(list(&["ns"]))
}

fn epochs(entries: &[(i32, u64)]) -> EpochList {
    EpochList::new(entries.iter().map(|&(epoch, offset)| EpochStart { epoch, offset }).collect()).unwrap()
}

/// With its id, and so many records of 100 bytes.
fn disk(entries: &[(i32, u64)], records: usize) -> Disk {
    let epochs = Some(epochs(entries).to_string());
    Disk { id: Some("C#b#2".into()), epochs, log: record(&[b'.'; 96]).repeat(records), cuts: Vec::new() }
}

fn broker(config: Config, disk: &Disk) -> Result<ControlledBroker, rocketmq_wire::machine::ConfigError> {
    let identity = Identity::new("C", "b", BrokerId::MASTER, address("self"));
    ControlledBroker::new(config, identity, disk.load(Topics::new(WALL, [])), Time::ZERO, WALL)
}

impl Scene {
    fn new(config: Config, disk: Disk, epoch: i32, master: Option<i64>) -> Self {
        let script = Rc::new(RefCell::new(Script {
            leader: "ctl",
            epoch,
            master,
            set: "2",
            set_epoch: 1,
            special: None,
        }));
        let mut rig = Rig::new(broker(config, &disk).unwrap());
        for host in ["ctl", "unlisted"] {
            let script = script.clone();
            rig.script(host, Host::Varies(Rc::new(move |request| script.borrow().answer(request))));
        }
        let stream = |request: &Frame| {
            Envelope::reply(request, OK).field("masterHaAddress", "ha:1").to_frame(&(), b"").unwrap()
        };
        rig.script("m", Host::Serves(1, Rc::new(stream)));
        rig.script("ns", Host::healthy(1));
        Self { rig, disk, script }
    }

    fn millis(&self) -> u64 {
        self.rig.now().as_nanos() / 1_000_000
    }

    /// The disk does nothing meanwhile.
    fn wait(&mut self, millis: u64) {
        self.rig.run_to(self.millis() + millis);
    }

    /// Does the one action that is open.
    fn perform(&mut self) -> Action {
        let (_, action) = only(self.rig.actions.drain(..));
        self.rig.input(|broker, now| self.disk.perform(broker, now, action.clone()));
        action
    }

    fn run(&mut self, millis: u64) {
        for _ in 0..millis.div_ceil(10) {
            self.wait(10);
            while !self.rig.actions.is_empty() {
                let (_, action) = self.rig.actions.remove(0);
                self.rig.input(|broker, now| self.disk.perform(broker, now, action));
            }
        }
    }

    /// Takes what the broker has sent on a stream.
    fn sent<T, E: std::fmt::Debug>(
        &mut self,
        conn: ConnId,
        decode: fn(&mut BytesMut) -> Result<Option<T>, E>,
    ) -> Vec<T> {
        let stream = self.rig.links.get_mut(&conn).unwrap().stream.drain(..);
        let mut bytes = BytesMut::from_iter(stream.flat_map(|(_, bytes)| bytes));
        std::iter::from_fn(|| decode(&mut bytes).unwrap()).collect()
    }

    fn is_open(&self, conn: ConnId) -> bool {
        self.rig.links[&conn].ended.is_none()
    }
}
