//! Every program, with a pipe that nobody reads or that has been closed.

use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Envelope;
use support::ports::dead_address;
use support::programs::example;

use crate::mocks::{Dial, accept, bare, dead, name_server, route, run, server};
use crate::peer::{connect, exchange, lookup, receive, registration, request};
use crate::process::{signal, wait_until};

const CAPTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/spec/vectors/cluster.pcap");

/// Dropping it ends the program.
struct Process(Child);

impl Process {
    fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap())
    }

    fn wait(&mut self) -> Option<i32> {
        wait_until("the program to end", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A pipe whose reader has gone. It is a process, since a child that another test is starting could hold ours open.
fn closed() -> Stdio {
    let mut reader = Command::new("true").stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = reader.stdin.take().unwrap();
    reader.wait().unwrap();
    while pipe.write_all(b".").is_ok() {}
    pipe.into()
}

/// A pipe that takes no more while its reader is kept.
fn full() -> (PipeReader, Stdio) {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&[b'\n'; 64 << 10]).unwrap();
    (reader, writer.into())
}

fn serving(name: &str, options: &[&str], out: Stdio, errors: Stdio) -> (Process, String) {
    let address = dead_address();
    let mut command = example(name);
    let process =
        Process::start(command.args(["--listen", &address]).args(options).stdout(out).stderr(errors));
    wait_until("the program to listen", || TcpStream::connect(&address).is_ok());
    (process, address)
}

/// Runs that end by themselves: the program, its arguments and its exit status. Those that fail say so on stderr.
fn finite_runs() -> Vec<(&'static str, Vec<String>, i32)> {
    let good = name_server(&server(accept), 1);
    let refusing = name_server(&server(|request| bare(request, ResponseCode::NO_PERMISSION)), 1);
    let empty = name_server(&dead(), 0);
    let words = |text: String| Vec::from_iter(text.split(' ').map(String::from));
    vec![
        ("route", words(format!("-n {good} orders")), 0),
        ("route", words(format!("-n {good} orders missing")), 1),
        ("route", words(format!("-n {good} missing orders")), 1),
        ("route", words("--no-such-option".into()), 2),
        ("route", words("--help".into()), 0),
        ("route", Vec::new(), 0),
        ("produce", words(format!("-n {good} -t orders -c 3")), 0),
        ("produce", words(format!("-n {refusing} -t orders -c 3")), 1),
        ("pull", words(format!("-n {empty} -t orders")), 0),
        ("pull", words(format!("-n {refusing} -t orders")), 1),
        ("inspect", vec![CAPTURE.into()], 0),
        ("inspect", words("/dev/null".into()), 1),
        ("namesrv", words(format!("--listen {good}")), 1),
        ("proxy", words(format!("-n {good} --listen {good}")), 1),
    ]
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_status_nor_the_other_stream() {
    for (name, arguments, status) in finite_runs() {
        let (_, out, errors) = run(example(name).args(&arguments));
        let without_out = run(example(name).args(&arguments).stdout(closed()));
        let without_errors = run(example(name).args(&arguments).stderr(closed()));
        let lines = |text: &str| text.lines().count();
        assert_eq!((without_out.0, lines(&without_out.2)), (status, lines(&errors)), "{name} {arguments:?}");
        assert_eq!(
            (without_errors.0, lines(&without_errors.1)),
            (status, lines(&out)),
            "{name} {arguments:?}"
        );
    }
}

#[test]
fn a_full_log_keeps_no_program_from_ending() {
    let runs = finite_runs().into_iter().map(|(name, arguments, status)| {
        let (reader, errors) = full();
        let process = Process::start(example(name).args(&arguments).stdout(Stdio::null()).stderr(errors));
        (process, reader, status, format!("{name} {arguments:?}"))
    });
    for (mut process, _reader, status, what) in Vec::from_iter(runs) {
        assert_eq!(process.wait(), Some(status), "{what}");
    }
}

#[test]
fn output_that_cannot_be_stored_is_a_failure() {
    for (name, arguments, status) in finite_runs() {
        if status == 0 && arguments != ["--help"] {
            let full_disk = std::fs::File::create("/dev/full").unwrap();
            let (status, _, errors) = run(example(name).args(&arguments).stdout(full_disk));
            assert!(status == 1 && errors.contains("No space left"), "{name}: {status}: {errors}");
        }
    }
}

#[test]
fn watching_ends_without_a_reader_and_goes_on_without_a_log() {
    let list = name_server(&dead(), 1);
    let watch = ["--watch", "--interval", "0.02", "orders"];
    let ended = run(example("route").args(["--namesrv", &list]).args(watch).stdout(closed()));
    assert_eq!(ended, (0, String::new(), String::new()));

    let (_reader, full) = full();
    for errors in [closed(), full] {
        let is_known = Dial::new(false);
        let list = server({
            let is_known = is_known.clone();
            move |request| match is_known.get() {
                true => route(request, "127.0.0.1:1", 1),
                false => bare(request, ResponseCode::TOPIC_NOT_EXIST),
            }
        });
        let mut command = example("route");
        command.args(["--namesrv", &list]).args(watch).stdout(Stdio::piped()).stderr(errors);
        let mut process = Process::start(&mut command);
        is_known.wait_for_looks(3);
        is_known.set(true);
        let line = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(line.starts_with("orders: 1 queues"), "{line}");
    }
}

#[test]
fn servers_go_on_with_both_pipes_closed_or_the_log_full() {
    let upstream = name_server("127.0.0.1:1", 1);
    for (name, options) in [("namesrv", &[][..]), ("proxy", &["--namesrv", &upstream])] {
        let (_reader, full) = full();
        for errors in [closed(), full] {
            let (_process, address) = serving(name, options, closed(), errors);
            for _ in 0..3 {
                // Each is worth a line.
                let mut stranger = connect(&address);
                stranger.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
                assert!(receive(&stranger).is_none());
            }
            assert_eq!(exchange(&connect(&address), &lookup("missing")).unwrap().code(), 17, "{name}");
        }
    }
}

/// Makes `namesrv` log so many lines of 1 kB, each with its number.
fn log_lines(stream: &TcpStream, count: usize) {
    for number in 0..count {
        let name = format!("{number}:{}", "x".repeat(900));
        assert_eq!(exchange(stream, &registration(&name, &format!("b{number}:1"), 0)).unwrap().code(), 0);
    }
}

#[test]
fn every_line_is_written_or_counted_when_the_log_is_read_again() {
    let (mut process, address) = serving("namesrv", &[], Stdio::null(), Stdio::piped());
    let stream = connect(&address);
    log_lines(&stream, 1000);

    let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines();
    let mut next = 0;
    let mut dropped = 0;
    while next < 1000 {
        let line = lines.next().unwrap().unwrap();
        if let Some(rest) = line.strip_prefix("namesrv: dropped ") {
            let count: usize = rest.split(' ').next().unwrap().parse().unwrap();
            next += count;
            dropped += count;
        } else {
            assert!(line.starts_with(&format!("namesrv: broker \"{next}:x")), "{next}: {line}");
            next += 1;
        }
    }
    assert!(next == 1000 && dropped > 0, "{dropped} of {next}");
}

#[test]
fn sigterm_stops_a_server_whose_log_is_not_read() {
    let (mut process, address) = serving("namesrv", &[], Stdio::null(), Stdio::piped());
    let stream = connect(&address);
    log_lines(&stream, 200);
    signal(process.0.id(), "TERM");
    assert_eq!(process.wait(), Some(0));
}

#[test]
fn the_last_lines_are_written_at_exit() {
    let (mut process, address) = serving("namesrv", &[], Stdio::null(), Stdio::piped());
    let stream = connect(&address);
    log_lines(&stream, 1);
    signal(process.0.id(), "TERM");
    assert_eq!(process.wait(), Some(0));
    let log = io::read_to_string(process.0.stderr.take().unwrap()).unwrap();
    assert!(log.lines().count() == 2 && log.contains("has left"), "{log}");
}

#[test]
fn inspect_waits_for_a_full_log_only_once() {
    let input = [b"\x01junk", &request(106, &[], b"").as_bytes()[..]].concat().repeat(2);
    let file = tempfile::NamedTempFile::new().unwrap();
    // Half a second for each warning would be minutes.
    std::fs::write(&file, input.repeat(500)).unwrap();
    assert!(run(example("inspect").arg(file.path())).2.lines().count() >= 1000);
    let (_reader, errors) = full();
    let mut process =
        Process::start(example("inspect").arg(file.path()).stdout(Stdio::null()).stderr(errors));
    assert_eq!(process.wait(), Some(0));
}

#[test]
fn a_long_line_is_cut() {
    let remark = "x".repeat(1 << 20);
    let broker = server(move |request| {
        Envelope::reply(request, ResponseCode::NO_PERMISSION).remark(&*remark).to_frame(&(), b"").unwrap()
    });
    let (_, _, errors) = run(example("pull").args(["-n", &name_server(&broker, 1), "-t", "orders"]));
    assert!(errors.ends_with("x…\n") && errors.len() < 9000, "{} bytes", errors.len());
}
