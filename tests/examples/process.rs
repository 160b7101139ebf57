//! Programs under the system's limits, and what Linux tells of them.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use support::programs::{Running, example};

pub const TWO_GIB: &str = "-v 2097152";

/// An example under a limit, which is given as to `ulimit`.
pub fn limited(limit: &str, name: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("ulimit {limit} && exec \"$0\" \"$@\"")).arg(example(name).get_program());
    command.env_remove("NAMESRV_ADDR");
    command
}

/// Starts `namesrv` or `proxy` on a free port, and gives its address too.
pub fn start_server(command: &mut Command) -> (Running, String) {
    let server = Running::start(command.args(["--listen", "127.0.0.1:0"]));
    let address = server.out.next().strip_prefix("listening on ").unwrap().to_owned();
    (server, address)
}

pub fn signal(id: u32, name: &str) {
    assert!(Command::new("kill").args(["-s", name, &id.to_string()]).status().unwrap().success());
}

/// A line of `/proc/ID/status`, such as `Threads`.
pub fn status(id: u32, name: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.unwrap().trim().to_owned()
}

pub fn peak_mib(id: u32) -> usize {
    status(id, "VmHWM").trim_end_matches(" kB").parse::<usize>().unwrap() >> 10
}

pub fn descriptors(id: u32) -> usize {
    fs::read_dir(format!("/proc/{id}/fd")).unwrap().count()
}

#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(30), "waited in vain for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
