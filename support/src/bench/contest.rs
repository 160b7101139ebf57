//! One of our examples, and programs on Apache's Java and Go clients, doing the same work against a real broker.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use tempfile::{NamedTempFile, TempDir};

use super::process;
use crate::apache;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The difference of two runs leaves out starting up, and most of Java's compiling.
pub const SHORT: u32 = 200_000;
pub const LONG: u32 = 1_000_000;

pub struct Contest {
    pub broker: apache::Broker,
    name_server: apache::NameServer,
    scratch: TempDir,
    class_path: String,
    java_class: String,
    go_program: String,
}

impl Contest {
    /// Builds the programs, and starts the servers. `java_file` is in `benches`, and `go_program` in `benches/peers/go`.
    pub fn prepare(examples: &[&str], java_file: &str, go_program: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().to_str().unwrap();
        let jars = run(Command::new(format!("{ROOT}/spec/jars")).arg(apache::release()));
        let class_path = format!("{folder}:{}", jars.trim());
        for example in examples {
            run(Command::new(env!("CARGO")).args(["build", "--release", "--example", example]));
        }
        run(Command::new("javac")
            .args(["-proc:none", "-cp", &class_path, "-d", folder])
            .arg(format!("{ROOT}/benches/{java_file}")));
        run(Command::new("go")
            .args(["build", "-buildvcs=false", "-o", folder, &format!("./{go_program}")])
            .current_dir(format!("{ROOT}/benches/peers/go")));

        apache::tune_for_throughput();
        let name_server = apache::NameServer::start();
        // By default a broker refuses requests that have waited for a while, as they may on a busy machine.
        let broker = apache::Broker::start(&name_server.address(), &[("brokerFastFailureEnable", "false")]);
        let java_class = Path::new(java_file).file_stem().unwrap().to_str().unwrap().into();
        Self { broker, name_server, scratch, class_path, java_class, go_program: go_program.into() }
    }

    pub fn name_servers(&self) -> String {
        self.name_server.address()
    }

    pub fn ours(&self, example: &str) -> Command {
        Command::new(env::current_exe().unwrap().with_file_name(format!("../examples/{example}")))
    }

    pub fn java(&self) -> Command {
        let mut command = Command::new("java");
        command.args(["-XX:+UseSerialGC", "-Xmx256m", "-Drocketmq.namesrv.domain=127.0.0.1:1"]);
        command.arg(format!("-Duser.home={}", self.scratch.path().display()));
        command.args(["-cp", &self.class_path, &self.java_class]);
        command
    }

    pub fn go(&self) -> Command {
        let mut command = Command::new(self.scratch.path().join(&self.go_program));
        command.env("HOME", self.scratch.path()).env("GOGC", "400");
        command
    }
}

pub fn print_head(role: &str) {
    println!("| {role} | Messages per CPU-second | Without the start | Messages per second | Peak MiB |");
    println!("|---|---:|---:|---:|---:|");
}

/// Runs a program for [`SHORT`] and for [`LONG`] messages.
pub fn print_row(name: &str, command: impl Fn(u32) -> Command, last_line: impl Fn(u32) -> String) {
    print_row_of(name, 1, command, last_line);
}

/// Like [`print_row`], with so many times the messages.
pub fn print_row_of(
    name: &str,
    times: u32,
    command: impl Fn(u32) -> Command,
    last_line: impl Fn(u32) -> String,
) {
    let few = times * SHORT;
    let many = times * LONG;
    let short = measure(command(few), &last_line(few));
    let long = measure(command(many), &last_line(many));
    let whole = f64::from(many) / long.cpu;
    let warm = f64::from(many - few) / (long.cpu - short.cpu);
    let rate = f64::from(many) / long.seconds;
    println!("| {name} | {whole:.0} | {warm:.0} | {rate:.0} | {:.1} |", long.peak_mib);
}

pub struct Cost {
    cpu: f64,
    seconds: f64,
    peak_mib: f64,
}

/// The program must succeed, and end its output with this line.
pub fn measure(mut command: Command, last_line: &str) -> Cost {
    let output = NamedTempFile::new().unwrap();
    let file = File::options().append(true).open(output.path()).unwrap();
    let cpu_before = process::cpu_seconds_of_children();
    let begun = Instant::now();
    let mut peak_mib = 0.0;
    let mut child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
    while let Some(so_far) = process::peak_mib(child.id()) {
        peak_mib = so_far;
        thread::sleep(Duration::from_millis(20));
    }
    let status = child.wait().unwrap();
    let said = fs::read_to_string(output.path()).unwrap();
    assert!(status.success() && said.ends_with(last_line), "{said}");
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
