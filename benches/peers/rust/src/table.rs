//! Turns a run's JSON lines into a Markdown table.

use serde::Deserialize;
use std::error::Error;

const OURS: &str = "rocketmq-wire";

#[derive(Deserialize)]
struct Timing {
    peer: String,
    workload: String,
    ns_per_op: f64,
    #[serde(default)]
    wrong: bool,
}

pub fn print(file: &str) -> Result<(), Box<dyn Error>> {
    let lines = std::fs::read_to_string(file)?;
    let mut timings: Vec<Timing> =
        serde_json::Deserializer::from_str(&lines).into_iter().collect::<Result<_, _>>()?;
    if timings.is_empty() {
        return Err("no timings".into());
    }
    // `WORKLOAD/scan` is a second floor of the same workload: a column, not a row.
    for timing in &mut timings {
        if let Some(workload) = timing.workload.strip_suffix("/scan") {
            timing.workload = workload.to_owned();
            timing.peer += "/scan";
        }
    }

    let peers = distinct(timings.iter().map(|t| &*t.peer));
    println!("| Workload (ns per op) | {} | Times faster | Than |", peers.join(" | "));
    println!("|---|{}---:|---|", "---:|".repeat(peers.len()));
    for workload in distinct(timings.iter().map(|t| &*t.workload)) {
        let mut row: Vec<_> = timings.iter().filter(|t| t.workload == workload).collect();
        // Fastest first, so each `find` gives the best result, also in a file of several runs.
        row.sort_by(|a, b| a.ns_per_op.total_cmp(&b.ns_per_op));
        let cells: Vec<_> = peers.iter().map(|peer| cell(&row, peer)).collect();
        println!("| `{workload}` | {} | {} |", cells.join(" | "), lead(&row).unwrap_or("– | –".into()));
    }
    Ok(())
}

fn cell(row: &[&Timing], peer: &str) -> String {
    match row.iter().find(|t| t.peer == peer) {
        Some(t) => format!("{:.1}{}", t.ns_per_op, if t.wrong { " (wrong)" } else { "" }),
        None => "–".into(),
    }
}

/// The last two cells: our lead over the fastest other codec that is right, and its name.
fn lead(row: &[&Timing]) -> Option<String> {
    let codecs = || row.iter().filter(|t| !t.wrong && !t.peer.starts_with("floor"));
    let ours = codecs().find(|t| t.peer == OURS)?;
    let rival = codecs().find(|t| t.peer != OURS)?;
    Some(format!("{:.2} | {}", rival.ns_per_op / ours.ns_per_op, rival.peer))
}

/// In order of first appearance.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
