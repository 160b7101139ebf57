//! The records of one file of a commit log: messages, and last a filler up to the file's size.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use rocketmq_wire::message::StoredMessage;

/// The size and the magic number in front of every record.
pub const HEAD_LEN: u64 = 8;

const FILLER: u32 = 0xCBD4_3194;
/// With a short topic, and with a long one.
const MESSAGES: [u32; 2] = [0xDAA3_20A7, 0xDAA3_20AB];

#[derive(Clone, Copy)]
pub struct Head {
    /// Of the whole record.
    pub len: u64,
    pub is_filler: bool,
}

impl Head {
    /// Gives nothing for what is no record's start.
    pub fn parse(bytes: [u8; HEAD_LEN as usize]) -> Option<Self> {
        let [a, b, c, d, magic @ ..] = bytes;
        let len = u64::from(u32::from_be_bytes([a, b, c, d]));
        let magic = u32::from_be_bytes(magic);
        let is_record = len >= HEAD_LEN && (magic == FILLER || MESSAGES.contains(&magic));
        is_record.then_some(Self { len, is_filler: magic == FILLER })
    }
}

/// The whole and undamaged records at the start of a file.
pub struct Intact {
    pub len: u64,
    pub ends_with_filler: bool,
    pub rest: Rest,
}

/// What follows them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    Nothing,
    /// The start of a record, as a kill leaves it.
    Unfinished,
    /// A record that fails its checks, as a power cut leaves it.
    Damaged,
    NoRecord,
}

pub fn check(file: &File) -> io::Result<Intact> {
    let mut reader = Reader::new(file, 0)?;
    let mut intact = Intact { len: 0, ends_with_filler: false, rest: Rest::Nothing };
    while reader.left > 0 {
        if intact.ends_with_filler {
            return Ok(Intact { rest: Rest::NoRecord, ..intact });
        }
        match reader.record()? {
            Ok(head) => {
                intact.len += head.len;
                intact.ends_with_filler = head.is_filler;
            }
            Err(rest) => return Ok(Intact { rest, ..intact }),
        }
    }
    Ok(intact)
}

/// The last unbroken run of sound messages after the damage at `from`, in a file whose first offset is `start`.
pub fn survivors(file: &File, start: u64, from: u64) -> io::Result<Option<Range<u64>>> {
    let mut reader = Reader::new(file, from)?;
    let mut run: Option<Range<u64>> = None;
    let mut offset = start + from;
    while reader.left > 0 {
        // A body may hold a whole record, but that would not name its own place.
        let len = match reader.record()? {
            Ok(head) if reader.offset_named() == Some(offset) => {
                let run_start = run.filter(|run| run.end == offset).map_or(offset, |run| run.start);
                run = Some(run_start..offset + head.len);
                head.len
            }
            _ => {
                reader.keep_one_byte()?;
                1
            }
        };
        offset += len;
    }
    Ok(run)
}

struct Reader<'a> {
    file: BufReader<&'a File>,
    /// The bytes up to the file's end.
    left: u64,
    /// What the last call of `record` has read.
    bytes: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a File, from: u64) -> io::Result<Self> {
        let left = file.metadata()?.len() - from;
        let mut file = BufReader::with_capacity(1 << 20, file);
        file.seek(SeekFrom::Start(from))?;
        Ok(Self { file, left, bytes: Vec::new() })
    }

    fn record(&mut self) -> io::Result<Result<Head, Rest>> {
        self.bytes.clear();
        self.take(HEAD_LEN.min(self.left))?;
        let Ok(bytes) = self.bytes[..].try_into() else { return Ok(Err(Rest::Unfinished)) };
        let Some(head) = Head::parse(bytes) else { return Ok(Err(Rest::NoRecord)) };
        if head.len - HEAD_LEN > self.left {
            return Ok(Err(Rest::Unfinished));
        }
        self.take(head.len - HEAD_LEN)?;
        Ok(if head.is_filler || is_sound(&self.bytes) { Ok(head) } else { Err(Rest::Damaged) })
    }

    /// Where in the log the message that has just been read says that it is.
    fn offset_named(&self) -> Option<u64> {
        StoredMessage::read_all(&self.bytes).next()?.ok()?.commit_log_offset.try_into().ok()
    }

    /// Goes back to the second byte of what has just been read.
    fn keep_one_byte(&mut self) -> io::Result<()> {
        let back = self.bytes.len() as u64 - 1;
        self.left += back;
        self.file.seek_relative(-(back as i64))
    }

    fn take(&mut self, len: u64) -> io::Result<()> {
        let start = self.bytes.len();
        self.bytes.resize(start + len as usize, 0);
        self.left -= len;
        self.file.read_exact(&mut self.bytes[start..])
    }
}

/// The checksum covers only the body. Zeros after that show as an empty topic, as parts that do not fill the record,
/// or as a zero at the end of the topic or the properties.
fn is_sound(record: &[u8]) -> bool {
    let Some(Ok(message)) = StoredMessage::read_all(record).next() else { return false };
    let properties = message.properties.as_str();
    let has_room_to_spare =
        properties.is_empty() && !record[..record.len() - 2].ends_with(message.topic.as_bytes());
    let has_zeros = message.topic.is_empty() || message.topic.ends_with('\0') || properties.ends_with('\0');
    message.is_intact() && !has_room_to_spare && !has_zeros
}
