//! A run's JSON lines.

use serde::Deserialize;
use std::error::Error;

pub const OURS: &str = "rocketmq-wire";

#[derive(Deserialize)]
pub struct Timing {
    pub peer: String,
    pub workload: String,
    pub ns_per_op: f64,
    /// The average size of what a compressor has written.
    pub packed_len: Option<u64>,
    #[serde(default)]
    pub wrong: bool,
}

pub struct Timings(Vec<Timing>);

impl Timings {
    pub fn read(file: &str) -> Result<Self, Box<dyn Error>> {
        let lines = std::fs::read_to_string(file)?;
        let mut timings: Vec<Timing> =
            serde_json::Deserializer::from_str(&lines).into_iter().collect::<Result<_, _>>()?;
        // `WORKLOAD/scan` is a second floor of the same workload: a column, not a row.
        for timing in &mut timings {
            if let Some(workload) = timing.workload.strip_suffix("/scan") {
                timing.workload = workload.to_owned();
                timing.peer += "/scan";
            }
        }
        if timings.is_empty() { Err("no timings".into()) } else { Ok(Self(timings)) }
    }

    pub fn peers(&self) -> Vec<&str> {
        distinct(self.0.iter().map(|t| &*t.peer))
    }

    /// Each workload with its timings. The fastest comes first, so a search finds the best of several runs.
    pub fn rows(&self) -> Vec<(&str, Vec<&Timing>)> {
        let row = |workload| {
            let mut row = Vec::from_iter(self.0.iter().filter(|t| t.workload == workload));
            row.sort_by(|a, b| a.ns_per_op.total_cmp(&b.ns_per_op));
            (workload, row)
        };
        distinct(self.0.iter().map(|t| &*t.workload)).into_iter().map(row).collect()
    }
}

/// The fastest codec of a row that is right, among some peers.
pub fn best<'a>(row: &[&'a Timing], among: impl Fn(&str) -> bool) -> Option<&'a Timing> {
    row.iter().copied().find(|t| !t.wrong && !t.peer.starts_with("floor") && among(&t.peer))
}

/// Our lead over the fastest other codec, and its name.
pub fn lead<'a>(row: &[&'a Timing]) -> Option<(f64, &'a str)> {
    let ours = best(row, |peer| peer == OURS)?;
    let rival = best(row, |peer| peer != OURS)?;
    Some((rival.ns_per_op / ours.ns_per_op, &rival.peer))
}

/// In order of first appearance.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
