//! Connects to whichever address of a host answers first.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::mem;
use std::net::SocketAddr;
use std::time::Duration;

use mio::net::TcpStream;
use mio::{Interest, Registry, Token};
use rocketmq_wire::machine::Time;

use super::super::resolve::attempt_delay;

/// Attempts that overlap. None has a time limit: the machine keeps that, and dropping this ends them all.
pub struct Dial {
    untried: VecDeque<SocketAddr>,
    attempts: Vec<TcpStream>,
    delay: Duration,
    next_attempt: Time,
    last_error: Option<io::Error>,
}

impl Dial {
    pub fn new(targets: Vec<SocketAddr>) -> Self {
        Self {
            delay: attempt_delay(targets.len()),
            untried: targets.into(),
            attempts: Vec::new(),
            next_attempt: Time::ZERO,
            last_error: None,
        }
    }

    /// When to call [`advance`](Self::advance) even if no socket has an event.
    pub fn wake(&self) -> Option<Time> {
        if self.untried.is_empty() { None } else { Some(self.next_attempt) }
    }

    /// Gives the first stream that has connected, registered under `token`, or an error once all have failed.
    pub fn advance(&mut self, now: Time, registry: &Registry, token: Token) -> io::Result<Option<TcpStream>> {
        for stream in mem::take(&mut self.attempts) {
            match is_connected(&stream) {
                Ok(true) => return Ok(Some(stream)),
                Ok(false) => self.attempts.push(stream),
                Err(error) => {
                    self.last_error = Some(error);
                    // Only silence makes the next address wait.
                    self.next_attempt = now;
                }
            }
        }
        while self.next_attempt <= now
            && let Some(target) = self.untried.pop_front()
        {
            match start(target, registry, token) {
                Ok(stream) => {
                    self.attempts.push(stream);
                    self.next_attempt = now + self.delay;
                }
                Err(error) => self.last_error = Some(error),
            }
        }
        if self.attempts.is_empty() {
            return Err(self
                .last_error
                .take()
                .unwrap_or_else(|| io::Error::other("the host has no address")));
        }
        Ok(None)
    }
}

fn start(target: SocketAddr, registry: &Registry, token: Token) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect(target)?;
    registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE)?;
    Ok(stream)
}

fn is_connected(stream: &TcpStream) -> io::Result<bool> {
    if let Some(error) = stream.take_error()? {
        return Err(error);
    }
    match stream.peer_addr() {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotConnected => Ok(false),
        Err(error) => Err(error),
    }
}
