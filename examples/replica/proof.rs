//! Finding out whether a copy from the classic mode is the start of the master's log, without changing it.
//!
//! Such a copy has no epochs to compare. So a broker is told that the log ends earlier than it does, and what the master
//! sends from there is held against the rest.

use rocketmq_wire::broker::Topics;
use rocketmq_wire::controlled::{Action, Config, ControlledBroker, Event, Saved};
use rocketmq_wire::machine::Time;

use super::status::Status;
use super::{folder, learner};
use crate::drivers::blocking::Driver;
use crate::drivers::{Output, Result, files, log, wall_clock};
use crate::{OVERLAP, Replica};

/// Gives the folder an id and the master's epochs, if it passes.
pub fn adopt(replica: &Replica, config: Config, status: &mut Status) -> Result {
    let Replica { dir, log, .. } = replica;
    let whole = log.range();
    let tail = log.tail(OVERLAP).map_err(|error| files::about(dir, error))?;
    let tail_start = whole.end - tail.len() as u64;
    // A log that seems empty would be sent from the master's start.
    let mut proven = whole.start..tail_start.max(whole.start + 1);
    let refuse = |why: String| {
        let advice = "it is left as it is; to copy afresh, give another folder";
        Err(files::about(
            dir,
            format!("this copy from the classic mode ends at {}, but {why}; {advice}", whole.end),
        )
        .into())
    };
    log::line("log: this copy is from the classic mode, and is first compared with the master's");

    let mut id = learner::saved_id(dir)?;
    let mut saved = Saved::new(Topics::new(wall_clock(), []));
    saved.id = id.clone();
    saved.log = proven.clone();
    let broker = ControlledBroker::new(
        config.adopt_log(true),
        replica.identity.clone(),
        saved,
        Time::ZERO,
        wall_clock(),
    );
    let mut driver = Driver::new(broker?)?;
    while proven.end < whole.end {
        let output = driver.next()?;
        let now = driver.now();
        match output {
            Output::Action(Action::Append(append)) => {
                let own = &tail[(append.offset - tail_start) as usize..];
                if let Some(at) = own.iter().zip(&append.bytes).position(|(own, masters)| own != masters) {
                    return refuse(format!(
                        "the master's log has other bytes at {}",
                        append.offset + at as u64
                    ));
                }
                proven.end = append.offset + append.bytes.len() as u64;
                driver.machine.set_log(now, proven.clone());
            }
            Output::Action(Action::Cut(end)) => {
                return refuse(format!("the master's log has only {end} bytes of it"));
            }
            Output::Event(Event::Copying { master_end, .. }) if master_end < whole.end => {
                return refuse(format!("the master's log is shorter, and ends at {master_end}"));
            }
            Output::Event(Event::Diverged { .. }) => return refuse("the master has another history".into()),
            Output::Action(Action::SaveId(new)) => {
                id = Some(new);
                driver.machine.handle_done(now, proven.clone());
            }
            Output::Action(Action::SaveEpochs(_) | Action::Settle) => {
                driver.machine.handle_done(now, proven.clone())
            }
            Output::Action(Action::Read(read)) => driver.machine.handle_read(now, read, &[]),
            Output::Event(event) => learner::show(status, event),
        }
    }
    if let Some(id) = id {
        folder::save_id(dir, &id)?;
    }
    Ok(folder::save_epochs(dir, driver.machine.epochs())?)
}
