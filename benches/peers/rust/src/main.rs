//! Usage: `peers PEER CORPUS [odd | list | WORKLOAD [count]]`, or `peers (table | chart) FILE`.
//! README.md defines the workloads.

#[path = "../../../../support/src/bench/allocations.rs"]
#[allow(dead_code, reason = "only the calls are counted here")]
mod allocations;
mod chart;
mod floor;
mod harness;
mod protocol;
mod serde_baseline;
mod table;
mod timings;
mod v4;
mod wire;
#[path = "../../../../support/src/bench/workloads/mod.rs"]
mod workloads;

use harness::{Harness, odd};

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

fn main() {
    if let [_, mode, file] = &std::env::args().collect::<Vec<_>>()[..]
        && (mode == "table" || mode == "chart")
    {
        let timings = timings::Timings::read(file).unwrap_or_else(|error| fail(&format!("{file}: {error}")));
        return if mode == "table" { table::print(&timings) } else { chart::print(&timings) };
    }
    let h = Harness::from_args();
    match (h.peer.as_str(), h.mode == "odd") {
        ("rocketmq-wire", false) => wire::run(&h),
        ("rocketmq-wire", true) => odd(&h, wire::read),
        ("floor", false) => floor::run(&h),
        ("serde-json", false) => serde_baseline::run(&h),
        ("rocketmq-protocol", false) => protocol::run(&h),
        ("rocketmq-client-v4", false) => v4::run(&h),
        ("rocketmq-protocol", true) => odd(&h, protocol::read),
        ("rocketmq-client-v4", true) => odd(&h, v4::read),
        // These two are yardsticks, with no general reader to try on odd input.
        ("floor" | "serde-json", true) => {}
        (peer, _) => fail(&format!("no such peer: {peer}")),
    }
}

fn fail(reason: &str) -> ! {
    eprintln!("{reason}");
    std::process::exit(1)
}
