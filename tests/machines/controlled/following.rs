//! As a slave.

use rocketmq_wire::ha::Interruption;

use super::*;

fn recorded(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/spec/vectors/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn ack(log_end: u64) -> SlaveMessage {
    SlaveMessage::Ack { log_end }
}

impl Scene {
    /// It has sent its handshake.
    fn following(config: Config, disk: Disk, epoch: i32) -> Self {
        let mut scene = Self::new(config, disk, epoch, Some(1));
        scene.run(50);
        assert!(matches!(scene.acks()[..], [SlaveMessage::Handshake { id: BrokerId(2), .. }]));
        scene
    }

    fn acks(&mut self) -> Vec<SlaveMessage> {
        self.sent(self.rig.conn("ha"), SlaveMessage::decode)
    }

    fn greet(&mut self, entries: &[(i32, u64)], log_end: u64) {
        self.rig.receive(
            self.rig.conn("ha"),
            &MasterMessage::Handshake { log_end, epochs: epochs(entries) }.encode(),
        );
    }

    fn push(&mut self, offset: i64, len: usize, (epoch, start): (i32, u64)) {
        let label = EpochStart { epoch, offset: start };
        let chunk = Chunk { offset, label, confirm_offset: 10_000, bytes: vec![7; len].into() };
        self.rig.receive(self.rig.conn("ha"), &MasterMessage::Chunk(chunk).encode());
    }
}

#[test]
fn the_cut_and_then_the_epochs_are_durable_before_the_first_ack_which_goes_at_once() {
    let mut scene = Scene::following(config(), disk(&[(1, 0), (2, 200)], 5), 3);
    scene.greet(&[(1, 0), (3, 300)], 900);
    for expected in [Action::Settle, Action::Cut(200), Action::SaveEpochs(epochs(&[(1, 0), (3, 300)]))] {
        scene.wait(1000);
        assert_eq!(scene.acks(), []);
        assert_eq!(scene.perform(), expected);
    }
    assert_eq!(scene.acks(), [ack(200)]);

    scene.push(200, 100, (1, 0));
    scene.wait(1000);
    assert_eq!((scene.acks(), scene.rig.machine.confirm_offset()), (vec![], 200));
    scene.perform();
    assert_eq!((scene.acks(), scene.rig.machine.confirm_offset()), (vec![ack(300)], 300));
}

#[test]
fn a_log_that_is_cut_to_nothing_keeps_none_of_its_own_epochs() {
    let mut scene = Scene::following(config(), disk(&[(1, 0)], 2), 2);
    scene.greet(&[(1, 0), (2, 0)], 0);
    scene.run(10);
    assert_eq!((&scene.disk.cuts, scene.disk.log.len()), (&vec![0], 0));
    assert_eq!(scene.disk.epochs, Some(epochs(&[(1, 0), (2, 0)]).to_string()));
}

#[test]
fn javas_recorded_streams_give_its_log_and_its_epoch_file_whatever_the_labels() {
    let mut logs = Vec::new();
    for (run, disk) in [("learner", disk(&[], 0)), ("rejoin", disk(&[(1, 0)], 0))] {
        // The deposed master has the first three records, and one that nobody else got.
        let log =
            logs.first().map(|log: &Vec<u8>| [&log[..693], &record(b"lost")].concat()).unwrap_or_default();
        let mut scene = Scene::following(config(), Disk { log, ..disk }, 2);
        let stream = recorded(&format!("switch-{run}-master.bin"));
        let (handshake, chunks) = stream.split_at(20 + 2 * 12);
        for part in [handshake, chunks] {
            for byte in part {
                scene.rig.receive(scene.rig.conn("ha"), &[*byte]);
            }
            scene.run(10);
        }
        assert_eq!(scene.disk.epochs.as_ref().unwrap().as_bytes(), recorded("epochFileCheckpoint"));
        assert_eq!(scene.acks().last(), Some(&ack(1390)));
        assert_eq!(scene.disk.cuts, if run == "rejoin" { vec![693] } else { vec![] });
        logs.push(scene.disk.log);
    }
    assert!(logs[0] == logs[1]);
}

#[test]
fn what_a_master_has_written_under_an_older_number_is_fetched_again_but_only_once() {
    // This broker wrote 200 bytes as the master of epoch 2. Its successor's epoch 2 was empty, so it has not recorded 3.
    let mut scene = Scene::following(config(), disk(&[(1, 0), (2, 100)], 3), 3);
    for _ in 0..7 {
        assert_eq!(scene.disk.cuts, [] as [u64; 0], "the master may only be slow");
        scene.greet(&[(1, 0), (2, 100)], 500);
        scene.run(1050);
    }
    assert_eq!(scene.disk.cuts, [100]);
    assert_eq!(*scene.rig.machine.epochs(), epochs(&[(1, 0), (3, 100)]));

    let mut scene = Scene::following(config(), disk(&[(1, 0), (3, 100)], 4), 3);
    scene.greet(&[(1, 0), (2, 100)], 500);
    scene.run(10);
    assert_eq!(scene.acks(), [ack(400)]);
}

#[test]
fn a_chunk_of_a_new_epoch_is_not_stored_before_a_new_handshake() {
    let mut scene = Scene::following(config(), disk(&[(1, 0)], 1), 1);
    scene.greet(&[(1, 0)], 100);
    scene.run(10);
    let conn = scene.rig.conn("ha");
    scene.push(100, 50, (3, 100));
    scene.run(1100);
    assert!(!scene.is_open(conn) && scene.is_open(scene.rig.conn("ha")));
    assert_eq!(scene.disk.log.len(), 100);
}

#[test]
fn a_log_that_shares_no_epoch_is_kept_unless_it_is_adopted() {
    for (entries, is_adopted, is_copying) in
        [(&[(1, 0)][..], true, false), (&[], false, false), (&[], true, true)]
    {
        let mut scene = Scene::following(config().adopt_log(is_adopted), disk(entries, 2), 2);
        scene.greet(&[(2, 0)], 500);
        scene.run(10);
        let has_diverged = scene.rig.events.iter().any(|(_, event)| matches!(event, Event::Diverged { .. }));
        assert_eq!(
            (scene.rig.machine.is_copying(), has_diverged, scene.disk.log.len()),
            (is_copying, !is_copying, 200)
        );
        assert_eq!(scene.rig.asked(RequestCode::GET_ALL_TOPIC_CONFIG).is_empty(), !is_copying);
    }
}

#[test]
fn a_handshake_may_have_more_than_javas_thousand_epochs_and_a_slow_disk_stops_the_reading() {
    let many = Vec::from_iter((1..=5000).map(|epoch| (epoch, epoch as u64 - 1)));
    let mut scene = Scene::following(config().max_unstored(150), disk(&[], 0), 5000);
    scene.greet(&many, 9000);
    scene.run(10);
    for offset in [0, 100, 200] {
        scene.push(offset, 100, (1, 0));
    }
    assert_eq!(scene.rig.actions.len(), 2);
    scene.run(10);
    assert_eq!(scene.disk.log.len(), 300);
}

#[test]
fn a_chunk_out_of_place_and_a_length_that_cannot_be_end_the_stream() {
    let huge = [&2_i32.to_be_bytes()[..], &i32::MAX.to_be_bytes()].concat();
    for is_huge in [false, true] {
        let mut scene = Scene::following(config(), disk(&[(1, 0)], 1), 1);
        scene.greet(&[(1, 0)], 100);
        scene.run(10);
        if is_huge {
            scene.rig.receive(scene.rig.conn("ha"), &huge)
        } else {
            scene.push(99, 5, (1, 0))
        }
        let (_, why) = only(
            scene
                .rig
                .noted(|event| if let Event::Interrupted(why) = event { Some(why.clone()) } else { None }),
        );
        assert!(matches!(why, Interruption::Impossible { .. }) && scene.rig.actions.is_empty());
    }
}

#[test]
fn a_copy_that_ends_before_the_first_epoch_of_an_upgraded_master_goes_on() {
    let mut scene = Scene::following(config(), disk(&[(1, 1500)], 6), 1);
    scene.greet(&[(1, 1500)], 2000);
    scene.run(10);
    assert_eq!(scene.acks(), [ack(600)]);
}

#[test]
fn what_is_confirmed_is_not_cut_however_long_a_master_takes_to_hear_of_its_new_epoch() {
    let mut scene = Scene::following(config(), disk(&[(1, 0)], 3), 1);
    scene.greet(&[(1, 0)], 300);
    scene.run(10);
    scene.push(300, 0, (1, 0));
    scene.script.borrow_mut().epoch = 3;
    scene.run(5100);
    for _ in 0..15 {
        scene.greet(&[(1, 0)], 300);
        scene.run(1050);
    }
    assert_eq!((scene.disk.log.len(), scene.rig.machine.is_copying()), (300, false));
    scene.greet(&[(1, 0), (3, 300)], 300);
    scene.run(10);
    assert_eq!(scene.acks().last(), Some(&ack(300)));
}

#[test]
fn a_master_that_keeps_sending_none_of_what_it_owes_is_reported_and_asked_less_often() {
    let mut scene = Scene::following(config(), disk(&[(1, 0)], 1), 1);
    let mut conn = scene.rig.conn("ha");
    for _ in 0..3 {
        conn = scene.rig.conn("ha");
        scene.greet(&[(1, 0)], 6000);
        scene.run(10);
        scene.push(-1, 1, (1, 0));
        scene.run(1100);
    }
    let is_unsent =
        |event: &Event| matches!(event, Event::Interrupted(Interruption::Unsent { offset: 100, .. }));
    assert_eq!(scene.rig.events.iter().filter(|(_, event)| is_unsent(event)).count(), 1);
    scene.run(18_000);
    assert_eq!(scene.rig.conn("ha"), conn);
    scene.run(1100);
    assert_ne!(scene.rig.conn("ha"), conn);
}
