//! The two streams of a connection: their frames, and which request each reply answers.

use std::collections::BTreeMap;
use std::mem::take;
use std::net::SocketAddr;
use std::time::Duration;

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::Frame;

use super::framer::{Found, Framer};
use super::replication::Replication;
use super::report::{Report, counted, heading, warn};
use crate::drivers::Result;

/// As many as Java's client lets be open. A capture of one direction would otherwise fill the memory.
const MAX_OPEN: usize = 65_535;

/// A frame, and what is known around it. Only a capture has addresses and times.
pub struct Seen {
    pub frame: Frame,
    /// From, and to.
    pub ends: Option<[SocketAddr; 2]>,
    pub time: Option<Duration>,
    /// The frame's own code if it is a request, and otherwise that of its request, if that has been seen.
    pub request: Option<RequestCode>,
    pub latency: Option<Duration>,
}

pub struct Conversation {
    ends: Option<[SocketAddr; 2]>,
    sides: [Side; 2],
    is_replication: bool,
}

#[derive(Default)]
struct Side {
    framer: Framer,
    replication: Replication,
    /// When its bytes so far were all there.
    time: Option<Duration>,
    /// How many bytes the capture has lost since the last frame.
    missing: u64,
    /// The code and the time of its requests that have no reply yet, by opaque.
    open: BTreeMap<i32, (RequestCode, Option<Duration>)>,
}

impl Conversation {
    /// Without ends, all comes as side 0: requests, replies, or both.
    pub fn new(ends: Option<[SocketAddr; 2]>) -> Self {
        Self { ends, sides: Default::default(), is_replication: false }
    }

    pub fn add(&mut self, side: usize, time: Option<Duration>, bytes: &[u8], report: &mut Report) -> Result {
        self.sides[side].time = self.sides[side].time.max(time);
        if !self.sides[side].framer.has_seen_header && self.read_replication(side, bytes, report)? {
            return Ok(());
        }
        self.sides[side].framer.add(bytes);
        self.read(side, false, report)
    }

    /// A side does not go on where it is. So many bytes are not in the capture.
    pub fn skip(&mut self, side: usize, len: u64, report: &mut Report) -> Result {
        self.read(side, true, report)?;
        self.sides[side].missing += len;
        self.end_replication(side);
        Ok(())
    }

    pub fn finish(mut self, report: &mut Report) -> Result {
        for side in 0..2 {
            self.read(side, true, report)?;
            self.end_replication(side);
        }
        if self.ends.is_none()
            || self.is_replication
            || self.sides.iter().any(|side| side.framer.has_seen_header)
        {
            for side in 0..2 {
                self.tell_of_losses(side, "at the end");
            }
        } else if self.sides.iter().any(|side| side.framer.skipped > 0) {
            report.other_connections += 1;
        }
        Ok(())
    }

    /// Says whether the bytes were those of a replication stream.
    fn read_replication(&mut self, side: usize, bytes: &[u8], report: &mut Report) -> Result<bool> {
        let ends = self.ends_from(side);
        let Side { framer, replication, time, .. } = &mut self.sides[side];
        let held = replication.unread() as u64;
        let was_recognised = replication.is_recognised();
        let messages = replication.add(*time, bytes);
        let is_recognised = replication.is_recognised();
        if is_recognised && !was_recognised {
            // The framer has had the stream's first bytes too.
            let skipped = (framer.skipped + framer.unread() as u64).saturating_sub(held);
            *framer = Framer::default();
            framer.skipped = skipped;
            self.is_replication = true;
        }
        for (time, message) in messages {
            report.show_replication(time, ends, message)?;
        }
        Ok(is_recognised)
    }

    fn end_replication(&mut self, side: usize) {
        let replication = take(&mut self.sides[side].replication);
        if replication.is_recognised() {
            self.sides[side].framer.skipped += replication.unread() as u64;
        }
    }

    fn read(&mut self, side: usize, is_end: bool, report: &mut Report) -> Result {
        while let Some(found) = self.sides[side].framer.next(is_end) {
            match found {
                Found::Whole(frame) => {
                    self.tell_of_losses(side, format_args!("before #{}", frame.opaque()));
                    report.show(&self.pair(side, frame))?;
                }
                // It still pairs, so that the other half of its exchange is typed and timed.
                Found::Cut(header) => {
                    let seen = self.pair(side, header);
                    warn(format_args!("body incomplete: {}", heading(&seen)));
                }
            }
        }
        Ok(())
    }

    fn pair(&mut self, side: usize, frame: Frame) -> Seen {
        let ends = self.ends_from(side);
        let time = self.sides[side].time;
        let Some(code) = frame.request_code() else {
            let asking_side = if ends.is_some() { 1 - side } else { side };
            let asked = self.sides[asking_side].open.remove(&frame.opaque());
            let latency = asked.and_then(|(_, then)| Some(time?.saturating_sub(then?)));
            return Seen { frame, ends, time, request: asked.map(|(code, _)| code), latency };
        };
        if !frame.flags().is_oneway() {
            let open = &mut self.sides[side].open;
            if open.len() == MAX_OPEN {
                open.pop_first();
            }
            open.insert(frame.opaque(), (code, time));
        }
        Seen { frame, ends, time, request: Some(code), latency: None }
    }

    fn ends_from(&self, side: usize) -> Option<[SocketAddr; 2]> {
        self.ends.map(|ends| [ends[side], ends[1 - side]])
    }

    fn tell_of_losses(&mut self, side: usize, place: impl std::fmt::Display) {
        let skipped = take(&mut self.sides[side].framer.skipped);
        let missing = take(&mut self.sides[side].missing);
        let who = || self.ends_from(side).map_or(String::new(), |[from, to]| format!("{from} > {to}: "));
        if missing > 0 {
            warn(format_args!("{}the capture lacks {} {place}", who(), counted(missing, "byte")));
        }
        if skipped > 0 {
            warn(format_args!("{}skipped {} {place}: no whole frame", who(), counted(skipped, "byte")));
        }
    }
}
