//! Finding out whether a copy from the classic mode is the start of the master's log, without changing it.
//!
//! Such a copy has no epochs to compare. So a broker is told that the log ends earlier than it does, and what the master
//! sends from there is held against the rest.

use std::ops::Range;

use rocketmq_wire::broker::Topics;
use rocketmq_wire::controlled::{Action, Config, ControlledBroker, EpochList, Event, Saved, SavedId};
use rocketmq_wire::ha::Interruption;
use rocketmq_wire::machine::Time;

use super::status::Status;
use super::{folder, learner};
use crate::drivers::blocking::Driver;
use crate::drivers::{Output, Result, files, log, wall_clock};
use crate::{OVERLAP, Replica};

struct Proof<'a> {
    replica: &'a Replica,
    config: Config,
    id: Option<SavedId>,
    /// The end of the copy, and its offsets.
    tail: Vec<u8>,
    offsets: Range<u64>,
}

enum Verdict {
    Proven(EpochList),
    Refuted(String),
    /// The master has not sent the bytes to compare.
    Open,
}

/// Gives the folder an id and the master's epochs, if it passes.
pub fn adopt(replica: &Replica, config: Config, status: &mut Status) -> Result {
    let Replica { dir, log, .. } = replica;
    let whole = log.range();
    let tail = log.tail(OVERLAP).map_err(|error| files::about(dir, error))?;
    let tail_start = whole.end - tail.len() as u64;
    let id = learner::saved_id(dir)?;
    let mut proof =
        Proof { replica, config: config.adopt_log(true), id, tail, offsets: tail_start..whole.end };
    log::line("log: this copy is from the classic mode, and is first compared with the master's");

    // A log that seems empty is sent from the master's start.
    let mut verdict = proof.compare(whole.start..tail_start.max(whole.start + 1), status)?;
    // Of what it had before its first epoch, a master of Java's sends all or nothing.
    if matches!(verdict, Verdict::Open) {
        verdict = proof.compare(0..0, status)?;
    }
    let why = match verdict {
        Verdict::Proven(epochs) => {
            if let Some(id) = &proof.id {
                folder::save_id(dir, id)?;
            }
            return Ok(folder::save_epochs(dir, &epochs)?);
        }
        Verdict::Refuted(why) => why,
        Verdict::Open => format!("the master does not send its log from {tail_start} to compare it with"),
    };
    let advice = "it is left as it is; to copy afresh, give another folder";
    Err(files::about(
        dir,
        format!("this copy from the classic mode ends at {}, but {why}; {advice}", whole.end),
    )
    .into())
}

impl Proof<'_> {
    /// Follows the master as a broker would that holds `seen`, until the copy's end.
    fn compare(&mut self, mut seen: Range<u64>, status: &mut Status) -> Result<Verdict> {
        let mut saved = Saved::new(Topics::new(wall_clock(), []));
        saved.id = self.id.clone();
        saved.log = seen.clone();
        let identity = self.replica.identity.clone();
        let mut driver = Driver::new(ControlledBroker::new(
            self.config.clone(),
            identity,
            saved,
            Time::ZERO,
            wall_clock(),
        )?)?;
        while seen.end < self.offsets.end {
            let output = driver.next()?;
            let now = driver.now();
            let broker = &mut driver.machine;
            match output {
                Output::Action(Action::Append(append)) => {
                    if seen.is_empty() && append.offset > self.offsets.start {
                        return Ok(Verdict::Open);
                    }
                    if let Some(at) = self.first_difference(append.offset, &append.bytes) {
                        return Ok(Verdict::Refuted(format!("the master's log has other bytes at {at}")));
                    }
                    seen.end = append.offset + append.bytes.len() as u64;
                    broker.set_log(now, seen.clone());
                }
                Output::Action(Action::Cut(end)) => {
                    return Ok(Verdict::Refuted(format!("the master's log has only {end} bytes of it")));
                }
                Output::Event(Event::Copying { master_end, .. }) if master_end < self.offsets.end => {
                    return Ok(Verdict::Refuted(format!(
                        "the master's log is shorter, and ends at {master_end}"
                    )));
                }
                Output::Event(Event::Diverged { .. }) => {
                    return Ok(Verdict::Refuted("the master has another history".into()));
                }
                Output::Event(Event::Interrupted(Interruption::Unsent { .. })) => return Ok(Verdict::Open),
                Output::Action(Action::SaveId(id)) => {
                    self.id = Some(id);
                    broker.handle_done(now, seen.clone());
                }
                Output::Action(Action::SaveEpochs(_) | Action::Settle) => {
                    broker.handle_done(now, seen.clone())
                }
                Output::Action(Action::Read(read)) => broker.handle_read(now, read, &[]),
                Output::Event(event) => learner::show(status, event),
            }
        }
        Ok(Verdict::Proven(driver.machine.epochs().clone()))
    }

    fn first_difference(&self, offset: u64, masters: &[u8]) -> Option<u64> {
        let end = offset + masters.len() as u64;
        let mut shared = offset.max(self.offsets.start)..end.min(self.offsets.end);
        shared.find(|at| self.tail[(at - self.offsets.start) as usize] != masters[(at - offset) as usize])
    }
}
