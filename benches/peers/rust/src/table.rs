//! A run as a Markdown table.

use crate::timings::{Timing, Timings, lead};

pub fn print(timings: &Timings) {
    let peers = timings.peers();
    println!("| Workload (ns per op) | {} | Times faster | Than |", peers.join(" | "));
    println!("|---|{}---:|---|", "---:|".repeat(peers.len()));
    for (workload, row) in timings.rows() {
        let cells = Vec::from_iter(peers.iter().map(|peer| cell(&row, peer)));
        let lead = lead(&row).map_or("– | –".into(), |(times, rival)| format!("{times:.2} | {rival}"));
        println!("| `{workload}` | {} | {lead} |", cells.join(" | "));
    }
}

fn cell(row: &[&Timing], peer: &str) -> String {
    let Some(timing) = row.iter().find(|t| t.peer == peer) else { return "–".into() };
    let mut cell = format!("{:.0}", timing.ns_per_op);
    if let Some(len) = timing.packed_len {
        cell += &format!(" ({len} bytes)");
    }
    if timing.wrong {
        cell += " (wrong)";
    }
    cell
}
