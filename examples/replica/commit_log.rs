//! A commit log in files that are named by their start offsets, as Java's are.
//!
//! Java makes each file at its full size. These grow, so their lengths say where the log ends, also after a kill.
//! Each file is synced before the next is begun, so only the newest can be damaged by a crash.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::records::{self, HEAD_LEN, Head, Rest};
use crate::drivers::files::{about, sync_folder_of};
use crate::drivers::{log, wall_clock};

pub struct Log {
    folder: PathBuf,
    /// The offsets that are in the files, and are known to be sound.
    range: Range<u64>,
    newest: Option<Segment>,
    /// The files that go on past `range`, newest first, and the length that each is to keep.
    to_cut: Vec<(PathBuf, u64)>,
    /// The last sound messages in what is to be cut. They may have been acknowledged, so the master must have them.
    survivors: Option<Range<u64>>,
}

struct Segment {
    file: File,
    start: u64,
    /// The start of the first record that has not been looked at.
    next_record: u64,
    /// Whether the records up to there end with the filler.
    is_filled: bool,
}

impl Log {
    /// Damage stays on disk until [`cut`](Self::cut).
    pub fn open(folder: &Path) -> io::Result<Self> {
        let mut log =
            Self { folder: folder.into(), range: 0..0, newest: None, to_cut: Vec::new(), survivors: None };
        let starts = log.starts().map_err(|error| about(folder, error))?;
        let Some(&first) = starts.first() else { return Ok(log) };
        let mut end = first;
        for &start in &starts {
            let path = log.path(start);
            if start != end {
                return Err(about(&path, format!("the file before this one ends at {end}")));
            }
            end += fs::metadata(&path)?.len();
        }

        for &start in starts.iter().rev() {
            let path = log.path(start);
            let segment = Segment::open(&path, start)?;
            let intact = records::check(&segment.file).map_err(|error| about(&path, error))?;
            log.range = first..start + intact.len;
            if intact.rest != Rest::Nothing && log.survivors.is_none() {
                log.survivors = records::survivors(&segment.file, start, intact.len)
                    .map_err(|error| about(&path, error))?;
            }
            if intact.rest == Rest::NoRecord && log.range.is_empty() && log.survivors.is_none() {
                return Err(about(
                    &path,
                    format!("no record at {first}: this is no copy of a log; move it away"),
                ));
            }
            if matches!(intact.rest, Rest::Damaged | Rest::NoRecord) || log.survivors.is_some() {
                log::line(format_args!("log: damaged at {}; it is fetched again from there", log.range.end));
            }
            if intact.rest != Rest::Nothing {
                log.to_cut.push((path, intact.len));
            }
            if intact.len > 0 {
                segment.file.sync_data()?;
                log.newest = Some(Segment {
                    next_record: log.range.end,
                    is_filled: intact.ends_with_filler,
                    ..segment
                });
                break;
            }
        }
        Ok(log)
    }

    /// The offsets that the master must continue. Until the [`cut`](Self::cut) there may be damage within them.
    pub fn range(&self) -> Range<u64> {
        self.range.start..self.survivors.as_ref().unwrap_or(&self.range).end
    }

    /// The last bytes of [`range`](Self::range): so many, or all that are sound.
    pub fn tail(&self, len: usize) -> io::Result<Vec<u8>> {
        let sound = self.survivors.as_ref().unwrap_or(&self.range);
        let from = sound.end.saturating_sub(len as u64).max(sound.start);
        let starts = self.starts()?;
        let first = starts.iter().rposition(|&start| start <= from).unwrap_or(0);
        let mut tail = Vec::new();
        for &start in &starts[first..] {
            let mut file = File::open(self.path(start))?;
            file.seek(SeekFrom::Start(from.saturating_sub(start)))?;
            file.take(sound.end - from - tail.len() as u64).read_to_end(&mut tail)?;
        }
        Ok(tail)
    }

    /// Removes the first damage and all that follows, and says whether that has moved the end of the log. Do so only
    /// when a master has offered to send it again.
    pub fn cut(&mut self) -> io::Result<bool> {
        let had_survivors = self.survivors.take().is_some();
        for (path, len) in self.to_cut.drain(..) {
            let cut = || {
                // The master may still be lost before it has sent them again.
                if had_survivors {
                    keep_aside(&path, &self.folder.with_file_name("damaged"))?;
                }
                if len == 0 {
                    fs::remove_file(&path)?;
                    return sync_folder_of(&path);
                }
                let file = File::options().write(true).open(&path)?;
                file.set_len(len)?;
                file.sync_data()
            };
            cut().map_err(|error| about(&path, error))?;
        }
        Ok(had_survivors)
    }

    /// Moves the bytes from `offset` on into a new folder, and gives that. The newest go first, so a crash leaves a log.
    pub fn cut_back(&mut self, offset: u64) -> io::Result<PathBuf> {
        let aside = self.folder.with_file_name("dropped").join(wall_clock().0.to_string());
        self.newest = None;
        let move_aside = || {
            fs::create_dir_all(&aside)?;
            for start in self.starts()?.into_iter().rev() {
                let path = self.path(start);
                let copy = aside.join(format!("{:020}", start.max(offset)));
                if start >= offset {
                    fs::rename(&path, &copy)?;
                    sync_folder_of(&path)?;
                    continue;
                }
                let mut file = File::options().read(true).write(true).open(&path)?;
                if file.seek(SeekFrom::Start(offset - start))? < file.metadata()?.len() {
                    io::copy(&mut file, &mut File::create(&copy)?)?;
                    file.set_len(offset - start)?;
                }
                return file.sync_data();
            }
            Ok(())
        };
        move_aside().map_err(|error| about(&self.folder, error))?;
        *self = Self::open(&self.folder)?;
        Ok(aside)
    }

    /// Adds bytes that lie within one of the master's files. They last through a crash after [`sync`](Self::sync).
    pub fn append(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        debug_assert!(self.survivors.is_none());
        self.cut()?;
        if self.range.is_empty() {
            self.range = offset..offset;
        }
        let path = self.path(offset);
        let segment = match &mut self.newest {
            Some(newest) if !(newest.is_filled && newest.next_record == offset) => newest,
            newest => {
                if let Some(full) = newest {
                    full.file.sync_data()?;
                }
                let fresh = Segment::open(&path, offset)?;
                sync_folder_of(&path)?;
                newest.insert(fresh)
            }
        };
        segment.file.write_all(bytes).map_err(|error| about(&self.folder, error))?;
        let end = offset + bytes.len() as u64;
        if !segment.walk(end)? {
            segment.file.set_len(offset - segment.start)?;
            let at = segment.next_record;
            let problem =
                format!("the master's log has no record at {at}; to copy afresh, move this folder away");
            return Err(about(&self.folder, problem));
        }
        self.range.end = end;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        let Some(newest) = &self.newest else { return Ok(()) };
        newest.file.sync_data().map_err(|error| about(&self.folder, error))
    }

    fn path(&self, start: u64) -> PathBuf {
        self.folder.join(format!("{start:020}"))
    }

    /// The start of each file, in order.
    fn starts(&self) -> io::Result<Vec<u64>> {
        fs::create_dir_all(&self.folder)?;
        let mut starts = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let name = entry.file_name();
            let Some(Ok(start)) = name.to_str().filter(|name| name.len() == 20).map(str::parse) else {
                continue;
            };
            // A kill can come between making a file and writing to it.
            if entry.metadata()?.len() == 0 {
                fs::remove_file(entry.path())?;
            } else {
                starts.push(start);
            }
        }
        starts.sort_unstable();
        Ok(starts)
    }
}

/// Copies a file into a folder, under a name that no earlier copy has.
fn keep_aside(path: &Path, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let copy = folder.join(path.file_name().unwrap_or_default()).with_extension(wall_clock().0.to_string());
    fs::copy(path, &copy)?;
    File::options().write(true).open(&copy)?.sync_data()?;
    sync_folder_of(&copy)?;
    log::line(format_args!("log: the damaged file is kept as {}", copy.display()));
    Ok(())
}

impl Segment {
    fn open(path: &Path, start: u64) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path);
        Ok(Self {
            file: file.map_err(|error| about(path, error))?,
            start,
            next_record: start,
            is_filled: false,
        })
    }

    /// Follows the records' sizes up to `end`, to learn where the master's file ends. False at what is no record.
    fn walk(&mut self, end: u64) -> io::Result<bool> {
        let mut reader = BufReader::new(&self.file);
        reader.seek(SeekFrom::Start(self.next_record - self.start))?;
        while self.next_record + HEAD_LEN <= end {
            let mut bytes = [0; HEAD_LEN as usize];
            reader.read_exact(&mut bytes)?;
            let Some(head) = Head::parse(bytes) else { return Ok(false) };
            self.next_record += head.len;
            self.is_filled = head.is_filler;
            reader.seek_relative((head.len - HEAD_LEN) as i64)?;
        }
        Ok(true)
    }
}
