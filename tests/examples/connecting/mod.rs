//! Both drivers, with hosts that have several addresses, that are slow to accept, or that need a thread to look up.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, thread};

use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::Time;
use rocketmq_wire::transport::{Config, Event, Pool};
use support::drivers::{Output, blocking};
use support::ports::free_port;
use support::programs::example;

use crate::mocks::{accept, converse, name_server, route, route_line, run, server};
use crate::peer::{connect, exchange, lookup};
use crate::process::{TWO_GIB, limited, start_server, wait_until};

/// A listener whose queue is full, so that Linux answers no further connect until it accepts.
struct Silent {
    listener: TcpListener,
    _queued: TcpStream,
}

impl Silent {
    fn at(address: &str) -> Self {
        // Only tokio's socket can set the length of the queue.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _context = runtime.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(address.parse().unwrap()).unwrap();
        let listener = socket.listen(0).unwrap().into_std().unwrap();
        listener.set_nonblocking(false).unwrap();
        let queued = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Self { listener, _queued: queued }
    }

    fn address(&self) -> SocketAddr {
        self.listener.local_addr().unwrap()
    }

    /// Whether any process is trying to connect to it.
    fn is_dialled(&self) -> bool {
        let SocketAddr::V4(address) = self.address() else { unreachable!() };
        let syn_sent =
            format!(" {:08X}:{:04X} 02 ", u32::from_ne_bytes(address.ip().octets()), address.port());
        fs::read_to_string("/proc/net/tcp").unwrap().contains(&syn_sent)
    }
}

/// An example for which every host name has these addresses.
fn resolving_to(addresses: &str, name: &str) -> Command {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| {
        let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libhosts.so");
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "tests/examples/connecting/hosts.rs", "-o"]);
        let (status, _, errors) = run(rustc.arg(&library).current_dir(env!("CARGO_MANIFEST_DIR")));
        assert_eq!(status, 0, "{errors}");
        library
    });
    let mut command = example(name);
    command.env("LD_PRELOAD", library).env("ADDRESSES", addresses);
    command
}

#[test]
fn the_last_address_of_a_host_is_reached_past_silent_and_refusing_ones() {
    // It is the name server and the broker, under a name that needs no DNS even if nothing were preloaded.
    let port = free_port();
    let host = format!("localhost:{port}");
    let listener = TcpListener::bind(("127.0.0.99", port)).unwrap();
    let broker = host.clone();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let broker = broker.clone();
            let answer = move |request: &Frame| match request.code() {
                105 => [route(request, &broker, 1)],
                _ => [accept(request)],
            };
            thread::spawn(move || converse(stream, answer));
        }
    });
    let silent = Vec::from_iter((2..22).map(|last| Silent::at(&format!("127.0.0.{last}:{port}"))));
    let all_silent = Vec::from_iter(silent.iter().map(|it| it.address().ip().to_string())).join(" ");

    for first in ["127.0.0.2", "127.0.0.50", "127.0.0.2 127.0.0.50 127.0.0.3", &all_silent] {
        let addresses = format!("{first} 127.0.0.99");
        let found = run(resolving_to(&addresses, "route").args(["-n", &host, "--json", "orders"]));
        assert_eq!(found, (0, route_line("orders", 1) + "\n", String::new()), "{first}");
    }
    for first in ["127.0.0.2", "127.0.0.50 127.0.0.2"] {
        let addresses = format!("{first} 127.0.0.99");
        let sent = run(resolving_to(&addresses, "produce").args(["-n", &host, "-t", "orders", "-c", "1"]));
        assert_eq!((sent.0, &*sent.1), (0, "sent 1 failed 0\n"), "{first}: {}", sent.2);
    }

    let (_proxy, address) = start_server(resolving_to("127.0.0.2 127.0.0.99", "proxy").args(["-n", &host]));
    let client = connect(&address);
    assert_eq!(exchange(&client, &lookup("orders")).unwrap().code(), 0);
    wait_until("the attempt that lost to end", || !silent[0].is_dialled());
}

#[test]
fn a_host_whose_addresses_all_refuse_fails_with_the_cause() {
    let host = format!("localhost:{}", free_port());
    for (name, arguments) in [("route", &["orders"][..]), ("produce", &["-t", "orders", "-c", "1"])] {
        let (status, _, errors) =
            run(resolving_to("127.0.0.2 127.0.0.3", name).args(["-n", &host]).args(arguments));
        assert!(status == 1 && errors.contains("Connection refused"), "{errors}");
    }
}

fn dialling(silent: &Silent, connect_timeout: Duration) -> Pool {
    let mut pool = Pool::new(Config::default().connect_timeout(connect_timeout), Time::ZERO).unwrap();
    pool.connect(Time::ZERO, &silent.address().into()).unwrap();
    pool
}

/// A pool that connects to a listener which is silent for 2.5 s.
fn dialling_a_slow_host() -> Pool {
    let silent = Silent::at("127.0.0.1:0");
    let pool = dialling(&silent, Duration::from_secs(30));
    thread::spawn(move || {
        thread::sleep(Duration::from_millis(2500));
        Vec::from_iter(silent.listener.incoming().take(2))
    });
    pool
}

#[test]
fn the_blocking_driver_waits_as_long_as_the_machine_does() {
    let mut driver = blocking::Driver::new(dialling_a_slow_host()).unwrap();
    assert!(matches!(driver.next().unwrap(), Output::Event(Event::Connected { .. })));
    assert!(driver.now() > Time::from_millis(2000));
}

#[test]
fn attempts_end_when_the_machine_gives_up() {
    let silent = Silent::at("127.0.0.1:0");
    let mut driver = blocking::Driver::new(dialling(&silent, Duration::from_secs(30))).unwrap();
    wait_until("an attempt", || {
        assert!(driver.next_before(driver.now() + Duration::from_millis(10)).unwrap().is_none());
        silent.is_dialled()
    });
    driver.machine.shutdown(driver.now());
    assert!(matches!(driver.next().unwrap(), Output::Event(Event::Closed { .. })));
    assert!(!silent.is_dialled());
}

/// An example whose threads would each need more memory than it may have.
fn without_threads(name: &str) -> Command {
    let mut command = limited(TWO_GIB, name);
    command.env("RUST_MIN_STACK", (4_u64 << 30).to_string());
    command
}

#[test]
fn a_thread_that_cannot_be_had_is_an_error_and_no_panic() {
    let by_ip = name_server(&server(accept), 1);
    let by_name = by_ip.replace("127.0.0.1", "localhost");
    let url = format!("http://{by_ip}/");
    let runs: [(&str, &[&str], i32, &str); 7] = [
        ("route", &["-n", &by_ip, "orders"], 0, ""),
        ("route", &["-n", &by_name, "orders"], 1, "no thread"),
        ("route", &["--ws-addr", &url, "orders"], 1, "no thread"),
        ("route", &[], 1, "route: "),
        ("produce", &["-n", &by_ip, "-t", "orders", "-c", "1"], 0, ""),
        ("produce", &["-n", &by_name, "-t", "orders", "-c", "1"], 1, "no thread"),
        ("namesrv", &["--listen", "127.0.0.1:0"], 1, "namesrv: "),
    ];
    for (name, arguments, expected, complaint) in runs {
        let (status, _, errors) = run(without_threads(name).args(arguments));
        assert!(status == expected && errors.contains(complaint), "{name} {arguments:?}: {status}: {errors}");
    }
    for (list, is_served) in [(by_ip, true), (by_name, false)] {
        let (_proxy, address) = start_server(without_threads("proxy").args(["-n", &list]));
        for _ in 0..2 {
            assert_eq!(exchange(&connect(&address), &lookup("orders")).is_some(), is_served);
        }
    }
}
