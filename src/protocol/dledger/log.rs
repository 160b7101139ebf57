//! The entries of a DLedger log, and the files under `dledger-ID/data` and `dledger-ID/index`.

use alloc::vec::Vec;
use core::{fmt, iter};

use bytes::{Buf, BufMut, Bytes};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::message::{RecordError, StoredMessage};
use crate::protocol::table::bodies;
use crate::serial::Base64;

/// What follows a file's last entry: the mark of a full file, or space that has not been written.
const ENDS: [i32; 2] = [-1, 0];
const MAGIC: i32 = 1;
const HEAD_LEN: usize = 48;
const INDEX_LEN: usize = 32;

bodies! {
    /// One entry of the log. A broker's holds one stored message.
    ///
    /// ```
    /// use rocketmq_wire::message::StoredMessage;
    /// use rocketmq_wire::protocol::dledger::Entry;
    ///
    /// let mut record = Vec::new();
    /// StoredMessage::new("orders").encode(&mut record)?;
    /// let mut file = Vec::new();
    /// Entry::at(0, record.into()).encode(&mut file);
    ///
    /// for entry in Entry::read_all(file.into()) {
    ///     assert_eq!(entry?.message()?.topic, "orders");
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "DLedgerEntry")]
    #[derive(Eq)]
    Entry {
        /// What it stores.
        body: Payload = "body";
        /// Java writes 0.
        body_checksum: i32 = "bodyCrc";
        /// Java writes 0.
        chain_checksum: i32 = "chainCrc";
        /// Java writes 0.
        channel: i32 = "channel";
        /// Its number in the log, from 0.
        index: i64 = "index";
        /// Always 1.
        magic: i32 = "magic";
        /// Where it starts in the data files. A message's commit log offset is 48 more.
        position: i64 = "pos";
        /// Of the whole entry in a file: 48 more than the body.
        size: i32 = "size";
        /// The term in which it was written.
        term: i64 = "term";
    }
}

impl Entry {
    /// With its magic and its size, and the index and term 0.
    pub fn at(position: i64, body: Bytes) -> Self {
        Self {
            size: (HEAD_LEN + body.len()) as i32,
            body: Payload(body),
            magic: MAGIC,
            position,
            ..Self::default()
        }
    }

    /// The entries of a data file, which share its memory. An error is the last item.
    ///
    /// Java cuts a log without erasing it. What is left past the end gives an error if it does not follow on; if it does,
    /// only `endIndex` in the file `checkpoint` tells it from the log.
    pub fn read_all(file: Bytes) -> impl Iterator<Item = Result<Self, BadEntry>> {
        read_all(file, Self::index_entry, |input| {
            let mut head = input.get(..HEAD_LEN).ok_or("is cut short")?;
            let magic = head.get_i32();
            let size = head.get_i32();
            let index = head.get_i64();
            let term = head.get_i64();
            let position = head.get_i64();
            let channel = head.get_i32();
            let chain_checksum = head.get_i32();
            let body_checksum = head.get_i32();
            let body_len = head.get_u32() as usize;
            if usize::try_from(size).ok().and_then(|size| size.checked_sub(HEAD_LEN)) != Some(body_len) {
                return Err("has a size that does not fit its body");
            }
            if input.len() - HEAD_LEN < body_len {
                return Err("is cut short");
            }
            input.advance(HEAD_LEN);
            let body = Payload(input.split_to(body_len));
            Ok(Self { body, body_checksum, chain_checksum, channel, index, magic, position, size, term })
        })
    }

    /// Adds it as a data file has it.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_i32(self.magic);
        out.put_i32(self.size);
        out.put_i64(self.index);
        out.put_i64(self.term);
        out.put_i64(self.position);
        out.put_i32(self.channel);
        out.put_i32(self.chain_checksum);
        out.put_i32(self.body_checksum);
        out.put_u32(self.body.0.len() as u32);
        out.put_slice(&self.body.0);
    }

    /// The message in a broker's entry. It may not be committed: a new leader can cut a log's last entries.
    ///
    /// # Errors
    ///
    /// If the body is none, as in a controller's log.
    pub fn message(&self) -> Result<StoredMessage<'_>, RecordError> {
        let empty = RecordError { offset: 0, expected: "a record", is_last: true };
        StoredMessage::read_all(&self.body.0).next().unwrap_or(Err(empty))
    }

    /// What an index file has for it.
    pub fn index_entry(&self) -> IndexEntry {
        IndexEntry { position: self.position, size: self.size, index: self.index, term: self.term }
    }
}

/// Where an [`Entry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexEntry {
    /// Where it starts in the data files.
    pub position: i64,
    /// Its whole length there.
    pub size: i32,
    /// Its number in the log.
    pub index: i64,
    /// The term in which it was written.
    pub term: i64,
}

impl IndexEntry {
    /// The entries of an index file. An error is the last item.
    pub fn read_all(file: Bytes) -> impl Iterator<Item = Result<Self, BadEntry>> {
        read_all(
            file,
            |entry| *entry,
            |input| {
                if input.len() < INDEX_LEN {
                    return Err("is cut short");
                }
                input.advance(4);
                Ok(Self {
                    position: input.get_i64(),
                    size: input.get_i32(),
                    index: input.get_i64(),
                    term: input.get_i64(),
                })
            },
        )
    }

    fn follows(&self, previous: &Self) -> bool {
        previous.index.checked_add(1) == Some(self.index) && previous.term <= self.term
    }

    /// Adds it as an index file has it.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_i32(MAGIC);
        out.put_i64(self.position);
        out.put_i32(self.size);
        out.put_i64(self.index);
        out.put_i64(self.term);
    }
}

fn read_all<T>(
    mut input: Bytes,
    place_of: fn(&T) -> IndexEntry,
    read: impl Fn(&mut Bytes) -> Result<T, &'static str>,
) -> impl Iterator<Item = Result<T, BadEntry>> {
    let len = input.len();
    let mut previous = None;
    iter::from_fn(move || {
        let offset = len - input.len();
        let result = match (&input[..]).try_get_i32() {
            Err(_) if input.is_empty() => return None,
            Ok(magic) if ENDS.contains(&magic) => return None,
            Ok(MAGIC) | Err(_) => read(&mut input),
            Ok(_) => Err("has an unknown magic"),
        };
        let result = result.and_then(|entry| {
            let place = place_of(&entry);
            match previous.replace(place) {
                Some(previous) if !place.follows(&previous) => {
                    Err("does not follow on, and is left from before a cut")
                }
                _ => Ok(entry),
            }
        });
        if result.is_err() {
            input.clear();
        }
        Some(result.map_err(|fault| BadEntry { offset, fault }))
    })
}

/// A file of a DLedger log cannot be read on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the entry at byte {offset} {fault}")]
#[non_exhaustive]
pub struct BadEntry {
    /// Where it starts in the file.
    pub offset: usize,
    /// What is wrong with it.
    pub fault: &'static str,
}

/// The bytes that an entry stores. In JSON they are base64.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Payload(pub Bytes);

/// Shows how many bytes there are, and not the message in them.
impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Base64(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Option::<Base64<Bytes>>::deserialize(deserializer)?.map(|it| it.0).unwrap_or_default()))
    }
}
