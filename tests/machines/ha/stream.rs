//! The records of the HA stream, and rigs with one of its ends in them.

use std::ops::Range;

use rocketmq_wire::ha::follower::{self, Follower};
use rocketmq_wire::ha::leader::{self, Leader};
use rocketmq_wire::machine::{ConnId, Networked, Time};

pub use crate::fixtures::{ms, only};
pub use crate::rig::{Host, Rig, address};

pub fn header(offset: i64, len: i32) -> Vec<u8> {
    [&offset.to_be_bytes()[..], &len.to_be_bytes()].concat()
}

pub fn chunk(offset: i64, bytes: &[u8]) -> Vec<u8> {
    [&header(offset, bytes.len() as i32), bytes].concat()
}

pub fn split_chunks(mut stream: &[u8]) -> Vec<(u64, &[u8])> {
    Vec::from_iter(std::iter::from_fn(|| {
        let offset = u64::from_be_bytes(stream.split_off(..8)?.try_into().unwrap());
        let len = u32::from_be_bytes(stream.split_off(..4).unwrap().try_into().unwrap());
        Some((offset, stream.split_off(..len as usize).unwrap()))
    }))
}

/// The bytes of a made-up log.
pub fn log_bytes(offset: u64, len: usize) -> Vec<u8> {
    (offset..offset + len as u64).map(|at| (at % 251) as u8).collect()
}

impl<M: Networked> Rig<M> {
    /// The host sends bytes on its latest connection.
    pub fn hear(&mut self, host: &str, bytes: &[u8]) {
        self.receive(self.conn(host), bytes);
    }

    pub fn report(&mut self, host: &str, offset: i64) {
        self.hear(host, &offset.to_be_bytes());
    }

    /// When each report was sent on the latest connection with a host, and its offset.
    pub fn reports(&self, host: &str) -> Vec<(u64, u64)> {
        let sent = self.links[&self.conn(host)].stream.iter();
        sent.map(|(at, bytes)| (*at, u64::from_be_bytes(bytes[..].try_into().unwrap()))).collect()
    }

    /// When each chunk of the made-up log was sent to a host, its offset and its length.
    pub fn chunks(&self, host: &str) -> Vec<(u64, u64, usize)> {
        let mut chunks = Vec::new();
        for (at, sent) in &self.links[&self.conn(host)].stream {
            for (offset, bytes) in split_chunks(sent) {
                assert_eq!(bytes, log_bytes(offset, bytes.len()));
                chunks.push((*at, offset, bytes.len()));
            }
        }
        chunks
    }
}

/// Connected to "ha".
pub fn follower_with(config: follower::Config, log_end: u64) -> Rig<Follower> {
    let mut rig = Rig::new(Follower::new(config, log_end, Time::ZERO).unwrap());
    rig.follow("ha");
    rig
}

pub fn follower(log_end: u64) -> Rig<Follower> {
    follower_with(follower::Config::default(), log_end)
}

impl Rig<Follower> {
    pub fn follow(&mut self, host: &str) {
        self.input(|follower, now| follower.set_master(now, Some(address(host))));
    }

    pub fn store(&mut self, log_end: u64) {
        self.input(|follower, now| follower.handle_stored(now, log_end));
    }

    /// All that has been handed out, which must go on from `start` without a gap.
    #[track_caller]
    pub fn appended(&self, start: u64) -> Vec<u8> {
        self.actions.iter().fold(Vec::new(), |mut log, (_, append)| {
            assert_eq!(append.offset, start + log.len() as u64);
            log.extend_from_slice(&append.bytes);
            log
        })
    }

    /// The bad news, each after its time.
    pub fn troubles(&self) -> Vec<String> {
        let troubles = self.noted(|event| match event {
            follower::Event::Interrupted(why) => Some(why.to_string()),
            follower::Event::Diverged { log_end, master_offset, .. } => {
                Some(format!("{log_end} is not {master_offset}"))
            }
            _ => None,
        });
        troubles.map(|(at, what)| format!("{at} {what}")).collect()
    }
}

pub fn leader_with(config: leader::Config, log: Range<u64>) -> Rig<Leader> {
    Rig::new(Leader::new(config, log, Time::ZERO).unwrap())
}

pub fn leader(log: Range<u64>) -> Rig<Leader> {
    leader_with(leader::Config::default(), log)
}

impl Rig<Leader> {
    pub fn accept(&mut self, host: &str) -> ConnId {
        let conn = self.machine.accept(self.now(), address(host)).unwrap();
        self.adopt(conn, host);
        conn
    }

    /// A slave connects and reports, and gets what it lacks.
    pub fn join(&mut self, host: &str, log_end: i64) {
        self.accept(host);
        self.report(host, log_end);
        self.serve();
    }

    pub fn grow(&mut self, log: Range<u64>) {
        self.input(|leader, now| leader.set_log(now, log));
        self.serve();
    }

    /// Answers reads from the made-up log, until no more come.
    pub fn serve(&mut self) {
        while let Some((_, read)) = self.actions.pop() {
            let bytes = log_bytes(read.offset, read.len);
            self.input(|leader, now| leader.handle_read(now, read, &bytes));
        }
    }

    /// The news of slaves, each after its time.
    pub fn news(&self) -> Vec<String> {
        let news = self.noted(|event| match event {
            leader::Event::Joined { peer, offset, .. } => Some(format!("{} joins at {offset}", peer.host())),
            leader::Event::Diverged { peer, slave_end, log, .. } => {
                Some(format!("{} is at {slave_end}, outside {log:?}", peer.host()))
            }
            leader::Event::Left { peer, why, .. } => Some(format!("{} leaves: {why}", peer.host())),
            _ => None,
        });
        news.map(|(at, what)| format!("{at} {what}")).collect()
    }
}
