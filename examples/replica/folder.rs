//! Making sure that nothing else writes to the copy's folder.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use fs4::{FileExt, TryLockError};

use crate::drivers::files::about;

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
