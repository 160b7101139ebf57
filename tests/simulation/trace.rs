use std::collections::VecDeque;
use std::fmt::Arguments;
use std::hash::{DefaultHasher, Hash, Hasher};

/// What has happened: always as a digest, and as text if it is to be read.
pub struct Trace {
    digest: DefaultHasher,
    lines: VecDeque<String>,
    keep: usize,
    /// Spelling out every line takes most of a run's time.
    spells_out: bool,
}

impl Trace {
    pub fn silent() -> Self {
        Self { digest: DefaultHasher::new(), lines: VecDeque::new(), keep: 0, spells_out: false }
    }

    /// Prints so many of the last lines when the run ends, well or not.
    pub fn printing(keep: usize) -> Self {
        Self { digest: DefaultHasher::new(), lines: VecDeque::new(), keep, spells_out: true }
    }

    pub fn note(&mut self, millis: u64, who: &str, what: Arguments) {
        (millis, who).hash(&mut self.digest);
        if self.spells_out {
            let what = what.to_string();
            what.hash(&mut self.digest);
            let what = String::from_iter(what.chars().take(260));
            self.lines.push_back(format!("{:8.3} {who:8} {what}", millis as f64 / 1000.0));
            self.lines.drain(..self.lines.len().saturating_sub(self.keep));
        }
    }

    pub fn absorb(&mut self, bytes: &[u8]) {
        self.digest.write(bytes);
    }

    pub fn digest(&self) -> u64 {
        self.digest.finish()
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.lines.iter().for_each(|line| println!("{line}"));
    }
}
