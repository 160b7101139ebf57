//! What Linux knows of a process.

use std::fs;

/// Linux's `USER_HZ`.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system time, of all threads.
pub fn cpu_seconds(pid: u32) -> f64 {
    times(pid, 11)
}

/// The same for the children of this process that it has waited for.
pub fn cpu_seconds_of_children() -> f64 {
    times(std::process::id(), 13)
}

fn times(pid: u32, column: usize) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1.split(' ');
    after_name.skip(column).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

/// The most memory that it has had resident, unless it has ended.
pub fn peak_mib(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<f64>().ok()? / 1024.0)
}
