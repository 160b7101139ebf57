//! The `namesrv` example beside Apache's name server, under the same stream of route lookups on loopback.
//!
//! It needs Linux, for `/proc`, and Java, as the interop tests do.

use std::env;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Decoder, Format, Frame};
use rocketmq_wire::json;
use rocketmq_wire::protocol::registration::{RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader, TopicRouteData};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call};
use support::apache;
use support::bench::process::{cpu_seconds, peak_mib};

const WARM_UP: Duration = Duration::from_secs(10);
const MEASURED: Duration = Duration::from_secs(5);
/// Between one and two batches are in flight.
const BATCH: usize = 64;
const BROKER: &str = "127.0.0.1:10911";

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let build = ["build", "--release", "--example", "namesrv"];
    assert!(Command::new(env!("CARGO")).args(build).status().unwrap().success());
    apache::tune_for_throughput();

    println!(
        "{:<14}{:>16}{:>12}{:>15}{:>11}",
        "server", "lookups/CPU-s", "lookups/s", "peak MiB", "ready ms"
    );
    measure("rocketmq-wire", Example::start, |ours| (ours.child.id(), ours.address.clone()));
    let name = format!("Apache {}", apache::release());
    measure(&name, apache::NameServer::start, |java| (java.pid(), java.address()));
}

fn measure<S>(name: &str, start: fn() -> S, locate: fn(&S) -> (u32, String)) {
    // The first start finds the program and brings it into the page cache.
    drop(start());
    let spawned = Instant::now();
    let server = start();
    let (pid, address) = locate(&server);
    let mut load = Load::connect(&address);
    assert_eq!(load.ask(&lookup()).response_code(), Some(ResponseCode::TOPIC_NOT_EXIST));
    let ready = spawned.elapsed().as_secs_f64() * 1000.0;

    assert_eq!(load.ask(&registration()).response_code(), Some(ResponseCode::SUCCESS));
    load.run(WARM_UP);
    let cpu_before = cpu_seconds(pid);
    let begun = Instant::now();
    let lookups = load.run(MEASURED) as f64;
    let per_cpu_second = lookups / (cpu_seconds(pid) - cpu_before);
    let per_second = lookups / begun.elapsed().as_secs_f64();
    println!(
        "{name:<14}{per_cpu_second:>16.0}{per_second:>12.0}{:>15.1}{ready:>11.1}",
        peak_mib(pid).unwrap()
    );
}

fn lookup() -> Frame {
    Call::<GetRoute>::new(&GetRouteHeader::new("orders")).to_frame(&Format::default()).unwrap()
}

fn registration() -> Frame {
    let header = RegisterBrokerHeader::new("DefaultCluster", "broker-a", BrokerId::MASTER, BROKER);
    let mut body = RegisterBrokerBody::default();
    body.configs.topics = ["orders", "payments"].into_iter().map(TopicConfig::new).collect();
    Call::<RegisterBroker>::with_body(&header, &body).to_frame(&Format::default()).unwrap()
}

struct Load {
    socket: TcpStream,
    decoder: Decoder,
    input: BytesMut,
}

impl Load {
    fn connect(address: &str) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self { socket, decoder: Decoder::new(), input: BytesMut::new() }
    }

    /// Keeps lookups in flight for so long, checks each reply, and says how many there were.
    fn run(&mut self, period: Duration) -> usize {
        let request = lookup();
        let expected = self.ask(&request);
        let route: TopicRouteData = json::from_slice(expected.body()).unwrap();
        assert_eq!(route.broker("broker-a").unwrap().addresses[&BrokerId::MASTER], BROKER);

        let batch = request.as_bytes().repeat(BATCH);
        let end = Instant::now() + period;
        let mut answered = 0;
        let mut in_flight = 0;
        loop {
            while in_flight <= BATCH && Instant::now() < end {
                self.socket.write_all(&batch).unwrap();
                in_flight += BATCH;
            }
            if in_flight == 0 {
                return answered;
            }
            let reply = self.receive();
            assert_eq!((reply.code(), reply.body()), (expected.code(), expected.body()));
            answered += 1;
            in_flight -= 1;
        }
    }

    fn ask(&mut self, request: &Frame) -> Frame {
        self.socket.write_all(request.as_bytes()).unwrap();
        self.receive()
    }

    fn receive(&mut self) -> Frame {
        loop {
            if let Some(frame) = self.decoder.decode(&mut self.input).unwrap() {
                return frame;
            }
            let mut chunk = [0; 1 << 16];
            let count = self.socket.read(&mut chunk).expect("no reply");
            assert_ne!(count, 0, "the server has closed the connection");
            self.input.extend_from_slice(&chunk[..count]);
        }
    }
}

/// The release build of the example. Dropping it ends it.
struct Example {
    child: Child,
    address: String,
}

impl Example {
    fn start() -> Self {
        let program = env::current_exe().unwrap().with_file_name("../examples/namesrv");
        let mut command = Command::new(program);
        command.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut example = Self { child: command.spawn().unwrap(), address: String::new() };
        let line = BufReader::new(example.child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        example.address = line.strip_prefix("listening on ").unwrap().into();
        example
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
