//! Files that are never seen half written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Replaces a file in one step, which lasts through a crash once this has returned.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let write = || {
        // A link stays a link, and the file keeps who may read it.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let mut draft = path.clone().into_os_string();
        draft.push(".tmp");
        let mut file = File::create(&draft)?;
        if let Ok(old) = fs::metadata(&path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&draft, &path)?;
        sync_folder_of(&path)
    };
    write().map_err(|error| about(path, error))
}

/// Makes a file's name last through a crash.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// The content of a file, unless there is no such file.
pub fn read_if_there(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        content => content.map(Some).map_err(|error| about(path, error)),
    }
}

/// Puts the path into an error.
pub fn about(path: &Path, error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
