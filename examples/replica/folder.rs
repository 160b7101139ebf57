//! The copy's folder, apart from its log: the lock, the tables, the id and the epochs.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::str::FromStr;

use fs4::{FileExt, TryLockError};
use rocketmq_wire::broker::Topics;
use rocketmq_wire::broker::sync::{self, Item};
use rocketmq_wire::controlled::{EpochList, FileError, SavedId};
use rocketmq_wire::json;
use rocketmq_wire::protocol::topics::TopicConfigs;

use crate::drivers::files::{self, about};
use crate::drivers::{Result, log, wall_clock};

/// Takes the folder for as long as the file that this gives is open, or the process lives.
pub fn lock(dir: &Path) -> io::Result<File> {
    // The zeros that Java pads its files with would be taken for damage, and cut off.
    if ["checkpoint", "consumequeue"].iter().any(|name| dir.join(name).exists()) {
        return Err(about(dir, "this is a Java broker's store; give the copy a folder of its own"));
    }
    let path = dir.join("replica.lock");
    let file =
        fs::create_dir_all(dir).and_then(|()| File::create(&path)).map_err(|error| about(&path, error))?;
    match FileExt::try_lock(&file) {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(about(dir, "another replica is using this folder")),
        Err(TryLockError::Error(error)) => Err(about(&path, error)),
    }
}

pub fn topics(dir: &Path) -> Result<Topics> {
    let path = dir.join("config").join(Item::Topics.file_name());
    match files::read_if_there(&path)?.map(|bytes| json::from_slice::<TopicConfigs>(&bytes)) {
        Some(Ok(topics)) => return Ok(topics.into()),
        Some(Err(error)) => log::line(format_args!("{}; the master's will replace it", about(&path, error))),
        None => {}
    }
    Ok(Topics::new(wall_clock(), []))
}

pub fn save_table(dir: &Path, event: &sync::Event) -> io::Result<()> {
    let sync::Event::Changed { item, bytes, .. } = event else { return Ok(()) };
    files::replace(&dir.join("config").join(item.file_name()), bytes)
}

pub fn parse<T: FromStr<Err = FileError>>(dir: &Path, name: &str) -> Result<Option<T>> {
    let Some(bytes) = files::read_if_there(&dir.join(name))? else { return Ok(None) };
    Ok(Some(String::from_utf8_lossy(&bytes).parse().map_err(|error| about(dir, error))?))
}

pub fn save_id(dir: &Path, id: &SavedId) -> io::Result<()> {
    files::replace(&dir.join(id.file_name()), id.to_string().as_bytes())?;
    if id.check_code.is_none() {
        // One that stays does not count.
        _ = fs::remove_file(dir.join(SavedId::CLAIM_FILE_NAME));
    }
    Ok(())
}

pub fn save_epochs(dir: &Path, epochs: &EpochList) -> io::Result<()> {
    files::replace(&dir.join(EpochList::FILE_NAME), epochs.to_string().as_bytes())
}

pub fn say_it_is_kept(dir: &Path) {
    log::line(format_args!(
        "its log and tables are kept, and a master can be restored from them; to copy afresh, move {} away",
        dir.display()
    ));
}
