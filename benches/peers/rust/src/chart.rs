//! A run as an SVG bar chart, with a panel for each workload.

use crate::timings::{OURS, Timing, Timings, best, lead};

const FAMILIES: [(&str, &str); 4] =
    [(OURS, "#c2410c"), ("Java", "#475569"), ("other Rust", "#7c8ca1"), ("Go", "#b4bfcd")];
const PANEL_WIDTH: usize = 400;
const PANEL_HEIGHT: usize = 96;
const LONGEST_BAR: f64 = 225.0;
const TOP: usize = 52;

pub fn print(timings: &Timings) {
    let rows = timings.rows();
    let width = 2 * PANEL_WIDTH + 20;
    let height = TOP + rows.len().div_ceil(2) * PANEL_HEIGHT;
    println!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
    );
    println!(r#"<rect width="100%" height="100%" fill="white"/>"#);
    println!(
        r#"<text x="16" y="24" font-size="14">Operations per second, as bars: longer is faster. Labels give the time for one.</text>"#
    );
    for (index, (workload, row)) in rows.iter().enumerate() {
        let x = 16 + index % 2 * PANEL_WIDTH;
        let y = TOP + index / 2 * PANEL_HEIGHT;
        println!(r#"<g transform="translate({x} {y})">"#);
        panel(workload, row);
        println!("</g>");
    }
    println!("</svg>");
}

fn panel(workload: &str, row: &[&Timing]) {
    let lead = lead(row).map_or(String::new(), |(times, _)| format!(": {times:.1}× the next"));
    println!(r#"<text font-weight="bold">{workload}{lead}</text>"#);
    let fastest = best(row, |_| true).map_or(0.0, |t| t.ns_per_op);
    let bars =
        FAMILIES.iter().filter_map(|bar| Some((bar, best(row, |peer| family(peer) == bar.0)?.ns_per_op)));
    for (index, ((name, colour), nanos)) in bars.enumerate() {
        let top = 7 + 16 * index;
        let length = LONGEST_BAR * fastest / nanos;
        let line = top + 11;
        let end = 101.0 + length;
        let time = time(nanos);
        println!(r#"<text y="{line}">{name}</text><text x="{end:.0}" y="{line}">{time}</text>"#);
        println!(r#"<rect x="96" y="{top}" width="{length:.1}" height="13" fill="{colour}"/>"#);
    }
}

fn family(peer: &str) -> &str {
    match peer {
        OURS => OURS,
        "go" => "Go",
        _ if peer.starts_with("java") => "Java",
        _ => "other Rust",
    }
}

fn time(nanos: f64) -> String {
    match nanos {
        ..1e3 => format!("{nanos:.0} ns"),
        ..1e5 => format!("{:.1} µs", nanos / 1e3),
        _ => format!("{:.2} ms", nanos / 1e6),
    }
}
