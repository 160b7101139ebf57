//! `namesrv`: starting, stopping and its KV file. Also the cluster that `route` starts for itself.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use rocketmq_wire::frame::Frame;
use support::programs::{Running, example};

use crate::mocks::{run, silent};
use crate::peer::{connect, exchange, request};

const JAVAS_FILE: &str = "{\n\t\"configTable\":{\n\t\t\"n\":{\n\t\t\t\"old\":\"a:8\"\n\t\t}\n\t}\n}";

fn namesrv(kv: Option<&Path>) -> Command {
    let mut command = example("namesrv");
    command.args(["--listen", "127.0.0.1:0"]).args(kv.iter().flat_map(|kv| [Path::new("--kv"), kv]));
    command
}

fn start(kv: Option<&Path>) -> (Running, TcpStream) {
    let server = Running::start(&mut namesrv(kv));
    let stream = connect(server.out.next().strip_prefix("listening on ").unwrap());
    (server, stream)
}

fn ask(stream: &TcpStream, code: i32, fields: &[(&str, &str)]) -> Frame {
    exchange(stream, &request(code, fields, b"")).unwrap()
}

fn put(stream: &TcpStream, key: &str, value: &str) -> i32 {
    ask(stream, 100, &[("namespace", "n"), ("key", key), ("value", value)]).code()
}

fn get(stream: &TcpStream, key: &str) -> Option<String> {
    ask(stream, 101, &[("namespace", "n"), ("key", key)]).field("value").map(String::from)
}

#[test]
fn logs_brokers_coming_and_going() {
    let (server, stream) = start(None);
    let broker =
        [("clusterName", "C"), ("brokerName", "a"), ("brokerId", "0"), ("brokerAddr", "127.0.0.1:1")];
    assert_eq!(ask(&stream, 103, &broker).code(), 0);
    drop(stream);
    for change in ["joined", "left"] {
        let line = server.errors.next();
        assert!(line.contains("127.0.0.1:1") && line.contains(change), "{line}");
    }
}

#[test]
fn a_port_in_use_is_named() {
    let taken = silent();
    let (status, out, errors) = run(example("namesrv").args(["--listen", &taken]));
    assert_eq!((status, &*out), (1, ""));
    assert!(errors.contains(&format!("cannot listen on {taken}")), "{errors}");
}

#[test]
#[cfg(unix)]
fn ctrl_c_stops_it_cleanly() {
    let (mut server, stream) = start(None);
    assert_eq!(put(&stream, "k", "v"), 0);
    assert_eq!(server.interrupt(), Some(0));
}

#[test]
fn rubbish_costs_only_its_senders_connection() {
    let (server, stream) = start(None);
    let mut other = TcpStream::connect(stream.peer_addr().unwrap()).unwrap();
    other.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    assert!(server.errors.next().contains(&format!("closed {}", other.local_addr().unwrap())));
    assert_eq!(other.read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(ask(&stream, 106, &[]).code(), 0);
}

#[test]
fn javas_file_is_taken_over_and_a_change_survives_a_kill() {
    for bom in ["", "\u{feff}"] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("kvConfig.json");
        fs::write(&file, [bom, JAVAS_FILE].concat()).unwrap();
        let (server, stream) = start(Some(&file));
        assert_eq!(put(&stream, "new", "é"), 0);
        drop(server);

        let (_server, stream) = start(Some(&file));
        assert_eq!(["old", "new"].map(|key| get(&stream, key).unwrap()), ["a:8", "é"]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_damaged_file_is_refused_and_left_as_it_is() {
    let whole = JAVAS_FILE.as_bytes();
    for damaged in
        [&whole[..whole.len() - 1], b"\0\0\0\0", br#"{"other":1}"#, b"{\"configTable\":{\"\xff\":{}}}"]
    {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, damaged).unwrap();
        let mut server = Running::start(&mut namesrv(Some(file.path())));
        assert!(server.errors.next().contains(file.path().to_str().unwrap()));
        assert_eq!(server.wait(), Some(1));
        assert_eq!(fs::read(&file).unwrap(), damaged);
    }
}

#[test]
fn a_change_that_cannot_be_saved_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, stream) = start(Some(&folder.path().join("new/kvConfig.json")));
    assert_eq!(put(&stream, "k", "saved"), 0);
    folder.close().unwrap();
    assert_eq!(put(&stream, "k", "lost"), 1);
    assert_eq!(get(&stream, "k").unwrap(), "saved");
}

#[test]
fn route_without_arguments_asks_an_embedded_cluster() {
    let (status, out, errors) = run(&mut example("route"));
    assert_eq!((status, errors.lines().count()), (0, 1), "{errors}");
    assert!(errors.contains("embedded") && errors.matches("127.0.0.1:").count() == 2, "{errors}");
    assert!(out.starts_with("orders: 4 queues to publish to") && out.contains("payments: 2 queues"), "{out}");
}

#[test]
fn route_with_a_topic_and_no_name_server_is_a_usage_error() {
    let (status, out, errors) = run(example("route").arg("orders"));
    assert_eq!((status, &*out), (2, ""));
    assert!(errors.contains("--namesrv"), "{errors}");
}
