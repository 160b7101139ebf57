//! Following whichever broker a controller has made master.

use std::path::Path;
use std::time::Duration;

use rocketmq_wire::address::AddressList;
use rocketmq_wire::controlled::{Action, Config, ControlledBroker, EpochList, Event, Saved, SavedId};
use rocketmq_wire::machine::Time;

use super::commit_log::Log;
use super::status::Status;
use super::{folder, proof};
use crate::drivers::blocking::Driver;
use crate::drivers::{self, Output, Result, log};
use crate::{NO_READS, Replica};

pub fn run(mut replica: Replica, controllers: AddressList) -> Result<bool> {
    let dir = &replica.dir;
    // A learner is told of no election.
    let config =
        Config::default().controllers(controllers).learner(true).poll_interval(Duration::from_secs(1));
    let mut status = Status::default();
    if !dir.join(EpochList::FILE_NAME).exists() && !replica.log.range().is_empty() {
        proof::adopt(&replica, config.clone(), &mut status)?;
    }

    let mut saved = Saved::new(folder::topics(dir)?);
    saved.id = saved_id(dir)?;
    saved.epochs = folder::parse(dir, EpochList::FILE_NAME)?.unwrap_or_default();
    saved.log = replica.log.range();
    let config = config.name_servers(replica.name_servers.clone()).serve_metadata(false);
    let broker =
        ControlledBroker::new(config, replica.identity.clone(), saved, Time::ZERO, drivers::wall_clock())?;
    let mut driver = Driver::new(broker)?;
    driver.listen(replica.listener.try_clone()?, ())?;
    driver.on_signal(ControlledBroker::shutdown)?;
    replica.announce();
    follow(&mut driver, &mut replica.log, &replica.dir, status)
}

pub fn saved_id(dir: &Path) -> Result<Option<SavedId>> {
    match folder::parse(dir, SavedId::FILE_NAME)? {
        None => folder::parse(dir, SavedId::CLAIM_FILE_NAME),
        granted => Ok(granted),
    }
}

/// Runs until the broker has stopped, and says whether the copy is still the group's.
fn follow(
    driver: &mut Driver<ControlledBroker>,
    log: &mut Log,
    dir: &Path,
    mut status: Status,
) -> Result<bool> {
    let mut is_synced = true;
    let mut has_diverged = false;
    loop {
        // What has come in one go is synced once, and only then acknowledged.
        let output = if is_synced { Some(driver.next()?) } else { driver.next_before(Time::ZERO)? };
        let now = driver.now();
        let broker = &mut driver.machine;
        match output {
            None => {
                log.sync()?;
                broker.set_log(now, log.range());
                is_synced = true;
            }
            Some(Output::Action(Action::Append(append))) => {
                log.append(append.offset, &append.bytes)?;
                is_synced = false;
            }
            Some(Output::Action(Action::Read(read))) => broker.handle_read(now, read, &[]),
            Some(Output::Action(Action::SaveId(id))) => {
                folder::save_id(dir, &id)?;
                broker.handle_done(now, log.range());
            }
            Some(Output::Action(Action::SaveEpochs(epochs))) => {
                folder::save_epochs(dir, &epochs)?;
                broker.handle_done(now, log.range());
            }
            // A learner writes no record of its own, so a part of one can stay: the master continues it, or has it cut.
            Some(Output::Action(Action::Settle)) => {
                log.cut()?;
                log.sync()?;
                broker.handle_done(now, log.range());
            }
            Some(Output::Action(Action::Cut(offset))) => {
                let dropped = offset.max(log.range().start)..log.range().end;
                let kept_in = log.cut_back(offset)?;
                log::line(format_args!(
                    "log: dropped the {} bytes from {} to {}, which the new master does not have; they are kept in {}",
                    dropped.end - dropped.start,
                    dropped.start,
                    dropped.end,
                    kept_in.display()
                ));
                broker.handle_done(now, log.range());
            }
            Some(Output::Event(Event::Request { conn, frame, .. })) => {
                broker.pool_mut().refuse(now, conn, &frame, NO_READS.0, NO_READS.1);
            }
            Some(Output::Event(Event::Sync(event))) => {
                folder::save_table(dir, &event)?;
                status.show_table(event);
            }
            Some(Output::Event(Event::Diverged { .. })) => {
                log::line("this copy shares no epoch with the master's log");
                folder::say_it_is_kept(dir);
                broker.shutdown(now);
                has_diverged = true;
            }
            Some(Output::Event(Event::Stopped)) => {
                log.sync()?;
                return Ok(!has_diverged);
            }
            Some(Output::Event(event)) => show(&mut status, event),
        }
    }
}

pub fn show(status: &mut Status, event: Event) {
    match event {
        Event::RoleChanged { epoch, master: Some(master), .. } => {
            status.show("controller", format!("the master of epoch {epoch} is {master}"));
        }
        Event::RoleChanged { .. } => status.show("controller", "the group has no master"),
        Event::ControllerFailed { error, .. } => status.show("controller", error),
        Event::ControllerBehind { epoch, .. } => {
            status.show("controller", format!("its epoch {epoch} is over"))
        }
        Event::Registration(event) => status.show_registration(event),
        Event::Copying { .. } => status.show("log", "copying"),
        Event::Interrupted(why) => status.show("log", why),
        _ => {}
    }
}
