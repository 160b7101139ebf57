//! The `produce` example beside Apache's Java and Go producers, against one real broker on loopback.
//!
//! It needs Linux, for `/proc`, Go, and Java, as the interop tests do.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use support::apache;
use support::bench::process;
use support::wait::wait_until;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TOPIC: &str = "orders";
/// The difference of two runs leaves out starting up, and most of Java's compiling.
const SHORT: u32 = 200_000;
const LONG: u32 = 1_000_000;

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let scratch = folder.path().to_str().unwrap();
    let jars = run(Command::new(format!("{ROOT}/spec/jars")).arg(apache::release()));
    let class_path = format!("{scratch}:{}", jars.trim());
    run(Command::new(env!("CARGO")).args(["build", "--release", "--example", "produce"]));
    run(Command::new("javac")
        .args(["-proc:none", "-cp", &class_path, "-d", scratch])
        .arg(format!("{ROOT}/benches/producers/Produce.java")));
    run(Command::new("go")
        .args(["build", "-buildvcs=false", "-o", scratch, "./produce"])
        .current_dir(format!("{ROOT}/benches/peers/go")));

    apache::tune_for_throughput();
    let name_server = apache::NameServer::start();
    let list = name_server.address();
    // By default a broker refuses sends that have waited for 200 ms, as they may on a busy machine.
    let broker = apache::Broker::start(&list, &[("brokerFastFailureEnable", "false")]);
    apache::create_topic(&list, &broker, TOPIC, 8, 8);

    let ours = |count: u32| {
        let mut command = Command::new(env::current_exe().unwrap().with_file_name("../examples/produce"));
        command.args(["--namesrv", &list, "--topic", TOPIC, "--count", &count.to_string()]);
        command
    };
    let java = |count: u32| {
        let mut command = Command::new("java");
        command.args(["-XX:+UseSerialGC", "-Xmx256m", "-Drocketmq.namesrv.domain=127.0.0.1:1"]);
        command.args([&format!("-Duser.home={scratch}"), "-cp", &class_path, "Produce"]);
        command.args([&list, TOPIC, &count.to_string()]);
        command
    };
    let go = |count: u32| {
        let mut command = Command::new(format!("{scratch}/produce"));
        command.args([&list, TOPIC, &count.to_string()]).env("HOME", scratch).env("GOGC", "400");
        command
    };
    wait_until("the route", Duration::from_secs(60), || ours(1).output().unwrap().status.success());
    // This warms the broker.
    measure(&ours, SHORT);

    println!("| Producer | Messages per CPU-second | Without the start | Messages per second | Peak MiB |");
    println!("|---|---:|---:|---:|---:|");
    for (name, command) in [("rocketmq-wire", &ours as &dyn Fn(u32) -> Command), ("Java", &java), ("Go", &go)]
    {
        let short = measure(command, SHORT);
        let long = measure(command, LONG);
        let whole = f64::from(LONG) / long.cpu;
        let warm = f64::from(LONG - SHORT) / (long.cpu - short.cpu);
        let rate = f64::from(LONG) / long.seconds;
        println!("| {name} | {whole:.0} | {warm:.0} | {rate:.0} | {:.1} |", long.peak_mib);
    }
}

struct Cost {
    cpu: f64,
    seconds: f64,
    peak_mib: f64,
}

fn measure(command: &dyn Fn(u32) -> Command, count: u32) -> Cost {
    let cpu_before = process::cpu_seconds_of_children();
    let begun = Instant::now();
    let mut peak_mib = 0.0;
    let mut child = command(count).stdout(Stdio::piped()).spawn().unwrap();
    while let Some(so_far) = process::peak_mib(child.id()) {
        peak_mib = so_far;
        thread::sleep(Duration::from_millis(20));
    }
    let said = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    assert!(child.wait().unwrap().success() && said.ends_with(&format!("sent {count} failed 0\n")), "{said}");
    Cost {
        cpu: process::cpu_seconds_of_children() - cpu_before,
        seconds: begun.elapsed().as_secs_f64(),
        peak_mib,
    }
}

fn run(command: &mut Command) -> String {
    let output =
        command.stderr(Stdio::inherit()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?} has failed");
    String::from_utf8(output.stdout).unwrap()
}
