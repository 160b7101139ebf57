//! Following a fixed master, as its slave.

use std::path::Path;
use std::time::Duration;

use rocketmq_wire::broker::{Action, Broker, Config, Event, registrar};
use rocketmq_wire::controlled::EpochList;
use rocketmq_wire::ha::follower;
use rocketmq_wire::machine::Time;

use super::commit_log::Log;
use super::folder;
use super::status::Status;
use crate::drivers::blocking::Driver;
use crate::drivers::{Output, Result, files, log};
use crate::{NO_READS, OVERLAP, Replica};

pub fn run(replica: Replica) -> Result<bool> {
    let Replica { dir, log, .. } = &replica;
    // Its epochs would not tell of the bytes that are added here.
    if dir.join(EpochList::FILE_NAME).exists() {
        let advice = format!("give --controller, or delete {} to leave that mode", EpochList::FILE_NAME);
        return Err(files::about(dir, format!("this copy has followed a controller: {advice}")).into());
    }
    let config = Config::default()
        .name_servers(replica.name_servers.clone())
        // Only a registration names the master, so it is repeated as often as is allowed.
        .registrar(registrar::Config::default().interval(Duration::from_secs(10)))
        .follower(follower::Config::default().overlap(OVERLAP))
        .serve_metadata(false);
    let mut broker =
        Broker::new(config, replica.identity.clone(), folder::topics(dir)?, log.range(), Time::ZERO)?;
    broker.set_log_tail(Time::ZERO, &log.tail(OVERLAP).map_err(|error| files::about(dir, error))?);

    let mut driver = Driver::new(broker)?;
    driver.listen(replica.listener.try_clone()?, ())?;
    driver.on_signal(Broker::shutdown)?;
    replica.announce();
    follow(&mut driver, replica.log, &replica.dir)
}

/// Runs until the broker has stopped, and says whether the copy is still the master's.
fn follow(driver: &mut Driver<Broker>, mut log: Log, dir: &Path) -> Result<bool> {
    let mut status = Status::default();
    let mut is_synced = true;
    let mut has_diverged = false;
    loop {
        // What has come in one go is synced once, and only then acknowledged.
        let output = if is_synced { Some(driver.next()?) } else { driver.next_before(Time::ZERO)? };
        let now = driver.now();
        let broker = &mut driver.machine;
        if broker.is_copying() {
            if log.cut()? {
                broker.resume_copying(now, log.range());
                broker.set_log_tail(now, &log.tail(OVERLAP).map_err(|error| files::about(dir, error))?);
                // That was for the old end.
                if matches!(output, Some(Output::Action(Action::Append(_)))) {
                    continue;
                }
            }
            status.show("log", "copying");
        }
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
            Some(Output::Event(Event::Sync(event))) => {
                folder::save_table(dir, &event)?;
                status.show_table(event);
            }
            Some(Output::Event(Event::Request { conn, frame, .. })) => {
                broker.pool_mut().refuse(now, conn, &frame, NO_READS.0, NO_READS.1);
            }
            Some(Output::Event(Event::Follower(follower::Event::Diverged {
                log_end,
                master_offset,
                why,
                ..
            }))) => {
                log::line(format_args!("this copy ends at {log_end}, but {why} {master_offset}"));
                folder::say_it_is_kept(dir);
                broker.shutdown(now);
                has_diverged = true;
            }
            Some(Output::Event(Event::Stopped)) => {
                log.sync()?;
                return Ok(!has_diverged);
            }
            Some(Output::Event(Event::Registration(event))) => status.show_registration(event),
            Some(Output::Event(Event::Follower(follower::Event::Interrupted(why)))) => {
                status.show("log", why)
            }
            Some(Output::Event(_)) => {}
        }
    }
}
