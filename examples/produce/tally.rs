//! Counting outcomes, and saying what has gone wrong.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::time::Duration;

use rocketmq_wire::machine::Time;

use crate::drivers::log;

const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Tally {
    /// How many messages there are to send, if that is known.
    count: Option<u64>,
    pub sent: u64,
    pub failed: u64,
    warnings: BTreeSet<String>,
    /// When to draw the progress again, if stderr is a terminal.
    next_drawing: Option<Time>,
}

impl Tally {
    pub fn new(count: Option<u64>) -> Self {
        let next_drawing = std::io::stderr().is_terminal().then_some(Time::ZERO);
        Self { count, sent: 0, failed: 0, warnings: BTreeSet::new(), next_drawing }
    }

    pub fn ended(&self) -> u64 {
        self.sent + self.failed
    }

    /// Says each of the first few things once.
    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < 10 && !self.warnings.contains(&warning) {
            self.say(&warning);
            self.warnings.insert(warning);
        }
    }

    pub fn say(&self, line: &str) {
        self.clear_progress();
        log::line(line);
    }

    pub fn show_progress(&mut self, now: Time) {
        if self.next_drawing.is_some_and(|at| at <= now) {
            let rate = self.sent as f64 / (now - Time::ZERO).as_secs_f64();
            let of = self.count.map(|count| format!(" of {count}")).unwrap_or_default();
            log::verbatim(format!(
                "{CLEAR_LINE}{}{of}, {} failed, {rate:.0} a second",
                self.ended(),
                self.failed
            ));
            self.next_drawing = Some(now + Duration::from_millis(100));
        }
    }

    pub fn clear_progress(&self) {
        if self.next_drawing.is_some() {
            log::verbatim(CLEAR_LINE.into());
        }
    }
}
