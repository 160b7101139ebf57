//! A message as a broker stores it. `spec/messages.md` has the layout.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;
use core::net::{Ipv4Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use super::id::HostBytes;
use super::layout::{Expected, LengthWidth, Parts, put_record, sequence, short_len};
use super::{Messages, OffsetId, Properties, RecordError, SysFlags, TooLong};
use crate::basics::UnixMillis;
use crate::compress::{CompressError, MAX_INFLATED_LEN};
use crate::serial::{Base64, serde_fields};

/// The usual layout, with one byte for the topic's length.
const MAGIC: i32 = 0xDAA3_20A7_u32 as i32;
/// The layout with two bytes for the topic's length. 4.9.7 and 5.0.0 cannot read it.
const MAGIC_LONG_TOPIC: i32 = 0xDAA3_20AB_u32 as i32;

/// RocketMQ's checksum of a stored body or a registration: CRC-32 with the top bit cleared.
#[doc(alias = "crc32")]
pub fn checksum(bytes: &[u8]) -> i32 {
    (crc32fast::hash(bytes) & 0x7FFF_FFFF) as i32
}

/// A record of a broker's commit log, as pulls, pops and queries return it.
#[doc(alias = "MessageExt", alias = "MessageDecoder")]
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredMessage<'a> {
    /// The topic that holds it. For a retry that is the retry topic: see [`Properties::retry_topic`].
    pub topic: Cow<'a, str>,
    /// The queue on its broker.
    pub queue_id: i32,
    /// Its position in that queue, counted in messages.
    pub queue_offset: i64,
    /// Its position in the broker's log, counted in bytes.
    pub commit_log_offset: i64,
    /// A number that is the application's own.
    pub flag: i32,
    /// Compression and the state of a transaction. The bits for IPv6 are written to match the hosts.
    pub sys_flags: SysFlags,
    /// When the producer made it.
    pub born_at: UnixMillis,
    /// Where it was sent from.
    pub born_host: SocketAddr,
    /// When the broker stored it.
    pub stored_at: UnixMillis,
    /// The broker that stored it, as its [offset id](Self::offset_id) names it.
    pub store_host: SocketAddr,
    /// How often it has been consumed and sent back.
    pub reconsume_times: i32,
    /// For a transaction's commit, where in the log its prepared message is.
    pub prepared_offset: i64,
    /// Tags, keys, the unique id, and whatever the application and the broker have added.
    pub properties: Properties<'a>,
    /// The body as stored, which may be compressed: see [`plain_body`](Self::plain_body).
    pub body: Cow<'a, [u8]>,
    /// The [`checksum`] of the body as stored.
    pub body_checksum: i32,
}

serde_fields!(StoredMessage<'a> from Self::new("") =>
    topic, queue_id, queue_offset, commit_log_offset, flag, sys_flags, born_at, born_host, stored_at, store_host,
    reconsume_times, prepared_offset, properties, body as Base64, body_checksum,
);

/// Shows only the length of the body.
impl fmt::Debug for StoredMessage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoredMessage")
            .field("topic", &self.topic)
            .field("queue_id", &self.queue_id)
            .field("queue_offset", &self.queue_offset)
            .field("commit_log_offset", &self.commit_log_offset)
            .field("flag", &self.flag)
            .field("sys_flags", &self.sys_flags)
            .field("born_at", &self.born_at)
            .field("born_host", &self.born_host)
            .field("stored_at", &self.stored_at)
            .field("store_host", &self.store_host)
            .field("reconsume_times", &self.reconsume_times)
            .field("prepared_offset", &self.prepared_offset)
            .field("properties", &self.properties)
            .field("body_len", &self.body.len())
            .field("body_checksum", &self.body_checksum)
            .finish()
    }
}

sequence! {
    /// Stored records back to back: the body of a reply to a pull, a pop or a query.
    Records of StoredMessage
}

impl<'a> StoredMessage<'a> {
    /// An empty message with all numbers at 0, for a server to fill in.
    pub fn new(topic: impl Into<Cow<'a, str>>) -> Self {
        let nowhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
        Self {
            topic: topic.into(),
            queue_id: 0,
            queue_offset: 0,
            commit_log_offset: 0,
            flag: 0,
            sys_flags: SysFlags::default(),
            born_at: UnixMillis(0),
            born_host: nowhere,
            stored_at: UnixMillis(0),
            store_host: nowhere,
            reconsume_times: 0,
            prepared_offset: 0,
            properties: Properties::default(),
            body: Cow::Borrowed(&[]),
            body_checksum: checksum(&[]),
        }
    }

    /// Reads the records in some bytes, such as a frame's body, one at a time.
    #[inline]
    pub fn read_all(bytes: &'a [u8]) -> Messages<'a, Self> {
        Messages::new(bytes)
    }

    /// The body as the application gave it, inflated if need be, to at most [`MAX_INFLATED_LEN`].
    ///
    /// # Errors
    ///
    /// If it does not inflate. Other messages are not affected.
    pub fn plain_body(&self) -> Result<Cow<'_, [u8]>, CompressError> {
        self.plain_body_within(MAX_INFLATED_LEN)
    }

    /// Like [`plain_body`](Self::plain_body), with another limit on inflating.
    ///
    /// # Errors
    ///
    /// If it does not inflate within the limit.
    pub fn plain_body_within(&self, limit: usize) -> Result<Cow<'_, [u8]>, CompressError> {
        match self.sys_flags.compression()? {
            Some(codec) => codec.decompress(&self.body, limit).map(Cow::Owned),
            None => Ok(Cow::Borrowed(&self.body)),
        }
    }

    /// Sets the body and its checksum. It is compressed if [`sys_flags`](Self::sys_flags) say so.
    ///
    /// # Errors
    ///
    /// If their codec is unknown or not built in.
    pub fn set_plain_body(&mut self, plain: impl Into<Cow<'a, [u8]>>) -> Result<(), CompressError> {
        match self.sys_flags.compression()? {
            Some(codec) => self.set_stored_body(codec.compress(&plain.into())?),
            None => self.set_stored_body(plain),
        }
        Ok(())
    }

    /// Sets the body and its checksum, from bytes that are compressed already if they are to be, as a send's are.
    pub fn set_stored_body(&mut self, body: impl Into<Cow<'a, [u8]>>) {
        self.body = body.into();
        self.body_checksum = checksum(&self.body);
    }

    /// Whether the body matches its checksum. Reading does not check that, and nor does Java's client.
    pub fn is_intact(&self) -> bool {
        checksum(&self.body) == self.body_checksum
    }

    /// The id by which the message can be fetched from its broker.
    pub fn offset_id(&self) -> OffsetId {
        OffsetId { host: self.store_host, offset: self.commit_log_offset }
    }

    /// Copies what is borrowed, so that the message outlives its frame.
    pub fn into_owned(self) -> StoredMessage<'static> {
        StoredMessage {
            topic: self.topic.into_owned().into(),
            queue_id: self.queue_id,
            queue_offset: self.queue_offset,
            commit_log_offset: self.commit_log_offset,
            flag: self.flag,
            sys_flags: self.sys_flags,
            born_at: self.born_at,
            born_host: self.born_host,
            stored_at: self.stored_at,
            store_host: self.store_host,
            reconsume_times: self.reconsume_times,
            prepared_offset: self.prepared_offset,
            properties: self.properties.into_owned(),
            body: self.body.into_owned().into(),
            body_checksum: self.body_checksum,
        }
    }

    /// Appends the record to `out`, in the newer layout only if the topic is over 127 bytes.
    ///
    /// # Errors
    ///
    /// If the topic or the properties are over 32767 bytes. `out` is then as it was.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<(), TooLong> {
        let topic_len = short_len("a topic", &self.topic)?;
        let is_long = self.topic.len() > 127;
        let mut sys_flags = self.sys_flags;
        for (host, bit) in
            [(self.born_host, SysFlags::BORN_HOST_V6), (self.store_host, SysFlags::STORE_HOST_V6)]
        {
            sys_flags = if host.is_ipv6() { sys_flags | bit } else { sys_flags.without(bit) };
        }
        let parts: [&[u8]; 19] = [
            &if is_long { MAGIC_LONG_TOPIC } else { MAGIC }.to_be_bytes(),
            &self.body_checksum.to_be_bytes(),
            &self.queue_id.to_be_bytes(),
            &self.flag.to_be_bytes(),
            &self.queue_offset.to_be_bytes(),
            &self.commit_log_offset.to_be_bytes(),
            &sys_flags.0.to_be_bytes(),
            &self.born_at.0.to_be_bytes(),
            &HostBytes::new(self.born_host),
            &self.stored_at.0.to_be_bytes(),
            &HostBytes::new(self.store_host),
            &self.reconsume_times.to_be_bytes(),
            &self.prepared_offset.to_be_bytes(),
            &(self.body.len() as u32).to_be_bytes(),
            &self.body,
            if is_long { &topic_len } else { &topic_len[1..] },
            self.topic.as_bytes(),
            &short_len("a list of properties", self.properties.as_str())?,
            self.properties.as_str().as_bytes(),
        ];
        put_record(&parts, out)
    }

    #[inline(always)]
    fn read(mut parts: Parts<'a>) -> Result<Self, Expected> {
        let topic_width = match parts.i32()? {
            MAGIC => LengthWidth::One,
            MAGIC_LONG_TOPIC => LengthWidth::Two,
            _ => return Err("the magic number of a record"),
        };
        let body_checksum = parts.i32()?;
        let queue_id = parts.i32()?;
        let flag = parts.i32()?;
        let queue_offset = parts.i64()?;
        let commit_log_offset = parts.i64()?;
        let sys_flags = SysFlags(parts.i32()?);
        let born_v6 = sys_flags.contains(SysFlags::BORN_HOST_V6);
        let store_v6 = sys_flags.contains(SysFlags::STORE_HOST_V6);
        // These are read in the order in which they stand here, which is that of the record.
        Ok(Self {
            body_checksum,
            queue_id,
            flag,
            queue_offset,
            commit_log_offset,
            sys_flags,
            born_at: UnixMillis(parts.i64()?),
            born_host: host(read_host(&mut parts, born_v6)?, born_v6),
            stored_at: UnixMillis(parts.i64()?),
            store_host: host(read_host(&mut parts, store_v6)?, store_v6),
            reconsume_times: parts.i32()?,
            prepared_offset: parts.i64()?,
            body: parts.body()?.into(),
            topic: parts.text(topic_width, "a topic that fits its record")?,
            properties: Properties::from_wire(
                parts.text(LengthWidth::Two, "properties that fit their record")?,
            ),
        })
    }
}

/// An address and a port. As a `Result<SocketAddr>` they would be copied piecemeal, which stalls the CPU.
#[inline]
fn read_host(parts: &mut Parts<'_>, is_v6: bool) -> Result<(u128, u16), Expected> {
    let ip =
        if is_v6 { u128::from_be_bytes(parts.array()?) } else { u32::from_be_bytes(parts.array()?).into() };
    Ok((ip, parts.i32()?.try_into().map_err(|_| "a port from 0 to 65535")?))
}

#[inline]
fn host((ip, port): (u128, u16), is_v6: bool) -> SocketAddr {
    if is_v6 {
        SocketAddrV6::new(ip.into(), port, 0, 0).into()
    } else {
        SocketAddrV4::new((ip as u32).into(), port).into()
    }
}
