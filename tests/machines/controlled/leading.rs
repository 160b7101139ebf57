//! As the master.

use rocketmq_wire::ha::leader::NotReplicated;
use rocketmq_wire::machine::Refused;

use super::*;

impl Scene {
    fn leading(config: Config, disk: Disk, epoch: i32) -> Self {
        let mut scene = Self::new(config, disk, epoch, Some(2));
        scene.run(50);
        assert_eq!(scene.rig.machine.role(), Role::Master);
        scene
    }

    /// The slave 3 is in the set, and the log is empty.
    fn with_member(config: Config) -> (Self, ConnId) {
        let mut scene = Self::leading(config, disk(&[], 0), 1);
        let conn = scene.connect(3, false, 0);
        scene.run(10);
        assert_eq!(scene.set(), [2, 3]);
        (scene, conn)
    }

    /// The handshake comes a byte at a time.
    fn connect(&mut self, id: i64, is_learner: bool, log_end: u64) -> ConnId {
        let conn =
            self.rig.input(|it, now| it.handle_accepted(now, HaListener, address("ha-slave"))).unwrap();
        self.rig.adopt(conn, "ha-slave");
        for byte in (SlaveMessage::Handshake { id: BrokerId(id), is_learner, from_last_file: false }).encode()
        {
            assert_eq!(self.rig.links[&conn].stream, []);
            self.rig.receive(conn, &[byte]);
        }
        self.acknowledge(conn, log_end);
        conn
    }

    fn acknowledge(&mut self, conn: ConnId, log_end: u64) {
        self.rig.receive(conn, &SlaveMessage::Ack { log_end }.encode());
    }

    /// Stores 100 bytes, and waits for them.
    fn write(&mut self) {
        self.disk.log.extend(record(&[b'w'; 96]));
        self.rig.input(|broker, now| {
            broker.set_log(now, self.disk.range());
            broker.wait_for(now, self.disk.range().end).unwrap();
        });
        self.run(10);
    }

    fn outcomes(&self) -> Vec<Result<(), NotReplicated>> {
        let outcomes = self
            .rig
            .noted(|event| if let Event::Replicated { outcome, .. } = event { Some(*outcome) } else { None });
        outcomes.map(|(_, outcome)| outcome).collect()
    }

    fn set(&self) -> Vec<i64> {
        self.rig.machine.sync_state_set().unwrap().iter().map(|id| id.0).collect()
    }

    fn proposals(&self) -> Vec<String> {
        let text =
            |frame: &&Frame| String::from_utf8_lossy(frame.body()).split(['[', ']']).nth(1).unwrap().into();
        self.rig.frames(ALTER).iter().map(text).collect()
    }

    fn answer_proposals(&mut self, after: u64, code: ResponseCode) {
        self.script.borrow_mut().special = Some((ALTER, after, code));
    }
}

#[test]
fn it_leads_only_once_a_part_of_a_record_is_dropped_and_its_epoch_has_replaced_an_empty_one() {
    let mut disk = disk(&[(1, 0), (2, 200)], 3);
    disk.log.truncate(250);
    let mut scene = Scene::new(config(), disk, 3, Some(2));
    for expected in [Action::Settle, Action::SaveEpochs(epochs(&[(1, 0), (3, 200)]))] {
        scene.wait(1000);
        assert_eq!(scene.rig.input(|broker, now| broker.wait_for(now, 0)), Err(Refused::NotMaster));
        assert_eq!(scene.perform(), expected);
    }
    assert_eq!((scene.rig.machine.role(), scene.rig.machine.confirm_offset()), (Role::Master, 200));
}

#[test]
fn each_chunk_lies_in_one_epoch_and_one_file_and_has_the_label_of_its_own_epoch() {
    let mut scene = Scene::leading(config().file_len(250), disk(&[(1, 0), (2, 100)], 3), 4);
    scene.write();
    let conn = scene.connect(3, true, 0);
    scene.run(10);
    let chunks = scene.sent(conn, MasterMessage::decode).into_iter().filter_map(|message| match message {
        MasterMessage::Chunk(it) => Some((it.offset, it.bytes.len(), it.label.epoch, it.label.offset)),
        MasterMessage::Handshake { .. } => None,
    });
    assert_eq!(
        Vec::from_iter(chunks),
        [(0, 100, 1, 0), (100, 150, 2, 100), (250, 50, 2, 100), (300, 100, 4, 300)]
    );
}

#[test]
fn a_write_waits_for_the_whole_set_and_for_no_learner_and_is_confirmed_only_whole() {
    let (mut scene, conn) = Scene::with_member(config());
    scene.connect(4, true, 0);
    scene.write();
    scene.acknowledge(conn, 99);
    assert_eq!((scene.outcomes(), scene.rig.machine.confirm_offset()), (vec![], 0));
    scene.acknowledge(conn, 100);
    assert_eq!((scene.outcomes(), scene.rig.machine.confirm_offset()), (vec![Ok(())], 100));
    assert_eq!(scene.proposals(), ["2,3"]);
}

#[test]
fn a_slave_counts_from_before_it_is_proposed_and_while_the_answer_is_unknown() {
    let mut scene = Scene::leading(config(), disk(&[], 0), 1);
    scene.answer_proposals(NEVER, OK);
    let conn = scene.connect(3, false, 0);
    scene.rig.reset(conn);
    scene.run(5000);
    scene.write();
    scene.run(3000);
    assert_eq!((scene.outcomes(), scene.set()), (vec![Err(NotReplicated::TimedOut)], vec![2]));

    scene.answer_proposals(1, ResponseCode::CONTROLLER_BROKER_NOT_ALIVE);
    scene.run(5000);
    scene.write();
    assert_eq!(scene.outcomes()[1], Ok(()));
}

#[test]
fn a_member_whose_stream_has_ended_counts_until_the_controller_has_dropped_it() {
    let (mut scene, conn) = Scene::with_member(config());
    scene.answer_proposals(2000, OK);
    scene.rig.reset(conn);
    scene.write();
    scene.run(1900);
    assert_eq!((scene.outcomes(), scene.set()), (vec![], vec![2, 3]));
    scene.run(100);
    assert_eq!((scene.outcomes(), scene.set()), (vec![Ok(())], vec![2]));
}

#[test]
fn a_slow_member_stays_for_15_s_and_one_that_comes_back_with_less_goes_at_once() {
    let (mut scene, conn) = Scene::with_member(config());
    scene.write();
    scene.run(14_900);
    assert_eq!(scene.set(), [2, 3]);
    scene.run(200);
    assert_eq!(scene.set(), [2]);
    scene.acknowledge(conn, 100);
    scene.run(10);
    assert_eq!(scene.set(), [2, 3]);

    scene.connect(3, false, 0);
    scene.run(10);
    assert_eq!((scene.set(), scene.is_open(conn)), (vec![2], false));
}

#[test]
fn a_slave_that_is_always_a_write_behind_still_joins() {
    let mut scene = Scene::leading(config(), disk(&[], 0), 1);
    scene.write();
    let conn = scene.connect(3, false, 0);
    for written in 1..5 {
        scene.write();
        scene.acknowledge(conn, written * 100);
    }
    assert_eq!(scene.set(), [2, 3]);
}

#[test]
fn a_deposed_master_stops_at_once_and_a_stale_poll_does_not_bring_it_back() {
    for code in [ResponseCode::CONTROLLER_FENCED_MASTER_EPOCH, ResponseCode::CONTROLLER_INVALID_MASTER] {
        let (mut scene, conn) = Scene::with_member(config());
        let learner = scene.connect(4, true, 0);
        scene.write();
        scene.answer_proposals(1, code);
        scene.rig.reset(conn);
        scene.run(10);
        assert_eq!((scene.outcomes(), scene.is_open(learner)), (vec![Err(NotReplicated::Deposed)], false));
        scene.run(10_000);
        assert_eq!(scene.rig.machine.role(), Role::Fenced);
    }
}

#[test]
fn a_set_that_is_too_small_acknowledges_nothing() {
    let (mut scene, conn) = Scene::with_member(config().min_in_sync(2));
    scene.write();
    scene.rig.reset(conn);
    scene.run(10);
    assert_eq!(scene.outcomes(), [Err(NotReplicated::NoSlave)]);
}

#[test]
fn an_ack_of_what_was_not_sent_ends_the_stream_and_confirms_nothing() {
    let (mut scene, conn) = Scene::with_member(config());
    scene.answer_proposals(NEVER, OK);
    scene.write();
    scene.acknowledge(conn, 101);
    let second = scene.connect(3, false, 101);
    assert_eq!((scene.is_open(conn), scene.is_open(second), scene.outcomes()), (false, false, vec![]));
}

#[test]
fn a_restarted_master_reads_the_set_only_after_its_earlier_proposals_have_had_their_time() {
    let mut scene = Scene::new(config(), disk(&[(1, 0)], 1), 1, Some(2));
    scene.answer_proposals(NEVER, OK);
    scene.run(2500);
    assert_eq!(scene.rig.machine.role(), Role::Fenced);
    scene.script.borrow_mut().set = "2,3";
    scene.run(1000);
    assert_eq!((scene.set(), scene.rig.machine.confirm_offset()), (vec![2, 3], 0));
}

#[test]
fn it_takes_no_writes_while_the_set_is_too_small() {
    let mut scene = Scene::leading(config().min_in_sync(2), disk(&[], 0), 1);
    assert!(!scene.rig.machine.takes_writes());
    scene.connect(3, false, 0);
    scene.run(10);
    assert!(scene.rig.machine.takes_writes());
}

#[test]
fn a_slave_that_wants_the_last_file_gets_one_with_bytes_and_one_behind_the_oldest_is_named() {
    let mut scene = Scene::leading(config().file_len(200), disk(&[(1, 0)], 4), 2);
    let conn = scene.rig.input(|it, now| it.handle_accepted(now, HaListener, address("ha-slave"))).unwrap();
    scene.rig.adopt(conn, "ha-slave");
    let handshake = SlaveMessage::Handshake { id: BrokerId(3), is_learner: false, from_last_file: true };
    scene.rig.receive(conn, &handshake.encode());
    scene.acknowledge(conn, 0);
    assert!(scene.rig.events.iter().any(|(_, it)| matches!(it, Event::SlaveJoined { offset: 200, .. })));

    scene.rig.input(|broker, now| broker.set_log(now, 200..400));
    scene.connect(4, false, 100);
    let reasons = scene
        .rig
        .noted(|it| if let Event::SlaveLeft { why, .. } = it { Some(why.to_string()) } else { None });
    assert!(only(reasons).1.contains("does not send its log from 100"));
}
