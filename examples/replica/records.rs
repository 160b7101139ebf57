//! The records of one file of a commit log: messages, and last a filler up to the file's size.

use std::fs::File;
use std::io::{self, BufReader, Read};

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
    let file_len = file.metadata()?.len();
    let mut reader = BufReader::with_capacity(1 << 20, file);
    let mut intact = Intact { len: 0, ends_with_filler: false, rest: Rest::Nothing };
    let mut record = Vec::new();
    while intact.len < file_len {
        let left = file_len - intact.len;
        if left < HEAD_LEN {
            return Ok(Intact { rest: Rest::Unfinished, ..intact });
        }
        let mut bytes = [0; HEAD_LEN as usize];
        reader.read_exact(&mut bytes)?;
        let Some(head) = Head::parse(bytes).filter(|_| !intact.ends_with_filler) else {
            return Ok(Intact { rest: Rest::NoRecord, ..intact });
        };
        if head.len > left {
            return Ok(Intact { rest: Rest::Unfinished, ..intact });
        }
        record.clear();
        record.extend(bytes);
        reader.by_ref().take(head.len - HEAD_LEN).read_to_end(&mut record)?;
        if !head.is_filler && !is_sound(&record) {
            return Ok(Intact { rest: Rest::Damaged, ..intact });
        }
        intact.len += head.len;
        intact.ends_with_filler = head.is_filler;
    }
    Ok(intact)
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
