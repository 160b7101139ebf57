//! `replica`, behind this crate's own master.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use bytes::BytesMut;
use rocketmq_wire::broker::Config;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Decoder, Envelope, Frame};
use rocketmq_wire::ha::leader;
use support::master::{FILE_LEN, OurMaster};
use support::ports::{dead_address, free_port};
use support::programs::{Replica, ask, example, log_files};
use tempfile::TempDir;

/// What a record has besides its body.
const OVERHEAD: usize = 97;
const FIRST_FILE: &str = "commitlog/00000000000000000000";

struct Cluster {
    master: OurMaster,
    replica: Replica,
    /// What the name server has been asked.
    requests: Receiver<Frame>,
}

impl Cluster {
    /// The master has `count` records of 1,000 bytes, and the replica has copied them from the newest file on.
    fn start(count: usize) -> Self {
        let port = free_port();
        let (sender, requests) = mpsc::channel();
        let leader = leader::Config::default().file_len(FILE_LEN as u64);
        let mut master = OurMaster::start(Config::default().leader(leader), "broker-a", port, &["Orders"]);
        master.store(count, 1000 - OVERHEAD);

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let name_server = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| name_the_master(it, port, &sender))
        });
        let replica = Replica::start(example("replica"), &name_server, free_port());
        let cluster = Self { master, replica, requests };
        cluster.wait_until_acknowledged();
        cluster
    }

    #[track_caller]
    fn wait_until_acknowledged(&self) {
        let end = self.master.log().len() as u64;
        wait_until(|| self.master.with(move |broker, _| broker.slaves().any(|slave| slave.1 == end)));
    }

    /// The master's log, cut into files.
    fn master_files(&self) -> BTreeMap<String, Vec<u8>> {
        let name = |n| format!("{:020}", n * FILE_LEN);
        self.master.log().chunks(FILE_LEN).enumerate().map(|(n, bytes)| (name(n), bytes.to_vec())).collect()
    }

    #[track_caller]
    fn holds_the_whole_log(&self) {
        self.wait_until_acknowledged();
        assert!(log_files(self.replica.dir()) == self.master_files(), "the files differ");
    }

    /// Kills the replica, and returns once the master has noticed.
    fn kill(&mut self) {
        self.replica.kill();
        wait_until(|| self.master.with(|broker, _| broker.slaves().count() == 0));
    }

    #[track_caller]
    fn exit_status(&mut self) -> Option<i32> {
        wait_until(|| self.replica.child.try_wait().unwrap().is_some());
        self.replica.child.wait().unwrap().code()
    }

    fn has_unregistered(&self) -> bool {
        self.requests.try_iter().any(|it| it.code() == 104 && it.field("brokerId").as_deref() == Some("1"))
    }
}

fn name_the_master(mut stream: TcpStream, port: u16, requests: &Sender<Frame>) {
    let mut decoder = Decoder::new();
    let mut input = BytesMut::new();
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        input.extend_from_slice(&chunk[..count]);
        while let Some(request) = decoder.decode(&mut input).unwrap() {
            let reply = Envelope::reply(&request, ResponseCode::SUCCESS)
                .field("masterAddr", format!("127.0.0.1:{port}"))
                .field("haServerAddr", format!("127.0.0.1:{}", port + 1));
            _ = requests.send(request);
            _ = stream.write_all(reply.to_frame(&(), &[]).unwrap().as_bytes());
        }
    }
}

#[track_caller]
fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(30), "waited in vain");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn files_roll_at_the_filler() {
    let mut cluster = Cluster::start(1);
    // Fillers of 536 bytes, of 8, which is the least, and of more than a chunk.
    cluster.master.store(64, 1000 - OVERHEAD);
    cluster.master.store(1, FILE_LEN - 8 - OVERHEAD);
    cluster.master.store(1, 1000 - OVERHEAD);
    cluster.master.store(1, 65_000 - OVERHEAD);
    cluster.holds_the_whole_log();
    let lengths = Vec::from_iter(log_files(cluster.replica.dir()).values().map(Vec::len));
    assert_eq!(lengths, [FILE_LEN, FILE_LEN, FILE_LEN, 65_000]);
}

#[test]
fn a_new_copy_starts_at_the_newest_file() {
    let cluster = Cluster::start(140);
    let newest = cluster.master_files().split_off("00000000000000131072");
    assert!(newest.len() == 1 && log_files(cluster.replica.dir()) == newest);
}

#[test]
fn it_goes_on_wherever_a_kill_has_left_the_log() {
    let mut cluster = Cluster::start(1);
    // In a record's head, in its body, before the filler, in its head, in its padding, and at the file's end.
    for end in [1003, 1500, 65_000, 65_005, 65_100, FILE_LEN] {
        cluster.master.store(70, 1000 - OVERHEAD);
        cluster.holds_the_whole_log();
        cluster.kill();
        let dir = cluster.replica.dir();
        for name in log_files(dir).keys() {
            fs::remove_file(dir.join("commitlog").join(name)).unwrap();
        }
        fs::write(dir.join(FIRST_FILE), &cluster.master.log()[..end]).unwrap();
        if end == FILE_LEN {
            fs::write(dir.join("commitlog/00000000000000065536"), "").unwrap();
        }
        cluster.replica.restart();
        cluster.holds_the_whole_log();
    }
}

#[test]
fn a_log_that_is_ahead_of_the_masters_ends_it() {
    let mut cluster = Cluster::start(3);
    cluster.kill();
    cluster.master.with(|broker, now| broker.set_log(now, 0..2000));
    cluster.replica.restart();
    assert_eq!(cluster.exit_status(), Some(1));
    assert!(
        cluster
            .replica
            .said()
            .contains("this copy ends at 3000, but the master's log is shorter, and ends at 2000")
    );
    assert!(cluster.has_unregistered());
    assert!(log_files(cluster.replica.dir()) == cluster.master_files(), "the copy should be left alone");
}

/// Its records have the same sizes as the old ones, so only their bytes tell.
#[test]
fn a_master_that_has_written_another_log_ends_it_and_gives_it_no_table() {
    for is_running in [true, false] {
        let mut cluster = Cluster::start(100);
        let topics = cluster.replica.dir().join("config/topics.json");
        wait_until(|| topics.exists());
        let before = (log_files(cluster.replica.dir()), fs::read(&topics).unwrap());
        if !is_running {
            cluster.kill();
        }
        cluster.master.lose_everything();
        cluster.master.store(150, 1000 - OVERHEAD);
        if !is_running {
            cluster.replica.restart();
        }
        assert_eq!(cluster.exit_status(), Some(1));
        assert!(cluster.replica.said().contains("but the master's log has other bytes at"));
        assert!(
            (log_files(cluster.replica.dir()), fs::read(&topics).unwrap()) == before,
            "the copy has changed"
        );
    }
}

#[test]
fn a_master_that_has_deleted_the_copys_end_ends_it() {
    let mut cluster = Cluster::start(3);
    cluster.kill();
    cluster.master.store(140, 1000 - OVERHEAD);
    let end = cluster.master.log().len() as u64;
    cluster.master.with(move |broker, now| broker.set_log(now, FILE_LEN as u64..end));
    cluster.replica.restart();
    assert_eq!(cluster.exit_status(), Some(1));
    assert!(cluster.replica.said().contains(
        "this copy ends at 3000, but the master has deleted that part of its log, which now starts at 65536"
    ));
}

#[test]
fn what_a_power_cut_has_damaged_is_fetched_again() {
    let mut cluster = Cluster::start(3);
    let whole = cluster.master.log();
    let zeroed = |range: std::ops::Range<usize>| {
        let mut bytes = whole.clone();
        bytes.resize(bytes.len().max(range.end), 0);
        bytes[range].fill(0);
        bytes
    };
    // In the last body, from there on, in the last topic, a whole record, an earlier body, and after the end.
    for range in [2500..2600, 2500..3000, 2995..3000, 2000..3000, 1500..1501, 3000..7000] {
        cluster.kill();
        fs::write(cluster.replica.dir().join(FIRST_FILE), zeroed(range)).unwrap();
        cluster.replica.restart();
        wait_until(|| log_files(cluster.replica.dir()) == cluster.master_files());
    }
    assert_eq!(cluster.replica.said().matches("damaged at").count(), 6);
}

#[test]
fn a_newest_file_of_zeros_is_fetched_again() {
    let mut cluster = Cluster::start(1);
    cluster.master.store(70, 1000 - OVERHEAD);
    cluster.holds_the_whole_log();
    cluster.kill();
    fs::write(cluster.replica.dir().join("commitlog/00000000000000065536"), [0; 4096]).unwrap();
    cluster.replica.restart();
    wait_until(|| log_files(cluster.replica.dir()) == cluster.master_files());
}

#[test]
fn damage_stays_on_disk_if_the_master_cannot_send_it_again() {
    let mut cluster = Cluster::start(3);
    cluster.kill();
    let mut damaged = cluster.master.log();
    damaged[1500] ^= 1;
    fs::write(cluster.replica.dir().join(FIRST_FILE), &damaged).unwrap();
    cluster.master.lose_everything();
    cluster.replica.restart();
    assert_eq!(cluster.exit_status(), Some(1));
    assert!(fs::read(cluster.replica.dir().join(FIRST_FILE)).unwrap() == damaged);
}

#[test]
fn a_second_replica_on_the_same_folder_is_refused() {
    let mut cluster = Cluster::start(1);
    let (status, errors) = fails(cluster.replica.dir(), "--id", "2");
    assert!(status == 1 && errors.contains("another replica is using this folder"), "{status}: {errors}");
    cluster.master.store(1, 1000 - OVERHEAD);
    cluster.holds_the_whole_log();
}

#[test]
fn it_goes_on_when_its_output_is_closed() {
    let mut cluster = Cluster::start(1);
    cluster.kill();
    cluster.replica.restart_with_closed_pipes();
    cluster.master.store(1, 1000 - OVERHEAD);
    cluster.holds_the_whole_log();
    assert!(cluster.replica.child.try_wait().unwrap().is_none());
}

#[test]
fn a_table_that_is_damaged_is_replaced_by_the_masters() {
    let mut cluster = Cluster::start(1);
    let path = cluster.replica.dir().join("config/topics.json");
    let is_copied = || fs::read_to_string(&path).is_ok_and(|text| text.contains(r#""topicName":"Orders""#));
    wait_until(is_copied);
    cluster.kill();
    fs::write(&path, "{").unwrap();
    cluster.replica.restart();
    wait_until(is_copied);
    assert!(cluster.replica.said().contains("the master's will replace it"));
}

#[test]
fn it_tells_clients_that_it_serves_no_reads() {
    let cluster = Cluster::start(1);
    // A pull, and a request for the topics.
    for code in [11, 21] {
        let reply = ask(&cluster.replica.address, code, &[], &[]).unwrap();
        assert_eq!(reply.response_code(), Some(ResponseCode::SERVICE_NOT_AVAILABLE));
        assert!(format!("{:?}", reply.remark()).contains("serves no reads"), "{reply:?}");
    }
}

#[test]
#[cfg(unix)]
fn a_signal_unregisters_it() {
    let mut cluster = Cluster::start(1);
    let pid = cluster.replica.child.id().to_string();
    assert!(std::process::Command::new("kill").args(["-s", "TERM", &pid]).status().unwrap().success());
    assert_eq!(cluster.exit_status(), Some(0));
    assert!(cluster.has_unregistered());
}

/// Runs it with one option changed, and gives the exit status and standard error.
fn fails(dir: &Path, option: &str, value: &str) -> (i32, String) {
    let name_server = dead_address();
    let listen = dead_address();
    let mut options = BTreeMap::from([
        ("--namesrv", &*name_server),
        ("--cluster", "DefaultCluster"),
        ("--broker-name", "broker-a"),
        ("--id", "1"),
        ("--listen", &listen),
        ("--dir", dir.to_str().unwrap()),
    ]);
    options.insert(option, value);
    let mut command = example("replica");
    let output = command.args(options.iter().map(|(key, value)| format!("{key}={value}"))).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_bad_option_is_named() {
    let dir = TempDir::new().unwrap();
    for (option, value) in [
        ("--id", "0"),
        ("--id", "-1"),
        ("--listen", "10921"),
        ("--namesrv", "127.0.0.1"),
        ("--namesrv", ""),
        ("--cluster", ""),
        ("--broker-name", ""),
    ] {
        let (status, errors) = fails(dir.path(), option, value);
        assert!(status == 2 && errors.contains(option), "{option}={value}: {status}: {errors}");
    }

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (status, errors) = fails(dir.path(), "--listen", &taken.local_addr().unwrap().to_string());
    assert!(status == 1 && errors.contains("cannot listen on"), "{status}: {errors}");
}

#[test]
fn a_folder_that_is_no_copy_is_refused() {
    let complaint = |files: &[(&str, usize)]| {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("commitlog")).unwrap();
        files.iter().for_each(|&(name, len)| fs::write(dir.path().join(name), vec![0; len]).unwrap());
        let (status, errors) = fails(dir.path(), "--id", "1");
        assert_eq!(status, 1, "{errors}");
        errors
    };
    assert!(complaint(&[(FIRST_FILE, 100)]).contains("no record at 0"));
    assert!(complaint(&[(FIRST_FILE, 100), ("checkpoint", 4096)]).contains("a Java broker's store"));
    let with_a_gap = [(FIRST_FILE, 100), ("commitlog/00000000000000000200", 1)];
    assert!(complaint(&with_a_gap).contains("the file before this one ends at 100"));
}

#[test]
fn sound_records_after_damage_are_given_up_only_to_a_master_that_has_them() {
    // A body, a size and a magic number, each in the first record and in the second.
    for (at, masters_records) in [(500, 0), (1, 0), (5, 0), (1500, 1), (1001, 2), (1005, 2)] {
        let mut cluster = Cluster::start(3);
        let topics = cluster.replica.dir().join("config/topics.json");
        wait_until(|| topics.exists());
        cluster.kill();
        let mut damaged = cluster.master.log();
        damaged[at] ^= 1;
        fs::write(cluster.replica.dir().join(FIRST_FILE), &damaged).unwrap();
        cluster.master.keep_only(masters_records * 1000);
        cluster.replica.restart();
        assert_eq!(cluster.exit_status(), Some(1));
        assert!(fs::read(cluster.replica.dir().join(FIRST_FILE)).unwrap() == damaged);
        assert!(fs::read_to_string(topics).unwrap().contains("Orders"));
    }
}

#[test]
fn a_file_that_is_cut_before_sound_records_is_kept_aside() {
    for at in [500, 1001] {
        let mut cluster = Cluster::start(3);
        cluster.kill();
        let mut damaged = cluster.master.log();
        damaged[at] ^= 1;
        fs::write(cluster.replica.dir().join(FIRST_FILE), &damaged).unwrap();
        cluster.master.store(2, 1000 - OVERHEAD);
        cluster.replica.restart();
        wait_until(|| log_files(cluster.replica.dir()) == cluster.master_files());
        let kept = fs::read_dir(cluster.replica.dir().join("damaged")).unwrap().next().unwrap().unwrap();
        assert!(fs::read(kept.path()).unwrap() == damaged);
    }
}
