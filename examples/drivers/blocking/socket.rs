//! Moves bytes between one open socket and a machine.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};

use mio::net::TcpStream;
use rocketmq_wire::bytes::{Buf, Bytes};
use rocketmq_wire::machine::{ConnId, Networked, Time};

pub struct Socket {
    conn: ConnId,
    stream: TcpStream,
    /// The machine caps this, since it hears of all that is written.
    unwritten: VecDeque<Bytes>,
    /// The rest of a read, for which the machine had no room. It goes before any further read.
    untaken: Bytes,
}

/// What has come of one read.
pub enum Reading {
    /// The machine was given bytes, and there may be more.
    Progress,
    /// The machine has no room.
    Paused,
    /// There is nothing to read until the socket's next event.
    Drained,
    /// The peer will send no more.
    Ended,
}

impl Socket {
    pub fn new(conn: ConnId, stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self { conn, stream, unwritten: VecDeque::new(), untaken: Bytes::new() })
    }

    /// Fails if the connection has broken, as when the peer has reset it.
    pub fn check(&self) -> io::Result<()> {
        self.stream.take_error()?.map_or(Ok(()), Err)
    }

    pub fn enqueue(&mut self, bytes: Bytes) {
        self.unwritten.push_back(bytes);
    }

    /// Writes as much as the socket takes now.
    pub fn write(&mut self, machine: &mut impl Networked, now: Time) -> io::Result<()> {
        while let Some(bytes) = self.unwritten.front_mut() {
            let count = match self.stream.write(bytes) {
                Ok(count) => count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            };
            bytes.advance(count);
            if bytes.is_empty() {
                self.unwritten.pop_front();
            }
            machine.handle_written(now, self.conn, count);
        }
        Ok(())
    }

    /// Reads only once, so that a busy socket starves no other.
    pub fn read(
        &mut self,
        machine: &mut impl Networked,
        now: Time,
        buffer: &mut [u8],
    ) -> io::Result<Reading> {
        if !machine.wants_read(self.conn) {
            return Ok(Reading::Paused);
        }
        if !self.untaken.is_empty() {
            let taken = machine.handle_bytes(now, self.conn, &self.untaken);
            // Unlike `advance`, this frees the memory when nothing is left.
            self.untaken = self.untaken.slice(taken..);
            return Ok(Reading::Progress);
        }
        match self.stream.read(buffer) {
            Ok(0) => Ok(Reading::Ended),
            Ok(count) => {
                let taken = machine.handle_bytes(now, self.conn, &buffer[..count]);
                self.untaken = Bytes::copy_from_slice(&buffer[taken..count]);
                Ok(Reading::Progress)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Reading::Drained),
            Err(error) => Err(error),
        }
    }
}
