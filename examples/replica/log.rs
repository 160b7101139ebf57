//! A commit log in files that are named by their start offsets, as Java's are.
//!
//! Java makes each file at its full size. These grow, so their lengths say where the log ends, also after a kill.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::drivers::files::{about, sync_folder_of};

/// The magic number of the filler that ends each of a master's files.
const FILLER: u32 = 0xCBD4_3194;
/// Those of a message, with a short topic or a long one.
const MESSAGES: [u32; 2] = [0xDAA3_20A7, 0xDAA3_20AB];

pub struct Log {
    folder: PathBuf,
    range: Range<u64>,
    newest: Option<Segment>,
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
    pub fn open(folder: &Path) -> io::Result<Self> {
        let mut log = Self { folder: folder.into(), range: 0..0, newest: None };
        let starts = log.starts().map_err(|error| about(folder, error))?;
        for &start in &starts {
            let path = log.path(start);
            if start == starts[0] {
                log.range = start..start;
            } else if start != log.range.end {
                return Err(about(&path, format!("the file before this one ends at {}", log.range.end)));
            }
            log.range.end += fs::metadata(&path)?.len();
        }
        if let Some(&start) = starts.last() {
            let path = log.path(start);
            let mut newest = Segment::open(&path, start)?;
            if !newest.walk(log.range.end)? {
                let advice = "it is damaged, or padded as Java's files are; use a folder of its own";
                return Err(about(&path, format!("no record at {}: {advice}", newest.next_record)));
            }
            newest.file.sync_data()?;
            log.newest = Some(newest);
        }
        Ok(log)
    }

    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// Adds bytes that lie within one of the master's files. They last through a crash after [`sync`](Self::sync).
    pub fn append(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.range.is_empty() {
            self.range = offset..offset;
        }
        let path = self.path(offset);
        let segment = match &mut self.newest {
            Some(newest) if !(newest.is_filled && newest.next_record == offset) => newest,
            newest => {
                newest.iter().try_for_each(|full| full.file.sync_data())?;
                let fresh = Segment::open(&path, offset)?;
                sync_folder_of(&path)?;
                newest.insert(fresh)
            }
        };
        segment.file.write_all(bytes).map_err(|error| about(&self.folder, error))?;
        let end = offset + bytes.len() as u64;
        // Java's master goes on from any offset, even if it has lost what was there and written something else.
        if !segment.walk(end)? {
            segment.file.set_len(offset - segment.start)?;
            let (at, advice) = (segment.next_record, "to copy afresh, move this folder away");
            return Err(about(&self.folder, format!("the master's log has no record at {at}; {advice}")));
        }
        self.range.end = end;
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.newest
            .iter()
            .try_for_each(|newest| newest.file.sync_data())
            .map_err(|error| about(&self.folder, error))
    }

    fn path(&self, start: u64) -> PathBuf {
        self.folder.join(format!("{start:020}"))
    }

    fn starts(&self) -> io::Result<Vec<u64>> {
        fs::create_dir_all(&self.folder)?;
        let mut starts = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            match entry
                .file_name()
                .to_str()
                .filter(|name| name.len() == 20)
                .and_then(|name| name.parse().ok())
            {
                // A kill can come between making a file and writing to it.
                Some(_) if entry.metadata()?.len() == 0 => fs::remove_file(entry.path())?,
                start => starts.extend::<Option<u64>>(start),
            }
        }
        starts.sort_unstable();
        Ok(starts)
    }
}

impl Segment {
    fn open(path: &Path, start: u64) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)
            .map_err(|error| about(path, error))?;
        Ok(Self { file, start, next_record: start, is_filled: false })
    }

    /// Follows the records' sizes up to `end`, to learn where the master's file ends. False at what is no record.
    fn walk(&mut self, end: u64) -> io::Result<bool> {
        let mut reader = BufReader::new(&self.file);
        reader.seek(SeekFrom::Start(self.next_record - self.start))?;
        while self.next_record + 8 <= end {
            let mut head = [0; 8];
            reader.read_exact(&mut head)?;
            let (size, magic) = (u64::from_be_bytes(head) >> 32, u64::from_be_bytes(head) as u32);
            if size < 8 || !(magic == FILLER || MESSAGES.contains(&magic)) {
                return Ok(false);
            }
            (self.next_record, self.is_filled) = (self.next_record + size, magic == FILLER);
            reader.seek_relative(size as i64 - 8)?;
        }
        Ok(true)
    }
}
