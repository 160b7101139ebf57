//! One connection: opening it, reading from it, and writing what the machine has given.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use rocketmq_wire::bytes::{Buf, Bytes, BytesMut};
use rocketmq_wire::machine::{ConnId, Networked, Time};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::poll_read_buf;

const BUFFER_LEN: usize = 128 << 10;
/// A shorter read is copied. Sharing it would let a receipt that is kept hold on to a whole buffer.
const MIN_SHARED_LEN: usize = 4 << 10;
const MAX_SLICES: usize = 64;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(crate) type Stream = Box<dyn Duplex>;

/// Resolving, connecting and any handshake. It has no time limit, since the machine has one.
pub(super) type Opening = Pin<Box<dyn Future<Output = io::Result<Stream>> + Send>>;

pub(super) struct Socket {
    conn: ConnId,
    state: State,
    waker: Waker,
    /// The machine caps what it hands out unwritten.
    unwritten: VecDeque<Bytes>,
    /// What TLS has taken and still holds. The machine hears of it only when it has left, since it may then close.
    unflushed: usize,
    /// What the machine has not taken of the last read. Until it has, nothing more is read.
    untaken: Bytes,
}

enum State {
    Opening { opening: Opening, is_dialled: bool },
    Open(Stream),
}

pub(super) enum Reading {
    /// The socket's waker tells when there is more.
    Pending,
    /// The machine has no room.
    Paused,
    Progress,
    Opened,
    Ended,
}

impl Socket {
    pub fn new(conn: ConnId, opening: Opening, is_dialled: bool, waker: Waker) -> Self {
        let state = State::Opening { opening, is_dialled };
        Self { conn, state, waker, unwritten: VecDeque::new(), unflushed: 0, untaken: Bytes::new() }
    }

    pub fn enqueue(&mut self, bytes: Bytes) {
        if !bytes.is_empty() {
            self.unwritten.push_back(bytes);
        }
    }

    /// Writes until the socket is full. Gives how much has gone, also before a failure.
    pub fn write(&mut self) -> (usize, io::Result<()>) {
        let State::Open(stream) = &mut self.state else { return (0, Ok(())) };
        let cx = &mut Context::from_waker(&self.waker);
        let mut total = 0;
        loop {
            match Pin::new(&mut *stream).poll_flush(cx) {
                Poll::Pending => return (total, Ok(())),
                Poll::Ready(Ok(())) => total += std::mem::take(&mut self.unflushed),
                Poll::Ready(Err(error)) => return (total, Err(error)),
            }
            if self.unwritten.is_empty() {
                return (total, Ok(()));
            }
            let mut slices = [IoSlice::new(&[]); MAX_SLICES];
            for (slice, bytes) in slices.iter_mut().zip(&self.unwritten) {
                *slice = IoSlice::new(bytes);
            }
            let slices = &slices[..self.unwritten.len().min(MAX_SLICES)];
            let mut count = match Pin::new(&mut *stream).poll_write_vectored(cx, slices) {
                Poll::Pending => return (total, Ok(())),
                Poll::Ready(Ok(0)) => return (total, Err(ErrorKind::WriteZero.into())),
                Poll::Ready(Ok(count)) => count,
                Poll::Ready(Err(error)) => return (total, Err(error)),
            };
            self.unflushed += count;
            while let Some(first) = self.unwritten.front_mut() {
                if count < first.len() {
                    first.advance(count);
                    break;
                }
                count -= first.len();
                self.unwritten.pop_front();
            }
        }
    }

    /// Takes one step, and tells the machine of it.
    pub fn read(
        &mut self,
        machine: &mut impl Networked,
        now: Time,
        buffer: &mut BytesMut,
    ) -> io::Result<Reading> {
        let cx = &mut Context::from_waker(&self.waker);
        let stream = match &mut self.state {
            State::Open(stream) => stream,
            State::Opening { opening, is_dialled } => {
                let Poll::Ready(stream) = opening.as_mut().poll(cx)? else { return Ok(Reading::Pending) };
                if *is_dialled {
                    machine.handle_connected(now, self.conn);
                }
                self.state = State::Open(stream);
                return Ok(Reading::Opened);
            }
        };
        if !machine.wants_read(self.conn) {
            return Ok(Reading::Paused);
        }
        if self.untaken.is_empty() {
            if buffer.capacity() < BUFFER_LEN / 4 {
                buffer.reserve(BUFFER_LEN);
            }
            match poll_read_buf(Pin::new(stream), cx, buffer) {
                Poll::Pending => return Ok(Reading::Pending),
                Poll::Ready(Ok(0)) => return Ok(Reading::Ended),
                // Frames have lengths, so an end without TLS's own notice can cut nothing unseen.
                Poll::Ready(Err(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    return Ok(Reading::Ended);
                }
                Poll::Ready(Err(error)) => return Err(error),
                Poll::Ready(Ok(len)) if len < MIN_SHARED_LEN => {
                    let taken = machine.handle_bytes(now, self.conn, buffer);
                    self.untaken = Bytes::copy_from_slice(&buffer[taken..]);
                    buffer.clear();
                    return Ok(Reading::Progress);
                }
                Poll::Ready(Ok(_)) => self.untaken = buffer.split().freeze(),
            }
        }
        let taken = machine.handle_shared_bytes(now, self.conn, &self.untaken);
        // An empty slice lets go of the buffer.
        self.untaken = self.untaken.slice(taken..);
        Ok(Reading::Progress)
    }
}
