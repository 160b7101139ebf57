//! Which master wrote which part of a log, and where two logs part.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use super::FileError;

/// Where the writes of one master begin. They end where the next epoch begins.
#[doc(alias = "EpochEntry")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpochStart {
    /// The master epoch in which it was elected.
    pub epoch: i32,
    /// The offset of its first byte.
    pub offset: u64,
}

/// The epochs of a log, oldest first. Its text is that of Java's `epochFileCheckpoint`.
///
/// A slave saves its master's whole list, so the last epochs may begin past the end of its own log.
#[doc(alias = "EpochFileCache")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EpochList(Vec<EpochStart>);

impl EpochList {
    /// What Java calls the file.
    pub const FILE_NAME: &'static str = "epochFileCheckpoint";

    /// Gives nothing unless the epochs rise and their offsets never fall.
    pub fn new(entries: Vec<EpochStart>) -> Option<Self> {
        let is_in_order =
            |pair: &[EpochStart]| pair[0].epoch < pair[1].epoch && pair[0].offset <= pair[1].offset;
        entries.windows(2).all(is_in_order).then_some(Self(entries))
    }

    /// Oldest first.
    pub fn entries(&self) -> &[EpochStart] {
        &self.0
    }

    /// The epoch that a byte at this offset is in, or would be in.
    pub fn at(&self, offset: u64) -> Option<EpochStart> {
        self.begun_by(offset).last().copied()
    }

    /// Up to where a log with these epochs is the same as another, or nothing if they share no epoch.
    #[doc(alias = "findConsistentPoint")]
    pub fn common_end(&self, log_end: u64, other: &Self, other_end: u64) -> Option<u64> {
        // Bytes from before the first epoch are those of the classic mode, and came from that epoch's master.
        let with_bytes = self.begun_by(log_end).len().max(1);
        for (index, entry) in self.0.iter().enumerate().take(with_bytes).rev() {
            if let Ok(other_index) = other.0.binary_search_by_key(&entry.epoch, |it| it.epoch)
                && other.0[other_index] == *entry
            {
                return Some(self.end_of(index, log_end).min(other.end_of(other_index, other_end)));
            }
        }
        None
    }

    pub(super) fn last(&self) -> Option<EpochStart> {
        self.0.last().copied()
    }

    /// Where the epoch ends that holds this offset, unless it is the last.
    pub(super) fn next_start(&self, offset: u64) -> Option<u64> {
        Some(self.0.get(self.begun_by(offset).len())?.offset)
    }

    /// Adds an epoch, which must be newer than all, in the place of those that it leaves empty.
    ///
    /// The first stays even then. It may be all that this log shares with that of the master it has replaced.
    pub(super) fn begin(&mut self, new: EpochStart) {
        debug_assert!(self.last().is_none_or(|last| last.epoch < new.epoch));
        let with_bytes = self.0.partition_point(|entry| entry.offset < new.offset);
        let first = self.begun_by(new.offset).len().min(1);
        self.0.truncate(with_bytes.max(first));
        self.0.push(new);
    }

    /// Drops the epochs that end before a log's oldest byte.
    pub(super) fn forget_before(&mut self, log_start: u64) {
        let begun = self.0.partition_point(|entry| entry.offset < log_start);
        self.0.drain(..begun.saturating_sub(1));
    }

    fn begun_by(&self, offset: u64) -> &[EpochStart] {
        &self.0[..self.0.partition_point(|entry| entry.offset <= offset)]
    }

    fn end_of(&self, index: usize, log_end: u64) -> u64 {
        self.0.get(index + 1).map_or(log_end, |next| next.offset.min(log_end))
    }

    fn lines(&self, line_end: &str) -> String {
        self.0.iter().map(|entry| format!("{}-{}{line_end}", entry.epoch, entry.offset)).collect()
    }
}

fn checksum(lines: &str) -> u32 {
    crc32fast::hash(lines.as_bytes()) & 0x7FFF_FFFF
}

impl fmt::Display for EpochList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.lines("\n");
        write!(f, "{}\n{}\n{lines}", self.0.len(), checksum(&lines))
    }
}

impl FromStr for EpochList {
    type Err = FileError;

    fn from_str(text: &str) -> Result<Self, FileError> {
        let bad = |rule| FileError { file: Self::FILE_NAME, rule };
        let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
        let mut number = || words.next()?.parse::<u32>().ok();
        let count = number().ok_or(bad("must start with its count of epochs"))?;
        let sum = number().ok_or(bad("must have a checksum in its second line"))?;
        let entries: Option<Vec<_>> = words.map(read_entry).collect();
        let entries = entries.ok_or(bad("must have each epoch as number-offset"))?;
        if entries.len() != count as usize {
            return Err(bad("must have as many epochs as its first line says"));
        }
        let list = Self::new(entries).ok_or(bad("must have its epochs in rising order"))?;
        // Java sums the line ends of its own system, and takes 0 for no checksum.
        if sum != 0 && !["\n", "\r\n"].iter().any(|line_end| checksum(&list.lines(line_end)) == sum) {
            return Err(bad("must match its checksum"));
        }
        Ok(list)
    }
}

fn read_entry(text: &str) -> Option<EpochStart> {
    let (epoch, offset) = text.split_once('-')?;
    let offset: i64 = offset.parse().ok()?;
    Some(EpochStart { epoch: epoch.parse().ok()?, offset: offset.try_into().ok()? })
}
