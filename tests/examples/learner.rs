//! `replica --controller`, against a scripted controller and master.

use std::fs;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::controlled::stream::{Chunk, MasterMessage};
use rocketmq_wire::controlled::{EpochList, EpochStart};
use rocketmq_wire::frame::Envelope;
use rocketmq_wire::message::StoredMessage;
use support::ports::free_port;
use support::programs::{Replica, example, log_files};
use support::wait::wait_until;

use crate::mocks::{bare, dead, listen, run, server};

const PATIENCE: Duration = Duration::from_secs(30);
const FIRST_FILE: &str = "commitlog/00000000000000000000";

/// A log with a message for each letter.
fn log_of(letters: &str) -> Vec<u8> {
    let mut log = Vec::new();
    for letter in letters.bytes() {
        let mut message = StoredMessage::new("orders");
        message.commit_log_offset = log.len() as i64;
        message.set_stored_body(vec![letter; 3]);
        message.encode(&mut log).unwrap();
    }
    log
}

/// Each message has 100 bytes.
#[derive(Clone)]
struct History {
    letters: &'static str,
    epochs: Vec<(i32, u64)>,
}

/// A controller, whose master has this history.
fn controller(history: &Arc<Mutex<History>>) -> String {
    let shared = history.clone();
    let stream = listen(move |mut socket| {
        let History { letters, epochs } = shared.lock().unwrap().clone();
        let log = log_of(letters);
        let epochs =
            EpochList::new(epochs.into_iter().map(|(epoch, offset)| EpochStart { epoch, offset }).collect())
                .unwrap();
        let label = epochs.entries()[0];
        let mut ack = [0; 12];
        let mut serve = || {
            socket.read_exact(&mut [0; 16])?;
            socket.write_all(
                &MasterMessage::Handshake { log_end: log.len() as u64, epochs: epochs.clone() }.encode(),
            )?;
            socket.read_exact(&mut ack)?;
            let offset = i64::from_be_bytes(ack[4..].try_into().unwrap());
            // As Java does.
            if (1..label.offset as i64).contains(&offset) {
                return Ok(0);
            }
            let bytes = log[offset as usize..].to_vec().into();
            socket.write_all(
                &MasterMessage::Chunk(Chunk { offset, label, confirm_offset: 0, bytes }).encode(),
            )?;
            socket.read_to_end(&mut Vec::new())
        };
        _ = serve();
    });
    let master = server(move |request| match request.code() {
        906 => Envelope::reply(request, ResponseCode::SUCCESS)
            .field("masterHaAddress", stream.clone())
            .to_frame(&(), b"")
            .unwrap(),
        _ => bare(request, ResponseCode::REQUEST_CODE_NOT_SUPPORTED),
    });
    let history = history.clone();
    let leader = server(move |request| {
        let epoch = history.lock().unwrap().epochs.last().unwrap().0;
        let reply = Envelope::reply(request, ResponseCode::SUCCESS)
            .field("nextBrokerId", "3")
            .field("masterBrokerId", "1");
        let reply = reply.field("masterAddress", master.clone()).field("masterEpoch", epoch.to_string());
        reply.to_frame(&(), br#"{"syncStateSet":[1],"syncStateSetEpoch":1}"#).unwrap()
    });
    server(move |request| {
        Envelope::reply(request, ResponseCode::SUCCESS)
            .field("controllerLeaderAddress", leader.clone())
            .to_frame(&(), b"")
            .unwrap()
    })
}

fn start(letters: &'static str) -> (Replica, Arc<Mutex<History>>) {
    let history = Arc::new(Mutex::new(History { letters, epochs: vec![(1, 0)] }));
    let replica = Replica::start_learner(example("replica"), &dead(), &controller(&history), free_port());
    await_log(&replica, letters);
    (replica, history)
}

#[track_caller]
fn await_log(replica: &Replica, letters: &str) {
    wait_until("the log", PATIENCE, || log_files(replica.dir()).into_values().flatten().eq(log_of(letters)));
}

/// Makes the folder one that the classic mode has written.
fn make_classic(replica: &mut Replica, letters: &str) {
    replica.kill();
    for name in ["epochFileCheckpoint", "brokerIdentity"] {
        _ = fs::remove_file(replica.dir().join(name));
    }
    fs::write(replica.dir().join(FIRST_FILE), log_of(letters)).unwrap();
}

#[test]
fn it_cuts_what_a_new_master_lacks_says_so_and_keeps_it_aside() {
    let (replica, history) = start("abcd");
    *history.lock().unwrap() = History { letters: "abXYZ", epochs: vec![(1, 0), (2, 200)] };
    await_log(&replica, "abXYZ");
    wait_until("its word", PATIENCE, || replica.said().contains("dropped the 200 bytes from 200 to 400"));
    let aside = fs::read_dir(replica.dir().join("dropped")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(fs::read(aside.join("00000000000000000200")).unwrap(), log_of("abcd")[200..]);
    assert_eq!(
        fs::read_to_string(replica.dir().join("brokerIdentity")).unwrap(),
        "DefaultCluster#broker-a#3"
    );

    *history.lock().unwrap() = History { letters: "Q", epochs: vec![(1, 0), (3, 0)] };
    await_log(&replica, "Q");
}

#[test]
fn it_keeps_a_copy_that_shares_no_epoch_with_the_master() {
    let (mut replica, history) = start("ab");
    *history.lock().unwrap() = History { letters: "XYZ", epochs: vec![(2, 0)] };
    assert_eq!(replica.child.wait().unwrap().code(), Some(1));
    assert!(replica.said().contains("shares no epoch"));
    await_log(&replica, "ab");
}

#[test]
fn a_classic_folder_is_taken_over_only_if_it_is_the_start_of_the_masters_log() {
    let (mut replica, _history) = start("abcd");
    for (letters, complaint) in [("aX", "has other bytes at 1"), ("abcde", "is shorter, and ends at 400")] {
        make_classic(&mut replica, letters);
        replica.restart();
        assert_eq!(replica.child.wait().unwrap().code(), Some(1));
        assert!(replica.said().contains(complaint));
        await_log(&replica, letters);
        assert!(
            !replica.dir().join("epochFileCheckpoint").exists()
                && !replica.dir().join("brokerIdentity").exists()
        );
    }
    make_classic(&mut replica, "ab");
    replica.restart();
    await_log(&replica, "abcd");
}

#[test]
fn a_classic_folder_is_compared_from_the_start_with_a_master_that_was_upgraded_after_it() {
    let (mut replica, history) = start("ab");
    make_classic(&mut replica, "aX");
    *history.lock().unwrap() = History { letters: "abcd", epochs: vec![(1, 200)] };
    replica.restart();
    assert_eq!(replica.child.wait().unwrap().code(), Some(1));
    assert!(replica.said().contains("has other bytes at 1"));
    make_classic(&mut replica, "ab");
    replica.restart();
    await_log(&replica, "abcd");
}

#[test]
fn the_two_modes_exclude_each_other_on_the_command_line_and_in_a_folder() {
    let (mut replica, _history) = start("a");
    replica.kill();
    let try_with = |mode: &[&str]| {
        let mut command = example("replica");
        command.args([
            "--cluster",
            "DefaultCluster",
            "--broker-name",
            "broker-a",
            "--namesrv",
            &dead(),
            "--listen",
            &replica.address,
        ]);
        run(command.args(mode).arg("--dir").arg(replica.dir()))
    };
    assert_eq!([try_with(&[]).0, try_with(&["--id", "1", "--controller", &dead()]).0], [2, 2]);
    let (status, _, errors) = try_with(&["--id", "1"]);
    assert!(status == 1 && errors.contains("has followed a controller"), "{errors}");
}
